//! Comments and questions. No concurrency rule discards them, so they are reduced apart from the lane.

use serde::{Deserialize, Serialize};

use super::{Actor, CausalHistory, CodeLocation, Event, Lane, Payload};
use crate::util::{EventId, time::Timestamp};

/// The number of characters of a comment's id. The end of a ULID is random, so this is 40 bits.
const COMMENT_ID_LENGTH: usize = 8;

/// The text of an event, such as a comment or the reason for a rejection, with its author.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    /// Who gave it.
    pub actor: Actor,
    /// The text, as it was written.
    pub text: String,
}

impl From<&Event> for Feedback {
    fn from(event: &Event) -> Self {
        Self { actor: event.actor.clone(), text: event.reason_or_review_ref().unwrap_or_default().into() }
    }
}

/// A review comment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// The id of its event.
    pub event_id: EventId,
    /// The code that it is about.
    pub location: CodeLocation,
    /// Its author and text.
    pub message: Feedback,
    /// Its resolutions. The text of one without a reply is empty.
    pub resolutions: Vec<Feedback>,
}

impl Comment {
    /// Returns the id that users see: the end of the event's id, in lower case.
    pub fn to_short_id(&self) -> String {
        let id = self.event_id.as_str();
        id[id.floor_char_boundary(id.len().saturating_sub(COMMENT_ID_LENGTH))..].to_lowercase()
    }

    /// Whether nobody has resolved it.
    pub fn is_open(&self) -> bool {
        self.resolutions.is_empty()
    }

    /// Iterates over the resolutions that have a text.
    pub fn iter_replies(&self) -> impl Iterator<Item = &Feedback> {
        self.resolutions.iter().filter(|resolution| !resolution.text.is_empty())
    }
}

/// A question for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The id of its event.
    pub event_id: EventId,
    /// Its author and text.
    pub message: Feedback,
    /// When it was asked.
    pub asked_at: Option<Timestamp>,
    /// Its answers. There are several if they were concurrent.
    pub answers: Vec<Feedback>,
    /// Whether it has no answer, and its package has not left `blocked` since.
    pub is_open: bool,
}

/// The comments and questions of a package, or the questions of a mission's planner, in causal order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discussion {
    /// The comments.
    pub comments: Vec<Comment>,
    /// The questions.
    pub questions: Vec<Question>,
}

impl Discussion {
    /// Reduces the comments and questions of `history`.
    pub fn from_history(history: &CausalHistory<'_>) -> Self {
        let mut discussion = Self::default();
        let mut precedes_unblocking = None;
        for (index, event) in history.events.iter().enumerate() {
            match &event.payload {
                Payload::Comment(location) => discussion.comments.push(Comment {
                    event_id: event.id.clone(),
                    location: location.clone(),
                    message: Feedback::from(*event),
                    resolutions: Vec::new(),
                }),
                Payload::Question => {
                    let is_unblocking = |event: &Event| event.lane().is_some_and(|lane| lane != Lane::Blocked);
                    let is_closed = precedes_unblocking.get_or_insert_with(|| history.find_ancestors_of(is_unblocking));
                    discussion.questions.push(Question {
                        event_id: event.id.clone(),
                        message: Feedback::from(*event),
                        asked_at: event.at,
                        answers: Vec::new(),
                        is_open: !is_closed[index],
                    });
                }
                _ => {}
            }
        }
        // A second pass, because a response may sort first if the events between the two are missing from the log.
        for event in &history.events {
            discussion.apply_response(event);
        }
        discussion
    }

    fn apply_response(&mut self, event: &Event) {
        match &event.payload {
            Payload::Resolve(ids) => {
                for comment in self.comments.iter_mut().filter(|comment| ids.contains(&comment.event_id)) {
                    comment.resolutions.push(Feedback::from(event));
                }
            }
            Payload::Answer(ids) => {
                for question in self.questions.iter_mut().filter(|question| ids.contains(&question.event_id)) {
                    question.answers.push(Feedback::from(event));
                    question.is_open = false;
                }
            }
            _ => {}
        }
    }

    /// Closes every question. They are open only while their package is blocked.
    pub fn close_questions(&mut self) {
        for question in &mut self.questions {
            question.is_open = false;
        }
    }

    /// The comments that nobody has resolved.
    pub fn open_comments(&self) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(|comment| comment.is_open())
    }

    /// The questions that wait for an answer.
    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(|question| question.is_open)
    }
}
