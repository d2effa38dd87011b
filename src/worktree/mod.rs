//! The worktrees of packages, reviews, conflicts and checks. No other module creates or removes one.

mod agent_slots;
mod cleanup_report;
mod creation;
mod inventory;
mod leases;
mod lock_files;
mod lookup;
mod merge_worktrees;
mod package_removal;
mod paths;
mod pool_directory;
mod pool_maintenance;
mod removal;
mod saved;
mod setup;
mod slots;
mod trial_slots;

pub use agent_slots::{
    lease_review_slot, list_packages_with_slots, lock_worktree, release_unused_slots, repair_package_slot,
    save_and_restore_paths,
};
pub use cleanup_report::{CleanupReport, KeptItem};
pub use creation::{WorktreeMode, create_package_worktree, open_review_worktree, restore_saved_files};
pub use lock_files::{can_regenerate_lock_files, regenerate_lock_files};
pub use lookup::{
    build_no_workspace_error, find_merge_checkout, find_newer_published_commit, find_package_checkout,
    is_in_place_checkout, repair_package_worktree,
};
pub use merge_worktrees::{
    create_merge_worktree, find_check_checkout, lease_check_slot, record_merge_baseline, release_check_slot,
    release_leased_slot, remove_merge_worktree, remove_orphaned_worktree, restore_tracked_files,
};
pub use package_removal::remove_package_worktrees;
pub use paths::{get_merge_worktree_path, get_package_worktree_path};
pub use pool_directory::{MODE_KEY, TEARDOWN_KEY, list_orphaned_slots};
pub use pool_maintenance::{delete_idle_slots, list_idle_slots, warm_slots};
pub use saved::{SavedFiles, delete_saved_files, list_expired_saved_files};
pub use setup::{
    CHECK_LABEL, SETUP_KEY, build_user_command, prepare_worktree, prepare_worktree_with, set_worktree_environment,
};
pub use slots::{Lease, Slot, SlotPurpose, read_slots};
pub use trial_slots::TrialLock;
