//! Creating the worktrees of packages and reviews.

use std::path::PathBuf;

use super::{
    leases::lease_slot,
    lookup::{find_package_checkout, repair_package_worktree},
    paths::{get_package_worktree_path, get_review_worktree_path},
    pool_directory::MODE_KEY,
    saved::{SavedFiles, list_restorable_directories, restore_files},
    slots::{Lease, find_leased_slot},
};
use crate::{
    git::{Branch, Checkout, Oid},
    project::{Project, WORKTREES_DIR},
    store::PackageView,
    util::{Error, ErrorCode, Hint, Result, progress::Progress},
};

/// Where `implement` and `review` create worktrees.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum WorktreeMode {
    /// A new worktree in .worktrees/
    #[default]
    Nested,
    /// A reused slot outside the checkout, which keeps its build caches
    Pool,
}

impl WorktreeMode {
    /// Reads `kitty.worktreeMode`.
    pub fn read(project: &Project) -> Result<Self> {
        let Some(value) = project.repo.get_config(MODE_KEY) else { return Ok(Self::default()) };
        value.trim().parse().map_err(|_| {
            let hint = Hint::new("Set it to nested or pool", format!("git config {MODE_KEY} nested"));
            Error::new(ErrorCode::InvalidSetting, format!("invalid value {value:?} for {MODE_KEY}"), hint)
        })
    }
}

fn create_worktree(
    package: PackageView<'_>,
    lease: Lease,
    path: PathBuf,
    branch: Option<&Branch>,
    start: Oid,
) -> Result<Checkout> {
    let project = package.project();
    let _progress = Progress::new("Checking out", 0);
    let is_supervised = package.state.attempts.implementer.get_unfinished().is_some();
    if is_supervised
        || find_leased_slot(project, lease)?.is_some()
        || WorktreeMode::read(project)? == WorktreeMode::Pool
    {
        return lease_slot(project, lease, branch, start);
    }
    project.create_untracked_directory(WORKTREES_DIR)?;
    project.repo.add_worktree(&path, branch, start)
}

/// Creates the worktree of `package`, or leases a slot. Its branch is created at `start` if it does not exist.
pub fn create_package_worktree(package: PackageView<'_>, branch: &Branch, start: Oid) -> Result<Checkout> {
    if repair_package_worktree(package)?
        && let Some(checkout) = find_package_checkout(package)?
    {
        return Ok(checkout);
    }
    let path = get_package_worktree_path(package)?;
    create_worktree(package, Lease::for_implementation(package), path, Some(branch), start)
}

/// Returns the review worktree of `package`, detached at `commit`. It is created if necessary.
///
/// A reviewer's uncommitted changes are preserved, and commits that they made there are saved.
pub fn open_review_worktree(package: PackageView<'_>, commit: Oid) -> Result<(Checkout, Option<SavedFiles>)> {
    let project = package.project();
    let path = get_review_worktree_path(package)?;
    let Some(checkout) = project.repo.open_or_register_worktree(&path, None, commit)? else {
        return Ok((create_worktree(package, Lease::for_review(package), path, None, commit)?, None));
    };
    project.repo.populate_worktree(&checkout)?;
    let head = checkout.read_head()?;
    let mut saved = SavedFiles::new(project, &checkout.root);
    if head != commit && !checkout.is_reachable_from_refs(head)? {
        saved.save_commit(project, head)?;
    }
    project.repo.switch_worktree(&checkout, None, commit)?;
    Ok((checkout, saved.into_non_empty()))
}

/// Recreates the worktree of `package` if `abandon` saved files from it, and moves them back. Returns their paths.
pub fn restore_saved_files(package: PackageView<'_>) -> Result<Vec<PathBuf>> {
    let project = package.project();
    if list_restorable_directories(project, package.id())?.is_empty() {
        return Ok(Vec::new());
    }
    let branch = package.get_branch()?;
    let Some(tip) = project.repo.find_branch_tip(&branch)? else { return Ok(Vec::new()) };
    let checkout = match find_package_checkout(package)? {
        Some(checkout) => checkout,
        None => create_package_worktree(package, &branch, tip)?,
    };
    restore_files(project, package.id(), &checkout)
}
