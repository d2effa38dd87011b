//! `plan`.

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_planning_result,
    selector_args::SelectorArgs,
};
use crate::{commands::scaffold_plan, util::Result};

pub fn run_plan(arguments: SelectorArgs, output: Output) -> Result<ExitStatus> {
    Ok(print_planning_result(output, &scaffold_plan(&open_project()?, &arguments.to_selector()?)?))
}
