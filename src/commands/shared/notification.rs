//! `kitty.notify`: running the user's command for each item that a command of this clone adds to the inbox.

use std::{
    io::{self, Write},
    time::Duration,
};

use serde_json::json;

use crate::{
    context::{AGENT_VARIABLE, CONTEXT_VARIABLE, MISSION_VARIABLE, ROLE_VARIABLE},
    events::{Event, EventKind, Lane},
    git::GitCommand,
    project::Project,
    report::{InboxItem, InboxKind, MissionInbox},
    store::{Board, CachedValue},
    transaction::WriteObserver,
    util::{
        Diagnostic, ErrorCode, Hint, platform,
        process_tree::{ProcessLimits, ProcessOutcome, run_process_tree_with_input},
        text, time,
        time::Timestamp,
    },
};

const COMMAND_KEY: &str = "kitty.notify";
const TIMEOUT_KEY: &str = "kitty.notifyTimeout";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// The amount of the command's output that is kept for a warning.
const MAX_OUTPUT_BYTES: usize = 4 << 10;

/// Collects the items of one command, and delivers them once that command holds no lock.
pub struct Notifier<'p> {
    project: &'p Project,
    command_line: String,
    pending_items: Vec<InboxItem>,
}

impl<'p> Notifier<'p> {
    /// Returns `None` if `kitty.notify` is not set.
    pub fn from_config(project: &'p Project) -> Option<Self> {
        Some(Self { project, command_line: project.repo.get_config(COMMAND_KEY)?, pending_items: Vec::new() })
    }

    /// Adds an item that no event of the session causes.
    pub fn add_item(&mut self, item: InboxItem) {
        self.pending_items.push(item);
    }

    fn deliver_item(&self, item: &InboxItem) -> Option<Diagnostic> {
        let cause = self.run_command(item).err()?;
        let hint =
            Hint::new("The command itself has had its effect. To see the setting", format!("git config {COMMAND_KEY}"));
        Some(Diagnostic::new(ErrorCode::NotifyFailed, format!("{COMMAND_KEY} {cause}"), hint))
    }

    /// The error is the predicate of a sentence about `kitty.notify`.
    fn run_command(&self, item: &InboxItem) -> Result<(), String> {
        let timeout = match self.project.repo.get_config(TIMEOUT_KEY).as_deref().map(time::parse_duration) {
            Some(Ok(timeout)) => timeout.unsigned_abs(),
            Some(Err(cause)) => return Err(format!("did not run: {TIMEOUT_KEY}: {cause}")),
            None => DEFAULT_TIMEOUT,
        };
        let mut command = platform::build_shell_command(&self.command_line);
        GitCommand::set_checkout_directory(&mut command, &self.project.main_worktree_root());
        // The command is the user's, also if an agent caused the notification.
        for name in [CONTEXT_VARIABLE, MISSION_VARIABLE, ROLE_VARIABLE, AGENT_VARIABLE] {
            command.env_remove(name);
        }
        let limits = ProcessLimits { timeout: Some(timeout), keeps_background_processes: true };
        let mut output = Vec::new();
        let outcome = run_process_tree_with_input(command, format!("{}\n", json!(item)).into(), limits, |chunk| {
            if output.len() < MAX_OUTPUT_BYTES {
                output.extend_from_slice(chunk);
            }
        });
        match outcome.map_err(|cause| format!("did not start: {cause}"))? {
            ProcessOutcome::Exited(status) if status.success() => Ok(()),
            ProcessOutcome::Exited(status) if output.is_empty() => Err(format!("failed ({status})")),
            ProcessOutcome::Exited(status) => {
                Err(format!("failed ({status}): {}", text::to_excerpt(&String::from_utf8_lossy(&output))))
            }
            ProcessOutcome::TimedOut => Err(format!("was ended after {timeout:?}, which is {TIMEOUT_KEY}")),
            ProcessOutcome::Canceled => Err("was canceled".into()),
        }
    }
}

/// Builds the notification for a mission whose last package has landed.
pub fn build_landed_item(board: &Board<'_>) -> Option<InboxItem> {
    if !board.is_finished() || board.is_abandoned() {
        return None;
    }
    let mission = &board.mission;
    let summary = format!("{} has landed on {}", mission.display_name(), mission.target);
    let landed_packages = board.packages().filter(|package| package.lane() == Lane::Done);
    Some(InboxItem {
        work_packages: landed_packages.map(|package| package.code()).collect(),
        ..InboxItem::for_mission(InboxKind::Landed, board, summary, mission.command("report"))
    })
}

/// Whether `event` put `item` in the inbox. Comparing the inbox before and after a write would also find the items
/// of concurrent commands and of other clones.
fn is_cause(event: &Event, item: &InboxItem) -> bool {
    let is_about_item = event.package_code.is_some_and(|code| item.work_packages.contains(&code));
    match item.kind {
        // The log has microseconds.
        InboxKind::Question => {
            event.kind() == EventKind::Question
                && event.at.map(Timestamp::as_microsecond) == item.since.map(Timestamp::as_microsecond)
        }
        InboxKind::Blocked | InboxKind::Review => is_about_item && event.lane().is_some(),
        InboxKind::FailedCheck => event.kind() == EventKind::Check && event.package_code == item.work_package,
        InboxKind::Conflict if item.work_package.is_some() => is_about_item && event.lane() == Some(Lane::ForReview),
        // An item about the landing lists packages, and follows from the mission's last verdict.
        InboxKind::Conflict | InboxKind::ReadyToLand | InboxKind::Problem => {
            !item.work_packages.is_empty() && matches!(event.lane(), Some(Lane::Approved | Lane::Canceled))
        }
        InboxKind::StaleClaim | InboxKind::Landed => false,
    }
}

impl WriteObserver for Notifier<'_> {
    fn record_write(&mut self, board: &Board<'_>, events: &[Event]) {
        if events.iter().any(|event| event.lane() == Some(Lane::Done)) {
            self.pending_items.extend(build_landed_item(board));
        }
        // The events are written, and `inbox` reports the error of a board that it cannot read.
        let MissionInbox(items) = MissionInbox::from_board(board).unwrap_or_default();
        self.pending_items.extend(items.into_iter().filter(|item| events.iter().any(|event| is_cause(event, item))));
    }

    fn flush(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.pending_items).iter().filter_map(|item| self.deliver_item(item)).collect()
    }
}

/// A command that fails after its write, or that does not flush, notifies when its session ends. The locks that it
/// acquired after opening the session are released by then.
impl Drop for Notifier<'_> {
    fn drop(&mut self) {
        for warning in self.flush() {
            // There is no other channel for the error of this write.
            let _ = writeln!(io::stderr(), "warning: {}", warning.message);
        }
    }
}
