//! Spec Kitty's naming of branches and files. Package files are in `tasks/` or in one directory per lane.

use std::collections::BTreeMap;

use super::plan::UpgradePlan;
use crate::{
    events::Lane,
    git::{Branch, FileKind},
    mission::{LOG_FILE, META_FILE, PackageFile, TASKS_DIR},
    project::{FileSource, KITTIFY_DIR, SPECS_DIR},
    util::{ErrorCode, Hint, KittyCommand, Result, Slug, WpCode, fs},
};

pub const STATUS_FILE: &str = "status.json";
pub const LANES_FILE: &str = "lanes.json";
pub const CHECKLIST_FILE: &str = "tasks.md";

/// The entries of a mission directory that hold Spec Kitty's state.
const STATE_ENTRIES: [&str; 9] = [
    META_FILE,
    LOG_FILE,
    TASKS_DIR,
    KITTIFY_DIR,
    CHECKLIST_FILE,
    LANES_FILE,
    STATUS_FILE,
    "acceptance-matrix.json",
    "issue-matrix.json",
];

/// The location of a file whose name starts with a package code.
pub struct PackageLocation {
    /// Relative to the repository root.
    pub path: String,
    pub file_name: String,
    /// The lane whose directory contains the file.
    pub directory_lane: Option<Lane>,
}

/// Returns the path of `name` in the mission directory `directory_name`, which need not be a valid slug.
pub fn format_legacy_path(directory_name: &str, name: &str) -> String {
    format!("{SPECS_DIR}/{directory_name}/{name}")
}

/// Whether `branch` is named like a package, lane or coordination branch.
pub fn is_work_branch(branch: &Branch) -> bool {
    let name = branch.as_str();
    name.starts_with("kitty/") || name.rsplit_once("-WP").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

/// Whether `path` holds Spec Kitty's own state.
pub fn is_state_file(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        [SPECS_DIR, _, name, ..] => STATE_ENTRIES.contains(&name) || name.ends_with("events.jsonl"),
        [first_component, ..] => first_component == KITTIFY_DIR,
        [] => false,
    }
}

/// Returns the files of each package code, and plans the removal of `.gitkeep` files in lane directories.
pub fn find_package_files(
    source: &FileSource<'_>,
    directory_name: &str,
    slug: &Slug,
    plan: &mut UpgradePlan,
) -> Result<BTreeMap<WpCode, Vec<PackageLocation>>> {
    let tasks_directory = format_legacy_path(directory_name, TASKS_DIR);
    let mut locations = BTreeMap::<_, Vec<_>>::new();
    let mut pending_directories = vec![(tasks_directory.clone(), None)];
    while let Some((directory, directory_lane)) = pending_directories.pop() {
        let is_top_level = directory == tasks_directory;
        for (file_name, kind) in source.list_names(&directory)? {
            let path = format!("{directory}/{file_name}");
            let lane = if is_top_level { file_name.parse::<Lane>().ok() } else { None };
            let code = PackageFile::parse_code(&file_name);
            match (kind, code) {
                (FileKind::Symlink, _) if code.is_some() || lane.is_some() => {
                    return Err(fs::build_symlink_error(path));
                }
                // A directory named after a package holds its reviews.
                (FileKind::Directory, _) if WpCode::parse_prefix(&file_name).is_none() => {
                    pending_directories.push((path, directory_lane.or(lane)));
                }
                (FileKind::File, Some(code)) if is_top_level || directory_lane.is_some() => {
                    locations.entry(code).or_default().push(PackageLocation { path, file_name, directory_lane });
                }
                (FileKind::File, Some(_)) => {
                    let message = format!("{path} was skipped: it is not in a lane directory");
                    let hint = Hint::new(
                        format!("If it is a package, move it into {SPECS_DIR}/{slug}/{TASKS_DIR}, then run"),
                        KittyCommand::new("finalize").option("mission", slug),
                    );
                    plan.add_warning(ErrorCode::InvalidPlan, message, hint);
                }
                (FileKind::File, None) if directory_lane.is_some() && file_name == ".gitkeep" => {
                    plan.change_file(path.clone(), source.read_bytes(&path)?, None);
                }
                _ => {}
            }
        }
    }
    Ok(locations)
}
