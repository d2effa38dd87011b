//! `gc`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    result_views::{render_kept_items, render_saved_files},
};
use crate::{
    commands::{GcRequest, GcResult, collect_garbage},
    util::{Result, text},
};

#[derive(Args)]
pub struct GcArgs {
    /// List what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Delete saved files, idle slots and logs of any age, not only those older than 30 days
    #[arg(long)]
    now: bool,
}

impl GcArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = GcRequest { is_dry_run: self.dry_run, ignores_age: self.now };
        Ok(output.print_result(&collect_garbage(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, result: &GcResult) {
    let paths = result.deleted_saved.iter().chain(&result.deleted_slots).chain(&result.deleted_logs);
    let mut items: Vec<_> = paths.map(|path| path.display().to_string()).collect();
    for (count, noun) in [(result.context_count, "dead context"), (result.pin_count, "pin")] {
        if count > 0 {
            items.push(text::format_count(count, noun));
        }
    }
    if items.is_empty() {
        page.line("Nothing to delete");
    }
    let verb = if result.dry_run { "Would delete" } else { "Deleted" };
    for item in items {
        page.line(format!("{verb} {item}"));
    }
    render_kept_items(page, &result.kept);
    render_saved_files(page, &result.saved);
    page.warnings(&result.warnings);
}
