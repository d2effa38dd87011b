//! What a package may change, and the base that its changes are measured from.
//!
//! One implementation serves the git hooks, the edit guard, `submit` and `merge`.

mod base;
mod clean_checkout;
mod commit_checks;
mod diff_sequence;
mod markers;
mod overlap;
mod package_diff;
mod path_policy;
pub mod plan_checks;
mod tracked_state;

pub use base::{build_current_base, compute_effective_base, is_base_before_previous_landing};
pub use clean_checkout::require_clean_checkout;
pub use commit_checks::{check_pushed_commits, check_staged_commit};
pub use diff_sequence::{AppliedDiff, DiffSequence, DiffStep, ReusedResolution, describe_stored_resolutions};
pub use markers::{check_added_markers, compile_marker_fixtures};
pub use overlap::{build_release_request, find_double_owners, require_no_ownership_conflict};
pub use package_diff::{check_committed_diff, pin_submission, read_branch_submission};
pub use path_policy::{PathAccess, PathPolicy, check_guessed_ownership, find_owners, is_protected_path};
pub use tracked_state::{check_tracked_derived_paths, is_derived_path};
