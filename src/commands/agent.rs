//! `agent add`, `agent remove` and `agent list`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    harness::{self, ChangeSet, Harness, HarnessStatus},
    install::{self, CheckoutChanges},
    project::{METADATA_FILE, Project},
    util::{Diagnostic, Error, ErrorCode, Hint, LockName, Result, text},
};

/// The parameters of [`add_agents`] and [`remove_agents`].
#[derive(Debug)]
pub struct AgentChangeRequest {
    /// The keys or display names of the harnesses.
    pub names: Vec<String>,
}

/// The result of `agent add` and `agent remove`.
pub type AgentChangeResult = CheckoutChanges;

/// The result of `agent list`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AgentListResult {
    /// Every supported harness, with its state in this checkout.
    pub agents: Vec<HarnessStatus>,
}

/// Adds harnesses to the project and writes their files, including any that were deleted.
pub fn add_agents(project: &Project, request: &AgentChangeRequest) -> Result<AgentChangeResult> {
    update_agents(project, request, "add", harness::generate_files)
}

/// Removes harnesses from the project, with those of their files that no other harness needs.
pub fn remove_agents(project: &Project, request: &AgentChangeRequest) -> Result<AgentChangeResult> {
    update_agents(project, request, "remove", harness::remove_harnesses)
}

/// Lists the supported harnesses.
pub fn list_agents(project: &Project) -> Result<AgentListResult> {
    let change_set = ChangeSet::new(project.current_source()?);
    Ok(AgentListResult { agents: harness::list_harness_statuses(&change_set, &project.repo.require_checkout()?.root)? })
}

fn update_agents(
    project: &Project,
    request: &AgentChangeRequest,
    subcommand: &str,
    record_changes: impl FnOnce(&mut ChangeSet<'_>, &[&Harness]) -> Result<Vec<Diagnostic>>,
) -> Result<AgentChangeResult> {
    let harnesses = harness::resolve_harnesses(&request.names)?;
    let keys = text::join(harnesses.iter().map(|harness| harness.key), " ");
    install::require_unbound_checkout(project, &format!("agent {subcommand} {keys}"))?;
    let _lock_guard = project.acquire_lock(LockName::Install)?;
    let mut change_set = ChangeSet::new(project.current_source()?);
    if change_set.read_file(METADATA_FILE)?.is_none() {
        let hint =
            Hint::new("Switch to a branch that has it", format!("git log --all --source --oneline -- {METADATA_FILE}"));
        return Err(Error::new(ErrorCode::NotInitialized, format!("this branch has no {METADATA_FILE}"), hint));
    }
    let warnings = record_changes(&mut change_set, &harnesses)?;
    CheckoutChanges::apply(project, &change_set, warnings, &[], &format!("chore(kitty): {subcommand} {keys}"))
}
