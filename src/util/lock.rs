//! File locks, and the order in which they are acquired. The operating system releases them when a process dies.

use std::{
    cell::RefCell,
    env,
    fmt::Display,
    fs::{File, TryLockError},
    io::Write,
    marker::PhantomData,
    path::{Path, PathBuf},
    process::{self, Command},
    sync::mpsc,
    time::{Duration, Instant},
};

use super::{Error, ErrorCode, IoContext, MissionId, PackageId, Result, fs, text, time};

/// Overrides the timeout of every wait for a lock.
const TIMEOUT_VARIABLE: &str = "KITTY_LOCK_TIMEOUT";
/// The locks that ancestor processes held when they started a child, as `PID:PATH`, separated by spaces.
///
/// It names each lock, because the other threads of a supervisor or a server release their locks without waiting.
const ANCESTORS_VARIABLE: &str = "KITTY_LOCK_HOLDERS";
/// An ancestor releases its lock only if it does not wait for this process, as with a hook's background job.
const ANCESTOR_TIMEOUT: Duration = Duration::from_secs(2);
/// Each holder overwrites the description of the previous one, because truncating a file can force a flush.
const HOLDER_WIDTH: usize = 80;

/// The locks of a clone. To prevent deadlocks, a thread acquires them in the order of the variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockName {
    /// One mission's supervisor, for as long as it runs.
    Run(MissionId),
    /// The project files and agent files of a checkout.
    Install,
    /// The activation of doctrine in `config.yaml`.
    Charter,
    /// The background check for a newer version.
    UpdateCheck,
    /// One mission's merge, from its preflight to its clean-up.
    Merge(MissionId),
    /// The check of one package, or with `None` of a trial merge.
    Check(MissionId, Option<PackageId>),
    /// The allocation of mission numbers.
    Missions,
    /// Commits that git kitty makes on a target.
    Commit,
    /// One mission's journal. Events are validated and appended under it.
    Journal(MissionId),
    /// The update of one mission's target. It is acquired under the journal lock, and outlives that lock.
    Landing(MissionId),
    /// The installation of the git hooks and the merge driver.
    Hooks,
    /// `pool warm`, and the deletion of idle slots.
    PoolMaintenance,
    /// The setup, switch or removal of the worktree whose path has this hash.
    WorktreeUse(u64),
    /// The records of the pool's slots, and the allocation of `KITTY_SLOT` numbers.
    Slots,
    /// A fetch into `refs/kitty/`.
    Fetch,
    /// Git's worktree list: git fails on a worktree that is partly created or removed.
    Worktrees,
}

impl LockName {
    fn get_default_timeout(self) -> Duration {
        match self {
            Self::Journal(_) => Duration::from_mins(1),
            // The holder may be running `kitty.verify` or `kitty.setup`.
            Self::Merge(_) | Self::Check(..) | Self::PoolMaintenance | Self::WorktreeUse(_) => Duration::from_hours(1),
            _ => Duration::from_mins(10),
        }
    }

    fn format_holder_entry(self, process_id: impl Display) -> String {
        format!("{process_id}:{}", self.to_relative_path())
    }

    fn to_relative_path(self) -> String {
        let file_name = match self {
            Self::Merge(mission_id) => return format!("merge/{mission_id}/lock"),
            Self::Check(_, Some(package_id)) => return format!("locks/{package_id}-check"),
            Self::Check(mission_id, None) => return format!("locks/{mission_id}-check"),
            Self::Journal(mission_id) => return format!("locks/{mission_id}"),
            Self::WorktreeUse(path_hash) => return format!("locks/worktree-{path_hash:016x}"),
            Self::Run(mission_id) => return format!("locks/{mission_id}-run"),
            Self::PoolMaintenance => "pool-maintenance",
            Self::Landing(mission_id) => return format!("locks/{mission_id}-landing"),
            Self::Install => "install",
            Self::Charter => "charter",
            Self::UpdateCheck => "update-check",
            Self::Missions => "missions",
            Self::Commit => "commit",
            Self::Hooks => "hooks",
            Self::Slots => "slots",
            Self::Fetch => "fetch",
            Self::Worktrees => "worktrees",
        };
        format!("locks/{file_name}")
    }
}

thread_local! {
    static HELD_LOCKS: RefCell<Vec<LockName>> = const { RefCell::new(Vec::new()) };
}

/// An exclusive lock, held until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct FileLock {
    name: LockName,
    file: File,
    /// The order is tracked per thread, so a lock must not move to another.
    _not_send: PhantomData<*const ()>,
}

impl FileLock {
    /// Waits for the lock `name` of the clone whose state is in `state_directory`. A timeout names the holder.
    pub fn acquire(state_directory: &Path, name: LockName) -> Result<Self> {
        let (file, path) = open_lock_file(state_directory, name)?;
        debug_assert!(
            HELD_LOCKS.with_borrow(|held_locks| held_locks.iter().all(|held| *held < name)),
            "{name:?} is acquired after {:?}",
            HELD_LOCKS.with_borrow(Vec::clone)
        );
        let started_at = Instant::now();
        let file = if try_lock_file(&file, &path)? { file } else { wait_for_lock(file, &path, name)? };
        log::debug!("lock {name:?}: waited {:.1?}", started_at.elapsed());
        Ok(Self::new(name, file))
    }

    /// Acquires the lock `name`, or returns `None` while another process holds it.
    pub fn try_acquire(state_directory: &Path, name: LockName) -> Result<Option<Self>> {
        let (file, path) = open_lock_file(state_directory, name)?;
        Ok(try_lock_file(&file, &path)?.then(|| Self::new(name, file)))
    }

    /// Whether any process holds the lock `name`. The test acquires it briefly.
    pub fn is_held(state_directory: &Path, name: LockName) -> Result<bool> {
        let path = state_directory.join(name.to_relative_path());
        match fs::ignore_not_found(File::options().write(true).open(&path)).with_path_context("open", &path)? {
            Some(file) => {
                let is_acquired = try_lock_file(&file, &path)?;
                unlock_file(&file);
                Ok(!is_acquired)
            }
            None => Ok(false),
        }
    }

    /// Tells the descendants of `command`, such as hooks, that they cannot wait for the locks of this thread.
    pub fn declare_held_locks(command: &mut Command) {
        let held_locks = HELD_LOCKS.with_borrow(Vec::clone);
        if !held_locks.is_empty() {
            let inherited_entries = env::var(ANCESTORS_VARIABLE).unwrap_or_default();
            let entries = held_locks.into_iter().map(|name| name.format_holder_entry(process::id()));
            command.env(ANCESTORS_VARIABLE, format!("{inherited_entries} {}", text::join(entries, " ")));
        }
    }

    fn new(name: LockName, mut file: File) -> Self {
        // Later arguments may be private text.
        let subcommand = env::args_os().nth(1).unwrap_or_default();
        let holder = format!("{} git kitty {}", process::id(), subcommand.display());
        // The lock works without the description, also on a full disk.
        if let Err(error) = file.write_all(format!("{holder:HOLDER_WIDTH$.HOLDER_WIDTH$}\n").as_bytes()) {
            log::debug!("lock {name:?}: cannot record the holder: {error}");
        }
        HELD_LOCKS.with_borrow_mut(|held_locks| held_locks.push(name));
        Self { name, file, _not_send: PhantomData }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        unlock_file(&self.file);
        HELD_LOCKS.with_borrow_mut(|held_locks| held_locks.retain(|held| *held != self.name));
    }
}

fn open_lock_file(state_directory: &Path, name: LockName) -> Result<(File, PathBuf)> {
    let path = state_directory.join(name.to_relative_path());
    let open_file = || File::options().write(true).open(&path);
    if let Ok(file) = open_file() {
        return Ok((file, path));
    }
    // This creates the file and its directory, or reports why it cannot be opened.
    fs::open_for_append(&path)?;
    Ok((open_file().with_path_context("open", &path)?, path))
}

fn try_lock_file(file: &File, path: &Path) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause).with_path_context("lock", path),
    }
}

/// Closing the file is not enough: a child that another thread is starting shares it until its `exec`.
fn unlock_file(file: &File) {
    if let Err(error) = file.unlock() {
        log::debug!("cannot unlock a file: {error}");
    }
}

/// The process that holds a lock, as it described itself in the lock file.
struct LockHolder {
    process_id: String,
    command: String,
}

impl LockHolder {
    /// Returns `None` if the holder wrote no description, and on Windows, where a locked file cannot be read.
    fn read(path: &Path) -> Option<Self> {
        let content = std::fs::read_to_string(path).ok()?;
        let (process_id, command) = content.lines().next()?.trim_end().split_once(' ')?;
        Some(Self { process_id: process_id.into(), command: command.into() })
    }

    /// Whether the holder is an ancestor that held the lock `name` when it started its child.
    fn is_waiting_ancestor(&self, name: LockName) -> bool {
        env::var(ANCESTORS_VARIABLE).is_ok_and(|entries| self.is_declared_in(&entries, name))
    }

    fn is_declared_in(&self, entries: &str, name: LockName) -> bool {
        entries.split(' ').any(|entry| entry == name.format_holder_entry(&self.process_id))
    }
}

fn select_timeout(path: &Path, name: LockName) -> Result<Duration> {
    if LockHolder::read(path).is_some_and(|holder| holder.is_waiting_ancestor(name)) {
        return Ok(ANCESTOR_TIMEOUT);
    }
    let Ok(value) = env::var(TIMEOUT_VARIABLE) else { return Ok(name.get_default_timeout()) };
    let timeout = time::parse_duration(&value).map_err(|cause| {
        let message = format!("{TIMEOUT_VARIABLE}={value:?} is invalid: {cause}");
        Error::new(ErrorCode::Usage, message, "Set it to a duration such as 30s, or unset it.")
    })?;
    Ok(timeout.unsigned_abs())
}

/// The system call has no timeout, so a thread makes it. After a timeout, that thread releases the lock at once.
fn wait_for_lock(file: File, path: &Path, name: LockName) -> Result<File> {
    let timeout = select_timeout(path, name)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || drop(sender.send(file.lock().map(|()| file))));
    match receiver.recv_timeout(timeout) {
        Ok(result) => result.with_path_context("lock", path),
        Err(_) => Err(build_timeout_error(path, name, timeout)),
    }
}

fn build_timeout_error(path: &Path, name: LockName, timeout: Duration) -> Error {
    let holder = LockHolder::read(path);
    let description = match &holder {
        Some(holder) => format!("process {} (`{}`)", holder.process_id, holder.command),
        None => "another process".into(),
    };
    let hint = if holder.is_some_and(|holder| holder.is_waiting_ancestor(name)) {
        "That process started this command through a hook or a check. Run this command after it has finished.".into()
    } else {
        format!("Wait for that process or stop it, then try again. {TIMEOUT_VARIABLE} sets the timeout.")
    };
    let message = format!("timed out after {timeout:?} waiting for {}, which {description} holds", path.display());
    Error::new(ErrorCode::Timeout, message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn child_inherits_only_the_locks_of_the_spawning_thread() {
        let directory = tempfile::tempdir().unwrap();
        let _commit_lock = FileLock::acquire(directory.path(), LockName::Commit).unwrap();
        let mut command = Command::new("git");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _fetch_lock = FileLock::acquire(directory.path(), LockName::Fetch).unwrap();
                FileLock::declare_held_locks(&mut command);
            });
        });
        let entries = command.get_envs().find_map(|(_, value)| value?.to_str()).unwrap();
        let holder = LockHolder::read(&directory.path().join("locks/commit")).unwrap();
        assert!(holder.is_declared_in(entries, LockName::Fetch));
        assert!(!holder.is_declared_in(entries, LockName::Commit));
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "Commit is acquired after [Fetch]")]
    fn acquiring_locks_out_of_order_fails_the_assertion() {
        let directory = tempfile::tempdir().unwrap();
        let _fetch_lock = FileLock::acquire(directory.path(), LockName::Fetch).unwrap();
        let _commit_lock = FileLock::acquire(directory.path(), LockName::Commit);
    }
}
