//! Pins that no mission needs any more.

use std::collections::HashSet;

use crate::{
    events::PackageBase,
    git::{Oid, PIN_PREFIX, RefEdit},
    project::Project,
    store::Board,
    util::Result,
};

fn list_base_commits(base: &PackageBase) -> impl Iterator<Item = Oid> {
    base.input_commits().chain([base.commit])
}

/// Returns the deletions of the pins that only superseded events of landed missions name.
///
/// Each package's last submission stays pinned. So does a commit that no event names: its mission may be on a
/// branch that this clone lacks, or its event may be about to be written.
pub fn list_unneeded_pins(project: &Project, boards: &[Board<'_>]) -> Result<Vec<RefEdit>> {
    let mut superseded_commits = HashSet::new();
    let mut needed_commits = HashSet::new();
    for board in boards {
        // An abandoned mission can be resumed.
        let has_landed = board.is_finished() && !board.is_abandoned();
        for package in board.packages() {
            let commits = if has_landed { &mut superseded_commits } else { &mut needed_commits };
            for event in package.iter_events() {
                commits.extend(event.commit());
                commits.extend(event.base().into_iter().flat_map(list_base_commits));
            }
            if let Some(submission) = &package.state.submission {
                needed_commits.insert(submission.commit);
                needed_commits.extend(list_base_commits(&submission.base));
            }
        }
    }
    let pins = project.repo.list_refs(PIN_PREFIX)?.into_iter();
    let unneeded_pins =
        pins.filter(|(_, commit)| superseded_commits.contains(commit) && !needed_commits.contains(commit));
    Ok(unneeded_pins.map(|(name, commit)| RefEdit::Delete(name, commit)).collect())
}
