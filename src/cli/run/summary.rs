//! The text of the results of `run`, `run --dry-run` and `run stop`.

use crate::{
    cli::{
        inbox::render_inbox_items,
        output::{BOLD, StyledText},
    },
    commands::RunStopResult,
    supervisor::{RunOutcome, RunPreview, RunReport, RunResult},
    util::{Error, text},
};

pub fn render_report(page: &mut StyledText, report: &RunReport) {
    match report {
        RunReport::Result(result) => render_result(page, result),
        RunReport::Preview(preview) => render_preview(page, preview),
    }
}

fn render_result(page: &mut StyledText, result: &RunResult) {
    let missions = text::format_truncated_list(&result.missions);
    let headline = match result.outcome {
        RunOutcome::Landed if result.landed.is_empty() => format!("Nothing is left to land in {missions}"),
        RunOutcome::Landed => format!("Landed {} of {missions}", text::format_count(result.landed.len(), "package")),
        RunOutcome::Approved => format!("Every package of {missions} is approved"),
        RunOutcome::NeedsInput if result.awaits_confirmation => {
            format!("The plan of {missions} is not confirmed; the next command confirms it, as --yes would have")
        }
        RunOutcome::NeedsInput => format!("Only a person can advance {missions}"),
        RunOutcome::BudgetExhausted => "Stopped at --max-cost".into(),
        RunOutcome::Interrupted => "Stopped; the agents' files are kept".into(),
        RunOutcome::Failed => format!("Cannot continue {missions}"),
    };
    page.styled(BOLD, headline).plain(format!(" ({}", text::format_count(result.attempts.len(), "attempt")));
    if let Some(cost) = result.cost_usd {
        page.plain(format!(", {}", text::format_cost(cost)));
        let unknown_count = result.attempts.iter().filter(|attempt| attempt.usage.cost_usd.is_none()).count();
        if unknown_count > 0 {
            page.plain(format!(" without the {unknown_count} that reported no cost"));
        }
    }
    page.line(")");
    for problem in &result.problems {
        page.error(&Error::from(problem.clone()));
    }
    if !result.inbox.is_empty() {
        render_inbox_items(page.line(""), &result.inbox, false);
        page.line("");
    }
    page.next_command(&result.next);
}

fn render_preview(page: &mut StyledText, preview: &RunPreview) {
    page.warnings(&preview.warnings);
    page.line(format!("Implementer: {}\nReviewer: {}", preview.implementer, preview.reviewer));
    if preview.jobs.is_empty() {
        page.line("Nothing could start now.");
    }
    for job in &preview.jobs {
        match (&job.mission, job.work_package) {
            (Some(mission), Some(code)) => page.line(format!("Would {} {code} of {mission}", job.task)),
            (Some(mission), None) => page.line(format!("Would {} {mission}", job.task)),
            (None, _) => page.line(format!("Would plan a new mission, with {}", preview.planner)),
        };
    }
}

pub fn render_stop(page: &mut StyledText, result: &RunStopResult) {
    let mission = &result.mission;
    page.line(match result.work_package {
        _ if !result.stopped => format!("No supervisor of {mission} is running in this clone"),
        Some(code) => format!("Stopped {code} of {mission} for this run; its files are kept"),
        None => format!("Stopped the supervisor of {mission}; the agents' files are kept"),
    });
    page.next_command(&result.next);
}
