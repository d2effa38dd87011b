//! `implement`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_workspace_result,
    selector_args::PackageArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{ImplementRequest, implement_in_any_mission, implement_package},
    util::Result,
};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("reason_source").requires("takeover"))]
pub struct ImplementArgs {
    /// Switch this checkout to the package's branch instead of creating a worktree
    #[arg(long)]
    here: bool,
    /// Take the package from its holder, with the files as they are
    #[arg(long, requires = "reason_source")]
    takeover: bool,
    /// Why it is taken over
    #[arg(long, group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// Choose among all unfinished missions, by priority and then age
    #[arg(long, conflicts_with_all = ["wp", "takeover", "mission", "context"])]
    any_mission: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl ImplementArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = ImplementRequest {
            subject: self.package.to_request()?,
            is_in_place: self.here,
            takeover_reason: self.reason_file.read_reason(self.reason)?,
        };
        let implement = if self.any_mission { implement_in_any_mission } else { implement_package };
        Ok(print_workspace_result(output, &implement(&open_project()?, &request)?))
    }
}
