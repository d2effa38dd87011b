//! Committing thousands of files, and untracking others, through a temporary index.
//!
//! `commit --only` is quadratic in the number of paths, and cannot untrack a file that stays on disk.

use std::{
    collections::HashSet,
    fs::{File, FileTimes},
    path::Path,
};

use super::{Checkout, Oid, command::join_with_nul, hook_trace::run_commit};
use crate::util::{Error, ErrorCode, Hint, IoContext, Result, fs, shell};

impl Checkout {
    /// Copies the index to `copy` and returns its bytes. The mtime is preserved: git detects racy entries by it.
    fn copy_index(&self, copy: &Path) -> Result<Option<Vec<u8>>> {
        let index = self.git_dir.join("index");
        let modified_at = index.metadata().and_then(|metadata| metadata.modified());
        let bytes = fs::read_file(&index)?;
        fs::remove_file(&copy.with_extension("lock"))?;
        fs::remove_file(copy)?;
        if let Some(bytes) = &bytes {
            fs::write_file(copy, bytes)?;
            modified_at
                .and_then(|time| std::fs::set_times(copy, FileTimes::new().set_modified(time)))
                .with_path_context("write", copy)?;
        }
        Ok(bytes)
    }

    /// Commits the working copies of `paths` and untracks `paths_to_untrack`. The user's hooks and signing apply.
    ///
    /// It uses the file `temp_index`, so call [`Self::update_index_to_commit`] next to update the real index.
    pub fn commit_with_temp_index(
        &self,
        temp_index: &Path,
        paths: &[&str],
        paths_to_untrack: &[&str],
        message: &str,
    ) -> Result<()> {
        self.copy_index(temp_index)?;
        let git = |args: &[&str]| self.git(args).env("GIT_INDEX_FILE", temp_index);
        git(&["read-tree", "--reset", "HEAD"]).run()?;
        git(&["update-index", "--force-remove", "-z", "--stdin"]).stdin(join_with_nul(paths_to_untrack)).run()?;
        git(&["update-index", "--add", "--remove", "-z", "--stdin"]).stdin(join_with_nul(paths)).run()?;
        let commit = git(&["-c", "maintenance.auto=false", "commit", "--quiet", "--file=-"]).stdin(message);
        run_commit(commit, &self.git_dir)
    }

    /// Resets the index entries of the files that `commit` changed to `HEAD`, and preserves the other entries.
    ///
    /// The new index is built in `temp_index`, to minimize the time in which a kill leaves `index.lock` behind.
    pub fn update_index_to_commit(&self, temp_index: &Path, commit: Oid) -> Result<()> {
        let diff_tree = self.git(["diff-tree", "-r", "-z", "--no-commit-id", "--name-only"]).arg(commit.to_string());
        let changed_paths: HashSet<_> = diff_tree.read_fields()?.into_iter().collect();
        let original_index = self.copy_index(temp_index)?;
        let git = |args: &[&str]| self.git(args).env("GIT_INDEX_FILE", temp_index);
        let diff_index = git(&["diff-index", "--cached", "--no-renames", "--ignore-submodules=none", "-z", "HEAD"]);
        let mut index_info = String::new();
        for [record, path] in
            diff_index.read_fields()?.as_chunks().0.iter().filter(|[_, path]| changed_paths.contains(path))
        {
            if let [mode, _, id, ..] = record.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] {
                index_info += &format!("{mode} {id}\t{path}\0");
            }
        }
        git(&["update-index", "-z", "--index-info"]).stdin(index_info).run()?;
        git(&["update-index", "-q", "--refresh"]).output()?;
        self.with_index_lock(|index| {
            if fs::read_file(index)? != original_index {
                let message = format!("{} was modified concurrently", index.display());
                return Err(Error::new(ErrorCode::Git, message, "Run the command again."));
            }
            std::fs::rename(temp_index, index).with_path_context("write", index)
        })
    }

    /// Calls `operation` with the index's path while holding git's `index.lock`.
    pub fn with_index_lock(&self, operation: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let lock_path = self.git_dir.join("index.lock");
        File::create_new(&lock_path).with_path_context("create", &lock_path).map_err(|error| {
            let command = format!("rm {}", shell::quote(lock_path.display()));
            error.with_hint(Hint::new("If no git process is running in this checkout, remove the lock file", command))
        })?;
        let result = operation(&self.git_dir.join("index"));
        fs::remove_file(&lock_path).and(result)
    }
}
