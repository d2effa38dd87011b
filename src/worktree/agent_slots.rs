//! The slots of supervised agents: making one usable after an agent has damaged it, and releasing one.

use std::{collections::HashSet, path::Path};

use super::{
    cleanup_report::CleanupReport,
    leases::{lease_slot, try_lock_slot},
    removal::{
        Disposal, Removal, build_failure_error, execute_removal, execute_removals, open_or_forget_slot,
        prepare_command_slot_release, release_command_slot,
    },
    saved::SavedFiles,
    setup::build_use_lock_name,
    slots::{Lease, find_leased_slot, read_slots},
};
use crate::{
    events::Lane,
    git::{Checkout, Oid},
    project::Project,
    store::PackageView,
    util::{Error, ErrorCode, FileLock, PackageId, Result, fs},
};

/// Lists the packages of this clone that have a slot for their implementation.
pub fn list_packages_with_slots(project: &Project) -> Result<HashSet<PackageId>> {
    let leases = read_slots(project)?.into_iter().filter_map(|slot| slot.lease);
    Ok(leases.filter_map(|lease| if let Lease::Implement(_, id) = lease { Some(id) } else { None }).collect())
}

/// Keeps other commands from removing or switching the worktree at `root` until the lock is dropped.
pub fn lock_worktree(state_directory: &Path, root: &Path) -> Result<FileLock> {
    FileLock::try_acquire(state_directory, build_use_lock_name(root))?.ok_or_else(|| {
        let message = format!("another git kitty command is running in {}", root.display());
        Error::new(ErrorCode::DirtyWorktree, message, "Wait until it has finished.")
    })
}

/// Leases a slot for a reviewer, detached at `commit`.
pub fn lease_review_slot(package: PackageView<'_>, commit: Oid, report: &mut CleanupReport) -> Result<Checkout> {
    let project = package.project();
    if let Some(removal) = prepare_review_release(package)? {
        execute_removal(project, removal, report)?;
    }
    lease_slot(project, Lease::for_review(package), None, commit)
}

/// Releases the slot of the supervised implementer of `package`, if it needs none now.
///
/// With `has_reviewer_ended`, it also releases the review slot, and saves its edits and commits. Otherwise a person
/// may be using that slot. Returns an error for each slot that is kept.
pub fn release_unused_slots(
    package: PackageView<'_>,
    has_reviewer_ended: bool,
    report: &mut CleanupReport,
) -> Result<Vec<Error>> {
    let mut removals = Vec::new();
    if has_reviewer_ended {
        removals.extend(prepare_review_release(package)?);
    }
    let needs_implementer = package.lane() != Lane::Approved && !package.lane().is_finished();
    if !needs_implementer && package.state.attempts.implementer.latest.is_some() {
        removals.extend(prepare_implementation_release(package)?);
    }
    Ok(execute_removals(package.project(), &removals, report)?.into_iter().map(build_failure_error).collect())
}

fn prepare_review_release(package: PackageView<'_>) -> Result<Option<Removal>> {
    let project = package.project();
    let Some(slot) = find_leased_slot(project, Lease::for_review(package))? else { return Ok(None) };
    if let Some(checkout) = Checkout::open(&slot.path) {
        remove_git_locks(&checkout)?;
    }
    prepare_command_slot_release(project, slot, &package.code().to_string())
}

/// A slot that has uncommitted work is kept.
fn prepare_implementation_release(package: PackageView<'_>) -> Result<Option<Removal>> {
    let project = package.project();
    let Some(slot) = find_leased_slot(project, Lease::for_implementation(package))? else { return Ok(None) };
    let Some(checkout) = open_or_forget_slot(project, &slot)? else { return Ok(None) };
    let teardown_label = Some(package.code().to_string());
    Ok(Some(Removal { teardown_label, ..Removal::new(checkout, Disposal::Release(slot)) }))
}

/// Deletes the lock files of a git process that was killed. The caller has ended every agent in `checkout`.
fn remove_git_locks(checkout: &Checkout) -> Result<()> {
    ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"]
        .into_iter()
        .try_for_each(|name| fs::remove_file(&checkout.git_dir.join(name)))
}

/// Prepares the slot of `package` for its next implementer. Returns its checkout if the package still has one.
///
/// A slot that has left the package's branch is released, and whatever only it had is saved.
pub fn repair_package_slot(package: PackageView<'_>, report: &mut CleanupReport) -> Result<Option<Checkout>> {
    let project = package.project();
    let Some(slot) = find_leased_slot(project, Lease::for_implementation(package))? else { return Ok(None) };
    let branch = package.get_branch()?;
    if try_lock_slot(project, &slot)?.is_some() {
        fs::remove_file(&project.repo.common_dir().join(format!("{}.lock", branch.to_ref_name())))?;
        Checkout::open(&slot.path).as_ref().map(remove_git_locks).transpose()?;
    }
    if let Some(checkout) = project.repo.open_or_register_worktree(&slot.path, Some(&branch), slot.head)? {
        project.repo.populate_worktree(&checkout)?;
        if checkout.read_status(&[])?.0 == Some(branch) || checkout.is_rebasing() {
            return Ok(Some(checkout));
        }
    }
    release_command_slot(project, slot, &package.code().to_string(), report)?;
    Ok(None)
}

/// Moves the uncommitted `paths` of `checkout` to the saved files, and restores their committed content.
pub fn save_and_restore_paths(
    project: &Project,
    checkout: &Checkout,
    paths: &[String],
    report: &mut CleanupReport,
) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let mut saved = SavedFiles::new(project, &checkout.root);
    let result = paths.iter().try_for_each(|path| saved.save_path(Path::new(path)));
    report.saved.extend(saved.into_non_empty());
    result?;
    let head_tree = project.repo.read_tree_id(checkout.read_head()?)?;
    let mut tracked_paths = String::new();
    for path in paths {
        if project.repo.find_entry(head_tree, path)?.is_some() {
            tracked_paths += &format!(":(literal){path}\0");
        }
    }
    checkout.git(["update-index", "--force-remove", "-z", "--stdin"]).stdin(paths.join("\0")).run()?;
    if tracked_paths.is_empty() {
        return Ok(());
    }
    let restore = checkout.git(["restore", "--source=HEAD", "--staged", "--worktree"]);
    restore.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).stdin(tracked_paths).run()
}
