//! The jobs of one package: an implementer, a reviewer, a check, a block, and the release of its slot.

use std::sync::Arc;

use serde_json::json;

use super::{
    RunEvent,
    agent_job::{AgentLaunch, PreparedAgent},
    jobs::{JobContext, JobReport},
};
use crate::{
    commands::{
        AttemptRequest, CheckRequest, PackageRequest, StartedAttempt, block_exhausted_package, finish_attempt,
        finish_orphaned_attempts, release_slots, return_for_rework, run_check, start_implementer, start_reviewer,
    },
    events::{Actor, AttemptOutcome, CheckStatus, Role},
    git::Checkout,
    harness::Runner,
    mission::templates,
    policy::{check_committed_diff, read_branch_submission},
    project::Project,
    store::PackageView,
    transaction::{FetchPolicy, Session},
    util::{Diagnostic, Error, ErrorCode, Hint, PackageId, Result, cancellation},
    worktree::{CleanupReport, SavedFiles, build_no_workspace_error},
};

/// Runs an implementer or a reviewer, and records its attempt.
pub async fn run_package_agent(context: &Arc<JobContext>, package_id: PackageId, role: Role) -> Result<JobReport> {
    let result = run_attempt(context, package_id, role).await;
    if result.is_err() {
        let finish_unstarted_attempt = move |project: &Project, context: &JobContext| {
            let session = &mut context.mission.open_session(project, FetchPolicy::Cached)?;
            context.report_cleanup(|cleanup| {
                finish_orphaned_attempts(session, context.settings.clone_id, Some(package_id), cleanup)
            })
        };
        context.run_step(finish_unstarted_attempt).await?;
    }
    result
}

async fn run_attempt(context: &Arc<JobContext>, package_id: PackageId, role: Role) -> Result<JobReport> {
    let start = move |project: &Project, context: &JobContext| {
        cancellation::require_not_canceled()?;
        let runner = get_runner(context, role);
        let actor = Actor::new([Some(runner.name()), runner.model()]);
        context.with_session(project, actor, FetchPolicy::FetchFirst, |session| {
            context.report_cleanup(|cleanup| start_attempt(session, context, package_id, role, cleanup))
        })
    };
    let (agent, actor) = context.run_step(start).await?;
    let end = agent.run_agent(context).await?;
    let finish = move |project: &Project, context: &JobContext| {
        context.with_session(project, actor, FetchPolicy::Cached, |session| {
            let outcome =
                context.report_cleanup(|cleanup| finish_attempt(session, package_id, &end.attempt, cleanup))?;
            context.send_warnings(session.finish_writes());
            Ok(end.into_report(context, outcome))
        })
    };
    context.run_step(finish).await
}

fn get_runner(context: &JobContext, role: Role) -> &Runner {
    let runners = &context.settings.runners;
    runners.get_runner(role).unwrap_or(&runners.implementer)
}

fn start_attempt(
    session: &mut Session<'_>,
    context: &JobContext,
    package_id: PackageId,
    role: Role,
    cleanup: &mut CleanupReport,
) -> Result<(PreparedAgent, Actor)> {
    let runner = get_runner(context, role);
    let request = AttemptRequest { package_id, runner: runner.to_string(), clone_id: context.settings.clone_id };
    let started = match role {
        Role::Reviewer => start_reviewer(session, &request, context.commit, cleanup)?,
        _ => start_implementer(session, &request, cleanup)?,
    };
    let package = session.board().get_package(package_id)?;
    let brief = render_brief(package, &started, &cleanup.saved)?;
    let StartedAttempt { start, actor, workspace, .. } = started;
    let checkout = Checkout::open(&workspace.workspace).ok_or_else(|| build_no_workspace_error(package))?;
    context.send_warnings(workspace.warnings);
    let launch =
        AgentLaunch { runner, start, actor: actor.to_string(), token: Some(workspace.context), checkout, brief };
    Ok((launch.prepare_agent(session.project(), context)?, actor))
}

/// Adds to the package's brief why the previous attempt failed, and what was moved out of its worktree.
fn render_brief(package: PackageView<'_>, started: &StartedAttempt, saved: &[SavedFiles]) -> Result<String> {
    let previous_outcome = started.previous_outcome.filter(|outcome| !outcome.is_result());
    let mut problems = Vec::new();
    if started.start.role == Role::Implementer && previous_outcome.is_some() {
        problems.extend(saved.iter().map(SavedFiles::describe));
        if let Some(submission) = read_branch_submission(package)? {
            problems.extend(check_committed_diff(package, &submission)?.violations.iter().map(format_problem));
        }
    }
    let variables = json!({
        "brief": started.workspace.brief,
        "role": started.start.role,
        "previous_outcome": previous_outcome.map(AttemptOutcome::describe),
        "problems": problems,
    });
    templates::render(package.project(), package.mission(), "brief-run.md", variables)
}

/// Formats `problem` and its remedy as an item of a Markdown list.
pub fn format_problem(problem: &Diagnostic) -> String {
    format!("{}\n{}", problem.message, problem.hint).trim_end().replace('\n', "\n  ")
}

/// Runs the check of the submitted commit, and rejects the package if it fails.
pub fn check_package(project: &Project, context: &JobContext, package_id: PackageId) -> Result<JobReport> {
    let selector = context.mission.build_supervisor_selector();
    let subject = PackageRequest { selector, package: Some(package_id.to_string()) };
    let result = run_check(project, &CheckRequest { subject, ..CheckRequest::default() })?;
    context.send_saved_files(result.saved);
    context.send_warnings(result.warnings);
    let record = result.record;
    let description = format!("The {record}");
    let hint = Hint::from(format!("Its output is in {}.", result.log_path.display()));
    match record.status {
        CheckStatus::SetupFailed => return Err(Error::new(ErrorCode::SetupFailed, description, hint)),
        CheckStatus::Passed => context.send_event(RunEvent::CheckPassed),
        _ if result.flaky => {
            let message = format!("{description}, but it has also passed on the same files, so it is flaky");
            context.send_warnings(vec![Diagnostic::new(ErrorCode::VerifyFailed, message, hint)]);
        }
        _ => {
            let session = &mut context.mission.open_session(project, FetchPolicy::Cached)?;
            return_for_rework(session, package_id, Some(record.commit), &description, None)?;
            context.send_event(RunEvent::Rejected(description));
            return Ok(JobReport::Done);
        }
    }
    Ok(JobReport::Checked(record.commit))
}

pub fn block_package(project: &Project, context: &JobContext, package_id: PackageId) -> Result<JobReport> {
    let session = &mut context.mission.open_session(project, FetchPolicy::FetchFirst)?;
    if let Some(reason) = block_exhausted_package(session, package_id, context.settings.request.max_attempts)? {
        context.send_event(RunEvent::Blocked(reason));
    }
    context.send_warnings(session.finish_writes());
    Ok(JobReport::Done)
}

/// Releases the package's slot. One that has uncommitted work stays as it is, which is only a warning.
pub fn release_package(project: &Project, context: &JobContext, package_id: PackageId) -> Result<JobReport> {
    context.with_session(project, Actor::for_supervisor(), FetchPolicy::Cached, |session| {
        context.report_cleanup(|cleanup| release_slots(session, package_id, false, cleanup))?;
        context.send_warnings(session.take_warnings());
        Ok(JobReport::Done)
    })
}
