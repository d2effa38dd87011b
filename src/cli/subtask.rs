//! `subtask`.

use clap::Subcommand;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_package_summary,
    selector_args::PackageOptionArgs,
};
use crate::{
    commands::{SubtaskRequest, finish_subtasks},
    util::Result,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum SubtaskArgs {
    /// Mark subtasks as done
    Done {
        /// The subtask ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        package: PackageOptionArgs,
    },
}

impl SubtaskArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let Self::Done { mut ids, package } = self;
        let request = SubtaskRequest { subject: package.to_request(&mut ids)?, ids };
        let result = finish_subtasks(&open_project()?, &request)?;
        Ok(print_package_summary(output, &result, &format!("has {} done", request.ids.join(", "))))
    }
}
