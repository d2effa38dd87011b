//! `tasks`.

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_planning_result,
    selector_args::SelectorArgs,
};
use crate::{commands::scaffold_tasks, util::Result};

pub fn run_tasks(arguments: SelectorArgs, output: Output) -> Result<ExitStatus> {
    Ok(print_planning_result(output, &scaffold_tasks(&open_project()?, &arguments.to_selector()?)?))
}
