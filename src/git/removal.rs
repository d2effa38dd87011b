//! Deleting worktrees. Deleting thousands of files takes seconds, so a worktree is first renamed into a trash directory.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Stdio,
    sync::mpsc,
    time::{Duration, SystemTime},
};

use super::{Checkout, Repo};
use crate::util::{EventId, IoContext, Result, fs, platform};

/// The directory in the state directory that has the worktrees which are being deleted.
pub const TRASH_DIR: &str = "trash";
/// How long to wait for the deletion before it continues in the background.
const DELETE_TIMEOUT: Duration = Duration::from_millis(40);
/// File times come from a clock that lags behind [`SystemTime::now`] by up to one timer tick.
const FILE_TIME_RESOLUTION: Duration = Duration::from_millis(10);

/// The arguments are pairs of a directory and a destination. A file that is newer than `DIRECTORY.time` is not
/// deleted, so its directories stay, and the remainder moves to the destination. It is a script so that it can
/// outlive this process.
const DELETE_SCRIPT: &str = r#"
while [ $# -gt 0 ]; do
  find "$1" -depth \( -type d -empty -o ! -type d ! -newer "$1.time" \) -delete
  if [ -e "$1" ]; then mkdir -p "$(dirname "$2")" && mv "$1" "$2"; fi
  rm -f "$1.time"
  shift 2
done"#;

/// Worktrees that are unregistered and renamed, and not yet deleted.
#[derive(Default)]
#[must_use]
pub struct Trash {
    /// The arguments of [`DELETE_SCRIPT`].
    arguments: Vec<PathBuf>,
}

impl Repo {
    /// Moves `checkout` to `trash` and unregisters it, whatever it contains.
    ///
    /// Files that are written after `inspected_at` will be moved to `late_files_directory` instead of being deleted.
    pub fn trash_worktree(
        &self,
        checkout: &Checkout,
        inspected_at: SystemTime,
        late_files_directory: &Path,
        trash: &mut Trash,
    ) -> Result<()> {
        let _lock_guard = self.lock_worktrees()?;
        let unique_name = EventId::generate().to_string();
        let trash_directory = self.state_directory().join(TRASH_DIR);
        let mut trash_path = trash_directory.join(&unique_name);
        std::fs::create_dir_all(&trash_directory).with_path_context("create", &trash_directory)?;
        if std::fs::rename(&checkout.root, &trash_path).is_err() {
            // The git directory is on another file system.
            trash_path = checkout.root.with_file_name(format!("deleting-{unique_name}"));
            std::fs::rename(&checkout.root, &trash_path).with_path_context("move", &checkout.root)?;
        }
        let time_path = trash_path.with_extension("time");
        File::create(&time_path)
            .and_then(|file| file.set_modified(inspected_at - FILE_TIME_RESOLUTION))
            .with_path_context("write", &time_path)?;
        fs::remove_file(&trash_path.join(".git"))?;
        trash.arguments.extend([trash_path, late_files_directory.into()]);
        std::fs::remove_dir_all(&checkout.git_dir).with_path_context("remove", &checkout.git_dir)
    }

    /// Unregisters the worktree at `path`, whose directory no longer exists, if git still lists it.
    pub fn prune_worktree(&self, path: &Path) -> Result<()> {
        if self.list_worktrees()?.iter().all(|worktree| worktree.path != path) {
            return Ok(());
        }
        let _lock_guard = self.lock_worktrees()?;
        self.git(["worktree", "remove"]).arg(path).run()
    }
}

impl Trash {
    /// Deletes the worktrees. After [`DELETE_TIMEOUT`] it returns, and the deletion continues in the background.
    pub fn delete_contents(self) -> Result<()> {
        let Some(first_path) = self.arguments.first() else { return Ok(()) };
        let mut command = platform::build_shell_command(DELETE_SCRIPT);
        command.arg("sh").args(&self.arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // The current directory may have been in one of the worktrees.
        command.current_dir(first_path.parent().unwrap_or(first_path));
        platform::detach_process_group(&mut command);
        let mut child = command.spawn().with_path_context("run sh to delete", first_path)?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        if receiver.recv_timeout(DELETE_TIMEOUT).is_err() {
            log::debug!("the deletion of {} continues in the background", first_path.display());
        }
        Ok(())
    }
}
