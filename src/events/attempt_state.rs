//! What the attempts and the moves of a package say about its supervised agents.

use serde::{Deserialize, Serialize};

use super::{Attempt, AttemptOutcome, AttemptStart, Event, Lane, Payload, Role};
use crate::util::{CloneId, PackageId};

/// The attempts of one package in one role.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleAttempts {
    /// The latest one that started.
    pub latest: Option<AttemptStart>,
    /// The result of `latest` according to the package's moves.
    pub result: Option<AttemptOutcome>,
    /// How `latest` ended; `None` until its supervisor has recorded that.
    pub outcome: Option<AttemptOutcome>,
    /// How many count toward `--max-attempts`.
    pub used_count: u32,
}

impl RoleAttempts {
    /// Returns the latest attempt if its end is not recorded.
    pub fn get_unfinished(&self) -> Option<&AttemptStart> {
        self.latest.as_ref().filter(|_| self.outcome.is_none())
    }

    /// Returns the number of the next attempt.
    pub fn get_next_number(&self) -> u32 {
        self.latest.as_ref().map_or(1, |latest| latest.number.saturating_add(1))
    }

    fn apply_attempt(&mut self, attempt: &Attempt) {
        let Some(outcome) = attempt.outcome else {
            *self = Self { latest: Some(attempt.start.clone()), used_count: self.used_count, ..Self::default() };
            return;
        };
        if self.get_unfinished() == Some(&attempt.start) {
            self.outcome = Some(outcome);
            self.used_count += u32::from(outcome.is_failure() || outcome == AttemptOutcome::Submitted);
        }
    }

    /// An agent may continue after its question is answered, so only that result can be replaced.
    fn record_result(&mut self, result: AttemptOutcome) {
        let is_open = match self.result {
            None => true,
            Some(AttemptOutcome::Blocked) => result != AttemptOutcome::Superseded,
            Some(_) => false,
        };
        if is_open && self.get_unfinished().is_some() {
            self.result = Some(result);
        }
    }
}

/// The attempts of one package.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptState {
    /// Those of implementers.
    pub implementer: RoleAttempts,
    /// Those of reviewers.
    pub reviewer: RoleAttempts,
    /// The clone whose supervisor made the current claim; `None` for any other claim.
    pub claim_clone_id: Option<CloneId>,
    /// Whether a supervisor started the current review, and no other reviewer has joined it.
    pub is_review_supervised: bool,
    /// Set if the next implementer starts with a refresh; it has the packages for `--with`.
    pub refresh_partners: Option<Vec<PackageId>>,
}

impl AttemptState {
    /// Returns the attempts in `role`. A package has no planner.
    pub fn get_role(&self, role: Role) -> &RoleAttempts {
        if role == Role::Reviewer { &self.reviewer } else { &self.implementer }
    }

    /// Iterates over the attempts whose end is not recorded.
    pub fn iter_unfinished(&self) -> impl Iterator<Item = &AttemptStart> {
        [&self.implementer, &self.reviewer].into_iter().filter_map(RoleAttempts::get_unfinished)
    }

    /// Applies `event` to a package that was in `previous_lane` before it.
    pub(super) fn apply_event(&mut self, event: &Event, previous_lane: Lane) {
        match (&event.payload, event.lane()) {
            (Payload::Attempt(attempt), _) if attempt.start.role == Role::Reviewer => {
                self.reviewer.apply_attempt(attempt);
                self.is_review_supervised |= attempt.outcome.is_none();
            }
            (Payload::Attempt(attempt), _) => {
                self.implementer.apply_attempt(attempt);
                if attempt.outcome.is_none() {
                    self.claim_clone_id = Some(attempt.start.clone_id);
                }
            }
            (Payload::RefreshRequest(partner_ids), _) => self.refresh_partners = Some(partner_ids.clone()),
            (Payload::Review(_), _) => self.is_review_supervised = false,
            (_, Some(lane)) => self.apply_move(event, previous_lane, lane),
            _ => {}
        }
    }

    fn apply_move(&mut self, event: &Event, previous_lane: Lane, lane: Lane) {
        use AttemptOutcome::{Approved, Blocked, Rejected, Submitted, Superseded};
        if event.creates_claim() || matches!(lane, Lane::Planned | Lane::Canceled) {
            self.claim_clone_id = None;
        }
        if matches!(previous_lane, Lane::Blocked | Lane::Done | Lane::Canceled) {
            self.implementer.used_count = 0;
            self.reviewer.used_count = 0;
        }
        match lane {
            Lane::Blocked => self.implementer.record_result(Blocked),
            Lane::ForReview => self.implementer.record_result(Submitted),
            Lane::InProgress if !event.creates_claim() => {}
            _ => self.implementer.record_result(Superseded),
        }
        match lane {
            Lane::Blocked => self.reviewer.record_result(Blocked),
            Lane::Approved => self.reviewer.record_result(Approved),
            Lane::InReview => {}
            _ if event.is_rejection() => self.reviewer.record_result(Rejected),
            _ => self.reviewer.record_result(Superseded),
        }
        self.is_review_supervised &= matches!(lane, Lane::InReview | Lane::Blocked);
        if lane.is_review() {
            self.refresh_partners = None;
        }
        if !lane.is_awaiting_verdict() {
            self.reviewer.used_count = 0;
        }
    }
}
