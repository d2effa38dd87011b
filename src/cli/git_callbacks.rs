//! The hooks and the merge driver, which git calls. They follow git's conventions for output and exit status.

use std::path::PathBuf;

use clap::Subcommand;

use super::{
    environment::{current_dir, read_stdin},
    output::{ExitStatus, Output, StyledText},
};
use crate::{
    commands::{HookRequest, merge_log_files, run_hook_check},
    project::Project,
    util::{Error, catch_panic},
};

const TEXT_OUTPUT: Output = Output { is_json: false };

#[derive(Subcommand)]
pub enum HookArgs {
    /// Check the commit that is about to be made
    PreCommit,
    /// Check the commits that are about to be pushed
    PrePush {
        /// The remote's name and URL, which git passes
        remote: Vec<String>,
    },
}

impl HookArgs {
    /// An error or a panic of ours is only a warning: git must keep working, and `submit` and `merge` check again.
    pub fn run(self) -> ExitStatus {
        let operation = if matches!(self, Self::PreCommit) { "commit" } else { "push" };
        let result = catch_panic(|| {
            let request = match self {
                Self::PreCommit => HookRequest::PreCommit,
                Self::PrePush { .. } => HookRequest::PrePush(read_stdin()?),
            };
            run_hook_check(&Project::discover(&current_dir()?)?, &request)
        });
        match result.as_deref() {
            Ok([]) => ExitStatus::Success,
            Ok(violations) => {
                let headline = format!("git kitty rejects this {operation}");
                TEXT_OUTPUT.print_error(&Error::from_diagnostics(violations[0].code, headline, violations))
            }
            Err(error) => {
                StyledText::default()
                    .line(format!("warning: git kitty could not check this {operation}: {error}"))
                    .print_to_stderr();
                ExitStatus::Success
            }
        }
    }
}

/// Runs `git-kitty-merge-driver BASE OURS THEIRS [PATH]`.
pub fn run_merge_driver() -> std::process::ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let exit_status = match &paths[..] {
        [_base_path, our_path, their_path, ..] => match catch_panic(|| merge_log_files(our_path, their_path)) {
            Ok(()) => ExitStatus::Success,
            Err(error) => TEXT_OUTPUT.print_error(&error),
        },
        _ => {
            let usage =
                "usage: git-kitty-merge-driver BASE OURS THEIRS [PATH]\nGit runs this; `git kitty init` sets it up.";
            StyledText::default().line(usage).print_to_stderr();
            ExitStatus::Usage
        }
    };
    (exit_status as u8).into()
}
