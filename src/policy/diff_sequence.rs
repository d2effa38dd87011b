//! Applying approved diffs one after another, for a package's base and for a merge.
//!
//! A conflict is resolved once. If a later package of the sequence has resolved it, that package's version of the
//! file is applied early, so that no tree in between has markers. Otherwise a stored resolution may apply.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    events::{Event, PackageBase},
    git::{MarkerBaseline, Oid, StoredResolution, TreeMerge},
    mission::Mission,
    store::Board,
    util::{Diagnostic, ErrorCode, Hint, PackageId, Result, WpCode, text},
};

/// One package's diff.
#[derive(Debug, Clone, Copy)]
pub struct DiffStep {
    /// The package.
    pub package_id: PackageId,
    /// The commit that the diff starts from.
    pub base: Oid,
    /// The approved commit.
    pub commit: Oid,
    /// The trees at both ends of a diff that the user has made to replace this one.
    pub replacement: Option<(Oid, Oid)>,
}

/// An earlier resolution that was applied to a conflict.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ReusedResolution {
    /// The id of a stored resolution, for `merge --drop-resolution`; null for the resolution of a package.
    pub id: Option<String>,
    /// The approved package that has the resolution; null for a stored one.
    pub resolved_in: Option<WpCode>,
    /// The conflicted paths.
    pub paths: Vec<String>,
    /// The other paths that the resolution modifies.
    pub extra_paths: Vec<String>,
}

impl From<StoredResolution> for ReusedResolution {
    fn from(stored: StoredResolution) -> Self {
        Self { id: Some(stored.id), resolved_in: None, paths: stored.paths, extra_paths: stored.extra_paths }
    }
}

/// Names the stored ones among `resolutions`, which nobody has reviewed, with the commands that drop them.
pub fn describe_stored_resolutions(mission: &Mission, resolutions: &[ReusedResolution]) -> Option<Diagnostic> {
    let mut hint = Hint::default();
    let mut paths = Vec::new();
    for resolution in resolutions {
        let Some(id) = &resolution.id else { continue };
        let description = format!("If the resolution of {} is wrong", text::format_truncated_list(&resolution.paths));
        hint = hint.with_action(description, mission.command("merge").option("drop-resolution", id));
        paths.extend(&resolution.paths);
    }
    let message = format!("reused the stored resolutions of {}", text::format_truncated_list(&paths));
    (!paths.is_empty()).then(|| Diagnostic::new(ErrorCode::Conflict, message, hint))
}

/// The result of one step.
pub struct AppliedDiff {
    /// The tree after the step, and the conflicts that remain in it.
    pub merge: TreeMerge,
    /// The resolutions that were applied to its conflicts.
    pub resolutions: Vec<ReusedResolution>,
    /// Whether the tree differs from a plain merge of the approved diff, because of any resolution.
    pub is_edited: bool,
}

/// Diffs that are applied in order.
pub struct DiffSequence<'b> {
    board: &'b Board<'b>,
    steps: Vec<DiffStep>,
    /// For each step, the paths whose changes were applied at an earlier step.
    applied_paths: Vec<Vec<String>>,
}

impl<'b> DiffSequence<'b> {
    /// A sequence in which no step has been applied.
    pub fn new(board: &'b Board<'b>, steps: Vec<DiffStep>) -> Self {
        Self { board, applied_paths: vec![Vec::new(); steps.len()], steps }
    }

    /// Applies the step at `index` to `tree`, which is the result of the previous step.
    pub fn apply_step(&mut self, index: usize, tree: Oid) -> Result<AppliedDiff> {
        let repo = &self.board.project.repo;
        let replacement = self.steps[index].replacement;
        let (base_tree, new_tree) = replacement.map_or_else(|| self.read_remaining_diff(index), Ok)?;
        let mut merge = repo.merge_trees(base_tree, tree, new_tree)?;
        let mut resolutions = Vec::new();
        for resolver_index in index + 1..self.steps.len() {
            if merge.conflicts.is_none() {
                break;
            }
            resolutions.extend(self.apply_package_resolution(index, resolver_index, &mut merge)?);
        }
        resolutions.extend(repo.reuse_resolutions(&mut merge)?.into_iter().map(ReusedResolution::from));
        let is_edited = replacement.is_some() || !resolutions.is_empty() || !self.applied_paths[index].is_empty();
        Ok(AppliedDiff { merge, resolutions, is_edited })
    }

    /// Reads the trees at both ends of the diff at `index`, without the paths that have been applied.
    fn read_remaining_diff(&self, index: usize) -> Result<(Oid, Oid)> {
        let repo = &self.board.project.repo;
        let step = self.steps[index];
        let (mut base_tree, new_tree) = (repo.read_tree_id(step.base)?, repo.read_tree_id(step.commit)?);
        for path in &self.applied_paths[index] {
            base_tree = repo.edit_tree(base_tree, [(path.as_str(), repo.find_entry(new_tree, path)?)])?;
        }
        Ok((base_tree, new_tree))
    }

    fn find_recorded_base(&self, step: DiffStep) -> Option<(WpCode, &'b PackageBase)> {
        let package = self.board.find_package(step.package_id)?;
        let submitted_base = package.state.submission.as_ref().map(|submission| &submission.base);
        let is_step_base = |base: &&PackageBase| base.commit == step.base;
        let find_earlier_base = || package.iter_events().filter_map(Event::base).find(is_step_base);
        Some((package.code(), submitted_base.filter(is_step_base).or_else(find_earlier_base)?))
    }

    /// Resolves the conflicts of `merge`, the step at `index`, that the base of the step at `resolver_index` has too.
    fn apply_package_resolution(
        &mut self,
        index: usize,
        resolver_index: usize,
        merge: &mut TreeMerge,
    ) -> Result<Option<ReusedResolution>> {
        let repo = &self.board.project.repo;
        let Some((code, base)) = self.find_recorded_base(self.steps[resolver_index]) else { return Ok(None) };
        let mut paths = merge.conflicts.as_ref().map_or_default(|conflicts| conflicts.paths.clone());
        paths.retain(|path| base.conflicts.contains(path));
        if paths.is_empty() || base.find_dependency(self.steps[index].package_id).is_none() {
            return Ok(None);
        }
        // With three packages in one file, the resolver's base has the markers of both conflicts.
        let mut included_indexes: Vec<_> = (index + 1..resolver_index).collect();
        included_indexes.retain(|other| base.find_dependency(self.steps[*other].package_id).is_some());
        let mut marked_tree = merge.tree;
        for other in &included_indexes {
            let (base_tree, new_tree) = self.read_remaining_diff(*other)?;
            marked_tree = repo.merge_trees(base_tree, marked_tree, new_tree)?.tree;
        }
        let has_same_versions =
            [index].iter().chain(&included_indexes).map(|other| self.steps[*other]).all(|step| {
                base.find_dependency(step.package_id).is_some_and(|included| included.commit == step.commit)
            });

        let (base_tree, new_tree) = self.read_remaining_diff(resolver_index)?;
        let resolved = repo.merge_trees(base_tree, marked_tree, new_tree)?;
        let baseline = MarkerBaseline::from_tree(new_tree, true);
        let text_paths = repo.find_added_markers(base_tree, &paths, baseline)?;
        let mut failed_paths = repo.find_added_markers(resolved.tree, &paths, baseline)?;
        failed_paths.extend(resolved.conflicts.map_or_default(|conflicts| conflicts.paths));
        let mut edits = Vec::new();
        for path in paths.iter().filter(|path| !failed_paths.contains(path)) {
            let entry = repo.find_entry(resolved.tree, path)?;
            let is_same_file = repo.find_entry(marked_tree, path)? == repo.find_entry(base_tree, path)?;
            // Without markers, the file shows only one side, so the other must be the one that the resolver saw.
            let is_same_conflict = if text_paths.contains(path) {
                is_same_file || entry.is_some()
            } else {
                is_same_file && has_same_versions
            };
            if is_same_conflict {
                edits.push((path.as_str(), entry));
            }
        }
        if edits.is_empty() {
            return Ok(None);
        }
        let paths: Vec<_> = edits.iter().map(|(path, _)| path.to_string()).collect();
        merge.mark_resolved(repo.edit_tree(merge.tree, edits)?, &paths);
        for other in included_indexes.into_iter().chain([resolver_index]) {
            self.applied_paths[other].extend_from_slice(&paths);
        }
        Ok(Some(ReusedResolution { id: None, resolved_in: Some(code), paths, extra_paths: Vec::new() }))
    }
}
