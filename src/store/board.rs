//! The board: a mission, its events, and the state of each package.

use std::cell::OnceCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Journal,
    checkpoint::Checkpoint,
    log_limit::LogLimit,
    records::{LogSource, LogSuffix, RecordSet},
};
use crate::{
    events::{CausalHistory, CheckRecord, Event, EventKind, PackageState, Payload, log_format},
    git::Branch,
    mission::{LOG_FILE, Mission, MissionCatalog, MissionOrigin},
    project::{Fingerprint, Project},
    util::{Diagnostic, Error, ErrorCode, EventId, Hint, KittyCommand, MissionId, Result, Slug, fs, time::Timestamp},
};

/// A target's log of at least this size is cached uncompressed.
const MIN_CACHED_LOG_BYTES: usize = 64 << 10;

/// A mission with the state of each of its packages.
pub struct Board<'p> {
    /// The project.
    pub project: &'p Project,
    /// The mission.
    pub mission: Mission,
    /// A diagnostic for each damaged line of the logs.
    pub damaged_lines: Vec<Diagnostic>,
    pub(super) records: RecordSet,
    pub(super) checkpoint: Checkpoint,
    /// The state of a package that has no events.
    initial_state: PackageState,
    is_abandoned: bool,
    /// Cached, because building it may start git.
    pub(super) pull_command: OnceCell<Option<String>>,
}

/// A board without its project, which can move to another thread.
pub struct DetachedBoard {
    mission: Mission,
    damaged_lines: Vec<Diagnostic>,
    records: RecordSet,
    checkpoint: Checkpoint,
    is_abandoned: bool,
}

impl DetachedBoard {
    /// Makes it a board of `project`, and applies what has changed since it was detached.
    pub fn attach(self, project: &Project) -> Result<Board<'_>> {
        let mut board = Board::from_parts(project, self);
        board.reload_events()?;
        Ok(board)
    }
}

/// The identity and overall status of a mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MissionSummary {
    /// The mission's id.
    pub id: MissionId,
    /// The name of the mission's directory.
    pub slug: Slug,
    /// The branch that the mission lands on.
    pub target_branch: Branch,
    /// The name that was given to `specify`.
    pub name: String,
    /// Whether every package is done or canceled, or the mission is abandoned.
    pub finished: bool,
    /// Whether the mission is abandoned.
    pub abandoned: bool,
}

/// Reads the log from the commit that the mission was read from.
fn read_target_log(project: &Project, mission: &Mission, limit: LogLimit) -> Result<Vec<u8>> {
    let MissionOrigin::Commit { tree, .. } = mission.origin else { return Ok(Vec::new()) };
    let cache_name = format!("logs/{}", mission.slug);
    let inputs = Fingerprint::new(tree);
    if let Some(bytes) = project.read_cache_bytes(&cache_name, inputs) {
        return Ok(bytes);
    }
    if let Some(size) =
        project.repo.find_entry(tree, LOG_FILE)?.and_then(|entry| project.repo.find_object_size(entry.id))
    {
        limit.check_size(mission.file_path(LOG_FILE), size)?;
    }
    let bytes = log_format::decode_owned_log(mission.read_file(&project.repo, LOG_FILE)?.unwrap_or_default());
    if bytes.len() >= MIN_CACHED_LOG_BYTES {
        project.write_cache_bytes(&cache_name, inputs, &bytes);
    }
    Ok(bytes)
}

fn read_records(project: &Project, mission: &Mission) -> Result<RecordSet> {
    let limit = LogLimit::read(&project.repo)?;
    let target_log = read_target_log(project, mission, limit)?;
    limit.check_content(mission.file_path(LOG_FILE), &[&target_log])?;
    let mut records = RecordSet::default();
    records.add_log(LogSource::Target, LogSuffix { prefix_length: 0, bytes: target_log });
    let checkout_root = match &mission.origin {
        MissionOrigin::Draft(root) => Some(root.as_path()),
        MissionOrigin::Commit { .. } => project.repo.root(),
    };
    if let Some(root) = checkout_root {
        let path = fs::join_within_root(root, mission.file_path(LOG_FILE))?;
        let mut suffix = LogSuffix::read_file(&path, records.target_log(), limit)?;
        suffix.bytes = log_format::decode_owned_log(suffix.bytes);
        records.add_log(LogSource::Checkout, suffix);
    }
    let journal_suffix = Journal::new(project, mission.meta.mission_id).read_suffix(records.target_log(), limit)?;
    records.add_log(LogSource::Journal, journal_suffix);
    Ok(records)
}

impl<'p> Board<'p> {
    /// Loads the board of the mission `slug`. Returns `None` if there is no such mission.
    pub fn find(catalog: &MissionCatalog<'p>, slug: &Slug) -> Result<Option<Self>> {
        let mut target_override = None;
        let mut visited_targets = Vec::new();
        // The log names the target and the target holds the log, so each retarget needs another load.
        loop {
            let Some(mission) = catalog.find_mission(slug, target_override.as_ref())? else { return Ok(None) };
            visited_targets.push(mission.target.clone());
            let board = Self::load(catalog.project, mission)?;
            target_override = board.find_retarget_branch().filter(|target| !visited_targets.contains(target));
            if target_override.is_none() {
                return Ok(Some(board));
            }
        }
    }

    /// Loads the board of the mission `slug`, which must exist.
    pub fn open(project: &'p Project, slug: &Slug) -> Result<Self> {
        Self::find(&MissionCatalog::new(project), slug)?.ok_or_else(|| {
            let hint = Hint::new("List the missions", KittyCommand::new("status").flag("all"));
            Error::new(ErrorCode::UnknownMission, format!("there is no mission {slug}"), hint)
        })
    }

    fn load(project: &'p Project, mission: Mission) -> Result<Self> {
        let records = read_records(project, &mission)?;
        let checkpoint = Checkpoint::load(project, &mission, &records);
        let stored_count = checkpoint.record_count;
        let parts = DetachedBoard { mission, damaged_lines: Vec::new(), records, checkpoint, is_abandoned: false };
        let mut board = Self::from_parts(project, parts);
        board.apply_new_records()?;
        board.checkpoint.store_if_due(project, &board.mission, &board.records, stored_count);
        Ok(board)
    }

    fn from_parts(project: &'p Project, parts: DetachedBoard) -> Self {
        let DetachedBoard { mission, damaged_lines, records, checkpoint, is_abandoned } = parts;
        Self {
            project,
            mission,
            damaged_lines,
            records,
            checkpoint,
            initial_state: PackageState::default(),
            is_abandoned,
            pull_command: OnceCell::new(),
        }
    }

    /// Separates the board from its project.
    pub fn detach(mut self) -> DetachedBoard {
        self.free_parsed_events();
        let Self { mission, damaged_lines, records, checkpoint, is_abandoned, .. } = self;
        DetachedBoard { mission, damaged_lines, records, checkpoint, is_abandoned }
    }

    /// Reduces the memory of a long-lived board. An event is parsed again when it is requested.
    pub fn free_parsed_events(&mut self) {
        self.records.free_parsed_events();
    }

    fn apply_new_records(&mut self) -> Result<()> {
        let first_index = self.checkpoint.record_count;
        self.checkpoint.apply_new_records(&self.project.repo, &self.mission, &self.records)?;
        for record in &self.records.all[first_index..] {
            let Some(cause) = record.get_damage() else { continue };
            let (source, line_number) = self.records.locate_record(record);
            let path = match source {
                LogSource::Journal => self.journal().path.display().to_string(),
                // A package's branch has an old copy of the target's log, and may not change it.
                LogSource::Checkout if self.is_on_package_branch()? => continue,
                LogSource::Checkout | LogSource::Target => self.mission.file_path(LOG_FILE),
            };
            let hint = Hint::new("Quarantine the damaged lines", KittyCommand::new("doctor").flag("fix"));
            let message = format!("{path}:{line_number}: this line {cause}");
            self.damaged_lines.push(Diagnostic::new(ErrorCode::DamagedLog, message, hint));
        }
        let mut latest_kinds = self.build_mission_history().events.into_iter().rev().map(Event::kind);
        self.is_abandoned = latest_kinds.find(|kind| matches!(kind, EventKind::Abandon | EventKind::Resume))
            == Some(EventKind::Abandon);
        Ok(())
    }

    fn is_on_package_branch(&self) -> Result<bool> {
        Ok(self.project.repo.find_head_branch()?.is_some_and(|branch| branch.is_package_branch()))
    }

    /// Applies the events that other processes have written, or reloads the board if the target has moved.
    pub fn reload_events(&mut self) -> Result<()> {
        let limit = LogLimit::read(&self.project.repo)?;
        let loaded_journal = self.records.get_suffix(LogSource::Journal);
        if let Some(new_lines) = self.journal().read_new_lines(loaded_journal, self.records.target_log(), limit)?
            && self.project.repo.find_branch_tip(&self.mission.target)? == self.mission.target_tip
        {
            self.apply_journal_lines(&new_lines)?;
            if self.find_retarget_branch().is_none_or(|target| target == self.mission.target) {
                return Ok(());
            }
        }
        // Both boards are in memory until the new one is complete.
        self.free_parsed_events();
        *self = Self::open(self.project, &self.mission.slug)?;
        Ok(())
    }

    /// Applies `lines` that were just appended to the journal.
    pub fn apply_journal_lines(&mut self, lines: &[u8]) -> Result<()> {
        self.records.extend_log(LogSource::Journal, lines);
        self.apply_new_records()
    }

    /// The mission's journal.
    pub fn journal(&self) -> Journal {
        Journal::new(self.project, self.mission.meta.mission_id)
    }

    /// Reads the whole journal again.
    pub fn read_journal(&self) -> Result<Vec<u8>> {
        self.journal().read_lines(LogLimit::read(&self.project.repo)?)
    }

    /// Fails if the journal would exceed its size limit with `new_lines`.
    pub fn check_journal_size(&self, new_lines: &[u8]) -> Result<()> {
        let suffix = self.records.get_suffix(LogSource::Journal);
        let parts = [&self.records.target_log()[..suffix.prefix_length], &suffix.bytes, new_lines];
        LogLimit::read(&self.project.repo)?.check_content(self.journal().path.display(), &parts)
    }

    /// The length of the journal as it was read, without a torn last line.
    pub fn journal_length(&self) -> usize {
        let suffix = self.records.get_suffix(LogSource::Journal);
        suffix.prefix_length + suffix.bytes.len()
    }

    /// Whether the journal's last line is valid but has no newline.
    pub fn has_unterminated_journal(&self) -> bool {
        self.records.get_suffix(LogSource::Journal).bytes.last().is_some_and(|last| *last != b'\n')
    }

    /// Iterates over the valid lines that the target's log has and the journal lacks.
    pub fn iter_unjournaled_lines(&self) -> impl Iterator<Item = &[u8]> {
        let records = self
            .records
            .iter_valid()
            .filter(|record| record.is_in(LogSource::Target) && !record.is_in(LogSource::Journal));
        records.map(|record| self.records.get_bytes(record))
    }

    /// Whether the journal or the target's log has `line`.
    pub fn has_stored_line(&self, line: &[u8]) -> bool {
        let record = self.records.find_record(line);
        record.is_some_and(|record| record.is_in(LogSource::Journal) || record.is_in(LogSource::Target))
    }

    /// Iterates over the valid lines, in no particular order.
    pub fn iter_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.records.iter_valid().map(|record| self.records.get_bytes(record))
    }

    /// Iterates over the valid lines that satisfy `predicate`, each with its event. Other lines are not parsed.
    pub fn filter_lines(&self, predicate: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = (&[u8], Option<&Event>)> {
        let records = self.records.iter_valid().filter(move |record| predicate(self.records.get_bytes(record)));
        records.map(|record| (self.records.get_bytes(record), self.records.get_event(record)))
    }

    /// Iterates over the events whose line contains `needle`. Other lines are not parsed.
    pub fn search_events<'a>(&'a self, needle: &'a str) -> impl Iterator<Item = &'a Event> {
        let finder = memchr::memmem::Finder::new(needle);
        self.filter_lines(move |line| finder.find(line).is_some()).filter_map(|(_, event)| event)
    }

    pub(super) fn get_state(&self, package_index: usize) -> &PackageState {
        self.checkpoint.states[package_index].as_deref().unwrap_or(&self.initial_state)
    }

    pub(super) fn iter_events(&self, package_index: usize) -> impl Iterator<Item = &Event> {
        self.checkpoint.list_distinct_events(&self.records, package_index).into_iter().map(|(_, event)| event)
    }

    /// Orders the events of the mission itself, which belong to no package.
    pub fn build_mission_history(&self) -> CausalHistory<'_> {
        CausalHistory::new(self.iter_events(self.mission.plan.packages.len()))
    }

    /// Lists the `parents` of the next event of the mission itself.
    pub fn list_mission_heads(&self) -> Vec<EventId> {
        let history = self.build_mission_history();
        history.find_heads().into_iter().map(|head| history.events[head].id.clone()).collect()
    }

    /// Finds the latest check of a trial merge, with its time.
    pub fn find_merged_check(&self) -> Option<(CheckRecord, Option<Timestamp>)> {
        self.build_mission_history().events.into_iter().rev().find_map(|event| match event.payload {
            Payload::Check(check) => Some((check, event.at)),
            _ => None,
        })
    }

    fn find_retarget_branch(&self) -> Option<Branch> {
        let events = self.build_mission_history().events;
        events.into_iter().rfind(|event| event.kind() == EventKind::Retarget)?.branch().cloned()
    }

    /// The number of events that the target's log lacks.
    pub fn unsaved_event_count(&self) -> usize {
        self.checkpoint.unsaved_count
    }

    /// Whether the mission is abandoned.
    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    /// Whether the mission is abandoned, or has packages and all are done or canceled.
    pub fn is_finished(&self) -> bool {
        let package_count = self.mission.plan.packages.len();
        self.is_abandoned
            || (package_count > 0 && (0..package_count).all(|index| self.get_state(index).lane.is_finished()))
    }

    /// Fails if the mission is abandoned.
    pub fn require_active(&self) -> Result<()> {
        if self.is_abandoned {
            let hint = Hint::new("Resume the mission", self.mission.command("abandon").flag("undo"));
            return Err(Error::new(ErrorCode::Abandoned, format!("{} is abandoned", self.mission.slug), hint));
        }
        Ok(())
    }

    /// Returns the mission's identity and overall status.
    pub fn to_summary(&self) -> MissionSummary {
        MissionSummary {
            id: self.mission.meta.mission_id,
            slug: self.mission.slug.clone(),
            target_branch: self.mission.target.clone(),
            name: self.mission.display_name(),
            finished: self.is_finished(),
            abandoned: self.is_abandoned,
        }
    }
}
