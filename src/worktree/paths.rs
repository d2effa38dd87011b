//! The locations of worktrees.

use std::path::{Path, PathBuf};

use super::slots::{Lease, find_leased_slot};
use crate::{
    project::{RUNTIME_DIR, WORKTREES_DIR},
    store::{Board, PackageView},
    util::{Result, fs},
};

/// Returns the path of the slot that has `lease`, or else the nested path with `suffix`.
fn build_worktree_path(package: PackageView<'_>, lease: Lease, suffix: &str) -> Result<PathBuf> {
    if let Some(slot) = find_leased_slot(package.project(), lease)? {
        return Ok(slot.path);
    }
    let branch = package.get_branch()?;
    // After a relabeling, the branch's last component stays unique where the label does not.
    let name = match branch.as_str().rsplit_once('/') {
        Some((_, last_component)) if branch.is_package_branch() => last_component.to_owned(),
        _ => package.code().to_string(),
    };
    let relative_path = format!("{WORKTREES_DIR}/{}-{name}{suffix}", package.mission().slug);
    fs::join_within_root(&package.project().main_worktree_root(), relative_path)
}

/// Returns the path of a package's worktree.
pub fn get_package_worktree_path(package: PackageView<'_>) -> Result<PathBuf> {
    build_worktree_path(package, Lease::for_implementation(package), "")
}

/// Whether git kitty owns the worktree at `path`: it is the package's slot, or has the mission's prefix in
/// `.worktrees/`. The prefix includes the worktrees that `upgrade` has adopted.
pub(super) fn is_reserved_path(package: PackageView<'_>, path: &Path) -> Result<bool> {
    let is_nested = path.parent() == Some(&package.project().main_worktree_root().join(WORKTREES_DIR));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok((is_nested && name.starts_with(package.mission().slug.as_str())) || path == get_package_worktree_path(package)?)
}

/// Returns the path at which a submitted commit is checked out, if the package's worktree is not at that commit.
pub(super) fn get_review_worktree_path(package: PackageView<'_>) -> Result<PathBuf> {
    build_worktree_path(package, Lease::for_review(package), "-review")
}

/// Returns the path of the merge worktree. Fails if a component is a symlink.
pub fn get_merge_worktree_path(board: &Board<'_>) -> Result<PathBuf> {
    let relative_path = format!("{RUNTIME_DIR}/merge/{}/workspace", board.mission.meta.mission_id);
    fs::join_within_root(&board.project.main_worktree_root(), relative_path)
}
