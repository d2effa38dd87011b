//! The conversion of Spec Kitty projects. No other module knows Spec Kitty's layouts.
//!
//! All changes are planned in memory first, from the files and branches alone. No output depends on the clock or on
//! randomness, so two clones that upgrade the same commit write the same bytes.
//!
//! Event ids are hashes of the event lines, so no text that goes into an event may be reworded.

mod adoption;
mod agent_files;
mod apply;
mod clone_cleanup;
mod commit_attribution;
mod directory_rename;
mod frontmatter_editor;
mod frontmatter_repair;
mod history;
mod layout;
mod legacy_log;
mod legacy_meta;
mod legacy_mission;
mod legacy_package;
mod mission_conversion;
mod ownership_inference;
mod package_base;
mod package_events;
mod plan;
mod planner;
mod project_files;
mod repository_snapshot;
mod result;
mod warnings;

pub use apply::{apply_plan, recover_interrupted_upgrade, require_no_interrupted_upgrade};
pub use clone_cleanup::remove_legacy_merge_drivers;
pub use planner::plan_upgrade;
pub use result::UpgradeResult;
