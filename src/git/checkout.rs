//! A checkout's index and files. Git fails instead of overwriting an uncommitted change.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{Branch, Conflicts, GitCommand, Oid, Repo, command::join_with_nul, hook_trace::run_commit};
use crate::util::{Error, ErrorCode, Hint, IoContext, Result, fs, text, write_files_in_parallel};

const PATHSPECS_FROM_STDIN: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];
/// Git compares each file with each pathspec, and more pathspecs may exceed the command line limit.
const MAX_FILE_PATHSPECS: usize = 200;

/// The main worktree or a linked worktree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    /// The root directory.
    pub root: PathBuf,
    /// The per-worktree git directory.
    pub git_dir: PathBuf,
}

fn to_literal_pathspec(path: impl AsRef<str>) -> String {
    format!(":(literal){}", path.as_ref())
}

impl Repo {
    /// Returns the current checkout. Fails in a bare repository.
    pub fn require_checkout(&self) -> Result<Checkout> {
        let root = self.root().ok_or_else(|| {
            let message = format!("this command requires a checkout, and {} has none", self.git_dir().display());
            let hint = Hint::new("Run it in one of the repository's worktrees", "git worktree list");
            Error::new(ErrorCode::NoWorkspace, message, hint)
        })?;
        Ok(Checkout { root: root.into(), git_dir: self.git_dir().into() })
    }

    /// Finds the root of the main worktree; `None` if the repository is bare.
    pub fn find_main_root(&self) -> Option<PathBuf> {
        let common_dir = self.common_dir();
        if self.git_dir() == common_dir {
            return self.root().map(PathBuf::from);
        }
        if self.get_config_bool("core.bare") == Some(true) {
            return None;
        }
        // A submodule's git directory is inside the superproject's, and has its checkout in `core.worktree`.
        let main_root = match self.get_config("core.worktree") {
            Some(path) => common_dir.join(path),
            None if common_dir.ends_with(".git") => common_dir.parent()?.to_owned(),
            // A separate git directory has no link to the main worktree, but package worktrees are inside that.
            None => {
                let mut enclosing_checkouts = self.root()?.ancestors().filter_map(Checkout::open);
                enclosing_checkouts.find(|checkout| checkout.git_dir == common_dir)?.root
            }
        };
        dunce::canonicalize(main_root).ok()
    }

    /// Finds the root of the main worktree, unless that is the current checkout.
    pub fn find_other_main_root(&self) -> Option<PathBuf> {
        self.find_main_root().filter(|main_root| Some(&**main_root) != self.root())
    }
}

impl Checkout {
    /// Opens the checkout at `root`; `None` if `root` is not the root of a checkout.
    pub fn open(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.is_dir() { dot_git } else { gix::discover::path::from_gitdir_file(&dot_git).ok()? };
        Some(Self { root: dunce::canonicalize(root).ok()?, git_dir: dunce::canonicalize(git_dir).ok()? })
    }

    /// Builds `git ARGS` for this checkout.
    pub fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> GitCommand {
        GitCommand::new(&self.root, args)
    }

    /// Lists the modified, staged and untracked paths: at least those under `scope`, or all if it is empty.
    pub fn list_dirty_paths(&self, scope: &[&str]) -> Result<Vec<String>> {
        Ok(self.read_status(scope)?.1)
    }

    /// Returns the current branch, and the same paths as [`Self::list_dirty_paths`].
    pub fn read_status(&self, scope: &[&str]) -> Result<(Option<Branch>, Vec<String>)> {
        let mut git = self
            .git(["--no-optional-locks", "status", "--porcelain", "-z", "--branch", "--no-ahead-behind"])
            .args(["--no-renames", "--untracked-files=all", "--ignore-submodules=none", "--"]);
        if scope.len() <= MAX_FILE_PATHSPECS {
            git = git.args(scope.iter().map(to_literal_pathspec));
        }
        let records = git.read_fields()?;
        let mut values = records.iter().filter_map(|record| record.get(3..));
        let branch = values.next().and_then(|header| header.split("...").next()?.parse().ok());
        Ok((branch, values.map(String::from).collect()))
    }

    /// Lists every path in the index.
    pub fn list_tracked_paths(&self) -> Result<HashSet<String>> {
        Ok(self.git(["ls-files", "-z"]).read_fields()?.into_iter().collect())
    }

    /// Returns the `paths` that are untracked and ignored. They need not exist.
    pub fn filter_ignored_paths<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<HashSet<String>> {
        let output = self.git(["check-ignore", "-z", "--stdin"]).stdin(join_with_nul(paths)).read_optional_text()?;
        Ok(output.unwrap_or_default().split_terminator('\0').map(String::from).collect())
    }

    /// Stages and commits every change. The user's hooks and signing apply.
    pub fn commit_all(&self, message: &str) -> Result<Oid> {
        self.git(["add", "--all"]).run()?;
        self.git(["commit", "--quiet", "--file=-"]).stdin(message).run()?;
        self.read_head()
    }

    /// Whether git ignores `path`, which need not exist.
    pub fn is_ignored(&self, path: &str) -> Result<bool> {
        Ok(self.git(["check-ignore", "--quiet", "--"]).arg(format!("./{path}")).read_optional_text()?.is_some())
    }

    /// Returns the index's tree. In a hook, that may be the temporary index of `commit -a` or `commit -- path`.
    ///
    /// Except for `commit -- path`, git writes the tree before it runs a hook, and caches its id in the index.
    pub fn get_staged_tree(&self, repo: &Repo) -> Result<Oid> {
        let index = std::env::var_os("GIT_INDEX_FILE").map_or(self.git_dir.join("index"), PathBuf::from);
        let index_file = gix::index::File::at(&index, repo.inner.object_hash(), true, Default::default()).ok();
        if let Some(root) = index_file.as_ref().and_then(|file| file.tree()).filter(|root| root.num_entries.is_some()) {
            return Ok(Oid(root.id));
        }
        // `write-tree` locks and rewrites the index that it reads, so it gets a copy.
        let temp_directory = tempfile::tempdir().with_path_context("create a directory in", &std::env::temp_dir())?;
        let copy = temp_directory.path().join("index");
        if index.exists() {
            std::fs::copy(&index, &copy).with_path_context("copy", &index)?;
        }
        self.git(["write-tree", "--missing-ok"]).env("GIT_INDEX_FILE", copy).read_text()?.parse()
    }

    /// Reads `MERGE_HEAD`; empty if no merge is in progress.
    pub fn read_merge_heads(&self) -> Result<Vec<Oid>> {
        let heads = fs::read_file(&self.git_dir.join("MERGE_HEAD"))?.unwrap_or_default();
        String::from_utf8_lossy(&heads).lines().map(str::parse).collect()
    }

    /// Whether a merge, rebase, cherry-pick or revert is in progress. It spawns no process.
    pub fn may_have_conflicts(&self) -> bool {
        // With reftable, `MERGE_HEAD` and similar refs may not be files, but `MERGE_MSG` is.
        ["MERGE_MSG", "rebase-merge", "rebase-apply"].iter().any(|name| self.git_dir.join(name).exists())
    }

    /// Lists the paths that have unmerged index entries.
    pub fn list_unmerged_paths(&self) -> Result<Vec<String>> {
        let entries = self.git(["ls-files", "--unmerged", "-z"]).read_fields()?;
        let mut paths: Vec<_> = entries.iter().filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect();
        paths.dedup();
        Ok(paths)
    }

    /// Fast-forwards the current branch and its files to `commit`, preserving changes to other files.
    ///
    /// The flags override behavior that could lose data: `merge.autoStash`, `branch.*.mergeOptions`,
    /// and the overwriting of ignored files.
    pub fn fast_forward(&self, commit: Oid, reflog_message: &str) -> Result<()> {
        let flags = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
        let git = self.git(["merge", "--quiet", "--no-stat"]).args(flags).arg(commit.to_string());
        // Callers search git's untranslated message to distinguish blocking changes from other errors.
        git.env("GIT_REFLOG_ACTION", reflog_message).env("LANGUAGE", "C").detach_process_group().run()
    }

    /// Reads the `HEAD` commit.
    pub fn read_head(&self) -> Result<Oid> {
        self.git(["rev-parse", "HEAD"]).read_text()?.parse()
    }

    /// Checks out `branch`, preserving uncommitted changes.
    pub fn switch_branch(&self, branch: &Branch) -> Result<()> {
        self.git(["switch", "--quiet", "--no-guess", "--no-overwrite-ignore", branch.as_str()]).run()
    }

    /// Resets `branch` to `commit` and checks it out, preserving uncommitted changes.
    pub fn reset_branch(&self, branch: &Branch, commit: Oid) -> Result<()> {
        let git = self.git(["switch", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules"]);
        git.args(["-C", branch.as_str(), &commit.to_string()]).detach_process_group().run()
    }

    /// Puts this clean checkout in the state of a conflicted `git merge` of `heads`, with the files of `tree`.
    pub fn start_conflicted_merge(&self, tree: Oid, conflicts: &Conflicts, heads: &[Oid], message: &str) -> Result<()> {
        self.require_no_files_in_the_way(tree)?;
        self.git(["update-index", "-q", "--refresh"]).output()?;
        self.git(["read-tree", "-m", "-u", "--no-recurse-submodules", "HEAD", &tree.to_string()]).run()?;
        // Mode 0 removes a path's stage 0 entry, which is required before its other stages are added.
        let null_id = tree.0.kind().null();
        let mut index_info: Vec<u8> = conflicts
            .list_unmerged_paths()
            .iter()
            .flat_map(|path| format!("0 {null_id}\t{path}\0").into_bytes())
            .collect();
        index_info.extend(conflicts.index_entries.iter().flat_map(|entry| entry.iter().chain(b"\0")));
        self.git(["update-index", "-z", "--index-info"]).stdin(index_info).run()?;
        fs::write_file(&self.git_dir.join("MERGE_MSG"), message)?;
        fs::write_file(&self.git_dir.join("MERGE_MODE"), "no-ff")?;
        fs::write_file(&self.git_dir.join("MERGE_HEAD"), text::join(heads, "\n") + "\n")
    }

    /// Fails if `tree` adds a path at which there is an ignored file, which `read-tree` would overwrite.
    fn require_no_files_in_the_way(&self, tree: Oid) -> Result<()> {
        let diff_tree = self.git(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", "HEAD"]);
        let added_paths = diff_tree.arg(tree.to_string()).read_fields()?;
        let mut occupied_paths = Vec::new();
        for added_path in &added_paths {
            // A file may also be where the new path needs a directory.
            let is_occupied = |path: &&Path| match self.root.join(path).symlink_metadata() {
                Ok(metadata) => !metadata.is_dir() || *path == Path::new(added_path),
                Err(_) => false,
            };
            occupied_paths.extend(Path::new(added_path).ancestors().find(is_occupied).and_then(Path::to_str));
        }
        if occupied_paths.is_empty() {
            return Ok(());
        }
        let ignored_paths: BTreeSet<_> = self.filter_ignored_paths(occupied_paths)?.into_iter().collect();
        if ignored_paths.is_empty() {
            return Ok(());
        }
        let paths = text::format_truncated_list(ignored_paths);
        let message = format!("the merge would overwrite ignored files in {}: {paths}", self.root.display());
        Err(Error::new(ErrorCode::DirtyWorktree, message, "Move those files, then run the command again."))
    }

    /// Commits the working copies of `paths`. The user's hooks and signing apply.
    ///
    /// Other staged changes stay staged, and a failed commit leaves the index unchanged.
    pub fn commit_paths(&self, paths: &[String], message: &str) -> Result<Oid> {
        let tracked_paths = self.list_tracked_paths()?;
        let new_paths: Vec<_> =
            paths.iter().filter(|path| !tracked_paths.contains(*path) && self.root.join(path).exists()).collect();
        let pathspecs = self.build_commit_pathspecs(paths)?;
        // `commit --only` accepts only paths that are in the index.
        if new_paths.len() > MAX_FILE_PATHSPECS {
            self.add_files_as_pack(&new_paths)?;
        } else if !new_paths.is_empty() {
            self.git(["add", "--intent-to-add", "--force", "--sparse"])
                .args(PATHSPECS_FROM_STDIN)
                .stdin(join_with_nul(new_paths.iter().map(to_literal_pathspec)))
                .run()?;
        }
        let commit = self.git(["commit", "--quiet", "--only", "-m", message]).args(PATHSPECS_FROM_STDIN);
        if let Err(error) = run_commit(commit.stdin(join_with_nul(pathspecs)), &self.git_dir) {
            self.git(["update-index", "--force-remove", "-z", "--stdin"]).stdin(join_with_nul(new_paths)).run()?;
            return Err(error);
        }
        self.update_index_after_hooks()?;
        self.read_head()
    }

    /// Stages `paths` with their blobs in one pack, which is much faster than a loose object for each.
    fn add_files_as_pack(&self, paths: &[&String]) -> Result<()> {
        // Git streams big files into a pack. The compression level is the default of loose objects.
        let git = self.git(["-c", "core.bigFileThreshold=1", "-c", "pack.compression=1"]);
        // Without padding, glibc returns zlib's buffers to the kernel after each file, which doubles the time.
        let git = git.env("MALLOC_TOP_PAD_", "1048576");
        git.args(["update-index", "--add", "--replace", "-z", "--stdin"]).stdin(join_with_nul(paths)).run()
    }

    /// Builds pathspecs with which `commit --only` selects exactly `paths`.
    ///
    /// A directory that has many of `paths` is one pathspec, with an exclusion for each of its other tracked files.
    fn build_commit_pathspecs(&self, paths: &[String]) -> Result<Vec<String>> {
        let mut paths_by_directory: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            let directory = path.rfind('/').map_or("", |index| &path[..=index]);
            paths_by_directory.entry(directory).or_default().push(path);
        }
        let selected_paths: HashSet<_> = paths.iter().collect();
        let mut pathspecs = Vec::new();
        for (directory, directory_paths) in paths_by_directory {
            if directory_paths.len() > MAX_FILE_PATHSPECS && !directory.is_empty() {
                let ls_files = self.git(["ls-files", "-z", "--with-tree=HEAD", "--"]);
                let mut other_paths = ls_files.arg(to_literal_pathspec(directory)).read_fields()?;
                other_paths.retain(|path| !selected_paths.contains(path));
                if other_paths.len() < directory_paths.len() {
                    pathspecs.push(to_literal_pathspec(directory));
                    pathspecs.extend(other_paths.iter().map(|path| format!(":(exclude,literal){path}")));
                    continue;
                }
            }
            pathspecs.extend(directory_paths.into_iter().map(to_literal_pathspec));
        }
        Ok(pathspecs)
    }

    /// `commit --only` gives its hooks a temporary index, so what they stage is in `HEAD` and not in the real one.
    fn update_index_after_hooks(&self) -> Result<()> {
        let name_options = ["-z", "--name-only", "--no-renames", "HEAD"];
        let mut paths = self.git(["diff-index", "--cached"]).args(name_options).read_fields()?;
        if paths.is_empty() {
            return Ok(());
        }
        let committed_paths = self.git(["diff-tree", "-r", "--no-commit-id"]).args(name_options).read_fields()?;
        let committed_paths: HashSet<_> = committed_paths.into_iter().collect();
        paths.retain(|path| committed_paths.contains(path));
        if paths.is_empty() {
            return Ok(());
        }
        let pathspecs = join_with_nul(paths.iter().map(to_literal_pathspec));
        self.git(["reset", "--quiet", "HEAD"]).args(PATHSPECS_FROM_STDIN).stdin(pathspecs).run()
    }

    /// Writes the file at `path`, and returns its previous content.
    fn replace_file(&self, path: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        let full_path = fs::join_within_root(&self.root, path)?;
        let original_bytes = fs::read_file(&full_path)?;
        fs::write_file(&full_path, bytes)?;
        Ok(original_bytes)
    }

    /// Writes `files` and commits them together with `extra_paths`. On failure, it restores `files`.
    pub fn write_and_commit(&self, files: &[(String, Vec<u8>)], extra_paths: &[String], message: &str) -> Result<Oid> {
        let mut backups = Vec::new();
        let mut result = Ok(());
        let replacements = write_files_in_parallel(files, |(path, bytes)| self.replace_file(path, bytes));
        for ((path, _), replacement) in files.iter().zip(replacements) {
            match replacement {
                Ok(original_bytes) => backups.push((path, original_bytes)),
                Err(error) => result = result.and(Err(error)),
            }
        }
        let paths: Vec<_> = files.iter().map(|(path, _)| path).chain(extra_paths).cloned().collect();
        let result = result.and_then(|()| self.commit_paths(&paths, message));
        if result.is_err() {
            for (path, original_bytes) in backups {
                match original_bytes {
                    Some(bytes) => fs::write_file(&self.root.join(path), bytes)?,
                    None => fs::remove_file_and_empty_parents(&self.root, path)?,
                }
            }
        }
        result
    }
}
