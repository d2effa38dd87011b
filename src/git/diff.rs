//! Comparing trees. Subtrees with equal ids are not read.

use gix::bstr::BString;

use super::{FileKind, Oid, Repo, TreeEntry};
use crate::util::Result;

/// A file that differs between two trees. A rename is a deletion and an addition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// The path relative to the root, with `/` separators.
    pub path: String,
    /// The entry in the old tree.
    pub old: Option<TreeEntry>,
    /// The entry in the new tree.
    pub new: Option<TreeEntry>,
}

/// The old and new tree of one directory.
struct TreePair {
    /// The directory's path with a trailing `/`; empty for the root.
    prefix: String,
    trees: [Option<Oid>; 2],
}

/// A name, and its entry in each of `N` trees.
type AlignedEntry<const N: usize> = (BString, [Option<TreeEntry>; N]);

impl Repo {
    /// Lists the files that differ between two commits, sorted by path.
    pub fn diff_commits(&self, base: Oid, tip: Oid) -> Result<Vec<FileChange>> {
        self.diff_trees(self.read_tree_id(base)?, self.read_tree_id(tip)?)
    }

    /// Lists the files that differ between two trees, sorted by path.
    pub fn diff_trees(&self, old: Oid, new: Oid) -> Result<Vec<FileChange>> {
        self.diff_tree_pairs(vec![TreePair { prefix: String::new(), trees: [Some(old), Some(new)] }])
    }

    /// Like [`Self::diff_trees`], but reads only `directories`.
    pub fn diff_subtrees(&self, old: Oid, new: Oid, directories: &[&str]) -> Result<Vec<FileChange>> {
        let pairs = directories.iter().map(|directory| {
            let trees = [self.find_subtree(old, directory)?, self.find_subtree(new, directory)?];
            Ok(TreePair { prefix: format!("{directory}/"), trees })
        });
        self.diff_tree_pairs(pairs.collect::<Result<_>>()?)
    }

    fn diff_tree_pairs(&self, mut pending_pairs: Vec<TreePair>) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        while let Some(TreePair { prefix, trees }) = pending_pairs.pop() {
            for (name, entries) in self.align_entries(trees)?.into_iter().filter(|(_, [old, new])| old != new) {
                let path = format!("{prefix}{name}");
                let subtrees = entries.map(|entry| entry?.as_tree_id());
                if subtrees != [None, None] {
                    pending_pairs.push(TreePair { prefix: format!("{path}/"), trees: subtrees });
                }
                let [old, new] = entries.map(|entry| entry.filter(|entry| entry.kind != FileKind::Directory));
                if old.is_some() || new.is_some() {
                    changes.push(FileChange { path, old, new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// Joins the direct entries of `trees` by name.
    pub(super) fn align_entries<const N: usize>(&self, trees: [Option<Oid>; N]) -> Result<Vec<AlignedEntry<N>>> {
        let mut entries = Vec::new();
        for (tree_index, tree) in trees.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            entries.extend(self.list_raw_entries(tree)?.into_iter().map(|(name, entry)| (name, tree_index, entry)));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut rows: Vec<AlignedEntry<N>> = Vec::with_capacity(entries.len() / N + 1);
        for (name, tree_index, entry) in entries {
            match rows.last_mut() {
                Some((last_name, row)) if *last_name == name => row[tree_index] = Some(entry),
                _ => rows.push((name, std::array::from_fn(|index| (index == tree_index).then_some(entry)))),
            }
        }
        Ok(rows)
    }
}
