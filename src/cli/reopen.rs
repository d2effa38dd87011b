//! `reopen`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_transition,
    selector_args::SelectorArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{ReopenRequest, reopen_package},
    util::Result,
};

#[derive(Args)]
pub struct ReopenArgs {
    /// The package
    wp: String,
    /// The reason, which the next holder sees
    #[arg(long, required_unless_present = "reason_file", group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl ReopenArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = ReopenRequest {
            selector: self.selector.to_selector()?,
            package: self.wp,
            reason: self.reason_file.read_reason(self.reason)?.unwrap_or_default(),
        };
        Ok(print_transition(output, &reopen_package(&open_project()?, &request)?))
    }
}
