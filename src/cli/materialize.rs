//! `materialize`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{MaterializeRequest, materialize_views},
    project::DERIVED_DIR,
    util::{Result, text},
};

#[derive(Args)]
pub struct MaterializeArgs {
    /// Skip the files that are up to date
    #[arg(long)]
    if_stale: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl MaterializeArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = MaterializeRequest { selector: self.selector.to_selector()?, only_if_stale: self.if_stale };
        Ok(output.print_result(&materialize_views(&open_project()?, &request)?, |page, result| {
            page.line(format!("Wrote {} in {DERIVED_DIR}", text::format_count(result.written.len(), "view")))
                .warnings(&result.problems);
        }))
    }
}
