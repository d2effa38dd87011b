//! `next`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{NextRequest, get_next_step},
    util::{Result, time, time::SignedDuration},
};

#[derive(Args)]
pub struct NextArgs {
    /// Block until there is something to do
    #[arg(long)]
    wait: bool,
    /// Fail after waiting this long, as in 90s or 30m
    #[arg(long, requires = "wait", value_parser = time::parse_duration)]
    timeout: Option<SignedDuration>,
    /// Choose among all unfinished missions, by priority and then age
    #[arg(long, conflicts_with_all = ["mission", "context"])]
    any_mission: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl NextArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let timeout = self.timeout.map(SignedDuration::unsigned_abs);
        let request = NextRequest {
            selector: self.selector.to_selector()?,
            is_any_mission: self.any_mission,
            should_wait: self.wait,
            timeout,
        };
        Ok(output.print_result(&get_next_step(&open_project()?, &request)?, |page, step| {
            page.warnings(&step.warnings).line(&step.reason).next_command(&step.command);
        }))
    }
}
