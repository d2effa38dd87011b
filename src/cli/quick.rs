//! `quick`.

use clap::Args;

use super::{
    environment::open_project,
    message_args::MessageArgs,
    output::{ExitStatus, Output},
    result_views::print_workspace_result,
    selector_args::SelectorArgs,
};
use crate::{
    commands::{QuickRequest, start_quick_mission},
    git::Branch,
    util::Result,
};

#[derive(Args)]
pub struct QuickArgs {
    /// What is to be done
    title: String,
    /// The files that the package may modify
    #[arg(long, value_name = "PATTERN", required = true, num_args = 1..)]
    own: Vec<String>,
    /// Create this branch and land on it
    #[arg(long, value_name = "NEW")]
    branch: Option<Branch>,
    /// The branch to start from [default: the current one]
    #[arg(long, value_name = "BASE")]
    from: Option<Branch>,
    /// The mission's priority; --any-mission prefers a higher one [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    #[command(flatten)]
    commit: MessageArgs,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl QuickArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = QuickRequest {
            selector: self.selector.to_selector()?,
            title: self.title,
            owned_files: self.own,
            new_branch: self.branch,
            start_branch: self.from,
            priority: self.priority,
            message: self.commit.message,
        };
        Ok(print_workspace_result(output, &start_quick_mission(&open_project()?, &request)?))
    }
}
