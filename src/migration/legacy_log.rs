//! A mission's event log as Spec Kitty wrote it.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    events::{Event, EventKind, LogLine, log_format},
    util::{EventId, MissionId, PackageId, WpCode, time::Timestamp},
};

/// The field order makes the latest annotation the greatest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SubtaskAnnotation {
    at: Option<Timestamp>,
    is_done: bool,
}

/// The union of all copies of a mission's log.
#[derive(Default)]
pub struct LegacyLog {
    /// The checkout's log unchanged, followed by the lines that only other copies have.
    pub bytes: Vec<u8>,
    /// One event per id, chosen as the board chooses it.
    pub events: Vec<Event>,
    /// The latest annotation, by package code and subtask id.
    subtasks: BTreeMap<(WpCode, String), SubtaskAnnotation>,
    pub damaged_line_numbers: Vec<usize>,
    /// The ids that are shared by events with different lanes.
    pub ambiguous_ids: Vec<EventId>,
}

impl LegacyLog {
    pub fn parse(checkout_log: &[u8], other_logs: &[Vec<u8>]) -> Self {
        let mut bytes = log_format::decode_log(checkout_log).into_owned();
        for other_log in other_logs.iter().map(|log| log_format::decode_log(log)) {
            let known_lines: HashSet<_> = log_format::split_lines(&bytes).collect();
            let new_lines: Vec<_> =
                log_format::split_lines(&other_log).filter(|line| !known_lines.contains(line)).collect();
            append_lines(&mut bytes, &log_format::merge_logs(&new_lines));
        }
        let mut log = Self::default();
        let mut records = Vec::new();
        for (line_number, line) in log_format::split_numbered_lines(&bytes) {
            match LogLine::<Event>::parse(line) {
                LogLine::Event(event) => records.push((event, line)),
                LogLine::Damaged(_) => log.damaged_line_numbers.push(line_number),
                LogLine::Foreign => {}
            }
        }
        records.sort_by(|(left, left_line), (right, right_line)| (&left.id, left_line).cmp(&(&right.id, right_line)));
        for (event, line) in records {
            log.import_annotation(&event, line);
            match log.events.last() {
                Some(previous) if previous.id == event.id => {
                    if previous.lane() != event.lane() {
                        log.ambiguous_ids.push(event.id);
                    }
                }
                _ => log.events.push(event),
            }
        }
        Self { bytes, ..log }
    }

    fn import_annotation(&mut self, event: &Event, line: &[u8]) {
        #[derive(Deserialize)]
        struct Annotation {
            delta: Value,
        }
        if event.kind() == EventKind::Unknown
            && let Some(code) = event.package_code
            && let Ok(Annotation { delta }) = serde_json::from_slice(line)
        {
            for (subtask_id, state) in delta["subtasks"].as_object().into_iter().flatten() {
                let latest = self.subtasks.entry((code, subtask_id.clone())).or_default();
                *latest = (*latest).max(SubtaskAnnotation { at: event.at, is_done: state == "done" });
            }
        }
    }

    /// Returns the first valid `mission_id` of any line.
    pub fn find_mission_id(&self) -> Option<MissionId> {
        log_format::split_numbered_lines(&self.bytes)
            .find_map(|(_, line)| serde_json::from_slice::<Value>(line).ok()?["mission_id"].as_str()?.parse().ok())
    }

    /// Returns the id that the events use for package `code`.
    pub fn find_package_id(&self, code: WpCode) -> Option<PackageId> {
        self.events.iter().filter(|event| event.package_code == Some(code)).find_map(|event| event.package_id)
    }

    /// Returns `None` if the subtask has no annotation.
    pub fn is_subtask_done(&self, code: WpCode, subtask_id: &str) -> Option<bool> {
        self.subtasks.get(&(code, subtask_id.into())).map(|annotation| annotation.is_done)
    }
}

/// Appends `lines` to `log`, after terminating its last line if necessary.
pub fn append_lines(log: &mut Vec<u8>, lines: &[u8]) {
    if !lines.is_empty() && log.last().is_some_and(|byte| *byte != b'\n') {
        log.push(b'\n');
    }
    log.extend_from_slice(lines);
}
