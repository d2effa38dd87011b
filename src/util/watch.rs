//! File notifications from the operating system, so that a process can wait for a change without polling.

use std::{io, path::Path};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Error, ErrorCode, Result};

/// Reports changes in a set of directories until it is dropped. Reading a file is not a change.
pub struct DirectoryWatcher(RecommendedWatcher);

impl DirectoryWatcher {
    /// Creates a watcher of no directory.
    ///
    /// It calls `on_change` on a thread of its own, with the changed path, or with `None` if events were lost.
    pub fn new(mut on_change: impl FnMut(Option<&Path>) + Send + 'static) -> Result<Self> {
        let handle_event = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if !event.paths.is_empty() => event.paths.iter().for_each(|path| on_change(Some(path))),
            _ => on_change(None),
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        RecommendedWatcher::new(handle_event, config).map(Self).map_err(build_watch_error)
    }

    /// Watches the direct entries of `directory`. Returns `false` if it does not exist.
    pub fn watch_directory(&mut self, directory: &Path) -> Result<bool> {
        self.add_watch(directory, RecursiveMode::NonRecursive)
    }

    /// Watches `directory` and all its present and future subdirectories. Returns `false` if it does not exist.
    pub fn watch_recursively(&mut self, directory: &Path) -> Result<bool> {
        self.add_watch(directory, RecursiveMode::Recursive)
    }

    fn add_watch(&mut self, directory: &Path, mode: RecursiveMode) -> Result<bool> {
        match self.0.watch(directory, mode) {
            Ok(()) => Ok(true),
            Err(error) => match &error.kind {
                notify::ErrorKind::PathNotFound => Ok(false),
                notify::ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
                _ => Err(build_watch_error(error)),
            },
        }
    }
}

fn build_watch_error(cause: notify::Error) -> Error {
    Error::new(
        ErrorCode::Io,
        format!("cannot watch files for changes: {cause}"),
        "On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl.",
    )
}

#[cfg(test)]
mod tests {
    use std::{fs, sync::mpsc, time::Duration};

    use super::*;

    #[test]
    fn write_is_reported_and_read_is_not() {
        let directory = tempfile::tempdir().unwrap();
        let (sender, receiver) = mpsc::channel();
        let mut watcher = DirectoryWatcher::new(move |path| {
            let _ = sender.send(path.and_then(Path::file_name).map(ToOwned::to_owned));
        })
        .unwrap();
        assert!(!watcher.watch_directory(&directory.path().join("missing")).unwrap());
        fs::write(directory.path().join("read"), "content").unwrap();
        assert!(watcher.watch_recursively(directory.path()).unwrap());

        fs::read(directory.path().join("read")).unwrap();
        fs::write(directory.path().join("written"), "content").unwrap();
        assert_eq!(receiver.recv_timeout(Duration::from_secs(30)).unwrap().unwrap(), "written");
    }
}
