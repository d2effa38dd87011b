//! `accept`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{AcceptRequest, AcceptResult, accept_mission},
    util::{Result, text},
};

#[derive(Args)]
pub struct AcceptArgs {
    /// Check only the approved packages whose dependencies land or have landed
    #[arg(long)]
    ready: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl AcceptArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = AcceptRequest { selector: self.selector.to_selector()?, only_ready: self.ready };
        Ok(output.print_result(&accept_mission(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, AcceptResult { preflight, mission, next }: &AcceptResult) {
    if !preflight.reconciled.is_empty() {
        let codes = text::format_truncated_list(&preflight.reconciled);
        page.line(format!("Found in {} already: {codes}", mission.target_branch));
    }
    if preflight.order.is_empty() {
        page.line(format!("{} has nothing to land", mission.slug));
    } else {
        let codes = text::format_truncated_list(&preflight.order);
        page.line(format!("{} may land on {}: {codes}", mission.slug, mission.target_branch))
            .warnings(&preflight.warnings);
    }
    page.next_command(next);
}
