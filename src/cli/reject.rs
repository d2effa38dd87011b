//! `reject`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_transition,
    selector_args::PackageArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{RejectRequest, reject_package},
    util::Result,
};

#[derive(Args)]
pub struct RejectArgs {
    /// What must change; not needed if comments are open
    #[arg(long, group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// The commit that you reviewed [default: the one that you were last shown]
    #[arg(long, value_name = "OID")]
    commit: Option<String>,
    #[command(flatten)]
    package: PackageArgs,
}

impl RejectArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let commit = self.commit.as_deref().map(str::parse).transpose()?;
        let request = RejectRequest {
            subject: self.package.to_request()?,
            reason: self.reason_file.read_reason(self.reason)?.unwrap_or_default(),
            commit,
        };
        Ok(print_transition(output, &reject_package(&open_project()?, &request)?))
    }
}
