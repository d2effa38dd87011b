//! Converts the files outside the missions: metadata, ignore and attribute rules, and agent files.

use serde_json::Value;

use super::{agent_files, plan::UpgradePlan, repository_snapshot::RepositorySnapshot};
use crate::{
    harness::{self, ChangeSet},
    install,
    project::{
        CONFIG_FILE, FileSource, KITTIFY_DIR, METADATA_FILE, Project, SPECS_DIR, Settings, WORKTREES_DIR,
        schema::Metadata,
    },
    util::{ErrorCode, ProjectId, Result, time::Timestamp, yaml},
};

const ATTRIBUTES_FILE: &str = ".gitattributes";

/// Spec Kitty's machine-specific and derived files, relative to `.kittify`.
const RUNTIME_PATHS: [&str; 13] = [
    ".dashboard",
    "charter/context-state.json",
    "constitution/context-state.json",
    "derived/",
    "dossiers/",
    "encoding-provenance/",
    "events/",
    "lint-report.json",
    "logs/",
    "missions/",
    "runtime/",
    "sync-state.json",
    "workspaces/",
];

/// Plans all changes outside the missions. `existing_id` is the id of a project that has the current schema.
pub fn convert_project_files(
    project: &Project,
    snapshot: &RepositorySnapshot,
    existing_id: Option<ProjectId>,
    plan: &mut UpgradePlan,
) -> Result<()> {
    let source = snapshot.to_file_source();
    let mut change_set = ChangeSet::new(source.clone());
    let metadata = Metadata::read(&source);
    let has_tool_version = matches!(metadata, Ok(Some(Metadata { git_kitty_version: Some(_), .. })));
    plan.is_first_upgrade = !has_tool_version || existing_id.is_none();
    let project_id = existing_id.map_or_else(|| derive_project_id(project, &source), Ok)?;
    let upgrade_time = if plan.is_first_upgrade { find_last_change_time(project)? } else { Timestamp::UNIX_EPOCH };
    let files = match metadata {
        Err(error) if error.code() == ErrorCode::InvalidFile => {
            let hint = "Its previous content is in git or in the backup.";
            plan.add_warning(error.code(), format!("{error}; the file is regenerated"), hint);
            let empty_source = FileSource::Tree(&project.repo, project.repo.empty_tree());
            let files = install::render_project_files(&empty_source, project_id, upgrade_time)?.into_iter();
            files.filter(|(path, _)| path == METADATA_FILE || matches!(source.read_bytes(path), Ok(None))).collect()
        }
        _ => install::render_project_files(&source, project_id, upgrade_time)?,
    };
    for (path, bytes) in files {
        change_set.set_file(&path, Some(bytes))?;
    }
    if plan.is_first_upgrade {
        untrack_runtime_files(snapshot, &mut change_set, plan)?;
    }
    if let Err(error) = remove_driver_attributes(&mut change_set) {
        plan.warn_skipped(ATTRIBUTES_FILE, &error);
    }
    agent_files::remove_generated_content(project, snapshot, &mut change_set, plan)?;
    generate_agent_files(snapshot, &mut change_set, plan);
    for (path, new_content) in change_set.changes() {
        plan.change_file(path.clone(), source.read_bytes(path)?, new_content.clone());
    }
    Ok(())
}

fn generate_agent_files(snapshot: &RepositorySnapshot, change_set: &mut ChangeSet<'_>, plan: &mut UpgradePlan) {
    let result = harness::detect_harnesses(change_set, &snapshot.root)
        .and_then(|harnesses| harness::generate_files(change_set, &harnesses));
    match result {
        Ok(warnings) => {
            plan.result.warnings.extend(warnings);
            if let Err(error) = Settings::read(&snapshot.to_file_source()) {
                plan.result.warnings.push(error.into());
            }
        }
        Err(error) => plan.add_warning(error.code(), format!("no agent files are written: {error}"), error.hint()),
    }
}

/// Derives an id that is equal in all clones, from Spec Kitty's id, its `initialized_at` or the root commit.
fn derive_project_id(project: &Project, source: &FileSource<'_>) -> Result<ProjectId> {
    let legacy_id = find_yaml_string(source, METADATA_FILE, "/spec_kitty/project_uuid")
        .or_else(|| find_yaml_string(source, CONFIG_FILE, "/project/uuid"));
    if let Some(id) = legacy_id.as_ref().and_then(|id| id.parse().ok()) {
        return Ok(id);
    }
    let seed = match legacy_id.or_else(|| find_yaml_string(source, METADATA_FILE, "/spec_kitty/initialized_at")) {
        Some(seed) => seed,
        None => project.repo.git(["rev-list", "--max-parents=0", "--first-parent", "HEAD"]).read_text()?,
    };
    Ok(ProjectId::from_seed(&seed))
}

/// Returns the string at the JSON `pointer`. An invalid file has no values.
fn find_yaml_string(source: &FileSource<'_>, path: &str, pointer: &str) -> Option<String> {
    let document: Value = yaml::parse(path, &source.read_text(path).ok()??).ok()?;
    Some(document.pointer(pointer)?.as_str()?.to_owned())
}

/// Returns the time of the last commit to Spec Kitty's files. Unlike the clock, it is equal in all clones.
fn find_last_change_time(project: &Project) -> Result<Timestamp> {
    let output = project.repo.git(["rev-list", "-1", "HEAD", "--", KITTIFY_DIR, SPECS_DIR]).read_text()?;
    let commit = if output.is_empty() { project.repo.require_head()? } else { output.parse()? };
    Ok(project.repo.read_commit(commit)?.committed_at)
}

/// The files stay on disk, because they include worktrees and mission templates that may have been edited.
fn untrack_runtime_files(
    snapshot: &RepositorySnapshot,
    change_set: &mut ChangeSet<'_>,
    plan: &mut UpgradePlan,
) -> Result<()> {
    plan.result.untracked_paths = snapshot.tracked_paths.iter().filter(|path| is_runtime_file(path)).cloned().collect();
    plan.result.untracked_paths.sort();
    let existing_paths = RUNTIME_PATHS.iter().filter(|path| snapshot.root.join(KITTIFY_DIR).join(path).exists());
    let runtime_rules: String = existing_paths.map(|path| format!("/{path}\n")).collect();
    add_ignore_rules(change_set, KITTIFY_DIR, &runtime_rules)?;
    add_ignore_rules(
        change_set,
        SPECS_DIR,
        "# Spec Kitty's views of the logs.\n/*/status.json\n/*/.kittify/dossiers/\n",
    )
}

/// Whether `path` is machine-specific or derived, and so is no longer tracked after the upgrade.
pub fn is_runtime_file(path: &str) -> bool {
    match path.split_once('/') {
        Some((KITTIFY_DIR, subpath)) => {
            RUNTIME_PATHS.iter().any(|name| subpath == *name || (name.ends_with('/') && subpath.starts_with(name)))
        }
        Some((SPECS_DIR, subpath)) => subpath.contains("/.kittify/dossiers/"),
        Some((first_component, _)) => first_component == WORKTREES_DIR,
        None => false,
    }
}

fn add_ignore_rules(change_set: &mut ChangeSet<'_>, directory: &str, rules: &str) -> Result<()> {
    let path = format!("{directory}/.gitignore");
    if let Ok(old_text) = String::from_utf8(change_set.read_file(&path)?.unwrap_or_default())
        && let Some(new_text) = install::append_missing_rules(&old_text, rules)
    {
        change_set.set_file(&path, Some(new_text.into()))?;
    }
    Ok(())
}

/// Removes Spec Kitty's merge drivers from `.gitattributes`, preserving other attributes on the same line.
fn remove_driver_attributes(change_set: &mut ChangeSet<'_>) -> Result<()> {
    let Some(Ok(old_text)) = change_set.read_file(ATTRIBUTES_FILE)?.map(String::from_utf8) else { return Ok(()) };
    let new_text: String = old_text.split_inclusive('\n').map(remove_driver_from_line).collect();
    if new_text == old_text {
        return Ok(());
    }
    change_set.set_file(ATTRIBUTES_FILE, (!new_text.is_empty()).then(|| new_text.into()))
}

fn remove_driver_from_line(line: &str) -> String {
    if line.starts_with('#') {
        return line.into();
    }
    match line.split_whitespace().skip(1).find(|attribute| attribute.starts_with("merge=spec-kitty-")) {
        Some(_) if line.split_whitespace().count() == 2 => String::new(),
        Some(attribute) => line.replacen(&format!(" {attribute}"), "", 1).replacen(attribute, "", 1),
        None => line.into(),
    }
}
