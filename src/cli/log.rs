//! `log`.

use std::{io, time::Duration};

use clap::Args;
use serde_json::json;

use super::{
    color,
    environment::open_project,
    output::{BOLD, DIM, ExitStatus, Output, StyledText, print_json},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{LogReader, LogResult, LoggedEvent, PackageRequest},
    events::{AttemptStart, Event, Payload},
    util::{Result, platform, text, time},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct LogArgs {
    /// Keep printing new events; with --json, one per line
    #[arg(long, short)]
    follow: bool,
    /// Show only the events of this package
    wp: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl LogArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let mut reader =
            LogReader::open(&project, &PackageRequest { selector: self.selector.to_selector()?, package: self.wp })?;
        if self.follow {
            return follow_log(reader, output);
        }
        let result = reader.read_new_events()?;
        if output.is_json {
            return Ok(output.print_result(&result, |_, _| {}));
        }
        render_events(&result).print_with_pager(&project.repo);
        Ok(ExitStatus::Success)
    }
}

/// Prints events until standard output is closed.
fn follow_log(mut reader: LogReader<'_>, output: Output) -> Result<ExitStatus> {
    loop {
        let result = reader.read_new_events()?;
        let write_result = if output.is_json {
            result.events.iter().try_for_each(|logged| print_json(logged.line.get()))
        } else {
            color::write_styled(io::stdout(), &render_events(&result).to_string())
        };
        if write_result.is_err() || platform::sleep_unless_stdout_closed(POLL_INTERVAL) {
            return Ok(ExitStatus::Success);
        }
    }
}

fn render_events(result: &LogResult) -> StyledText {
    let mut page = StyledText::default();
    for LoggedEvent { event, .. } in &result.events {
        let time = event.at.and_then(time::ignore_epoch).map_or_default(|at| at.strftime("%F %T").to_string());
        let code = event.package_code.map_or_default(|code| code.to_string());
        let commit = event.commit().map_or_default(|commit| format!(" {}", commit.to_short_hex()));
        page.styled(DIM, format!("{time:19} ")).styled(BOLD, format!("{code:5}"));
        page.plain(format!(" {}", text::to_single_line(&describe_event(event))));
        page.styled(DIM, format!("{commit} by {}", event.actor)).line("");
        page.indented(event.reason.as_deref().unwrap_or_default(), 4);
    }
    page
}

fn describe_event(event: &Event) -> String {
    match &event.payload {
        Payload::Transition(transition) => {
            let from = transition.from.map_or_default(|lane| format!("{lane} "));
            format!("{from}-> {}{}", transition.to, if transition.is_forced { " (forced)" } else { "" })
        }
        Payload::Attempt(attempt) => {
            let AttemptStart { role, number, runner, .. } = &attempt.start;
            let outcome = attempt.outcome.map_or("started".into(), |outcome| outcome.to_string());
            format!("{role} {number} ({runner}): {outcome}")
        }
        Payload::Check(check) => check.to_string(),
        Payload::Comment(location) => format!("comment on {location}"),
        Payload::Unknown => "(another tool's event)".into(),
        Payload::Retarget(Some(branch)) => format!("retarget {branch}"),
        _ => format!("{} {}", json!(event.kind()).as_str().unwrap_or_default(), event.items().join(" ")),
    }
}
