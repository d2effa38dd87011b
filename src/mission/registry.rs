//! The per-clone record of the missions that were created or used in the clone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::MissionMeta;
use crate::{
    project::Project,
    util::{MissionId, Result, Slug, fs},
};

const REGISTRY_DIR: &str = "missions";

/// The content of `missions/SLUG.json` in the state directory.
#[derive(Serialize, Deserialize)]
pub(super) struct RegistryEntry {
    #[serde(flatten)]
    pub meta: MissionMeta,
    /// The checkout that contains the mission's files until it is finalized.
    #[serde(rename = "draft_in")]
    pub draft_root: Option<PathBuf>,
}

pub(super) fn get_entry_path(project: &Project, slug: &Slug) -> PathBuf {
    project.state_path(format!("{REGISTRY_DIR}/{slug}.json"))
}

fn get_id_index_path(project: &Project, id: MissionId) -> PathBuf {
    project.state_path(format!("{REGISTRY_DIR}/by-id/{id}"))
}

/// Ignores a corrupt entry, because the mission can also be found without it.
pub(super) fn read_entry(project: &Project, slug: &Slug) -> Option<RegistryEntry> {
    fs::read_json(&get_entry_path(project, slug)).ok().flatten()
}

pub(super) fn write_entry(project: &Project, slug: &Slug, entry: &RegistryEntry) -> Result<()> {
    fs::write_if_changed(&get_id_index_path(project, entry.meta.mission_id), slug.as_str())?;
    fs::write_if_changed(&get_entry_path(project, slug), fs::to_pretty_json(entry)).map(drop)
}

pub(super) fn find_slug(project: &Project, id: MissionId) -> Option<Slug> {
    std::fs::read_to_string(get_id_index_path(project, id)).ok()?.parse().ok()
}

pub(super) fn list_slugs(project: &Project) -> Result<Vec<Slug>> {
    let entries = fs::list_directory(&project.state_path(REGISTRY_DIR))?;
    Ok(entries.iter().filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok()).collect())
}
