//! Finding out which hook made a git command fail. Git reports that only in its Trace2 output.

use std::{collections::HashMap, path::Path};

use serde::Deserialize;
use tempfile::NamedTempFile;

use super::GitCommand;
use crate::util::{Error, ErrorCode, IoContext, Result, fs};

/// The fields that we read from a line of git's Trace2 event format.
#[derive(Deserialize)]
struct TraceEvent {
    /// Identifies the git process.
    sid: String,
    child_id: Option<u64>,
    hook_name: Option<String>,
    code: Option<i64>,
}

/// The trace of one git command.
pub(super) struct HookTrace(NamedTempFile);

impl HookTrace {
    /// Creates an empty trace in `directory`.
    pub fn new(directory: &Path) -> Result<Self> {
        NamedTempFile::new_in(directory).map(Self).with_path_context("write to", directory)
    }

    /// Makes `git` write to this trace.
    pub fn attach(&self, git: GitCommand) -> GitCommand {
        git.env("GIT_TRACE2_EVENT", self.0.path())
    }

    /// Finds the first hook of the traced command that exited with a nonzero status.
    pub fn find_failed_hook(&self) -> Result<Option<String>> {
        let trace = fs::read_file(self.0.path())?.unwrap_or_default();
        // A line that is not UTF-8 has a path or an argument in another encoding.
        let trace = String::from_utf8_lossy(&trace);
        let mut events = trace.lines().filter_map(|line| serde_json::from_str::<TraceEvent>(line).ok());
        let Some(first_event) = events.next() else { return Ok(None) };
        let mut hook_by_child_id = HashMap::new();
        // The git processes that a hook starts write to the same file.
        for event in events.filter(|event| event.sid == first_event.sid) {
            if let Some(name) = event.hook_name {
                hook_by_child_id.insert(event.child_id, name);
            } else if event.code.is_some_and(|code| code != 0)
                && let Some(name) = hook_by_child_id.remove(&event.child_id)
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

/// Runs the `git commit` command `git` in the checkout that has `git_dir`. The error names the hook that rejected it.
pub(super) fn run_commit(git: GitCommand, git_dir: &Path) -> Result<()> {
    let trace = HookTrace::new(git_dir)?;
    let Err(cause) = trace.attach(git).run() else { return Ok(()) };
    let error = Error::new(ErrorCode::CommitRefused, cause.to_string(), cause.hint());
    let Some(hook) = trace.find_failed_hook()? else { return Err(error) };
    let hint = match hook.as_str() {
        "commit-msg" => "The commit-msg hook rejected the message. Give another with --message, or set \
            commits.subject_format or commits.signoff in .kittify/config.yaml."
            .into(),
        name => format!("Fix what the {name} hook reports, then run the command again."),
    };
    Err(error.with_hint(hint).with_detail("hook", hook))
}
