//! Generates a charter from the interview answers and the doctrine.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::{
    Action, DoctrineCatalog, DoctrineRef, InterviewAnswers,
    charter::{Charter, DOCTRINE_END_MARKER, DOCTRINE_START_MARKER, prepend_header},
    files::resolve_writable_path,
    item::DoctrineItem,
    markdown,
    selection::ItemSelection,
};
use crate::{
    project::Project,
    util::{Diagnostic, Result, fs, text},
};

const DEFAULT_CHARTER_FILE: &str = ".kittify/charter/charter.md";

/// The result of [`generate_charter`].
#[derive(Debug, Serialize, JsonSchema)]
pub struct GeneratedCharter {
    /// The charter's path.
    pub path: String,
    /// False if a user wrote or edited the charter, which is then not modified.
    #[serde(rename = "written")]
    pub is_written: bool,
    /// The answers that the charter was generated from.
    #[serde(flatten)]
    pub answers: InterviewAnswers,
    /// The doctrine that applies, in breadth-first order of its references.
    pub resolved: Vec<DoctrineRef>,
    /// The references that match no item.
    pub unresolved: Vec<DoctrineRef>,
    /// The diagnostics of the doctrine.
    pub warnings: Vec<Diagnostic>,
}

/// Writes the charter, unless a user wrote or edited the existing one.
pub fn generate_charter(project: &Project) -> Result<GeneratedCharter> {
    let catalog = DoctrineCatalog::load(project, None);
    let answers = InterviewAnswers::load(project)?;
    let profile = answers.agent_profile.as_ref().map(|id| catalog.resolve_active_profile(id)).transpose()?;
    let selection = catalog.select_items(Action::VARIANTS, profile.as_ref(), answers.agent_role.as_deref());
    let existing_charter = Charter::find(&catalog.files)?;
    let is_written = existing_charter.as_ref().is_none_or(Charter::is_generated);
    let path = existing_charter.map_or(DEFAULT_CHARTER_FILE.into(), |charter| charter.path);
    if is_written {
        let body = render_body(&answers, profile.as_ref(), &selection);
        fs::write_if_changed(&resolve_writable_path(project, &path)?, prepend_header(&body))?;
    }
    Ok(GeneratedCharter {
        path,
        is_written,
        answers,
        resolved: selection.items.iter().map(|item| item.reference.clone()).collect(),
        unresolved: selection.unresolved.into_iter().collect(),
        warnings: catalog.collect_diagnostics(),
    })
}

fn render_body(answers: &InterviewAnswers, profile: Option<&DoctrineItem>, selection: &ItemSelection<'_>) -> String {
    let mut body = String::from("\n# Charter\n\n");
    for key in answers.keys() {
        let answer = answers.get_answer(key);
        if !answer.is_empty() {
            body += &markdown::render_bullet(&format!("{}: {answer}", markdown::format_label(key)));
        }
    }
    body += &format!("\n{DOCTRINE_START_MARKER}\n\n## Doctrine\n\n");
    body.extend(profile.into_iter().chain(selection.items.iter().copied()).map(markdown::render_list_entry));
    body.extend(answers.agent_role.iter().map(|role| format!("- role: {role}\n")));
    body.extend(selection.unresolved.iter().map(|reference| format!("- {reference}: not found\n")));
    text::sanitize_for_terminal(&format!("{body}\n{DOCTRINE_END_MARKER}\n")).into_owned()
}
