//! The report of one board, as `status` returns it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{check_stale_claim, list_package_problems};
use crate::{
    events::{CheckRecord, Lane},
    merge::{check_early_conflicts, check_failed_merge, find_lost_landings},
    policy::find_double_owners,
    project::CONFIG_FILE,
    store::{Board, MissionSummary, PackageView},
    util::{Diagnostic, Error, ErrorCode, PackageId, Result, WpCode, time, time::Timestamp},
};

/// One package of a report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PackageReport {
    /// The package's label.
    pub code: WpCode,
    /// The package's id.
    pub id: PackageId,
    /// The title.
    pub title: String,
    /// The lane.
    pub lane: Lane,
    /// The direct dependencies.
    pub dependencies: Vec<WpCode>,
    /// Whether anyone may claim the package now.
    pub ready: bool,
    /// Whether its latest events are concurrent.
    pub forked: bool,
    /// The dependencies of a planned package that are neither approved nor done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_for: Vec<WpCode>,
    /// The actor that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// The actors that have held it since it last landed, also after it is done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub implementers: Vec<String>,
    /// The actor that is reviewing it, or that approved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    /// When it entered its lane.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// Why it is blocked, canceled or rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether it was rejected and nobody has resumed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rework: bool,
    /// Whether its claim is stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// Whether `upgrade` guessed its `owned_files`, which are then not enforced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
    /// Whether one of its authors approved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_approved: bool,
    /// Its latest check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckReport>,
}

/// The latest check of a package.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckReport {
    /// The commit, the status and the duration.
    #[serde(flatten)]
    pub record: CheckRecord,
    /// Whether `commit` is the submitted commit, or during the implementation the tip of the package's branch.
    pub current: bool,
}

/// The report of one mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardReport {
    /// The mission.
    pub mission: MissionSummary,
    /// From 0 to 100, by the weights of lanes and packages.
    pub progress: f64,
    /// The number of packages in each lane.
    pub lanes: BTreeMap<Lane, usize>,
    /// The packages, sorted by label.
    pub work_packages: Vec<PackageReport>,
    /// The number of events that the target's log lacks.
    pub unsaved_events: usize,
    /// The problems that need a person.
    pub problems: Vec<Diagnostic>,
}

impl PackageReport {
    /// Builds the report of `package`. It does not depend on the current time, so `stale` is `false`.
    pub(super) fn new(package: PackageView<'_>) -> Self {
        let state = package.state;
        let lane = state.lane;
        let holder = if lane.is_finished() { None } else { state.claim.as_ref() };
        let reviewer = match lane {
            Lane::InReview => state.reviews.last().map(|(reviewer, _)| reviewer),
            _ => state.approval.as_ref().map(|approval| &approval.actor),
        };
        let has_reason = matches!(lane, Lane::Blocked | Lane::Canceled) || state.needs_rework;
        Self {
            code: package.code(),
            id: package.id(),
            title: package.definition.title.clone(),
            lane,
            dependencies: package.dependencies().map(PackageView::code).collect(),
            ready: package.is_ready(),
            forked: state.is_forked,
            waiting_for: if lane == Lane::Planned {
                package.unmet_dependencies().map(PackageView::code).collect()
            } else {
                Vec::new()
            },
            holder: holder.map(|claim| claim.actor.to_string()),
            implementers: state.authors.iter().map(ToString::to_string).collect(),
            reviewer: reviewer.map(ToString::to_string),
            since: state.moved_at.and_then(time::ignore_epoch),
            reason: if has_reason { state.reason.clone() } else { None },
            rework: state.needs_rework,
            stale: false,
            guessed: package.definition.is_ownership_guessed && !lane.is_finished(),
            self_approved: state.is_self_approved(),
            // An unreadable branch is reported by the commands that need it.
            check: state
                .check
                .map(|record| CheckReport { record, current: matches!(package.find_current_check(), Ok(Some(_))) }),
        }
    }
}

impl BoardReport {
    /// Builds the report of `board`.
    pub fn new(board: &Board<'_>) -> Result<Self> {
        let mut problems = [&board.damaged_lines[..], &board.mission.plan.errors].concat();
        let mut work_packages = Vec::with_capacity(board.mission.plan.packages.len());
        for package in board.packages() {
            let stale_claim = check_stale_claim(package)?;
            let ready = package.is_ready() && !package.has_commits_since_rejection()?;
            work_packages.push(PackageReport { ready, stale: stale_claim.is_some(), ..PackageReport::new(package) });
            problems.extend(stale_claim);
            problems.extend(list_package_problems(package)?);
        }
        problems.extend(find_lost_landings(board).unwrap_or_else(|error| vec![error.into()]));
        problems.extend(check_early_conflicts(board, None));
        problems.extend(check_failed_merge(board)?);
        problems.extend(find_double_owners(board).unwrap_or_else(|error| vec![error.into()]));
        Ok(Self {
            mission: board.to_summary(),
            progress: compute_progress(board)?,
            lanes: count_lanes(board),
            work_packages,
            unsaved_events: board.unsaved_event_count(),
            problems,
        })
    }

    /// Returns the time of the latest move of any package.
    pub fn find_last_move_time(&self) -> Option<Timestamp> {
        self.work_packages.iter().filter_map(|package| package.since).max()
    }
}

/// Returns the weight of each lane, in the order of [`Lane::ALL`].
pub(super) fn get_lane_weights(board: &Board<'_>) -> Result<[f64; Lane::ALL.len()]> {
    let mut weights = Lane::ALL.map(Lane::default_weight);
    for (name, weight) in &board.mission.settings.lane_weights {
        let lane: Lane = name.parse().map_err(|error: Error| {
            Error::new(
                ErrorCode::InvalidSetting,
                format!("{CONFIG_FILE}: progress.lane_weights: {error}"),
                error.hint(),
            )
        })?;
        weights[lane as usize] = *weight;
    }
    Ok(weights)
}

/// Computes the percentage, rounded to two decimals.
pub(super) fn compute_progress(board: &Board<'_>) -> Result<f64> {
    let lane_weights = get_lane_weights(board)?;
    // Canceled packages leave nothing to do once the others have landed.
    if board.is_finished() && !board.is_abandoned() && board.packages().any(|package| package.lane() == Lane::Done) {
        return Ok(100.0);
    }
    let mut completed_weight = 0.0;
    let mut total_weight = 0.0;
    for package in board.packages() {
        let weight = package.definition.weight.unwrap_or(1.0);
        completed_weight += weight * lane_weights[package.lane() as usize];
        total_weight += weight;
    }
    Ok(if total_weight > 0.0 { (completed_weight / total_weight * 10_000.0).round() / 100.0 } else { 0.0 })
}

pub(super) fn count_lanes(board: &Board<'_>) -> BTreeMap<Lane, usize> {
    Lane::ALL.map(|lane| (lane, board.packages().filter(|package| package.lane() == lane).count())).into()
}
