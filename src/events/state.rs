//! The state of one package, and how each event changes it.

use serde::{Deserialize, Serialize};

use super::{Actor, AttemptState, CheckRecord, Discussion, Event, Feedback, Lane, PackageBase, Payload, Submission};
use crate::{
    git::{Branch, Oid},
    util::{ClaimId, EventId, time::Timestamp},
};

/// The holder of a package.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The claim's id.
    pub id: ClaimId,
    /// The actor that made the claim.
    pub actor: Actor,
    /// Whether a token holds the claim. A claim from before `upgrade` has none, nor has one that was just restored.
    pub has_token: bool,
}

impl Claim {
    pub(super) fn new(id: ClaimId, first_event: &Event) -> Self {
        Self { id, actor: first_event.actor.clone(), has_token: first_event.claim.is_some() }
    }
}

/// The verdict that lets the submission land.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// The approver.
    pub actor: Actor,
    /// Whether the approver is one of the package's authors.
    pub is_self_approval: bool,
    /// The digest of the package's text at the time of the approval.
    pub plan_digest: Option<String>,
}

/// The result of reducing one package's events.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageState {
    /// The current lane.
    pub lane: Lane,
    /// The lane before the package was blocked or canceled; otherwise equal to `lane`.
    pub last_active_lane: Lane,
    /// The reason given for the latest move.
    pub reason: Option<String>,
    /// The time of the latest move.
    pub moved_at: Option<Timestamp>,
    /// The time of the latest event.
    pub last_event_at: Option<Timestamp>,
    /// The `parents` of the next event.
    pub parents: Vec<EventId>,
    /// Whether the history has several heads.
    pub is_forked: bool,

    /// The current holder.
    pub claim: Option<Claim>,
    /// The holder at the time of the cancellation, whom `abandon --undo` restores.
    pub canceled_claim: Option<Claim>,
    /// Every holder since the package last landed. Any of them may have written part of its diff.
    pub authors: Vec<Actor>,
    /// Whether the package was rejected and its holder has not resumed it, so that anyone may claim it.
    pub needs_rework: bool,
    /// The package's branch.
    pub branch: Option<Branch>,
    /// The recorded base.
    pub base: Option<PackageBase>,
    /// A new base whose conflicts may be unresolved.
    pub pending_base: Option<PackageBase>,
    /// The paths in which any refresh left conflict markers.
    pub marked_paths: Vec<String>,
    /// The input commits of every base that the package has had.
    pub base_commits: Vec<Oid>,
    /// The latest commit of the package that other clones may have.
    pub published_commit: Option<Oid>,
    /// The digest of the package's text as its holder last read it.
    pub plan_digest: Option<String>,
    /// The ids of the finished subtasks.
    pub finished_subtasks: Vec<String>,
    /// The patterns acquired with `own`, each with its reason.
    pub acquired_patterns: Vec<(String, Feedback)>,
    /// The patterns released with `own --release`.
    pub released_patterns: Vec<String>,

    /// The latest submission.
    pub submission: Option<Submission>,
    /// The latest check. Its commit may have been superseded.
    pub check: Option<CheckRecord>,
    /// The commit that each reviewer was last shown, the latest last.
    pub reviews: Vec<(Actor, Oid)>,
    /// The reasons for rejections and reopenings, the latest last.
    pub feedback: Vec<Feedback>,
    /// Whether an answer is newer than the holder's last brief.
    pub has_unread_answer: bool,
    /// The comments and questions.
    pub discussion: Discussion,
    /// The submission that was last rejected.
    pub rejected_submission: Option<Submission>,
    /// The approval of `submission`.
    pub approval: Option<Approval>,
    /// The commit that landed the package, while it is `done`.
    pub landing: Option<Oid>,
    /// The commit that landed the package before it was last reopened.
    pub previous_landing: Option<Oid>,
    /// The commit with which `undo` last reverted a landing of the package.
    pub last_undo: Option<Oid>,
    /// The commit of a `done` event that the local target does not contain.
    pub missing_landing: Option<Oid>,
    /// Whether the clone that made `missing_landing` has reset it.
    pub is_landing_withdrawn: bool,

    /// The agents that supervisors have started for it.
    pub attempts: AttemptState,

    /// The claims that lost to a concurrent claim.
    pub lost_claims: Vec<Claim>,
    /// The rejections and cancellations that were concurrent with the landing.
    pub overridden: Vec<(Lane, Feedback)>,
}

impl PackageState {
    /// Whether `actor` is one of the package's authors.
    pub fn has_author(&self, actor: &Actor) -> bool {
        self.authors.iter().any(|author| author.matches(actor))
    }

    /// Whether `actor` holds the claim.
    pub fn is_held_by(&self, actor: &Actor) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.actor.matches(actor))
    }

    /// Whether a token holds the claim.
    pub fn is_held_by_token(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.has_token)
    }

    /// Whether the package has no holder, or one that `abandon --undo` restored and that has written no event since.
    pub fn has_no_active_holder(&self) -> bool {
        self.claim.as_ref().is_none_or(|claim| !claim.has_token && claim.id.to_token().is_some())
    }

    /// The id of the current claim.
    pub fn claim_id(&self) -> Option<&ClaimId> {
        self.claim.as_ref().map(|claim| &claim.id)
    }

    /// The commit of the latest submission.
    pub fn submitted_commit(&self) -> Option<Oid> {
        self.submission.as_ref().map(|submission| submission.commit)
    }

    /// Whether one of the package's authors approved it.
    pub fn is_self_approved(&self) -> bool {
        self.approval.as_ref().is_some_and(|approval| approval.is_self_approval)
    }

    /// Applies an effective event. Its ancestors must have been applied.
    pub(super) fn apply_event(&mut self, event: &Event) {
        self.last_event_at = event.at.or(self.last_event_at);
        self.attempts.apply_event(event, self.lane);
        if let Some(claim) = self.claim.as_mut().filter(|claim| event.claim.as_ref() == Some(&claim.id)) {
            claim.has_token |= claim.id.to_token().is_some();
            self.needs_rework = false;
        }
        if let Some(base) = event.base() {
            self.record_base(base, event);
        }
        if let Some(branch) = event.branch() {
            self.branch = Some(branch.clone());
        }
        if event.plan_digest.is_some() && event.lane() != Some(Lane::Approved) {
            self.plan_digest = event.plan_digest.clone();
            self.has_unread_answer = false;
        }
        match &event.payload {
            Payload::Transition(transition) => self.apply_move(transition.to, event),
            Payload::Takeover { .. } => self.apply_move(Lane::InProgress, event),
            Payload::Refresh(refresh) => self.marked_paths.extend_from_slice(&refresh.marked_paths),
            Payload::Subtasks(ids) => self.finished_subtasks.extend_from_slice(ids),
            Payload::Review(_) => self.record_review(event),
            Payload::Check(check) => self.record_check(*check),
            Payload::Answer(_) => self.has_unread_answer = true,
            Payload::Progress(commit) => self.published_commit = *commit,
            Payload::Own(patterns) => {
                for pattern in patterns {
                    self.remove_pattern_override(pattern);
                    self.acquired_patterns.push((pattern.clone(), Feedback::from(event)));
                }
            }
            Payload::Release(patterns) => {
                for pattern in patterns {
                    self.remove_pattern_override(pattern);
                    self.released_patterns.push(pattern.clone());
                }
            }
            _ => {}
        }
    }

    /// A late result for an older commit does not replace the result for the submitted one.
    fn record_check(&mut self, check: CheckRecord) {
        let is_submitted = |check: CheckRecord| self.lane.is_review() && self.submitted_commit() == Some(check.commit);
        if is_submitted(check) || !self.check.is_some_and(is_submitted) {
            self.check = Some(check);
        }
    }

    fn remove_pattern_override(&mut self, pattern: &str) {
        self.acquired_patterns.retain(|(acquired, _)| acquired != pattern);
        self.released_patterns.retain(|released| released != pattern);
    }

    fn record_base(&mut self, base: &PackageBase, event: &Event) {
        for commit in base.input_commits() {
            if !self.base_commits.contains(&commit) {
                self.base_commits.push(commit);
            }
        }
        match &event.payload {
            Payload::Refresh(refresh) if refresh.is_pending => self.pending_base = Some(base.clone()),
            Payload::Transition(_) if self.base.as_ref() == Some(base) => {}
            _ => {
                self.base = Some(base.clone());
                self.pending_base = None;
            }
        }
    }

    fn apply_move(&mut self, lane: Lane, event: &Event) {
        let previous_lane = self.lane;
        // The second of two concurrent unblockings finds the package in its lane already.
        let was_blocked = event.parents.is_some() && event.source_lane() == Some(Lane::Blocked);
        let is_unblocking =
            lane == self.last_active_lane && (lane != previous_lane || was_blocked) && lane != Lane::Planned;
        self.lane = lane;
        self.moved_at = event.at;
        // The holder may be gone by now, so anyone may claim the package until there is another event of this claim.
        if let Some(claim) = self.canceled_claim.take().filter(|claim| event.claim.as_ref() == Some(&claim.id)) {
            self.claim = Some(Claim { has_token: false, ..claim });
        }
        self.reason = event.reason.clone();
        match lane {
            Lane::Canceled => self.canceled_claim = self.claim.take(),
            Lane::Blocked => {}
            _ if is_unblocking => {}
            _ => self.enter_active_lane(previous_lane, event),
        }
    }

    fn enter_active_lane(&mut self, previous_lane: Lane, event: &Event) {
        self.last_active_lane = self.lane;
        // An undo keeps the base and the approval that landed.
        if let Some(commit) = event.undo_commit() {
            self.last_undo = Some(commit);
            self.landing = None;
            if self.approval.is_some() && self.submitted_commit() == event.commit() {
                return;
            }
        }
        self.needs_rework = event.is_rejection();
        let is_reopening = previous_lane.is_finished() && event.parents.is_some() && event.reason.is_some();
        if self.needs_rework {
            self.feedback.push(Feedback::from(event));
            self.rejected_submission = self.submission.clone();
        } else if is_reopening {
            self.feedback.push(Feedback::from(event));
            self.rejected_submission = None;
        }
        self.restart_after_landing();
        if !self.lane.is_approved_or_done() {
            self.approval = None;
        }
        if self.lane.is_review() {
            self.record_submission(previous_lane, event);
        }
        match self.lane {
            Lane::Planned => self.claim = None,
            Lane::Claimed | Lane::InProgress if !self.needs_rework => self.record_claim(event),
            Lane::InReview => self.record_review(event),
            Lane::Approved => {
                self.approval = Some(Approval {
                    actor: event.actor.clone(),
                    is_self_approval: self.has_author(&event.actor),
                    plan_digest: event.plan_digest.clone(),
                });
            }
            Lane::Done => self.landing = event.landing_commit(),
            _ => {}
        }
    }

    /// When a landed package leaves `done`, its landed commit becomes its base.
    fn restart_after_landing(&mut self) {
        let Some(landing) = self.landing.take() else { return };
        let Some(landed_commit) = self.submitted_commit() else { return };
        self.base = Some(PackageBase::from_target_commit(landed_commit));
        self.previous_landing = Some(landing);
        self.published_commit = None;
        self.reviews.clear();
        self.authors.clear();
    }

    fn record_submission(&mut self, previous_lane: Lane, event: &Event) {
        if let Some((base, commit)) = event.base().zip(event.commit()) {
            self.submission = Some(Submission { base: base.clone(), commit });
        } else if !previous_lane.is_review() {
            // A move that names no commit must not restore a rejected one.
            self.submission = None;
        }
        self.published_commit = event.commit().or(self.published_commit);
    }

    fn record_claim(&mut self, event: &Event) {
        let claim_id = match &event.claim {
            Some(claim_id) => claim_id.clone(),
            None if self.lane == Lane::Claimed || self.claim.is_none() => ClaimId::from(&event.id),
            None => return,
        };
        if self.claim_id() == Some(&claim_id) {
            return;
        }
        self.claim = Some(Claim::new(claim_id, event));
        if !self.authors.contains(&event.actor) {
            self.authors.push(event.actor.clone());
        }
    }

    fn record_review(&mut self, event: &Event) {
        self.reviews.retain(|(reviewer, _)| *reviewer != event.actor);
        if let Some(commit) = event.commit() {
            self.reviews.push((event.actor.clone(), commit));
        }
    }
}
