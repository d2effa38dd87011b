//! Building the commits that land. Their trees are given, and nothing here changes them.

use std::collections::{HashMap, HashSet};

use super::{
    history_checks::{has_unapproved_content, is_edited_merge, list_rejected_commits},
    landing_message::{MISSION_TRAILER, build_merge_message, build_squash_message, list_package_trailers},
    state::MergeInput,
    tree_builder::MergedTrees,
};
use crate::{
    events::Event,
    git::{Commit, Oid, Repo},
    mission::Graph,
    project::{MergeStrategy, append_trailers},
    store::{Board, PackageView},
    util::{Result, WpCode},
};

/// The commits that were built on top of the target.
pub(super) struct LandingHistory {
    /// The tip of the target that they were built on.
    pub start: Oid,
    /// The last commit.
    pub tip: Oid,
    /// The commit that lands each input.
    pub landings: Vec<Oid>,
    /// The packages that land as one commit, although the strategy keeps commits.
    pub squashed: Vec<WpCode>,
}

/// Builds the commits for each of `inputs` that has a tree in `merged`.
pub(super) fn build_commits(
    board: &Board<'_>,
    start: Oid,
    inputs: &[MergeInput],
    merged: &MergedTrees,
    strategy: MergeStrategy,
) -> Result<LandingHistory> {
    let mut builder = CommitBuilder {
        repo: &board.project.repo,
        strategy,
        history: LandingHistory { start, tip: start, landings: Vec::new(), squashed: Vec::new() },
        known_ancestors: HashSet::from([start]),
        recorded_landings: board.search_events("\"done\"").filter_map(Event::landing_commit).collect(),
        dropped_commits: None,
    };
    for (index, (input, tree)) in inputs.iter().zip(&merged.trees).enumerate() {
        builder.add_package(board.get_package(input.id)?, input, *tree, merged.is_edited[index])?;
    }
    Ok(builder.history)
}

struct CommitBuilder<'r> {
    repo: &'r Repo,
    strategy: MergeStrategy,
    history: LandingHistory,
    /// Commits that are known to be ancestors of the tip.
    known_ancestors: HashSet<Oid>,
    /// The commits that the mission's `done` events name. A reconciled one has no trailer.
    recorded_landings: HashSet<Oid>,
    /// The commits that only the reflog of the target has. They are read on demand.
    dropped_commits: Option<HashSet<Oid>>,
}

impl CommitBuilder<'_> {
    /// Adds the commits that take the tip to `tree`. `is_edited` says that `tree` holds a resolution.
    fn add_package(&mut self, package: PackageView<'_>, input: &MergeInput, tree: Oid, is_edited: bool) -> Result<()> {
        let landings = self.list_merged_landings(package, input)?;
        let base_commits = [&package.state.base_commits[..], &landings, &[input.base]].concat();
        let commit_ids = self.list_own_commits(input, &base_commits)?;
        let mut commits = commit_ids.iter().map(|id| self.repo.read_commit(*id)).collect::<Result<Vec<_>>>()?;
        let must_squash = self.strategy == MergeStrategy::Squash
            || self.has_dropped_commit(package, input, &landings, &commit_ids)?
            || has_unapproved_content(package, input, &commit_ids, &commits)?;
        let package_tip = if !must_squash && !is_edited && self.can_keep_commits(package, input, &commits)? {
            self.known_ancestors.insert(input.commit);
            input.commit
        } else {
            commits.retain(|commit| commit.parents.len() == 1);
            if !must_squash && let Some(replayed_tip) = self.replay_commits(package, &commits, tree)? {
                replayed_tip
            } else {
                if self.strategy != MergeStrategy::Squash && !commit_ids.is_empty() {
                    self.history.squashed.push(input.code);
                }
                let rejected_commits = list_rejected_commits(package, input, &base_commits)?;
                self.squash_commits(package, &commits, &rejected_commits, tree)?
            }
        };
        self.history.tip = match self.strategy {
            MergeStrategy::Merge => {
                let message = build_merge_message(package).render(self.repo, &package.mission().settings)?;
                self.repo.write_commit(tree, &[self.history.tip, package_tip], message.as_bytes(), None)?
            }
            MergeStrategy::Squash | MergeStrategy::Rebase => package_tip,
        };
        self.history.landings.push(self.history.tip);
        Ok(())
    }

    /// Lists the landings that the package contains and that its bases do not.
    fn list_merged_landings(&self, package: PackageView<'_>, input: &MergeInput) -> Result<Vec<Oid>> {
        let mut landings = Vec::new();
        for id in self.repo.list_commits(input.commit, &[&package.state.base_commits[..], &[input.base]].concat())? {
            let message = self.repo.read_commit(id)?.message;
            let has_trailer =
                message.split(|byte| *byte == b'\n').any(|line| line.starts_with(MISSION_TRAILER.as_bytes()));
            if has_trailer || self.recorded_landings.contains(&id) {
                landings.push(id);
            }
        }
        Ok(landings)
    }

    /// Whether the input's commit contains a commit that the target once had and has dropped.
    fn has_dropped_commit(
        &mut self,
        package: PackageView<'_>,
        input: &MergeInput,
        landings: &[Oid],
        commit_ids: &[Oid],
    ) -> Result<bool> {
        // The base of a reopened package may be its own earlier submission.
        let submitted_commits: HashSet<_> = package.iter_events().filter_map(Event::commit).collect();
        let mut target_commits: Vec<_> =
            package.iter_events().filter_map(Event::base).map(|base| base.target_commit).collect();
        target_commits.retain(|commit| !submitted_commits.contains(commit));
        target_commits.extend(landings);
        if self.has_foreign_ancestor(input, &target_commits)? {
            return Ok(true);
        }
        // Only the reflog has the commits that the holder merged with git. A single commit is the approved diff.
        if commit_ids.len() < 2 {
            return Ok(false);
        }
        let dropped_commits = match &mut self.dropped_commits {
            Some(commits) => commits,
            empty => empty.insert(self.repo.list_dropped_commits(&package.mission().target)?.into_iter().collect()),
        };
        Ok(commit_ids.iter().any(|id| dropped_commits.contains(id)))
    }

    /// Whether the input's commit can be the second parent of a merge commit.
    ///
    /// Its base must not bring rejected or canceled commits into the target. No merge commit may hold an edit or a
    /// resolution, because `git pull --rebase` replays only the other commits. After an undo, the target has
    /// the commits already, so the merge commit would hold the whole diff.
    fn can_keep_commits(&mut self, package: PackageView<'_>, input: &MergeInput, commits: &[Commit]) -> Result<bool> {
        // An empty package lands as one empty commit, because its commit may be the first parent.
        if self.strategy != MergeStrategy::Merge || input.commit == input.base || package.state.last_undo.is_some() {
            return Ok(false);
        }
        for commit in commits {
            if is_edited_merge(self.repo, commit)? {
                return Ok(false);
            }
        }
        Ok(!self.has_foreign_ancestor(input, &package.state.base_commits)?)
    }

    /// Whether the input's commit contains one of `candidates` that the tip lacks.
    fn has_foreign_ancestor(&mut self, input: &MergeInput, candidates: &[Oid]) -> Result<bool> {
        for &commit in candidates {
            if self.known_ancestors.contains(&commit) || self.repo.is_ancestor(commit, self.history.tip)? {
                self.known_ancestors.insert(commit);
            } else if self.repo.is_ancestor(commit, input.commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lists the input's commits in topological order, without `base_commits` and their ancestors.
    fn list_own_commits(&self, input: &MergeInput, base_commits: &[Oid]) -> Result<Vec<Oid>> {
        let mut ids = self.repo.list_commits(input.commit, base_commits)?;
        ids.reverse();
        let index_by_id: HashMap<_, _> = ids.iter().enumerate().map(|(index, id)| (*id, index)).collect();
        let mut parent_indexes = Vec::new();
        for id in &ids {
            let parents = self.repo.read_commit(*id)?.parents;
            parent_indexes.push(parents.iter().filter_map(|parent| index_by_id.get(parent).copied()).collect());
        }
        Ok(Graph(parent_indexes).topological_order().into_iter().map(|index| ids[index]).collect())
    }

    /// Cherry-picks `commits` onto the tip. Returns `None` on a conflict, or if the final tree is not `expected_tree`.
    fn replay_commits(&self, package: PackageView<'_>, commits: &[Commit], expected_tree: Oid) -> Result<Option<Oid>> {
        let mut trees = Vec::new();
        let mut tree = self.repo.read_tree_id(self.history.tip)?;
        for commit in commits {
            let merge = self.repo.merge_trees(self.repo.read_tree_id(commit.parents[0])?, tree, commit.tree)?;
            if merge.conflicts.is_some() {
                return Ok(None);
            }
            tree = merge.tree;
            trees.push(tree);
        }
        if tree != expected_tree || commits.is_empty() {
            return Ok(None);
        }
        let mut tip = self.history.tip;
        let trailers = list_package_trailers(package);
        for (commit, tree) in commits.iter().zip(trees) {
            let message = append_trailers(&commit.message, &trailers, self.repo, &package.mission().settings)?;
            tip = self.repo.write_commit(tree, &[tip], &message, Some(&commit.author))?;
        }
        Ok(Some(tip))
    }

    /// Writes one commit by the first author of `commits`, with the others as co-authors.
    fn squash_commits(
        &self,
        package: PackageView<'_>,
        commits: &[Commit],
        rejected_commits: &[Oid],
        tree: Oid,
    ) -> Result<Oid> {
        let message =
            build_squash_message(package, commits, rejected_commits).render(self.repo, &package.mission().settings)?;
        self.repo.write_commit(
            tree,
            &[self.history.tip],
            message.as_bytes(),
            commits.first().map(|commit| &commit.author),
        )
    }
}
