//! `validate`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{ValidateRequest, validate_project},
    util::{Result, text},
};

#[derive(Args)]
pub struct ValidateArgs {
    /// Also check that no log has lost an event since this revision
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl ValidateArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = ValidateRequest { mission: self.selector.mission, base_revision: self.base };
        Ok(output.print_result(&validate_project(&open_project()?, &request)?, |page, result| {
            page.warnings(&result.warnings)
                .line(format!("No errors in {}", text::format_count(result.missions, "mission")));
        }))
    }
}
