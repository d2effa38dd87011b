//! The per-clone setup: git hooks and the merge driver. It modifies no file of a checkout.

use super::{git_hooks, merge_driver};
use crate::{
    project::Project,
    util::{Diagnostic, Result},
};

/// Installs or repairs the merge driver and the hooks.
pub fn install_git_integration(project: &Project) -> Result<()> {
    merge_driver::install_driver(project)?;
    git_hooks::install_hooks(project)
}

/// Reverts [`install_git_integration`].
pub fn remove_git_integration(project: &Project) -> Result<()> {
    git_hooks::remove_hooks(project)?;
    merge_driver::remove_driver(project)
}

/// Reports what [`install_git_integration`] would repair.
pub fn check_git_integration(project: &Project) -> Vec<Diagnostic> {
    let results = [git_hooks::check_hooks(project), merge_driver::check_driver(project)];
    results.into_iter().filter_map(|result| result.unwrap_or_else(|error| Some(error.into()))).collect()
}
