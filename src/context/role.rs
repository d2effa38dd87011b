//! The limits of an agent that a supervisor started: the events that its role may write.

use crate::{
    events::{Event, Lane, Payload, Role},
    util::{Error, ErrorCode, PackageId, Result},
};

/// The role of a supervised agent, and the package that it applies to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RoleLimit {
    /// The role.
    pub role: Role,
    /// `None` for a planner.
    pub package_id: Option<PackageId>,
}

impl RoleLimit {
    fn allows_event(self, event: &Event) -> bool {
        if event.package_id != self.package_id || event.is_forced() {
            return false;
        }
        if self.package_id.is_none() {
            return event.payload == Payload::Question;
        }
        let is_implementer = self.role == Role::Implementer;
        match &event.payload {
            Payload::Transition(transition) => match transition.to {
                Lane::Blocked => true,
                // Only a person ends a block.
                _ if transition.from == Some(Lane::Blocked) => false,
                _ if event.is_rejection() => !is_implementer,
                Lane::InProgress | Lane::ForReview => is_implementer,
                Lane::InReview | Lane::Approved => !is_implementer,
                _ => false,
            },
            Payload::Takeover { .. } | Payload::Answer(_) => false,
            Payload::Review(_) => !is_implementer,
            Payload::Subtasks(_) | Payload::Own(_) | Payload::Release(_) | Payload::Refresh(_) => is_implementer,
            _ => true,
        }
    }

    pub(super) fn build_error(self, operation: &str) -> Error {
        let hint = match self.role {
            Role::Planner => "Write the plan, then run `git kitty finalize`. The supervisor does the rest.",
            Role::Implementer => "Commit your work and run `git kitty submit`, or ask with `git kitty question`.",
            Role::Reviewer => "Give your verdict with `git kitty approve` or `git kitty reject`.",
        };
        Error::new(
            ErrorCode::WrongRole,
            format!("the {} that `git kitty run` started cannot {operation}", self.role),
            format!("{hint} A person can run this command in the main checkout."),
        )
    }

    /// Fails if the role may not write one of `events`.
    pub fn require_allowed_events(self, events: &[Event]) -> Result<()> {
        let Some(event) = events.iter().find(|event| !self.allows_event(event)) else { return Ok(()) };
        let operation = match (event.package_code, event.lane()) {
            (Some(code), Some(lane)) => format!("move {code} to {lane}"),
            (Some(code), None) => format!("make this change to {code}"),
            (None, _) => "change the mission".into(),
        };
        Err(self.build_error(&operation))
    }
}
