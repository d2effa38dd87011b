//! `status`: the board of one mission, or of all.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    shared::{NextResult, select_next_step},
    sync::fetch_missions,
};
use crate::{
    context::{CommandScope, Selector},
    mission::read_goal,
    project::Project,
    remote::Remote,
    report::{BoardReport, Overview},
    store::{RunDirectory, RunState},
    util::{ErrorCode, Result, time::Timestamp},
};

/// The request of `status`.
#[derive(Debug, Clone, Default)]
pub struct StatusRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// Whether to report every mission.
    pub is_overview: bool,
    /// Whether to fetch first. Nothing is pushed.
    pub should_fetch: bool,
    /// Whether the result has the caller's next step.
    pub includes_next_step: bool,
    /// Whether the result has the goal of the spec.
    pub includes_goal: bool,
}

/// The result of `status`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StatusResult {
    /// The board or boards.
    #[serde(flatten)]
    pub report: StatusReport,
    /// In shared mode, how recent the knowledge of other clones is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncStatus>,
    /// The supervisor that is running the mission in this clone; absent if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supervisor: Option<RunState>,
    /// With `--format markdown`, the board as Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    /// The goal that the spec states, if it was requested.
    #[serde(skip)]
    pub goal: Option<String>,
    /// The next step, if it was requested and can be determined.
    #[serde(skip)]
    pub next: Option<NextResult>,
}

/// The report of one mission or of all.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum StatusReport {
    /// Without `--all`.
    Mission(BoardReport),
    /// With `--all`.
    Overview(Overview),
}

/// The last contact with the shared remote.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SyncStatus {
    /// The remote's name.
    pub remote: String,
    /// The time of the last fetch; null if there was none.
    #[schemars(with = "Option<String>")]
    pub synced_at: Option<Timestamp>,
}

/// Reads the board or boards. A failure to reach the remote is a problem in the report.
pub fn get_status(project: &Project, request: &StatusRequest) -> Result<StatusResult> {
    let mut remote_problems = Vec::new();
    if request.should_fetch {
        remote_problems = fetch_missions(project).unwrap_or_else(|error| vec![error.into()]);
    }
    let sync = match Remote::find_shared(project)? {
        Some(remote) => Some(SyncStatus { synced_at: remote.read_last_fetch_time()?, remote: remote.name }),
        None => None,
    };
    if request.is_overview {
        let mut overview = Overview::read_all(project)?;
        overview.problems.extend(remote_problems);
        return Ok(StatusResult {
            report: StatusReport::Overview(overview),
            sync,
            supervisor: None,
            markdown: None,
            goal: None,
            next: None,
        });
    }
    let scope = CommandScope::resolve(project, &request.selector)?;
    let mut report = BoardReport::new(&scope.board)?;
    report.problems.extend(scope.caller.list_bound_package_warnings(&scope.board));
    report.problems.extend_from_slice(&scope.unreadable_missions);
    remote_problems.retain(|problem| !report.problems.contains(problem));
    report.problems.extend(remote_problems);
    // Without a next step, the board refers to `next`, which reports the error.
    let next = if request.includes_next_step { select_next_step(&scope).ok() } else { None };
    let goal = if request.includes_goal { read_goal(project, &scope.board.mission)? } else { None };
    let supervisor = RunDirectory::new(project, report.mission.id).read_state()?;
    if supervisor.as_ref().is_some_and(|run| run.lands) {
        report.problems.retain(|problem| problem.code != ErrorCode::Conflict);
    }
    Ok(StatusResult { report: StatusReport::Mission(report), sync, supervisor, markdown: None, goal, next })
}
