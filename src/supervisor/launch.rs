//! The start and the end of a run: selecting and locking its missions, recovery, and its result.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Semaphore, task::LocalSet};

use super::{
    MissionChoice, PlannedJob, RunEvent, RunObserver, RunOutcome, RunPreview, RunRequest, RunResult, Task,
    board_pool::BoardPool,
    event_loop::{EventLoop, Phase},
    jobs::{MissionKey, RunSettings},
    planning::{create_requested_mission, read_request},
    run_record::RunRecord,
    runner_selection::{HUMAN_REVIEWER, RoleRunners},
    scheduler::schedule_jobs,
};
use crate::{
    commands::{fetch_missions, finish_orphaned_attempts, list_unfinished_missions, open_session},
    context::{Selector, require_unsupervised_environment},
    project::Project,
    remote::Remote,
    report::MissionInbox,
    store::{Board, CachedValue, MissionSummary, RunDirectory, get_or_create_clone_id},
    transaction::FetchPolicy,
    util::{
        Error, ErrorCode, FileLock, Hint, IoContext, KittyCommand, LockName, Result, process_tree, time::Timestamp,
    },
    worktree::CleanupReport,
};

/// A step may wait for `kitty.setup` or for the remote, so a machine with few cores runs more than it has.
const MIN_STEP_PERMITS: usize = 4;
/// `status` holds a mission's run lock for an instant to test it, so one failed try proves nothing.
const LOCK_TRY_COUNT: usize = 20;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(5);

fn prepare_settings(project: &Project, request: &RunRequest) -> Result<Arc<RunSettings>> {
    require_unsupervised_environment("start a supervisor")?;
    let step_count = std::thread::available_parallelism().map_or(0, usize::from).max(MIN_STEP_PERMITS);
    Ok(Arc::new(RunSettings {
        root: project.main_worktree_root(),
        state_directory: project.repo.state_directory(),
        step_permits: Semaphore::new(step_count),
        board_pool: BoardPool::new(step_count),
        runners: RoleRunners::select(project, request)?,
        clone_id: get_or_create_clone_id(project)?,
        request: request.clone(),
    }))
}

/// Selects the existing missions that `choice` names.
fn select_missions(project: &Project, choice: &MissionChoice) -> Result<Vec<MissionKey>> {
    let to_key = |summary: MissionSummary| MissionKey { id: summary.id, slug: summary.slug };
    match choice {
        MissionChoice::Request(_) => Ok(Vec::new()),
        MissionChoice::One(name) => {
            let selector = Selector { mission: name.clone(), ..Selector::default() };
            let session = open_session(project, &selector, FetchPolicy::FetchFirst)?;
            let board = session.board();
            board.require_active()?;
            if board.mission.plan.packages.is_empty() {
                read_request(board)?;
            }
            Ok(vec![to_key(board.to_summary())])
        }
        MissionChoice::All => {
            // The event loop reports a remote that cannot be reached.
            if Remote::find_shared(project)?.is_some()
                && let Err(error) = fetch_missions(project)
            {
                log::debug!("{error}");
            }
            let slugs = list_unfinished_missions(project)?;
            let mut boards = slugs.iter().map(|slug| Board::open(project, slug)).collect::<Result<Vec<_>>>()?;
            boards.retain(|board| !board.mission.plan.packages.is_empty());
            if boards.is_empty() {
                let hint = Hint::new("List the missions", KittyCommand::new("status").flag("all"));
                return Err(Error::new(ErrorCode::NoMission, "no unfinished mission has a finalized plan", hint));
            }

            Ok(boards.iter().map(|board| to_key(board.to_summary())).collect())
        }
    }
}

fn open_boards<'p>(project: &'p Project, missions: &[MissionKey]) -> Result<Vec<Board<'p>>> {
    missions.iter().map(|mission| Board::open(project, &mission.slug)).collect()
}

/// Returns the runners and the first steps of a run. It starts nothing.
pub fn preview_run(project: &Project, request: &RunRequest) -> Result<RunPreview> {
    let settings = prepare_settings(project, request)?;
    let boards = open_boards(project, &select_missions(project, &request.missions)?)?;
    let snapshot = RunRecord::new(project, settings.clone())?.build_snapshot(&boards, Vec::new(), Timestamp::now())?;
    let mut jobs = Vec::new();
    for job in schedule_jobs(&snapshot, &request.to_limits()).jobs {
        let board = &boards[job.subject.mission_index];
        let package = job.subject.package_id.and_then(|id| board.find_package(id));
        let mission = Some(board.mission.slug.clone());
        jobs.push(PlannedJob { mission, work_package: package.map(|package| package.code()), task: job.task });
    }
    if boards.is_empty() {
        jobs.push(PlannedJob { mission: None, work_package: None, task: Task::Plan });
    }
    let runners = &settings.runners;
    Ok(RunPreview {
        dry_run: true,
        planner: runners.planner.to_string(),
        implementer: runners.implementer.to_string(),
        reviewer: runners.reviewer.as_ref().map_or(HUMAN_REVIEWER.into(), ToString::to_string),
        warnings: runners.check_cost_reporting(request, jobs.iter().any(|job| job.task == Task::Plan)),
        jobs,
    })
}

fn acquire_run_lock(project: &Project, mission: &MissionKey) -> Result<FileLock> {
    for _ in 0..LOCK_TRY_COUNT {
        if let Some(lock) = FileLock::try_acquire(&project.repo.state_directory(), LockName::Run(mission.id))? {
            return Ok(lock);
        }
        std::thread::sleep(LOCK_RETRY_DELAY);
    }
    let state = RunDirectory::new(project, mission.id).read_state()?;
    let process = state.map_or_default(|state| format!(", as process {}", state.pid));
    let build_command = |name| KittyCommand::new(name).option("mission", &mission.slug);
    let hint = Hint::new("Watch it", build_command("run logs").flag("follow"))
        .with_action("Or stop it", build_command("run stop"));
    let message = format!("a supervisor of {} is running in this clone{process}", mission.slug);
    Err(Error::new(ErrorCode::AlreadyRunning, message, hint))
}

/// Ends what a killed supervisor has left: its agents' processes, its attempts, and requests that it never read.
fn recover_mission(project: &Project, settings: &RunSettings, mission: &MissionKey) -> Result<CleanupReport> {
    process_tree::end_marked_processes(&mission.build_process_marker(settings.clone_id));
    RunDirectory::new(project, mission.id).take_stop_requests()?;
    let mut cleanup = CleanupReport::default();
    let session = &mut mission.open_session(project, FetchPolicy::Cached)?;
    finish_orphaned_attempts(session, settings.clone_id, None, &mut cleanup)?;
    Ok(cleanup)
}

/// Supervises the missions of `request` until they have landed, or nothing more can be done.
pub fn run_missions(project: &Project, request: &RunRequest, observer: &mut dyn RunObserver) -> Result<RunResult> {
    let settings = prepare_settings(project, request)?;
    let missions = match &request.missions {
        MissionChoice::Request(text) => vec![create_requested_mission(project, text)?],
        choice => select_missions(project, choice)?,
    };
    let run_locks =
        missions.iter().map(|mission| acquire_run_lock(project, mission).map(Some)).collect::<Result<_>>()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.with_path_context("start", "the async runtime".as_ref())?;
    let _runtime_guard = runtime.enter();
    let mut event_loop =
        EventLoop::new(project, settings.clone(), &missions, open_boards(project, &missions)?, observer)?;
    event_loop.run_locks = run_locks;
    for (index, mission) in missions.iter().enumerate() {
        for saved in recover_mission(project, &settings, mission)?.saved {
            event_loop.show_event(index, None, RunEvent::Saved(saved));
        }
    }
    let needs_plan = event_loop.boards.iter().any(|board| board.mission.plan.packages.is_empty());
    for warning in settings.runners.check_cost_reporting(request, needs_plan) {
        event_loop.show_event(0, None, RunEvent::Warning(warning));
    }
    let result = LocalSet::new().block_on(&runtime, run_phases(&mut event_loop, request, needs_plan));
    (0..missions.len()).try_for_each(|index| event_loop.release_mission(index))?;
    build_result(event_loop, request, result)
}

async fn run_phases(event_loop: &mut EventLoop<'_>, request: &RunRequest, needs_plan: bool) -> Result<RunOutcome> {
    if needs_plan {
        if let Some(outcome) = event_loop.run_phase(Phase::Planning).await? {
            return Ok(outcome);
        }
        event_loop.observer.show_plan(&event_loop.boards[0].mission);
        if !request.is_plan_confirmed && !confirm_plan(event_loop).await {
            event_loop.awaits_confirmation = true;
            return Ok(RunOutcome::NeedsInput);
        }
    }
    Ok(event_loop.run_phase(Phase::Implementation).await?.unwrap_or(RunOutcome::Failed))
}

async fn confirm_plan(event_loop: &mut EventLoop<'_>) -> bool {
    let Some(ask_user) = event_loop.observer.create_confirmation_prompt() else { return false };
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // The runtime would wait at its end for one of its own threads that is still reading.
    std::thread::spawn(move || sender.send(ask_user()));
    tokio::select! {
        answer = receiver => answer.unwrap_or(false),
        () = event_loop.wakeups.wait_for_signal() => false,
    }
}

fn build_result(event_loop: EventLoop<'_>, request: &RunRequest, result: Result<RunOutcome>) -> Result<RunResult> {
    let EventLoop { boards, record, landings, awaits_confirmation, saved, mut warnings, .. } = event_loop;
    let mut problems = record.list_problems();
    let outcome = result.unwrap_or_else(|error| {
        problems.push(error.into());
        RunOutcome::Failed
    });
    warnings.retain(|warning| !problems.contains(warning));
    let mut inbox = Vec::new();
    for board in &boards {
        inbox.extend(MissionInbox::from_board(board)?.0);
        let unpulled_landings = board.packages().filter_map(|package| package.check_unpulled_landing().transpose());
        warnings.extend(unpulled_landings.take(1).collect::<Result<Vec<_>>>()?);
        problems.extend(board.unfinished_packages().flat_map(|package| package.check_canceled_dependencies()));
    }
    inbox.sort_by_key(|item| (item.kind, item.since));
    let is_all = matches!(request.missions, MissionChoice::All);
    let build_command = |name| match &boards[..] {
        [board] if !is_all => board.mission.command(name),
        _ => KittyCommand::new(name).flag("all"),
    };
    let next = match (outcome, &boards[..]) {
        (RunOutcome::Landed, [board]) => board.mission.command("report"),
        (RunOutcome::Approved, [board]) => board.mission.command("merge"),
        (RunOutcome::Landed | RunOutcome::Approved, _) => build_command("status"),
        _ => request.add_options(build_command("run")),
    };
    Ok(RunResult {
        outcome,
        missions: boards.iter().map(|board| board.mission.slug.clone()).collect(),
        landed: landings.iter().flat_map(|landing| landing.work_packages.clone()).collect(),
        landings,
        awaits_confirmation,
        cost_usd: record.sum_usage().cost_usd,
        attempts: record.attempts,
        problems,
        inbox,
        saved,
        warnings,
        next,
    })
}
