//! What is derived from a board for people and programs: reports, diagnostics, briefs and view files.

mod activity;
mod board_report;
pub mod brief;
mod brief_discussion;
mod change_token;
mod check_brief;
mod diagnostics;
mod inbox;
mod overview;
pub mod views;

pub use activity::{MissionActivity, PackageActivity};
pub use board_report::{BoardReport, PackageReport};
pub use change_token::compute_change_token;
pub use diagnostics::{build_stale_takeover_command, check_stale_claim, find_stale_time, list_package_problems};
pub use inbox::{InboxItem, InboxKind, MissionInbox, build_failed_merge_item, build_paused_merge_item};
pub use overview::Overview;
