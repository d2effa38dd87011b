//! Computes the base of adopted work, so that the diff from it contains only the package's own changes.
//!
//! A legacy branch also contains the work that it was stacked on, Spec Kitty's state files and stale copies of the
//! plan. The base includes these, so they are not reviewed or landed again.

use super::{
    commit_attribution::PackageWork,
    layout,
    legacy_mission::{LegacyMission, PackageConversion},
};
use crate::{
    events::{BaseDependency, PackageBase},
    git::{FileChange, Oid},
    mission::Graph,
    project::SPECS_DIR,
    util::{PackageId, Result, WpCode, time::Timestamp},
};

/// Events contain the base commit's id, so this text must not change.
const BASE_COMMIT_MESSAGE: &str = "Base of work begun with Spec Kitty\n";

/// A package's work with its computed base.
pub struct ResolvedWork {
    package_id: PackageId,
    code: WpCode,
    commit: Oid,
    pub base: PackageBase,
    /// The files that differ from the base.
    pub changed_paths: Vec<String>,
}

/// Computes the bases of one mission's packages.
pub struct BaseResolver<'a> {
    mission: &'a LegacyMission<'a>,
    target_tip: Oid,
    adopted_work: Vec<ResolvedWork>,
}

impl<'a> BaseResolver<'a> {
    pub fn new(mission: &'a LegacyMission<'a>, target_tip: Oid) -> Self {
        Self { mission, target_tip, adopted_work: Vec::new() }
    }

    /// Orders each of `work_items` after its dependencies and after the work that it contains.
    pub fn sort_topologically(
        &self,
        work_items: Vec<PackageWork>,
        packages: &[PackageConversion],
    ) -> Result<Vec<PackageWork>> {
        let mut edges = Vec::new();
        for (index, work) in work_items.iter().enumerate() {
            let mut predecessors = Vec::new();
            for (other_index, other) in work_items.iter().enumerate() {
                if other_index != index && self.is_predecessor(other, work, packages)? {
                    predecessors.push(other_index);
                }
            }
            edges.push(predecessors);
        }
        let mut slots: Vec<_> = work_items.into_iter().map(Some).collect();
        Ok(Graph(edges).topological_order().into_iter().filter_map(|index| slots[index].take()).collect())
    }

    fn is_predecessor(&self, other: &PackageWork, work: &PackageWork, packages: &[PackageConversion]) -> Result<bool> {
        if has_dependency(packages, work.package_index, other.code) {
            Ok(true)
        } else if has_dependency(packages, other.package_index, work.code) {
            Ok(false)
        } else if other.commit == work.commit {
            // A shared commit belongs to the package in the later lane.
            Ok(packages[other.package_index].lane() > packages[work.package_index].lane())
        } else {
            self.mission.repo.is_ancestor(other.commit, work.commit)
        }
    }

    /// Makes `work` available as part of later bases.
    pub fn add_adopted_work(&mut self, work: ResolvedWork) {
        self.adopted_work.push(work);
    }

    /// Computes the base of `work`, and writes a commit for it if none has its tree.
    pub fn resolve_base(&self, work: &PackageWork, packages: &[PackageConversion]) -> Result<ResolvedWork> {
        let repo = self.mission.repo;
        let fork_point = repo.find_merge_base(work.commit, self.target_tip)?.unwrap_or(self.target_tip);
        let mut base = PackageBase::from_target_commit(fork_point);
        let stacked_tree = self.merge_stacked_work(work, packages, fork_point, &mut base)?;
        let mut inherited_changes = Vec::new();
        let mut changed_paths = Vec::new();
        for change in repo.diff_trees(stacked_tree, repo.read_tree_id(work.commit)?)? {
            if self.is_inherited(&change)? {
                inherited_changes.push(change);
            } else {
                changed_paths.push(change.path);
            }
        }
        let tree = self.apply_changes(stacked_tree, &inherited_changes)?;
        let parents: Vec<_> = base.input_commits().collect();
        let last_parent = parents.last().copied().unwrap_or(fork_point);
        base.commit = if repo.read_tree_id(last_parent)? == tree {
            last_parent
        } else {
            repo.write_scratch_commit_at(tree, &parents, BASE_COMMIT_MESSAGE, Timestamp::UNIX_EPOCH)?
        };
        let package_id = packages[work.package_index].events.package_id;
        Ok(ResolvedWork { package_id, code: work.code, commit: work.commit, base, changed_paths })
    }

    /// Returns the tree of `fork_point` plus the adopted work that `work` is stacked on, which is added to `base`.
    fn merge_stacked_work(
        &self,
        work: &PackageWork,
        packages: &[PackageConversion],
        fork_point: Oid,
        base: &mut PackageBase,
    ) -> Result<Oid> {
        let repo = self.mission.repo;
        let mut tree = repo.read_tree_id(fork_point)?;
        for earlier in self.adopted_work.iter().filter(|earlier| !earlier.changed_paths.is_empty()) {
            // A dependency may have new commits since `work` was stacked on it.
            let Some(merge_base) = repo.find_merge_base(work.commit, earlier.commit)? else { continue };
            let is_stacked = merge_base == earlier.commit || has_dependency(packages, work.package_index, earlier.code);
            if !is_stacked
                || repo.is_ancestor(merge_base, fork_point)?
                || repo.is_ancestor(merge_base, earlier.base.commit)?
            {
                continue;
            }
            let earlier_base_tree = repo.read_tree_id(earlier.base.commit)?;
            let mut changes = repo.diff_trees(earlier_base_tree, repo.read_tree_id(merge_base)?)?;
            changes.retain(|change| earlier.changed_paths.contains(&change.path));
            if !changes.is_empty() {
                tree =
                    repo.merge_trees(earlier_base_tree, tree, self.apply_changes(earlier_base_tree, &changes)?)?.tree;
                base.dependencies.push(BaseDependency {
                    package_id: earlier.package_id,
                    base: earlier.base.commit,
                    commit: merge_base,
                    is_partner: false,
                });
            }
        }
        Ok(tree)
    }

    fn apply_changes(&self, tree: Oid, changes: &[FileChange]) -> Result<Oid> {
        self.mission.repo.edit_tree(tree, changes.iter().map(|change| (change.path.as_str(), change.new)))
    }

    /// Whether `change` is to a state file, or copies a mission document from the target or a coordination branch.
    fn is_inherited(&self, change: &FileChange) -> Result<bool> {
        if layout::is_state_file(&change.path) {
            return Ok(true);
        }
        if !change.path.starts_with(SPECS_DIR) || change.new.is_none() {
            return Ok(false);
        }
        let repo = self.mission.repo;
        let branches = self.mission.list_coordination_branches();
        for tip in branches.iter().filter_map(|branch| self.mission.snapshot.find_tip(branch)).chain([self.target_tip])
        {
            if repo.find_entry(repo.read_tree_id(tip)?, &change.path)? == change.new {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the target has none of `work`. After a squash merge, some files would be equal or in conflict.
    pub fn is_missing_from_target(&self, work: &ResolvedWork) -> Result<bool> {
        let repo = self.mission.repo;
        let merge_into =
            |tree, base, commit| repo.merge_trees(repo.read_tree_id(base)?, tree, repo.read_tree_id(commit)?);
        let mut tree = repo.read_tree_id(self.target_tip)?;
        for dependency in &work.base.dependencies {
            tree = merge_into(tree, dependency.base, dependency.commit)?.tree;
        }
        let merged = merge_into(tree, work.base.commit, work.commit)?;
        Ok(!work.changed_paths.is_empty()
            && merged.conflicts.is_none()
            && repo.diff_trees(tree, merged.tree)?.len() >= work.changed_paths.len())
    }
}

/// Whether the package at `package_index` depends on package `code`, directly or transitively.
fn has_dependency(packages: &[PackageConversion], package_index: usize, code: WpCode) -> bool {
    let mut pending_indices = vec![package_index];
    let mut visited_codes = Vec::new();
    while let Some(index) = pending_indices.pop() {
        let names = &packages[index].file.editor.original.dependencies;
        for dependency in names.iter().filter_map(|name| WpCode::parse_prefix(name)) {
            if !visited_codes.contains(&dependency) {
                visited_codes.push(dependency);
                pending_indices.extend(packages.iter().position(|package| package.code() == dependency));
            }
        }
    }
    visited_codes.contains(&code)
}
