//! One interface for reading files from a checkout or from a commit.

use std::path::PathBuf;

use crate::{
    git::{FileKind, Oid, Repo, TreeEntry},
    util::{Result, fs, text},
};

/// A file tree. Paths are relative to its root, with `/` separators. Symlinks are never followed.
#[derive(Clone)]
pub enum FileSource<'r> {
    /// The files on disk under this directory.
    Directory(PathBuf),
    /// The files of a tree.
    Tree(&'r Repo, Oid),
}

/// An entry of a directory.
#[derive(Debug)]
pub struct SourceEntry {
    /// The file name.
    pub name: String,
    /// The file type.
    pub kind: FileKind,
    /// The object id, if the source is a tree.
    pub id: Option<Oid>,
}

impl<'r> FileSource<'r> {
    /// Opens the tree of `commit`.
    pub fn from_commit(repo: &'r Repo, commit: Oid) -> Result<Self> {
        Ok(Self::Tree(repo, repo.read_tree_id(commit)?))
    }

    /// Reads the file at `path`; `None` if it does not exist.
    pub fn read_bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Directory(root) => fs::read_file(&fs::join_within_root(root, path)?),
            Self::Tree(repo, tree) => match repo.find_entry(*tree, path)? {
                Some(TreeEntry { kind: FileKind::File | FileKind::Executable, id }) => {
                    repo.read_blob(path, id).map(Some)
                }
                Some(TreeEntry { kind: FileKind::Symlink, .. }) => Err(fs::build_symlink_error(path)),
                _ => Ok(None),
            },
        }
    }

    /// Reads and decodes the file at `path`; `None` if it does not exist.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        self.read_bytes(path)?.map(|bytes| Ok(text::decode(path, &bytes)?.into_owned())).transpose()
    }

    /// Lists the name and type of each entry of `directory`; empty if it does not exist.
    pub fn list_names(&self, directory: &str) -> Result<Vec<(String, FileKind)>> {
        Ok(self.list_entries(directory)?.into_iter().map(|entry| (entry.name, entry.kind)).collect())
    }

    /// Like [`Self::list_names`], with the object ids that [`Self::read_entry`] needs.
    pub fn list_entries(&self, directory: &str) -> Result<Vec<SourceEntry>> {
        match self {
            Self::Directory(root) => {
                let entries = fs::list_directory(&fs::join_within_root(root, directory)?)?.into_iter().map(|entry| {
                    let kind = match entry.file_type() {
                        Ok(kind) if kind.is_dir() => FileKind::Directory,
                        Ok(kind) if kind.is_symlink() => FileKind::Symlink,
                        _ => FileKind::File,
                    };
                    SourceEntry { name: entry.file_name().to_string_lossy().into_owned(), kind, id: None }
                });
                Ok(entries.collect())
            }
            Self::Tree(repo, _) => {
                let entries =
                    self.find_tree_id(directory)?.map(|id| repo.list_entries(id)).transpose()?.unwrap_or_default();
                Ok(entries
                    .into_iter()
                    .map(|(name, TreeEntry { kind, id })| SourceEntry { name, kind, id: Some(id) })
                    .collect())
            }
        }
    }

    /// Reads an `entry` that [`Self::list_entries`] returned for `directory`, without another tree lookup.
    pub fn read_entry(&self, directory: &str, entry: &SourceEntry) -> Result<Vec<u8>> {
        let path = if directory.is_empty() { entry.name.clone() } else { format!("{directory}/{}", entry.name) };
        match (self, entry.kind, entry.id) {
            (Self::Tree(repo, _), FileKind::File | FileKind::Executable, Some(id)) => repo.read_blob(&path, id),
            // `list_entries` has verified that no component of `directory` is a symlink.
            (Self::Directory(root), FileKind::File | FileKind::Executable, _) => {
                Ok(fs::read_file(&root.join(path))?.unwrap_or_default())
            }
            _ => Ok(self.read_bytes(&path)?.unwrap_or_default()),
        }
    }

    /// Finds the tree id of `directory`, which changes with any file under it; `None` for files on disk.
    pub fn find_tree_id(&self, directory: &str) -> Result<Option<Oid>> {
        let Self::Tree(repo, tree) = self else { return Ok(None) };
        repo.find_subtree(*tree, directory)
    }
}
