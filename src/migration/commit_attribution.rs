//! Splits a branch that several packages share, because each package needs its own.
//!
//! The split points are the last commit of each package. The last package keeps the branch and its worktree.

use super::{
    layout,
    legacy_mission::{LegacyMission, PackageConversion},
    plan::UpgradePlan,
};
use crate::{
    events::Lane,
    git::{Branch, Oid},
    ownership::PatternSet,
    util::{ErrorCode, Result, WpCode, text},
};

/// A branch and the commit that it points to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchTip {
    pub branch: Branch,
    pub commit: Oid,
}

/// A package's work on a branch.
pub struct PackageWork {
    /// The index in the mission's packages.
    pub package_index: usize,
    pub code: WpCode,
    pub commit: Oid,
    pub branch: Branch,
}

/// Consecutive commits of one package.
#[derive(Clone, Copy, PartialEq)]
struct CommitRun {
    package_index: usize,
    last_commit: Oid,
}

/// Returns the work of the packages at `indices`, which share the branch at `tip`, in commit order.
pub fn split_branch(
    mission: &LegacyMission<'_>,
    packages: &[PackageConversion],
    indices: &[usize],
    tip: &BranchTip,
    target_tip: Oid,
    plan: &mut UpgradePlan,
) -> Result<Vec<PackageWork>> {
    let build_work = |package_index: usize, commit, branch| PackageWork {
        package_index,
        code: packages[package_index].code(),
        commit,
        branch,
    };
    if let [index] = indices {
        return Ok(vec![build_work(*index, tip.commit, tip.branch.clone())]);
    }
    let mut started_indices = indices.to_vec();
    started_indices
        .retain(|&index| packages[index].lane() != Lane::Planned || packages[index].events.find_start_time().is_some());
    let all_runs = attribute_commits(mission, packages, &started_indices, tip.commit, target_tip)?;
    let mut runs = all_runs.clone();
    runs.retain(|run| all_runs.iter().rfind(|other| other.package_index == run.package_index) == Some(run));
    if runs.len() < all_runs.len() {
        let codes = text::join(runs.iter().map(|run| packages[run.package_index].code()), ", ");
        let message = format!(
            "the commits of {codes} of {} are interleaved on {}, so one package's diff contains commits of another",
            mission.slug, tip.branch
        );
        let hint = "Review them all before any lands; `git kitty diff WP` shows each.";
        plan.add_warning(ErrorCode::OwnershipViolation, message, hint);
    }
    // A package without commits comes first if it is submitted, and otherwise continues from the tip.
    let (submitted_indices, active_indices): (Vec<_>, Vec<_>) = started_indices
        .into_iter()
        .filter(|&index| all_runs.iter().all(|run| run.package_index != index))
        .partition(|&index| packages[index].lane() >= Lane::ForReview);
    let merge_base = mission.repo.find_merge_base(tip.commit, target_tip)?.unwrap_or(tip.commit);
    runs.splice(
        ..0,
        submitted_indices.into_iter().map(|package_index| CommitRun { package_index, last_commit: merge_base }),
    );
    if let Some(last_run) = runs.last_mut() {
        last_run.last_commit = tip.commit;
    }
    runs.extend(active_indices.into_iter().map(|package_index| CommitRun { package_index, last_commit: tip.commit }));
    let Some(last_run) = runs.pop() else { return Ok(Vec::new()) };
    let mut work_items = Vec::new();
    for run in runs {
        let branch = mission.format_package_branch(packages[run.package_index].code())?;
        work_items.push(build_work(run.package_index, run.last_commit, branch));
    }
    work_items.push(build_work(last_run.package_index, tip.commit, tip.branch.clone()));
    Ok(work_items)
}

/// Groups the first-parent commits in `target_tip..tip` by package, oldest first.
fn attribute_commits(
    mission: &LegacyMission<'_>,
    packages: &[PackageConversion],
    indices: &[usize],
    tip: Oid,
    target_tip: Oid,
) -> Result<Vec<CommitRun>> {
    let arguments = ["rev-list", "--first-parent", "--reverse", &tip.to_string(), &format!("^{target_tip}")];
    let mut runs: Vec<CommitRun> = Vec::new();
    for line in mission.repo.git(arguments).read_text()?.lines() {
        let last_commit = line.parse()?;
        if let Some(package_index) = attribute_commit(mission, packages, indices, last_commit)? {
            runs.pop_if(|run| run.package_index == package_index);
            runs.push(CommitRun { package_index, last_commit });
        }
    }
    Ok(runs)
}

/// Chooses one of `indices` by the commit's subject, else by `owned_files`, else by the latest start time.
///
/// Returns `None` for a merge, and for a commit that changes only Spec Kitty's state files.
fn attribute_commit(
    mission: &LegacyMission<'_>,
    packages: &[PackageConversion],
    indices: &[usize],
    commit_id: Oid,
) -> Result<Option<usize>> {
    let repo = mission.repo;
    let commit = repo.read_commit(commit_id)?;
    let [parent] = commit.parents[..] else { return Ok(None) };
    let mut changes = repo.diff_trees(repo.read_tree_id(parent)?, commit.tree)?;
    changes.retain(|change| !layout::is_state_file(&change.path));
    if changes.is_empty() {
        return Ok(None);
    }
    let message = String::from_utf8_lossy(&commit.message);
    let subject = message.lines().next().unwrap_or_default();
    for code in subject.split(|c: char| !c.is_alphanumeric()).flat_map(str::parse::<WpCode>) {
        if let Some(&index) = indices.iter().find(|&&index| packages[index].code() == code) {
            return Ok(Some(index));
        }
    }
    let mut owner_indices = indices.to_vec();
    owner_indices.retain(|&index| {
        let patterns = PatternSet::parse_lenient(&packages[index].file.editor.original.owned_files);
        changes.iter().any(|change| patterns.matches(&change.path))
    });
    let candidates = if owner_indices.is_empty() { indices } else { &owner_indices };
    // Commit times have a resolution of one second.
    let get_start_second = |index: &&usize| packages[**index].events.find_start_time().map(|time| time.as_second());
    let commit_second = Some(commit.author.time().as_second());
    let last_started =
        candidates.iter().filter(|index| get_start_second(index) <= commit_second).max_by_key(get_start_second);
    Ok(last_started.or(candidates.first()).copied())
}
