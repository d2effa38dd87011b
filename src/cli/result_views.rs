//! The text form of the results that several commands return.

use super::output::{ExitStatus, Output, StyledText};
use crate::{
    commands::{PlanningResult, TransitionResult, WorkspaceResult},
    util::text,
    worktree::{CleanupReport, KeptItem, SavedFiles},
};

fn select_exit_status(conflicts: &[String]) -> ExitStatus {
    if conflicts.is_empty() { ExitStatus::Success } else { ExitStatus::Paused }
}

pub fn print_planning_result(output: Output, result: &PlanningResult) -> ExitStatus {
    output.print_result(result, |page, result| {
        page.plain(&result.brief);
    })
}

pub fn print_workspace_result(output: Output, result: &WorkspaceResult) -> ExitStatus {
    output.print_result(result, |page, result| {
        page.warnings(&result.warnings).plain(&result.brief);
    });
    select_exit_status(&result.conflicts)
}

/// Prints the package's label followed by `summary`.
pub fn print_package_summary(output: Output, result: &TransitionResult, summary: &str) -> ExitStatus {
    output.print_result(result, |page, result| {
        page.line(format!("{} {summary}", result.work_package.code))
            .warnings(&result.warnings)
            .next_command(&result.next);
    })
}

/// Prints the package's new lane.
pub fn print_transition(output: Output, result: &TransitionResult) -> ExitStatus {
    let commit = result.commit.map_or_default(|commit| format!(" at {}", commit.to_short_hex()));
    let self_approval = if result.self_approved { " (self-approved)" } else { "" };
    print_package_summary(output, result, &format!("is {}{commit}{self_approval}", result.lane))
}

pub fn render_cleanup(page: &mut StyledText, cleanup: &CleanupReport) {
    if !cleanup.removed.is_empty() {
        page.line(format!("Removed {}", text::format_count(cleanup.removed.len(), "worktree")));
    }
    if !cleanup.released.is_empty() {
        page.line(format!("Returned {} to the pool", text::format_count(cleanup.released.len(), "slot")));
    }
    render_saved_files(page, &cleanup.saved);
    render_kept_items(page, &cleanup.kept);
    if !cleanup.kept.is_empty() {
        page.line("Once nothing there is needed, this removes it: git kitty doctor --fix");
    }
}

pub fn render_kept_items(page: &mut StyledText, kept_items: &[KeptItem]) {
    for kept in kept_items {
        page.line(format!("Kept {}: {}", kept.name, kept.reason));
    }
}

pub fn render_saved_files(page: &mut StyledText, saved_files: &[SavedFiles]) {
    for saved in saved_files {
        page.line(saved.describe());
    }
}
