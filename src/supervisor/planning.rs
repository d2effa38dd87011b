//! `--request`: creating the mission, and running its planner.

use std::{path::PathBuf, sync::Arc};

use serde_json::json;

use super::{
    agent_job::{AgentLaunch, PreparedAgent},
    jobs::{JobContext, JobReport, MissionKey},
    package_jobs::format_problem,
};
use crate::{
    commands::{
        SpecifyRequest, finish_planner_attempt, list_plan_errors, require_text, scaffold_planning_steps,
        specify_mission,
    },
    events::{Actor, AttemptOutcome, AttemptStart, Role},
    git::Checkout,
    mission::templates,
    project::Project,
    store::{Board, RunDirectory},
    transaction::FetchPolicy,
    util::{Error, ErrorCode, MissionId, Result, fs, text},
};

/// The number of words of a request that become the mission's name.
const NAME_WORD_COUNT: usize = 6;

fn get_request_path(project: &Project, mission_id: MissionId) -> PathBuf {
    RunDirectory::new(project, mission_id).path.join("request.txt")
}

/// Creates a mission for `request`. The request is stored, so that a later run can continue the planning.
pub fn create_requested_mission(project: &Project, request: &str) -> Result<MissionKey> {
    require_text(request, "--request")?;
    let first_line = request.trim().lines().next().unwrap_or_default();
    let name = text::join(first_line.split_whitespace().take(NAME_WORD_COUNT), " ");
    let mission = specify_mission(project, &SpecifyRequest { name, ..SpecifyRequest::default() })?.mission;
    fs::write_durably(&get_request_path(project, mission.id), request.as_bytes())?;
    Ok(MissionKey { id: mission.id, slug: mission.slug })
}

/// Reads the request that a mission without a plan was created for. Fails if a person is planning it.
pub fn read_request(board: &Board<'_>) -> Result<String> {
    let mission = &board.mission;
    let Some(bytes) = fs::read_file(&get_request_path(board.project, mission.meta.mission_id))? else {
        let message = format!("{} has no finalized packages", mission.slug);
        return Err(Error::new(ErrorCode::NotFinalized, message, mission.next_step_hint()));
    };
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Runs a planner in the checkout that has the mission's documents, and records its attempt.
pub async fn run_planner(context: &Arc<JobContext>) -> Result<JobReport> {
    let (agent, actor) = context.run_step(prepare_planner).await?;
    let end = agent.run_agent(context).await?;
    let finish = move |project: &Project, context: &JobContext| {
        let outcome = context.with_session(project, actor, FetchPolicy::Cached, |session| {
            finish_planner_attempt(session, &end.attempt)
        })?;
        Ok(end.into_report(context, outcome))
    };
    context.run_step(finish).await
}

fn prepare_planner(project: &Project, context: &JobContext) -> Result<(PreparedAgent, Actor)> {
    let runner = &context.settings.runners.planner;
    let actor = Actor::new([Some(runner.name()), runner.model()]);
    let session = context.mission.open_session(project, FetchPolicy::Cached)?;
    let board = session.board();
    let earlier_outcomes: Vec<_> = board.iter_planner_attempts().map(|attempt| attempt.outcome).collect();
    let previous_outcome = earlier_outcomes.last().copied().flatten().filter(|outcome| !outcome.is_result());
    let plan_errors = if earlier_outcomes.is_empty() { Vec::new() } else { list_plan_errors(board)? };
    let (root, brief) = scaffold_planning_steps(board, &actor)?;
    let variables = json!({
        "request": read_request(board)?.trim(),
        "plan_errors": plan_errors.iter().map(format_problem).collect::<Vec<_>>(),
        "brief": brief,
        "role": Role::Planner,
        "previous_outcome": previous_outcome.map(AttemptOutcome::describe),
        "problems": [],
    });
    let launch = AgentLaunch {
        runner,
        start: AttemptStart {
            role: Role::Planner,
            runner: runner.to_string(),
            number: earlier_outcomes.len() as u32 + 1,
            clone_id: context.settings.clone_id,
        },
        actor: actor.to_string(),
        token: None,
        checkout: Checkout::open(&root).map_or_else(|| project.repo.require_checkout(), Ok)?,
        brief: templates::render(project, &board.mission, "brief-run.md", variables)?,
    };
    Ok((launch.prepare_agent(project, context)?, actor))
}
