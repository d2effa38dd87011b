//! `report`: who implemented and reviewed each package, and where the time went.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_session;
use crate::{
    context::Selector,
    project::Project,
    report::MissionActivity,
    transaction::FetchPolicy,
    util::{KittyCommand, Result, time::Timestamp},
};

/// The result of `report`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ReportResult {
    /// The figures.
    #[serde(flatten)]
    pub activity: MissionActivity,
    /// With `--format markdown`, the report as Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    /// The next command.
    #[serde(skip)]
    pub next: KittyCommand,
}

/// Builds the report of the selected mission from its events.
pub fn build_report(project: &Project, selector: &Selector) -> Result<ReportResult> {
    let session = open_session(project, selector, FetchPolicy::Cached)?;
    let board = session.board();
    let activity = MissionActivity::new(board, Timestamp::now());
    Ok(ReportResult { activity, markdown: None, next: board.mission.command("log") })
}
