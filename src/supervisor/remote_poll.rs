//! In shared mode, fetching the events of other clones. A remote cannot notify, so this polls.

use std::time::Duration;

use tokio::{sync::mpsc, time::Instant};

use super::jobs::{Message, MissionKey, RunSettings};
use crate::{
    project::Project,
    remote::Remote,
    transaction::FetchPolicy,
    util::{Result, catch_panic},
};

const MIN_INTERVAL: Duration = Duration::from_millis(500);
const MAX_INTERVAL: Duration = Duration::from_secs(20);

/// The interval grows while the journals do not change.
pub struct RemotePoll {
    is_shared: bool,
    is_fetching: bool,
    last_activity: Instant,
    last_fetch: Instant,
}

impl RemotePoll {
    pub fn new(project: &Project) -> Result<Self> {
        let is_shared = Remote::find_shared(project)?.is_some();
        Ok(Self { is_shared, is_fetching: false, last_activity: Instant::now(), last_fetch: Instant::now() })
    }

    pub fn record_activity(&mut self) {
        self.last_activity = Instant::now();
    }

    pub fn record_end(&mut self) {
        self.is_fetching = false;
        self.last_fetch = Instant::now();
    }

    /// Starts a fetch if one is due. Otherwise returns when the next one is, unless one is running.
    pub fn start_if_due(
        &mut self,
        settings: &RunSettings,
        missions: &[MissionKey],
        messages: &mpsc::UnboundedSender<Message>,
    ) -> Option<Instant> {
        if !self.is_shared || self.is_fetching {
            return None;
        }
        let quiet_period = self.last_fetch.saturating_duration_since(self.last_activity);
        let due_at = self.last_fetch + (quiet_period / 2).clamp(MIN_INTERVAL, MAX_INTERVAL);
        if due_at > Instant::now() {
            return Some(due_at);
        }
        self.is_fetching = true;
        let (root, missions, messages) = (settings.root.clone(), missions.to_vec(), messages.clone());
        tokio::task::spawn_blocking(move || {
            let exchange_events = || {
                let project = Project::discover(&root)?;
                let mut missions = missions.iter();
                missions
                    .try_for_each(|mission| mission.open_session(&project, FetchPolicy::FetchFirst)?.publish_events())
            };
            // An error means that the event loop has ended.
            let _ = messages.send(Message::FetchEnded(catch_panic(exchange_events)));
        });
        None
    }
}
