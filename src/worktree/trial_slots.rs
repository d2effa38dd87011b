//! Check slots that are leased for one run of a check, so that several packages can be checked at once.

use super::{cleanup_report::CleanupReport, leases::lease_slot, merge_worktrees::release_leased_slot, slots::Lease};
use crate::{
    git::{Checkout, Oid},
    project::Project,
    store::Board,
    util::{FileLock, LockName, PackageId, Result},
};

/// The exclusive right to one [`Lease::Trial`].
pub struct TrialLock<'p> {
    project: &'p Project,
    lease: Lease,
    _file_lock: FileLock,
}

impl<'p> TrialLock<'p> {
    /// Waits until no other check of `package_id` runs. `None` stands for the mission's trial merges.
    pub fn acquire(board: &Board<'p>, package_id: Option<PackageId>) -> Result<Self> {
        let mission_id = board.mission.meta.mission_id;
        let file_lock = board.project.acquire_lock(LockName::Check(mission_id, package_id))?;
        Ok(Self { project: board.project, lease: Lease::Trial(mission_id, package_id), _file_lock: file_lock })
    }

    /// Calls `run` with a slot that is detached at `commit`, and then releases the slot.
    ///
    /// `label` is the `KITTY_WP` of `kitty.teardown`. A slot that cannot be released is added to `report.kept`.
    pub fn with_slot<T>(
        &self,
        commit: Oid,
        label: &str,
        report: &mut CleanupReport,
        run: impl FnOnce(&Checkout) -> Result<T>,
    ) -> Result<T> {
        // An interrupted check has left its slot leased.
        release_leased_slot(self.project, self.lease, label, report)?;
        let checkout = lease_slot(self.project, self.lease, None, commit)?;
        let result = run(&checkout);
        if let Err(error) = release_leased_slot(self.project, self.lease, label, report) {
            report.add_kept_item(checkout.root.display(), error);
        }
        result
    }
}
