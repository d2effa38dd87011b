//! `specify`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_planning_result,
    selector_args::SelectorArgs,
};
use crate::{
    commands::{SpecifyRequest, specify_mission},
    git::Branch,
    util::Result,
};

#[derive(Args)]
pub struct SpecifyArgs {
    /// The mission's name, in a few words
    #[arg(required = true)]
    name: Vec<String>,
    /// software-dev, research, documentation, or a type that the project defines
    #[arg(long = "type", value_name = "TYPE")]
    mission_type: Option<String>,
    /// The branch to land on [default: the current one]
    #[arg(long, value_name = "BRANCH", conflicts_with = "branch")]
    target: Option<Branch>,
    /// Create this branch, switch to it and land on it
    #[arg(long, value_name = "NEW")]
    branch: Option<Branch>,
    /// The mission's priority; --any-mission prefers a higher one [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl SpecifyArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = SpecifyRequest {
            selector: self.selector.to_selector()?,
            name: self.name.join(" "),
            mission_type: self.mission_type,
            target: self.target,
            new_branch: self.branch,
            priority: self.priority,
        };
        Ok(print_planning_result(output, &specify_mission(&open_project()?, &request)?))
    }
}
