//! `check`.

use clap::Args;

use super::{
    environment::open_project,
    output::{DIM, ExitStatus, Output, StyledText},
    result_views::{render_kept_items, render_saved_files},
    selector_args::PackageArgs,
};
use crate::{
    commands::{CheckRequest, CheckResult, run_check},
    util::Result,
};

#[derive(Args)]
pub struct CheckArgs {
    /// Check the trial merge of all approved packages
    #[arg(long, conflicts_with = "wp")]
    merged: bool,
    /// Run the command even if these files have a cached result
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl CheckArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request =
            CheckRequest { subject: self.package.to_request()?, is_merged: self.merged, ignores_cache: self.no_cache };
        let result = run_check(&open_project()?, &request)?;
        output.print_result(&result, render_result);
        Ok(if result.passed { ExitStatus::Success } else { ExitStatus::Failure })
    }
}

fn render_result(page: &mut StyledText, result: &CheckResult) {
    let record = result.record;
    if let Some(log_tail) = &result.log_tail {
        page.line(log_tail).line("");
    }
    let subject = match result.work_package {
        Some(package) => format!("{} at {}", package.code, record.commit.to_short_hex()),
        None => "the merged packages".into(),
    };
    page.plain(format!("The check of {subject} {}", record.status.describe()));
    if result.cached {
        page.styled(DIM, " (cached; --no-cache runs it again)").line("");
    } else {
        page.styled(DIM, format!(" ({:.1} s)", record.duration_ms as f64 / 1000.0)).line("");
    }
    if result.flaky {
        page.line("The check is flaky: it has both passed and failed on these files");
    }
    page.line(format!("Log: {}", result.log_path.display()));
    render_saved_files(page, &result.saved);
    render_kept_items(page, &result.kept);
    page.warnings(&result.warnings).next_command(&result.next);
}
