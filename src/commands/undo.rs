//! `undo`: reversing a mission's last landing.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{open_all_boards, open_session};
use crate::{
    context::Selector,
    merge::{UndoOutcome, undo_last_landing},
    project::Project,
    store::{Board, RunDirectory},
    transaction::FetchPolicy,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, text},
};

/// The request of `undo`.
#[derive(Debug, Clone, Default)]
pub struct UndoRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// Whether to only report what would happen.
    pub is_dry_run: bool,
}

/// The result of `undo`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct UndoResult {
    /// What happened.
    #[serde(flatten)]
    pub outcome: UndoOutcome,
    /// The next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Removes the changes of the last `merge` from the target, and returns its packages to `approved`.
pub fn undo_landing(project: &Project, request: &UndoRequest) -> Result<UndoResult> {
    let mut selector = request.selector.clone();
    if selector.mission.is_none() && selector.context.is_none() {
        selector.mission = find_landed_mission(project)?;
    }
    let mut session = open_session(project, &selector, FetchPolicy::FetchFirst)?;
    if !request.is_dry_run {
        session.caller().require_unsupervised("undo a landing")?;
        require_no_landing_supervisor(session.board())?;
    }
    let outcome = undo_last_landing(&mut session, request.is_dry_run)?;
    let next = session.board().mission.command(if request.is_dry_run { "undo" } else { "status" });
    Ok(UndoResult { outcome, next, warnings: session.take_warnings() })
}

fn require_no_landing_supervisor(board: &Board<'_>) -> Result<()> {
    let mission = &board.mission;
    if !RunDirectory::new(board.project, mission.meta.mission_id).read_state()?.is_some_and(|run| run.lands) {
        return Ok(());
    }
    let message = format!("a supervisor of {} is running, and would land the packages again", mission.slug);
    Err(Error::new(ErrorCode::AlreadyRunning, message, Hint::new("Stop it first", mission.command("run stop"))))
}

/// Finds the only mission that has landed a package. The usual default, the unfinished mission, is rarely the one meant.
fn find_landed_mission(project: &Project) -> Result<Option<String>> {
    let (boards, _) = open_all_boards(project, &mut Vec::new())?;
    let mut missions = Vec::new();
    for board in &boards {
        let landed_packages = board.packages().filter(|package| package.state.landing.is_some());
        let landed_at = landed_packages.map(|package| package.state.moved_at).max();
        missions.extend(landed_at.map(|time| (time, &board.mission.slug)));
    }
    missions.sort();
    let slugs: Vec<_> = missions.into_iter().rev().map(|(_, slug)| slug).collect();
    if let [latest, _, ..] = slugs[..] {
        let message = format!("more than one mission has landed: {}", text::format_truncated_list(&slugs));
        let hint =
            Hint::new("Name one; the latest landing is that of", KittyCommand::new("undo").option("mission", latest));
        return Err(Error::new(ErrorCode::AmbiguousMission, message, hint).with_detail("candidates", slugs));
    }
    Ok(slugs.first().map(ToString::to_string))
}
