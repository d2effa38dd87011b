//! The command that advances a package from its lane, and the errors for commands that its lane does not allow.

use std::fmt;

use super::PackageView;
use crate::{
    events::Lane,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result},
};

impl PackageView<'_> {
    /// Returns the command that advances the package from its current lane.
    pub fn get_next_action(self) -> KittyCommand {
        match self.lane() {
            Lane::Planned if !self.is_ready() => self.mission().command("next"),
            Lane::Planned => self.command("implement"),
            // If the reviewer runs this, it must not take the package from its holder.
            Lane::InProgress if self.state.needs_rework => {
                self.command("implement").option_if("agent", self.state.claim.as_ref().map(|claim| &claim.actor))
            }
            Lane::Claimed | Lane::InProgress => self.command("submit"),
            Lane::ForReview => self.command("review"),
            Lane::InReview => {
                let reviewed_commit = self.state.reviews.last().map(|(_, commit)| commit.to_short_hex());
                self.command("approve").option_if("commit", reviewed_commit)
            }
            Lane::Approved => self.mission().command("merge").flag("ready"),
            Lane::Done | Lane::Canceled => self.command("reopen").option("reason", "More to do"),
            Lane::Blocked if self.has_open_question() => self.board.build_answer_command(Some(self)),
            Lane::Blocked => self.command("move").option("to", self.state.last_active_lane),
        }
    }

    /// Builds the command that rejects the submitted commit.
    pub fn build_reject_command(self, reason: &str) -> KittyCommand {
        let commit = self.state.submitted_commit().map(|commit| commit.to_short_hex());
        self.command("reject").option_if("commit", commit).option("reason", reason)
    }

    /// Fails unless the lane table allows the transition from `from` to `to`.
    pub fn require_transition(self, from: Lane, to: Lane) -> Result<()> {
        if from.allows_transition(to, self.state.last_active_lane) {
            Ok(())
        } else {
            Err(self.build_wrong_lane_error(format_args!("move to {to}")))
        }
    }

    /// The error for an `operation`, such as "be approved", that the current lane does not allow.
    pub fn build_wrong_lane_error(self, operation: impl fmt::Display) -> Error {
        match self.check_unpulled_landing() {
            Ok(None) => Error::new(
                ErrorCode::IllegalTransition,
                format!("{} is {}, so it cannot {operation}", self.code(), self.lane()),
                Hint::new("Its next step is", self.get_next_action()),
            ),
            Ok(Some(diagnostic)) => diagnostic.into(),
            Err(error) => error,
        }
    }

    /// The diagnostic for a package in a review lane that has no submission, as after `upgrade` or a forced move.
    pub fn build_missing_submission_diagnostic(self) -> Diagnostic {
        let target = &self.mission().target;
        let mark_done = self.build_move_command(Lane::Done, "Merged by other means").flag("force");
        let reject = self.build_reject_command("No commit");
        let hint = if self.state.branch.is_some() {
            Hint::new("Submit its branch", self.command("submit")).with_action("Or reject it", reject)
        } else if self.lane() == Lane::Approved {
            Hint::new(format!("If {target} has its changes, mark it done"), mark_done)
                .with_action("Otherwise reject it", reject)
        } else {
            Hint::new(format!("Reject it, unless {target} has its changes"), reject)
                .with_action("If it has, mark it done", mark_done)
        };
        let message = format!("{} is {}, but has no submitted commit", self.code(), self.lane());
        Diagnostic::new(ErrorCode::MissingCommit, message, hint)
    }
}
