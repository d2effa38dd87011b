//! `diff`.

use std::{io, io::IsTerminal};

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::PackageArgs,
};
use crate::{
    commands::{DiffRequest, diff_package},
    util::Result,
};

/// The status with which a shell reports SIGPIPE.
const BROKEN_PIPE_STATUS: i32 = 141;

#[derive(Args)]
pub struct DiffArgs {
    /// Show only the changes since the last rejection
    #[arg(long)]
    since_rejection: bool,
    /// Show only the number of changed lines of each file
    #[arg(long)]
    stat: bool,
    /// Show only the names of the files
    #[arg(long)]
    name_only: bool,
    #[command(flatten)]
    package: PackageArgs,
}

impl DiffArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let request = DiffRequest {
            subject: self.package.to_request()?,
            is_since_rejection: self.since_rejection,
            includes_patch: output.is_json,
        };
        let result = diff_package(&project, &request)?;
        if output.is_json {
            return Ok(output.print_result(&result, |_, _| {}));
        }
        let mut options = Vec::new();
        if self.stat {
            options.push("--stat");
        }
        if self.name_only {
            options.push("--name-only");
        }
        // Git passes on any control characters in files and their names. Only a pipe needs those exact bytes.
        if io::stdout().is_terminal() {
            options.push("--no-color");
            let patch = result.build_git_command(&project.repo, &options)?.read_text()?;
            StyledText::default().patch(&patch).print_with_pager(&project.repo);
            return Ok(ExitStatus::Success);
        }
        // A signal means that the reader closed the pipe, which is no failure.
        Ok(match result.build_git_command(&project.repo, &options)?.run_attached()?.code() {
            None | Some(0 | BROKEN_PIPE_STATUS) => ExitStatus::Success,
            Some(_) => ExitStatus::Failure,
        })
    }
}
