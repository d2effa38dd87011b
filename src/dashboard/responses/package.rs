//! One package: its text, its discussion and its history.

use serde::Serialize;

use super::history::{HistoryEntry, list_package_history};
use crate::{
    commands::{CommentReport, select_shown_submission},
    dashboard::markdown::render_markdown,
    events::{Comment, Feedback},
    git::{Branch, Oid},
    store::PackageView,
    util::{KittyCommand, Result},
};

#[derive(Serialize)]
pub struct PackageResponse {
    file: String,
    html: String,
    branch: Option<Branch>,
    /// The commit that a diff would show now.
    pub commit: Option<Oid>,
    pub rejected_commit: Option<Oid>,
    command: KittyCommand,
    owned_files: Vec<OwnedPattern>,
    subtasks: Vec<SubtaskStatus>,
    history: Vec<HistoryEntry>,
    feedback: Vec<Message>,
    open_questions: Vec<Message>,
    comments: Vec<QuotedComment>,
}

#[derive(Serialize)]
struct OwnedPattern {
    pattern: String,
    /// The reason given to `own`, if the pattern is not in the plan.
    reason: Option<String>,
}

#[derive(Serialize)]
struct SubtaskStatus {
    id: String,
    done: bool,
}

#[derive(Serialize)]
struct Message {
    author: String,
    text: String,
}

impl From<&Feedback> for Message {
    fn from(feedback: &Feedback) -> Self {
        Self { author: feedback.actor.to_string(), text: feedback.text.clone() }
    }
}

#[derive(Serialize)]
struct QuotedComment {
    #[serde(flatten)]
    report: CommentReport,
    /// The line that it is about, if this clone has the commit.
    code: Option<String>,
}

fn quote_comment(package: PackageView<'_>, comment: &Comment) -> QuotedComment {
    let location = &comment.location;
    let read_line = || {
        let index = location.line?.get() as usize - 1;
        package.repo().read_lines(location.commit, &location.path).ok()?.into_iter().nth(index)
    };
    QuotedComment { report: CommentReport::new(package, comment), code: read_line() }
}

pub fn get_package(package: PackageView<'_>) -> Result<PackageResponse> {
    let state = package.state;
    let open_subtasks = package.list_open_subtasks();
    let describe_pattern = |pattern: String| {
        let acquisition = state.acquired_patterns.iter().find(|(acquired_pattern, _)| *acquired_pattern == pattern);
        OwnedPattern { reason: acquisition.map(|(_, feedback)| feedback.text.clone()), pattern }
    };
    // A package that was never started has no diff, and one whose branch was deleted has none any more.
    let submission = state.base.as_ref().and_then(|_| select_shown_submission(package).ok());
    Ok(PackageResponse {
        file: package.mission().file_path(&package.definition.file),
        html: render_markdown(&package.mission().read_package_body(package.repo(), package.definition)?),
        branch: state.branch.clone(),
        commit: submission.map(|submission| submission.commit),
        rejected_commit: state.rejected_submission.as_ref().map(|submission| submission.commit),
        command: package.get_next_action(),
        owned_files: package.list_owned_files().into_iter().map(describe_pattern).collect(),
        subtasks: package
            .definition
            .subtask_ids()
            .map(|id| SubtaskStatus { id: id.into(), done: !open_subtasks.contains(&id) })
            .collect(),
        history: list_package_history(package),
        feedback: state.feedback.iter().map(Message::from).collect(),
        open_questions: state.discussion.open_questions().map(|question| Message::from(&question.message)).collect(),
        comments: state.discussion.comments.iter().map(|comment| quote_comment(package, comment)).collect(),
    })
}
