//! A package's base: the target plus the package's approved dependencies. The package's own diff starts there.
//!
//! A dependency is included as its approved diff, and not by ancestry, which would include rejected code below it.

use super::diff_sequence::{AppliedDiff, DiffSequence, DiffStep, describe_stored_resolutions};
use crate::{
    events::{BaseDependency, Event, Lane, PackageBase},
    git::{Conflicts, Oid, Repo},
    store::PackageView,
    util::{Diagnostic, Error, ErrorCode, Hint, PackageId, Result},
};

/// A base, with the conflicts among its dependencies.
#[derive(Debug, Clone)]
pub struct BuiltBase {
    /// The base.
    pub base: PackageBase,
    /// The conflicts that the package must resolve.
    pub conflicts: Option<Conflicts>,
    /// The warning that names the stored resolutions in the base.
    pub reuse_warning: Option<Diagnostic>,
}

/// What the commits of a base are for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BaseUsage {
    /// They may become part of a branch, so they get the user's identity and signature.
    Branch,
    /// They are only the start of a diff.
    DiffOnly,
}

/// Lists the packages that land before `package` if its partners are `partner_ids`, in the order of the merge.
fn list_transitive_dependencies<'b>(package: PackageView<'b>, partner_ids: &[PackageId]) -> Vec<PackageView<'b>> {
    if package.definition.dependencies.is_empty() && partner_ids.is_empty() {
        return Vec::new();
    }
    let partner_indexes = partner_ids.iter().filter_map(|id| package.mission().plan.find_by_id(*id));
    let mut graph = package.board.build_landing_graph();
    graph.0[package.index] = package.definition.dependencies.iter().copied().chain(partner_indexes).collect();
    let is_dependency = graph.find_ancestors([package.index]);
    let indexes =
        graph.topological_order().into_iter().filter(|index| is_dependency[*index] && *index != package.index);
    indexes.map(|index| package.board.package_at(index)).collect()
}

fn get_approved_version(package: PackageView<'_>, partner_ids: &[PackageId]) -> Option<BaseDependency> {
    let submission = package.approved_submission()?;
    Some(BaseDependency {
        package_id: package.id(),
        base: submission.base.commit,
        commit: submission.commit,
        is_partner: partner_ids.contains(&package.id()),
    })
}

/// Builds the base that `package` would get now, with the approved packages `partner_ids` besides its dependencies.
pub fn build_current_base(package: PackageView<'_>, partner_ids: &[PackageId]) -> Result<BuiltBase> {
    let unlanded = list_transitive_dependencies(package, partner_ids)
        .into_iter()
        .filter(|dependency| dependency.lane() == Lane::Approved);
    let dependencies = unlanded.filter_map(|dependency| get_approved_version(dependency, partner_ids)).collect();
    build_base(package, package.mission().require_plan_commit()?, dependencies, BaseUsage::Branch)
}

fn build_base(
    package: PackageView<'_>,
    target_commit: Oid,
    dependencies: Vec<BaseDependency>,
    usage: BaseUsage,
) -> Result<BuiltBase> {
    let repo = package.repo();
    let mut commit = target_commit;
    let mut conflicts: Option<Conflicts> = None;
    let mut reused_resolutions = Vec::new();
    let to_step =
        |&BaseDependency { package_id, base, commit, .. }| DiffStep { package_id, base, commit, replacement: None };
    let mut sequence = DiffSequence::new(package.board, dependencies.iter().map(to_step).collect());
    for (index, dependency) in dependencies.iter().enumerate() {
        let AppliedDiff { merge, resolutions, is_edited } = sequence.apply_step(index, repo.read_tree_id(commit)?)?;
        reused_resolutions.extend(resolutions);
        if let Some(new_conflicts) = merge.conflicts {
            conflicts.get_or_insert_default().extend(new_conflicts);
        }
        let label = package
            .board
            .find_package(dependency.package_id)
            .map_or("a dependency".into(), |dependency| dependency.code().to_string());
        let summary = format!("merge {label} into the base of {}", package.code());
        commit = if dependency.base == commit && !is_edited {
            dependency.commit
        } else if usage == BaseUsage::Branch && conflicts.is_none() {
            let message = package.render_commit_message(summary)?;
            repo.write_commit(merge.tree, &[commit, dependency.commit], message.as_bytes(), None)?
        } else {
            repo.write_scratch_commit(merge.tree, &[commit, dependency.commit], &format!("{summary}\n"))?
        };
    }
    let conflicted_paths = conflicts.as_ref().map_or_default(|conflicts| conflicts.paths.clone());
    Ok(BuiltBase {
        base: PackageBase { commit, target_commit, dependencies, conflicts: conflicted_paths },
        conflicts,
        reuse_warning: describe_stored_resolutions(package.mission(), &reused_resolutions),
    })
}

/// Computes the base of the package's diff at `tips`: the recorded base, advanced over the commits of the target and
/// of approved dependencies that `tips` contain. There are several tips while a merge is being committed.
pub fn compute_effective_base(package: PackageView<'_>, tips: &[Oid]) -> Result<PackageBase> {
    let recorded_base = select_recorded_base(package, tips)?;
    let target_commit = advance_target_commit(package, &recorded_base, tips)?;
    let dependencies = advance_dependencies(package, &recorded_base, target_commit, tips)?;
    let has_same_dependencies = dependencies.len() == recorded_base.dependencies.len()
        && dependencies.iter().all(|dependency| recorded_base.dependencies.contains(dependency));
    if target_commit == recorded_base.target_commit && has_same_dependencies {
        return Ok(recorded_base);
    }
    let mut unlanded_dependencies = Vec::new();
    for dependency in dependencies {
        if !package.repo().is_ancestor(dependency.commit, target_commit)? {
            unlanded_dependencies.push(dependency);
        }
    }
    Ok(build_base(package, target_commit, unlanded_dependencies, BaseUsage::DiffOnly)?.base)
}

/// Selects the latest recorded base whose input commits `tips` contain.
fn select_recorded_base(package: PackageView<'_>, tips: &[Oid]) -> Result<PackageBase> {
    let repo = package.repo();
    let latest_base = match &package.state.pending_base {
        Some(pending_base) if repo.are_all_reachable(pending_base.input_commits(), tips)? => Some(pending_base),
        _ => package.state.base.as_ref(),
    };
    let Some(latest_base) = latest_base.filter(|base| repo.has_object(base.commit)) else {
        return Ok(PackageBase::from_target_commit(find_fork_point(package, tips)?));
    };
    if repo.are_all_reachable(latest_base.input_commits(), tips)? {
        return Ok(latest_base.clone());
    }
    // The branch was reset, or is another clone's. A diff from the latest base would delete all that the base gained.
    for base in package.list_history().into_iter().rev().filter_map(Event::base) {
        if repo.has_object(base.commit) && repo.are_all_reachable(base.input_commits(), tips)? {
            return Ok(base.clone());
        }
    }
    Ok(latest_base.clone())
}

fn find_fork_point(package: PackageView<'_>, tips: &[Oid]) -> Result<Oid> {
    let target_tip = package.mission().require_plan_commit()?;
    package.repo().find_merge_base(tips.first().copied().unwrap_or(target_tip), target_tip)?.ok_or_else(|| {
        let message =
            format!("the branch of {} has no common ancestor with {}", package.code(), package.mission().target);
        Error::new(
            ErrorCode::MissingCommit,
            message,
            Hint::new("If this clone is shallow, fetch the full history", "git fetch --unshallow"),
        )
    })
}

/// Finds the latest commit of the target that `tips` contain, starting from the one in `base`.
fn advance_target_commit(package: PackageView<'_>, base: &PackageBase, tips: &[Oid]) -> Result<Oid> {
    let repo = package.repo();
    let target_tip = package.mission().require_plan_commit()?;
    let mut target_commit = base.target_commit;
    if let Some(tip) = tips.first()
        && !repo.is_reachable(target_commit, tips)?
    {
        target_commit = repo.find_merge_base(*tip, target_commit)?.unwrap_or(target_commit);
    }
    if target_tip == base.target_commit {
        return Ok(target_commit);
    }
    for tip in tips {
        for merge_base in repo.find_merge_bases(*tip, target_tip)? {
            // After an undo by a revert, the package's own commits are in the target's history, but not in its files.
            if repo.is_reachable(merge_base, &[base.commit, target_commit])? || package.is_before_undo(merge_base)? {
                continue;
            }
            target_commit =
                if repo.is_ancestor(target_commit, merge_base)? || !repo.is_reachable(target_commit, tips)? {
                    merge_base
                } else {
                    merge_target_commits(repo, target_commit, merge_base)?
                };
        }
    }
    Ok(target_commit)
}

/// Merges two commits of the target, neither of which contains the other.
fn merge_target_commits(repo: &Repo, first_commit: Oid, second_commit: Oid) -> Result<Oid> {
    let base_tree = repo.read_tree_id_or_empty(repo.find_merge_base(first_commit, second_commit)?)?;
    let merge = repo.merge_trees(base_tree, repo.read_tree_id(first_commit)?, repo.read_tree_id(second_commit)?)?;
    repo.write_scratch_commit(merge.tree, &[first_commit, second_commit], "Join two commits of the target\n")
}

/// Lists the version of each dependency that `tips` contain, omitting those that landed in `target_commit`.
fn advance_dependencies(
    package: PackageView<'_>,
    base: &PackageBase,
    target_commit: Oid,
    tips: &[Oid],
) -> Result<Vec<BaseDependency>> {
    let repo = package.repo();
    let partner_ids: Vec<_> = base.partner_ids().collect();
    let planned_dependencies = list_transitive_dependencies(package, &partner_ids);
    // A dependency that a later plan removed is still in the branch, and is still not part of the package's diff.
    let mut dependencies = base.dependencies.clone();
    dependencies.retain(|included| planned_dependencies.iter().all(|planned| planned.id() != included.package_id));
    for dependency in planned_dependencies {
        if let Some(landing) = dependency.state.landing
            && repo.is_ancestor(landing, target_commit)?
        {
            continue;
        }
        match get_approved_version(dependency, &partner_ids) {
            Some(approved_version) if repo.is_reachable(approved_version.commit, tips)? => {
                dependencies.push(approved_version)
            }
            _ => dependencies.extend(base.find_dependency(dependency.id())),
        }
    }
    Ok(dependencies)
}

/// Whether `base` lacks the commit that landed a reopened package.
///
/// Measured from such a base, a revert of some of the landed work would not be part of the diff, and would not land.
pub fn is_base_before_previous_landing(package: PackageView<'_>, base: &PackageBase) -> Result<bool> {
    let Some(landing) = package.state.previous_landing else { return Ok(false) };
    let repo = package.repo();
    Ok(repo.is_ancestor(landing, package.mission().require_plan_commit()?)?
        && !repo.is_ancestor(landing, base.commit)?)
}
