//! What git calls: the pre-commit and pre-push hooks, and the merge driver for event logs.

use std::{io, path::Path};

use crate::{
    events::log_format,
    policy::{check_pushed_commits, check_staged_commit},
    project::Project,
    util::{Diagnostic, IoContext, Result, fs},
};

/// A git hook.
#[derive(Debug, Clone)]
pub enum HookRequest {
    /// The pre-commit hook.
    PreCommit,
    /// The pre-push hook, with its standard input.
    PrePush(String),
}

/// Returns the violations for which git should stop. It works under any schema version.
pub fn run_hook_check(project: &Project, request: &HookRequest) -> Result<Vec<Diagnostic>> {
    match request {
        HookRequest::PreCommit => check_staged_commit(project),
        HookRequest::PrePush(input) => check_pushed_commits(project, input),
    }
}

/// Replaces the log at `our_path` with its union with the log at `their_path`.
///
/// The merge base is irrelevant: a log is append-only, so no line of either side may be dropped.
pub fn merge_log_files(our_path: &Path, their_path: &Path) -> Result<()> {
    let read_log = |path: &Path| {
        let bytes = fs::read_file(path)?.ok_or(io::ErrorKind::NotFound.into()).with_path_context("read", path);
        bytes.map(log_format::decode_owned_log)
    };
    fs::write_file(our_path, log_format::merge_logs(&[&read_log(our_path)?, &read_log(their_path)?]))
}
