//! Stored conflict resolutions, like those of `git rerere`, for merges that have no checkout.
//!
//! A resolution is the diff from a conflicted tree to a resolved tree, kept as two commits under a ref. The ref is
//! named after the content of the conflict, so the resolution also applies after other lines or files have changed.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::{Conflicts, MarkerBaseline, Oid, RefEdit, Repo, TreeMerge, markers::extract_conflict_hunks};
use crate::util::Result;

const RESOLUTION_PREFIX: &str = "refs/kitty/resolutions/";

/// A hash of the content of each conflict, by path.
pub type ConflictKeys = BTreeMap<String, u64>;

/// A resolution in the store.
#[derive(Debug, Clone)]
pub struct StoredResolution {
    /// The last component of its ref.
    pub id: String,
    /// The conflicted paths that it resolves.
    pub paths: Vec<String>,
    /// The other paths that it modifies.
    pub extra_paths: Vec<String>,
    commit: Oid,
    conflicted_tree: Oid,
    resolved_tree: Oid,
}

fn format_resolution_id(keys: &ConflictKeys) -> String {
    let bytes: Vec<_> = keys.values().flat_map(|key| key.to_be_bytes()).collect();
    format!("{:016x}", xxh3_64(&bytes))
}

fn split_by_path(keys: &ConflictKeys) -> impl Iterator<Item = ConflictKeys> {
    keys.iter().map(|(path, key)| ConflictKeys::from([(path.clone(), *key)]))
}

impl Repo {
    /// Identifies each of `conflicts` in `tree`: by its hunks if it has markers, and otherwise by its whole versions.
    pub fn compute_conflict_keys(&self, tree: Oid, conflicts: &Conflicts) -> Result<ConflictKeys> {
        let mut keys = ConflictKeys::new();
        for path in &conflicts.paths {
            let index_entries = conflicts.list_index_entries(path);
            let file = self.find_regular_file(tree, path)?;
            let mut content = Vec::new();
            // A file that equals one of its versions has only the markers that this version had.
            if file.is_some_and(|file| !String::from_utf8_lossy(&index_entries).contains(&file.id.to_string())) {
                content = extract_conflict_hunks(&self.read_mergeable_file(tree, path)?);
            }
            if content.is_empty() {
                // A directory conflict has no index entries.
                content = if index_entries.is_empty() { tree.to_string().into_bytes() } else { index_entries };
            }
            keys.insert(path.clone(), xxh3_64(&[path.as_bytes(), b"\0", &content].concat()));
        }
        Ok(keys)
    }

    /// Stores `resolved_tree` as the resolution of the conflicts `keys` of `conflicted_tree`.
    ///
    /// Each path is stored separately, unless other files were edited too: those edits may belong to any of them.
    pub fn store_resolution(&self, keys: &ConflictKeys, conflicted_tree: Oid, resolved_tree: Oid) -> Result<()> {
        let changes = self.diff_trees(conflicted_tree, resolved_tree)?;
        let mut resolutions = Vec::new();
        if changes.iter().all(|change| keys.contains_key(&change.path)) {
            for path_keys in split_by_path(keys) {
                let edits = changes.iter().filter(|change| path_keys.contains_key(&change.path));
                let tree = self.edit_tree(conflicted_tree, edits.map(|change| (change.path.as_str(), change.new)))?;
                resolutions.push((path_keys, tree));
            }
        } else if !keys.is_empty() {
            resolutions.push((keys.clone(), resolved_tree));
        }
        let parent = self.write_scratch_commit(conflicted_tree, &[], "Conflict\n")?;
        let mut edits = Vec::new();
        for (keys, tree) in resolutions {
            let message: String = keys.keys().map(|path| format!("{path}\n")).collect();
            let ref_name = format!("{RESOLUTION_PREFIX}{}", format_resolution_id(&keys));
            edits.push(RefEdit::Set(ref_name, self.write_scratch_commit(tree, &[parent], &message)?));
        }
        self.update_refs("git kitty merge", &edits)
    }

    /// Applies the stored resolutions that fit the conflicts of `merge`, and returns them.
    pub fn reuse_resolutions(&self, merge: &mut TreeMerge) -> Result<Vec<StoredResolution>> {
        let Some(conflicts) = &merge.conflicts else { return Ok(Vec::new()) };
        let mut keys = self.compute_conflict_keys(merge.tree, conflicts)?;
        let mut reused = Vec::new();
        for path_keys in split_by_path(&keys) {
            reused.extend(self.apply_resolution(merge, &path_keys)?);
        }
        keys.retain(|path, _| merge.conflicts.as_ref().is_some_and(|conflicts| conflicts.paths.contains(path)));
        if keys.len() > 1 {
            reused.extend(self.apply_resolution(merge, &keys)?);
        }
        Ok(reused)
    }

    fn apply_resolution(&self, merge: &mut TreeMerge, keys: &ConflictKeys) -> Result<Option<StoredResolution>> {
        let id = format_resolution_id(keys);
        let Some(commit) = self.find_ref(&format!("{RESOLUTION_PREFIX}{id}"))? else { return Ok(None) };
        let resolution = self.read_resolution(id, commit)?;
        let applied = self.merge_trees(resolution.conflicted_tree, merge.tree, resolution.resolved_tree)?;
        let paths: Vec<_> = keys.keys().cloned().collect();
        let baseline = MarkerBaseline::from_tree(resolution.resolved_tree, true);
        if applied.conflicts.is_some() || !self.find_added_markers(applied.tree, &paths, baseline)?.is_empty() {
            return Ok(None);
        }
        merge.mark_resolved(applied.tree, &paths);
        Ok(Some(resolution))
    }

    fn read_resolution(&self, id: String, commit: Oid) -> Result<StoredResolution> {
        let resolved = self.read_commit(commit)?;
        let paths: Vec<_> = String::from_utf8_lossy(&resolved.message).lines().map(String::from).collect();
        let conflicted_tree = self.read_tree_id_or_empty(resolved.parents.first().copied())?;
        let changed_paths = self.diff_trees(conflicted_tree, resolved.tree)?.into_iter().map(|change| change.path);
        let extra_paths = changed_paths.filter(|path| !paths.contains(path)).collect();
        Ok(StoredResolution { id, paths, extra_paths, commit, conflicted_tree, resolved_tree: resolved.tree })
    }

    /// Lists the refs of the stored resolutions, without reading them.
    pub fn list_resolution_refs(&self) -> Result<Vec<(String, Oid)>> {
        self.list_refs(RESOLUTION_PREFIX)
    }

    /// Lists the stored resolutions of all missions.
    pub fn list_resolutions(&self) -> Result<Vec<StoredResolution>> {
        let refs = self.list_resolution_refs()?.into_iter();
        refs.map(|(name, commit)| self.read_resolution(name[RESOLUTION_PREFIX.len()..].into(), commit)).collect()
    }

    /// Deletes `resolutions` from the store.
    pub fn drop_resolutions(&self, resolutions: &[StoredResolution]) -> Result<()> {
        let to_edit =
            |stored: &StoredResolution| RefEdit::Delete(format!("{RESOLUTION_PREFIX}{}", stored.id), stored.commit);
        self.update_refs("git kitty merge", &resolutions.iter().map(to_edit).collect::<Vec<_>>())
    }
}
