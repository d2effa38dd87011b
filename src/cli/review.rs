//! `review`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_workspace_result,
    selector_args::PackageArgs,
};
use crate::{
    commands::{ReviewRequest, review_in_any_mission, review_package},
    util::Result,
};

#[derive(Args)]
pub struct ReviewArgs {
    /// Choose among all unfinished missions, by priority and then age
    #[arg(long, conflicts_with_all = ["wp", "mission", "context"])]
    any_mission: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl ReviewArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = ReviewRequest { subject: self.package.to_request()?, max_patch_bytes: None };
        let review = if self.any_mission { review_in_any_mission } else { review_package };
        Ok(print_workspace_result(output, &review(&open_project()?, &request)?))
    }
}
