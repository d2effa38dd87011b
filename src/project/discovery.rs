//! Finding the project that contains a directory, and locating its state.

use std::path::{Component, Path, PathBuf};

use super::FileSource;
use crate::{
    git::Repo,
    util::{Error, ErrorCode, FileLock, LockName, Result, fs, text},
};

/// A repository that uses git kitty, and the working directory in it.
#[derive(Clone)]
pub struct Project {
    /// The repository.
    pub repo: Repo,
    /// The user's working directory.
    pub cwd: PathBuf,
    /// Whether, among very many branches, missions are listed from the last scan instead of a new one.
    pub reuses_branch_scan: bool,
}

impl Project {
    /// Opens the project that contains `directory` without a schema check, for maintenance commands and git callbacks.
    pub fn discover(directory: &Path) -> Result<Self> {
        let cwd = dunce::canonicalize(directory).unwrap_or_else(|_| directory.into());
        Ok(Self { repo: Repo::discover(&cwd)?, cwd, reuses_branch_scan: false })
    }

    /// Joins `path` to the state directory, which all checkouts share and `git clean` does not delete.
    pub fn state_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.repo.state_directory().join(path)
    }

    /// Blocks until it acquires the clone-wide lock `name`.
    pub fn acquire_lock(&self, name: LockName) -> Result<FileLock> {
        FileLock::acquire(&self.repo.state_directory(), name)
    }

    /// The parent of worktrees and views: the main worktree, or the git directory of a bare repository.
    pub fn main_worktree_root(&self) -> PathBuf {
        self.repo.find_main_root().unwrap_or_else(|| self.repo.common_dir().into())
    }

    /// Creates the ignored directory `name` in [`Self::main_worktree_root`] if necessary, and returns its path.
    pub fn create_untracked_directory(&self, name: &str) -> Result<PathBuf> {
        let directory = fs::join_within_root(&self.main_worktree_root(), name)?;
        fs::create_ignored_directory(&directory)?;
        Ok(directory)
    }

    /// Converts `input`, which is absolute or relative to the working directory, to a path relative to the root.
    pub fn to_root_relative_path(&self, input: &str) -> Result<String> {
        let mut path = self.cwd.clone();
        for component in Path::new(&input.replace('\\', "/")).components() {
            if component == Component::ParentDir {
                path.pop();
            } else {
                path.push(component);
            }
        }
        let relative_path = path.strip_prefix(self.repo.root().unwrap_or(&self.cwd)).map_err(|_| {
            Error::new(ErrorCode::UnsafePath, format!("{input} is outside this checkout"), "Give a path inside it.")
        })?;
        Ok(text::join(relative_path.components().map(|name| name.as_os_str().display()), "/"))
    }

    /// The files of the current checkout, or those of `HEAD` in a bare repository.
    pub fn current_source(&self) -> Result<FileSource<'_>> {
        match self.repo.root() {
            Some(root) => Ok(FileSource::Directory(root.into())),
            None => FileSource::from_commit(&self.repo, self.repo.require_head()?),
        }
    }
}
