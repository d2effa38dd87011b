//! The JSON form of an event: one flat object, as `docs/events.md` describes it.
//!
//! A key whose value has an unexpected type counts as absent, because other tools write to the same log.

use std::{num::NonZeroU32, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_with::{apply, skip_serializing_none};

use super::{
    Actor, Attempt, BaseDependency, CheckRecord, CheckStatus, CodeLocation, Event, EventKind, Lane, PackageBase,
    Payload, Refresh, Transition,
};
use crate::{
    git::{Branch, Oid},
    mission::ExecutionMode,
    util::{ClaimId, CloneId, EventId, MissionId, PackageId, Result, Slug, WpCode, time, time::Timestamp},
};

/// The order of the fields is the order of the keys, from which `upgrade` derives event ids.
#[apply(
    Option => #[serde(default)],
    Vec => #[serde(default, deserialize_with = "deserialize_lenient", skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(default, deserialize_with = "deserialize_lenient")],
)]
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct EventRecord {
    event_id: EventId,
    #[serde(deserialize_with = "deserialize_lenient")]
    parents: Option<Vec<EventId>>,
    #[serialize_always]
    #[serde(deserialize_with = "deserialize_lenient_timestamp", serialize_with = "serialize_timestamp")]
    at: Option<Timestamp>,
    #[serde(skip_deserializing)]
    mission_id: Option<MissionId>,
    #[serde(skip_deserializing)]
    mission_slug: Option<Slug>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    work_package_id: Option<PackageId>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    wp_id: Option<WpCode>,
    #[serde(default, deserialize_with = "deserialize_lenient", skip_serializing_if = "is_default")]
    kind: EventKind,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    from_lane: Option<Lane>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    to_lane: Option<Lane>,
    #[serde(default, deserialize_with = "deserialize_lenient")]
    actor: Actor,
    force: bool,
    #[serde(skip_deserializing)]
    execution_mode: Option<ExecutionMode>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    reason: Option<String>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    review_ref: Option<String>,
    #[serde(deserialize_with = "deserialize_lenient")]
    claim: Option<ClaimId>,
    #[serde(skip_serializing_if = "is_default")]
    accepted: bool,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    branch: Option<Branch>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    base: Option<Oid>,
    /// Omitted if it equals `base`.
    #[serde(deserialize_with = "deserialize_lenient_string")]
    onto: Option<Oid>,
    built_on: Vec<BaseDependency>,
    conflicts: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pending: bool,
    marked: Vec<String>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    commit: Option<Oid>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    plan: Option<String>,
    subtasks: Vec<String>,
    patterns: Vec<String>,
    #[serde(deserialize_with = "deserialize_lenient")]
    attempt: Option<Box<Attempt>>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    landing_clone: Option<CloneId>,
    refresh_with: Vec<PackageId>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    path: Option<String>,
    #[serde(deserialize_with = "deserialize_lenient")]
    line: Option<NonZeroU32>,
    in_reply_to: Vec<EventId>,
    #[serde(deserialize_with = "deserialize_lenient")]
    check_status: Option<CheckStatus>,
    #[serde(deserialize_with = "deserialize_lenient")]
    check_duration_ms: Option<u64>,
    #[serde(deserialize_with = "deserialize_lenient_string")]
    undo: Option<Oid>,
}

impl From<EventRecord> for Event {
    fn from(record: EventRecord) -> Self {
        let base = record.base.map(|commit| PackageBase {
            commit,
            target_commit: record.onto.unwrap_or(commit),
            dependencies: record.built_on,
            conflicts: record.conflicts,
        });
        let payload = match (record.kind, record.to_lane) {
            (EventKind::Transition, Some(to)) => Payload::Transition(Transition {
                from: record.from_lane,
                to,
                is_forced: record.force,
                is_accepted: record.accepted,
                execution_mode: None,
                review_ref: record.review_ref,
                branch: record.branch,
                base,
                commit: record.commit,
                undo_commit: record.undo,
            }),
            (EventKind::Transition, None) | (EventKind::Unknown, _) => Payload::Unknown,
            (EventKind::Takeover, _) => Payload::Takeover { branch: record.branch, is_accepted: record.accepted },
            (EventKind::Note, _) => Payload::Note,
            (EventKind::Subtasks, _) => Payload::Subtasks(record.subtasks),
            (EventKind::Comment, _) => match record.commit.zip(record.path) {
                Some((commit, path)) => Payload::Comment(CodeLocation { commit, path, line: record.line }),
                None => Payload::Unknown,
            },
            (EventKind::Resolve, _) => Payload::Resolve(record.in_reply_to),
            (EventKind::Question, _) => Payload::Question,
            (EventKind::Answer, _) => Payload::Answer(record.in_reply_to),
            (EventKind::Own, _) => Payload::Own(record.patterns),
            (EventKind::Release, _) => Payload::Release(record.patterns),
            (EventKind::Refresh, _) => Payload::Refresh(Refresh {
                base,
                branch: record.branch,
                is_pending: record.pending,
                marked_paths: record.marked,
            }),
            (EventKind::Review, _) => Payload::Review(record.commit),
            (EventKind::Progress, _) => Payload::Progress(record.commit),
            (EventKind::Check, _) => match record.commit.zip(record.check_status) {
                Some((commit, status)) => {
                    Payload::Check(CheckRecord { commit, status, duration_ms: record.check_duration_ms.unwrap_or(0) })
                }
                None => Payload::Unknown,
            },
            (EventKind::Withdrawal, _) => Payload::Withdrawal,
            (EventKind::Attempt, _) => record.attempt.map_or(Payload::Unknown, Payload::Attempt),
            (EventKind::RefreshRequest, _) => Payload::RefreshRequest(record.refresh_with),
            (EventKind::LandingClaim, _) => Payload::LandingClaim(record.landing_clone),
            (EventKind::Abandon, _) => Payload::Abandon,
            (EventKind::Resume, _) => Payload::Resume,
            (EventKind::Retarget, _) => Payload::Retarget(record.branch),
        };
        Self {
            id: record.event_id,
            parents: record.parents,
            at: record.at,
            package_id: record.work_package_id,
            package_code: record.wp_id,
            actor: record.actor,
            claim: record.claim,
            plan_digest: record.plan,
            reason: record.reason,
            payload,
        }
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        EventRecord::deserialize(deserializer).map(Self::from)
    }
}

impl Event {
    /// Serializes the event as a line of its mission's log, with the newline.
    pub fn to_line(&self, mission_id: MissionId, mission_slug: &Slug) -> String {
        let transition = self.as_transition();
        let base = self.base();
        let mut record = EventRecord {
            event_id: self.id.clone(),
            parents: self.parents.clone(),
            at: self.at,
            mission_id: Some(mission_id),
            mission_slug: Some(mission_slug.clone()),
            work_package_id: self.package_id,
            wp_id: self.package_code,
            kind: self.kind(),
            from_lane: self.source_lane(),
            to_lane: transition.map(|transition| transition.to),
            actor: self.actor.clone(),
            force: self.is_forced(),
            execution_mode: transition.and_then(|transition| transition.execution_mode),
            reason: self.reason.clone(),
            review_ref: transition.and_then(|transition| transition.review_ref.clone()),
            claim: self.claim.clone(),
            accepted: self.is_accepted(),
            branch: self.branch().cloned(),
            base: base.map(|base| base.commit),
            onto: base.filter(|base| base.target_commit != base.commit).map(|base| base.target_commit),
            built_on: base.map_or_default(|base| base.dependencies.clone()),
            conflicts: base.map_or_default(|base| base.conflicts.clone()),
            pending: false,
            marked: Vec::new(),
            commit: self.commit(),
            undo: self.undo_commit(),
            plan: self.plan_digest.clone(),
            subtasks: Vec::new(),
            patterns: Vec::new(),
            attempt: None,
            landing_clone: None,
            refresh_with: Vec::new(),
            path: None,
            line: None,
            in_reply_to: Vec::new(),
            check_status: None,
            check_duration_ms: None,
        };
        match &self.payload {
            Payload::Refresh(refresh) => {
                record.pending = refresh.is_pending;
                record.marked = refresh.marked_paths.clone();
            }
            Payload::Attempt(attempt) => record.attempt = Some(attempt.clone()),
            Payload::RefreshRequest(partner_ids) => record.refresh_with = partner_ids.clone(),
            Payload::LandingClaim(clone_id) => record.landing_clone = *clone_id,
            Payload::Check(check) => {
                record.commit = Some(check.commit);
                record.check_status = Some(check.status);
                record.check_duration_ms = Some(check.duration_ms);
            }
            Payload::Subtasks(ids) => record.subtasks = ids.clone(),
            Payload::Comment(location) => {
                record.path = Some(location.path.clone());
                record.line = location.line;
            }
            Payload::Resolve(ids) | Payload::Answer(ids) => record.in_reply_to = ids.clone(),
            Payload::Own(patterns) | Payload::Release(patterns) => record.patterns = patterns.clone(),
            _ => {}
        }
        serde_json::to_string(&record).unwrap_or_default() + "\n"
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Unlike `serde_with::DefaultOnError`, this does not buffer each value in an allocated tree.
fn deserialize_lenient<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).unwrap_or_default())
}

/// [`deserialize_lenient`] for a string. One without escapes is not parsed a second time.
fn deserialize_lenient_string<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let raw_json = <&RawValue>::deserialize(deserializer)?.get();
    Ok(match raw_json.strip_circumfix('"', '"') {
        Some(text) if text.contains('\\') => {
            serde_json::from_str::<String>(raw_json).ok().and_then(|text| text.parse().ok())
        }
        Some(text) => text.parse().ok(),
        None => None,
    })
}

pub(super) fn deserialize_lenient_timestamp<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    Ok(time::parse_timestamp(<&RawValue>::deserialize(deserializer)?.get().trim_matches('"')))
}

fn serialize_timestamp<S: Serializer>(at: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    at.map(time::format_timestamp).serialize(serializer)
}
