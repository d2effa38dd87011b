//! `move`: any transition of the lane table, under the guards of the command that usually makes it.

use super::{
    approve::approve_in_session,
    reject::record_rejection,
    reopen::require_files_available,
    review::review_in_session,
    shared::{PackageRequest, TransitionResult, claim_package, open_session},
    submit::{SubmitRequest, submit_in_session},
};
use crate::{
    context::{Caller, Context, Selector},
    events::{Lane, Submission},
    git::Oid,
    merge::find_landing_commit,
    policy::{pin_submission, read_branch_submission},
    project::Project,
    store::PackageView,
    transaction::{Batch, FetchPolicy, TransitionDraft},
    util::{Error, ErrorCode, Hint, Result},
    worktree::{build_no_workspace_error, find_package_checkout},
};

/// The request of `move`.
#[derive(Debug, Clone, Default)]
pub struct MoveRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The package's label or id.
    pub package: String,
    /// The new lane.
    pub to: Lane,
    /// The reason.
    pub reason: Option<String>,
    /// Whether to bypass the lane table and the guards. The event records it.
    pub is_forced: bool,
}

/// Moves the package to another lane.
pub fn move_package(project: &Project, request: &MoveRequest) -> Result<TransitionResult> {
    let session = &mut open_session(project, &request.selector, FetchPolicy::FetchFirst)?;
    let package = session.board().resolve_package(&request.package)?;
    let package_id = package.id();
    let from = package.lane();
    let name = Some(request.package.as_str());
    let reason = request.reason.as_deref();
    let submission = select_submission(package, request)?;
    if !request.is_forced {
        package.require_transition(from, request.to)?;
        match request.to {
            _ if from == Lane::Blocked => {}
            Lane::ForReview if from != Lane::InReview || has_unsubmitted_commit(package)? => {
                let subject = PackageRequest { package: Some(request.package.clone()), ..PackageRequest::default() };
                return submit_in_session(session, &SubmitRequest { subject, ..SubmitRequest::default() });
            }
            Lane::InReview => {
                review_in_session(session, name)?;
                return TransitionResult::from_session(session, package_id);
            }
            Lane::Approved => return approve_in_session(session, name, reason, None),
            Lane::InProgress | Lane::Planned if from.is_review() => {
                return record_rejection(session, package_id, request.to, reason, None);
            }
            _ => {}
        }
    }
    let draft = TransitionDraft {
        is_forced: request.is_forced,
        ..TransitionDraft::new(request.to, reason).with_submission(submission.as_ref())
    };
    let context = session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        board.require_active()?;
        if package.lane() != from {
            let message =
                format!("{} changed concurrently: expected lane {from}, found {}", package.code(), package.lane());
            return Err(Error::new(
                ErrorCode::IllegalTransition,
                message,
                Hint::new("Its next step is", package.get_next_action()),
            ));
        }
        add_move(package, caller, draft.clone(), batch)
    })?;
    let mut result = TransitionResult::from_session(session, package_id)?;
    if let Some(context) = context {
        result.context = Some(context.token);
        result.next = context.command("implement");
    }
    Ok(result)
}

/// Selects the submission that a move to a review lane names: the existing one, or if forced the branch's tip.
fn select_submission(package: PackageView<'_>, request: &MoveRequest) -> Result<Option<Submission>> {
    if !request.to.is_review() {
        return Ok(None);
    }
    let last_lane = package.state.last_active_lane;
    if (last_lane.is_review() || last_lane == Lane::Done) && package.state.submission.is_some() {
        return Ok(package.state.submission.clone());
    }
    if !request.is_forced {
        return Ok(None);
    }
    let submission = read_branch_submission(package)?;
    if let Some(submission) = &submission {
        pin_submission(package.repo(), submission)?;
    }
    Ok(submission)
}

fn has_unsubmitted_commit(package: PackageView<'_>) -> Result<bool> {
    let tip = package.repo().find_branch_tip(&package.get_branch()?)?;
    Ok(tip.is_some() && tip != package.state.submitted_commit())
}

/// Adds a move that no other command makes. Returns the context if it is a claim.
fn add_move(
    package: PackageView<'_>,
    caller: &Caller,
    draft: TransitionDraft<'_>,
    batch: &mut Batch,
) -> Result<Option<Context>> {
    match (package.lane(), draft.to) {
        _ if draft.is_forced => batch.add_transition(package, draft)?,
        (Lane::Planned, Lane::Claimed) => return claim_package(package, caller, None, None, batch).map(Some),
        (Lane::Approved, Lane::Done) => batch.add_landing(package, require_landing_commit(package)?, draft.reason),
        (Lane::Claimed, Lane::InProgress) if find_package_checkout(package)?.is_none() => {
            return Err(build_no_workspace_error(package));
        }
        (from, _) => {
            if from.is_work() {
                caller.require_valid_token(package)?;
            }
            if from.is_finished() {
                require_files_available(package)?;
            }
            batch.add_transition(package, draft)?;
        }
    }
    Ok(None)
}

fn require_landing_commit(package: PackageView<'_>) -> Result<Oid> {
    find_landing_commit(package)?.ok_or_else(|| {
        let mission = package.mission();
        let message = format!("{} is not done: {} lacks its changes", package.code(), mission.target);
        Error::new(ErrorCode::IllegalTransition, message, Hint::new("Land it", mission.command("merge").flag("ready")))
    })
}
