//! Renders the tracked files that make a repository a project.

use serde_json::json;

use super::append_missing_rules;
use crate::{
    project::{
        CONFIG_FILE, FileSource, GITATTRIBUTES_FILE, GITIGNORE_FILE, METADATA_FILE,
        schema::{Metadata, SCHEMA_VERSION, SchemaStatus},
    },
    util::{ProjectId, Result, VERSION, text, time::Timestamp, yaml},
};

const IGNORE_RULES: &str = "# Views and scratch space, made again at need.\n/derived/\n/runtime/\n";
const ATTRIBUTE_RULES: &str = include_str!("../../gitattributes-templates/kitty-specs.gitattributes");

/// Returns the path and new content of each project file that is missing or outdated in `source`.
///
/// Existing content is preserved. `project_id` and `timestamp` go into `metadata.yaml` only if its schema is not
/// current. Nothing is written, so `upgrade` can commit the result with its own changes.
pub fn render_project_files(
    source: &FileSource<'_>,
    project_id: ProjectId,
    timestamp: Timestamp,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    if let Some(text) = render_metadata(source, project_id, timestamp)? {
        files.push((METADATA_FILE, text));
    }
    if source.read_bytes(CONFIG_FILE)?.is_none() {
        files.push((CONFIG_FILE, include_str!("config.yaml").into()));
    }
    for (path, rules) in [(GITIGNORE_FILE, IGNORE_RULES), (GITATTRIBUTES_FILE, ATTRIBUTE_RULES)] {
        if let Some(text) = append_missing_rules(&source.read_text(path)?.unwrap_or_default(), rules) {
            files.push((path, text));
        }
    }
    Ok(files.into_iter().map(|(path, text)| (path.into(), text.into_bytes())).collect())
}

/// Returns `None` if `metadata.yaml` is up to date.
fn render_metadata(source: &FileSource<'_>, project_id: ProjectId, timestamp: Timestamp) -> Result<Option<String>> {
    let old_text = source.read_text(METADATA_FILE)?.unwrap_or_default();
    let metadata = Metadata::read(source)?.unwrap_or_default();
    let mut updates = Vec::new();
    if !matches!(metadata.schema_status(), SchemaStatus::Current(_)) {
        let timestamp = json!(format!("{timestamp:.0}"));
        let capabilities = ["canonical_context", "event_log_authority", "ownership_manifest", "thin_shims"];
        updates.push(("version", json!("3.0.0")));
        updates.push(("schema_version", json!(SCHEMA_VERSION)));
        updates.push(("schema_capabilities", json!(capabilities)));
        if !old_text.contains("initialized_at:") {
            updates.push(("initialized_at", timestamp.clone()));
        }
        updates.push(("project_uuid", json!(project_id)));
        updates.push(("last_upgraded_at", timestamp));
    }
    // The version is never lowered: it tells other clones that a newer release exists.
    if metadata.git_kitty_version.and_then(|version| text::parse_version(&version)) < text::parse_version(VERSION) {
        updates.push(("git_kitty_version", json!(VERSION)));
    }
    if updates.is_empty() {
        return Ok(None);
    }
    let key_paths: Vec<_> = updates.iter().map(|(key, _)| ["spec_kitty", key]).collect();
    let edits: Vec<yaml::Edit<'_>> =
        key_paths.iter().zip(&updates).map(|(keys, (_, value))| (&keys[..], Some(value.clone()))).collect();
    yaml::edit(METADATA_FILE, &old_text, &edits).map(Some)
}
