//! The units of the supervisor's work.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{events::Role, util::PackageId};

/// What a job is about. It has at most one job at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub mission_index: usize,
    /// `None` for the mission itself.
    pub package_id: Option<PackageId>,
}

/// What a job does. Jobs start in the order of the variants, so that finishing work precedes new work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    /// Merge the approved packages.
    Land,
    /// Block a package that has used its attempts.
    Block,
    /// Return a package's slot to the pool.
    Release,
    /// Run a planner.
    Plan,
    /// Run a reviewer.
    Review,
    /// Run `kitty.verify` on the submitted commit.
    Check,
    /// Run an implementer.
    Implement,
}

impl Task {
    pub(crate) fn get_role(self) -> Option<Role> {
        match self {
            Self::Plan => Some(Role::Planner),
            Self::Implement => Some(Role::Implementer),
            Self::Review => Some(Role::Reviewer),
            _ => None,
        }
    }

    /// A release counts too, so that the next agent gets that slot and its caches instead of a new one.
    pub(super) fn counts_toward_job_limit(self) -> bool {
        !matches!(self, Self::Land | Self::Block)
    }
}

/// A unit of the supervisor's work.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Job {
    pub subject: Subject,
    pub task: Task,
    /// The share of `--max-cost` that is reserved for its agent.
    pub cost_limit: Option<f64>,
}
