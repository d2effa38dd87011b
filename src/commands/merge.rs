//! `merge`: landing the approved packages on the target.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{Notifier, build_landed_item, open_session};
use crate::{
    context::Selector,
    git::Oid,
    merge::{
        MergeOptions, MergeOutcome, abort_merge, drop_stored_resolutions, reconcile_mission, resume_merge, start_merge,
    },
    project::Project,
    report::{build_failed_merge_item, build_paused_merge_item},
    store::{Board, MissionSummary},
    transaction::{FetchPolicy, WriteObserver},
    util::{ErrorCode, Hint, KittyCommand, Result, WpCode},
    worktree::{SavedFiles, get_merge_worktree_path},
};

/// What `merge` does.
#[derive(Debug, Clone)]
pub enum MergeOperation {
    /// Start a merge, or simulate one.
    Start(MergeOptions),
    /// Resume a paused merge.
    Resume,
    /// Discard a paused merge.
    Abort,
    /// Only mark as done the packages that reached the target in another way.
    Reconcile,
    /// Delete the stored resolutions that have this id or resolve this path.
    DropResolution(String),
}

/// The request of `merge`.
#[derive(Debug, Clone)]
pub struct MergeRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The operation.
    pub operation: MergeOperation,
}

/// The result of `merge`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MergeResult {
    /// What happened.
    #[serde(flatten)]
    pub report: MergeReport,
    /// The mission.
    #[serde(skip)]
    pub mission: MissionSummary,
    /// The next command.
    #[serde(skip)]
    pub next: KittyCommand,
    /// After a conflict, the commands that return it to its package.
    #[serde(skip)]
    pub rework_hint: Option<Hint>,
}

/// What `merge` did.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum MergeReport {
    /// Every operation but `--abort` and `--drop-resolution`.
    Outcome(Box<MergeOutcome>),
    /// `--abort`.
    Aborted {
        /// `true`; present only after `--abort`.
        aborted: bool,
        /// Empty.
        landed: Vec<WpCode>,
        /// Null.
        commit: Option<Oid>,
        /// The edits that were moved out of the merge's worktrees.
        saved: Vec<SavedFiles>,
    },
    /// `--drop-resolution`.
    Dropped {
        /// The ids of the deleted resolutions; present only after `--drop-resolution`.
        dropped_resolutions: Vec<String>,
    },
}

/// Runs the requested operation.
pub fn merge_mission(project: &Project, request: &MergeRequest) -> Result<MergeResult> {
    let fetch_policy = match request.operation {
        MergeOperation::Abort | MergeOperation::DropResolution(_) => FetchPolicy::Cached,
        _ => FetchPolicy::FetchFirst,
    };
    let session = &mut open_session(project, &request.selector, fetch_policy)?;
    if !matches!(&request.operation, MergeOperation::Start(options) if options.dry_run) {
        session.caller().require_unsupervised("merge")?;
    }
    // The next conflict replaces the merge workspace, so git must not run in its directories.
    if project.repo.root() == Some(&*get_merge_worktree_path(session.board())?) {
        let selector = Selector { mission: Some(session.board().mission.slug.to_string()), ..request.selector.clone() };
        let request = MergeRequest { selector, operation: request.operation.clone() };
        return merge_mission(&Project::discover(&project.main_worktree_root())?, &request);
    }
    let to_report = |outcome| MergeReport::Outcome(Box::new(outcome));
    let report = match &request.operation {
        MergeOperation::Start(options) => {
            let result = start_merge(session, options.clone());
            to_report(notify_of_merge(session.board(), result)?)
        }
        MergeOperation::Resume => {
            let result = resume_merge(session);
            to_report(notify_of_merge(session.board(), result)?)
        }
        MergeOperation::Reconcile => to_report(reconcile_mission(session)?),
        MergeOperation::DropResolution(name) => {
            MergeReport::Dropped { dropped_resolutions: drop_stored_resolutions(&project.repo, name)? }
        }
        MergeOperation::Abort => {
            MergeReport::Aborted { aborted: true, landed: Vec::new(), commit: None, saved: abort_merge(session)? }
        }
    };
    let mission = &session.board().mission;
    let conflicts = match &report {
        MergeReport::Outcome(outcome) => outcome.get_conflicts(),
        _ => None,
    };
    let next = match &request.operation {
        _ if conflicts.is_some_and(|conflicts| conflicts.workspace.is_some()) => {
            mission.command("merge").flag("resume")
        }
        MergeOperation::Start(options) if options.dry_run || conflicts.is_some() => {
            mission.command("merge").flag_if("ready", options.ready)
        }
        _ => mission.command("next"),
    };
    let first_cause = conflicts.and_then(|conflicts| conflicts.causes.first());
    let rework_hint = first_cause.map(|cause| cause.build_rework_hint(session.board())).transpose()?;
    Ok(MergeResult { report, mission: session.board().to_summary(), next, rework_hint })
}

/// Runs `kitty.notify` for a landing, a pause or a failed check. None of them goes through `Session::write_events`.
fn notify_of_merge(board: &Board<'_>, mut result: Result<MergeOutcome>) -> Result<MergeOutcome> {
    let Some(mut notifier) = Notifier::from_config(board.project) else { return result };
    let item = match &result {
        Ok(outcome) if outcome.dry_run => None,
        Ok(outcome) if outcome.get_conflicts().is_some() => build_paused_merge_item(board),
        Ok(outcome) if !outcome.landed.is_empty() => build_landed_item(board),
        // The error to report is that of the merge.
        Err(error) if error.code() == ErrorCode::VerifyFailed => build_failed_merge_item(board).ok().flatten(),
        _ => None,
    };
    if let Some(item) = item {
        notifier.add_item(item);
    }
    if let Ok(outcome) = &mut result {
        outcome.warnings.extend(notifier.flush());
    }
    result
}
