//! The hint for an agent whose sandbox allows edits to files but not to `.git`.

use std::path::{Path, PathBuf};

use super::find_harness;
use crate::{
    project::Project,
    util::{Error, ErrorCode, Hint, shell},
};

/// The environment variables that identify a harness to its child processes, each with the harness's key.
const HARNESS_VARIABLES: [(&str, &str); 5] = [
    ("CODEX_SANDBOX", "codex"),
    ("CODEX_SANDBOX_NETWORK_DISABLED", "codex"),
    ("CODEX_THREAD_ID", "codex"),
    ("CLAUDECODE", "claude"),
    ("GEMINI_CLI", "gemini"),
];

/// Replaces the hint of `error` with one for the agent's harness, if the cause is an unwritable git directory.
///
/// `agent` is the command's actor, if any. Git reports its failures only as localized text, so for those
/// the directory is probed with a write.
pub fn add_sandbox_hint(error: Error, cwd: &Path, agent: Option<&str>) -> Error {
    let denied_path = error.get_detail("denied").and_then(|path| path.as_str()).map(PathBuf::from);
    if denied_path.is_none() && !matches!(error.code(), ErrorCode::Git | ErrorCode::CommitRefused) {
        return error;
    }
    let Ok(project) = Project::discover(cwd) else { return error };
    let common_dir = project.repo.common_dir();
    let is_git_dir_unwritable = match denied_path {
        Some(path) => path.starts_with(common_dir),
        None => [common_dir, project.repo.git_dir()].iter().any(|directory| tempfile::tempfile_in(directory).is_err()),
    };
    if !is_git_dir_unwritable {
        return error;
    }
    error.with_hint(build_hint(agent, common_dir)).with_detail("unwritable_git_dir", common_dir)
}

fn build_hint(agent: Option<&str>, common_dir: &Path) -> Hint {
    const INSTRUCTION: &str = "Ask for approval to run this command outside the sandbox, \
        or ask the user to add git kitty's MCP server, which has equivalent tools";
    let actor_tool = agent.and_then(|agent| agent.split(':').next());
    let environment_tool =
        HARNESS_VARIABLES.iter().find(|(name, _)| std::env::var_os(name).is_some()).map(|(_, key)| *key);
    match actor_tool.into_iter().chain(environment_tool).find_map(find_harness).map(|harness| harness.key) {
        Some("codex") => Hint::new(
            format!("Codex's sandbox keeps .git read-only. {INSTRUCTION}"),
            "codex mcp add git-kitty -- git kitty mcp",
        ),
        Some("claude") => Hint::new(
            format!("Claude Code's sandbox protects parts of .git. {INSTRUCTION}"),
            "claude mcp add git-kitty -- git kitty mcp",
        ),
        Some("gemini") => Hint::new(INSTRUCTION, "gemini mcp add git-kitty git kitty mcp"),
        _ => Hint::from(format!(
            "git kitty must write to {}. Give this user access to it. In an agent's sandbox, ask for approval to run \
             the command outside it, or ask the user to add `git kitty mcp` as an MCP server.",
            shell::quote(common_dir.display())
        )),
    }
}
