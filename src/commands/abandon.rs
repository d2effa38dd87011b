//! `abandon` and `abandon --undo`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{open_session, require_text};
use crate::{
    context::Selector,
    events::{Lane, Payload},
    project::Project,
    store::{Board, MissionSummary, PackageView},
    transaction::{Batch, FetchPolicy, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, KittyCommand, Result, WpCode},
    worktree::{CleanupReport, remove_package_worktrees, restore_saved_files},
};

/// The start of the reason of each cancellation that `abandon` writes. `--undo` restores only those packages.
const CANCELLATION_PREFIX: &str = "The mission was abandoned: ";

/// The request of `abandon`.
#[derive(Debug, Clone, Default)]
pub struct AbandonRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The reason. It is required unless `is_undo` is set.
    pub reason: Option<String>,
    /// Whether to resume an abandoned mission.
    pub is_undo: bool,
}

/// The result of `abandon`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AbandonResult {
    /// The mission.
    pub mission: MissionSummary,
    /// The packages that were canceled or restored.
    pub work_packages: Vec<WpCode>,
    /// The worktrees that were removed or kept. Every branch is kept.
    #[serde(flatten)]
    pub cleanup: CleanupReport,
    /// After `--undo`, the saved files that were moved back into their worktrees.
    pub restored: Vec<PathBuf>,
    /// The command that undoes this, or after `--undo` the next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Cancels the unfinished packages, which revokes their tokens, and removes clean worktrees; or undoes that.
pub fn abandon_mission(project: &Project, request: &AbandonRequest) -> Result<AbandonResult> {
    let mut session = open_session(project, &request.selector, FetchPolicy::FetchFirst)?;
    let work_packages = if request.is_undo {
        session.write_events(|board, _, batch| restore_packages(board, batch))?
    } else {
        let reason = request.reason.as_deref().unwrap_or_default();
        require_text(reason, "the reason")?;
        session.write_events(|board, _, batch| cancel_packages(board, reason, batch))?
    };
    let mut warnings = session.take_warnings();
    let board = session.board();
    let started_packages = board.packages().filter(|package| package.state.branch.is_some());
    let mut cleanup = CleanupReport::default();
    let mut restored = Vec::new();
    let next = if request.is_undo {
        for package in started_packages.filter(|package| !package.lane().is_finished()) {
            match restore_saved_files(package) {
                Ok(paths) => restored.extend(paths),
                // The mission is resumed, and the files are still saved.
                Err(error) => warnings.push(error.into()),
            }
        }
        board.mission.command("next")
    } else {
        let packages: Vec<_> = started_packages.map(|package| (package, None)).collect();
        remove_package_worktrees(project, &packages, &mut cleanup)?;
        board.mission.command("abandon").flag("undo")
    };
    Ok(AbandonResult { mission: board.to_summary(), work_packages, cleanup, restored, next, warnings })
}

fn cancel_packages(board: &Board<'_>, reason: &str, batch: &mut Batch) -> Result<Vec<WpCode>> {
    board.require_active()?;
    batch.add_mission_event(board, Payload::Abandon, Some(reason));
    let cancellation_reason = format!("{CANCELLATION_PREFIX}{reason}");
    for package in board.unfinished_packages() {
        batch.add_transition(package, TransitionDraft::new(Lane::Canceled, Some(&cancellation_reason)))?;
    }
    Ok(board.unfinished_packages().map(PackageView::code).collect())
}

/// Each package returns to the lane that it was canceled from. It keeps its branch and its holder.
fn restore_packages(board: &Board<'_>, batch: &mut Batch) -> Result<Vec<WpCode>> {
    if !board.is_abandoned() {
        let message = format!("{} is not abandoned", board.mission.slug);
        return Err(Error::new(ErrorCode::IllegalTransition, message, board.mission.next_step_hint()));
    }
    batch.add_mission_event(board, Payload::Resume, None);
    let reason = Some("The mission was resumed");
    let packages = board
        .packages()
        .filter(|package| package.state.reason.as_ref().is_some_and(|reason| reason.starts_with(CANCELLATION_PREFIX)));
    for package in packages.clone() {
        let history = package.list_history();
        let find_last_move = |lane| history.iter().rfind(|event| event.lane() == Some(lane));
        let source_lane = find_last_move(Lane::Canceled).and_then(|event| event.source_lane());
        let lane = source_lane.unwrap_or(package.state.last_active_lane);
        let mut draft = TransitionDraft { is_forced: lane != Lane::Planned, ..TransitionDraft::new(lane, reason) };
        draft.restores_claim = lane != Lane::Planned;
        if lane.is_review() {
            draft = draft.with_submission(package.state.submission.as_ref());
        } else if lane == Lane::Blocked {
            draft.reason = find_last_move(Lane::Blocked).and_then(|event| event.reason.as_deref()).or(reason);
        }
        batch.add_transition(package, draft)?;
    }
    Ok(packages.map(PackageView::code).collect())
}
