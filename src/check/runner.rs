//! One run of a check: the setup and the command, in a check slot.

use std::{path::PathBuf, process::Command, time::Instant};

use super::{CheckConfig, CheckRun, cache::CHECKS_DIR, output_log::OutputLog};
use crate::{
    context::is_supervised_environment,
    events::CheckStatus,
    git::{Checkout, Oid},
    project::Project,
    store::{Board, PackageRef},
    util::{
        EventId, IoContext, Result, cancellation,
        process_tree::{ProcessLimits, ProcessOutcome, run_process_tree},
        progress::Progress,
    },
    worktree::{CHECK_LABEL, CleanupReport, TrialLock, build_user_command, prepare_worktree_with},
};

/// Checks `commit` in a slot that is released afterwards. `package` is `None` for a merge of several packages.
///
/// With `uses_cache`, a result for the same tree is returned instead.
pub fn check_commit(
    board: &Board<'_>,
    package: Option<PackageRef>,
    commit: Oid,
    config: &CheckConfig,
    uses_cache: bool,
    report: &mut CleanupReport,
) -> Result<CheckRun> {
    let project = board.project;
    let package_id = package.map(|package| package.id);
    // Whoever waits here for a check of the same commit then finds its result.
    let lock = TrialLock::acquire(board, package_id)?;
    if uses_cache && let Some(run) = CheckRun::find_reusable(project, config, commit)? {
        return Ok(run);
    }
    let label = package.map_or(CHECK_LABEL.into(), |package| package.code.to_string());
    lock.with_slot(commit, &label, report, |checkout| run_in_checkout(project, checkout, &label, commit, config))
}

/// Runs the setup and the command in `checkout`, which has the files of `commit`, and caches the result.
pub fn run_in_checkout(
    project: &Project,
    checkout: &Checkout,
    label: &str,
    commit: Oid,
    config: &CheckConfig,
) -> Result<CheckRun> {
    let _progress = Progress::new("Running the check", 0);
    let started_at = Instant::now();
    let mut log = OutputLog::create(project.state_path(CHECKS_DIR).join(format!("{}.log", EventId::generate())))?;
    let mut run_step = |command_line: &str, keeps_background_processes| {
        let command = build_user_command(project, checkout, label, command_line)?;
        run_logged_command(command, ProcessLimits { timeout: config.timeout, keeps_background_processes }, &mut log)
    };
    // The setup may start services for the check. `kitty.teardown` stops them.
    let is_prepared = prepare_worktree_with(project, checkout, |command_line| {
        Ok(run_step(command_line, true)? == CheckStatus::Passed)
    })?;
    let status = if is_prepared { run_step(&config.command_line, false)? } else { CheckStatus::SetupFailed };
    let run = CheckRun {
        status,
        duration_ms: started_at.elapsed().as_millis() as u64,
        log_path: log.finish()?,
        has_passed: status == CheckStatus::Passed,
        has_failed: status == CheckStatus::Failed,
        is_cached: false,
    };
    // The cause of a supervised agent's failure may be its harness's sandbox.
    if status != CheckStatus::Passed && is_supervised_environment() {
        return Ok(run);
    }
    run.store(project, config, commit)
}

fn run_logged_command(command: Command, limits: ProcessLimits, log: &mut OutputLog) -> Result<CheckStatus> {
    let directory = command.get_current_dir().map_or_default(PathBuf::from);
    let command_line = command.get_args().last().unwrap_or_default().display().to_string();
    log.append(format!("$ {command_line}\n").as_bytes());
    let outcome = run_process_tree(command, limits, |bytes| log.append(bytes));
    let outcome = outcome.with_path_context("run sh in", &directory)?;
    cancellation::require_not_canceled()?;
    let (status, cause) = match outcome {
        ProcessOutcome::Exited(exit_status) if exit_status.success() => return Ok(CheckStatus::Passed),
        ProcessOutcome::Exited(exit_status) => (CheckStatus::Failed, exit_status.to_string()),
        ProcessOutcome::TimedOut | ProcessOutcome::Canceled => (
            CheckStatus::TimedOut,
            format!("kitty.verifyTimeout: ended after {:?}", limits.timeout.unwrap_or_default()),
        ),
    };
    log.append(format!("[{cause}]\n").as_bytes());
    Ok(status)
}
