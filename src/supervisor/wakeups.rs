//! What wakes the event loop: messages from jobs, file notifications, signals and timers.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep_until},
};

use super::jobs::{Message, MissionKey};
use crate::{
    project::Project,
    store::{Journal, RunDirectory},
    util::{IoContext, Result, watch::DirectoryWatcher},
};

/// The live state is published at most this often.
const PUBLICATION_INTERVAL: Duration = Duration::from_millis(100);

pub enum Wakeup {
    Message(Message),
    Signal,
    StateChanged,
    Deadline,
}

/// SIGINT and SIGTERM. A hang-up keeps its default effect, so that `nohup` works.
struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    fn register() -> io::Result<Self> {
        cfg_select! {
            unix => {
                use tokio::signal::unix::{SignalKind, signal};
                Ok(Self { streams: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
            }
            windows => Ok(Self {}),
        }
    }

    async fn wait_for_signal(&mut self) {
        cfg_select! {
            unix => {
                let [interrupt, terminate] = &mut self.streams;
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            }
            windows => drop(tokio::signal::ctrl_c().await),
        }
    }
}

pub struct Wakeups {
    pub sender: mpsc::UnboundedSender<Message>,
    pub state_changed: Arc<Notify>,
    receiver: mpsc::UnboundedReceiver<Message>,
    signals: Signals,
    next_publication: Instant,
    _watcher: DirectoryWatcher,
}

impl Wakeups {
    /// Watches the journals of `missions` and their requests to stop.
    pub fn new(project: &Project, missions: &[MissionKey]) -> Result<Self> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let watcher_sender = sender.clone();
        let mut watcher = DirectoryWatcher::new(move |_| drop(watcher_sender.send(Message::FilesChanged)))?;
        let stop_directories = missions.iter().map(|mission| RunDirectory::new(project, mission.id).stop_directory());
        for directory in stop_directories.chain([Journal::get_directory(project)]) {
            std::fs::create_dir_all(&directory).with_path_context("create", &directory)?;
            watcher.watch_directory(&directory)?;
        }
        let signals = Signals::register().with_path_context("handle", "signals".as_ref())?;
        let state_changed = Arc::default();
        Ok(Self { sender, state_changed, receiver, signals, next_publication: Instant::now(), _watcher: watcher })
    }

    pub async fn wait_for_signal(&mut self) {
        self.signals.wait_for_signal().await;
    }

    pub async fn wait_until(&mut self, deadline: Instant) -> Wakeup {
        let state_changed = async {
            sleep_until(self.next_publication).await;
            self.state_changed.notified().await;
        };
        tokio::select! {
            biased;
            () = self.signals.wait_for_signal() => Wakeup::Signal,
            Some(message) = self.receiver.recv() => Wakeup::Message(message),
            () = sleep_until(deadline) => Wakeup::Deadline,
            () = state_changed => {
                self.next_publication = Instant::now() + PUBLICATION_INTERVAL;
                Wakeup::StateChanged
            }
        }
    }

    /// Returns a message that has arrived already.
    pub fn try_receive(&mut self) -> Option<Message> {
        self.receiver.try_recv().ok()
    }
}
