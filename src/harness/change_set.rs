//! Pending changes to a set of files.

use std::{collections::BTreeMap, path::Path};

use crate::{
    project::{AGENT_MANIFEST_FILE, FileSource},
    util::{Result, fs},
};

/// An in-memory overlay of writes and deletions on a file source.
pub struct ChangeSet<'r> {
    source: FileSource<'r>,
    changes: BTreeMap<String, Option<Vec<u8>>>,
}

impl<'r> ChangeSet<'r> {
    /// Creates an empty change set over `source`.
    pub fn new(source: FileSource<'r>) -> Self {
        Self { source, changes: BTreeMap::new() }
    }

    /// Reads `path` with the pending changes applied. Fails for a symlink.
    pub fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.changes.get(path).map_or_else(|| self.source.read_bytes(path), |bytes| Ok(bytes.clone()))
    }

    /// Records the new content of `path`, or its deletion for `None`. Content equal to the source's is no change.
    pub fn set_file(&mut self, path: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        if self.source.read_bytes(path)? == bytes {
            self.changes.remove(path);
        } else {
            self.changes.insert(path.into(), bytes);
        }
        Ok(())
    }

    /// Each changed path with its new content, or `None` for a deletion.
    pub fn changes(&self) -> &BTreeMap<String, Option<Vec<u8>>> {
        &self.changes
    }

    /// Applies the changes below `root`, and removes the directories that become empty.
    pub fn apply(&self, root: &Path) -> Result<()> {
        // The manifest is written last. Otherwise an interrupted run would look like deletions by the user.
        let (manifest, other_files): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|(path, _)| *path == AGENT_MANIFEST_FILE);
        for (path, bytes) in other_files.into_iter().chain(manifest) {
            match bytes {
                Some(bytes) => fs::write_file(&fs::join_within_root(root, path)?, bytes)?,
                None => fs::remove_file_and_empty_parents(root, path)?,
            }
        }
        Ok(())
    }
}
