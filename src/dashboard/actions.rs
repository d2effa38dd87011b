//! The writes that the page can request. Each is one call into `commands`, as the git user.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::responses::to_json_string;
use crate::{
    commands::{
        ApproveRequest, CommentAddRequest, CommentResolveRequest, MergeOperation, MergeRequest, PackageRequest,
        QuestionRequest, RejectRequest, add_comment, answer_question, approve_package, merge_mission, reject_package,
        resolve_comment, stop_run,
    },
    context::Selector,
    git::{Oid, OidPrefix},
    merge::MergeOptions,
    project::Project,
    util::{Result, Slug},
};

/// The body of a write request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Action {
    mission: Slug,
    package: Option<String>,
    operation: Operation,
}

/// A verdict or a comment must name the commit that the page shows.
#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "snake_case", deny_unknown_fields)]
enum Operation {
    Approve {
        commit: Oid,
        text: String,
    },
    Reject {
        commit: Oid,
        text: String,
    },
    /// `path` is looked up in the commit's tree, never on disk.
    Comment {
        commit: Oid,
        path: String,
        line: Option<NonZeroU32>,
        text: String,
    },
    Resolve {
        id: String,
        text: String,
    },
    Answer {
        text: String,
    },
    Merge {},
    Stop {},
}

/// Returns the JSON of the command's result.
pub fn perform_action(project: &Project, Action { mission, package, operation }: Action) -> Result<String> {
    let git_user = Selector::default().resolve_actor(project, None);
    let selector = Selector { mission: Some(mission.to_string()), actor: Some(git_user), ..Selector::default() };
    let subject = PackageRequest { selector, package };
    let to_prefix = |commit: Oid| commit.to_string().parse::<OidPrefix>().map(Some);
    let to_optional = |text: String| Some(text).filter(|text| !text.trim().is_empty());
    match operation {
        Operation::Approve { commit, text } => {
            let request = ApproveRequest { subject, reason: to_optional(text), commit: to_prefix(commit)? };
            approve_package(project, &request).map(to_json_string)
        }
        Operation::Reject { commit, text } => {
            let request = RejectRequest { subject, reason: text, commit: to_prefix(commit)? };
            reject_package(project, &request).map(to_json_string)
        }
        Operation::Comment { commit, path, line, text } => {
            let request = CommentAddRequest { subject, commit: to_prefix(commit)?, path, line, text };
            add_comment(project, &request).map(to_json_string)
        }
        Operation::Resolve { id, text } => {
            let request = CommentResolveRequest { selector: subject.selector, id, reply: to_optional(text) };
            resolve_comment(project, &request).map(to_json_string)
        }
        Operation::Answer { text } => answer_question(project, &QuestionRequest { subject, text }).map(to_json_string),
        Operation::Merge {} => {
            let operation = MergeOperation::Start(MergeOptions::default());
            merge_mission(project, &MergeRequest { selector: subject.selector, operation }).map(to_json_string)
        }
        Operation::Stop {} => stop_run(project, &subject).map(to_json_string),
    }
}
