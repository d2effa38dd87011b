//! The events of a mission. `wire_format.rs` has their JSON form.

use std::{fmt, num::NonZeroU32};

use serde::{Deserialize, Serialize};

use super::{Actor, Attempt, CheckRecord, Lane, PackageBase};
use crate::{
    git::{Branch, Oid},
    mission::ExecutionMode,
    util::{ClaimId, CloneId, EventId, PackageId, WpCode, time::Timestamp},
};

/// One entry of the event log.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Unique, and otherwise meaningless.
    pub id: EventId,
    /// The latest events of the same package that the writer had read. Spec Kitty's events have `None`.
    pub parents: Option<Vec<EventId>>,
    /// The writer's clock.
    pub at: Option<Timestamp>,
    /// The package; `None` for an event of the mission itself.
    pub package_id: Option<PackageId>,
    /// The package's label when the event was written. It identifies the package only if `package_id` is `None`.
    pub package_code: Option<WpCode>,
    /// Who wrote the event.
    pub actor: Actor,
    /// The claim that the event creates, or is made under.
    pub claim: Option<ClaimId>,
    /// The digest of the package's text as the writer read it.
    pub plan_digest: Option<String>,
    /// The reason, a reviewer's feedback, or the text of a note.
    pub reason: Option<String>,
    /// The data that depends on the kind of event.
    pub payload: Payload,
}

/// What an event records.
#[derive(Debug, Clone, PartialEq)]
pub enum Payload {
    /// The package changes its lane.
    Transition(Transition),
    /// Work in progress gets a new claim.
    Takeover {
        /// The package's branch.
        branch: Option<Branch>,
        /// Whether the shared remote accepted the claim before it took effect locally.
        is_accepted: bool,
    },
    /// The reason is a note.
    Note,
    /// The subtasks with these ids are done.
    Subtasks(Vec<String>),
    /// The reason is a comment on this code.
    Comment(CodeLocation),
    /// The comments with these event ids are resolved. The reason is the reply.
    Resolve(Vec<EventId>),
    /// The reason is a question for a person.
    Question,
    /// The reason answers the questions with these event ids.
    Answer(Vec<EventId>),
    /// The package acquires these patterns.
    Own(Vec<String>),
    /// The package releases these patterns.
    Release(Vec<String>),
    /// The package has a new base.
    Refresh(Refresh),
    /// An additional reviewer was shown this commit.
    Review(Option<Oid>),
    /// Unfinished work up to this commit was published.
    Progress(Option<Oid>),
    /// A check has run: on a commit of the package, or without a package on a trial merge.
    Check(CheckRecord),
    /// The preceding landing was reset before it was pushed.
    Withdrawal,
    /// A supervisor has started an agent, or that agent has ended.
    Attempt(Box<Attempt>),
    /// The package's next supervised implementer starts with `refresh --with` these packages.
    RefreshRequest(Vec<PackageId>),
    /// The supervisor of this clone lands the mission. With `None`, any supervisor may.
    LandingClaim(Option<CloneId>),
    /// The mission is abandoned.
    Abandon,
    /// The abandoned mission is resumed.
    Resume,
    /// The mission now lands on this branch.
    Retarget(Option<Branch>),
    /// An event of another tool or of a later version. It takes part in the causal order only.
    Unknown,
}

/// A change of lane.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transition {
    /// The lane as the writer saw it.
    pub from: Option<Lane>,
    /// The new lane.
    pub to: Lane,
    /// Whether the lane table and the guards were bypassed.
    pub is_forced: bool,
    /// For a claim: whether the shared remote accepted it before it took effect locally.
    pub is_accepted: bool,
    /// Written for other readers, and not read back.
    pub execution_mode: Option<ExecutionMode>,
    /// For a rejection: what was reviewed.
    pub review_ref: Option<String>,
    /// The package's branch.
    pub branch: Option<Branch>,
    /// The package's base.
    pub base: Option<PackageBase>,
    /// The commit that is submitted, reviewed or rejected. For `done`, the commit that landed the package.
    pub commit: Option<Oid>,
    /// For the move from `done` that `undo` writes: the commit that reverted the landing.
    pub undo_commit: Option<Oid>,
}

/// A file or a line in a commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeLocation {
    /// The commit.
    pub commit: Oid,
    /// The file, relative to the repository root.
    pub path: String,
    /// The line, from 1; `None` for the whole file.
    pub line: Option<NonZeroU32>,
}

/// `path:line`, or `path`.
impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// A change of base.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Refresh {
    /// The new base.
    pub base: Option<PackageBase>,
    /// The package's branch.
    pub branch: Option<Branch>,
    /// Whether the refresh stopped at a conflict. The base then applies once the branch contains its input commits.
    pub is_pending: bool,
    /// The paths in which the refresh left conflict markers.
    pub marked_paths: Vec<String>,
}

/// The variants of [`Payload`], as the `kind` key names them. A transition has no such key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants of `Payload` have the descriptions")]
pub enum EventKind {
    #[default]
    Transition,
    Takeover,
    Note,
    Subtasks,
    Comment,
    Resolve,
    Question,
    Answer,
    Own,
    Release,
    Refresh,
    Review,
    Progress,
    Check,
    Withdrawal,
    Attempt,
    RefreshRequest,
    LandingClaim,
    Abandon,
    Resume,
    Retarget,
    #[serde(other)]
    Unknown,
}

impl Event {
    /// The kind of its payload.
    pub fn kind(&self) -> EventKind {
        match self.payload {
            Payload::Transition(_) => EventKind::Transition,
            Payload::Takeover { .. } => EventKind::Takeover,
            Payload::Note => EventKind::Note,
            Payload::Subtasks(_) => EventKind::Subtasks,
            Payload::Comment(_) => EventKind::Comment,
            Payload::Resolve(_) => EventKind::Resolve,
            Payload::Question => EventKind::Question,
            Payload::Answer(_) => EventKind::Answer,
            Payload::Own(_) => EventKind::Own,
            Payload::Release(_) => EventKind::Release,
            Payload::Refresh(_) => EventKind::Refresh,
            Payload::Review(_) => EventKind::Review,
            Payload::Progress(_) => EventKind::Progress,
            Payload::Check(_) => EventKind::Check,
            Payload::Withdrawal => EventKind::Withdrawal,
            Payload::Attempt(_) => EventKind::Attempt,
            Payload::RefreshRequest(_) => EventKind::RefreshRequest,
            Payload::LandingClaim(_) => EventKind::LandingClaim,
            Payload::Abandon => EventKind::Abandon,
            Payload::Resume => EventKind::Resume,
            Payload::Retarget(_) => EventKind::Retarget,
            Payload::Unknown => EventKind::Unknown,
        }
    }

    /// Returns the payload if it is a transition.
    pub fn as_transition(&self) -> Option<&Transition> {
        match &self.payload {
            Payload::Transition(transition) => Some(transition),
            _ => None,
        }
    }

    /// Returns the payload if it is the start or the end of an attempt.
    pub fn as_attempt(&self) -> Option<&Attempt> {
        match &self.payload {
            Payload::Attempt(attempt) => Some(attempt),
            _ => None,
        }
    }

    /// The lane that the event moves the package to, if it is a transition or a takeover.
    pub fn lane(&self) -> Option<Lane> {
        match &self.payload {
            Payload::Transition(transition) => Some(transition.to),
            Payload::Takeover { .. } => Some(Lane::InProgress),
            _ => None,
        }
    }

    /// The lane that a transition starts from, as its writer saw it.
    pub fn source_lane(&self) -> Option<Lane> {
        self.as_transition()?.from
    }

    /// Whether the event is a forced transition.
    pub fn is_forced(&self) -> bool {
        self.as_transition().is_some_and(|transition| transition.is_forced)
    }

    /// Whether the event gives the package a new holder.
    pub fn creates_claim(&self) -> bool {
        self.kind() == EventKind::Takeover || self.lane() == Some(Lane::Claimed)
    }

    /// Whether the shared remote accepted the event's claim before it took effect locally.
    pub fn is_accepted(&self) -> bool {
        matches!(
            self.payload,
            Payload::Transition(Transition { is_accepted: true, .. }) | Payload::Takeover { is_accepted: true, .. }
        )
    }

    /// Whether the event returns reviewed work for rework.
    ///
    /// Spec Kitty's `from_lane` is often wrong, so for its events only `review_ref` decides. It also sets that
    /// key to `…-review-claim` when a review starts.
    pub fn is_rejection(&self) -> bool {
        let Some(transition) = self.as_transition() else { return false };
        if !matches!(transition.to, Lane::Planned | Lane::InProgress) {
            return false;
        }
        match &transition.review_ref {
            Some(review_ref) => !review_ref.ends_with("-review-claim"),
            None => self.parents.is_some() && transition.from.is_some_and(Lane::is_review),
        }
    }

    /// The reason, or else a rejection's `review_ref`, where Spec Kitty may keep its feedback.
    pub fn reason_or_review_ref(&self) -> Option<&str> {
        self.reason.as_deref().or_else(|| self.as_transition()?.review_ref.as_deref())
    }

    /// The commit that the event names for other clones to fetch. That of a check stays local.
    pub fn commit(&self) -> Option<Oid> {
        match self.payload {
            Payload::Comment(CodeLocation { commit, .. }) => Some(commit),
            Payload::Transition(Transition { commit, .. }) | Payload::Review(commit) | Payload::Progress(commit) => {
                commit
            }
            _ => None,
        }
    }

    /// The commit that landed the package, if the event is a `done` that names one.
    pub fn landing_commit(&self) -> Option<Oid> {
        if self.lane() == Some(Lane::Done) { self.commit() } else { None }
    }

    /// The commit that reverted the package's landing, if `undo` wrote the event.
    pub fn undo_commit(&self) -> Option<Oid> {
        self.as_transition()?.undo_commit
    }

    /// The commit that the target must contain for the event to be effective: a landing, or its revert.
    pub fn required_commit(&self) -> Option<Oid> {
        self.landing_commit().or(self.undo_commit())
    }

    /// The base that the event names.
    pub fn base(&self) -> Option<&PackageBase> {
        match &self.payload {
            Payload::Transition(Transition { base, .. }) | Payload::Refresh(Refresh { base, .. }) => base.as_ref(),
            _ => None,
        }
    }

    /// The package's branch, or for a retarget the mission's new target.
    pub fn branch(&self) -> Option<&Branch> {
        match &self.payload {
            Payload::Transition(Transition { branch, .. })
            | Payload::Refresh(Refresh { branch, .. })
            | Payload::Takeover { branch, .. }
            | Payload::Retarget(branch) => branch.as_ref(),
            _ => None,
        }
    }

    /// The subtask ids or the patterns that the event lists.
    pub fn items(&self) -> &[String] {
        match &self.payload {
            Payload::Subtasks(items) | Payload::Own(items) | Payload::Release(items) => items,
            _ => &[],
        }
    }
}
