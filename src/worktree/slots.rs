//! The stored records of the pool's slots. They are changed under [`LockName::Slots`].

use std::{collections::HashSet, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    git::Oid,
    project::Project,
    store::{Board, PackageView},
    util::{LockName, MissionId, PackageId, Result, fs, time::Timestamp},
};

const SLOTS_FILE: &str = "slots.json";
/// The file in a worktree's git directory that has its `KITTY_SLOT` number.
pub(super) const SLOT_NUMBER_FILE: &str = "kitty-slot";

/// Who may lease a slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SlotPurpose {
    /// An implementer or a reviewer.
    Agent,
    /// `kitty.verify`.
    Check,
}

/// What a slot is leased for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lease {
    /// The implementation of a package.
    Implement(MissionId, PackageId),
    /// The review of a package's submitted commit.
    Review(MissionId, PackageId),
    /// The check of a mission's merge.
    Check(MissionId),
    /// One run of a check: of a package, or with `None` of a trial merge.
    Trial(MissionId, Option<PackageId>),
    /// `pool warm` prepares it.
    Warming,
    /// `gc` or `uninstall` deletes it.
    Deletion,
}

impl Lease {
    pub(super) fn for_implementation(package: PackageView<'_>) -> Self {
        Self::Implement(package.mission().meta.mission_id, package.id())
    }

    pub(super) fn for_review(package: PackageView<'_>) -> Self {
        Self::Review(package.mission().meta.mission_id, package.id())
    }

    pub(super) fn purpose(self) -> SlotPurpose {
        if matches!(self, Self::Check(_) | Self::Trial(..)) { SlotPurpose::Check } else { SlotPurpose::Agent }
    }

    /// Finds the mission that the slot is leased for.
    pub fn find_board<'b, 'p>(self, boards: &'b [Board<'p>]) -> Option<&'b Board<'p>> {
        let (Self::Implement(mission_id, _)
        | Self::Review(mission_id, _)
        | Self::Check(mission_id)
        | Self::Trial(mission_id, _)) = self
        else {
            return None;
        };
        boards.iter().find(|board| board.mission.meta.mission_id == mission_id)
    }

    /// Finds the package that the slot is leased for.
    pub fn find_package<'b>(self, boards: &'b [Board<'_>]) -> Option<PackageView<'b>> {
        let (Self::Implement(_, package_id) | Self::Review(_, package_id)) = self else { return None };
        self.find_board(boards)?.find_package(package_id)
    }
}

/// A worktree of the pool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slot {
    /// Its `KITTY_SLOT` number.
    pub index: usize,
    /// Its root. It never changes, because caches contain it.
    pub path: PathBuf,
    /// Who may lease it.
    pub purpose: SlotPurpose,
    /// `None` if it is idle.
    pub lease: Option<Lease>,
    /// The commit that git kitty last checked out or detached it at.
    pub head: Oid,
    /// When it was last leased or released.
    pub used_at: Timestamp,
}

/// Reads the slots, in the order of their creation.
pub fn read_slots(project: &Project) -> Result<Vec<Slot>> {
    Ok(fs::read_json(&project.state_path(SLOTS_FILE))?.unwrap_or_default())
}

/// Finds the slot that has `lease`.
pub(super) fn find_leased_slot(project: &Project, lease: Lease) -> Result<Option<Slot>> {
    Ok(read_slots(project)?.into_iter().find(|slot| slot.lease == Some(lease)))
}

/// Calls `edit` with the slots, and stores its changes if it succeeds.
pub(super) fn edit_slots<T>(project: &Project, edit: impl FnOnce(&mut Vec<Slot>) -> Result<T>) -> Result<T> {
    let _slots_lock = project.acquire_lock(LockName::Slots)?;
    let mut slots = read_slots(project)?;
    let result = edit(&mut slots)?;
    fs::write_durably(&project.state_path(SLOTS_FILE), fs::to_pretty_json(&slots).as_bytes())?;
    Ok(result)
}

/// Replaces the record that has the path of `new_slot`.
pub(super) fn store_slot(project: &Project, new_slot: &Slot) -> Result<()> {
    edit_slots(project, |slots| {
        slots.iter_mut().filter(|slot| slot.path == new_slot.path).for_each(|slot| slot.clone_from(new_slot));
        Ok(())
    })
}

/// Deletes the record that has `index`.
pub(super) fn forget_slot(project: &Project, index: usize) -> Result<()> {
    edit_slots(project, |slots| {
        slots.retain(|slot| slot.index != index);
        Ok(())
    })
}

/// Iterates over the numbers from 1 that neither one of `slots` nor another worktree has.
pub(super) fn list_free_numbers(project: &Project, slots: &[Slot]) -> Result<impl Iterator<Item = usize> + use<>> {
    let mut used_numbers: HashSet<_> = slots.iter().map(|slot| slot.index).collect();
    for entry in fs::list_directory(&project.repo.common_dir().join("worktrees"))? {
        used_numbers.extend(fs::read_json::<usize>(&entry.path().join(SLOT_NUMBER_FILE))?);
    }
    Ok((1..).filter(move |number| !used_numbers.contains(number)))
}
