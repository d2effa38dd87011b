//! Chooses between in-place hooks and forwarding hooks.

use std::path::PathBuf;

use super::{forward, in_place};
use crate::{
    project::Project,
    util::{Diagnostic, ErrorCode, Hint, KittyCommand, LockName, Result},
};

/// Installs or repairs the hooks. It is cheap if they are current, and safe to call concurrently.
pub fn install_hooks(project: &Project) -> Result<()> {
    if find_outdated_path(project)?.is_none() {
        return Ok(());
    }
    let _lock_guard = project.acquire_lock(LockName::Hooks)?;
    if let Some(user_directory) = find_custom_hooks_directory(project) {
        return forward::install_forwarders(project, &user_directory);
    }
    forward::remove_forwarders(project)?;
    in_place::install_scripts(project)
}

/// Reports what [`install_hooks`] would repair.
pub fn check_hooks(project: &Project) -> Result<Option<Diagnostic>> {
    Ok(find_outdated_path(project)?.map(|path| {
        let message = format!("git kitty's hooks are missing or out of date at {}", path.display());
        let hint = Hint::new("Repair them; your own hooks keep running", KittyCommand::new("doctor").flag("fix"));
        Diagnostic::new(ErrorCode::NotWired, message, hint)
    }))
}

/// Removes our hooks and restores the user's.
pub fn remove_hooks(project: &Project) -> Result<()> {
    let _lock_guard = project.acquire_lock(LockName::Hooks)?;
    forward::remove_forwarders(project)?;
    in_place::remove_scripts(project)
}

/// Returns the directory of the user's hooks, unless it is git's default. The path may be relative.
pub fn find_custom_hooks_directory(project: &Project) -> Option<PathBuf> {
    let default_directory = in_place::get_hooks_directory(project);
    let configured_directory = project
        .repo
        .get_config_paths("core.hooksPath")
        .into_iter()
        .rfind(|path| !forward::is_forwarder_directory(path))
        // A relative `.git/hooks` is custom too: it does not exist in a linked worktree.
        .filter(|path| path.is_relative() || !dunce::canonicalize(path).is_ok_and(|path| path == default_directory));
    configured_directory.or_else(|| default_directory.is_symlink().then_some(default_directory))
}

/// Returns the first path that [`install_hooks`] would change.
fn find_outdated_path(project: &Project) -> Result<Option<PathBuf>> {
    match find_custom_hooks_directory(project) {
        Some(user_directory) => forward::find_outdated_path(project, &user_directory),
        None if forward::is_installed(project) => Ok(Some(forward::get_forwarder_directory(project))),
        None => in_place::find_outdated_path(project),
    }
}
