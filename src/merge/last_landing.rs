//! Finding the packages and the commits of a mission's last merge.
//!
//! Each `done` event names its package's last commit. The packages of one merge follow each other directly, and a
//! commit of the log separates two merges.

use std::collections::HashMap;

use super::landing_message::PACKAGE_TRAILER;
use crate::{
    events::Lane,
    git::Oid,
    store::{Board, PackageView},
    util::{Error, ErrorCode, Hint, Result},
};

/// The commits that one merge added to the target. A later rebase may have replaced them.
pub(super) struct Landing<'b> {
    /// The packages, in the order in which they landed.
    pub packages: Vec<PackageView<'b>>,
    /// The tip of the target before the merge.
    pub start: Oid,
    /// The commit that landed the last package.
    pub end: Oid,
}

/// The package that each commit landed.
type LandingCommits<'b> = HashMap<Oid, PackageView<'b>>;

/// Finds the mission's last landing that has not been undone. Fails if one of its packages has been reopened.
pub(super) fn find_last_landing<'b>(board: &'b Board<'b>) -> Result<Landing<'b>> {
    let mut landing_commits = LandingCommits::new();
    for package in board.packages() {
        // A `done` that has a reason was reconciled: the user made its commit.
        let merge_events = package.iter_events().filter(|event| event.reason.is_none());
        landing_commits.extend(merge_events.filter_map(|event| Some((event.landing_commit()?, package))));
    }
    let end = find_last_commit(board, &landing_commits)?.ok_or_else(|| {
        let message = format!("{} has no landing of `merge` to undo", board.mission.slug);
        Error::new(ErrorCode::NoChanges, message, board.mission.next_step_hint())
    })?;
    let mut landing = Landing { packages: Vec::new(), start: end, end };
    while let Some(&package) = landing_commits.get(&landing.start) {
        require_undoable(package, landing.start)?;
        landing.packages.insert(0, package);
        landing.start = find_previous_tip(package, landing.start, &landing_commits)?;
    }
    Ok(landing)
}

fn find_last_commit(board: &Board<'_>, landing_commits: &LandingCommits<'_>) -> Result<Option<Oid>> {
    let repo = &board.project.repo;
    let target_tip = board.require_local_target()?;
    let mut packages: Vec<_> = board.packages().collect();
    // The time only orders the landings that a rebase or concurrent merges have left unrelated.
    packages.sort_by_key(|package| package.state.moved_at);
    let mut last_commit = None;
    for package in packages {
        let commit = match (package.state.landing, package.state.previous_landing) {
            (Some(commit), _) => commit,
            (None, Some(commit)) if repo.is_ancestor(commit, target_tip)? => commit,
            _ => continue,
        };
        if landing_commits.contains_key(&commit) && !repo.is_reachable(commit, last_commit.as_slice())? {
            last_commit = Some(commit);
        }
    }
    Ok(last_commit)
}

fn require_undoable(package: PackageView<'_>, commit: Oid) -> Result<()> {
    let code = package.code();
    if package.lane() != Lane::Done || package.state.landing != Some(commit) {
        let message = format!("{code} has been reopened or canceled since it landed in {}", commit.to_short_hex());
        let hint =
            Hint::new("Reverse the change in a package instead. See the lanes", package.mission().command("status"));
        return Err(Error::new(ErrorCode::IllegalTransition, message, hint));
    }
    if !package.repo().has_commit(commit)? {
        let message =
            format!("this clone lacks {}, which landed {code} and was rewritten since", commit.to_short_hex());
        return Err(Error::new(ErrorCode::MissingCommit, message, "Run undo in the clone that ran the merge."));
    }
    Ok(())
}

/// Finds the commit that `package` was applied to. The strategy `rebase` adds several commits, up to `commit`.
fn find_previous_tip(package: PackageView<'_>, commit: Oid, landing_commits: &LandingCommits<'_>) -> Result<Oid> {
    let repo = package.repo();
    let find_trailer = |message: &[u8]| {
        String::from_utf8_lossy(message).lines().rfind(|line| line.starts_with(PACKAGE_TRAILER)).map(String::from)
    };
    let mut current = repo.read_commit(commit)?;
    let trailer = find_trailer(&current.message);
    loop {
        let parent_id = *current.parents.first().ok_or_else(|| {
            let message = format!("the landing of {} has no parent commit", package.code());
            Error::new(ErrorCode::MissingCommit, message, Hint::new("Fetch the full history", "git fetch --unshallow"))
        })?;
        let parent = repo.read_commit(parent_id)?;
        let is_linear = current.parents.len() == 1 && parent.parents.len() == 1;
        let has_same_trailer = trailer.is_some() && find_trailer(&parent.message) == trailer;
        if !is_linear || !has_same_trailer || landing_commits.contains_key(&parent_id) {
            return Ok(parent_id);
        }
        current = parent;
    }
}
