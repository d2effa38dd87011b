//! `refresh`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::PackageArgs,
};
use crate::{
    commands::{RefreshRequest, RefreshResult, refresh_package},
    util::{Result, shell, text},
};

#[derive(Args)]
pub struct RefreshArgs {
    #[command(flatten)]
    package: PackageArgs,
    /// Also merge this approved package, which then lands first; repeat it for several
    #[arg(long = "with", value_name = "WP", value_delimiter = ',')]
    partners: Vec<String>,
}

impl RefreshArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = RefreshRequest { subject: self.package.to_request()?, partners: self.partners };
        let result = refresh_package(&open_project()?, &request)?;
        output.print_result(&result, render_result);
        Ok(if result.conflicts.is_empty() { ExitStatus::Success } else { ExitStatus::Paused })
    }
}

fn render_result(page: &mut StyledText, result: &RefreshResult) {
    let code = result.transition.work_package.code;
    if !result.moved {
        page.line(format!("{code} is on the current base already"));
    } else if result.conflicts.is_empty() {
        page.line(format!("{code} is on its new base"));
    } else {
        page.line(format!("{code} conflicts with its new base in: {}", result.conflicts.join(", ")));
        page.line(format!(
            "Resolve them in {}, then `git add` them and `git commit`.",
            shell::quote(result.workspace.display())
        ));
    }
    if !result.partners.is_empty() {
        page.line(format!("Its base contains {}, so it lands later", text::format_truncated_list(&result.partners)));
    }
    if !result.removed_partners.is_empty() {
        let codes = text::format_truncated_list(&result.removed_partners);
        page.line(format!("No longer approved, and removed from its base: {codes}"));
    }
    page.warnings(&result.transition.warnings).next_command(&result.transition.next);
}
