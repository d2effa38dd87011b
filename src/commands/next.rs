//! `next`: the one command that this actor should run, from an empty project to a merged mission.

use std::{
    cmp::Reverse,
    time::{Duration, Instant},
};

use super::{
    shared::{NextAction, NextResult, open_session, resolve_unfinished_missions, select_next_step},
    sync::fetch_shared_missions,
};
use crate::{
    context::{CommandScope, Selector},
    project::Project,
    report::Overview,
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, KittyCommand, Result, text},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const POLLS_PER_FETCH: u32 = 50;

/// The request of `next`.
#[derive(Debug, Clone, Default)]
pub struct NextRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// Whether to choose among all unfinished missions.
    pub is_any_mission: bool,
    /// Whether to block while the next step is to wait.
    pub should_wait: bool,
    /// The time after which waiting fails.
    pub timeout: Option<Duration>,
}

/// Returns the next step, also if there is no mission or there are several.
pub fn get_next_step(project: &Project, request: &NextRequest) -> Result<NextResult> {
    if !request.should_wait {
        return poll_next_step(project, request, FetchPolicy::Cached);
    }
    let started_at = Instant::now();
    let mut poll_count = 0;
    loop {
        let fetch_policy =
            if poll_count % POLLS_PER_FETCH == 0 { FetchPolicy::FetchFirst } else { FetchPolicy::Cached };
        let step = poll_next_step(project, request, fetch_policy)?;
        if !matches!(step.action, NextAction::Wait | NextAction::Answer) {
            return Ok(step);
        }
        if request.timeout.is_some_and(|timeout| started_at.elapsed() >= timeout) {
            let hint = Hint::new(
                if step.action == NextAction::Wait { "Wait again" } else { "To answer" },
                step.command.clone(),
            );
            return Err(Error::new(ErrorCode::Timeout, format!("still nothing to do: {}", step.reason), hint)
                .with_detail("next", step));
        }
        std::thread::sleep(POLL_INTERVAL);
        poll_count += 1;
    }
}

/// Returns the next step on a board that is loaded already.
pub fn get_next_step_in_scope(scope: &CommandScope<'_>) -> Result<NextResult> {
    select_next_step(scope)
}

fn poll_next_step(project: &Project, request: &NextRequest, fetch_policy: FetchPolicy) -> Result<NextResult> {
    let selector = &request.selector;
    if request.is_any_mission
        && let Some(step) = select_step_in_any_mission(project, selector, fetch_policy)?
    {
        return Ok(step);
    }
    match open_session(project, selector, fetch_policy) {
        Ok(session) => select_next_step(&session.scope),
        Err(error) if error.code() == ErrorCode::NoMission => {
            let reason =
                format!("{error}. Name the feature that you want; for a small change, `git kitty quick` is enough");
            Ok(NextResult::new(NextAction::Specify, KittyCommand::new("specify").operand("my feature"), reason))
        }
        Err(error) if error.code() == ErrorCode::AmbiguousMission && selector.mission.is_none() => {
            suggest_mission_choice(project)?.ok_or(error)
        }
        Err(error) => Err(error),
    }
}

/// Returns `None` if no mission is unfinished.
fn select_step_in_any_mission(
    project: &Project,
    selector: &Selector,
    fetch_policy: FetchPolicy,
) -> Result<Option<NextResult>> {
    if fetch_policy != FetchPolicy::Cached {
        fetch_shared_missions(project, selector)?;
    }
    let mut steps = Vec::new();
    for (selector, scope) in resolve_unfinished_missions(project, selector)? {
        // The documents of a plan may be in no checkout.
        let mut step = match select_next_step(&scope) {
            Err(error) if error.code() == ErrorCode::OffTarget => continue,
            step => step?,
        };
        if step.action == NextAction::Wait {
            step.command =
                KittyCommand::new("next").flag("wait").flag("any-mission").option_if("agent", selector.actor).into();
        }
        step.reason = format!("{}: {}", scope.board.mission.slug, step.reason);
        steps.push((rank_step(&scope, &step), step));
    }
    Ok(steps.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, step)| step))
}

/// The caller finishes what it has started, then takes new work, and waits for work before it plans or repairs.
fn rank_step(scope: &CommandScope<'_>, step: &NextResult) -> u8 {
    let is_held = scope
        .board
        .packages()
        .any(|package| Some(package.code()) == step.work_package && package.state.is_held_by(&scope.caller.actor));
    match step.action {
        NextAction::Submit | NextAction::Refresh | NextAction::Approve => 0,
        NextAction::Implement if is_held => 0,
        NextAction::Implement | NextAction::Review | NextAction::Merge => 1,
        NextAction::Answer => 2,
        NextAction::Wait => 3,
        _ => 4,
    }
}

fn suggest_mission_choice(project: &Project) -> Result<Option<NextResult>> {
    let mut reports = Overview::read_all(project)?.missions;
    reports.retain(|report| !report.mission.finished);
    reports.sort_by_key(|report| Reverse((report.find_last_move_time(), report.mission.slug.number())));
    let Some(latest_report) = reports.first() else { return Ok(None) };
    let reason = format!(
        "{} are unfinished, the latest first: {}. Name yours, or take the most urgent work with --any-mission",
        text::format_count(reports.len(), "mission"),
        text::format_truncated_list(reports.iter().map(|report| &report.mission.slug))
    );
    Ok(Some(NextResult::new(
        NextAction::Choose,
        KittyCommand::new("next").option("mission", &latest_report.mission.slug),
        reason,
    )))
}
