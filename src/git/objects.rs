//! Reading and writing trees and blobs.

use gix::{
    bstr::BString,
    objs::tree::{EntryKind, EntryMode},
};

use super::{Oid, Repo, error::build_repository_error};
use crate::util::{Error, ErrorCode, Hint, KittyCommand, Result, fs};

/// The type of a tree entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    Symlink,
    Directory,
    Submodule,
}

impl FileKind {
    /// Whether it is a regular file, executable or not.
    pub fn is_regular_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

impl From<EntryMode> for FileKind {
    fn from(mode: EntryMode) -> Self {
        match mode.kind() {
            EntryKind::Blob => Self::File,
            EntryKind::BlobExecutable => Self::Executable,
            EntryKind::Link => Self::Symlink,
            EntryKind::Tree => Self::Directory,
            EntryKind::Commit => Self::Submodule,
        }
    }
}

impl From<FileKind> for EntryKind {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::File => Self::Blob,
            FileKind::Executable => Self::BlobExecutable,
            FileKind::Symlink => Self::Link,
            FileKind::Directory => Self::Tree,
            FileKind::Submodule => Self::Commit,
        }
    }
}

/// A file or directory in a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeEntry {
    /// The file type.
    pub kind: FileKind,
    /// The id of the blob, tree or submodule commit.
    pub id: Oid,
}

impl TreeEntry {
    fn new(mode: EntryMode, id: impl Into<gix::ObjectId>) -> Self {
        Self { kind: mode.into(), id: Oid(id.into()) }
    }

    /// Creates the entry of a non-executable file with the blob `id`.
    pub fn file(id: Oid) -> Self {
        Self { kind: FileKind::File, id }
    }

    /// The tree id, if the entry is a directory.
    pub(super) fn as_tree_id(self) -> Option<Oid> {
        (self.kind == FileKind::Directory).then_some(self.id)
    }
}

impl Repo {
    /// Reads an object's data. It falls back to git, which fetches the missing objects of a partial clone.
    pub(super) fn read_object(&self, id: Oid, kind: gix::objs::Kind) -> Result<Vec<u8>> {
        match self.find_object(id)? {
            Some(object) if object.kind == kind => Ok(object.detach().data),
            _ => self.git(["cat-file", &kind.to_string(), &id.to_string()]).read_bytes().map_err(|_| {
                Error::new(
                    ErrorCode::MissingCommit,
                    format!("{kind} {} is missing from this clone", id.to_short_hex()),
                    Hint::new("Fetch it from the clone that created it", KittyCommand::new("sync")),
                )
            }),
        }
    }

    fn find_object(&self, id: Oid) -> Result<Option<gix::Object<'_>>> {
        if !self.matches_object_format(id) {
            return Ok(None);
        }
        self.inner.try_find_object(id.0).map_err(build_repository_error)
    }

    /// An event from another writer may contain an id of another hash function. Such an object counts as missing.
    pub(super) fn matches_object_format(&self, id: Oid) -> bool {
        id.0.kind() == self.inner.object_hash()
    }

    /// Whether this clone has the object `id`. If gix cannot tell, git decides.
    pub fn has_object(&self, id: Oid) -> bool {
        let ask_git = |_| self.git(["cat-file", "-e", &id.to_string()]).run().is_ok();
        self.matches_object_format(id) && self.inner.has_object(id.0).unwrap_or_else(ask_git)
    }

    /// Finds the size of the object `id` without reading its content; `None` if this clone lacks it.
    pub fn find_object_size(&self, id: Oid) -> Option<u64> {
        Some(self.inner.try_find_header(id.0).ok()??.size())
    }

    /// Reads the blob `id`. The error for a blob over the size limit names `file_name`.
    pub fn read_blob(&self, file_name: &str, id: Oid) -> Result<Vec<u8>> {
        if let Some(size) = self.find_object_size(id) {
            fs::check_size(file_name, size)?;
        }
        self.read_object(id, gix::objs::Kind::Blob)
    }

    /// Reads the lines of the file at `path` in `commit`. A directory, a submodule or a missing file has none.
    pub fn read_lines(&self, commit: Oid, path: &str) -> Result<Vec<String>> {
        match self.find_entry(self.read_tree_id(commit)?, path)? {
            Some(entry) if !matches!(entry.kind, FileKind::Directory | FileKind::Submodule) => {
                Ok(String::from_utf8_lossy(&self.read_blob(path, entry.id)?).lines().map(String::from).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The id of the empty tree.
    pub fn empty_tree(&self) -> Oid {
        Oid(self.inner.object_hash().empty_tree())
    }

    /// Like [`Self::list_entries`], but preserves names that are not UTF-8.
    pub(super) fn list_raw_entries(&self, tree: Oid) -> Result<Vec<(BString, TreeEntry)>> {
        let data = self.read_object(tree, gix::objs::Kind::Tree)?;
        gix::objs::TreeRefIter::from_bytes(&data, self.inner.object_hash())
            .map(|entry| {
                let entry = entry.map_err(build_repository_error)?;
                Ok((entry.filename.into(), TreeEntry::new(entry.mode, entry.oid)))
            })
            .collect()
    }

    /// Lists the direct entries of `tree` with their names.
    pub fn list_entries(&self, tree: Oid) -> Result<Vec<(String, TreeEntry)>> {
        Ok(self.list_raw_entries(tree)?.into_iter().map(|(name, entry)| (name.to_string(), entry)).collect())
    }

    /// Finds the entry at `path` in `tree`.
    pub fn find_entry(&self, tree: Oid, path: &str) -> Result<Option<TreeEntry>> {
        let mut current = TreeEntry { kind: FileKind::Directory, id: tree };
        for component in path.split('/').filter(|component| !component.is_empty()) {
            let Some(tree_id) = current.as_tree_id() else { return Ok(None) };
            let data = self.read_object(tree_id, gix::objs::Kind::Tree)?;
            let mut entries = gix::objs::TreeRefIter::from_bytes(&data, self.inner.object_hash()).flatten();
            let Some(entry) = entries.find(|entry| entry.filename == component) else { return Ok(None) };
            current = TreeEntry::new(entry.mode, entry.oid);
        }
        Ok(Some(current))
    }

    /// Finds the tree id of the directory at `path` in `tree`.
    pub fn find_subtree(&self, tree: Oid, path: &str) -> Result<Option<Oid>> {
        Ok(self.find_entry(tree, path)?.and_then(TreeEntry::as_tree_id))
    }

    /// Writes `bytes` as a blob.
    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.inner.write_blob(bytes).map(|id| Oid(id.detach())).map_err(build_repository_error)
    }

    /// Writes a copy of `tree` in which each path of `edits` is set to its entry, or removed for `None`.
    pub fn edit_tree<'a>(
        &self,
        tree: Oid,
        edits: impl IntoIterator<Item = (&'a str, Option<TreeEntry>)>,
    ) -> Result<Oid> {
        let mut editor = self.inner.edit_tree(tree.0).map_err(build_repository_error)?;
        for (path, entry) in edits {
            match entry {
                Some(entry) => editor.upsert(path, entry.kind.into(), entry.id.0),
                None => editor.remove(path),
            }
            .map_err(build_repository_error)?;
        }
        editor.write().map(|id| Oid(id.detach())).map_err(build_repository_error)
    }
}
