//! The arguments of each tool, and the request that they stand for. The doc comments of the fields reach the agent.

use std::{num::NonZeroU32, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{ToolCall, build_package_request, build_selector, define_arguments, ignore_blank};
use crate::{
    commands::{
        ApproveRequest, CheckRequest, CommentAddRequest, CommentResolveRequest, CommitRequest, FinalizeRequest,
        ImplementRequest, MergeOperation, MergeRequest, NextRequest, NoteRequest, OwnRequest, QuestionRequest,
        QuickRequest, RefreshRequest, RejectRequest, ReviewRequest, SpecifyRequest, StatusRequest, SubmitRequest,
        SubtaskRequest, UndoRequest, add_comment, add_note, answer_question, approve_package, ask_question,
        change_ownership, commit_package, finalize_plan, finish_subtasks, get_next_step, get_status, implement_package,
        list_comments, merge_mission, refresh_package, reject_package, resolve_comment, review_package, run_check,
        scaffold_plan, scaffold_tasks, specify_mission, start_quick_mission, submit_package, undo_landing,
        withdraw_approval,
    },
    context::Selector,
    merge::MergeOptions,
    project::Project,
    util::Result,
};

/// The longest wait, which keeps a call within the minute that clients allow.
pub const MAX_WAIT_SECONDS: u64 = 50;
/// A longer patch would displace the reviewer's other context.
const MAX_PATCH_BYTES: usize = 60_000;

define_arguments!(NextCall {
    /// If there is nothing to do yet, wait up to this long (at most 50).
    wait_seconds: Option<u64>,
    /// Choose among all unfinished missions.
    #[serde(default)]
    any_mission: bool,
});

impl ToolCall for NextCall {
    fn run(self, project: &Project) -> Result<Value> {
        let timeout = Duration::from_secs(self.wait_seconds.unwrap_or(0).min(MAX_WAIT_SECONDS));
        let request = NextRequest {
            selector: self.to_selector()?,
            is_any_mission: self.any_mission,
            should_wait: !timeout.is_zero(),
            timeout: Some(timeout),
        };
        Ok(json!(get_next_step(project, &request)?))
    }
}

define_arguments!(StatusCall {
    /// Report every mission.
    #[serde(default)]
    all: bool,
});

impl ToolCall for StatusCall {
    fn run(self, project: &Project) -> Result<Value> {
        let request =
            StatusRequest { selector: self.to_selector()?, is_overview: self.all, ..StatusRequest::default() };
        Ok(json!(get_status(project, &request)?))
    }
}

define_arguments!(SpecifyCall {
    /// A few words that name the feature.
    name: String,
    /// software-dev (the default), research or documentation.
    mission_type: Option<String>,
});

impl ToolCall for SpecifyCall {
    fn run(self, project: &Project) -> Result<Value> {
        let request = SpecifyRequest {
            selector: self.to_selector()?,
            name: self.name,
            mission_type: self.mission_type,
            ..SpecifyRequest::default()
        };
        Ok(json!(specify_mission(project, &request)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum PlanningPhase {
    Plan,
    Tasks,
    Finalize,
}

define_arguments!(PlanCall {
    /// Each step needs the files of the previous one.
    step: PlanningPhase,
});

impl ToolCall for PlanCall {
    fn run(self, project: &Project) -> Result<Value> {
        let selector = self.to_selector()?;
        Ok(match self.step {
            PlanningPhase::Plan => json!(scaffold_plan(project, &selector)?),
            PlanningPhase::Tasks => json!(scaffold_tasks(project, &selector)?),
            PlanningPhase::Finalize => json!(finalize_plan(project, &FinalizeRequest { selector, message: None })?),
        })
    }
}

define_arguments!(QuickCall {
    /// What is to be done, in one line.
    title: String,
    /// The paths or globs that it modifies, relative to the repository root.
    own: Vec<String>,
});

impl ToolCall for QuickCall {
    fn run(self, project: &Project) -> Result<Value> {
        let request = QuickRequest {
            message: None,
            selector: self.to_selector()?,
            title: self.title,
            owned_files: self.own,
            ..QuickRequest::default()
        };
        Ok(json!(start_quick_mission(project, &request)?))
    }
}

define_arguments!(ImplementCall {
    /// Such as WP01. The default is rework first, then the next ready package.
    package: Option<String>,
    /// Takes the package from a holder who is gone, for this reason.
    takeover_reason: Option<String>,
});

impl ToolCall for ImplementCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        let request =
            ImplementRequest { subject, is_in_place: false, takeover_reason: ignore_blank(&self.takeover_reason) };
        Ok(json!(implement_package(project, &request)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum UpdateAction {
    Commit,
    Own,
    Subtask,
    Note,
    Refresh,
}

define_arguments!(UpdateCall {
    action: UpdateAction,
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// The commit message, the reason for own, or the note.
    #[serde(default)]
    text: String,
    /// The paths for own, the subtasks that are done, such as T001, or approved packages to refresh with.
    #[serde(default)]
    items: Vec<String>,
});

impl ToolCall for UpdateCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        Ok(match self.action {
            UpdateAction::Commit => json!(commit_package(project, &CommitRequest { subject, message: self.text })?),
            UpdateAction::Own => {
                let request = OwnRequest { subject, patterns: self.items, reason: Some(self.text), is_release: false };
                json!(change_ownership(project, &request)?)
            }
            UpdateAction::Subtask => json!(finish_subtasks(project, &SubtaskRequest { subject, ids: self.items })?),
            UpdateAction::Note => json!(add_note(project, &NoteRequest { subject, text: self.text })?),
            UpdateAction::Refresh => {
                json!(refresh_package(project, &RefreshRequest { subject, partners: self.items })?)
            }
        })
    }
}

define_arguments!(CheckCall {
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// Check the merge of all approved packages instead.
    #[serde(default)]
    merged: bool,
    /// Ignore a cached result.
    #[serde(default)]
    no_cache: bool,
});

impl ToolCall for CheckCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        Ok(json!(run_check(project, &CheckRequest { subject, is_merged: self.merged, ignores_cache: self.no_cache })?))
    }
}

define_arguments!(SubmitCall {
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// Mark every open subtask as done.
    #[serde(default)]
    subtasks_done: bool,
    /// Submit a package that changes no file.
    #[serde(default)]
    allow_empty: bool,
});

impl ToolCall for SubmitCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        Ok(json!(submit_package(
            project,
            &SubmitRequest { subject, finishes_subtasks: self.subtasks_done, allows_empty: self.allow_empty }
        )?))
    }
}

define_arguments!(ReviewCall {
    /// Such as WP01. The default is a package that waits for review.
    package: Option<String>,
});

impl ToolCall for ReviewCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        Ok(json!(review_package(project, &ReviewRequest { subject, max_patch_bytes: Some(MAX_PATCH_BYTES) })?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Decision {
    Approve,
    Reject,
    Withdraw,
}

define_arguments!(VerdictCall {
    decision: Decision,
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// What must change, for reject, unless comments say it; an optional note for approve.
    reason: Option<String>,
    /// The commit that you reviewed.
    commit: Option<String>,
});

impl ToolCall for VerdictCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        let commit = ignore_blank(&self.commit).as_deref().map(str::parse).transpose()?;
        Ok(json!(match self.decision {
            Decision::Approve => approve_package(project, &ApproveRequest { subject, reason: self.reason, commit })?,
            Decision::Withdraw => withdraw_approval(project, &ApproveRequest { subject, reason: self.reason, commit })?,
            Decision::Reject =>
                reject_package(project, &RejectRequest { subject, reason: self.reason.unwrap_or_default(), commit })?,
        }))
    }
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum MergeAction {
    Land,
    DryRun,
    Resume,
    Abort,
    Undo,
}

define_arguments!(MergeCall {
    /// resume and abort are for a paused merge. undo reverses the last landing.
    action: MergeAction,
    /// Land the approved packages, and leave the others unfinished.
    #[serde(default)]
    ready: bool,
});

impl ToolCall for MergeCall {
    fn run(self, project: &Project) -> Result<Value> {
        let operation = match self.action {
            MergeAction::Land | MergeAction::DryRun => MergeOperation::Start(MergeOptions {
                ready: self.ready,
                dry_run: self.action == MergeAction::DryRun,
                ..MergeOptions::default()
            }),
            MergeAction::Resume => MergeOperation::Resume,
            MergeAction::Abort => MergeOperation::Abort,
            MergeAction::Undo => {
                let request = UndoRequest { selector: self.to_selector()?, is_dry_run: false };
                return Ok(json!(undo_landing(project, &request)?));
            }
        };
        Ok(json!(merge_mission(project, &MergeRequest { selector: self.to_selector()?, operation })?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum CommentAction {
    Add,
    List,
    Resolve,
}

define_arguments!(CommentCall {
    action: CommentAction,
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// The comment; for resolve, a reply if you disagree.
    text: Option<String>,
    /// For add: the file, relative to the repository root.
    #[serde(default)]
    path: String,
    /// For add: the line in the reviewed commit.
    line: Option<u32>,
    /// For add: the commit that you reviewed.
    commit: Option<String>,
    /// For resolve: the comment's id.
    #[serde(default)]
    id: String,
});

impl ToolCall for CommentCall {
    fn run(self, project: &Project) -> Result<Value> {
        let subject = build_package_request(self.to_selector()?, &self.package);
        let text = ignore_blank(&self.text);
        Ok(json!(match self.action {
            CommentAction::Add => {
                let commit = ignore_blank(&self.commit).as_deref().map(str::parse).transpose()?;
                let line = self.line.and_then(NonZeroU32::new);
                add_comment(
                    project,
                    &CommentAddRequest { subject, commit, path: self.path, line, text: text.unwrap_or_default() },
                )?
            }
            CommentAction::List => list_comments(project, &subject)?,
            CommentAction::Resolve => {
                resolve_comment(
                    project,
                    &CommentResolveRequest { selector: subject.selector, id: self.id, reply: text },
                )?
            }
        }))
    }
}

#[derive(Deserialize, JsonSchema, Default)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum QuestionAction {
    #[default]
    Ask,
    Answer,
}

define_arguments!(QuestionCall {
    /// The default is ask.
    #[serde(default)]
    action: QuestionAction,
    /// Such as WP01, unless `context` names it.
    package: Option<String>,
    /// The question, or the answer.
    text: String,
});

impl ToolCall for QuestionCall {
    fn run(self, project: &Project) -> Result<Value> {
        let request =
            QuestionRequest { subject: build_package_request(self.to_selector()?, &self.package), text: self.text };
        Ok(json!(match self.action {
            QuestionAction::Ask => ask_question(project, &request)?,
            QuestionAction::Answer => answer_question(project, &request)?,
        }))
    }
}
