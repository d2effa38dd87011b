//! Renames a mission directory whose name is not a valid slug, and so cannot be part of a ref name.

use std::collections::HashSet;

use super::{
    legacy_mission::LegacyMission,
    plan::{PlannedFile, UpgradePlan},
    project_files::is_runtime_file,
};
use crate::{
    git::FileKind,
    mission,
    project::FileSource,
    util::{ErrorCode, Result, platform},
};

/// Moves the files of `mission` to the directory of its slug. `plan` has the conversion of this mission only.
pub fn plan_rename(mission: &LegacyMission<'_>, plan: &mut UpgradePlan) -> Result<()> {
    let snapshot = mission.snapshot;
    let source = snapshot.to_file_source();
    let old_prefix = mission.format_path("");
    let planned_paths: HashSet<_> = plan.files.iter().map(|file| file.path.clone()).collect();
    let mut moved_files = Vec::new();
    for file in &mut plan.files {
        if let Some(name) = file.path.strip_prefix(&old_prefix)
            && let Some(content) = file.new_content.take()
        {
            moved_files.push(PlannedFile::new(mission::format_file_path(mission.slug, name), None, Some(content)));
        }
    }
    plan.files.retain(|file| file.old_content.is_some() || file.new_content.is_some());
    for path in list_files(&source, &old_prefix)?.into_iter().filter(|path| !planned_paths.contains(path)) {
        let content = source.read_bytes(&path)?;
        let new_path = mission::format_file_path(mission.slug, &path[old_prefix.len()..]);
        let mut file = PlannedFile::new(new_path, None, content.clone());
        file.stays_untracked = !snapshot.tracked_paths.contains(&path) || is_runtime_file(&path);
        file.is_executable = platform::is_executable(&snapshot.root.join(&path));
        moved_files.push(file);
        plan.change_file(path, content, None);
    }
    plan.files.extend(moved_files);
    let message = format!(
        "{old_prefix} is renamed to {}, because a mission's name is part of branch names",
        mission::format_file_path(mission.slug, "")
    );
    plan.add_warning(ErrorCode::InvalidName, message, "Update any links to the old path.");
    Ok(())
}

/// Lists the paths of all files below `prefix`, which ends in `/`.
fn list_files(source: &FileSource<'_>, prefix: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for (name, kind) in source.list_names(prefix)? {
        if kind == FileKind::Directory {
            paths.extend(list_files(source, &format!("{prefix}{name}/"))?);
        } else {
            paths.push(format!("{prefix}{name}"));
        }
    }
    Ok(paths)
}
