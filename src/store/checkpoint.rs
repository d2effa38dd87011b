//! The reduced state of a mission's records. It is cached, so that a long log is not parsed by every command.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::records::{LogSource, Record, RecordSet};
use crate::{
    events::{Event, PackageState, reduce},
    git::Repo,
    mission::{Mission, MissionOrigin, Package},
    project::{Fingerprint, Project},
    util::{PackageId, Result, WpCode},
};

/// A checkpoint is rewritten once this many records follow it.
const CHECKPOINT_INTERVAL: usize = 64;

/// The package states after the first `record_count` records.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub record_count: usize,
    /// The record indexes of each package's events, followed by those of the mission's own events.
    record_indexes: Vec<Vec<usize>>,
    /// `None` for a package that has no events.
    pub states: Vec<Option<Box<PackageState>>>,
    /// The number of events that belong in the target's log and are not in it.
    pub unsaved_count: usize,
    /// Whether some `done` counts only while the target contains its commit.
    pub has_unsaved_landing: bool,
}

impl Checkpoint {
    /// Loads the stored checkpoint if it matches `records` and the plan; otherwise returns an empty one.
    pub fn load(project: &Project, mission: &Mission, records: &RecordSet) -> Self {
        if records.all.len() >= CHECKPOINT_INTERVAL
            && let Some((cache_name, inputs)) = get_cache_key(mission)
            && let Some((fingerprint, checkpoint)) = project.read_cache::<(Fingerprint, Self)>(&cache_name, inputs)
            && records.compute_fingerprint(checkpoint.record_count) == Some(fingerprint)
        {
            return checkpoint;
        }
        let package_count = mission.plan.packages.len();
        Self {
            record_count: 0,
            record_indexes: vec![Vec::new(); package_count + 1],
            states: vec![None; package_count],
            unsaved_count: 0,
            has_unsaved_landing: false,
        }
    }

    /// Stores the checkpoint if it is far enough beyond `stored_count` and depends only on the records and the plan.
    pub fn store_if_due(&self, project: &Project, mission: &Mission, records: &RecordSet, stored_count: usize) {
        if self.record_count >= stored_count + CHECKPOINT_INTERVAL
            && !self.has_unsaved_landing
            && records.all.iter().all(|record| record.get_damage().is_none())
            && let Some((cache_name, inputs)) = get_cache_key(mission)
            && let Some(fingerprint) = records.compute_fingerprint(self.record_count)
        {
            project.write_cache(&cache_name, inputs, &(fingerprint, self));
        }
    }

    /// Assigns each new record to its package, and reduces those packages again.
    pub fn apply_new_records(&mut self, repo: &Repo, mission: &Mission, records: &RecordSet) -> Result<()> {
        let first_index = self.record_count;
        if first_index == records.all.len() {
            return Ok(());
        }
        self.record_count = records.all.len();
        records.parse_records(first_index);
        let mut locator = PackageLocator::new(mission);
        let mut is_changed = vec![false; self.record_indexes.len()];
        for (record_index, record) in records.all.iter().enumerate().skip(first_index) {
            let Some(event) = records.get_event(record) else { continue };
            if !record.is_in(LogSource::Target) {
                self.has_unsaved_landing |= event.required_commit().is_some();
                self.unsaved_count += usize::from(!is_missing_landing(repo, mission, event)?);
            }
            if let Some(package_index) = locator.find_index(event) {
                self.record_indexes[package_index].push(record_index);
                is_changed[package_index] = true;
            }
        }
        for package_index in (0..self.states.len()).filter(|index| is_changed[*index]) {
            let events = self.list_distinct_events(records, package_index);
            let mut missing_landings = Vec::new();
            for (record, event) in &events {
                if !record.is_in(LogSource::Target) && is_missing_landing(repo, mission, event)? {
                    missing_landings.push(&event.id);
                }
            }
            let state = reduce(events.iter().map(|(_, event)| *event), |event| !missing_landings.contains(&&event.id));
            self.states[package_index] = Some(Box::new(state));
        }
        Ok(())
    }

    /// Lists the events of the package at `package_index`. Of two payloads with one id, the lower bytes win.
    pub fn list_distinct_events<'r>(
        &self,
        records: &'r RecordSet,
        package_index: usize,
    ) -> Vec<(&'r Record, &'r Event)> {
        let package_records = self.record_indexes[package_index].iter().map(|index| &records.all[*index]);
        let mut events: Vec<_> =
            package_records.filter_map(|record| Some((record, records.get_event(record)?))).collect();
        events.sort_by_key(|(record, event)| (&event.id, records.get_bytes(record)));
        events.dedup_by_key(|(_, event)| &event.id);
        events
    }
}

/// Whether `event` is a `done` or an undo whose commit is not in the target.
fn is_missing_landing(repo: &Repo, mission: &Mission, event: &Event) -> Result<bool> {
    match event.required_commit() {
        Some(landing) => Ok(!repo.is_reachable(landing, mission.plan_commit().as_slice())?),
        None => Ok(false),
    }
}

/// The mission's tree has both inputs of a checkpoint: the plan and the target's log.
fn get_cache_key(mission: &Mission) -> Option<(String, Fingerprint)> {
    let MissionOrigin::Commit { tree, .. } = mission.origin else { return None };
    Some((format!("states/{}", mission.slug), Fingerprint::new(tree)))
}

/// Maps events to the indexes of their packages in the plan.
struct PackageLocator<'m> {
    mission: &'m Mission,
    index_by_id: HashMap<PackageId, usize>,
    index_by_code: HashMap<WpCode, Option<usize>>,
}

impl<'m> PackageLocator<'m> {
    fn new(mission: &'m Mission) -> Self {
        let index_by_id =
            mission.plan.packages.iter().enumerate().map(|(index, package)| (package.id, index)).collect();
        Self { mission, index_by_id, index_by_code: HashMap::new() }
    }

    /// An event of the mission itself gets the index after the last package.
    fn find_index(&mut self, event: &Event) -> Option<usize> {
        let plan = &self.mission.plan;
        match (event.package_id, event.package_code) {
            (Some(id), _) => self.index_by_id.get(&id).copied(),
            (None, Some(code)) => *self.index_by_code.entry(code).or_insert_with(|| {
                let derived_id = Package::derive_id(self.mission.meta.mission_id, code);
                self.index_by_id.get(&derived_id).copied().or_else(|| plan.find_by_code(code))
            }),
            (None, None) => event.parents.is_some().then_some(plan.packages.len()),
        }
    }
}
