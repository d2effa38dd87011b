//! Building the content of the tracked log for a commit.

use std::collections::HashSet;

use super::Board;
use crate::{
    events::{Event, LogLine, log_format},
    git::Oid,
    mission::LOG_FILE,
    project::FileSource,
    util::{EventId, Result},
};

/// A tracked log with the events that it lacked.
pub struct UpdatedLog {
    /// The whole log.
    pub bytes: Vec<u8>,
    /// The events that were appended.
    pub added_event_ids: Vec<EventId>,
}

impl Board<'_> {
    /// Returns the log of `commit`, followed by the lines of the board and of `extra_lines` that it lacks.
    ///
    /// A `done` or an undo of the board is added only if `commit` contains the commit that it names.
    pub fn build_updated_log(&self, commit: Oid, extra_lines: &[u8]) -> Result<UpdatedLog> {
        let repo = &self.project.repo;
        let stored_bytes = FileSource::from_commit(repo, commit)?.read_bytes(&self.mission.file_path(LOG_FILE))?;
        let mut bytes = log_format::decode_owned_log(stored_bytes.unwrap_or_default());
        let stored_lines: HashSet<_> = log_format::split_lines(&bytes).collect();
        let mut new_lines = Vec::new();
        for (line, event) in self.filter_lines(|line| !stored_lines.contains(line)) {
            match event.and_then(Event::required_commit) {
                Some(landing) if !repo.is_ancestor(landing, commit)? => {}
                _ => new_lines.push(line),
            }
        }
        new_lines.extend(log_format::split_lines(extra_lines).filter(|line| !stored_lines.contains(line)));
        let added_lines = log_format::merge_logs(&new_lines);
        let added_events =
            log_format::split_lines(&added_lines).filter_map(|line| LogLine::<Event>::parse(line).into_event());
        let added_event_ids = added_events.map(|event| event.id).collect();
        log_format::append_lines(&mut bytes, &added_lines);
        Ok(UpdatedLog { bytes, added_event_ids })
    }
}
