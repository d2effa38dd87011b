//! Three-way merge of trees with an explicit base. It modifies no checkout.

use gix::{merge::tree::TreatAsUnresolved, objs::tree::EntryKind};

use super::{Conflicts, FileKind, Oid, Repo, TreeEntry, attributes::TempWorktree, error::build_repository_error};
use crate::util::Result;

/// The recursion limit of the disjoint merge. Deeper trees go to gix, which is iterative.
const MAX_DEPTH: usize = 64;

/// The result of a tree merge.
#[derive(Debug, Clone)]
pub struct TreeMerge {
    /// The merged tree. Conflicted files contain conflict markers.
    pub tree: Oid,
    /// `None` for a clean merge.
    pub conflicts: Option<Conflicts>,
}

impl TreeMerge {
    fn from_clean_tree(tree: Oid) -> Self {
        Self { tree, conflicts: None }
    }

    /// Replaces the merged tree with `tree`, in which the conflicts in `paths` are resolved.
    pub fn mark_resolved(&mut self, tree: Oid, paths: &[String]) {
        self.tree = tree;
        self.conflicts = self.conflicts.take().and_then(|conflicts| conflicts.remove_paths(paths));
    }
}

impl Repo {
    /// Applies the changes between the trees `base` and `theirs` to the tree `ours`.
    pub fn merge_trees(&self, base: Oid, ours: Oid, theirs: Oid) -> Result<TreeMerge> {
        if base == ours || ours == theirs {
            return Ok(TreeMerge::from_clean_tree(theirs));
        }
        if base == theirs {
            return Ok(TreeMerge::from_clean_tree(ours));
        }
        if let Some(tree) = self.merge_disjoint_trees([Some(base), Some(ours), Some(theirs)], 0)? {
            return Ok(TreeMerge::from_clean_tree(tree));
        }
        let worktree = self.create_attribute_worktree(base, ours, theirs)?;
        // gix lets a merge driver write to our standard output.
        if worktree.is_none()
            && self.list_custom_merge_drivers().is_empty()
            && let Some(tree) = self.merge_in_memory(base, ours, theirs)
        {
            return Ok(TreeMerge::from_clean_tree(tree));
        }
        self.merge_with_git(base, ours, theirs, worktree)
    }

    /// The fast path, for packages that own different files. Returns `None` if both sides changed a path.
    ///
    /// Rename detection is unnecessary: a rename affects the result only if both sides changed its source, its
    /// destination or a renamed directory. It reads only the directories that both sides changed.
    fn merge_disjoint_trees(&self, trees: [Option<Oid>; 3], depth: usize) -> Result<Option<Oid>> {
        let is_tree = |entry: Option<TreeEntry>| entry.is_some_and(|entry| entry.kind == FileKind::Directory);
        let mut entries = Vec::new();
        for (filename, [base, ours, theirs]) in self.align_entries(trees)? {
            let merged_entry = if base == theirs {
                ours
            } else if base == ours {
                theirs
            } else if is_tree(ours) && is_tree(theirs) && (base.is_none() || is_tree(base)) && depth < MAX_DEPTH {
                let subtrees = [base, ours, theirs].map(|entry| entry?.as_tree_id());
                let Some(id) = self.merge_disjoint_trees(subtrees, depth + 1)? else { return Ok(None) };
                (id != self.empty_tree()).then_some(TreeEntry { kind: FileKind::Directory, id })
            } else {
                return Ok(None);
            };
            if let Some(TreeEntry { kind, id }) = merged_entry {
                entries.push(gix::objs::tree::Entry { mode: EntryKind::from(kind).into(), filename, oid: id.0 });
            }
        }
        entries.sort();
        Ok(Some(Oid(self.inner.write_object(gix::objs::Tree { entries }).map_err(build_repository_error)?.detach())))
    }

    /// Returns `None` on a conflict or any gix error. The caller then falls back to git.
    fn merge_in_memory(&self, base: Oid, ours: Oid, theirs: Oid) -> Option<Oid> {
        let unresolved = TreatAsUnresolved::git();
        let mut options: gix::merge::plumbing::tree::Options = self.inner.tree_merge_options().ok()?.into();
        // Git merges with this algorithm regardless of `diff.algorithm`.
        options.blob_merge.text.diff_algorithm = gix::diff::blob::Algorithm::Histogram;
        let options = gix::merge::tree::Options::from(options).with_fail_on_conflict(Some(unresolved));
        let mut outcome = self.inner.merge_trees(base.0, ours.0, theirs.0, Default::default(), options).ok()?;
        if outcome.failed_on_first_unresolved_conflict || outcome.has_unresolved_conflicts(unresolved) {
            return None;
        }
        Some(Oid(outcome.tree.write().ok()?.detach()))
    }

    /// Git 2.39 has no `merge-tree --merge-base`, so this merges two commits whose only parent has the tree `base`.
    fn merge_with_git(&self, base: Oid, ours: Oid, theirs: Oid, worktree: Option<TempWorktree>) -> Result<TreeMerge> {
        let base = self.write_scratch_commit(base, &[], "base")?;
        let ours = self.write_scratch_commit(ours, &[base], "ours")?;
        let theirs = self.write_scratch_commit(theirs, &[base], "theirs")?;
        // The `diff.*` values are only the defaults of `merge.renames` and `merge.renameLimit`, which still apply.
        let config_args = ["-c", "core.abbrev=no", "-c", "diff.renames=true", "-c", "diff.renameLimit=7000"];
        // The output of a merge driver would precede that of git, so it goes to standard error.
        let drivers = self.list_custom_merge_drivers().into_iter();
        let driver_args = drivers.flat_map(|(key, command)| ["-c".into(), format!("{key}=exec >&2; {command}")]);
        let mut git = worktree
            .as_ref()
            .map_or_else(|| self.git(config_args), |worktree| worktree.git(&config_args))
            .args(driver_args)
            .args(["merge-tree", "--write-tree", "-z", "--messages"])
            .args([ours.to_string(), theirs.to_string()]);
        let output = git.output()?;
        let mut fields = output.stdout.split(|byte| *byte == 0);
        let tree = fields.next().and_then(|hex| str::from_utf8(hex).ok()?.parse().ok());
        match (tree, output.status.code()) {
            (Some(tree), Some(0)) => Ok(TreeMerge::from_clean_tree(tree)),
            (Some(tree), Some(1)) => {
                let conflicts = Conflicts::parse(fields);
                // Git labels the markers with the scratch commits, whose ids differ in each run.
                let labels = [(base, "base"), (ours, "ours"), (theirs, "theirs")];
                let tree = self.relabel_conflict_markers(tree, &conflicts.paths, &labels)?;
                Ok(TreeMerge { tree, conflicts: Some(conflicts) })
            }
            _ => Err(git.build_error(&output)),
        }
    }
}
