//! `owner`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{OwnerRequest, OwnerResult, look_up_owners},
    util::Result,
};

#[derive(Args)]
pub struct OwnerArgs {
    /// The paths, which need not exist
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl OwnerArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = OwnerRequest { selector: self.selector.to_selector()?, paths: self.paths };
        Ok(output.print_result(&look_up_owners(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &OwnerResult) {
    for ownership in &result.paths {
        let mut owners: Vec<_> = ownership.owners.iter().map(ToString::to_string).collect();
        owners
            .extend(ownership.other_owners.iter().map(|owner| format!("{} of {}", owner.work_package, owner.mission)));
        if ownership.shared {
            owners.push("shared".into());
        }
        page.line(format!(
            "{}: {}",
            ownership.path,
            if owners.is_empty() { "nobody".into() } else { owners.join(", ") }
        ));
    }
}
