//! Fetching and pushing. Credential prompts are disabled unless standard input is a terminal.

use std::io::IsTerminal;

use super::{GitCommand, Oid, Repo, hook_trace::HookTrace};
use crate::util::{Error, ErrorCode, Hint, KittyCommand, Result, text};

/// What a push sends, which decides whether the user's settings for pushes apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PushContent {
    /// The target branch. Only this push moves a remote-tracking ref.
    Target,
    /// Events, and commits of packages.
    Code,
    /// Like `Code`, after the pre-push hook has accepted the same commits of packages.
    VerifiedCode,
    /// Events alone. The pre-push hook, push signing and submodule settings do not apply.
    Events,
}

/// The stage at which a push failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PushFailureCause {
    /// The user's pre-push hook failed.
    Hook,
    /// The pre-push hook accepted the update, and the remote rejected it.
    Remote,
    /// The connection failed, or git did not send the update because it is not a fast-forward.
    Other,
}

/// A push that git ran and that failed.
#[derive(Debug)]
pub struct PushFailure {
    /// The stage at which it failed.
    pub cause: PushFailureCause,
    /// The error, with git's output.
    pub error: Error,
}

impl Repo {
    fn build_network_command(&self, args: &[&str]) -> GitCommand {
        let mut git = self.git(args);
        if !std::io::stdin().is_terminal() {
            git = git.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
            let has_ssh_variable = ["GIT_SSH_COMMAND", "GIT_SSH"].iter().any(|name| std::env::var_os(name).is_some());
            if !has_ssh_variable && self.get_config("core.sshCommand").is_none() {
                git = git.env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes");
            }
        }
        git
    }

    /// Fetches `refspecs`, whose destinations are under `refs/kitty/`, and prunes those destinations.
    ///
    /// No other ref is updated, and no hook runs. The caller holds the fetch lock.
    pub fn fetch_refspecs(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        let git = self
            .build_network_command(&["-c", "core.filesRefLockTimeout=2000", "-c", "core.hooksPath=/dev/null", "fetch"])
            .args(["--quiet", "--no-tags", "--prune", "--no-prune-tags", "--no-write-fetch-head", "--no-auto-gc"])
            .args(["--refmap=", "--no-recurse-submodules", "--stdin", "--", remote]);
        git.stdin(text::join(refspecs, "\n") + "\n").run().map_err(|cause| {
            let hint = Hint::new("When the remote is reachable again", KittyCommand::new("sync"));
            Error::new(ErrorCode::RemoteUnreachable, format!("cannot reach {remote}: {cause}"), hint)
        })
    }

    /// Builds a push of one of our own refs, `ref_name`, that moves no remote-tracking ref.
    fn build_untracked_push(&self, remote: &str, ref_name: &str) -> GitCommand {
        let mut git = self.build_network_command(&[]);
        if ref_name.starts_with("refs/heads/") {
            // Git applies a negative refspec to a push only if a positive one names the same ref exactly.
            for refspec in [ref_name.to_owned(), format!("^{ref_name}")] {
                git = git.arg("-c").arg(format!("remote.{remote}.fetch={refspec}"));
            }
        }
        git.arg("push")
    }

    /// Fast-forwards `ref_name` on `remote` to `commit`. Returns `None` on success.
    pub fn push_ref(
        &self,
        remote: &str,
        commit: Oid,
        ref_name: &str,
        content: PushContent,
    ) -> Result<Option<PushFailure>> {
        let mut git = match content {
            PushContent::Target => self.build_network_command(&["push"]),
            _ => self.build_untracked_push(remote, ref_name),
        };
        let mut hook_trace = None;
        match content {
            PushContent::Events => git = git.args(["--no-verify", "--no-signed", "--no-recurse-submodules"]),
            PushContent::VerifiedCode => git = git.arg("--no-verify"),
            PushContent::Target | PushContent::Code => {
                git = hook_trace.insert(HookTrace::new(&self.state_directory())?).attach(git);
            }
        }
        let refspec = format!("{commit}:{ref_name}");
        git = git.args(["--quiet", "--porcelain", "--no-follow-tags", "--", remote, &refspec]);
        let mut output = git.output()?;
        if output.status.success() {
            return Ok(None);
        }
        let report = String::from_utf8_lossy(&output.stdout);
        let cause = if let Some(trace) = hook_trace
            && trace.find_failed_hook()?.as_deref() == Some("pre-push")
        {
            PushFailureCause::Hook
        } else if report.contains(&format!("!\t{refspec}\t[remote rejected]")) {
            PushFailureCause::Remote
        } else {
            PushFailureCause::Other
        };
        // The porcelain format ends with "Done" even after a failure.
        output.stdout = report.trim_end_matches("Done\n").replace('\t', " ").into_bytes();
        Ok(Some(PushFailure { cause, error: git.build_error(&output) }))
    }

    /// Deletes `ref_name` on `remote` if it still points to `commit`.
    pub fn delete_remote_ref(&self, remote: &str, ref_name: &str, commit: Oid) -> Result<()> {
        self.build_untracked_push(remote, ref_name)
            .args(["--quiet", "--no-verify", "--no-follow-tags"])
            .args([&format!("--force-with-lease={ref_name}:{commit}"), "--", remote, &format!(":{ref_name}")])
            .run()
    }
}
