//! The conflicts of submitted packages, found by a trial merge that does not wait for their approval.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use super::{
    conflict_report::{ConflictReport, PackageConflict},
    state::MergeInput,
    tree_builder::{OnConflict, build_trees},
};
use crate::{
    events::{Lane, Submission},
    git::Oid,
    project::Fingerprint,
    store::{Board, PackageView},
    util::{Diagnostic, ErrorCode, Hint, Result, WpCode, text},
    worktree::can_regenerate_lock_files,
};

/// Each conflict starts git, so the search ends after this many.
const MAX_CONFLICTS: usize = 10;

/// Finds the submitted packages that conflict with the target, or with a submitted package that lands earlier.
///
/// The result is cached until the target, a submission or the stored resolutions change.
fn find_early_conflicts(board: &Board<'_>) -> Result<Vec<PackageConflict>> {
    let submissions: Vec<_> = board
        .packages()
        .filter_map(|package| package.current_submission().map(|submission| (package, submission)))
        .map(|(package, submission)| (package.code(), submission.base.commit, submission.commit))
        .collect();
    let Some(target_tip) = board.mission.plan_commit().filter(|_| !submissions.is_empty()) else {
        return Ok(Vec::new());
    };
    let cache_name = format!("conflicts/{}", board.mission.slug);
    let fingerprint = Fingerprint::new((target_tip, submissions, board.project.repo.list_resolution_refs()?));
    if let Some(conflicts) = board.project.read_cache(&cache_name, fingerprint) {
        return Ok(conflicts);
    }
    let graph = board.build_landing_graph();
    let packages = graph.topological_order().into_iter().map(|index| board.package_at(index));
    let mut candidates: Vec<_> =
        packages.filter_map(|package| Some((package, package.current_submission()?))).collect();
    let submitted_count = candidates.len();
    let changed_paths = read_changed_paths(board, &candidates)?;
    candidates.retain(|(_, submission)| changed_paths.contains_key(&get_diff_key(submission)));
    let is_complete = candidates.len() == submitted_count;
    let overlapping_indexes = list_overlapping_packages(board, target_tip, &candidates, &changed_paths)?;
    let mut is_needed = graph.find_ancestors(overlapping_indexes.iter().copied());
    overlapping_indexes.into_iter().for_each(|index| is_needed[index] = true);
    candidates.retain(|(package, _)| is_needed[package.index]);
    let conflicts = merge_candidates(board, target_tip, candidates)?;
    // A later fetch may bring the missing commits.
    if is_complete {
        board.project.write_cache(&cache_name, fingerprint, &conflicts);
    }
    Ok(conflicts)
}

type Candidate<'b> = (PackageView<'b>, &'b Submission);

/// The paths of each diff, by [`get_diff_key`].
type ChangedPaths = HashMap<(Oid, Oid), Vec<String>>;

fn get_diff_key(submission: &Submission) -> (Oid, Oid) {
    (submission.base.commit, submission.commit)
}

/// Reads the paths that each of `candidates` changes, unless this clone lacks one of its commits.
///
/// They are cached, so that a new submission does not read the diffs of all others again.
fn read_changed_paths(board: &Board<'_>, candidates: &[Candidate<'_>]) -> Result<ChangedPaths> {
    let project = board.project;
    let repo = &project.repo;
    let cache_name = format!("changed-paths/{}", board.mission.slug);
    let mut cached_paths: ChangedPaths = project.read_cache(&cache_name, Fingerprint::new(())).unwrap_or_default();
    let mut changed_paths = ChangedPaths::new();
    let mut has_new_diff = false;
    for (_, submission) in candidates {
        let key @ (base, commit) = get_diff_key(submission);
        if let Some(paths) = cached_paths.remove(&key) {
            changed_paths.insert(key, paths);
        } else if repo.has_object(base) && repo.has_object(commit) {
            changed_paths.insert(key, repo.diff_commits(base, commit)?.into_iter().map(|change| change.path).collect());
            has_new_diff = true;
        }
    }
    if has_new_diff {
        project.write_cache(&cache_name, Fingerprint::new(()), &changed_paths);
    }
    Ok(changed_paths)
}

/// Lists the indexes of the packages that change a path which another candidate or the target also changes.
fn list_overlapping_packages(
    board: &Board<'_>,
    target_tip: Oid,
    candidates: &[Candidate<'_>],
    changed_paths: &ChangedPaths,
) -> Result<Vec<usize>> {
    let repo = &board.project.repo;
    let mut target_changes = HashMap::<Oid, HashSet<String>>::new();
    let mut first_indexes = HashMap::new();
    let mut indexes = Vec::new();
    for (package, submission) in candidates {
        let base = &submission.base;
        let is_known = target_changes.contains_key(&base.target_commit) || repo.has_object(base.target_commit);
        let old_tip = if is_known { base.target_commit } else { base.commit };
        let target_paths = match target_changes.entry(old_tip) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(repo.diff_commits(old_tip, target_tip)?.into_iter().map(|change| change.path).collect())
            }
        };
        for path in &changed_paths[&get_diff_key(submission)] {
            if target_paths.contains(path) {
                indexes.push(package.index);
            }
            let first_index = *first_indexes.entry(path).or_insert(package.index);
            if first_index != package.index {
                indexes.extend([first_index, package.index]);
            }
        }
    }
    Ok(indexes)
}

/// A conflicted package and the packages that are built on it are left out, so that its markers cause no further report.
fn merge_candidates(
    board: &Board<'_>,
    target_tip: Oid,
    mut candidates: Vec<Candidate<'_>>,
) -> Result<Vec<PackageConflict>> {
    let mut conflicts = Vec::new();
    while conflicts.len() < MAX_CONFLICTS {
        remove_outdated_candidates(board, &mut candidates);
        let inputs: Vec<_> =
            candidates.iter().map(|(package, submission)| MergeInput::new(*package, submission)).collect();
        let conflicted_inputs = build_trees(board, target_tip, &inputs, OnConflict::Stop)?.conflicted_inputs;
        let Some(conflicted) = conflicted_inputs.first() else { break };
        conflicts.extend(ConflictReport::new(board, &inputs, &conflicted_inputs)?.causes);
        candidates.remove(conflicted.input_index);
    }
    Ok(conflicts)
}

/// Removes the candidates whose base contains a commit that has not landed and is not an earlier candidate's.
fn remove_outdated_candidates(board: &Board<'_>, candidates: &mut Vec<Candidate<'_>>) {
    let mut commits: HashSet<_> = board
        .packages()
        .filter(|package| package.lane() == Lane::Done)
        .filter_map(|package| package.state.submitted_commit())
        .collect();
    candidates.retain(|(_, submission)| {
        let is_current = submission.base.dependencies.iter().all(|dependency| commits.contains(&dependency.commit));
        if is_current {
            commits.insert(submission.commit);
        }
        is_current
    });
}

/// Reports the conflicts of submitted packages in which `code` is on either side; with `None`, all of them.
///
/// A trial merge that fails is only a missing warning: `accept` and `merge` report its error.
pub fn check_early_conflicts(board: &Board<'_>, code: Option<WpCode>) -> Vec<Diagnostic> {
    let is_selected = |conflict: &&PackageConflict| {
        code.is_none_or(|code| conflict.work_package == code || conflict.partners.contains(&code))
            && !can_regenerate_lock_files(board.project, &conflict.paths)
    };
    let build_diagnostics = |conflicts: Vec<PackageConflict>| {
        conflicts.iter().filter(is_selected).map(|conflict| build_diagnostic(board, conflict)).collect()
    };
    find_early_conflicts(board).and_then(build_diagnostics).unwrap_or_else(|error| {
        log::debug!("the trial merge failed: {error}");
        Vec::new()
    })
}

fn build_diagnostic(board: &Board<'_>, conflict: &PackageConflict) -> Result<Diagnostic> {
    let message = format!(
        "{} conflicts with {} in {}",
        conflict.work_package,
        conflict.format_other_side(&board.mission.target),
        text::format_truncated_list(&conflict.paths)
    );
    let is_unapproved_partner =
        |package: &PackageView<'_>| conflict.partners.contains(&package.code()) && package.lane() != Lane::Approved;
    let hint = match board.packages().find(is_unapproved_partner) {
        Some(partner) => {
            Hint::new(format!("It can be resolved once {} is approved", partner.code()), partner.get_next_action())
        }
        None => conflict.build_rework_hint(board)?.with_hint("Or resolve it when the merge pauses."),
    };
    Ok(Diagnostic::new(ErrorCode::Conflict, message, hint))
}
