//! `inbox`.

use anstyle::Style;
use clap::Args;

use super::{
    environment::open_project,
    layout::{get_output_width, truncate_to_width},
    output::{BOLD, COMMAND, DIM, ExitStatus, Output, StyledText, WARNING},
};
use crate::{
    commands::{InboxRequest, InboxResult, list_inbox},
    report::{InboxItem, InboxKind},
    util::{KittyCommand, Result, text, time},
};

/// Without `--full`, a longer inbox is shortened to about this many items.
const MAX_SHOWN_ITEMS: usize = 12;
/// The number of rows of a question that are shown without `--full`.
const MAX_SUMMARY_ROWS: usize = 8;

#[derive(Args)]
pub struct InboxArgs {
    /// List only this mission: its id, slug, number or a unique prefix
    #[arg(long)]
    mission: Option<String>,
    /// List every item, however many there are
    #[arg(long)]
    full: bool,
    /// In shared mode, do not fetch the events of other clones first
    #[arg(long)]
    offline: bool,
}

impl InboxArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = InboxRequest { mission: self.mission, should_fetch: !self.offline };
        let result = list_inbox(&open_project()?, &request)?;
        Ok(output.print_result(&result, |page, result| render_inbox(page, result, self.full)))
    }
}

fn get_heading(kind: InboxKind) -> &'static str {
    match kind {
        InboxKind::Question => "Questions",
        InboxKind::Blocked => "Blocked",
        InboxKind::Review => "Waiting for review",
        InboxKind::FailedCheck => "Failed checks",
        InboxKind::Conflict => "Conflicts",
        InboxKind::StaleClaim => "Stale claims",
        InboxKind::ReadyToLand => "Ready to land",
        InboxKind::Problem => "Other problems",
        InboxKind::Landed => "Landed",
    }
}

fn render_inbox(page: &mut StyledText, result: &InboxResult, is_full: bool) {
    page.warnings(&result.warnings);
    if result.items.is_empty() {
        page.line("Nothing waits for you.").next_command(KittyCommand::new("status").flag("all"));
    }
    render_inbox_items(page, &result.items, is_full);
}

/// Appends `items` under the heading of their kind. Unless `is_full`, long sections are truncated.
pub fn render_inbox_items(page: &mut StyledText, items: &[InboxItem], is_full: bool) {
    let sections: Vec<_> = items.chunk_by(|a, b| a.kind == b.kind).collect();
    let count_shown_items = |limit: &usize| sections.iter().map(|items| items.len().min(*limit)).sum::<usize>();
    let section_limit = (1..=MAX_SHOWN_ITEMS).rfind(|limit| count_shown_items(limit) <= MAX_SHOWN_ITEMS).unwrap_or(1);
    let section_limit = if is_full { usize::MAX } else { section_limit };
    for (index, items) in sections.iter().enumerate() {
        if index > 0 {
            page.line("");
        }
        page.styled(WARNING.bold(), get_heading(items[0].kind)).styled(DIM, format!(" ({})", items.len())).line("");
        for item in items.iter().take(section_limit) {
            render_item(page, item, is_full);
        }
        if items.len() > section_limit {
            page.styled(DIM, format!("  … and {} more: ", items.len() - section_limit));
            page.styled(COMMAND, KittyCommand::new("inbox").flag("full")).line("");
        }
    }
}

fn render_item(page: &mut StyledText, item: &InboxItem, is_full: bool) {
    let width = get_output_width();
    let subject = match &item.work_packages[..] {
        [] => item.mission.to_string(),
        [first, others @ ..] if others.len() > 2 => format!("{first} and {} more of {}", others.len(), item.mission),
        codes => format!("{} of {}", text::join(codes, ", "), item.mission),
    };
    let age = item.since.map_or_default(|since| format!("  {}", time::format_age(since)));
    page.plain("  ").styled(BOLD, truncate_to_width(&subject, width - 2 - age.len())).styled(DIM, age).line("");
    if is_full {
        page.indented(&item.summary, 4);
    } else {
        let row_count = if item.kind == InboxKind::Question { MAX_SUMMARY_ROWS } else { 2 };
        let summary = truncate_to_width(&item.summary, row_count * (width - 8));
        page.plain("    ").wrapped(Style::new(), &summary, 4, width);
    }
    page.plain("    ").styled(COMMAND, &item.command).line("");
}
