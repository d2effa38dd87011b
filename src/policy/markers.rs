//! The rule that a package adds no conflict markers.

use std::collections::{BTreeSet, HashSet};

use crate::{
    events::Submission,
    git::{FileChange, MarkerBaseline},
    mission::Mission,
    ownership::PatternSet,
    project::CONFIG_FILE,
    store::PackageView,
    util::{Diagnostic, ErrorCode, Hint, Result, text},
};

/// Compiles the patterns of the files that have conflict markers on purpose.
pub fn compile_marker_fixtures(mission: &Mission) -> PatternSet {
    PatternSet::parse_lenient(&mission.settings.marker_fixtures)
}

/// Reports the files to which `submission`, whose diff is `changes`, adds conflict markers.
pub fn check_added_markers(
    package: PackageView<'_>,
    submission: &Submission,
    changes: &[FileChange],
) -> Result<Option<Diagnostic>> {
    let repo = package.repo();
    let base = &submission.base;
    let tree = repo.read_tree_id(submission.commit)?;
    let fixtures = compile_marker_fixtures(package.mission());
    // A renamed file has no new content.
    let old_blobs: HashSet<_> = changes.iter().filter_map(|change| Some(change.old?.id)).collect();
    let edits = changes.iter().filter(|change| change.new.is_some_and(|entry| !old_blobs.contains(&entry.id)));
    let paths: BTreeSet<_> = edits.map(|change| &change.path).chain(&base.conflicts).collect();
    let mut marked_paths = Vec::new();
    for path in paths.into_iter().filter(|path| !fixtures.matches(path)) {
        // Where dependencies conflict, the base itself has markers.
        let baseline = if base.conflicts.contains(path) {
            MarkerBaseline::from_tree(repo.read_tree_id(base.target_commit)?, true)
        } else {
            MarkerBaseline::from_tree(repo.read_tree_id(base.commit)?, package.state.marked_paths.contains(path))
        };
        marked_paths.extend(repo.find_added_markers(tree, std::slice::from_ref(path), baseline)?);
    }
    if marked_paths.is_empty() {
        return Ok(None);
    }
    let message = format!("{} adds conflict markers to {}", package.code(), text::format_truncated_list(marked_paths));
    let hint = Hint::from("Resolve them, commit, and submit again.").with_hint(format!(
        "If a file has them on purpose, list it under merge.marker_fixtures in {CONFIG_FILE} on {}.",
        package.mission().target
    ));
    Ok(Some(Diagnostic::new(ErrorCode::Conflict, message, hint)))
}
