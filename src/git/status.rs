//! Everything in a checkout that differs from `HEAD`, including what a plain `git status` omits.

use std::path::{Path, PathBuf};

use gix::{bstr::ByteSlice, index::entry::Flags};

use super::{Checkout, Oid, error::build_repository_error};
use crate::util::Result;

const REBASE: &str = "a rebase";
/// The files of a git directory that show an unfinished operation, each with the operation's name.
const OPERATION_FILES: [(&str, &str); 8] = [
    ("rebase-merge", REBASE),
    ("rebase-apply", REBASE),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("MERGE_HEAD", "a merge"),
    ("BISECT_LOG", "a bisection"),
    ("index.lock", "a git command"),
];

/// The result of [`Checkout::read_full_status`]. Paths are relative to the root, and may be directories.
pub struct FullStatus {
    /// The `HEAD` commit.
    pub head: Oid,
    /// Whether `HEAD` is on no branch.
    pub is_detached: bool,
    /// The tracked paths with staged or unstaged changes, also under skip-worktree or assume-unchanged.
    pub modified_paths: Vec<PathBuf>,
    /// The untracked paths that are not ignored.
    pub untracked_paths: Vec<PathBuf>,
    /// The ignored paths. A directory that an ignore rule matches is one entry.
    pub ignored_paths: Vec<PathBuf>,
    /// The submodules that are checked out.
    pub submodule_paths: Vec<PathBuf>,
    index: gix::index::File,
}

impl FullStatus {
    /// Whether the index has a path below `directory`.
    pub fn has_tracked_paths_in(&self, directory: &Path) -> bool {
        let prefix = format!("{}/", directory.display()).replace(std::path::MAIN_SEPARATOR, "/");
        self.index.prefixed_entries(prefix.as_str().into()).is_some()
    }
}

fn to_path(bytes: &[u8]) -> Result<PathBuf> {
    Ok(bytes.strip_suffix(b"/").unwrap_or(bytes).to_path().map_err(build_repository_error)?.into())
}

impl Checkout {
    /// Reads the status of every file. Unlike [`Self::read_status`], it keeps names that are not UTF-8.
    pub fn read_full_status(&self) -> Result<FullStatus> {
        let output = self
            .git(["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"])
            .args(["--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"])
            .detach_process_group()
            .read_bytes()?;
        let records: Vec<_> = output.split_str("\0").collect();
        let get_header = |name: &str| records.iter().find_map(|record| record.strip_prefix(name.as_bytes()));
        let head: Oid = get_header("# branch.oid ").unwrap_or_default().to_str_lossy().parse()?;
        let index = gix::index::File::at(self.git_dir.join("index"), head.0.kind(), true, Default::default());
        let mut status = FullStatus {
            head,
            is_detached: get_header("# branch.head ") == Some(b"(detached)"),
            modified_paths: Vec::new(),
            untracked_paths: Vec::new(),
            ignored_paths: Vec::new(),
            submodule_paths: Vec::new(),
            index: index.map_err(build_repository_error)?,
        };
        for record in &records {
            let (paths, field_count) = match record.first() {
                Some(b'1') => (&mut status.modified_paths, 9),
                Some(b'u') => (&mut status.modified_paths, 11),
                Some(b'?') => (&mut status.untracked_paths, 2),
                Some(b'!') => (&mut status.ignored_paths, 2),
                _ => continue,
            };
            paths.push(to_path(record.splitn_str(field_count, " ").last().unwrap_or_default())?);
        }
        self.add_unreported_paths(&mut status)?;
        Ok(status)
    }

    /// Adds the submodules, and the modified files that git does not examine because of their index flags.
    fn add_unreported_paths(&self, status: &mut FullStatus) -> Result<()> {
        let mut flagged_files = Vec::new();
        let mut hash_input = Vec::new();
        for entry in status.index.entries() {
            if !entry.mode.is_submodule() && !entry.flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE) {
                continue;
            }
            let name = entry.path(&status.index);
            let path = to_path(name)?;
            let full_path = self.root.join(&path);
            if entry.mode.is_submodule() {
                if full_path.join(".git").exists() {
                    status.submodule_paths.push(path);
                }
            } else if full_path.is_file() && !full_path.is_symlink() {
                // The input has one path per line, so a name with a newline cannot be checked.
                if name.contains(&b'\n') {
                    status.modified_paths.push(path);
                } else {
                    hash_input.extend([b"./", name.as_bytes(), b"\n"].concat());
                    flagged_files.push((path, Oid(entry.id)));
                }
            }
        }
        if flagged_files.is_empty() {
            return Ok(());
        }
        let ids = self.git(["hash-object", "--stdin-paths"]).stdin(hash_input).read_text()?;
        for ((path, indexed_id), id) in flagged_files.into_iter().zip(ids.lines()) {
            if indexed_id != id.parse()? {
                status.modified_paths.push(path);
            }
        }
        Ok(())
    }

    /// Clears skip-worktree and assume-unchanged, under which a reset skips a file. Returns whether any was set.
    pub fn clear_index_flags(&self, status: &FullStatus) -> Result<bool> {
        let mut input = Vec::new();
        for entry in status.index.entries() {
            if entry.flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE) {
                input.extend([entry.path(&status.index).as_bytes(), b"\0"].concat());
            }
        }
        if input.is_empty() {
            return Ok(false);
        }
        // One call applies only one of the options.
        for option in ["--no-skip-worktree", "--no-assume-unchanged"] {
            self.git(["update-index", option, "-z", "--stdin"]).stdin(input.clone()).run()?;
        }
        Ok(true)
    }

    /// Names the git operation that is unfinished here, as in "a rebase".
    pub fn find_unfinished_operation(&self) -> Option<&'static str> {
        OPERATION_FILES.iter().find(|(name, _)| self.git_dir.join(name).exists()).map(|(_, operation)| *operation)
    }

    /// Whether a rebase is in progress.
    pub fn is_rebasing(&self) -> bool {
        self.find_unfinished_operation() == Some(REBASE)
    }

    /// Whether `git worktree lock` protects this worktree.
    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }

    /// Whether a ref that all worktrees share reaches `commit`.
    pub fn is_reachable_from_refs(&self, commit: Oid) -> Result<bool> {
        let rev_list = self.git(["rev-list", "--max-count=1", &commit.to_string(), "--not"]);
        let refs = ["--exclude=refs/worktree/*", "--exclude=refs/bisect/*", "--glob=refs/*"];
        Ok(rev_list.args(refs).read_text()?.is_empty())
    }
}
