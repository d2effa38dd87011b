//! `move`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_transition,
    selector_args::SelectorArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{MoveRequest, move_package},
    events::Lane,
    util::Result,
};

#[derive(Args)]
pub struct MoveArgs {
    /// The package
    wp: String,
    /// The new lane
    #[arg(long, value_name = "LANE")]
    to: Lane,
    /// The reason
    #[arg(long, group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// Bypass the lane table and the guards; the event records this
    #[arg(long, requires = "reason_source")]
    force: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl MoveArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = MoveRequest {
            selector: self.selector.to_selector()?,
            package: self.wp,
            to: self.to,
            reason: self.reason_file.read_reason(self.reason)?,
            is_forced: self.force,
        };
        Ok(print_transition(output, &move_package(&open_project()?, &request)?))
    }
}
