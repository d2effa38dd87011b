//! Compares the requirements in `spec.md` with those that the packages refer to.

use std::collections::{BTreeSet, HashSet};

use super::package_file::TYPO_HINT;
use crate::{
    mission::{Mission, PackageFile, templates},
    project::{FileSource, Project},
    util::{Diagnostic, ErrorCode, PackageId, Result, text},
};

/// A requirement label without its spelling: `FR-001` and `fr-1` have the same id.
#[derive(PartialEq, Eq, Hash)]
struct RequirementId {
    prefix: &'static str,
    number: u32,
}

/// Finds labels such as `FR-001` and `NFR-2` in `content`.
fn find_requirement_labels(content: &str) -> impl Iterator<Item = (RequirementId, &str)> {
    content.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter_map(|label| {
        let (prefix, number) = label.split_once('-')?;
        let prefix = ["FR", "NFR"].into_iter().find(|known_prefix| known_prefix.eq_ignore_ascii_case(prefix))?;
        Some((RequirementId { prefix, number: number.parse().ok()? }, label))
    })
}

/// Returns the labels in `texts` that none of `reference_texts` has.
fn find_unmatched_labels<'a>(
    texts: impl IntoIterator<Item = &'a String>,
    reference_texts: impl IntoIterator<Item = &'a String>,
) -> BTreeSet<&'a str> {
    let reference_ids: HashSet<_> =
        reference_texts.into_iter().flat_map(|text| find_requirement_labels(text)).map(|(id, _)| id).collect();
    let labels = texts.into_iter().flat_map(|text| find_requirement_labels(text));
    labels.filter(|(id, _)| !reference_ids.contains(id)).map(|(_, label)| label).collect()
}

/// Warns of requirements that no package mentions, and of `requirement_refs` that `spec.md` does not define.
pub(super) fn check_requirement_coverage(
    project: &Project,
    mission: &Mission,
    source: &FileSource<'_>,
    files: &[(PackageId, PackageFile)],
) -> Result<Vec<Diagnostic>> {
    let Some(spec) = templates::read_authored_document(project, mission, source, "spec.md")? else {
        return Ok(Vec::new());
    };
    let references = files.iter().flat_map(|(_, file)| &file.frontmatter.requirement_refs);
    let descriptions = files.iter().flat_map(|(_, file)| file.frontmatter.subtasks.iter().chain([&file.body]));
    let mut warnings = Vec::new();
    let uncovered_labels = find_unmatched_labels([&spec], references.clone().chain(descriptions));
    if !uncovered_labels.is_empty() {
        warnings.push(Diagnostic::new(
            ErrorCode::UncoveredRequirement,
            format!("no package covers {}", text::format_truncated_list(uncovered_labels)),
            "Add each to the requirement_refs of the package that implements it, and finalize again.",
        ));
    }
    let undefined_labels = find_unmatched_labels(references, [&spec]);
    if !undefined_labels.is_empty() {
        let labels = text::format_truncated_list(undefined_labels);
        let message = format!("requirement_refs lists requirements that spec.md does not define: {labels}");
        warnings.push(Diagnostic::new(ErrorCode::InvalidPlan, message, TYPO_HINT));
    }
    Ok(warnings)
}
