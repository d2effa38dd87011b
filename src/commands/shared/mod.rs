//! The code that several commands have in common.

mod any_mission;
mod claim;
mod mission_creation;
mod next_rules;
mod notification;
mod patterns;
mod plan_copy;
mod plan_files;
mod planning;
mod results;
mod selection;
mod verdict;
mod workspace;

pub(crate) use any_mission::{
    list_unfinished_missions, narrow_selector, resolve_unfinished_missions, run_in_first_mission,
};
pub(super) use claim::{claim_package, record_resumed_rework};
pub(super) use mission_creation::{
    NewMission, build_plan_message, require_current_branch, require_existing_branch, require_new_branch,
};
pub use next_rules::{NextAction, NextResult};
pub(super) use next_rules::{build_wait_command, select_next_step};
pub(super) use notification::{Notifier, build_landed_item};
pub(super) use patterns::require_root_relative_patterns;
pub(super) use plan_copy::PlanCopy;
pub(super) use plan_files::{
    apply_frontmatter_changes, build_publish_command, check_ignored_documents, check_uncommitted_agent_files,
    filter_uncommitted_paths, list_frontmatter_changes, list_uncommitted_setup_files,
};
pub(super) use planning::{find_planning_root, scaffold_document};
pub use results::{PlanningResult, TransitionResult, WorkspaceResult};
pub use selection::PackageRequest;
pub(crate) use selection::{
    find_most_urgent, find_reviewable_package, find_started_review, open_all_boards, open_session,
    open_session_without_views, require_text, select_held_package, select_package_with_warnings, select_review_package,
};
pub(super) use verdict::require_current_review;
pub(super) use workspace::{InPlaceCheckout, OpenedWorkspace, merge_current_base, open_workspace};
