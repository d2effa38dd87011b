//! What the scheduler decides on.

use super::Job;
use crate::{events::Lane, supervisor::LandPolicy, util::PackageId};

/// Why something that is unfinished gets no job. If nothing runs, the greatest one decides what happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The mission is approved, and `--land never` leaves it so.
    LandingDisabled,
    /// Only a person can advance it.
    NeedsPerson,
    /// `run stop` has stopped it.
    Stopped,
    /// Its runner cannot be used, or its jobs keep failing.
    Failed,
    /// `--max-cost` is spent.
    BudgetExhausted,
    /// A delay, or another clone's supervisor. It ends without a person.
    Temporary,
}

/// Who works on a package, or lands a mission.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Holder {
    #[default]
    Nobody,
    ThisSupervisor,
    OtherSupervisor,
    /// Also an agent that a person started, and a supervisor that has stopped.
    Person,
}

impl Holder {
    pub(super) fn find_obstacle(self) -> Option<Obstacle> {
        match self {
            Self::Nobody | Self::ThisSupervisor => None,
            Self::OtherSupervisor => Some(Obstacle::Temporary),
            Self::Person => Some(Obstacle::NeedsPerson),
        }
    }
}

/// What the scheduler knows about a package.
#[derive(Debug, Clone)]
pub struct PackageSnapshot {
    pub id: PackageId,
    pub lane: Lane,
    /// Indexes into [`MissionSnapshot::packages`].
    pub dependencies: Vec<usize>,
    /// The length of the longest chain of dependents.
    pub chain_length: usize,
    /// The holder of the claim, or in a review lane the reviewer.
    pub holder: Holder,
    /// The attempts that the role of its lane has used.
    pub used_attempt_count: u32,
    /// Whether its submitted commit still needs `kitty.verify`.
    pub needs_check: bool,
    /// Whether this supervisor has leased a slot for it.
    pub has_slot: bool,
    pub obstacle: Option<Obstacle>,
}

/// What the scheduler knows about a mission.
#[derive(Debug, Clone, Default)]
pub struct MissionSnapshot {
    /// Empty until the plan is finalized.
    pub packages: Vec<PackageSnapshot>,
    pub landing_holder: Holder,
    pub obstacle: Option<Obstacle>,
}

/// What the scheduler knows about the runner of a role.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunnerSnapshot {
    pub reports_cost: bool,
    pub obstacle: Option<Obstacle>,
}

/// The options that the scheduler applies.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub job_count: usize,
    pub max_attempts: u32,
    pub max_pending_reviews: Option<usize>,
    pub land_policy: LandPolicy,
    pub waits_for_people: bool,
}

/// The input of the scheduler.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub missions: Vec<MissionSnapshot>,
    pub running_jobs: Vec<Job>,
    /// Indexed by `Role`.
    pub runners: [RunnerSnapshot; 3],
    /// `--max-cost` less the cost of the attempts that have ended.
    pub remaining_budget: Option<f64>,
}
