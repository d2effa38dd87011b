//! What happened in a mission: who worked on each package, and where the time went.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    events::{Actor, CheckRecord, Event, EventKind, Lane, Payload, Usage},
    store::{Board, MissionSummary, PackageView},
    util::{PackageId, WpCode, time, time::Timestamp},
};

/// The history of one package, in figures.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PackageActivity {
    /// The package's label.
    pub code: WpCode,
    /// The package's id.
    pub id: PackageId,
    /// The title.
    pub title: String,
    /// The lane.
    pub lane: Lane,
    /// The actors that have held it.
    pub implementers: Vec<String>,
    /// The actors that have reviewed it, or given a verdict.
    pub reviewers: Vec<String>,
    /// The milliseconds in each lane, from its first move until it finished or until now, by the writers' clocks.
    pub lane_durations_ms: BTreeMap<Lane, u64>,
    /// The sum of `lane_durations_ms` without `planned` and `approved`: the time for which its dependents waited.
    pub duration_ms: u64,
    /// The number of rejections.
    pub rejection_count: usize,
    /// The number of comments.
    pub comment_count: usize,
    /// The number of questions.
    pub question_count: usize,
    /// Its checks, the latest last.
    pub checks: Vec<CheckRecord>,
    /// The number of agents that supervisors have started for it.
    pub attempt_count: usize,
    /// What those agents consumed.
    #[serde(flatten)]
    pub usage: Usage,
}

/// The history of one mission, in figures.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissionActivity {
    /// The mission.
    pub mission: MissionSummary,
    /// The packages, sorted by label.
    pub work_packages: Vec<PackageActivity>,
    /// The chain of dependencies with the largest sum of `duration_ms`, and then with the most packages.
    pub critical_path: Vec<WpCode>,
    /// That sum.
    pub critical_path_ms: u64,
    /// What all supervised agents consumed, including planners.
    #[serde(flatten)]
    pub usage: Usage,
}

fn list_distinct_names<'a>(actors: impl IntoIterator<Item = &'a Actor>) -> Vec<String> {
    let mut names = Vec::new();
    for name in actors.into_iter().map(Actor::to_string) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Whoever returns a blocked package to its lane neither implements nor reviews it.
fn is_unblocking(event: &Event) -> bool {
    event.source_lane() == Some(Lane::Blocked)
}

fn is_review(event: &Event) -> bool {
    let enters_review = matches!(event.lane(), Some(Lane::InReview | Lane::Approved)) && !is_unblocking(event);
    enters_review
        || event.kind() == EventKind::Review
        || (event.is_rejection() && event.actor != Actor::for_supervisor())
}

fn measure_lane_durations(package: PackageView<'_>, history: &[&Event], now: Timestamp) -> BTreeMap<Lane, u64> {
    let mut moves: Vec<_> = history.iter().filter_map(|event| Some((event.lane()?, event.at))).collect();
    // The last move is not effective if it lost to a concurrent one, or if its landing was reset.
    if let Some((last_lane, _)) = moves.last_mut() {
        *last_lane = package.lane();
    }
    let end_times = moves.iter().skip(1).map(|(_, at)| *at).chain([Some(now)]);
    let mut durations = BTreeMap::new();
    for ((lane, start_time), end_time) in moves.iter().zip(end_times) {
        if let Some((start_time, end_time)) = start_time.and_then(time::ignore_epoch).zip(end_time)
            && !lane.is_finished()
        {
            // The clocks of two clones may disagree, so a duration may be negative.
            let milliseconds = u64::try_from(end_time.duration_since(start_time).as_millis()).unwrap_or(0);
            *durations.entry(*lane).or_default() += milliseconds;
        }
    }
    durations
}

impl PackageActivity {
    fn new(package: PackageView<'_>, now: Timestamp) -> Self {
        let state = package.state;
        let history = package.list_history();
        let list_actors = |predicate: fn(&Event) -> bool| {
            history.iter().filter(move |event| predicate(event)).map(|event| &event.actor)
        };
        let holders = list_actors(|event| event.creates_claim() && !is_unblocking(event));
        let lane_durations_ms = measure_lane_durations(package, &history, now);
        let active_durations =
            lane_durations_ms.iter().filter(|(lane, _)| !matches!(lane, Lane::Planned | Lane::Approved));
        let attempts = history.iter().filter_map(|event| event.as_attempt());
        let get_check = |event: &&Event| if let Payload::Check(check) = event.payload { Some(check) } else { None };
        Self {
            code: package.code(),
            id: package.id(),
            title: package.definition.title.clone(),
            lane: package.lane(),
            implementers: list_distinct_names(holders.chain(&state.authors)),
            reviewers: list_distinct_names(list_actors(is_review)),
            duration_ms: active_durations.map(|(_, milliseconds)| milliseconds).sum(),
            lane_durations_ms,
            rejection_count: history.iter().filter(|event| event.is_rejection()).count(),
            comment_count: state.discussion.comments.len(),
            question_count: state.discussion.questions.len(),
            checks: history.iter().filter_map(get_check).collect(),
            attempt_count: attempts.clone().filter(|attempt| attempt.outcome.is_none()).count(),
            usage: attempts.map(|attempt| attempt.usage).sum(),
        }
    }
}

impl MissionActivity {
    /// Builds the report of `board` at the time `now`.
    pub fn new(board: &Board<'_>, now: Timestamp) -> Self {
        let work_packages: Vec<_> = board.packages().map(|package| PackageActivity::new(package, now)).collect();
        let durations: Vec<_> = work_packages.iter().map(|package| package.duration_ms).collect();
        let path = board.mission.plan.build_graph().find_heaviest_path(&durations);
        let planner_usages = board.iter_planner_attempts().map(|attempt| attempt.usage);
        Self {
            mission: board.to_summary(),
            usage: work_packages.iter().map(|package| package.usage).chain(planner_usages).sum(),
            critical_path: path.iter().map(|index| work_packages[*index].code).collect(),
            critical_path_ms: path.iter().map(|index| durations[*index]).sum(),
            work_packages,
        }
    }
}
