//! Leasing a slot: selecting one, and switching it to the requested commit.

use super::{
    inventory::find_uncommitted_work,
    pool_directory::{build_pool_error, create_pool_directory},
    setup::{build_use_lock_name, reset_setup_state},
    slots::{Lease, SLOT_NUMBER_FILE, Slot, SlotPurpose, edit_slots, forget_slot, list_free_numbers, store_slot},
};
use crate::{
    git::{Branch, Checkout, Oid},
    project::Project,
    util::{FileLock, Result, file_tree, fs, time::Timestamp},
};

/// Leases a slot, and checks out `branch` in it, or `start` without one. A new `branch` is created at `start`.
///
/// The lease is stored first, so that it survives a crash. A slot that has been edited is skipped and left as it is.
pub(super) fn lease_slot(project: &Project, lease: Lease, branch: Option<&Branch>, start: Oid) -> Result<Checkout> {
    let mut skipped_indexes = Vec::new();
    loop {
        let slot = edit_slots(project, |slots| reserve_slot(project, slots, lease, start, &skipped_indexes))?;
        let _use_lock = project.acquire_lock(build_use_lock_name(&slot.path))?;
        if !file_tree::path_exists(&slot.path) {
            return build_slot(project, slot, branch, start);
        }
        match switch_slot(project, &slot, branch, start) {
            Ok(Some(checkout)) => {
                // The recorded head is only needed while the slot is detached.
                if branch.is_none() {
                    store_slot(project, &Slot { head: start, ..slot })?;
                }
                return Ok(checkout);
            }
            Ok(None) => log::debug!("slot {} is skipped: it has been edited", slot.index),
            Err(error) => log::debug!("slot {} is skipped: {error}", slot.index),
        }
        skipped_indexes.push(slot.index);
        store_slot(project, &Slot { lease: None, ..slot })?;
    }
}

/// Records `lease` on the slot that has it already, or on the idle slot with the fewest changes, or on a new one.
fn reserve_slot(
    project: &Project,
    slots: &mut Vec<Slot>,
    lease: Lease,
    start: Oid,
    skipped_indexes: &[usize],
) -> Result<Slot> {
    if let Some(slot) = slots.iter().find(|slot| slot.lease == Some(lease)) {
        return Ok(slot.clone());
    }
    let mut candidates = Vec::new();
    for (position, slot) in slots.iter().enumerate() {
        if slot.lease.is_none()
            && slot.purpose == lease.purpose()
            && !skipped_indexes.contains(&slot.index)
            && try_lock_slot(project, slot)?.is_some()
        {
            candidates.push(position);
        }
    }
    let slot = match select_closest_slot(project, slots, &candidates, start)? {
        Some(position) => &mut slots[position],
        None => add_slot_record(project, slots, lease.purpose(), start)?,
    };
    slot.lease = Some(lease);
    slot.used_at = Timestamp::now();
    Ok(slot.clone())
}

/// Selects among the `positions` of `slots` the one in which a switch to `start` writes the fewest files.
fn select_closest_slot(project: &Project, slots: &[Slot], positions: &[usize], start: Oid) -> Result<Option<usize>> {
    if let [position] = positions {
        return Ok(Some(*position));
    }
    let mut change_counts = Vec::new();
    for position in positions {
        change_counts.push((count_changes(project, &slots[*position], start)?, *position));
    }
    Ok(change_counts.into_iter().min().map(|(_, position)| position))
}

/// Acquires the lock of a command that uses `slot`, unless one is running.
pub(super) fn try_lock_slot(project: &Project, slot: &Slot) -> Result<Option<FileLock>> {
    FileLock::try_acquire(&project.repo.state_directory(), build_use_lock_name(&slot.path))
}

/// Counts the files that a switch to `start` must write. A deleted slot needs all of them.
fn count_changes(project: &Project, slot: &Slot, start: Oid) -> Result<usize> {
    if !slot.path.exists() || !project.repo.has_commit(slot.head)? {
        return Ok(usize::MAX);
    }
    Ok(project.repo.diff_commits(slot.head, start)?.len())
}

/// Adds the record of an idle slot that has no directory yet.
pub(super) fn add_slot_record<'s>(
    project: &Project,
    slots: &'s mut Vec<Slot>,
    purpose: SlotPurpose,
    head: Oid,
) -> Result<&'s mut Slot> {
    let directory = create_pool_directory(project)?;
    let build_path = |index: usize| directory.join(format!("{purpose}-{index}"));
    // A deleted clone at the same path may have left slots.
    let free_index = list_free_numbers(project, slots)?.find(|index| !file_tree::path_exists(&build_path(*index)));
    let index = free_index.unwrap_or_default();
    Ok(slots.push_mut(Slot { index, path: build_path(index), purpose, lease: None, head, used_at: Timestamp::now() }))
}

/// Creates the worktree of a new or deleted slot. After a failure, the slot has no record.
pub(super) fn build_slot(project: &Project, slot: Slot, branch: Option<&Branch>, start: Oid) -> Result<Checkout> {
    let result = project.repo.add_worktree(&slot.path, branch, start);
    let checkout = match result {
        Ok(checkout) => checkout,
        Err(error) => {
            forget_slot(project, slot.index)?;
            return Err(build_pool_error(format!("{} cannot be created: {error}", slot.path.display())));
        }
    };
    fs::write_file(&checkout.git_dir.join(SLOT_NUMBER_FILE), slot.index.to_string())?;
    if slot.head != start {
        store_slot(project, &Slot { head: start, ..slot })?;
    }
    Ok(checkout)
}

/// Opens the checkout of a detached slot, and registers it again if git has pruned it.
pub(super) fn open_detached_slot(project: &Project, slot: &Slot) -> Result<Option<Checkout>> {
    project.repo.open_or_register_worktree(&slot.path, None, slot.head)
}

/// Returns `None` if the slot is no longer as git kitty left it.
fn switch_slot(project: &Project, slot: &Slot, branch: Option<&Branch>, start: Oid) -> Result<Option<Checkout>> {
    let Some(checkout) = open_detached_slot(project, slot)? else { return Ok(None) };
    project.repo.populate_worktree(&checkout)?;
    let status = checkout.read_full_status()?;
    if !status.is_detached {
        // An earlier call was interrupted after the switch.
        return Ok((branch.is_some() && checkout.read_status(&[])?.0.as_ref() == branch).then_some(checkout));
    }
    if status.head != slot.head || find_uncommitted_work(&checkout, &status).is_some() {
        return Ok(None);
    }
    reset_setup_state(&checkout)?;
    fs::write_if_changed(&checkout.git_dir.join(SLOT_NUMBER_FILE), slot.index.to_string())?;
    project.repo.switch_worktree(&checkout, branch, start)?;
    Ok(Some(checkout))
}
