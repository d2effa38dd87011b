//! `sync`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{SyncRequest, SyncResult, sync_missions},
    util::{KittyCommand, Result, text},
};

#[derive(Args)]
pub struct SyncArgs {
    /// The remote [default: kitty.remote, else origin]
    remote: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl SyncArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = SyncRequest { selector: self.selector.to_selector()?, remote: self.remote };
        Ok(output.print_result(&sync_missions(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &SyncResult) {
    page.line(format!(
        "Synced with {}: {} in, {} out",
        result.remote,
        text::format_count(result.received, "event"),
        result.sent
    ));
    if !result.pruned.is_empty() {
        page.line(format!("Removed the refs of finished missions: {}", text::format_truncated_list(&result.pruned)));
    }
    page.warnings(&result.problems).next_command(KittyCommand::new("next"));
}
