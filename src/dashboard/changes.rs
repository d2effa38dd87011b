//! Turning file notifications into revision numbers, which the page receives as server-sent events.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde::Serialize;
use tokio::sync::watch;

use crate::{
    project::{Project, SPECS_DIR},
    store::RUNS_DIR,
    util::{Diagnostic, Result, watch::DirectoryWatcher},
};

/// The minimum time between two revisions. One command writes several files.
const THROTTLE_INTERVAL: Duration = Duration::from_millis(20);

/// The data of a server-sent event. A number increases when the page must fetch that topic's resources again.
#[derive(Clone, Default, Serialize)]
pub struct Revisions {
    board: u64,
    run: u64,
    /// Why changes are not reported.
    watch_error: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Board,
    /// The supervisor's state and transcripts, which change much more often than a board.
    Run,
}

/// A file or directory that responses are computed from. It may not exist yet.
struct WatchedPath {
    path: PathBuf,
    topic: Topic,
}

struct ChangeWatcher {
    watcher: DirectoryWatcher,
    watched_paths: Vec<WatchedPath>,
    /// The directories in which a watched path can appear.
    parent_directories: [PathBuf; 3],
}

impl ChangeWatcher {
    /// Watches only the inputs of responses: a request writes caches, and that must not cause another request.
    fn new(project: &Project, watcher: DirectoryWatcher) -> Self {
        let git_directory = project.repo.common_dir();
        let root = project.main_worktree_root();
        let board_paths = ["HEAD", "config", "packed-refs", "refs", "reftable"]
            .map(|name| git_directory.join(name))
            .into_iter()
            .chain(["journal", "merge", "missions"].map(|name| project.state_path(name)))
            .chain([root.join(SPECS_DIR)]);
        let mut watched_paths: Vec<_> = board_paths.map(|path| WatchedPath { path, topic: Topic::Board }).collect();
        watched_paths.push(WatchedPath { path: project.state_path(RUNS_DIR), topic: Topic::Run });
        let parent_directories = [git_directory.into(), project.repo.state_directory(), root];
        Self { watcher, watched_paths, parent_directories }
    }

    /// Watches each path that exists and is at or below `prefix`.
    fn add_watches(&mut self, prefix: &Path) -> Result<()> {
        for directory in self.parent_directories.iter().filter(|directory| directory.starts_with(prefix)) {
            self.watcher.watch_directory(directory)?;
        }
        for WatchedPath { path, .. } in &self.watched_paths {
            if path.starts_with(prefix) && path.is_dir() {
                self.watcher.watch_recursively(path)?;
            }
        }
        Ok(())
    }

    /// Applies a change of `path` to `revisions`, and returns whether that changed them.
    fn apply_change(&mut self, path: &Path, revisions: &mut Revisions) -> bool {
        // A lock file or a temporary file is followed by the change of the file that it replaces.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".lock") || name.starts_with('.') {
            return false;
        }
        if let Err(error) = self.add_watches(path) {
            revisions.watch_error = Some(error.into());
        }
        let mut has_changed = false;
        for watched in &self.watched_paths {
            if path.starts_with(&watched.path) || watched.path.starts_with(path) {
                has_changed = true;
                revisions.run += u64::from(watched.topic == Topic::Run);
                // A supervisor deletes its state when it exits, and what it left unfinished is then in the inbox.
                revisions.board += u64::from(watched.topic == Topic::Board || !path.exists());
            }
        }
        has_changed
    }
}

/// Starts a thread that publishes new revisions after each change in `project`.
///
/// If the files cannot be watched, the page still works, and shows the error.
pub fn watch_project(project: &Project) -> watch::Sender<Revisions> {
    let revision_sender = watch::Sender::default();
    if let Err(error) = start_watcher_thread(project, revision_sender.clone()) {
        revision_sender.send_modify(|revisions| revisions.watch_error = Some(error.into()));
    }
    revision_sender
}

fn start_watcher_thread(project: &Project, revision_sender: watch::Sender<Revisions>) -> Result<()> {
    let (path_sender, path_receiver) = mpsc::channel();
    // The empty path is a prefix of every path, so it stands for a change of everything.
    let send_path = move |path: Option<&Path>| drop(path_sender.send(path.map_or_default(PathBuf::from)));
    let mut watcher = ChangeWatcher::new(project, DirectoryWatcher::new(send_path)?);
    watcher.add_watches(Path::new(""))?;
    thread::spawn(move || {
        while let Ok(first_path) = path_receiver.recv() {
            let paths: Vec<_> = [first_path].into_iter().chain(path_receiver.try_iter()).collect();
            let has_changed = revision_sender.send_if_modified(|revisions| {
                paths.iter().fold(false, |has_changed, path| watcher.apply_change(path, revisions) | has_changed)
            });
            if has_changed {
                thread::sleep(THROTTLE_INTERVAL);
            }
        }
    });
    Ok(())
}
