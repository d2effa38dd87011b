//! `run stop`: stopping a mission's supervisor, or the agent of one package.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{PackageRequest, open_session};
use crate::{
    project::Project,
    store::RunDirectory,
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, KittyCommand, Result, Slug, SuggestedCommand, WpCode},
};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const STOP_TIMEOUT: Duration = Duration::from_mins(1);

/// The result of `run stop`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunStopResult {
    /// The mission's slug.
    pub mission: Slug,
    /// The package's label; null if the whole mission was to stop.
    pub work_package: Option<WpCode>,
    /// Whether a supervisor was running.
    pub stopped: bool,
    /// The next command.
    pub next: SuggestedCommand,
}

/// Asks the supervisor to stop, and waits until the agents have ended.
pub fn stop_run(project: &Project, request: &PackageRequest) -> Result<RunStopResult> {
    let session = open_session(project, &request.selector, FetchPolicy::Cached)?;
    session.caller().require_unsupervised("stop a supervisor")?;
    let board = session.board();
    let package = request.package.as_deref().map(|name| board.resolve_package(name)).transpose()?;
    let code = package.map(|package| package.code());
    let directory = RunDirectory::new(project, board.mission.meta.mission_id);
    let is_supervised = directory.is_supervised()?;
    let next = match directory.read_state()? {
        Some(run) if code.is_none() => run.command.into(),
        _ => board.mission.command("status").into(),
    };
    if is_supervised {
        directory.request_stop(code)?;
        wait_until_stopped(&directory, code, board.mission.command("status"))?;
    }
    Ok(RunStopResult { mission: board.mission.slug.clone(), work_package: code, stopped: is_supervised, next })
}

fn wait_until_stopped(directory: &RunDirectory, code: Option<WpCode>, status_command: KittyCommand) -> Result<()> {
    let is_running = || match code {
        Some(_) => {
            let agents = directory.read_state()?.map_or_default(|state| state.agents);
            Ok(agents.iter().any(|agent| agent.header.work_package == code))
        }
        None => directory.is_supervised(),
    };
    let started_at = Instant::now();
    while is_running()? {
        if started_at.elapsed() > STOP_TIMEOUT {
            let message = format!("the supervisor has the request, but has not stopped within {STOP_TIMEOUT:?}");
            return Err(Error::new(ErrorCode::Timeout, message, Hint::new("See what it waits for", status_command)));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
