//! The journal: this clone's copy of a mission's events, which every worktree reads.

use std::path::PathBuf;

use super::{log_limit::LogLimit, records::LogSuffix};
use crate::{
    events::log_format,
    project::Project,
    util::{MissionId, Result, fs},
};

/// The length of the end of a journal that identifies it. It spans several events with their random ids.
const COMPARED_BYTES: usize = 4 << 10;

/// The journal of one mission.
#[derive(Debug, Clone)]
pub struct Journal {
    /// The journal's file.
    pub path: PathBuf,
}

impl Journal {
    /// The journal of the mission `mission_id` in this clone.
    pub fn new(project: &Project, mission_id: MissionId) -> Self {
        Self { path: Self::get_directory(project).join(format!("{mission_id}.jsonl")) }
    }

    /// Returns the directory that has the journals of all missions.
    pub fn get_directory(project: &Project) -> PathBuf {
        project.state_path("journal")
    }

    /// Reads the whole journal.
    pub(super) fn read_lines(&self, limit: LogLimit) -> Result<Vec<u8>> {
        Ok(self.read_suffix(b"", limit)?.bytes)
    }

    /// Reads the journal, omitting the prefix that it shares with `target_log`.
    pub(super) fn read_suffix(&self, target_log: &[u8], limit: LogLimit) -> Result<LogSuffix> {
        let mut suffix = LogSuffix::read_file(&self.path, target_log, limit)?;
        remove_torn_line(&mut suffix.bytes);
        Ok(suffix)
    }

    /// Reads the lines that were appended since `loaded` was read. Returns `None` if the journal was replaced.
    ///
    /// A journal only grows, unless `doctor` removes lines, which moves those after them. So only its end is compared.
    pub(super) fn read_new_lines(
        &self,
        loaded: &LogSuffix,
        target_log: &[u8],
        limit: LogLimit,
    ) -> Result<Option<Vec<u8>>> {
        let Some(compared_start) = loaded.bytes.len().checked_sub(COMPARED_BYTES) else {
            let suffix = self.read_suffix(target_log, limit)?;
            let new_lines = suffix.bytes.strip_prefix(&loaded.bytes[..]);
            return Ok(new_lines.filter(|_| suffix.prefix_length == loaded.prefix_length).map(Vec::from));
        };
        let bytes = fs::read_from_offset(&self.path, loaded.prefix_length + compared_start)?.unwrap_or_default();
        let mut new_lines = bytes.strip_prefix(&loaded.bytes[compared_start..]).map(Vec::from);
        new_lines.as_mut().map(remove_torn_line);
        Ok(new_lines)
    }
}

/// The writer of a torn last line is still running, or died before it reported success.
fn remove_torn_line(bytes: &mut Vec<u8>) {
    let complete_length = log_format::measure_complete_lines(bytes);
    if log_format::is_damaged_line(&bytes[complete_length..]) {
        bytes.truncate(complete_length);
    }
}
