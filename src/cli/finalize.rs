//! `finalize`.

use clap::Args;

use super::{
    environment::open_project,
    message_args::MessageArgs,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{FinalizeRequest, FinalizeResult, finalize_plan},
    store::MissionSummary,
    util::{Result, text},
};

#[derive(Args)]
pub struct FinalizeArgs {
    #[command(flatten)]
    commit: MessageArgs,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl FinalizeArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = FinalizeRequest { selector: self.selector.to_selector()?, message: self.commit.message };
        Ok(output.print_result(&finalize_plan(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &FinalizeResult) {
    let MissionSummary { slug, target_branch, .. } = &result.mission;
    let package_count = text::format_count(result.work_packages.len(), "work package");
    page.line(match result.commit {
        Some(commit) => {
            format!("Committed the plan of {slug} on {target_branch} as {}: {package_count}", commit.to_short_hex())
        }
        None => format!("The plan of {slug} is unchanged: {package_count}"),
    });
    page.warnings(&result.warnings);
    if let Some(publish_command) = &result.publish {
        page.line(format!("Other clones see it once you run: {publish_command}"));
    }
    page.next_command(&result.next);
}
