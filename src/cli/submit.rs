//! `submit`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_transition,
    selector_args::PackageArgs,
};
use crate::{
    commands::{SubmitRequest, submit_package},
    util::Result,
};

#[derive(Args)]
pub struct SubmitArgs {
    /// Mark every subtask as done
    #[arg(long)]
    subtasks_done: bool,
    /// Submit a package that changes no file, because it only verifies or investigates
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl SubmitArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = SubmitRequest {
            subject: self.package.to_request()?,
            finishes_subtasks: self.subtasks_done,
            allows_empty: self.allow_empty,
        };
        Ok(print_transition(output, &submit_package(&open_project()?, &request)?))
    }
}
