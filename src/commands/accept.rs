//! `accept`: whether a mission can land. It changes nothing.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_session;
use crate::{
    context::Selector,
    merge::{Preflight, check_early_conflicts, preview_merge},
    project::Project,
    store::{Board, MissionSummary},
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, KittyCommand, Result, text},
};

/// The request of `accept`.
#[derive(Debug, Clone, Default)]
pub struct AcceptRequest {
    /// The mission.
    pub selector: Selector,
    /// Whether to check only the approved packages whose dependencies land or have landed.
    pub only_ready: bool,
}

/// The result of `accept`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AcceptResult {
    /// What would land.
    #[serde(flatten)]
    pub preflight: Preflight,
    /// The mission.
    #[serde(skip)]
    pub mission: MissionSummary,
    /// The next command.
    #[serde(skip)]
    pub next: KittyCommand,
}

/// Fails with every obstacle, unless the mission can land.
pub fn accept_mission(project: &Project, request: &AcceptRequest) -> Result<AcceptResult> {
    let session = open_session(project, &request.selector, FetchPolicy::FetchFirst)?;
    let board = session.board();
    let (mut preflight, report) =
        preview_merge(board, request.only_ready).map_err(|error| add_conflicts(error, board))?;
    let merge = board.mission.command("merge").flag_if("ready", request.only_ready);
    if let Some(first_cause) = report.causes.first() {
        let message = format!(
            "the merge of {} has conflicts in {}",
            text::format_truncated_list(&report.conflicting),
            text::format_truncated_list(&report.conflicts)
        );
        let hint = Hint::new("Start the merge, and resolve them when it pauses", merge)
            .with_hint(first_cause.build_rework_hint(board)?);
        let error = Error::new(ErrorCode::Conflict, message, hint);
        return Err(error.with_detail("conflicts", report.conflicts).with_detail("causes", report.causes));
    }
    preflight.warnings.extend(check_early_conflicts(board, None));
    let next = if preflight.order.is_empty() && preflight.reconciled.is_empty() {
        board.mission.command("next")
    } else {
        merge
    };
    Ok(AcceptResult { preflight, mission: board.to_summary(), next })
}

/// Adds the conflicts of the submitted packages to the obstacles that `error` lists.
fn add_conflicts(error: Error, board: &Board<'_>) -> Error {
    let Some((headline, obstacles)) = error.diagnostics() else { return error };
    let diagnostics = [obstacles, &check_early_conflicts(board, None)].concat();
    Error::from_diagnostics(error.code(), headline.to_owned(), &diagnostics)
}
