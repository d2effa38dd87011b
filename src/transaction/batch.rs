//! The events of one transaction. Each is complete and validated when it is added, and all are written together.

use std::collections::HashMap;

use crate::{
    context::Context,
    events::{Actor, Attempt, Event, Lane, PackageBase, Payload, Submission, Transition, log_format},
    git::{Branch, Oid},
    mission::Mission,
    store::{Board, PackageView},
    util::{ClaimId, Error, ErrorCode, EventId, Hint, Result, time::Timestamp},
};

/// A transition that a command requests.
#[derive(Debug, Clone, Default)]
pub struct TransitionDraft<'a> {
    /// The new lane.
    pub to: Lane,
    /// The reason. A blank one counts as none.
    pub reason: Option<&'a str>,
    /// Whether to bypass the lane table. It requires a reason.
    pub is_forced: bool,
    /// For a rejection: what was reviewed.
    pub review_ref: Option<String>,
    /// The package's branch.
    pub branch: Option<Branch>,
    /// The package's base.
    pub base: Option<PackageBase>,
    /// The commit that is submitted, reviewed or rejected.
    pub commit: Option<Oid>,
    /// For an undo: the commit that reverted the landing.
    pub undo_commit: Option<Oid>,
    /// Whether a canceled package gets its holder back.
    pub restores_claim: bool,
    /// Whether to record that the actor has read the package's current text.
    pub acknowledges_plan: bool,
}

impl<'a> TransitionDraft<'a> {
    /// A transition to the lane `to`.
    pub fn new(to: Lane, reason: Option<&'a str>) -> Self {
        Self { to, reason, ..Self::default() }
    }

    /// Sets the base and the commit from `submission`.
    pub fn with_submission(self, submission: Option<&Submission>) -> Self {
        Self {
            base: submission.map(|submission| submission.base.clone()),
            commit: submission.map(|submission| submission.commit),
            ..self
        }
    }
}

/// Events that are about to be written.
#[derive(Debug)]
pub struct Batch {
    events: Vec<Event>,
    actor: Actor,
    /// Whether the events reach the shared remote before the journal.
    is_pushed_first: bool,
    /// The lane and the latest event of each package in the batch, by package index.
    heads: HashMap<usize, (Lane, EventId)>,
}

fn normalize_reason(reason: Option<&str>) -> Option<String> {
    reason.map(str::trim).filter(|reason| !reason.is_empty()).map(String::from)
}

impl Batch {
    /// An empty batch of events by `actor`.
    pub fn new(actor: &Actor) -> Self {
        Self { events: Vec::new(), actor: actor.clone(), is_pushed_first: false, heads: HashMap::new() }
    }

    /// An empty batch that is written only if the shared remote accepts it. Its claims record that.
    pub(super) fn for_shared_remote(actor: &Actor) -> Self {
        Self { is_pushed_first: true, ..Self::new(actor) }
    }

    /// Whether the events are written only if the shared remote accepts them.
    pub fn is_pushed_first(&self) -> bool {
        self.is_pushed_first
    }

    /// The events, in order.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    fn build_event(&self, parents: Vec<EventId>, payload: Payload, reason: Option<&str>) -> Event {
        Event {
            id: EventId::generate(),
            parents: Some(parents),
            at: Some(Timestamp::now()),
            package_id: None,
            package_code: None,
            actor: self.actor.clone(),
            claim: None,
            plan_digest: None,
            reason: normalize_reason(reason),
            payload,
        }
    }

    fn build_package_event(&self, package: PackageView<'_>, payload: Payload, reason: Option<&str>) -> Event {
        let parents = match self.heads.get(&package.index) {
            Some((_, event_id)) => vec![event_id.clone()],
            None => package.state.parents.clone(),
        };
        Event {
            package_id: Some(package.id()),
            package_code: Some(package.code()),
            ..self.build_event(parents, payload, reason)
        }
    }

    fn get_lane(&self, package: PackageView<'_>) -> Lane {
        self.heads.get(&package.index).map_or(package.lane(), |(lane, _)| *lane)
    }

    fn push_package_event(&mut self, package: PackageView<'_>, event: Event) {
        let lane = event.lane().unwrap_or(self.get_lane(package));
        self.heads.insert(package.index, (lane, event.id.clone()));
        self.events.push(event);
    }

    /// Adds an event of the mission itself.
    pub fn add_mission_event(&mut self, board: &Board<'_>, payload: Payload, reason: Option<&str>) {
        self.events.push(self.build_event(board.list_mission_heads(), payload, reason));
    }

    /// Adds an event that does not change the lane of `package`.
    pub fn add_annotation(&mut self, package: PackageView<'_>, payload: Payload, reason: Option<&str>) {
        self.push_package_event(package, self.build_package_event(package, payload, reason));
    }

    /// Adds an annotation under the current claim. It also records that the holder has read the package's text.
    pub fn add_holder_annotation(&mut self, package: PackageView<'_>, payload: Payload, reason: Option<&str>) {
        let event = Event {
            claim: package.state.claim_id().cloned(),
            plan_digest: Some(package.definition.digest.clone()),
            ..self.build_package_event(package, payload, reason)
        };
        self.push_package_event(package, event);
    }

    /// Adds a comment, a question or a response to `package`, or else to the mission, and returns its id.
    ///
    /// `text` is not trimmed, because it may start with indented code.
    pub fn add_message(
        &mut self,
        board: &Board<'_>,
        package: Option<PackageView<'_>>,
        payload: Payload,
        text: &str,
    ) -> EventId {
        match package {
            Some(package) => self.add_annotation(package, payload, None),
            None => self.add_mission_event(board, payload, None),
        }
        let index = self.events.len() - 1;
        self.events[index].reason = (!text.is_empty()).then(|| text.to_owned());
        self.events[index].id.clone()
    }

    /// Adds a move to `blocked`, also if `package` is blocked: that move prevails over a concurrent unblocking.
    pub fn add_blocking(&mut self, package: PackageView<'_>, reason: &str) -> Result<()> {
        let draft = TransitionDraft::new(Lane::Blocked, Some(reason));
        if self.get_lane(package) != Lane::Blocked {
            self.validate_transition(package, &draft)?;
        }
        self.push_package_event(package, self.build_transition(package, draft));
        Ok(())
    }

    /// Adds a note under the current claim, which ends the period in which anyone may claim a rejected package.
    pub fn add_resumption(&mut self, package: PackageView<'_>) {
        let reason = Some("The holder has committed or edited files since the rejection");
        let event = self.build_package_event(package, Payload::Note, reason);
        self.push_package_event(package, Event { claim: package.state.claim_id().cloned(), ..event });
    }

    /// Adds the start or the end of an attempt. An implementer's start has its `claim`, and so resumes rework.
    pub fn add_attempt(&mut self, package: PackageView<'_>, attempt: Attempt, claim: Option<ClaimId>) {
        let event = self.build_package_event(package, Payload::Attempt(Box::new(attempt)), None);
        self.push_package_event(package, Event { claim, ..event });
    }

    /// Adds the event that publishes `commit`, the unfinished work of `holder`.
    pub fn add_progress(&mut self, package: PackageView<'_>, holder: &Context, commit: Oid) {
        let event = Event {
            actor: holder.actor(),
            claim: holder.claim_id(),
            ..self.build_package_event(package, Payload::Progress(Some(commit)), None)
        };
        self.push_package_event(package, event);
    }

    /// Adds the claim of `context`: a transition to `claimed`, or a takeover if `package` is being implemented.
    pub fn add_claim(&mut self, package: PackageView<'_>, context: &Context, reason: Option<&str>) -> Result<()> {
        let branch = Some(context.authoritative_ref.clone());
        let event = if self.get_lane(package).is_work() {
            self.build_package_event(package, Payload::Takeover { branch, is_accepted: self.is_pushed_first }, reason)
        } else {
            let draft = TransitionDraft { branch, ..TransitionDraft::new(Lane::Claimed, reason) };
            self.validate_transition(package, &draft)?;
            self.build_transition(package, draft)
        };
        let plan_digest = Some(package.definition.digest.clone());
        self.push_package_event(package, Event { claim: context.claim_id(), plan_digest, ..event });
        Ok(())
    }

    /// Adds a transition. Fails unless the lane table allows it, or it is forced, and it has any required reason.
    pub fn add_transition(&mut self, package: PackageView<'_>, draft: TransitionDraft<'_>) -> Result<()> {
        self.validate_transition(package, &draft)?;
        self.push_package_event(package, self.build_transition(package, draft));
        Ok(())
    }

    /// Adds the `done` for a package that `commit` landed. It is valid from any lane.
    pub fn add_landing(&mut self, package: PackageView<'_>, commit: Oid, reason: Option<&str>) {
        let draft = TransitionDraft { commit: Some(commit), ..TransitionDraft::new(Lane::Done, reason) };
        self.push_package_event(package, self.build_transition(package, draft));
    }

    fn validate_transition(&self, package: PackageView<'_>, draft: &TransitionDraft<'_>) -> Result<()> {
        let from = self.get_lane(package);
        let to = draft.to;
        if !draft.is_forced {
            // The new event would follow the `done`, and so would supersede it once the landing is pulled.
            if let Some(diagnostic) = package.check_unpulled_landing()? {
                return Err(diagnostic.into());
            }
            package.require_transition(from, to)?;
        }
        if (draft.is_forced || from.requires_reason(to)) && normalize_reason(draft.reason).is_none() {
            let needs_force = !from.allows_transition(to, package.state.last_active_lane);
            let hint =
                Hint::new("Give a reason", package.build_move_command(to, "Say why").flag_if("force", needs_force));
            let message = format!("moving {} from {from} to {to} requires a reason", package.code());
            return Err(Error::new(ErrorCode::ReasonRequired, message, hint));
        }
        Ok(())
    }

    fn build_transition(&self, package: PackageView<'_>, draft: TransitionDraft<'_>) -> Event {
        let transition = Transition {
            from: Some(self.get_lane(package)),
            to: draft.to,
            is_forced: draft.is_forced,
            is_accepted: self.is_pushed_first && draft.to == Lane::Claimed,
            execution_mode: Some(package.definition.execution_mode),
            review_ref: draft.review_ref,
            branch: draft.branch,
            base: draft.base,
            commit: draft.commit,
            undo_commit: draft.undo_commit,
        };
        let claim = match draft.to {
            _ if draft.restores_claim => package.state.canceled_claim.as_ref().map(|claim| claim.id.clone()),
            // These apply whichever of two concurrent claims wins.
            Lane::Canceled | Lane::Blocked => None,
            _ => package.state.claim_id().cloned(),
        };
        let plan_digest = draft.acknowledges_plan.then(|| package.definition.digest.clone());
        Event { claim, plan_digest, ..self.build_package_event(package, Payload::Transition(transition), draft.reason) }
    }

    /// Serializes the events as lines of the log of `mission`.
    pub fn to_lines(&self, mission: &Mission) -> Result<String> {
        let mut lines = String::new();
        for event in &self.events {
            let line = event.to_line(mission.meta.mission_id, &mission.slug);
            if line.len() > log_format::MAX_LINE_BYTES {
                let message = format!("the event has {} bytes, and the limit is 16 MiB", line.len());
                return Err(Error::new(
                    ErrorCode::LimitExceeded,
                    message,
                    "Put long text in a file, and refer to that file.",
                ));
            }
            lines += &line;
        }
        Ok(lines)
    }
}
