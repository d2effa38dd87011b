//! Which commits of packages are pushed with events: current submissions and the tips of held packages.

use std::collections::{BTreeSet, HashSet};

use super::Remote;
use crate::{
    events::{Event, Lane, PackageBase, Payload},
    git::Oid,
    project::{FileSource, PROJECT_FILES, Project, SPECS_DIR, list_agent_files},
    store::{Board, PackageView},
    util::{Error, ErrorCode, Hint, Result, shell, text},
};

/// Which of the current commits a push includes, if the remote lacks them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PublicationScope {
    /// Those that the pushed events name.
    NamedCommits,
    /// All of them.
    AllCommits,
}

/// The commit of a package that other clones need.
pub(super) struct CurrentWork<'b> {
    package: PackageView<'b>,
    commit: Oid,
    /// The bases that its diff may start from.
    bases: Vec<&'b PackageBase>,
}

impl CurrentWork<'_> {
    /// Lists the commit and its bases. A base need not be an ancestor.
    pub fn list_commits(&self) -> impl Iterator<Item = Oid> {
        self.bases.iter().map(|base| base.commit).chain([self.commit])
    }
}

/// Lists the current work of the packages, as it is after `new_events`, whose commit satisfies `is_in_scope`.
pub(super) fn list_current_work<'b>(
    board: &'b Board<'_>,
    new_events: &'b [Event],
    is_in_scope: impl Fn(Oid) -> bool,
) -> Result<Vec<CurrentWork<'b>>> {
    let mut current_work = Vec::new();
    for package in board.packages() {
        current_work.extend(find_current_work(package, new_events, &is_in_scope)?);
    }
    Ok(current_work)
}

fn find_current_work<'b>(
    package: PackageView<'b>,
    new_events: &'b [Event],
    is_in_scope: impl Fn(Oid) -> bool,
) -> Result<Option<CurrentWork<'b>>> {
    let repo = package.repo();
    let state = package.state;
    let mut lane = if state.lane == Lane::Blocked { state.last_active_lane } else { state.lane };
    let mut submission = state.submission.as_ref().map(|submission| (submission.commit, &submission.base));
    let mut held_tip = state.published_commit;
    // The code of a landed package is published with the target.
    let mut is_landed = state.missing_landing.is_some() && !state.is_landing_withdrawn;
    for event in new_events.iter().filter(|event| event.package_id == Some(package.id())) {
        lane = event.lane().filter(|lane| *lane != Lane::Blocked).unwrap_or(lane);
        submission = event.commit().zip(event.base()).or(submission);
        match event.payload {
            Payload::Progress(commit) => held_tip = commit,
            Payload::Withdrawal => is_landed = false,
            _ => is_landed &= event.lane().is_none(),
        }
    }
    if lane.is_review() {
        let submission = submission.filter(|(commit, _)| !is_landed && is_in_scope(*commit));
        return Ok(submission.map(|(commit, base)| CurrentWork { package, commit, bases: vec![base] }));
    }
    let Some(commit) = held_tip.filter(|commit| lane.is_work() && is_in_scope(*commit)) else { return Ok(None) };
    // An amend or a reset has superseded a commit that the branch no longer contains.
    if !repo.is_reachable(commit, repo.find_branch_tip(&package.get_branch()?)?.as_slice())? {
        return Ok(None);
    }
    let mut bases = Vec::new();
    for base in state.base.iter().chain(&state.pending_base) {
        if repo.are_all_reachable(base.input_commits(), &[commit])? {
            bases.push(base);
        }
    }
    Ok(Some(CurrentWork { package, commit, bases }))
}

/// Returns the error for `work` that would publish commits of the target, other than plan and log commits.
///
/// The remote has `published_tips` and their ancestors.
pub(super) fn check_target_commits(
    remote: &Remote<'_>,
    work: &CurrentWork<'_>,
    published_tips: &[Oid],
) -> Result<Option<Error>> {
    let package = work.package;
    let repo = package.repo();
    let mut outgoing_commits = HashSet::new();
    for commit in work.list_commits().filter(|commit| repo.has_object(*commit)) {
        outgoing_commits.extend(repo.list_commits(commit, published_tips)?);
    }
    let list_private_commits = |tip: Oid| -> Result<Vec<String>> {
        let mut commits = Vec::new();
        for commit in repo.list_commits(tip, published_tips)? {
            if outgoing_commits.contains(&commit) && !is_plan_commit(package.project(), commit)? {
                commits.push(commit.to_short_hex());
            }
        }
        Ok(commits)
    };
    let target = &package.mission().target;
    let build_error = |commits: &[String], hint: Hint| {
        let message = format!(
            "publishing {} would also publish {} of {target} that {} lacks: {}",
            package.code(),
            text::format_count(commits.len(), "commit"),
            remote.name,
            text::format_truncated_list(commits)
        );
        Some(Error::new(ErrorCode::NotPublished, message, hint))
    };
    let commits = list_private_commits(package.mission().require_plan_commit()?)?;
    if !commits.is_empty() {
        let push = format!("git push {}", shell::quote_all([&remote.name, target.as_str()]));
        return Ok(build_error(&commits, Hint::new("If they may be published, push them and try again", push)));
    }
    // The base of a reopened package is its own landed commit, which a squash leaves out of the target.
    if package.state.previous_landing.is_some() {
        return Ok(None);
    }
    for base in work.bases.iter().filter(|base| repo.has_object(base.target_commit)) {
        let commits = list_private_commits(base.target_commit)?;
        if !commits.is_empty() {
            let arguments = [target.to_string(), base.target_commit.to_short_hex(), package.get_branch()?.to_string()];
            let hint = Hint::new(
                format!("{target} has dropped them. Remove them in the worktree of {}, and try again", package.code()),
                format!("git rebase --onto {}", shell::quote_all(&arguments)),
            );
            return Ok(build_error(&commits, hint));
        }
    }
    Ok(None)
}

/// Whether the commit `id` changes missions and at most adds files of `init`, or is a merge without changes of its own.
fn is_plan_commit(project: &Project, id: Oid) -> Result<bool> {
    let repo = &project.repo;
    let commit = repo.read_commit(id)?;
    let list_changed_paths = |parent: Option<Oid>| -> Result<BTreeSet<String>> {
        let changes = repo.diff_trees(repo.read_tree_id_or_empty(parent)?, commit.tree)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    };
    let mut paths = list_changed_paths(commit.parents.first().copied())?;
    for parent in commit.parents.iter().skip(1) {
        paths = &paths & &list_changed_paths(Some(*parent))?;
    }
    let (mission_paths, other_paths): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| path.split_once('/').is_some_and(|(directory, _)| directory == SPECS_DIR));
    if mission_paths.is_empty() {
        return Ok(commit.parents.len() > 1 && other_paths.is_empty());
    }
    let mut setup_paths = BTreeSet::from(PROJECT_FILES.map(String::from));
    // A plan commit does not update a manifest that is already tracked.
    for source in [FileSource::Tree(repo, commit.tree), FileSource::Directory(project.main_worktree_root())] {
        setup_paths.extend(list_agent_files(&source)?.into_iter().map(|file| file.path));
    }
    let parent_tree = repo.read_tree_id_or_empty(commit.parents.first().copied())?;
    for path in other_paths {
        if !setup_paths.contains(path) || repo.find_entry(parent_tree, path)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}
