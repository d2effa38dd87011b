//! Events as the page shows them.

use serde::Serialize;

use crate::{
    events::{Attempt, CheckRecord, Event, EventKind, Lane, Payload},
    store::{Board, PackageView},
    util::{EventId, WpCode, time, time::Timestamp},
};

/// An event without its claim, which is a context token and must not be part of an exported page.
#[derive(Serialize)]
pub struct HistoryEntry {
    id: EventId,
    at: Option<Timestamp>,
    code: Option<WpCode>,
    actor: String,
    kind: EventKind,
    lane: Option<Lane>,
    rejection: bool,
    forced: bool,
    commit: Option<String>,
    text: Option<String>,
    items: Vec<String>,
    check: Option<CheckRecord>,
    attempt: Option<Attempt>,
}

impl HistoryEntry {
    fn new(event: &Event, code: Option<WpCode>) -> Self {
        let mut entry = Self {
            id: event.id.clone(),
            at: event.at.and_then(time::ignore_epoch),
            code,
            actor: event.actor.to_string(),
            kind: event.kind(),
            lane: event.lane(),
            rejection: event.is_rejection(),
            forced: event.is_forced(),
            commit: event.commit().map(|commit| commit.to_short_hex()),
            text: event.reason_or_review_ref().map(String::from),
            items: event.items().into(),
            check: None,
            attempt: None,
        };
        match &event.payload {
            Payload::Comment(location) => entry.items.push(location.to_string()),
            Payload::Check(check) => entry.check = Some(*check),
            Payload::Attempt(attempt) => entry.attempt = Some(*attempt.clone()),
            _ => {}
        }
        entry
    }
}

pub fn list_package_history(package: PackageView<'_>) -> Vec<HistoryEntry> {
    package.list_history().into_iter().map(|event| HistoryEntry::new(event, Some(package.code()))).collect()
}

/// Lists the mission's own events, and then each package's, each in causal order.
pub fn get_timeline(board: &Board<'_>) -> Vec<HistoryEntry> {
    let mission_history = board.build_mission_history();
    let mission_entries = mission_history.events.iter().map(|event| HistoryEntry::new(event, None));
    mission_entries.chain(board.packages().flat_map(list_package_history)).collect()
}
