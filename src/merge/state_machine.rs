//! The phases of a merge. It starts over whenever the target turns out to have moved.

use std::collections::{BTreeSet, HashSet};

use super::{
    ConflictReport, MergeOutcome,
    commit_builder::{LandingHistory, build_commits},
    is_merge_in_progress,
    landing_message::MISSION_TRAILER,
    preflight::collect_merge_warnings,
    push::push_target,
    resolutions::{record_reused_changes, resolve_lock_conflict},
    state::{MergeInput, MergeState, MergeStore, PreparedMerge},
    tree_builder::{OnConflict, build_trees},
    verification::verify_merge,
    workspace::{check_out_conflict, reopen_last_input},
};
use crate::{
    events::{Actor, Lane},
    git::{Oid, Repo},
    mission::LOG_FILE,
    policy::describe_stored_resolutions,
    project::CommitMessage,
    store::Board,
    transaction::{Batch, Session},
    util::{Diagnostic, Error, ErrorCode, Hint, LockName, Result, cancellation, shell, text},
    worktree::{
        can_regenerate_lock_files, get_merge_worktree_path, release_check_slot, remove_merge_worktree,
        remove_package_worktrees,
    },
};

enum Phase {
    /// Build the trees and commits in the object store.
    Build,
    /// Run the user's check.
    Verify(LandingHistory),
    /// Move the target: to a commit on top of this history, or with `None` to the commit of an interrupted run.
    Publish(Option<LandingHistory>),
    /// Journal the `done` events and clean up.
    Record,
    /// Report a conflict.
    Pause,
}

/// One run of a merge, under the merge lock.
pub(super) struct MergeRun<'s, 'p> {
    session: &'s mut Session<'p>,
    store: MergeStore,
    state: MergeState,
    outcome: MergeOutcome,
    /// The inputs for which `kitty.lockCommand` has run, each with the tip of the target at the time.
    regenerated_inputs: HashSet<(Oid, usize)>,
}

impl<'s, 'p> MergeRun<'s, 'p> {
    pub fn new(session: &'s mut Session<'p>, store: MergeStore, state: MergeState, outcome: MergeOutcome) -> Self {
        Self { session, store, state, outcome, regenerated_inputs: HashSet::new() }
    }

    pub fn run_merge_loop(mut self) -> Result<MergeOutcome> {
        let mut phase = self.select_phase()?;
        loop {
            phase = match phase {
                Phase::Build => self.build_history()?,
                Phase::Verify(history) => self.verify_history(history).map_err(|error| self.add_reuse_hint(error))?,
                Phase::Publish(history) => {
                    self.publish_commit(history)?;
                    self.session.reload_board()?;
                    self.select_phase()?
                }
                Phase::Record => return self.record_landing(),
                Phase::Pause => return Ok(self.outcome),
            };
        }
    }

    /// Selects the phase from the stored state and the target's current tip.
    fn select_phase(&mut self) -> Result<Phase> {
        if self.state.inputs.is_empty() {
            return Ok(Phase::Record);
        }
        let target_tip = self.session.board().mission.require_plan_commit()?;
        match &self.state.prepared {
            Some(prepared) if prepared.previous_tip == target_tip => Ok(Phase::Publish(None)),
            Some(prepared) if self.session.project().repo.is_ancestor(prepared.commit, target_tip)? => {
                Ok(Phase::Record)
            }
            _ => {
                self.state.prepared = None;
                Ok(Phase::Build)
            }
        }
    }

    fn build_history(&mut self) -> Result<Phase> {
        let board = self.session.board();
        let start = board.mission.require_plan_commit()?;
        let merged = build_trees(board, start, &self.state.inputs, OnConflict::Stop)?;
        let history = build_commits(board, start, &self.state.inputs, &merged, self.outcome.strategy)?;
        self.outcome.set_reused_resolutions(&merged.resolutions);
        let Some(conflicted) = merged.conflicted_inputs.first() else {
            record_reused_changes(&board.project.repo, start, &merged, &mut self.state)?;
            return Ok(Phase::Verify(history));
        };
        let input = &self.state.inputs[conflicted.input_index];
        // If the regenerated files do not resolve this conflict, a second attempt would not either.
        let can_regenerate = can_regenerate_lock_files(board.project, &conflicted.conflicts.paths)
            && self.regenerated_inputs.insert((start, conflicted.input_index));
        let report = ConflictReport::new(board, &self.state.inputs, &merged.conflicted_inputs)?;
        if self.state.options.no_pause && !can_regenerate {
            return self.stop_without_pause(report);
        }
        let conflict = check_out_conflict(board, history.tip, input, conflicted, &mut self.outcome.cleanup)?;
        if can_regenerate && resolve_lock_conflict(board, &conflict, &mut self.outcome)? {
            remove_merge_worktree(board, &mut self.outcome.cleanup)?;
            return Ok(Phase::Build);
        }
        if self.state.options.no_pause {
            remove_merge_worktree(board, &mut self.outcome.cleanup)?;
            return self.stop_without_pause(report);
        }
        self.outcome.conflict_report =
            Some(ConflictReport { workspace: Some(get_merge_worktree_path(board)?), ..report });
        self.store.log_step("paused", &conflict)?;
        self.state.conflicted_paths.extend(conflict.paths.iter().cloned());
        self.state.pending_conflict = Some(conflict);
        self.store.write_state(&self.state)?;
        Ok(Phase::Pause)
    }

    fn stop_without_pause(&mut self, report: ConflictReport) -> Result<Phase> {
        self.outcome.conflict_report = Some(report);
        self.store.remove_state()?;
        Ok(Phase::Pause)
    }

    /// A reused resolution may be the cause of the failed check that `error` reports.
    fn add_reuse_hint(&self, error: Error) -> Error {
        match describe_stored_resolutions(&self.session.board().mission, &self.outcome.reused_resolutions) {
            Some(diagnostic) => error.with_extra_hint(diagnostic.hint),
            None => error,
        }
    }

    fn verify_history(&mut self, history: LandingHistory) -> Result<Phase> {
        let Some(command_line) = &self.state.options.verify else { return Ok(Phase::Publish(Some(history))) };
        let board = self.session.board();
        self.store.log_step("verify", history.tip)?;
        let Err(mut error) = verify_merge(board, &self.state, &history, command_line, &mut self.outcome) else {
            if let Err(error) = release_check_slot(board, &mut self.outcome.cleanup) {
                self.outcome.warnings.push(error.into());
            }
            return Ok(Phase::Publish(Some(history)));
        };
        // Any other error is not the result of a check.
        if error.get_detail("workspace").is_none() {
            return Err(error);
        }
        let mission = &board.mission;
        let mut hint = error.hint().clone();
        if self.state.has_resolutions() {
            self.state.pending_conflict = Some(reopen_last_input(board, &history, &mut self.outcome.cleanup)?);
            self.store.write_state(&self.state)?;
            let workspace = get_merge_worktree_path(board)?;
            hint = hint
                .with_action(
                    format!("If a resolution is the cause, fix it in {} and resume", workspace.display()),
                    mission.command("merge").flag("resume"),
                )
                .with_action("Otherwise abort this merge", mission.command("merge").flag("abort"));
            error = error.with_detail("workspace", workspace);
        }
        for saved in &self.outcome.cleanup.saved {
            hint = hint.with_hint(saved.describe());
        }
        Err(error.with_hint(hint).with_detail("saved", &self.outcome.cleanup.saved))
    }

    /// Moves the target, unless it has moved since the commit was built.
    fn publish_commit(&mut self, history: Option<LandingHistory>) -> Result<()> {
        let project = self.session.project();
        let repo = &project.repo;
        let actor = self.session.caller().actor.clone();
        let expected_tip = self.session.board().mission.require_plan_commit()?;
        let _commit_lock = project.acquire_lock(LockName::Commit)?;
        let transaction = self.session.begin_local_transaction()?;
        let board = transaction.board();
        if board.require_local_target()? != expected_tip {
            return self.store.log_step("target moved", expected_tip);
        }
        require_approvals(board, &self.state)?;
        cancellation::require_not_canceled()?;
        let is_retry = history.is_none();
        if let Some(history) = history {
            self.state.prepared = Some(prepare_commit(board, &actor, &self.state.inputs, &history)?);
            self.store.write_state(&self.state)?;
            self.outcome.squashed = history.squashed;
        }
        let Some(prepared) = &self.state.prepared else { return Ok(()) };
        // The user's hooks run from here on, and may write events.
        let _landing_lock = transaction.begin_landing()?;
        let board = self.session.board();
        let target = &board.mission.target;
        if let Err(error) = repo.fast_forward_branch(target, expected_tip, prepared.commit, "git kitty merge")
            && repo.find_branch_tip(target)? == Some(expected_tip)
        {
            if error.code() == ErrorCode::TargetMoved {
                return Err(error);
            }
            // If git was killed, it may have written files, and then only the same commit can follow.
            let is_checkout_unchanged = !is_retry && is_overwrite_prevented(&error);
            if is_checkout_unchanged && !self.state.has_resolutions() {
                self.store.remove_state()?;
            }
            let hint = Hint::new(
                "Fix that, then merge again",
                board.mission.command("merge").flag_if("ready", self.state.options.ready),
            );
            return Err(Error::new(ErrorCode::CheckoutInTheWay, format!("{target} has not moved: {error}"), hint));
        }
        Ok(())
    }

    fn record_landing(mut self) -> Result<MergeOutcome> {
        if let Some(prepared) = &self.state.prepared {
            self.session.begin_local_transaction()?.append_lines(prepared.event_lines.as_bytes())?;
            self.outcome.previous = Some(prepared.previous_tip);
            self.outcome.commit = Some(prepared.commit);
            self.outcome.landed = self.outcome.order.clone();
            self.store.log_step("landed", prepared.commit)?;
        }
        // The packages have landed, so a failure in these two steps is only a warning.
        if let Err(error) = self.update_warnings() {
            self.outcome.warnings.push(error.into());
        }
        if let Err(error) = self.remove_landed_worktrees() {
            self.outcome.warnings.push(error.into());
        }
        self.store.remove_state()?;
        let options = &self.state.options;
        let push_result = options.push.then(|| push_target(self.session.board(), options, &self.outcome)).transpose();
        self.session.publish_events()?;
        self.outcome.warnings.extend(self.session.take_warnings());
        // This comes last, because it may be the current directory.
        let board = self.session.board();
        let cleanup = &mut self.outcome.cleanup;
        if let Err(error) = release_check_slot(board, cleanup).and_then(|()| remove_merge_worktree(board, cleanup)) {
            self.outcome.warnings.push(error.into());
        }
        self.outcome.pushed = push_result?;
        Ok(self.outcome)
    }

    /// Replaces the warnings of the preflight, whose hints no longer fit packages that are done.
    fn update_warnings(&mut self) -> Result<()> {
        let board = self.session.board();
        let outdated_codes = [ErrorCode::UnreviewedCommits, ErrorCode::PackageRewritten, ErrorCode::DependencyChanged];
        self.outcome.warnings.retain(|warning| !outdated_codes.contains(&warning.code));
        for package in self.state.inputs.iter().filter_map(|input| board.find_package(input.id)) {
            self.outcome.warnings.extend(collect_merge_warnings(package)?);
        }
        if let Some(prepared) = &self.state.prepared {
            self.outcome.warnings.extend(check_extra_paths(&board.project.repo, prepared, &self.state.extra_paths)?);
        }
        self.outcome.warnings.extend(check_dropped_paths(&self.state.dropped_paths));
        Ok(())
    }

    fn remove_landed_worktrees(&mut self) -> Result<()> {
        if self.state.options.keep {
            return Ok(());
        }

        let board = self.session.board();
        let landed_codes: HashSet<_> = self.outcome.landed.iter().chain(&self.outcome.reconciled).collect();
        let packages = board.packages().filter(|package| landed_codes.contains(&package.code()));
        let packages: Vec<_> =
            packages.filter_map(|package| Some((package, Some(package.approved_submission()?.commit)))).collect();
        remove_package_worktrees(board.project, &packages, &mut self.outcome.cleanup)
    }
}

/// Writes the commit that adds the `done` events to the log, on top of `history`.
fn prepare_commit(
    board: &Board<'_>,
    actor: &Actor,
    inputs: &[MergeInput],
    history: &LandingHistory,
) -> Result<PreparedMerge> {
    let mission = &board.mission;
    let mut batch = Batch::new(actor);
    for (input, landing) in inputs.iter().zip(&history.landings) {
        batch.add_landing(board.get_package(input.id)?, *landing, None);
    }
    let event_lines = batch.to_lines(mission)?;
    let codes = text::format_truncated_list(inputs.iter().map(|input| input.code));
    let commit = commit_event_lines(board, history.tip, &event_lines, format!("record the landing of {codes}"))?;
    Ok(PreparedMerge { previous_tip: history.start, commit, event_lines })
}

/// Writes a child of `parent` whose log has the board's events and `event_lines`.
pub(super) fn commit_event_lines(board: &Board<'_>, parent: Oid, event_lines: &str, summary: String) -> Result<Oid> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let log = board.build_updated_log(parent, event_lines.as_bytes())?;
    let trailers = vec![format!("{MISSION_TRAILER}{}", mission.slug)];
    let message =
        CommitMessage { trailers, ..CommitMessage::new(&mission.slug, summary) }.render(repo, &mission.settings)?;
    repo.write_commit_with_files(parent, &[(mission.file_path(LOG_FILE), log.bytes)], &message)
}

/// Whether git stopped a fast-forward before writing any file. Only its message tells that from a crash.
fn is_overwrite_prevented(git_error: &Error) -> bool {
    git_error.to_string().contains("would be overwritten")
}

/// Fails unless every input is still approved at the same commit.
pub(super) fn require_approvals(board: &Board<'_>, state: &MergeState) -> Result<()> {
    for input in &state.inputs {
        let package = board.get_package(input.id)?;
        let is_same_diff = package
            .approved_submission()
            .is_some_and(|submission| submission.base.commit == input.base && submission.commit == input.commit);
        if package.lane() == Lane::Approved && is_same_diff {
            continue;
        }
        let message = format!(
            "the approval of {} at {} is no longer valid: it is {}",
            input.code,
            input.commit.to_short_hex(),
            package.lane()
        );
        let hint = if is_merge_in_progress(board) {
            Hint::new(
                "Nothing has landed. Abort this merge, and start again",
                board.mission.command("merge").flag("abort"),
            )
        } else {
            Hint::new("Nothing has landed. See why", board.mission.command("accept"))
        };
        return Err(Error::new(ErrorCode::NotApproved, message, hint));
    }
    Ok(())
}

/// Reports the paths without a conflict that a resolution modified and that the landing changes.
fn check_extra_paths(
    repo: &Repo,
    prepared: &PreparedMerge,
    extra_paths: &BTreeSet<String>,
) -> Result<Option<Diagnostic>> {
    if extra_paths.is_empty() {
        return Ok(None);
    }
    let changed_paths =
        repo.diff_commits(prepared.previous_tip, prepared.commit)?.into_iter().map(|change| change.path);
    let paths: Vec<_> = changed_paths.filter(|path| extra_paths.contains(path)).collect();
    if paths.is_empty() {
        return Ok(None);
    }
    let diff = format!(
        "git diff {} {} -- {}",
        prepared.previous_tip.to_short_hex(),
        prepared.commit.to_short_hex(),
        shell::quote_all(&paths)
    );
    Ok(Some(Diagnostic::new(
        ErrorCode::UnreviewedCommits,
        format!("a resolution also modified files that had no conflict: {}", text::format_truncated_list(&paths)),
        Hint::new("See what landed in them", diff),
    )))
}

/// Reports the conflicted paths in which a resolution kept none of the approved change.
fn check_dropped_paths(dropped_paths: &BTreeSet<String>) -> Option<Diagnostic> {
    if dropped_paths.is_empty() {
        return None;
    }
    let message =
        format!("a resolution dropped the approved changes to {}", text::format_truncated_list(dropped_paths));
    Some(Diagnostic::new(ErrorCode::UnreviewedCommits, message, "If they are still needed, reopen their package."))
}
