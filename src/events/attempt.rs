//! Attempts: the agent processes that a supervisor starts.

use std::{iter::Sum, ops::Add};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::util::CloneId;

/// What a supervisor starts an agent for.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// It writes the spec, the plan and the packages.
    Planner,
    /// It implements one package.
    Implementer,
    /// It gives the verdict on one submitted commit.
    Reviewer,
}

/// How an attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AttemptOutcome {
    /// The planner finalized the plan.
    Finalized,
    /// The implementer submitted the package.
    Submitted,
    /// The reviewer approved the package.
    Approved,
    /// The reviewer rejected the package.
    Rejected,
    /// The package was blocked, usually by the agent's question.
    Blocked,
    /// Another actor canceled the package, took it over, or submitted it again during the review.
    Superseded,
    /// The agent exited, and the log has no result of it.
    NoResult,
    /// The agent reached `--timeout`.
    Timeout,
    /// The agent reached `--idle-timeout`.
    IdleTimeout,
    /// The runner reached a rate limit or exhausted its quota.
    RateLimited,
    /// The runner is not logged in.
    Unauthenticated,
    /// The runner's program cannot be executed.
    MissingProgram,
    /// The agent spent its share of `--max-cost`.
    OverBudget,
    /// The supervisor or the agent was stopped, or the agent could not be started.
    #[serde(other)]
    Interrupted,
}

impl AttemptOutcome {
    /// Whether the agent had its chance and gave no result.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::NoResult | Self::Timeout | Self::IdleTimeout)
    }

    /// Whether the log decided it, and not the way in which the process ended.
    pub fn is_result(self) -> bool {
        use AttemptOutcome::{Approved, Blocked, Finalized, Rejected, Submitted, Superseded};
        matches!(self, Finalized | Submitted | Approved | Rejected | Blocked | Superseded)
    }

    /// Completes a sentence whose subject is an attempt.
    pub fn describe(self) -> &'static str {
        match self {
            Self::NoResult => "exited without a result",
            Self::Timeout => "reached --timeout",
            Self::IdleTimeout => "printed nothing for --idle-timeout",
            Self::RateLimited => "reached a rate limit",
            Self::OverBudget => "spent its share of --max-cost",
            Self::Finalized => "finalized the plan",
            Self::Submitted => "submitted",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Blocked => "needs a person",
            Self::Superseded => "was superseded",
            Self::Unauthenticated => "was not logged in",
            Self::MissingProgram => "could not be executed",
            Self::Interrupted => "was interrupted",
        }
    }

    /// Whether it usually ends the supervisor's work on the package, so that other clones should not wait for more.
    pub fn ends_supervision(self) -> bool {
        matches!(self, Self::Unauthenticated | Self::MissingProgram | Self::OverBudget | Self::Interrupted)
    }
}

/// What agents have consumed. A value that no runner reported is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The tokens that the model read; null if unknown.
    pub input_tokens: Option<u64>,
    /// The tokens that the model wrote; null if unknown.
    pub output_tokens: Option<u64>,
    /// The cost in US dollars; null if unknown.
    pub cost_usd: Option<f64>,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: [self.input_tokens, other.input_tokens].into_iter().flatten().reduce(u64::saturating_add),
            output_tokens: [self.output_tokens, other.output_tokens].into_iter().flatten().reduce(u64::saturating_add),
            cost_usd: [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(f64::add),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Self::add)
    }
}

/// The identity of an attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptStart {
    /// The agent's role.
    pub role: Role,
    /// The runner, as `name` or `name:model`.
    pub runner: String,
    /// The number among the package's attempts in this role, from 1.
    pub number: u32,
    /// The clone whose supervisor started it.
    pub clone_id: CloneId,
}

/// The payload of an attempt event. One is written at the start, and one with the outcome at the end.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Which attempt it is.
    #[serde(flatten)]
    pub start: AttemptStart,
    /// `None` in the event of its start.
    pub outcome: Option<AttemptOutcome>,
    /// How long the agent ran; `None` if its supervisor was killed.
    pub duration_ms: Option<u64>,
    /// What the agent consumed.
    #[serde(flatten)]
    pub usage: Usage,
}

impl From<AttemptStart> for Attempt {
    fn from(start: AttemptStart) -> Self {
        Self { start, outcome: None, duration_ms: None, usage: Usage::default() }
    }
}
