//! Detecting packages that reached the target without `merge`: by a git merge, a squash or a rebase.
//!
//! Ancestry does not prove it: it is false after a squash, and true for a branch with no changes. The proof is a
//! commit of the target that modifies the package's files, and to which the package's diff adds nothing, if no
//! later commit reverts it.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use crate::{
    events::Submission,
    git::{Oid, Repo},
    store::{Board, PackageRef, PackageView},
    transaction::Session,
    util::{Result, WpCode},
};

/// The maximum number of the target's commits that are searched.
const MAX_SEARCHED_COMMITS: usize = 5_000;

/// A first-parent commit of the target.
pub(super) struct TargetCommit {
    id: Oid,
    changed_paths: HashSet<String>,
}

/// The target's commits since each starting commit, the oldest first.
pub(super) type TargetHistoryCache = HashMap<Oid, Vec<TargetCommit>>;

/// How much of a diff a tree has.
pub(super) enum DiffPresence {
    /// The diff adds nothing to the tree.
    Complete,
    /// The tree has other changes to the same lines, and lacks nothing else.
    Conflicting,
    /// The diff applies cleanly to these paths, and changes them.
    Missing(Vec<String>),
}

/// Compares the tree of `commit` with the result of applying `submission` to it.
pub(super) fn check_presence(repo: &Repo, submission: &Submission, commit: Oid) -> Result<DiffPresence> {
    let tree = repo.read_tree_id(commit)?;
    let base_tree = repo.read_tree_id(submission.base.commit)?;
    let merge = repo.merge_trees(base_tree, tree, repo.read_tree_id(submission.commit)?)?;
    let mut paths: Vec<_> = repo.diff_trees(tree, merge.tree)?.into_iter().map(|change| change.path).collect();
    if let Some(conflicts) = &merge.conflicts {
        paths.retain(|path| !conflicts.paths.contains(path));
    }
    Ok(match merge.conflicts {
        _ if !paths.is_empty() => DiffPresence::Missing(paths),
        Some(_) => DiffPresence::Conflicting,
        None => DiffPresence::Complete,
    })
}

/// Finds the commit since which the target has had the submitted changes of `package`.
pub fn find_landing_commit(package: PackageView<'_>) -> Result<Option<Oid>> {
    search_target_history(package, &mut TargetHistoryCache::new())
}

/// A later commit may edit the landed lines. One that reverts any of them cancels the landing.
fn search_target_history(package: PackageView<'_>, cache: &mut TargetHistoryCache) -> Result<Option<Oid>> {
    let Some(submission) = package.current_submission() else { return Ok(None) };
    let mut landing = None;
    for commit in list_candidate_commits(package, submission, cache)? {
        if package.is_before_undo(commit)? {
            continue;
        }
        match check_presence(package.repo(), submission, commit)? {
            DiffPresence::Complete => landing = landing.or(Some(commit)),
            DiffPresence::Conflicting => {}
            DiffPresence::Missing(_) => landing = None,
        }
    }
    Ok(landing)
}

/// Lists the target's commits that may add or remove `submission`, the oldest first. Any such list ends with the tip.
pub(super) fn list_candidate_commits(
    package: PackageView<'_>,
    Submission { base, commit }: &Submission,
    cache: &mut TargetHistoryCache,
) -> Result<Vec<Oid>> {
    let repo = package.repo();
    let target_tip = package.mission().require_plan_commit()?;
    if base.target_commit == target_tip || !repo.has_object(*commit) || !repo.has_object(base.commit) {
        return Ok(Vec::new());
    }
    let target_commits = match cache.entry(base.target_commit) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(list_target_commits(repo, target_tip, base.target_commit)?),
    };
    let changes = repo.diff_commits(base.commit, *commit)?;
    let mut unmodified_paths: HashSet<_> = changes.iter().map(|change| &change.path).collect();
    let mut candidates = Vec::new();
    for TargetCommit { id, changed_paths } in target_commits {
        unmodified_paths.retain(|path| !changed_paths.contains(*path));
        let is_relevant = changes.iter().any(|change| changed_paths.contains(&change.path));
        if unmodified_paths.is_empty() && (is_relevant || (*id == target_tip && !candidates.is_empty())) {
            candidates.push(*id);
        }
    }
    Ok(candidates)
}

fn list_target_commits(repo: &Repo, target_tip: Oid, start: Oid) -> Result<Vec<TargetCommit>> {
    let new_commits: HashSet<_> = repo.list_commits(target_tip, &[start])?.into_iter().collect();
    let mut commits = Vec::new();
    let mut cursor = Some(target_tip);
    while let Some(id) = cursor
        && new_commits.contains(&id)
        && commits.len() < MAX_SEARCHED_COMMITS
    {
        let commit = repo.read_commit(id)?;
        // A shallow clone ends at a commit whose parent it lacks.
        cursor = commit.parents.first().copied().filter(|parent| repo.has_object(*parent));
        let changes = repo.diff_trees(repo.read_tree_id_or_empty(cursor)?, commit.tree)?;
        commits.push(TargetCommit { id, changed_paths: changes.into_iter().map(|change| change.path).collect() });
    }
    commits.reverse();
    Ok(commits)
}

/// A package in a review lane whose changes the target has.
pub(super) struct ExternalLanding {
    pub package: PackageRef,
    submission: Option<Submission>,
    commit: Oid,
}

/// Finds the packages that [`reconcile_packages`] would mark as done.
pub(super) fn find_external_landings(board: &Board<'_>) -> Result<Vec<ExternalLanding>> {
    let mut cache = TargetHistoryCache::new();
    let mut landings = Vec::new();
    for package in board.packages() {
        if let Some(commit) = search_target_history(package, &mut cache)? {
            let submission = package.current_submission().cloned();
            landings.push(ExternalLanding { package: package.to_ref(), submission, commit });
        }
    }
    Ok(landings)
}

/// Marks as done the packages in a review lane whose changes the target has. It makes no commit.
pub(super) fn reconcile_packages(session: &mut Session<'_>) -> Result<Vec<WpCode>> {
    let landings = find_external_landings(session.board())?;
    if landings.is_empty() {
        return Ok(Vec::new());
    }
    session.write_events(|board, _, batch| {
        let mut codes = Vec::new();
        for ExternalLanding { package, submission, commit } in &landings {
            let package = board.get_package(package.id)?;
            if package.current_submission() == submission.as_ref() {
                batch.add_landing(package, *commit, Some("The target has its changes"));
                codes.push(package.code());
            }
        }
        Ok(codes)
    })
}
