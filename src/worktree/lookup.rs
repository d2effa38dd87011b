//! Finding the checkout of a package or of a merge.

use super::{get_merge_worktree_path, paths::get_package_worktree_path};
use crate::{
    context::Context,
    events::PackageBase,
    git::{Checkout, Oid, is_pruned_worktree},
    project::Project,
    store::{Board, PackageView},
    util::{Error, ErrorCode, Hint, Result},
};

/// Finds the checkout in which `package` is implemented in this clone.
pub fn find_package_checkout(package: PackageView<'_>) -> Result<Option<Checkout>> {
    let repo = package.repo();
    if let Some(checkout) = repo.open_or_repair_worktree(&get_package_worktree_path(package)?)
        && Context::find_last_bound(package.project(), &checkout)?
            .is_some_and(|context| context.work_package_id == package.id())
    {
        return Ok(Some(checkout));
    }
    let branch = package.get_branch()?;
    if repo.find_branch_tip(&branch)?.is_some() { repo.find_branch_checkout(&branch) } else { Ok(None) }
}

/// Repairs the worktree of `package` if it was moved or git has pruned it. Returns whether it was damaged.
pub fn repair_package_worktree(package: PackageView<'_>) -> Result<bool> {
    let path = get_package_worktree_path(package)?;
    if !is_pruned_worktree(&path) {
        return Ok(false);
    }
    let branch = package.get_branch()?;
    let Some(tip) = package.repo().find_branch_tip(&branch)? else { return Ok(false) };
    if let Some(checkout) = package.repo().open_or_register_worktree(&path, Some(&branch), tip)?
        && let Some(context) = Context::find_for_holder(package)?
    {
        context.bind_checkout(&checkout)?;
    }
    Ok(true)
}

/// Finds the merge worktree of the mission of `board`.
pub fn find_merge_checkout(board: &Board<'_>) -> Result<Option<Checkout>> {
    Ok(board.project.repo.open_or_repair_worktree(&get_merge_worktree_path(board)?))
}

/// Whether `checkout` is the user's own, where they may have edits that are unrelated to a package.
pub fn is_in_place_checkout(project: &Project, checkout: &Checkout) -> Result<bool> {
    Ok(Context::find_last_bound(project, checkout)?.is_none_or(|context| context.is_in_place()))
}

/// The error for a package that has no checkout in this clone.
pub fn build_no_workspace_error(package: PackageView<'_>) -> Error {
    let command = match Context::find_for_holder(package) {
        Ok(Some(context)) => context.command("implement"),
        Ok(None) => package.command("implement"),
        Err(error) => return error,
    };
    let message = format!("{} has no worktree in this clone", package.code());
    Error::new(ErrorCode::NoWorkspace, message, Hint::new("Create one", command))
}

/// Finds the commit at which another clone continued `package`, if the local branch at `local_tip` has not followed.
pub fn find_newer_published_commit(package: PackageView<'_>, local_tip: Oid) -> Result<Option<Oid>> {
    let repo = package.repo();
    let state = package.state;
    // A reopened package continues from the commit that landed.
    let landed_commit =
        state.submitted_commit().filter(|commit| state.base == Some(PackageBase::from_target_commit(*commit)));
    let Some(published_commit) = state.published_commit.or(landed_commit) else { return Ok(None) };
    if published_commit == local_tip || !repo.has_object(published_commit) {
        return Ok(None);
    }
    let is_newer = if repo.is_ancestor(published_commit, local_tip)? {
        // Another clone removed commits, unless the current holder has worked here since.
        package.iter_events().any(|event| event.commit() == Some(local_tip)) && !is_bound_to_current_claim(package)?
    } else {
        // If the local branch once had the commit, its holder removed it on purpose.
        match repo.reflog_contains_commit(&package.get_branch()?, published_commit)? {
            Some(was_on_branch) => !was_on_branch,
            None => repo.is_ancestor(local_tip, published_commit)?,
        }
    };
    Ok(is_newer.then_some(published_commit))
}

fn is_bound_to_current_claim(package: PackageView<'_>) -> Result<bool> {
    let Some(checkout) = find_package_checkout(package)? else { return Ok(false) };
    let context = Context::find_last_bound(package.project(), &checkout)?;
    Ok(context.is_some_and(|context| context.claim_id().as_ref() == package.state.claim_id()))
}
