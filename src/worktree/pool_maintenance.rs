//! Preparing and deleting idle slots.

use std::path::PathBuf;

use super::{
    cleanup_report::CleanupReport,
    leases::{add_slot_record, build_slot},
    removal::{Disposal, Removal, execute_removals, open_or_forget_slot, release_command_slot},
    setup::prepare_worktree,
    slots::{Lease, Slot, SlotPurpose, edit_slots, read_slots, store_slot},
};
use crate::{
    git::Oid,
    project::Project,
    util::{LockName, Result, time::Timestamp},
};

/// The value of `KITTY_WP` while a slot is warmed.
const WARM_LABEL: &str = "warm";

/// Lists the idle slots that were last used at or before `cutoff`.
pub fn list_idle_slots(project: &Project, cutoff: Timestamp) -> Result<Vec<Slot>> {
    let mut slots = read_slots(project)?;
    slots.retain(|slot| slot.lease.is_none() && slot.used_at <= cutoff);
    Ok(slots)
}

/// Creates slots at `commit` and runs `kitty.setup` in them, until `count` agent slots are idle. Returns the new ones.
pub fn warm_slots(project: &Project, count: usize, commit: Oid, report: &mut CleanupReport) -> Result<Vec<PathBuf>> {
    let _maintenance_lock = project.acquire_lock(LockName::PoolMaintenance)?;
    release_maintenance_slots(project, report)?;
    let is_warm = |slot: &&Slot| slot.purpose == SlotPurpose::Agent && slot.path.exists();
    let warm_count = list_idle_slots(project, Timestamp::MAX)?.iter().filter(is_warm).count();
    let mut created_paths = Vec::new();
    for _ in warm_count..count {
        let slot = edit_slots(project, |slots| {
            let slot = add_slot_record(project, slots, SlotPurpose::Agent, commit)?;
            slot.lease = Some(Lease::Warming);
            Ok(slot.clone())
        })?;
        let checkout = build_slot(project, slot, None, commit)?;
        let setup_result = prepare_worktree(project, &checkout, WARM_LABEL);
        let release_result = release_maintenance_slots(project, report);
        setup_result.and(release_result)?;
        created_paths.push(checkout.root);
    }
    Ok(created_paths)
}

/// Releases the slots that are leased for maintenance. The caller holds its lock, so no other process uses them.
fn release_maintenance_slots(project: &Project, report: &mut CleanupReport) -> Result<()> {
    for slot in read_slots(project)? {
        match slot.lease {
            Some(Lease::Deletion) => store_slot(project, &Slot { lease: None, ..slot })?,
            Some(Lease::Warming) => release_command_slot(project, slot, WARM_LABEL, report)?,
            _ => {}
        }
    }
    Ok(())
}

/// Deletes the idle slots that were last used at or before `cutoff`, except those that have been edited.
pub fn delete_idle_slots(project: &Project, cutoff: Timestamp, report: &mut CleanupReport) -> Result<()> {
    if read_slots(project)?.is_empty() {
        return Ok(());
    }
    let _maintenance_lock = project.acquire_lock(LockName::PoolMaintenance)?;
    release_maintenance_slots(project, report)?;
    // The lease keeps other processes from selecting a slot that is being deleted.
    let expired_slots: Vec<_> = edit_slots(project, |slots| {
        let expired_slots = slots.iter_mut().filter(|slot| slot.lease.is_none() && slot.used_at <= cutoff);
        Ok(expired_slots.map(reserve_for_deletion).collect())
    })?;
    let mut removals = Vec::new();
    for slot in &expired_slots {
        if let Some(checkout) = open_or_forget_slot(project, slot)? {
            removals.push(Removal::new(checkout, Disposal::DeleteSlot(slot.clone())));
        }
    }
    for (path, error) in execute_removals(project, &removals, report)? {
        report.add_kept_item(path.display(), error);
    }
    release_maintenance_slots(project, report)
}

fn reserve_for_deletion(slot: &mut Slot) -> Slot {
    slot.lease = Some(Lease::Deletion);
    slot.clone()
}
