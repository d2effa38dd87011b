//! `approve`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_transition,
    selector_args::PackageArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{ApproveRequest, approve_package, withdraw_approval},
    util::Result,
};

#[derive(Args)]
pub struct ApproveArgs {
    /// A comment for the log
    #[arg(long, alias = "note", group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// The commit that you reviewed [default: the one that you were last shown]
    #[arg(long, value_name = "OID")]
    commit: Option<String>,
    /// Withdraw the approval; the package awaits review again
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl ApproveArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let commit = self.commit.as_deref().map(str::parse).transpose()?;
        let request = ApproveRequest {
            subject: self.package.to_request()?,
            reason: self.reason_file.read_reason(self.reason)?,
            commit,
        };
        let run_command = if self.undo { withdraw_approval } else { approve_package };
        Ok(print_transition(output, &run_command(&open_project()?, &request)?))
    }
}
