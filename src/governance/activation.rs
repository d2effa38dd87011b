//! Edits the activation list of a doctrine kind.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    DoctrineCatalog, DoctrineKind,
    config::{DoctrineConfig, parse_activation_key},
    files::{read_for_edit, resolve_writable_path},
};
use crate::{
    project::Project,
    util::{LockName, Result, fs, text, yaml},
};

/// The direction of [`update_activation`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ActivationChange {
    /// Add to the active items.
    Activate,
    /// Remove from the active items.
    Deactivate,
}

/// The activation of a kind after [`update_activation`].
#[derive(Debug, Serialize, JsonSchema)]
pub struct ActivationUpdate {
    /// The doctrine kind.
    pub kind: DoctrineKind,
    /// The active ids. Null if every item of the kind is active.
    #[serde(rename = "activated")]
    pub active_ids: Option<Vec<String>>,
    /// The file that holds the setting.
    pub file: String,
    /// Whether the file was modified.
    #[serde(rename = "changed")]
    pub is_modified: bool,
}

/// Activates or deactivates the items with `ids`, or the whole `kind` if `ids` is `None`.
pub fn update_activation(
    project: &Project,
    kind: DoctrineKind,
    ids: Option<&[String]>,
    change: ActivationChange,
) -> Result<ActivationUpdate> {
    let _lock_guard = project.acquire_lock(LockName::Charter)?;
    let catalog = DoctrineCatalog::load(project, None);
    // The catalog tolerates an invalid configuration, but an edit must fail on one.
    let mut config = DoctrineConfig::read(&catalog.files, &mut Vec::new())?;
    let current_ids = config.activation_lists.remove(&kind).map(|list| list.ids);
    let active_ids = match (ids, change) {
        (None, ActivationChange::Activate) => None,
        (None, ActivationChange::Deactivate) => Some(Vec::new()),
        (Some(ids), ActivationChange::Activate) => add_ids(&catalog, kind, current_ids, ids)?,
        (Some(ids), ActivationChange::Deactivate) => Some(remove_ids(&catalog, kind, current_ids, ids)?),
    };
    let file = config.activation_file().to_owned();
    let is_modified = write_activation_list(project, &file, kind, active_ids.as_deref())?;
    Ok(ActivationUpdate { kind, active_ids, file, is_modified })
}

/// Without a list every item is already active, so `ids` are only validated.
fn add_ids(
    catalog: &DoctrineCatalog<'_>,
    kind: DoctrineKind,
    mut active_ids: Option<Vec<String>>,
    ids: &[String],
) -> Result<Option<Vec<String>>> {
    for id in ids {
        let item = catalog.require_item(kind, id)?;
        if let Some(active_ids) = &mut active_ids
            && !active_ids.iter().any(|active_id| item.matches_id(active_id))
        {
            active_ids.push(item.id().into());
        }
    }
    Ok(active_ids)
}

fn remove_ids(
    catalog: &DoctrineCatalog<'_>,
    kind: DoctrineKind,
    active_ids: Option<Vec<String>>,
    ids: &[String],
) -> Result<Vec<String>> {
    let mut active_ids =
        active_ids.unwrap_or_else(|| catalog.items_of_kind(kind).map(|item| item.id().into()).collect());
    for id in ids {
        match catalog.require_item(kind, id) {
            Ok(item) => active_ids.retain(|active_id| !item.matches_id(active_id)),
            Err(_) if active_ids.contains(id) => active_ids.retain(|active_id| active_id != id),
            Err(error) => return Err(error),
        }
    }
    Ok(active_ids)
}

/// Preserves the spelling of an existing key. Returns whether `file` was modified.
fn write_activation_list(project: &Project, file: &str, kind: DoctrineKind, ids: Option<&[String]>) -> Result<bool> {
    let path = resolve_writable_path(project, file)?;
    let old_text = read_for_edit(file, &path)?;
    let key = yaml::parse::<Option<BTreeMap<String, Value>>>(file, &old_text)?
        .unwrap_or_default()
        .into_keys()
        .find(|key| parse_activation_key(&text::normalize_keyword(key)) == Some(kind))
        .unwrap_or_else(|| kind.activation_key());
    let new_text = yaml::edit(file, &old_text, &[(&[&key], ids.map(Value::from))])?;
    Ok(new_text != old_text && fs::write_if_changed(&path, new_text)?)
}
