//! `run logs`.

use std::{io, time::Duration};

use anstyle::Style;
use clap::Args;
use serde_json::json;

use crate::{
    cli::{
        color,
        environment::open_project,
        output::{BOLD, COMMAND, DIM, ExitStatus, Output, StyledText, WARNING, print_json},
        selector_args::SelectorArgs,
    },
    commands::{PackageRequest, RunLogsReader, RunLogsResult},
    store::{EntryKind, TranscriptEntry, TranscriptHeader},
    util::{Result, platform},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct LogsArgs {
    /// Keep printing new output until the supervisor ends; with --json, one object per line
    #[arg(long, short)]
    follow: bool,
    /// Show only the agents of this package
    wp: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl LogsArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let request = PackageRequest { selector: self.selector.to_selector()?, package: self.wp };
        let mut reader = RunLogsReader::open(&project, &request)?;
        if self.follow {
            return follow_transcripts(reader, output);
        }
        let result = reader.read_new_entries()?;
        if output.is_json {
            return Ok(output.print_result(&result, |_, _| {}));
        }
        let mut page = render_transcripts(result, &mut None);
        if page.to_plain_text().is_empty() {
            page.line("This clone has no transcript. `git kitty run` writes one for each agent that it starts.");
        }
        page.print_with_pager(&project.repo);
        Ok(ExitStatus::Success)
    }
}

fn follow_transcripts(mut reader: RunLogsReader, output: Output) -> Result<ExitStatus> {
    let mut last_header = None;
    loop {
        let is_supervised = reader.is_supervised()?;
        let result = reader.read_new_entries()?;
        let write_result = if output.is_json {
            result.transcripts.iter().try_for_each(|transcript| print_json(&json!(transcript).to_string()))
        } else {
            color::write_styled(io::stdout(), &render_transcripts(result, &mut last_header).to_string())
        };
        if write_result.is_err() || !is_supervised || platform::sleep_unless_stdout_closed(POLL_INTERVAL) {
            return Ok(ExitStatus::Success);
        }
    }
}

/// Prints a heading wherever the attempt differs from `last_header`.
fn render_transcripts(result: RunLogsResult, last_header: &mut Option<TranscriptHeader>) -> StyledText {
    let mut page = StyledText::default();
    for transcript in result.transcripts {
        let header = transcript.header;
        if last_header.as_ref() != Some(&header) {
            let label = header.work_package.map_or_default(|code| format!("{code} "));
            page.plain(if last_header.is_some() { "\n" } else { "" });
            page.styled(BOLD, format!("{label}{} {} ({})", header.role, header.attempt, header.runner));
            page.styled(DIM, header.started_at.strftime("  %F %T")).line("");
        }
        for entry in &transcript.entries {
            render_entry(&mut page, entry);
        }
        *last_header = Some(header);
    }
    page
}

fn render_entry(page: &mut StyledText, entry: &TranscriptEntry) {
    let (style, prefix) = match entry.kind {
        EntryKind::Brief => (DIM, "| "),
        EntryKind::Message => (Style::new(), ""),
        EntryKind::ToolCall => (COMMAND, "> "),
        EntryKind::Denial => (WARNING, "! "),
        EntryKind::Output => (Style::new(), "  "),
        EntryKind::Notice => (DIM, "- "),
    };
    for line in entry.text.lines() {
        page.styled(style, format!("{prefix}{line}").trim_end()).line("");
    }
}
