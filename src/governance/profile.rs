//! Agent profiles as `profile list` and `profile show` report them.

use schemars::JsonSchema;
use serde::Serialize;

use super::{DoctrineCatalog, DoctrineKind, DoctrineLayer, fields::Fields, item::DoctrineItem, markdown};
use crate::util::{Diagnostic, ErrorCode, Hint, KittyCommand, Result};

/// The keys that are removed from the flattened fields, because [`ResolvedProfile`] defines them.
const RESERVED_KEYS: [&str; 7] = ["id", "profile_id", "name", "source_layer", "active", "lineage", "warnings"];

/// A profile merged with its ancestors.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ResolvedProfile {
    /// The profile's id.
    pub profile_id: String,
    /// The profile's display name.
    pub name: String,
    /// The primary role.
    pub role: Option<String>,
    /// The last layer that defines the profile.
    pub source_layer: DoctrineLayer,
    /// Whether the profile is activated.
    #[serde(rename = "active")]
    pub is_active: bool,
    /// The ids of the ancestors, the parent first.
    pub lineage: Vec<String>,
    /// The other fields of the profile's definition.
    #[serde(flatten)]
    fields: Fields,
    /// A warning if an ancestor is not activated.
    pub warnings: Vec<Diagnostic>,
    /// The profile as Markdown.
    #[serde(skip)]
    pub markdown: String,
}

impl DoctrineCatalog<'_> {
    /// Returns the profile `id`. It must be activated, unless `include_inactive` is set.
    pub fn get_profile(&self, id: &str, include_inactive: bool) -> Result<ResolvedProfile> {
        let item = if include_inactive {
            self.require_item(DoctrineKind::AgentProfile, id)?
        } else {
            self.require_active_item(DoctrineKind::AgentProfile, id)?
        };
        Ok(self.resolve_profile(item)?)
    }

    /// Lists the profiles. One with an invalid lineage is omitted; [`Self::collect_diagnostics`] reports it.
    pub fn list_profiles(&self, include_inactive: bool) -> Vec<ResolvedProfile> {
        self.items_of_kind(DoctrineKind::AgentProfile)
            .filter(|item| include_inactive || self.is_active(item))
            .filter_map(|item| self.resolve_profile(item).ok())
            .collect()
    }

    fn resolve_profile(&self, item: &DoctrineItem) -> Result<ResolvedProfile, Diagnostic> {
        let ancestors = self.resolve_lineage(item)?.split_off(1);
        let inactive_ids: Vec<_> =
            ancestors.iter().filter(|item| !self.is_active(item)).map(|item| item.id()).collect();
        let mut warnings = Vec::new();
        if !inactive_ids.is_empty() {
            let message = format!("{} inherits from inactive profiles: {}", item.id(), inactive_ids.join(", "));
            let command = inactive_ids.iter().fold(build_activate_profile_command(), KittyCommand::operand);
            let hint = Hint::new("Inheritance still applies. To use those profiles directly, activate them", command);
            warnings.push(Diagnostic::new(ErrorCode::ProfileNotActivated, message, hint));
        }
        let merged = self.apply_inheritance(item)?;
        Ok(ResolvedProfile {
            profile_id: item.id().into(),
            name: merged.title(),
            role: merged.get_strings(&["roles"]).into_iter().next(),
            source_layer: item.layer,
            is_active: self.is_active(item),
            lineage: ancestors.iter().map(|item| item.id().into()).collect(),
            warnings,
            markdown: markdown::render_item(&merged),
            fields: merged.fields.into_iter().filter(|(key, _)| !RESERVED_KEYS.contains(&key.as_str())).collect(),
        })
    }
}

/// Returns `charter activate profile`, to which the caller adds ids or `--all`.
pub fn build_activate_profile_command() -> KittyCommand {
    KittyCommand::new("charter activate").operand("profile")
}
