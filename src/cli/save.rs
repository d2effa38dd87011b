//! `save`.

use clap::Args;

use super::{
    environment::open_project,
    message_args::MessageArgs,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{SaveRequest, SaveResult, save_events},
    util::{Result, text},
};

#[derive(Args)]
pub struct SaveArgs {
    #[command(flatten)]
    commit: MessageArgs,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl SaveArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = SaveRequest { selector: self.selector.to_selector()?, message: self.commit.message };
        Ok(output.print_result(&save_events(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &SaveResult) {
    let event_count = text::format_count(result.event_ids.len(), "event");
    page.line(match result.commit {
        Some(commit) => format!("Saved {event_count} on {} as {}", result.branch, commit.to_short_hex()),
        None => format!("Nothing to save: {} has every event", result.branch),
    });
    page.next_command(&result.next);
}
