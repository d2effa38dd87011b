//! Reversing a mission's last landing. Like a merge, it is built in the object store and moves the target once.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    engine::{acquire_merge_lock, build_merge_in_progress_error},
    is_merge_in_progress,
    landing_message::MISSION_TRAILER,
    last_landing::{Landing, find_last_landing},
    preflight::require_no_blocking_changes,
    push::DESTINATION_REF_PREFIX,
    state_machine::commit_event_lines,
};
use crate::{
    events::{Actor, Lane, Payload},
    git::{Branch, Oid},
    mission::LOG_FILE,
    project::CommitMessage,
    store::Board,
    transaction::{Batch, Session, TransitionDraft},
    util::{Error, ErrorCode, Hint, LockName, Result, WpCode, cancellation, text},
};

const REFLOG_MESSAGE: &str = "git kitty undo";

/// How a landing is reversed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UndoMethod {
    /// The target moves back, because no remote has the landing and no commit follows it.
    Reset,
    /// A new commit reverts the landing.
    Revert,
}

/// What `undo` did.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct UndoOutcome {
    /// The target branch.
    pub target: Branch,
    /// Whether this was a dry run.
    pub dry_run: bool,
    /// The packages of the landing, which are `approved` again.
    pub undone: Vec<WpCode>,
    /// How the landing is reversed.
    pub method: UndoMethod,
    /// The files whose content changes, other than the log.
    pub files: Vec<String>,
    /// The previous tip of the target.
    pub previous: Oid,
    /// The new tip of the target; null in a dry run.
    pub commit: Option<Oid>,
}

/// Reverses the mission's last landing, or changes nothing.
pub fn undo_last_landing(session: &mut Session<'_>, is_dry_run: bool) -> Result<UndoOutcome> {
    if is_dry_run {
        return Ok(UndoOutcome { dry_run: true, ..plan_undo(session.board())?.outcome });
    }
    let project = session.project();
    let actor = session.caller().actor.clone();
    let _merge_lock = acquire_merge_lock(session)?;
    let commit_lock = project.acquire_lock(LockName::Commit)?;
    // A reset removes lines from the target's log, so the journal must have them.
    session.begin_local_transaction()?.import_lines(&[])?;
    let board = session.board();
    let plan = plan_undo(board)?;
    let (commit, event_lines) = match plan.outcome.method {
        UndoMethod::Reset => (plan.landing.start, build_withdrawals(board, &actor, &plan.landing)?),
        UndoMethod::Revert => write_revert_commits(board, &actor, &plan)?,
    };
    let outcome = UndoOutcome { commit: Some(commit), ..plan.outcome };
    cancellation::require_not_canceled()?;
    move_target(board, &outcome, commit)?;
    session.begin_local_transaction()?.append_lines(event_lines.as_bytes())?;
    drop(commit_lock);
    session.publish_events()?;
    Ok(outcome)
}

struct UndoPlan<'b> {
    landing: Landing<'b>,
    /// The target's files without the landing.
    tree: Oid,
    outcome: UndoOutcome,
}

fn plan_undo<'b>(board: &'b Board<'b>) -> Result<UndoPlan<'b>> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    if is_merge_in_progress(board) {
        return Err(build_merge_in_progress_error(board)?);
    }
    board.require_active()?;
    let tip = board.require_local_target()?;
    for package in board.packages() {
        if let Some(diagnostic) = package.check_unpulled_landing()? {
            return Err(diagnostic.into());
        }
    }
    let landing = find_last_landing(board)?;
    let undone: Vec<_> = landing.packages.iter().map(|package| package.code()).collect();
    let tip_tree = repo.read_tree_id(tip)?;
    let merge = repo.merge_trees(repo.read_tree_id(landing.end)?, tip_tree, repo.read_tree_id(landing.start)?)?;
    if let Some(conflicts) = merge.conflicts {
        let message = format!(
            "reverting {} conflicts with later commits of {} in {}; nothing has changed",
            text::format_truncated_list(&undone),
            mission.target,
            text::format_truncated_list(&conflicts.paths)
        );
        let mut hint = Hint::from("Revert those commits first, and run undo again.");
        if let Some(package) = landing.packages.last() {
            let reopen = package.command("reopen").option("reason", "Revert its change");
            hint = hint.with_action("Or reverse the change in a package, as in", reopen);
        }
        return Err(Error::new(ErrorCode::Conflict, message, hint).with_detail("conflicts", conflicts.paths));
    }
    let files: Vec<_> = repo.diff_trees(tip_tree, merge.tree)?.into_iter().map(|change| change.path).collect();
    let changed_paths: BTreeSet<_> = files.iter().cloned().chain([mission.file_path(LOG_FILE)]).collect();
    require_no_blocking_changes(board, &changed_paths)?;
    let method = if can_reset(board, &landing, tip)? { UndoMethod::Reset } else { UndoMethod::Revert };
    let target = mission.target.clone();
    let outcome = UndoOutcome { target, dry_run: false, undone, method, files, previous: tip, commit: None };
    Ok(UndoPlan { landing, tree: merge.tree, outcome })
}

/// Whether `tip` is the commit that records `landing`, and no remote is known to have any package of it.
fn can_reset(board: &Board<'_>, landing: &Landing<'_>, tip: Oid) -> Result<bool> {
    let repo = &board.project.repo;
    let log_path = board.mission.file_path(LOG_FILE);
    // The user may have amended that commit.
    if repo.read_commit(tip)?.parents != [landing.end]
        || repo.diff_commits(landing.end, tip)?.iter().any(|change| change.path != log_path)
    {
        return Ok(false);
    }
    let remote_refs = [repo.list_remote_branches()?, repo.list_refs(DESTINATION_REF_PREFIX)?].concat();
    let remote_tips: Vec<_> = remote_refs.into_iter().map(|(_, remote_tip)| remote_tip).collect();
    let first_commit = landing.packages.first().and_then(|package| package.state.landing).unwrap_or(landing.end);
    Ok(!repo.is_reachable(first_commit, &remote_tips)?)
}

/// After a reset the `done` events are no longer effective. These events tell other clones not to wait for a push.
fn build_withdrawals(board: &Board<'_>, actor: &Actor, landing: &Landing<'_>) -> Result<String> {
    let mut batch = Batch::new(actor);
    for package in &landing.packages {
        batch.add_annotation(*package, Payload::Withdrawal, None);
    }
    batch.to_lines(&board.mission)
}

/// Writes the revert, and on top of it the commit that records it. Returns the latter, and the lines of its events.
fn write_revert_commits(board: &Board<'_>, actor: &Actor, plan: &UndoPlan<'_>) -> Result<(Oid, String)> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let codes = text::format_truncated_list(&plan.outcome.undone);
    let message = CommitMessage {
        change_type: "revert".into(),
        body: format!("This reverts {}..{}.", plan.landing.start, plan.landing.end),
        trailers: vec![format!("{MISSION_TRAILER}{}", mission.slug)],
        ..CommitMessage::new(&mission.slug, format!("undo the landing of {codes}"))
    };
    let message = message.render(repo, &mission.settings)?;
    let revert = repo.write_commit(plan.tree, &[plan.outcome.previous], message.as_bytes(), None)?;

    let mut batch = Batch::new(actor);
    for package in &plan.landing.packages {
        let draft = TransitionDraft::new(Lane::Approved, Some("Its landing was undone"))
            .with_submission(package.state.submission.as_ref());
        batch.add_transition(*package, TransitionDraft { is_forced: true, undo_commit: Some(revert), ..draft })?;
    }
    let event_lines = batch.to_lines(mission)?;
    let commit = commit_event_lines(board, revert, &event_lines, format!("record the undo of {codes}"))?;
    Ok((commit, event_lines))
}

/// Moves the target to `commit`. If that fails, it restores the files that git has written.
fn move_target(board: &Board<'_>, outcome: &UndoOutcome, commit: Oid) -> Result<()> {
    let repo = &board.project.repo;
    let UndoOutcome { target, previous, .. } = outcome;
    let result = match outcome.method {
        UndoMethod::Reset => repo.rewind_branch(target, *previous, commit, REFLOG_MESSAGE),
        UndoMethod::Revert => repo.fast_forward_branch(target, *previous, commit, REFLOG_MESSAGE),
    };
    let Err(error) = result else { return Ok(()) };
    match repo.find_branch_tip(target)? {
        // Only a hook has failed, after the update.
        tip if tip == Some(commit) => Ok(()),
        tip if tip == Some(*previous) => {
            if let Some(checkout) = repo.find_branch_checkout(target)? {
                checkout.roll_back_partial_update(&repo.diff_commits(*previous, commit)?)?;
            }
            let hint = Hint::new("Fix that, then run it again", board.mission.command("undo"));
            Err(Error::new(ErrorCode::CheckoutInTheWay, format!("{target} has not moved: {error}"), hint))
        }
        _ => Err(error),
    }
}
