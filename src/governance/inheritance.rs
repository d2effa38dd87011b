//! Resolves `specializes_from`: merges a profile with its ancestors.

use serde_json::Value;

use super::{
    DoctrineCatalog, DoctrineKind,
    document::build_doctrine_diagnostic,
    fields::{Fields, as_list, format_scalar, get_entry_id, merge_fields},
    item::DoctrineItem,
};
use crate::util::{Diagnostic, Result, text};

/// The maximum number of profiles in an inheritance chain.
const MAX_LINEAGE_LENGTH: usize = 32;
/// The lists that a child extends. It replaces any other list.
const ADDITIVE_FIELDS: [&str; 5] =
    ["capabilities", "directive_references", "tactic_references", "references", "mode_defaults"];

impl DoctrineCatalog<'_> {
    /// Returns `item` and its ancestors, the parent first. Of several parents, the first by id is used.
    pub(super) fn resolve_lineage<'a>(
        &'a self,
        mut item: &'a DoctrineItem,
    ) -> Result<Vec<&'a DoctrineItem>, Diagnostic> {
        let mut lineage = vec![item];
        while let Some(link) = item.links.iter().filter(|link| link.is_inheritance()).min_by_key(|link| &link.target) {
            let build_lineage_diagnostic = |cause: String| {
                build_doctrine_diagnostic(&link.location, cause, "Fix or remove that specializes_from.")
            };
            let Some(parent) = self.find_item(&link.target) else {
                return Err(build_lineage_diagnostic(format!(
                    "the parent of {}, {}, does not exist",
                    item.id(),
                    link.target
                )));
            };
            if let Some(cycle_start) = lineage.iter().position(|visited| visited.reference == parent.reference) {
                let cycle = text::join(lineage[cycle_start..].iter().chain([&parent]).map(|item| item.id()), " -> ");
                return Err(build_lineage_diagnostic(format!("inheritance cycle: {cycle}")));
            }
            if lineage.len() == MAX_LINEAGE_LENGTH {
                return Err(build_lineage_diagnostic(format!(
                    "the inheritance chain exceeds {MAX_LINEAGE_LENGTH} profiles"
                )));
            }
            lineage.push(parent);
            item = parent;
        }
        Ok(lineage)
    }

    /// Returns `item` merged with the fields and links of its ancestors.
    pub(super) fn apply_inheritance(&self, item: &DoctrineItem) -> Result<DoctrineItem, Diagnostic> {
        let mut merged = DoctrineItem { fields: Fields::new(), links: Vec::new(), ..item.clone() };
        for ancestor in self.resolve_lineage(item)?.into_iter().rev() {
            let mut overrides = ancestor.fields.clone();
            let exclusions = overrides.shift_remove("excluding").unwrap_or_default();
            for (key, value) in overrides.iter_mut().filter(|(key, _)| ADDITIVE_FIELDS.contains(&key.as_str())) {
                *value = merge_lists(merged.fields.get(key).map_or_default(as_list), as_list(value)).into();
            }
            merge_fields(&mut merged.fields, overrides);
            merged.links.extend(ancestor.links.iter().filter(|link| !link.is_inheritance()).cloned());
            apply_exclusions(&mut merged, &exclusions);
        }
        Ok(merged)
    }

    /// Returns the active profile `id`, merged with its ancestors.
    pub(super) fn resolve_active_profile(&self, id: &str) -> Result<DoctrineItem> {
        Ok(self.apply_inheritance(self.require_active_item(DoctrineKind::AgentProfile, id)?)?)
    }
}

/// Appends `additions` to `inherited`. An addition replaces the entry that has its id.
fn merge_lists(inherited: &[Value], additions: &[Value]) -> Vec<Value> {
    let mut merged = inherited.to_vec();
    for addition in additions {
        let id = get_entry_id(addition);
        match merged.iter_mut().find(|entry| id.is_some() && get_entry_id(entry) == id) {
            Some(entry) => entry.clone_from(addition),
            None => merged.push(addition.clone()),
        }
    }
    merged
}

/// `exclusions` lists the fields to remove, or maps a field to the entries to remove from it.
fn apply_exclusions(item: &mut DoctrineItem, exclusions: &Value) {
    for field in as_list(exclusions).iter().filter_map(format_scalar).map(|field| text::normalize_keyword(&field)) {
        item.fields.shift_remove(&field);
        item.links.retain(|link| link.field != field);
    }
    for (field, entries) in exclusions.as_object().into_iter().flatten() {
        let ids: Vec<_> = as_list(entries).iter().filter_map(get_entry_id).collect();
        if let Some(Value::Array(list)) = item.fields.get_mut(field) {
            list.retain(|entry| get_entry_id(entry).is_none_or(|id| !ids.contains(&id)));
        }
        item.links.retain(|link| {
            link.field != *field || !(ids.contains(&link.target.id) || ids.contains(&link.target.to_string()))
        });
    }
}
