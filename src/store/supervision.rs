//! What a board says about supervisors.

use super::{Board, PackageView, RunDirectory};
use crate::{
    events::{Attempt, AttemptOutcome, Event, Lane, Payload, Role, RoleAttempts},
    util::{CloneId, Result, time::Timestamp},
};

impl Board<'_> {
    /// Finds the clone whose supervisor lands the mission. Its claim expires after `claims.stale_after`.
    pub fn find_landing_clone(&self) -> Option<CloneId> {
        let mut events = self.build_mission_history().events.into_iter().rev();
        let (clone_id, claimed_at) = events.find_map(|event| match event.payload {
            Payload::LandingClaim(clone_id) => Some((clone_id, event.at)),
            _ => None,
        })?;
        clone_id.filter(|_| self.is_recent(claimed_at))
    }

    /// Lists the events of the mission itself, each after its parents.
    pub fn list_mission_events(&self) -> Vec<&Event> {
        self.build_mission_history().events
    }

    /// Iterates over the planners' attempts, in order.
    pub fn iter_planner_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.build_mission_history().events.into_iter().filter_map(Event::as_attempt)
    }

    /// Finds the result that a planner has reached: a finalized plan, or an open question.
    pub fn find_planner_result(&self) -> Option<AttemptOutcome> {
        if self.mission.plan.packages.is_empty() {
            self.has_planning_question().then_some(AttemptOutcome::Blocked)
        } else {
            Some(AttemptOutcome::Finalized)
        }
    }

    /// Whether a planner's question waits for an answer.
    pub fn has_planning_question(&self) -> bool {
        self.build_planning_discussion().open_questions().next().is_some()
    }

    /// Whether `time` is less than `claims.stale_after` ago.
    pub fn is_recent(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| Timestamp::now().duration_since(time) <= self.mission.settings.stale_after())
    }
}

impl<'b> PackageView<'b> {
    /// Returns the attempts of the role that works on the package in its lane.
    pub fn get_current_attempts(self) -> &'b RoleAttempts {
        self.state.attempts.get_role(if self.lane().is_review() { Role::Reviewer } else { Role::Implementer })
    }

    /// Whether a supervisor that is running in this clone will start the package's next implementer.
    pub fn is_left_to_supervisor(self) -> Result<bool> {
        let directory = RunDirectory::new(self.project(), self.mission().meta.mission_id);
        Ok(self.lane().is_work() && self.state.attempts.claim_clone_id.is_some() && directory.is_supervised()?)
    }

    /// Whether the package is `in_review` by a supervised reviewer that has ended, as after its question.
    pub fn is_review_suspended(self) -> bool {
        let attempts = &self.state.attempts;
        self.lane() == Lane::InReview && attempts.is_review_supervised && attempts.reviewer.outcome.is_some()
    }
}
