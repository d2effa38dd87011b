//! The resolutions of a merge: storing the user's, regenerating lock files, and dropping stored ones.

use super::{
    MergeOutcome,
    state::{MergeState, PendingConflict},
    tree_builder::MergedTrees,
};
use crate::{
    git::{Oid, Repo, has_conflict_hunks},
    store::Board,
    util::{Error, ErrorCode, Result, fs, text},
    worktree::{
        CHECK_LABEL, can_regenerate_lock_files, find_merge_checkout, record_merge_baseline, regenerate_lock_files,
    },
};

/// Stores `resolved_tree` as the resolution of `conflict`.
pub(super) fn store_resolution(repo: &Repo, conflict: &PendingConflict, resolved_tree: Oid) -> Result<()> {
    if !conflict.paths.is_empty() {
        return repo.store_resolution(&conflict.keys, conflict.tree, resolved_tree);
    }
    // These are fixes after a failed check, so the stored resolutions of those files were wrong.
    let changes = repo.diff_trees(conflict.tree, resolved_tree)?;
    let mut outdated = repo.list_resolutions()?;
    outdated.retain(|stored| changes.iter().any(|change| stored.paths.contains(&change.path)));
    repo.drop_resolutions(&outdated)
}

/// Deletes the stored resolutions that have the id or resolve the path `name`. Returns their ids.
pub fn drop_stored_resolutions(repo: &Repo, name: &str) -> Result<Vec<String>> {
    let name = name.trim();
    let resolutions = repo.list_resolutions()?.into_iter();
    let (matches, others): (Vec<_>, Vec<_>) = resolutions
        .partition(|stored| stored.id.eq_ignore_ascii_case(name) || stored.paths.iter().any(|path| path == name));
    if matches.is_empty() {
        let hint = match text::format_truncated_list(others.iter().flat_map(|stored| &stored.paths)) {
            _ if others.is_empty() => "This clone has no stored resolutions.".into(),
            paths => format!("Name one of these paths, from the repository root: {paths}."),
        };
        return Err(Error::new(ErrorCode::Usage, format!("no stored resolution has the id or path {name:?}"), hint));
    }
    repo.drop_resolutions(&matches)?;
    Ok(matches.into_iter().map(|stored| stored.id).collect())
}

/// Runs `kitty.lockCommand` in the merge worktree, if only lock files of `conflict` are still unresolved there.
///
/// Returns whether it has staged them. A failure becomes a warning of `outcome`.
pub(super) fn regenerate_unresolved_lock_files(
    board: &Board<'_>,
    conflict: &PendingConflict,
    outcome: &mut MergeOutcome,
) -> Result<bool> {
    let project = board.project;
    let Some(checkout) = find_merge_checkout(board)? else { return Ok(false) };
    let mut paths = Vec::new();
    for path in checkout.list_unmerged_paths()? {
        // The user need not stage a file whose markers they have removed.
        let content = fs::read_file(&checkout.root.join(&path)).ok().flatten();
        let is_edited =
            conflict.marked_paths.contains(&path) && !content.is_some_and(|bytes| has_conflict_hunks(&bytes));
        if !is_edited {
            paths.push(path);
        }
    }
    if !can_regenerate_lock_files(project, &paths) {
        return Ok(false);
    }
    match regenerate_lock_files(project, &checkout, CHECK_LABEL, &paths, conflict.onto) {
        Ok(()) => outcome.regenerated.extend(paths),
        Err(error) => {
            outcome.warnings.push(error.into());
            return Ok(false);
        }
    }
    Ok(true)
}

/// Resolves `conflict` without a pause if it is in lock files only, and stores the result. Returns whether it did.
pub(super) fn resolve_lock_conflict(
    board: &Board<'_>,
    conflict: &PendingConflict,
    outcome: &mut MergeOutcome,
) -> Result<bool> {
    if !regenerate_unresolved_lock_files(board, conflict, outcome)? {
        return Ok(false);
    }
    let Some(checkout) = find_merge_checkout(board)? else { return Ok(false) };
    // Only the lock files are staged, so nothing else that the command has written can land.
    let tree = checkout.git(["write-tree"]).read_text()?.parse()?;
    record_merge_baseline(&checkout, conflict.onto, tree)?;
    store_resolution(&board.project.repo, conflict, tree)?;
    Ok(true)
}

/// Records what the stored resolutions in `merged` have added or dropped, so that the landing warns of it again.
pub(super) fn record_reused_changes(
    repo: &Repo,
    start: Oid,
    merged: &MergedTrees,
    state: &mut MergeState,
) -> Result<()> {
    let trees = [&[repo.read_tree_id(start)?], &merged.trees[..]].concat();
    for (index, resolution) in merged.resolutions.iter().filter(|(_, resolution)| resolution.id.is_some()) {
        state.extra_paths.extend(resolution.extra_paths.iter().cloned());
        for path in &resolution.paths {
            if repo.find_entry(trees[*index], path)? == repo.find_entry(trees[index + 1], path)? {
                state.dropped_paths.insert(path.clone());
            }
        }
    }
    Ok(())
}
