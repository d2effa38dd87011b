//! `log`: the events of a mission or of one package.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::shared::{PackageRequest, open_session};
use crate::{
    events::{Event, LogLine, log_format},
    project::Project,
    store::PackageView,
    transaction::{FetchPolicy, Session},
    util::{EventId, PackageId, Result},
};

/// The result of `log`.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct LogResult {
    /// The events as they are stored, each after its parents. See events.md.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub events: Vec<LoggedEvent>,
}

/// One event, which serializes as its stored line.
#[derive(Debug, Clone)]
pub struct LoggedEvent {
    /// The line.
    pub line: Box<RawValue>,
    /// The parsed event.
    pub event: Event,
}

impl Serialize for LoggedEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.line.serialize(serializer)
    }
}

/// Reads the events of a board, and then those that are written later.
pub struct LogReader<'p> {
    session: Session<'p>,
    package_id: Option<PackageId>,
    /// The number of lines at the last read.
    line_count: Option<usize>,
    returned_ids: HashSet<EventId>,
}

impl<'p> LogReader<'p> {
    /// Opens the log of the request's package, or without one of the whole mission.
    pub fn open(project: &'p Project, request: &PackageRequest) -> Result<Self> {
        let session = open_session(project, &request.selector, FetchPolicy::Cached)?;
        let package = request.package.as_deref().map(|name| session.board().resolve_package(name)).transpose()?;
        Ok(Self { package_id: package.map(PackageView::id), session, line_count: None, returned_ids: HashSet::new() })
    }

    /// Returns the events that no earlier call has returned.
    pub fn read_new_events(&mut self) -> Result<LogResult> {
        if self.line_count.is_some() {
            self.session.reload_board()?;
        }
        let board = self.session.board();
        let line_count = Some(board.iter_lines().count());
        if line_count == self.line_count {
            return Ok(LogResult::default());
        }
        self.line_count = line_count;
        let package = self.package_id.map(|id| board.get_package(id)).transpose()?;
        let package_event_ids: Option<HashSet<_>> =
            package.map(|package| package.iter_events().map(|event| &event.id).collect());
        let is_requested = |event: &Event| {
            !self.returned_ids.contains(&event.id)
                && package_event_ids.as_ref().is_none_or(|ids| ids.contains(&event.id))
        };
        let lines: Vec<_> = board
            .filter_lines(|_| true)
            .filter(|(_, event)| event.is_some_and(is_requested))
            .map(|(line, _)| line)
            .collect();
        let events: Vec<_> =
            log_format::split_lines(&log_format::merge_logs(&lines)).filter_map(parse_logged_event).collect();
        self.returned_ids.extend(events.iter().map(|logged| logged.event.id.clone()));
        Ok(LogResult { events })
    }
}

fn parse_logged_event(line: &[u8]) -> Option<LoggedEvent> {
    Some(LoggedEvent { event: LogLine::parse(line).into_event()?, line: serde_json::from_slice(line).ok()? })
}
