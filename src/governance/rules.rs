//! Renders the rules for an action, or a single item, as Markdown for an agent.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Action, DoctrineCatalog, DoctrineRef, charter::Charter, item::DoctrineItem, markdown, selection::ItemSelection,
};
use crate::{
    project::{FileSource, Project},
    util::{Diagnostic, Result, text},
};

/// The maximum number of diagnostics that a brief shows.
const MAX_WARNINGS: usize = 5;

/// The rules for one action.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ActionRules {
    /// The action.
    pub action: Action,
    /// The profile that the rules were selected for.
    pub profile_id: Option<String>,
    /// The items that `text` includes in full.
    pub required: Vec<DoctrineRef>,
    /// The items that `text` includes by id and title only.
    #[serde(rename = "listed")]
    pub guidance: Vec<DoctrineRef>,
    /// The references that match no item.
    pub unresolved: Vec<DoctrineRef>,
    /// The files and settings that could not be used.
    #[serde(rename = "problems")]
    pub diagnostics: Vec<Diagnostic>,
    /// The rules as Markdown.
    pub text: String,
}

/// Renders the `## Rules` section of a brief. An invalid file becomes a one-line warning.
///
/// See [`DoctrineCatalog::load`] for `target`.
pub fn render_rules(
    project: &Project,
    action: Action,
    profile_id: Option<&str>,
    role: Option<&str>,
    target: Option<&FileSource<'_>>,
) -> String {
    DoctrineCatalog::load(project, target).build_rules(action, profile_id, role).text
}

impl DoctrineCatalog<'_> {
    /// Selects and renders the rules for `action`.
    pub fn build_rules(&self, action: Action, profile_id: Option<&str>, role: Option<&str>) -> ActionRules {
        let mut diagnostics = self.load_diagnostics.clone();
        let [profile_id, role] = [profile_id, role].map(|name| name.filter(|name| !matches!(*name, "" | "unknown")));
        let profile = self.select_profile(action, profile_id, role, &mut diagnostics);
        let selection = self.select_items(&[action], profile.as_ref(), role);

        let mut sections = Vec::from_iter(profile.as_ref().map(render_profile_summary));
        match Charter::find(&self.files) {
            Ok(Some(charter)) => sections.push(format!("### Charter ({})\n{}", charter.path, charter.to_brief_text())),
            Ok(None) => {}
            Err(error) => diagnostics.push(error.into()),
        }
        let mut required = Vec::new();
        let mut guidance = Vec::new();
        let mut guidance_list = String::new();
        for (index, item) in selection.items.iter().enumerate() {
            if index < selection.applicable_count && item.is_required() {
                required.push(item.reference.clone());
                sections.push(self.render_item_with_guide(item, &mut diagnostics));
            } else {
                guidance.push(item.reference.clone());
                guidance_list += &markdown::render_list_entry(item);
            }
        }
        if !guidance_list.is_empty() {
            sections
                .push(format!("### Guidance\n{guidance_list}Read one: `git kitty charter context --include KIND:ID`"));
        }
        let unresolved: Vec<_> = selection.unresolved.into_iter().collect();
        sections.push(render_warnings(&diagnostics, &unresolved));
        let body =
            text::join(sections.iter().map(|section| section.trim()).filter(|section| !section.is_empty()), "\n\n");
        let text = if body.is_empty() { body } else { format!("## Rules\n\n{}\n", text::sanitize_for_terminal(&body)) };
        let profile_id = profile.map(|item| item.reference.id);
        ActionRules { action, profile_id, required, guidance, unresolved, diagnostics, text }
    }

    /// Falls back from `profile_id` to the profile named `role`, and then to the default role of `action`.
    fn select_profile(
        &self,
        action: Action,
        profile_id: Option<&str>,
        role: Option<&str>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<DoctrineItem> {
        if let Some(id) = profile_id {
            match self.resolve_active_profile(id) {
                Ok(profile) => return Some(profile),
                Err(error) => diagnostics.push(error.into()),
            }
        }
        role.into_iter().chain([action.default_role()]).find_map(|id| self.resolve_active_profile(id).ok())
    }

    /// Renders one active item with its guide and a list of the items that it links to.
    pub fn render_item(&self, reference: &DoctrineRef) -> Result<String> {
        let item = self.apply_inheritance(self.require_active_item(reference.kind, &reference.id)?)?;
        let mut diagnostics = Vec::new();
        let mut output = self.render_item_with_guide(&item, &mut diagnostics);
        let mut related = ItemSelection::default();
        related
            .follow_links(self, item.links.iter(), |other| other.reference != item.reference && self.is_active(other));
        if !related.items.is_empty() {
            output += "\nSee also:\n";
            output.extend(related.items.into_iter().map(markdown::render_list_entry));
        }
        output.extend(diagnostics.iter().map(|diagnostic| format!("\nWarning: {}\n", diagnostic.message)));
        output.extend(related.unresolved.iter().map(|reference| format!("\nWarning: not found: {reference}\n")));
        Ok(text::sanitize_for_terminal(&output).into_owned())
    }

    fn render_item_with_guide(&self, item: &DoctrineItem, diagnostics: &mut Vec<Diagnostic>) -> String {
        let mut output = markdown::render_item(item);
        match item.guide.as_ref().map(|guide| self.read_guide(guide)) {
            Some(Ok(guide)) => output += &format!("\n{}\n", guide.trim()),
            Some(Err(diagnostic)) => diagnostics.push(diagnostic),
            None => {}
        }
        output
    }
}

fn render_profile_summary(profile: &DoctrineItem) -> String {
    let mut sentences = profile.get_strings(&["purpose"]);
    if let Some(boundary) = profile.get_strings(&["specialization", "avoidance_boundary"]).pop() {
        sentences.push(format!("Out of scope: {boundary}"));
    }
    format!("You work as {} ({}). {}", profile.title(), profile.reference, text::to_single_line(&sentences.join(" ")))
}

fn render_warnings(diagnostics: &[Diagnostic], unresolved: &[DoctrineRef]) -> String {
    let mut warnings: Vec<_> =
        diagnostics.iter().take(MAX_WARNINGS).map(|diagnostic| text::to_single_line(&diagnostic.message)).collect();
    if diagnostics.len() > MAX_WARNINGS {
        warnings.push("see `git kitty validate` for the rest".into());
    }
    if !unresolved.is_empty() {
        warnings.push(format!("not found: {}", text::format_truncated_list(unresolved)));
    }
    text::join(warnings.iter().map(|warning| format!("Warning: {warning}")), "\n")
}
