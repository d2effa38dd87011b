//! The result of a check, as an event records it. The output of the check is never part of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Oid;

/// How a check ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// The command exited with 0.
    Passed,
    /// The command exited with another status.
    Failed,
    /// The command reached `kitty.verifyTimeout`.
    TimedOut,
    /// `kitty.setup` failed, so the command did not run.
    SetupFailed,
}

impl CheckStatus {
    /// Whether the status is evidence of a defect in the checked files.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    /// Returns the predicate of a sentence whose subject is the check.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::SetupFailed => "did not run because kitty.setup failed",
        }
    }
}

/// The result of one check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckRecord {
    /// The commit that was checked.
    pub commit: Oid,
    /// How the check ended.
    pub status: CheckStatus,
    /// The duration of the setup and the command.
    pub duration_ms: u64,
}

/// A sentence without its article, as in "check of 41b2c3d4e5 failed".
impl std::fmt::Display for CheckRecord {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "check of {} {}", self.commit.to_short_hex(), self.status.describe())
    }
}
