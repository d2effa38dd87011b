//! Whether the commits of a package may become part of the target's history.

use std::collections::HashSet;

use super::state::MergeInput;
use crate::{
    events::Event,
    git::{Commit, FileChange, Oid, Repo},
    store::PackageView,
    util::Result,
};

/// Lists the rejected submissions that this clone has, other than one that was approved later.
fn list_rejected_submissions(package: PackageView<'_>, input: &MergeInput) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for commit in package.iter_events().filter(|event| event.is_rejection()).filter_map(Event::commit) {
        if commit != input.commit && package.repo().has_commit(commit)? {
            commits.push(commit);
        }
    }
    Ok(commits)
}

/// Lists the commits of the rejected submissions, without `base_commits` and their ancestors.
pub(super) fn list_rejected_commits(
    package: PackageView<'_>,
    input: &MergeInput,
    base_commits: &[Oid],
) -> Result<Vec<Oid>> {
    match &list_rejected_submissions(package, input)?[..] {
        [] => Ok(Vec::new()),
        submissions => package.repo().list_commits_of_tips(submissions, base_commits),
    }
}

/// Whether `commits` have a rejected submission, a rejected version of a file, or a path that the approved diff lacks.
///
/// `commits` are the package's own, and `commit_ids` are their ids.
pub(super) fn has_unapproved_content(
    package: PackageView<'_>,
    input: &MergeInput,
    commit_ids: &[Oid],
    commits: &[Commit],
) -> Result<bool> {
    let repo = package.repo();
    let mut rejected_trees = Vec::new();
    for rejected_commit in list_rejected_submissions(package, input)? {
        if commit_ids.contains(&rejected_commit) {
            return Ok(true);
        }
        rejected_trees.push(repo.read_tree_id(rejected_commit)?);
    }
    let approved_tree = repo.read_tree_id(input.commit)?;
    let approved_paths: HashSet<_> =
        repo.diff_commits(input.base, input.commit)?.into_iter().map(|change| change.path).collect();
    for commit in commits {
        for change in list_own_changes(repo, commit)? {
            if !approved_paths.contains(&change.path) {
                return Ok(true);
            }
            // A rebase changes the id of a rejected commit, but not its files.
            for rejected_tree in &rejected_trees {
                if change.new == repo.find_entry(*rejected_tree, &change.path)?
                    && change.new != repo.find_entry(approved_tree, &change.path)?
                {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// Lists the files of `commit` that differ from those of every parent, unless git's merge of the parents has them.
fn list_own_changes(repo: &Repo, commit: &Commit) -> Result<Vec<FileChange>> {
    let mut changes = repo.diff_trees(repo.read_tree_id_or_empty(commit.parents.first().copied())?, commit.tree)?;
    for parent in commit.parents.iter().skip(1) {
        let other_changes = repo.diff_trees(repo.read_tree_id(*parent)?, commit.tree)?;
        let other_paths: HashSet<_> = other_changes.into_iter().map(|change| change.path).collect();
        changes.retain(|change| other_paths.contains(&change.path));
    }
    if !changes.is_empty() && commit.parents.len() > 1 && !is_edited_merge(repo, commit)? {
        changes.clear();
    }
    Ok(changes)
}

/// Whether `commit` is a merge whose tree is not the clean merge of its parents. A rebase discards such edits.
pub(super) fn is_edited_merge(repo: &Repo, commit: &Commit) -> Result<bool> {
    let [ours, theirs] = commit.parents[..] else { return Ok(commit.parents.len() > 2) };
    let base_tree = repo.read_tree_id_or_empty(repo.find_merge_base(ours, theirs)?)?;
    let merge = repo.merge_trees(base_tree, repo.read_tree_id(ours)?, repo.read_tree_id(theirs)?)?;
    Ok(merge.conflicts.is_some() || merge.tree != commit.tree)
}
