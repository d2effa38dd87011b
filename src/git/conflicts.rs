//! Merge conflicts: their paths, their index entries and the labels of their markers.

use std::collections::BTreeSet;

use gix::bstr::ByteSlice;

use super::{Oid, Repo, TreeEntry};
use crate::util::Result;

/// The unresolved files of a merge.
#[derive(Debug, Clone, Default)]
pub struct Conflicts {
    /// The conflicted paths, sorted; never empty after a merge. A path may be a directory.
    pub paths: Vec<String>,
    /// Their index entries, each as `mode id stage<TAB>path`.
    pub(super) index_entries: Vec<Vec<u8>>,
}

impl Conflicts {
    /// Parses the `fields` that follow the tree id in the output of `git merge-tree -z --messages`.
    pub(super) fn parse<'a>(mut fields: impl Iterator<Item = &'a [u8]>) -> Self {
        let index_entries: Vec<_> = fields.by_ref().take_while(|field| !field.is_empty()).map(<[u8]>::to_vec).collect();
        let mut paths: BTreeSet<_> = index_entries.iter().map(|entry| parse_entry_path(entry)).collect();
        // A message is a path count, the paths, a type and a text. A directory conflict has no index entry.
        while let Some(path_count) = fields.next().and_then(|field| field.to_str().ok()?.parse().ok()) {
            let message_paths: Vec<_> = fields.by_ref().take(path_count).map(ByteSlice::to_str_lossy).collect();
            let is_conflict = fields.next().is_some_and(|kind| kind.starts_with(b"CONFLICT"));
            fields.next();
            if is_conflict && !message_paths.iter().any(|path| paths.contains(&**path)) {
                paths.extend(message_paths.first().map(ToString::to_string));
            }
        }
        if paths.is_empty() {
            paths.insert(".".into());
        }
        Self { paths: paths.into_iter().collect(), index_entries }
    }

    /// Lists the paths that have index entries.
    pub(super) fn list_unmerged_paths(&self) -> BTreeSet<String> {
        self.index_entries.iter().map(|entry| parse_entry_path(entry)).collect()
    }

    /// Returns the index entries of `path`, concatenated.
    pub(super) fn list_index_entries(&self, path: &str) -> Vec<u8> {
        self.index_entries.iter().filter(|entry| parse_entry_path(entry) == path).flatten().copied().collect()
    }

    /// Removes the conflicts in `paths`. Returns `None` if no other remains.
    pub fn remove_paths(mut self, paths: &[String]) -> Option<Self> {
        self.index_entries.retain(|entry| !paths.contains(&parse_entry_path(entry)));
        self.paths.retain(|path| !paths.contains(path));
        (!self.paths.is_empty()).then_some(self)
    }

    /// Adds the conflicts of a later merge, which replace earlier conflicts in the same file.
    pub fn extend(&mut self, later: Self) {
        self.index_entries.retain(|entry| !later.paths.contains(&parse_entry_path(entry)));
        self.index_entries.extend(later.index_entries);
        self.paths.extend(later.paths);
        self.paths.sort();
        self.paths.dedup();
    }
}

fn parse_entry_path(index_entry: &[u8]) -> String {
    String::from_utf8_lossy(index_entry.splitn(2, |byte| *byte == b'\t').last().unwrap_or_default()).into_owned()
}

impl Repo {
    /// Replaces each commit id of `labels` with its label in the files at `paths`, and returns the new tree.
    pub(super) fn relabel_conflict_markers(&self, tree: Oid, paths: &[String], labels: &[(Oid, &str)]) -> Result<Oid> {
        let mut edits = Vec::new();
        for path in paths {
            let Some(entry) = self.find_regular_file(tree, path)? else { continue };
            let mut content = self.read_blob(path, entry.id)?;
            for (commit, label) in labels {
                content = content.replace(commit.to_string(), label);
            }
            edits.push((path.as_str(), Some(TreeEntry { id: self.write_blob(&content)?, ..entry })));
        }
        self.edit_tree(tree, edits)
    }

    pub(super) fn find_regular_file(&self, tree: Oid, path: &str) -> Result<Option<TreeEntry>> {
        Ok(self.find_entry(tree, path)?.filter(|entry| entry.kind.is_regular_file()))
    }
}
