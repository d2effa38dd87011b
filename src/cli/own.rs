//! `own`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_package_summary,
    selector_args::PackageOptionArgs,
    text_input::ReasonFileArgs,
};
use crate::{
    commands::{OwnRequest, change_ownership},
    util::Result,
};

#[derive(Args)]
pub struct OwnArgs {
    /// The patterns, relative to the repository root
    #[arg(required = true, value_name = "PATTERN")]
    patterns: Vec<String>,
    /// The reason, which the reviewer sees
    #[arg(long, required_unless_present_any = ["release", "reason_file"], group = "reason_source")]
    reason: Option<String>,
    #[command(flatten)]
    reason_file: ReasonFileArgs,
    /// Release the patterns
    #[arg(long)]
    release: bool,
    #[command(flatten)]
    package: PackageOptionArgs,
}

impl OwnArgs {
    pub fn run(mut self, output: Output) -> Result<ExitStatus> {
        let subject = self.package.to_request(&mut self.patterns)?;
        let summary = format!("{} owns {}", if self.release { "no longer" } else { "now" }, self.patterns.join(", "));
        let request = OwnRequest {
            subject,
            patterns: self.patterns,
            reason: self.reason_file.read_reason(self.reason)?,
            is_release: self.release,
        };
        Ok(print_package_summary(output, &change_ownership(&open_project()?, &request)?, &summary))
    }
}
