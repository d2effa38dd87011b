//! `dispatch`, its alias `advise`, and `ask`.

use clap::Args;

use super::{
    environment::open_project,
    output::{BOLD, ExitStatus, Output},
};
use crate::{
    commands::{self, DispatchRequest},
    util::Result,
};

#[derive(Args)]
pub struct DispatchArgs {
    /// The task, in natural language
    #[arg(required = true)]
    request: Vec<String>,
    /// Use this profile
    #[arg(long, value_name = "ID")]
    profile: Option<String>,
}

impl DispatchArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = DispatchRequest { text: self.request.join(" "), profile_id: self.profile };
        Ok(output.print_result(&commands::dispatch_request(&open_project()?, &request)?, |page, result| {
            page.styled(BOLD, &result.profile_id).line(format!(", to {}: {}.\n", result.action, result.reason));
            page.line(&result.rules_text).next_command(&result.command);
        }))
    }
}

#[derive(Args)]
pub struct AskArgs {
    /// The profile's id
    profile: String,
    /// The task, in natural language
    #[arg(required = true)]
    request: Vec<String>,
}

impl AskArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        DispatchArgs { request: self.request, profile: Some(self.profile) }.run(output)
    }
}
