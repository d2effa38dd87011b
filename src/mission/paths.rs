//! The file names in a mission directory.

use crate::{project::SPECS_DIR, util::Slug};

/// The tracked event log.
pub const LOG_FILE: &str = "status.events.jsonl";
/// The file with the mission's id and target.
pub const META_FILE: &str = "meta.json";
/// The directory of package files.
pub const TASKS_DIR: &str = "tasks";

/// Returns the path of `file` in the directory of the mission `slug`, relative to the repository root.
pub fn format_file_path(slug: &Slug, file: &str) -> String {
    format!("{SPECS_DIR}/{slug}/{file}")
}
