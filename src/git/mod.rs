//! The only module that uses gix or spawns git.
//!
//! gix reads config, refs and objects, and writes objects. The `git` program writes refs, the index and worktrees,
//! signs commits and accesses remotes. It also reads reftable refs and fetches the missing objects of a partial
//! clone, which gix cannot do, and its result is authoritative when a merge conflicts.

mod attributes;
mod branch;
mod branch_updates;
mod checkout;
mod command;
mod commits;
mod config;
mod conflicts;
mod diff;
mod error;
mod hook_trace;
mod hunks;
mod line_diff;
mod markers;
mod merge;
mod objects;
mod oid;
mod push_destination;
mod refs;
mod remote;
mod remote_branches;
mod removal;
mod renames;
mod repo;
mod resolutions;
mod rollback;
mod status;
mod temp_index;
mod worktrees;

pub use branch::Branch;
pub use checkout::Checkout;
pub use command::{GitCommand, require_version};
pub use commits::Commit;
pub use conflicts::Conflicts;
pub use diff::FileChange;
pub use hunks::Hunk;
pub use line_diff::{LineHunk, diff_lines};
pub use markers::{MarkerBaseline, has_conflict_hunks};
pub use merge::TreeMerge;
pub use objects::{FileKind, TreeEntry};
pub use oid::{Oid, OidPrefix};
pub use push_destination::PushDestination;
pub use refs::{PIN_PREFIX, RefEdit};
pub use remote::{PushContent, PushFailure, PushFailureCause};
pub use remote_branches::BranchSelection;
pub use removal::{TRASH_DIR, Trash};
pub use renames::Rename;
pub use repo::Repo;
pub use resolutions::{ConflictKeys, StoredResolution};
pub use status::FullStatus;
pub use worktrees::{Worktree, is_pruned_worktree};
