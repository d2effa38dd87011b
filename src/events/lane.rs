//! The lanes of the board, and the transitions between them.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::util::{Error, ErrorCode, Result, text};

/// The status of a package. The variants are in workflow order, followed by `Blocked` and `Canceled`.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
)]
#[schemars(with = "String")]
#[expect(missing_docs, reason = "docs/concepts.md describes each lane")]
pub enum Lane {
    #[default]
    Planned,
    Claimed,
    InProgress,
    ForReview,
    InReview,
    Approved,
    Done,
    Blocked,
    Canceled,
}

use Lane::{Approved, Blocked, Canceled, Claimed, Done, ForReview, InProgress, InReview, Planned};

impl Lane {
    /// Every lane, in order.
    pub const ALL: [Self; 9] = [Planned, Claimed, InProgress, ForReview, InReview, Approved, Done, Blocked, Canceled];

    /// The name in logs and commands.
    pub fn name(self) -> &'static str {
        match self {
            Planned => "planned",
            Claimed => "claimed",
            InProgress => "in_progress",
            ForReview => "for_review",
            InReview => "in_review",
            Approved => "approved",
            Done => "done",
            Blocked => "blocked",
            Canceled => "canceled",
        }
    }

    /// The fraction of progress that a package in this lane counts for, unless `progress.lane_weights` sets it.
    pub fn default_weight(self) -> f64 {
        match self {
            Planned | Blocked | Canceled => 0.0,
            Claimed => 0.05,
            InProgress => 0.3,
            ForReview => 0.6,
            InReview => 0.7,
            Approved => 0.8,
            Done => 1.0,
        }
    }

    /// Whether a package in this lane has a submitted commit that has not landed.
    pub fn is_review(self) -> bool {
        matches!(self, ForReview | InReview | Approved)
    }

    /// Whether a package in this lane is submitted and has no verdict yet.
    pub fn is_awaiting_verdict(self) -> bool {
        matches!(self, ForReview | InReview)
    }

    /// Whether a package in this lane is being implemented.
    pub fn is_work(self) -> bool {
        matches!(self, Claimed | InProgress)
    }

    /// Whether a package in this lane needs no more work.
    pub fn is_finished(self) -> bool {
        matches!(self, Done | Canceled)
    }

    /// Whether dependents may build on a package in this lane.
    pub fn is_approved_or_done(self) -> bool {
        matches!(self, Approved | Done)
    }

    /// Whether the transition to `to` is allowed without `--force`. A blocked package may return to `last_active_lane`.
    pub fn allows_transition(self, to: Self, last_active_lane: Self) -> bool {
        match (self, to) {
            (Done | Canceled, _) => to == Planned,
            (_, Canceled) => true,
            (Blocked, _) => to == Planned || to == last_active_lane,
            (_, Blocked)
            | (Planned, Claimed)
            | (Claimed, InProgress | Planned)
            | (InProgress, ForReview | Planned)
            | (ForReview, InReview | Approved)
            | (InReview, Approved)
            | (Approved, Done) => true,
            (from, to) => from.is_review() && matches!(to, ForReview | InProgress | Planned),
        }
    }

    /// Whether the transition to `to` requires a reason.
    pub fn requires_reason(self, to: Self) -> bool {
        match to {
            Blocked | Canceled => true,
            Planned => !matches!(self, Claimed | Blocked),
            InProgress => self.is_review(),
            _ => false,
        }
    }
}

impl FromStr for Lane {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let find_lane = |name: &str| match name {
            "doing" => Some(InProgress),
            "cancelled" => Some(Canceled),
            _ => Self::ALL.into_iter().find(|lane| lane.name() == name),
        };
        find_lane(text).or_else(|| find_lane(&text::normalize_keyword(text))).ok_or_else(|| {
            let hint = format!("The lanes are {}.", text::join(Self::ALL, ", "));
            Error::new(ErrorCode::Usage, format!("{text:?} is not a lane"), hint)
        })
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
