//! The worktrees of a merge: one in the checkout for conflicts, and a slot of the pool for its check.
//!
//! The caller holds the mission's merge lock. Both must be reusable at once, so edits in them are saved, not kept.

use std::path::Path;

use super::{
    cleanup_report::CleanupReport,
    leases::lease_slot,
    paths::get_merge_worktree_path,
    removal::{Baseline, Disposal, Removal, execute_removal, open_or_forget_slot, release_command_slot},
    saved::SavedFiles,
    setup::CHECK_LABEL,
    slots::{Lease, SlotPurpose, find_leased_slot, read_slots},
};
use crate::{
    git::{Checkout, Oid},
    project::{Project, RUNTIME_DIR},
    store::Board,
    util::{Result, fs, progress::Progress},
};

/// The file in the merge worktree's git directory that has its [`Baseline`].
const BASELINE_FILE: &str = "kitty-baseline";

/// Creates the merge worktree, detached at `commit`, replacing any earlier one.
pub fn create_merge_worktree(board: &Board<'_>, commit: Oid, report: &mut CleanupReport) -> Result<Checkout> {
    board.project.create_untracked_directory(RUNTIME_DIR)?;
    remove_merge_worktree(board, report)?;
    let _progress = Progress::new("Checking out", 0);
    let checkout = board.project.repo.add_worktree(&get_merge_worktree_path(board)?, None, commit)?;
    record_merge_baseline(&checkout, commit, board.project.repo.read_tree_id(commit)?)?;
    Ok(checkout)
}

/// Records that the merge's state has the commit `head` and the files of `tree`, so that a removal need not save them.
pub fn record_merge_baseline(checkout: &Checkout, head: Oid, tree: Oid) -> Result<()> {
    fs::write_file(&checkout.git_dir.join(BASELINE_FILE), fs::to_pretty_json(&Baseline { head, tree: Some(tree) }))
}

fn build_nested_removal(checkout: Checkout) -> Result<Removal> {
    let baseline = fs::read_json(&checkout.git_dir.join(BASELINE_FILE))?;
    Ok(Removal { baseline, ..Removal::new(checkout, Disposal::Delete) })
}

/// Removes the merge worktree. Edits that the merge has not recorded are saved.
pub fn remove_merge_worktree(board: &Board<'_>, report: &mut CleanupReport) -> Result<()> {
    let project = board.project;
    let path = get_merge_worktree_path(board)?;
    let Some(parent) = path.parent().filter(|parent| parent.exists()) else { return Ok(()) };
    match project.repo.open_or_repair_worktree(&path) {
        Some(checkout) => {
            project.repo.populate_worktree(&checkout)?;
            let removal = Removal { saves_work: true, ..build_nested_removal(checkout)? };
            execute_removal(project, removal, report)?;
            report.removed.retain(|removed_path| *removed_path != path);
        }
        None => {
            // Without git's metadata, nothing tells which files are in a commit.
            let mut saved = SavedFiles::new(project, &path);
            saved.save_as(&path, Path::new("workspace"))?;
            report.saved.extend(saved.into_non_empty());
            project.repo.prune_worktree(&path)?;
        }
    }
    // The directory may have other files, and is harmless.
    let _ = std::fs::remove_dir(parent);
    Ok(())
}

fn build_check_lease(board: &Board<'_>) -> Lease {
    Lease::Check(board.mission.meta.mission_id)
}

/// Leases a check slot for the mission, detached at `commit`.
pub fn lease_check_slot(board: &Board<'_>, commit: Oid, report: &mut CleanupReport) -> Result<Checkout> {
    release_check_slot(board, report)?;
    let _progress = Progress::new("Checking out", 0);
    lease_slot(board.project, build_check_lease(board), None, commit)
}

/// Finds the mission's check slot. It stays leased after a failed check, for the user to inspect.
pub fn find_check_checkout(board: &Board<'_>) -> Result<Option<Checkout>> {
    let slot = find_leased_slot(board.project, build_check_lease(board))?;
    Ok(slot.and_then(|slot| board.project.repo.open_or_repair_worktree(&slot.path)))
}

/// Releases the mission's check slot, if it has one. Whatever the check wrote, other than caches, is saved.
pub fn release_check_slot(board: &Board<'_>, report: &mut CleanupReport) -> Result<()> {
    release_leased_slot(board.project, build_check_lease(board), CHECK_LABEL, report)
}

/// Releases the check slot that has `lease`, if there is one. `label` is the `KITTY_WP` of `kitty.teardown`.
pub fn release_leased_slot(project: &Project, lease: Lease, label: &str, report: &mut CleanupReport) -> Result<()> {
    let Some(slot) = find_leased_slot(project, lease)? else { return Ok(()) };
    let path = slot.path.clone();
    release_command_slot(project, slot, label, report)?;
    report.released.retain(|released_path| *released_path != path);
    Ok(())
}

/// Saves the tracked files that a check has modified in `checkout`, and restores their committed content.
pub fn restore_tracked_files(project: &Project, checkout: &Checkout, report: &mut CleanupReport) -> Result<()> {
    let status = checkout.read_full_status()?;
    let mut saved = SavedFiles::new(project, &checkout.root);
    for path in status.modified_paths.iter().filter(|path| !status.submodule_paths.contains(path)) {
        saved.save_path(path)?;
    }
    report.saved.extend(saved.into_non_empty());
    checkout.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()
}

/// Removes a nested worktree, or releases a slot, that no package or merge needs. Fails if it has uncommitted work.
pub fn remove_orphaned_worktree(project: &Project, path: &Path, report: &mut CleanupReport) -> Result<()> {
    let Some(slot) = read_slots(project)?.into_iter().find(|slot| slot.path == path) else {
        return match project.repo.open_or_repair_worktree(path) {
            Some(checkout) => execute_removal(project, build_nested_removal(checkout)?, report),
            None => project.repo.prune_worktree(path),
        };
    };
    let Some(checkout) = open_or_forget_slot(project, &slot)? else { return Ok(()) };
    let label = if slot.purpose == SlotPurpose::Check { CHECK_LABEL } else { "" };
    let removal = Removal { teardown_label: Some(label.into()), ..Removal::new(checkout, Disposal::Release(slot)) };
    execute_removal(project, removal, report)
}
