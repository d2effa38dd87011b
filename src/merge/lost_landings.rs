//! Detecting `done` packages whose changes the target has lost, to a rewrite of its history or to an undo.

use std::collections::HashSet;

use super::{
    landing_message::{MISSION_TRAILER, PACKAGE_TRAILER},
    reconcile::{DiffPresence, TargetHistoryCache, check_presence, list_candidate_commits},
};
use crate::{
    events::{Event, Lane, Submission},
    git::{Oid, Repo},
    project::Fingerprint,
    store::{Board, PackageView},
    util::{Diagnostic, ErrorCode, Hint, Result, text},
};

enum LossCause {
    /// No commit of the target has the changes.
    Rewrite,
    /// One clone undid a landing, another landed the package again without that revert, and git combined both.
    Undo,
}

/// Reports each `done` package whose changes the target has lost. A revert by the user is new work, not a loss.
pub fn find_lost_landings(board: &Board<'_>) -> Result<Vec<Diagnostic>> {
    let project = board.project;
    let done_packages = board.packages().filter(|package| package.lane() == Lane::Done);
    let landings: Vec<_> = done_packages.filter_map(|package| package.state.landing).collect();
    let Some(tip) = board.mission.plan_commit().filter(|_| !landings.is_empty()) else { return Ok(Vec::new()) };
    let cache_name = format!("landings/{}", board.mission.slug);
    let inputs = Fingerprint::new(&landings);
    let verified_tip = match project.read_cache::<(Oid, Vec<Diagnostic>)>(&cache_name, inputs) {
        Some((checked_tip, problems)) if checked_tip == tip => return Ok(problems),
        Some((checked_tip, problems)) if problems.is_empty() => Some(checked_tip),
        _ => None,
    };
    let undos: Vec<_> = board.search_events("\"undo\"").filter(|event| event.undo_commit().is_some()).collect();
    let problems = match verified_tip {
        // New commits cannot remove a landing from the history.
        Some(verified_tip) if undos.is_empty() && project.repo.is_ancestor(verified_tip, tip)? => Vec::new(),
        _ => check_landings(board, &landings, &undos, tip)?,
    };
    project.write_cache(&cache_name, inputs, &(tip, &problems));
    Ok(problems)
}

fn check_landings(board: &Board<'_>, landings: &[Oid], undos: &[&Event], tip: Oid) -> Result<Vec<Diagnostic>> {
    let repo = &board.project.repo;
    let mut local_landings = Vec::new();
    for landing in landings {
        if repo.has_commit(*landing)? {
            local_landings.push(*landing);
        }
    }
    let dropped_commits: HashSet<_> = repo.list_commits_of_tips(&local_landings, &[tip])?.into_iter().collect();
    let mut cache = TargetHistoryCache::new();
    let mut problems = Vec::new();
    for package in board.packages().filter(|package| package.lane() == Lane::Done) {
        let Some(landing) = package.state.landing else { continue };
        let package_undos = undos.iter().filter(|event| event.package_id == Some(package.id()));
        let undo_commits: Vec<_> = package_undos.filter_map(|event| event.undo_commit()).collect();
        let is_dropped = dropped_commits.contains(&landing) || !repo.has_object(landing);
        if !is_dropped && undo_commits.is_empty() {
            continue;
        }
        let Some((submission, mut paths)) = find_missing_paths(package, tip)? else { continue };
        let (cause, compared_landings) = match find_last_removal(package, submission, &mut cache)? {
            None if is_dropped => (LossCause::Rewrite, &local_landings[..]),
            Some(removal) if is_undo(repo, removal, &undo_commits)? => (LossCause::Undo, &[landing][..]),
            _ => continue,
        };
        // A resolution or a later package may have removed a change, before the history was squashed.
        for &later_landing in compared_landings {
            if local_landings.contains(&later_landing)
                && repo.is_ancestor(landing, later_landing)?
                && let DiffPresence::Missing(removed_paths) = check_presence(repo, submission, later_landing)?
            {
                paths.retain(|path| !removed_paths.contains(path));
            }
        }
        if !paths.is_empty() {
            problems.push(build_lost_landing_diagnostic(package, cause, &paths));
        }
    }
    Ok(problems)
}

/// Finds the approved submission of `package`, with the paths in which `tip` lacks its changes.
fn find_missing_paths(package: PackageView<'_>, tip: Oid) -> Result<Option<(&Submission, Vec<String>)>> {
    let repo = package.repo();
    let Some(submission) = package.approved_submission() else { return Ok(None) };
    if !repo.has_commit(submission.commit)? || !repo.has_commit(submission.base.commit)? {
        return Ok(None);
    }
    let DiffPresence::Missing(paths) = check_presence(repo, submission, tip)? else { return Ok(None) };
    Ok(Some((submission, paths)))
}

/// Finds the commit of the target that last removed `submission`; `None` if no commit has had all of it.
fn find_last_removal(
    package: PackageView<'_>,
    submission: &Submission,
    cache: &mut TargetHistoryCache,
) -> Result<Option<Oid>> {
    let mut removal = None;
    for commit in list_candidate_commits(package, submission, cache)?.into_iter().rev() {
        match check_presence(package.repo(), submission, commit)? {
            DiffPresence::Complete => return Ok(removal),
            DiffPresence::Conflicting => {}
            DiffPresence::Missing(_) => removal = Some(commit),
        }
    }
    Ok(None)
}

/// Whether the commit `id` is the revert that `undo` wrote, a rebased copy of it, or merges one of `undo_commits`.
fn is_undo(repo: &Repo, id: Oid, undo_commits: &[Oid]) -> Result<bool> {
    let commit = repo.read_commit(id)?;
    let message = String::from_utf8_lossy(&commit.message);
    let has_trailer = |prefix| message.lines().any(|line| line.starts_with(prefix));
    if has_trailer(MISSION_TRAILER) {
        return Ok(!has_trailer(PACKAGE_TRAILER));
    }
    let Some((first_parent, merged_parents)) = commit.parents.split_first() else { return Ok(false) };
    for undo_commit in undo_commits {
        if repo.is_reachable(*undo_commit, merged_parents)? && !repo.is_ancestor(*undo_commit, *first_parent)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn build_lost_landing_diagnostic(package: PackageView<'_>, cause: LossCause, lost_paths: &[String]) -> Diagnostic {
    let mission = package.mission();
    let description = match cause {
        LossCause::Rewrite => format!("the history of {} was rewritten and lacks", mission.target),
        LossCause::Undo => format!("a concurrent undo on {} has reverted", mission.target),
    };
    let paths = text::format_truncated_list(lost_paths);
    let message = format!("{} is done, but {description} its changes to {paths}", package.code());
    let build_move = |lane| package.build_move_command(lane, "The target lost its changes").flag("force");
    let hint = Hint::new("Land it again", build_move(Lane::Approved))
        .with_command(mission.command("merge").flag("ready"))
        .with_action("Or, if it was removed on purpose, cancel it", build_move(Lane::Canceled));
    Diagnostic::new(ErrorCode::LandingLost, message, hint)
}
