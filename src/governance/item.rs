//! One doctrine item, and its links to other items.

use serde::{Deserialize, Serialize};

use super::{
    Action, DoctrineKind, DoctrineLayer, DoctrineRef,
    document::build_doctrine_diagnostic,
    fields::{Fields, as_list, format_scalar},
};
use crate::util::{Diagnostic, text};

/// The type of a [`Link`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Relation {
    Requires,
    Suggests,
    SpecializesFrom,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Link {
    pub target: DoctrineRef,
    pub relation: Relation,
    /// The field that declares the link. Empty for an edge of a graph file.
    pub field: String,
    /// `file:line`
    pub location: String,
}

impl Link {
    pub fn is_inheritance(&self) -> bool {
        self.relation == Relation::SpecializesFrom
    }

    pub fn is_requirement(&self) -> bool {
        self.relation == Relation::Requires
    }

    pub fn build_missing_target_diagnostic(&self) -> Diagnostic {
        let cause = format!("{} does not exist", self.target);
        build_doctrine_diagnostic(&self.location, cause, "Add that item, or remove the reference.")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct DoctrineItem {
    pub reference: DoctrineRef,
    pub layer: DoctrineLayer,
    /// The `file:line` of the id.
    pub location: String,
    /// The file name without its suffixes. Spec Kitty lists directives by it.
    pub file_stem: String,
    pub fields: Fields,
    pub links: Vec<Link>,
    /// The actions that the item or a graph file restricts it to.
    pub actions: Vec<Action>,
    /// Whether the item applies without a reference to it. False in a library whose graph defines scopes.
    pub applies_by_default: bool,
    pub guide: Option<GuideFile>,
}

/// The Markdown file that an item's `guide_path` names.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct GuideFile {
    /// The index of the doctrine directory that contains the file.
    pub directory_index: usize,
    pub path: String,
    /// The `file:line` of `guide_path`.
    pub location: String,
}

impl DoctrineItem {
    pub fn id(&self) -> &str {
        &self.reference.id
    }

    pub fn kind(&self) -> DoctrineKind {
        self.reference.kind
    }

    /// Returns the scalar, or the scalars of the list, at the nested `key_path`.
    pub fn get_strings(&self, key_path: &[&str]) -> Vec<String> {
        let Some((first_key, nested_keys)) = key_path.split_first() else { return Vec::new() };
        let value =
            self.fields.get(*first_key).and_then(|root| nested_keys.iter().try_fold(root, |node, key| node.get(key)));
        value.map_or_default(as_list).iter().filter_map(format_scalar).collect()
    }

    pub fn title(&self) -> String {
        let title = self.get_strings(&["title"]).into_iter().chain(self.get_strings(&["name"])).next();
        text::to_single_line(title.as_deref().unwrap_or(self.id()))
    }

    /// A profile's roles, the primary one first. For another item, the roles that it is restricted to.
    pub fn roles(&self) -> Vec<String> {
        self.get_strings(&["roles"]).iter().map(|role| text::normalize_keyword(role)).collect()
    }

    /// A directive without `enforcement` is required, so that an omission never weakens a rule.
    pub fn is_required(&self) -> bool {
        match self.get_strings(&["enforcement"]).pop() {
            Some(level) => text::normalize_keyword(&level) == "required",
            None => self.kind() == DoctrineKind::Directive,
        }
    }

    /// Whether `id` is one of [`Self::aliases`], ignoring case.
    pub fn matches_id(&self, id: &str) -> bool {
        self.aliases().contains(&text::normalize_keyword(id))
    }

    /// The normalized id, file stem and directive number.
    pub fn aliases(&self) -> Vec<String> {
        let id = text::normalize_keyword(self.id());
        let directive_number = id.strip_prefix("directive_").map(String::from);
        [id, text::normalize_keyword(&self.file_stem)].into_iter().chain(directive_number).collect()
    }
}
