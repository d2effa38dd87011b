//! `check`: running `kitty.verify` on a package's commit, or on the trial merge of the approved packages.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{PackageRequest, open_session, select_package_with_warnings};
use crate::{
    check::{CheckConfig, CheckRun, check_commit, read_log_tail},
    events::{CheckRecord, CheckStatus, Lane, Payload},
    git::Oid,
    merge::build_trial_merge,
    policy::require_clean_checkout,
    project::Project,
    store::{Board, PackageRef, PackageView},
    transaction::{FetchPolicy, Session},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result},
    worktree::{CleanupReport, KeptItem, SavedFiles, build_no_workspace_error, find_package_checkout},
};

/// The request of `check`.
#[derive(Debug, Clone, Default)]
pub struct CheckRequest {
    /// The package. With `is_merged`, only the selector applies.
    pub subject: PackageRequest,
    /// Whether to check the trial merge of the approved packages.
    pub is_merged: bool,
    /// Whether to run the command even if the cache has a result.
    pub ignores_cache: bool,
}

/// The result of `check`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CheckResult {
    /// The package; null with `--merged`.
    pub work_package: Option<PackageRef>,
    /// The commit, the status and the duration.
    #[serde(flatten)]
    pub record: CheckRecord,
    /// Whether `status` is `passed`. Otherwise the exit status is 1.
    pub passed: bool,
    /// Whether the result is that of an earlier run with the same tree, command and setup.
    pub cached: bool,
    /// Whether the same tree has both passed and failed in this clone.
    pub flaky: bool,
    /// The file that has the output.
    pub log_path: PathBuf,
    /// The last lines of the output; null after a pass.
    pub log_tail: Option<String>,
    /// The files that the check wrote outside caches.
    pub saved: Vec<SavedFiles>,
    /// The slot, if it could not be released.
    pub kept: Vec<KeptItem>,
    /// The next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Runs the check and records its result. A check that does not pass is a result, not an error.
///
/// Checks of different packages run in parallel, each in its own slot.
pub fn run_check(project: &Project, request: &CheckRequest) -> Result<CheckResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let config = CheckConfig::read(&project.repo)?;
    let (package, commit) = if request.is_merged {
        (None, build_trial_merge(session.board())?)
    } else {
        let (package, commit) = select_package_commit(&mut session, request.subject.package.as_deref())?;
        (Some(package), commit)
    };
    let mut cleanup = CleanupReport::default();
    let run = check_commit(session.board(), package, commit, &config, !request.ignores_cache, &mut cleanup)?;
    let record = CheckRecord { commit, status: run.status, duration_ms: run.duration_ms };
    session.write_events(|board, _, batch| {
        match package.map(|package| board.get_package(package.id)).transpose()? {
            Some(package) if package.state.check == Some(record) => {}
            Some(package) => batch.add_annotation(package, Payload::Check(record), None),
            None => batch.add_mission_event(board, Payload::Check(record), None),
        }
        Ok(())
    })?;
    let passed = run.status == CheckStatus::Passed;
    Ok(CheckResult {
        work_package: package,
        record,
        passed,
        cached: run.is_cached,
        flaky: run.is_flaky(),
        log_tail: if passed { None } else { Some(read_log_tail(&run.log_path)?) },
        next: select_next_command(session.board(), package, &run)?,
        log_path: run.log_path,
        saved: cleanup.saved,
        kept: cleanup.kept,
        warnings: session.finish_writes(),
    })
}

fn select_package_commit(session: &mut Session<'_>, name: Option<&str>) -> Result<(PackageRef, Oid)> {
    let is_candidate = |package: PackageView<'_>| package.lane().is_work() || package.lane().is_review();
    let package_id = select_package_with_warnings(session, name, "is in progress or in review", is_candidate)?;
    let package = session.scope.board.get_package(package_id)?;
    let commit = package.find_current_commit()?.ok_or_else(|| build_no_workspace_error(package))?;
    if package.lane().is_work()
        && let Some(checkout) = find_package_checkout(package)?
        && let Err(error) = require_clean_checkout(package, &checkout)
    {
        let message = format!("only the commit {} is checked: {error}", commit.to_short_hex());
        session.warnings.push(Diagnostic::new(error.code(), message, error.hint()));
    }
    Ok((package.to_ref(), commit))
}

fn select_next_command(board: &Board<'_>, package: Option<PackageRef>, run: &CheckRun) -> Result<KittyCommand> {
    let Some(package) = package else {
        return Ok(match run.status {
            CheckStatus::SetupFailed => board.mission.command("check").flag("merged"),
            // If the check fails there too, `merge` finds the package that causes it.
            _ => board.mission.command("merge").flag("ready"),
        });
    };
    let package = board.get_package(package.id)?;
    Ok(match (run.status, package.lane()) {
        (CheckStatus::Passed, Lane::InProgress) => package.command("submit"),
        (CheckStatus::Passed, lane) if lane.is_awaiting_verdict() => package.get_next_action(),
        (CheckStatus::Passed, _) => board.mission.command("next"),
        (status, lane) if status.is_failure() && lane.is_review() && !run.is_flaky() => {
            package.build_reject_command("The check fails")
        }
        _ => package.command("check"),
    })
}

/// Fails if `checks.required` is set and the submitted commit of `package` has no passed check.
pub(super) fn require_passed_check(package: PackageView<'_>) -> Result<()> {
    if !package.mission().settings.requires_check {
        return Ok(());
    }
    let code = package.code();
    let run_check = Hint::new("Run the check", package.command("check"));
    let (cause, hint) = match package.find_current_check()?.map(|check| check.status) {
        Some(CheckStatus::Passed) => return Ok(()),
        Some(status) if status.is_failure() => (
            format!("the check of {code} {}", status.describe()),
            Hint::new("Return it for rework", package.build_reject_command("The check fails"))
                .with_action("Or run the check again", package.command("check").flag("no-cache")),
        ),
        Some(status) => (format!("the check of {code} {}", status.describe()), run_check),
        None => (format!("the submitted commit of {code} has not been checked"), run_check),
    };
    Err(Error::new(ErrorCode::CheckRequired, format!("checks.required is set, and {cause}"), hint))
}
