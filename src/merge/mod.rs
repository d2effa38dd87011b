//! Landing exactly the approved diffs, or nothing.
//!
//! The result is built in the object store. Then the target moves once, to a commit that also has the `done` events
//! in the log. An interrupted merge has either landed or not.

mod check_failure;
mod commit_builder;
mod conflict_report;
mod early_conflicts;
mod engine;
mod history_checks;
mod landing_message;
mod last_landing;
mod lost_landings;
mod outcome;
mod preflight;
mod push;
mod reconcile;
mod resolutions;
mod state;
mod state_machine;
mod tree_builder;
mod undo;
mod verification;
mod workspace;

pub use check_failure::{CheckFailure, FailureCause, check_failed_merge, find_check_failure};
pub use conflict_report::ConflictReport;
pub use early_conflicts::check_early_conflicts;
pub use engine::{abort_merge, preview_merge, reconcile_mission, resume_merge, start_merge};
pub use lost_landings::find_lost_landings;
pub use outcome::MergeOutcome;
pub use preflight::Preflight;
pub use reconcile::find_landing_commit;
pub use resolutions::drop_stored_resolutions;
pub use state::{MergeOptions, is_merge_in_progress, list_expired_merge_logs};
pub use undo::{UndoMethod, UndoOutcome, undo_last_landing};
pub use verification::build_trial_merge;
