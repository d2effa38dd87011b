//! Listing, creating and repairing worktrees.

use std::path::{Path, PathBuf};

use super::{Branch, Checkout, Oid, RefEdit, Repo, error::build_repository_error};
use crate::util::{Error, ErrorCode, FileLock, Hint, IoContext, LockName, Result, file_tree, fs, platform, shell};

/// The file in a worktree's git directory that exists until its first checkout is complete.
const INCOMPLETE_FILE: &str = "kitty-incomplete";
/// The directory in which git-crypt looks for its keys. It is in each worktree's own git directory.
const GIT_CRYPT_DIR: &str = "git-crypt";

/// An entry of `git worktree list`.
#[derive(Debug, Clone)]
pub struct Worktree {
    /// The root directory, which may have been deleted.
    pub path: PathBuf,
    /// The commit that is checked out.
    pub head: Option<Oid>,
    /// The branch that is checked out or being rebased.
    pub branch: Option<Branch>,
    /// Whether a rebase of `branch` is in progress.
    pub is_rebasing: bool,
}

impl Worktree {
    /// Opens the checkout at `path`; `None` if it no longer exists.
    pub fn open_checkout(&self) -> Option<Checkout> {
        Checkout::open(&self.path)
    }
}

impl Repo {
    /// Serializes worktree commands: git fails if another worktree is partly created or removed.
    pub(super) fn lock_worktrees(&self) -> Result<FileLock> {
        FileLock::acquire(&self.state_directory(), LockName::Worktrees)
    }

    /// Lists the worktrees, with the main worktree first.
    pub fn list_worktrees(&self) -> Result<Vec<Worktree>> {
        // In a read-only repository, the listing runs without the lock.
        let lock_guard = self.lock_worktrees().ok();
        let fields = self.git(["worktree", "list", "--porcelain", "-z"]).read_fields()?;
        drop(lock_guard);
        let mut worktrees = Vec::new();
        for (index, record) in fields.split(String::is_empty).enumerate() {
            let get_value = |key: &str| record.iter().find_map(|field| field.strip_prefix(key));
            let Some(listed_path) = get_value("worktree ") else { continue };
            if get_value("bare").is_some() {
                continue;
            }
            // For a submodule, git lists the git directory instead of the main worktree.
            let main_root = if index == 0 { self.find_main_root() } else { None };
            let path = main_root.unwrap_or_else(|| listed_path.into());
            let rebased_branch = get_value("detached").and_then(|_| find_rebased_branch(&path));
            worktrees.push(Worktree {
                path,
                head: get_value("HEAD ").and_then(|hex| hex.parse().ok()),
                is_rebasing: rebased_branch.is_some(),
                branch: get_value("branch ").and_then(Branch::from_ref_name).or(rebased_branch),
            });
        }
        Ok(worktrees)
    }

    /// Finds the checkout of `branch`. Fails if a rebase of `branch` is in progress.
    pub fn find_branch_checkout(&self, branch: &Branch) -> Result<Option<Checkout>> {
        if self.root().is_some() && self.find_head_branch()?.as_ref() == Some(branch) {
            return self.require_checkout().map(Some);
        }
        match self.list_worktrees()?.into_iter().find(|worktree| worktree.branch.as_ref() == Some(branch)) {
            Some(worktree) if worktree.is_rebasing => Err(Error::new(
                ErrorCode::CheckoutInTheWay,
                format!("{branch} is being rebased in {}", worktree.path.display()),
                Hint::new(
                    "Finish the rebase first",
                    format!("{} rebase --continue", shell::format_git_in(&worktree.path)),
                ),
            )),
            worktree => Ok(worktree.and_then(|worktree| worktree.open_checkout())),
        }
    }

    /// Creates a non-sparse worktree at `path`. A new `branch`, or the detached `HEAD` without one, is at `start`.
    ///
    /// After a failure, neither the worktree nor a new branch exists.
    pub fn add_worktree(&self, path: &Path, branch: Option<&Branch>, start: Oid) -> Result<Checkout> {
        let new_branch = match branch {
            Some(branch) if self.find_branch_tip(branch)?.is_none() => Some(branch),
            _ => None,
        };
        let result = self.add_empty_worktree(path, branch, start).and_then(|checkout| {
            let result = fs::write_file(&checkout.git_dir.join(INCOMPLETE_FILE), "")
                .and_then(|()| self.populate_worktree(&checkout));
            if result.is_err() {
                let _lock_guard = self.lock_worktrees()?;
                file_tree::remove_tree(&checkout.root)?;
                file_tree::remove_tree(&checkout.git_dir)?;
            }
            result.map(|()| checkout)
        });
        if result.is_err()
            && let Some(branch) = new_branch
            && self.find_branch_tip(branch)? == Some(start)
            && self.find_branch_checkout(branch)?.is_none()
        {
            self.update_refs("git kitty: checkout failed", &[RefEdit::Delete(branch.to_ref_name(), start)])?;
        }
        result
    }

    fn add_empty_worktree(&self, path: &Path, branch: Option<&Branch>, start: Oid) -> Result<Checkout> {
        let lock_guard = self.lock_worktrees()?;
        if let Err(error) = self.register_worktree(path, branch, start) {
            // A worktree whose directory was deleted is still registered, and reserves its path and branch.
            if path.exists() || self.git(["worktree", "remove"]).arg(path).run().is_err() {
                return Err(error);
            }
            self.register_worktree(path, branch, start)?;
        }
        drop(lock_guard);
        let checkout = Checkout::open(path)
            .ok_or_else(|| build_repository_error(format!("{} is not a worktree", path.display())))?;
        let keys_directory = self.common_dir().join(GIT_CRYPT_DIR);
        if keys_directory.is_dir() {
            // The link is relative, so that it is still valid after the repository is moved.
            let link_path = checkout.git_dir.join(GIT_CRYPT_DIR);
            platform::create_symlink(&Path::new("../..").join(GIT_CRYPT_DIR), &link_path)
                .with_path_context("write", &link_path)?;
        }
        Ok(checkout)
    }

    fn register_worktree(&self, path: &Path, branch: Option<&Branch>, start: Oid) -> Result<()> {
        // If git is killed here, it leaves a worktree that is locked.
        let git = self.git(["worktree", "add", "--quiet", "--no-checkout"]).detach_process_group();
        match branch {
            Some(branch) if self.find_branch_tip(branch)?.is_some() => git.arg(path).arg(branch.as_str()),
            Some(branch) => git.args(["--no-track", "-b", branch.as_str()]).arg(path).arg(start.to_string()),
            None => git.arg("--detach").arg(path).arg(start.to_string()),
        }
        .run()
    }

    /// Checks out the files of a worktree that is new, whose creation was interrupted, or whose index was deleted.
    pub fn populate_worktree(&self, checkout: &Checkout) -> Result<()> {
        if checkout.git_dir.join("index").exists() {
            return Ok(());
        }
        fs::remove_file(&checkout.git_dir.join("index.lock"))?;
        let incomplete_path = checkout.git_dir.join(INCOMPLETE_FILE);
        if incomplete_path.exists() {
            let workers = format!("checkout.workers={}", self.get_config("checkout.workers").unwrap_or("0".into()));
            checkout.git(["-c", &workers, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
            fs::remove_file(&incomplete_path)?;
        } else {
            // The files may have edits, so only the missing ones are written.
            checkout.git(["read-tree", "HEAD"]).run()?;
            let missing_paths = checkout.git(["ls-files", "--deleted", "-z"]).read_bytes()?;
            checkout.git(["checkout-index", "--index", "-z", "--stdin"]).stdin(missing_paths).run()?;
        }
        if self.get_config_bool("core.sparseCheckout") == Some(true) {
            checkout.git(["sparse-checkout", "disable"]).run()?;
        }
        if self.has_configured_hooks()
            || self.get_config("core.hooksPath").is_some()
            || self.common_dir().join("hooks/post-checkout").exists()
        {
            let head = checkout.read_head()?;
            let hook = checkout.git(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
            // As in git, this hook's exit status does not undo the checkout.
            hook.args([head.0.kind().null().to_string(), head.to_string(), "1".into()]).output()?;
        }
        Ok(())
    }

    /// Opens this repository's worktree at `path`, and repairs its links first if the repository was moved.
    pub fn open_or_repair_worktree(&self, path: &Path) -> Option<Checkout> {
        let checkout = Checkout::open(path).or_else(|| {
            if !path.join(".git").is_file() {
                return None;
            }
            // A failed repair leaves a path that cannot be opened, which is reported as `None`.
            let _ = self.git(["worktree", "repair"]).arg(path).output();
            Checkout::open(path)
        });
        checkout.filter(|checkout| checkout.git_dir.starts_with(self.common_dir()))
    }

    /// Like [`Self::open_or_repair_worktree`]. If git has pruned the worktree's metadata, this registers it again on
    /// `branch`, or detached at `head` without one. No file is changed, so differences appear as uncommitted edits.
    pub fn open_or_register_worktree(
        &self,
        path: &Path,
        branch: Option<&Branch>,
        head: Oid,
    ) -> Result<Option<Checkout>> {
        let checkout = self.open_or_repair_worktree(path);
        if checkout.is_some() || !is_pruned_worktree(path) {
            return Ok(checkout);
        }
        // Git registers only an empty directory, and names the metadata after it.
        let state_directory = self.state_directory();
        let temp_directory = tempfile::tempdir_in(&state_directory).with_path_context("write", &state_directory)?;
        let empty =
            self.add_empty_worktree(&temp_directory.path().join(path.file_name().unwrap_or_default()), branch, head)?;
        empty.git(["read-tree", "HEAD"]).run()?;
        let lock_guard = self.lock_worktrees()?;
        fs::write_file(&path.join(".git"), format!("gitdir: {}\n", empty.git_dir.display()))?;
        self.git(["worktree", "repair"]).arg(path).run()?;
        drop(lock_guard);
        Ok(self.open_or_repair_worktree(path))
    }

    /// Switches `checkout` to `branch`, or detaches it at `start` without one. A new `branch` is created at `start`.
    ///
    /// It writes only the files that differ, and fails instead of overwriting an uncommitted or ignored file.
    pub fn switch_worktree(&self, checkout: &Checkout, branch: Option<&Branch>, start: Oid) -> Result<()> {
        let git = checkout
            .git(["switch", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules"])
            .detach_process_group();
        let result = match branch {
            Some(branch) if self.find_branch_tip(branch)?.is_some() => git.args(["--no-guess", branch.as_str()]),
            Some(branch) => git.args(["--no-track", "--create", branch.as_str()]).arg(start.to_string()),
            None => git.arg("--detach").arg(start.to_string()),
        }
        .run();
        let Err(error) = result else { return Ok(()) };
        // Git exits with the status of the post-checkout hook, which does not undo the switch.
        let is_switched = match branch {
            Some(branch) => checkout.read_status(&[])?.0.as_ref() == Some(branch),
            None => checkout.read_head()? == start,
        };
        if is_switched { Ok(()) } else { Err(error) }
    }
}

/// Whether `path` has the `.git` file of a worktree, and the git directory that it names does not exist.
pub fn is_pruned_worktree(path: &Path) -> bool {
    path.join(".git").is_file() && Checkout::open(path).is_none()
}

fn find_rebased_branch(worktree_path: &Path) -> Option<Branch> {
    let git_dir = Checkout::open(worktree_path)?.git_dir;
    let read_head_name = |directory| std::fs::read_to_string(git_dir.join(directory).join("head-name")).ok();
    Branch::from_ref_name(read_head_name("rebase-merge").or_else(|| read_head_name("rebase-apply"))?.trim())
}
