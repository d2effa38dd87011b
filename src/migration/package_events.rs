//! Creates events for the package state that Spec Kitty stored outside the log.
//!
//! Event ids are hashes of the event lines, so the `reason` texts and source names here must not change.

use std::cmp::Reverse;

use serde_json::Value;

use super::{
    history::{self, HistoryEntry},
    legacy_log::LegacyLog,
    legacy_package::LegacyPackage,
};
use crate::{
    events::{Actor, Event, Lane, PackageState, Payload, Transition, reduce},
    util::{
        EventId, MissionId, PackageId, Slug, WpCode, text,
        time::{self, Timestamp},
    },
};

/// The stored name of the lane-directory source.
const DIRECTORY_SOURCE_NAME: &str = "folder";

/// The lane that one source gives a package.
pub struct LaneSource {
    pub name: &'static str,
    pub lane: Lane,
    at: Option<Timestamp>,
}

/// One package's existing events, followed by those that the upgrade adds.
pub struct PackageEvents {
    pub package_id: PackageId,
    /// The state that all events reduce to.
    pub state: PackageState,
    events: Vec<Event>,
    existing_count: usize,
    code: WpCode,
    /// The time of events whose source has none.
    default_time: Timestamp,
    mission_id: MissionId,
    slug: Slug,
}

impl PackageEvents {
    pub fn new(
        log: &LegacyLog,
        slug: &Slug,
        mission_id: MissionId,
        code: WpCode,
        package_id: PackageId,
        default_time: Timestamp,
    ) -> Self {
        let is_for_package =
            |event: &&Event| event.package_id.map_or(event.package_code == Some(code), |id| id == package_id);
        let events: Vec<_> = log.events.iter().filter(is_for_package).cloned().collect();
        let state = reduce(&events, |_| true);
        let existing_count = events.len();
        Self { package_id, state, events, existing_count, code, default_time, mission_id, slug: slug.clone() }
    }

    /// Returns a successor of all current events, for [`Self::append_event`].
    pub fn build_event(&self, payload: Payload) -> Event {
        Event {
            id: "".into(),
            parents: Some(self.state.parents.clone()),
            at: Some(self.state.moved_at.unwrap_or(self.default_time)),
            package_id: Some(self.package_id),
            package_code: Some(self.code),
            actor: history::parse_actor("upgrade"),
            claim: None,
            plan_digest: None,
            reason: None,
            payload,
        }
    }

    /// Appends `event`. Its id is derived from its content, which includes its parents.
    pub fn append_event(&mut self, mut event: Event) {
        if let Payload::Transition(transition) = &mut event.payload {
            transition.from = Some(self.state.lane);
            transition.is_forced = transition.to != self.state.lane
                && !self.state.lane.allows_transition(transition.to, self.state.last_active_lane);
        }
        event.id = EventId::from_seed(&event.to_line(self.mission_id, &self.slug));
        self.events.push(event);
        self.state = reduce(&self.events, |_| true);
    }

    pub fn added_events(&self) -> &[Event] {
        &self.events[self.existing_count..]
    }

    /// Returns the time of the first transition to a work lane.
    pub fn find_start_time(&self) -> Option<Timestamp> {
        self.events.iter().filter(|event| event.lane().is_some_and(Lane::is_work)).filter_map(|event| event.at).min()
    }

    /// Returns the actor of the latest transition to the current lane.
    pub fn get_last_transition_actor(&self) -> Actor {
        let transitions = self.events.iter().filter(|event| event.lane() == Some(self.state.lane));
        transitions.max_by_key(|event| event.at).map_or_default(|event| event.actor.clone())
    }

    /// Imports the state in `package` and in `status.json`. Returns the lane sources, the chosen one first.
    pub fn import_state(&mut self, package: &LegacyPackage, status: &Value) -> Vec<LaneSource> {
        let has_logged_lane = self.events.iter().any(|event| event.lane().is_some());
        let sources = self.list_lane_sources(package, status, has_logged_lane);
        self.import_history(package, has_logged_lane);
        if let Some(source) = sources.first().filter(|source| source.lane != self.state.lane) {
            self.import_lane(package, source);
        }
        if !has_logged_lane {
            self.import_rejection(package);
        }
        if !package.state_fields.is_empty() {
            let fields = text::join(package.state_fields.iter().map(|(key, value)| format!("{key}: {value}")), "; ");
            let mut event = self.build_event(Payload::Note);
            event.reason = Some(format!("From the frontmatter: {fields}"));
            self.append_event(event);
        }
        sources
    }

    /// Returns the most recent source first. Ties keep the order log, `status.json`, directory, frontmatter.
    fn list_lane_sources(&self, package: &LegacyPackage, status: &Value, has_logged_lane: bool) -> Vec<LaneSource> {
        let mut sources = Vec::new();
        if has_logged_lane {
            sources.push(LaneSource { name: "log", lane: self.state.lane, at: self.state.moved_at });
        }
        sources.extend(self.find_status_source(status));
        if let Some(lane) = package.location.directory_lane {
            sources.push(LaneSource { name: DIRECTORY_SOURCE_NAME, lane, at: package.find_transition_time(lane) });
        }
        if let Some(lane) = package.lane {
            // Every new file has `planned` with its creation time, which is not a transition.
            let is_initial_lane = lane == Lane::Planned && !sources.is_empty() && package.activity_log.len() <= 1;
            let at = if is_initial_lane { None } else { package.find_transition_time(lane) };
            sources.push(LaneSource { name: "frontmatter", lane, at });
        }
        sources.sort_by_key(|source| Reverse(source.at));
        sources
    }

    fn find_status_source(&self, status: &Value) -> Option<LaneSource> {
        let entry = &status["work_packages"][self.code.to_string()];
        let lane = entry["lane"].as_str().or(entry.as_str())?.parse().ok()?;
        // An entry that was derived from a logged event must not override the log.
        let is_derived =
            self.events.iter().any(|event| entry["last_event_id"] == event.id.as_str() && event.lane() == Some(lane));
        let at = [&entry["last_transition_at"], &status["materialized_at"]]
            .into_iter()
            .find_map(|value| time::parse_timestamp(value.as_str()?));
        Some(LaneSource { name: "status.json", lane, at: if is_derived { None } else { at } })
    }

    fn import_history(&mut self, package: &LegacyPackage, has_logged_lane: bool) {
        let mut entries: Vec<_> = package.history.iter().collect();
        if !has_logged_lane {
            let is_duplicate = |entry: &HistoryEntry| {
                package.history.iter().any(|other| other.at == entry.at && other.lane == entry.lane)
            };
            entries.extend(package.activity_log.iter().filter(|entry| !is_duplicate(entry)));
        }
        if entries.iter().all(|entry| entry.at.is_some()) {
            entries.sort_by_key(|entry| entry.at);
        }
        for entry in entries {
            self.import_history_entry(entry, has_logged_lane);
        }
    }

    /// The log takes precedence: if it has a lane, `entry` becomes a note instead of a transition.
    fn import_history_entry(&mut self, entry: &HistoryEntry, has_logged_lane: bool) {
        let mut reason_parts = Vec::new();
        if !entry.text.is_empty() {
            reason_parts.push(entry.text.clone());
        }
        let payload = match entry.lane {
            Some(to) if !has_logged_lane && (to != self.state.lane || self.state.moved_at.is_none()) => {
                let is_review_start =
                    self.state.lane == Lane::ForReview && entry.text.to_lowercase().contains("started review");
                let review_ref = is_review_start.then(|| "workflow-review-claim".into());
                Payload::Transition(Transition { to, review_ref, ..Transition::default() })
            }
            Some(lane) => {
                reason_parts.push(format!("lane: {lane}"));
                Payload::Note
            }
            None => Payload::Note,
        };
        let mut event = self.build_event(payload);
        event.actor = entry.actor.clone();
        event.at = entry.at.or(event.at);
        event.reason = (!reason_parts.is_empty()).then(|| reason_parts.join("; "));
        self.append_event(event);
    }

    fn import_lane(&mut self, package: &LegacyPackage, source: &LaneSource) {
        let assignee = package.find_state_value(&["agent", "assignee"]);
        let actor_name =
            if source.lane.is_approved_or_done() { package.find_reviewer().or(assignee) } else { assignee };
        let mut event = self.build_event(Payload::Transition(Transition { to: source.lane, ..Transition::default() }));
        if let Some(name) = actor_name {
            event.actor = history::parse_actor(name);
        }
        event.at = source.at.max(event.at);
        event.reason = Some(format!("The lane in Spec Kitty's {}", source.name));
        self.append_event(event);
    }

    fn import_rejection(&mut self, package: &LegacyPackage) {
        let review_status = package.find_state_value(&["review_status"]);
        let is_rejected = review_status.is_some_and(|status| text::normalize_keyword(status) == "has_feedback");
        if !is_rejected || !matches!(self.state.lane, Lane::Planned | Lane::InProgress) {
            return;
        }
        let review_ref = Some(package.location.file_name.clone());
        let transition = Transition { to: self.state.lane, review_ref, ..Transition::default() };
        let feedback = package.find_state_value(&["review_feedback", "review_feedback_file"]);
        let mut event = self.build_event(Payload::Transition(transition));
        event.actor = package.find_reviewer().map_or_default(history::parse_actor);
        event.reason = Some(feedback.unwrap_or("See the review feedback in the package's text.").into());
        self.append_event(event);
    }
}
