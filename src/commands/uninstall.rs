//! `uninstall`: removes the hooks, the merge driver and the agent files.

use crate::{
    harness::{self, ChangeSet},
    install::{self, CheckoutChanges},
    project::Project,
    util::{Diagnostic, ErrorCode, Hint, LockName, Result, shell, time::Timestamp},
    worktree::{CleanupReport, delete_idle_slots, read_slots},
};

/// The result of `uninstall`.
pub type UninstallResult = CheckoutChanges;

/// Reverts `init`, and deletes the idle slots. Specs, events, branches and worktrees in use are kept.
pub fn uninstall_project(project: &Project) -> Result<UninstallResult> {
    if project.repo.root().is_none() {
        install::remove_git_integration(project)?;
        return Ok(CheckoutChanges { warnings: empty_pool(project)?, ..CheckoutChanges::default() });
    }
    install::require_unbound_checkout(project, "uninstall")?;
    let _lock_guard = project.acquire_lock(LockName::Install)?;
    let mut change_set = ChangeSet::new(project.current_source()?);
    let mut warnings = harness::remove_generated_files(&mut change_set)?;
    warnings.extend(empty_pool(project)?);
    install::remove_git_integration(project)?;
    CheckoutChanges::apply(project, &change_set, warnings, &[], "chore(kitty): remove the agent files")
}

/// Deletes the idle slots. Returns a warning for each slot that stays, and for the files that were saved.
fn empty_pool(project: &Project) -> Result<Vec<Diagnostic>> {
    let mut report = CleanupReport::default();
    delete_idle_slots(project, Timestamp::MAX, &mut report)?;
    let mut warnings = Vec::new();
    for slot in read_slots(project)? {
        let message = format!("the slot {} is kept, because it is leased or has been edited", slot.path.display());
        let remove = format!("git worktree remove {}", shell::quote(slot.path.display()));
        warnings.push(Diagnostic::new(
            ErrorCode::DirtyWorktree,
            message,
            Hint::new("Copy what you need, then", remove),
        ));
    }
    for saved in report.saved {
        warnings.push(Diagnostic::new(ErrorCode::DirtyWorktree, "an idle slot had ignored files", saved.describe()));
    }
    Ok(warnings)
}
