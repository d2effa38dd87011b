//! `abandon`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    result_views::render_cleanup,
    selector_args::SelectorArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{AbandonRequest, AbandonResult, abandon_mission},
    util::{Result, text},
};

#[derive(Args)]
pub struct AbandonArgs {
    /// Why the mission is abandoned
    #[arg(long, required_unless_present_any = ["undo", "reason_file"], group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// Resume an abandoned mission
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl AbandonArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = AbandonRequest {
            selector: self.selector.to_selector()?,
            reason: self.reason_file.read_reason(self.reason)?,
            is_undo: self.undo,
        };
        Ok(output.print_result(&abandon_mission(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &AbandonResult) {
    let slug = &result.mission.slug;
    let package_count = text::format_count(result.work_packages.len(), "package");
    if result.mission.abandoned {
        page.line(format!("Abandoned {slug}: {package_count} canceled, every branch kept"));
        render_cleanup(page, &result.cleanup);
        page.warnings(&result.warnings).line(format!("To undo this: {}", result.next));
    } else {
        page.line(format!("Resumed {slug}, with {package_count}"));
        if !result.restored.is_empty() {
            page.line(format!("Restored {}", text::format_count(result.restored.len(), "saved file")));
        }
        page.warnings(&result.warnings).next_command(&result.next);
    }
}
