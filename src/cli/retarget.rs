//! `retarget`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{RetargetRequest, retarget_mission},
    git::Branch,
    util::Result,
};

#[derive(Args)]
pub struct RetargetArgs {
    /// The new target
    branch: Branch,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl RetargetArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = RetargetRequest { selector: self.selector.to_selector()?, branch: self.branch };
        Ok(output.print_result(&retarget_mission(&open_project()?, &request)?, |page, result| {
            page.line(format!("{} now lands on {}", result.slug, result.target_branch));
            page.warnings(&result.warnings).next_command(&result.next);
        }))
    }
}
