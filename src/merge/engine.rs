//! Starting, resuming and aborting a merge.

use std::collections::BTreeSet;

use super::{
    ConflictReport, MergeOptions, MergeOutcome, Preflight, is_merge_in_progress,
    preflight::run_preflight,
    push::fast_forward_target,
    reconcile::{find_external_landings, reconcile_packages},
    resolutions::{regenerate_unresolved_lock_files, store_resolution},
    state::{MergeState, MergeStore},
    state_machine::{MergeRun, require_approvals},
    tree_builder::{ConflictedInput, MergedTrees, OnConflict, build_trees},
    workspace::{read_resolution, require_no_edits_after_failed_check},
};
use crate::{
    check::VERIFY_KEY,
    store::Board,
    transaction::Session,
    util::{Error, ErrorCode, FileLock, Hint, LockName, Result},
    worktree::{
        CleanupReport, SavedFiles, can_regenerate_lock_files, find_check_checkout, get_merge_worktree_path,
        release_check_slot, remove_merge_worktree,
    },
};

pub(super) fn acquire_merge_lock(session: &Session<'_>) -> Result<FileLock> {
    session.project().acquire_lock(LockName::Merge(session.board().mission.meta.mission_id))
}

/// Lands the mission. If an interrupted run had prepared its commit, that commit lands.
pub fn start_merge(session: &mut Session<'_>, mut options: MergeOptions) -> Result<MergeOutcome> {
    if options.dry_run {
        return simulate_merge(session.board(), &options);
    }
    let _merge_lock = acquire_merge_lock(session)?;
    session.reload_board()?;
    let store = MergeStore::new(session.board());
    if let Some(mut state) = read_interrupted_merge(session.board())? {
        if options.no_pause {
            // An unattended caller must not inherit a person's `--push`, or leave a paused merge.
            state.options = MergeOptions { push: options.push, no_pause: true, ..state.options };
        }
        return continue_merge(session, store, state);
    }
    let mut outcome = MergeOutcome::new(session.board(), &options);
    options.strategy = Some(outcome.strategy);
    options.verify = options.verify.or_else(|| session.project().repo.get_config(VERIFY_KEY));
    require_no_edits_after_failed_check(session.board())?;
    if options.push {
        fast_forward_target(session, &options)?;
    }
    outcome.reconciled = reconcile_packages(session)?;
    let preflight = run_preflight(session.board(), options.ready, outcome.reconciled.clone())?;
    outcome.order = preflight.order;
    outcome.warnings = preflight.warnings;
    let state = MergeState { options, inputs: preflight.inputs, ..MergeState::default() };
    store.log_step("begin", &state)?;
    MergeRun::new(session, store, state, outcome).run_merge_loop()
}

/// Reads the state of a merge that was interrupted after it had prepared its commit. Fails if a merge is paused.
fn read_interrupted_merge(board: &Board<'_>) -> Result<Option<MergeState>> {
    match MergeStore::new(board).read_state()? {
        Some(state) if state.prepared.is_none() => Err(build_merge_in_progress_error(board)?),
        state => Ok(state),
    }
}

/// Makes the checks of [`start_merge`] and finds its conflicts. It changes nothing.
pub fn preview_merge(board: &Board<'_>, only_ready: bool) -> Result<(Preflight, ConflictReport)> {
    let (preflight, merged) = build_preview_trees(board, only_ready)?;
    let (conflict_report, _) = report_preview_conflicts(board, &preflight, merged.conflicted_inputs)?;
    Ok((preflight, conflict_report))
}

fn build_preview_trees(board: &Board<'_>, only_ready: bool) -> Result<(Preflight, MergedTrees)> {
    let preflight = match read_interrupted_merge(board)? {
        Some(MergeState { inputs, .. }) => {
            Preflight { order: inputs.iter().map(|input| input.code).collect(), inputs, ..Preflight::default() }
        }
        None => {
            require_no_edits_after_failed_check(board)?;
            let reconciled = find_external_landings(board)?.iter().map(|landing| landing.package.code).collect();
            run_preflight(board, only_ready, reconciled)?
        }
    };
    let merged = build_trees(board, board.mission.require_plan_commit()?, &preflight.inputs, OnConflict::Continue)?;
    Ok((preflight, merged))
}

/// Returns the conflicts at which a merge would pause, and the lock files that it would regenerate instead.
fn report_preview_conflicts(
    board: &Board<'_>,
    preflight: &Preflight,
    conflicted_inputs: Vec<ConflictedInput>,
) -> Result<(ConflictReport, BTreeSet<String>)> {
    let (lock_conflicts, other_conflicts): (Vec<_>, Vec<_>) = conflicted_inputs
        .into_iter()
        .partition(|input| can_regenerate_lock_files(board.project, &input.conflicts.paths));
    let lock_files = lock_conflicts.into_iter().flat_map(|input| input.conflicts.paths).collect();
    Ok((ConflictReport::new(board, &preflight.inputs, &other_conflicts)?, lock_files))
}

fn simulate_merge(board: &Board<'_>, options: &MergeOptions) -> Result<MergeOutcome> {
    let (preflight, merged) = build_preview_trees(board, options.ready)?;
    let (conflict_report, regenerated) = report_preview_conflicts(board, &preflight, merged.conflicted_inputs)?;
    let Preflight { order, reconciled, warnings, .. } = preflight;
    let mut outcome = MergeOutcome { order, reconciled, warnings, ..MergeOutcome::new(board, options) };
    outcome.set_reused_resolutions(&merged.resolutions);
    Ok(MergeOutcome { conflict_report: Some(conflict_report), regenerated, ..outcome })
}

/// Only marks as done the packages that reached the target without `merge`.
pub fn reconcile_mission(session: &mut Session<'_>) -> Result<MergeOutcome> {
    let reconciled = reconcile_packages(session)?;
    let warnings = session.take_warnings();
    Ok(MergeOutcome { reconciled, warnings, ..MergeOutcome::new(session.board(), &MergeOptions::default()) })
}

/// Resumes a paused or interrupted merge.
pub fn resume_merge(session: &mut Session<'_>) -> Result<MergeOutcome> {
    let _merge_lock = acquire_merge_lock(session)?;
    session.reload_board()?;
    let store = MergeStore::new(session.board());
    let state = store.read_state()?.ok_or_else(|| build_no_merge_error(session.board()))?;
    continue_merge(session, store, state)
}

fn continue_merge(session: &mut Session<'_>, store: MergeStore, mut state: MergeState) -> Result<MergeOutcome> {
    let board = session.board();
    roll_back_checkout(board, &state)?;
    let order = state.inputs.iter().map(|input| input.code).collect();
    let mut outcome = MergeOutcome { order, ..MergeOutcome::new(board, &state.options) };
    if let Some(conflict) = state.pending_conflict.take() {
        require_approvals(board, &state)?;
        regenerate_unresolved_lock_files(board, &conflict, &mut outcome)?;
        if let Some(input) = state.inputs.get_mut(conflict.input_index)
            && let Some(resolution) = read_resolution(board, input, &conflict, &state.conflicted_paths)
                .map_err(|error| add_lock_failure(error, &outcome))?
        {
            store_resolution(&board.project.repo, &conflict, resolution.tree)?;
            input.resolution = Some((board.project.repo.read_tree_id(conflict.onto)?, resolution.tree));
            state.extra_paths.extend(resolution.extra_paths);
            state.dropped_paths.extend(resolution.dropped_paths);
            store.write_state(&state)?;
            store.log_step("resolved", &conflict.paths)?;
        }
    }
    MergeRun::new(session, store, state, outcome).run_merge_loop()
}

/// Adds to the `error` of an incomplete resolution the reason why `kitty.lockCommand` has not completed it.
fn add_lock_failure(error: Error, outcome: &MergeOutcome) -> Error {
    outcome.warnings.iter().fold(error, |error, warning| error.with_extra_hint(format!("{}.", warning.message)))
}

/// Restores the files that an unsuccessful update of the target wrote in its checkout.
fn roll_back_checkout(board: &Board<'_>, state: &MergeState) -> Result<()> {
    let repo = &board.project.repo;
    let target = &board.mission.target;
    let Some(prepared) = &state.prepared else { return Ok(()) };
    let _commit_lock = board.project.acquire_lock(LockName::Commit)?;
    if repo.has_object(prepared.commit)
        && !repo.is_reachable(prepared.commit, repo.find_branch_tip(target)?.as_slice())?
        && let Some(checkout) = repo.find_branch_checkout(target)?
    {
        checkout.roll_back_partial_update(&repo.diff_commits(prepared.previous_tip, prepared.commit)?)?;
    }
    Ok(())
}

/// Discards a paused merge, and saves the edits that it had not recorded. The target has not moved.
pub fn abort_merge(session: &Session<'_>) -> Result<Vec<SavedFiles>> {
    let _merge_lock = acquire_merge_lock(session)?;
    let board = session.board();
    if !is_merge_in_progress(board)
        && !get_merge_worktree_path(board)?.exists()
        && find_check_checkout(board)?.is_none()
    {
        return Err(build_no_merge_error(board));
    }
    let store = MergeStore::new(board);
    // An abort is also the remedy for a state that cannot be read.
    if let Ok(Some(state)) = store.read_state() {
        roll_back_checkout(board, &state)?;
    }
    store.log_step("abort", ())?;
    store.remove_state()?;
    let mut report = CleanupReport::default();
    release_check_slot(board, &mut report)?;
    remove_merge_worktree(board, &mut report)?;
    Ok(report.saved)
}

pub(super) fn build_merge_in_progress_error(board: &Board<'_>) -> Result<Error> {
    let mission = &board.mission;
    let message = format!("a merge of {} is paused in {}", mission.slug, get_merge_worktree_path(board)?.display());
    let hint = Hint::new("Resume it", mission.command("merge").flag("resume"))
        .with_action("Or abort it", mission.command("merge").flag("abort"));
    Ok(Error::new(ErrorCode::MergeInProgress, message, hint))
}

fn build_no_merge_error(board: &Board<'_>) -> Error {
    let message = format!("no merge of {} is in progress", board.mission.slug);
    Error::new(ErrorCode::NoMergeInProgress, message, board.mission.next_step_hint())
}
