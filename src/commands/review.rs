//! `review`: starting the review of a submitted commit.

use super::{
    compute_package_diff,
    shared::{
        PackageRequest, WorkspaceResult, find_reviewable_package, find_started_review, open_session,
        resolve_unfinished_missions, run_in_first_mission,
    },
    submit::check_resubmitted_unchanged,
    sync::fetch_shared_missions,
};
use crate::{
    context::{Caller, CommandScope, Context, ContextPurpose},
    events::{Lane, Payload, Submission},
    git::{Checkout, Oid},
    policy::require_clean_checkout,
    project::Project,
    report::{brief, list_package_problems},
    store::{Board, PackageView},
    transaction::{Batch, FetchPolicy, Session, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, Hint, Result},
    worktree::{find_package_checkout, open_review_worktree, prepare_worktree},
};

/// The request of `review`.
#[derive(Debug, Clone, Default)]
pub struct ReviewRequest {
    /// The package. The default is the most urgent one that waits for review.
    pub subject: PackageRequest,
    /// If set, the result has the patch, or a pointer to it if it has more bytes than this.
    pub max_patch_bytes: Option<usize>,
}

/// Moves a package to `in_review`, records the commit that the reviewer is shown, and checks it out.
pub fn review_package(project: &Project, request: &ReviewRequest) -> Result<WorkspaceResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let mut result = review_in_session(&mut session, request.subject.package.as_deref())?;
    if let Some(max_patch_bytes) = request.max_patch_bytes {
        let package = session.board().get_package(result.work_package.id)?;
        let patch = compute_package_diff(package, false)?.render_patch(&project.repo)?;
        let pointer = Hint::new("The patch is too long to include. Read it with", package.command("diff"));
        result.diff = Some(if patch.len() <= max_patch_bytes { patch } else { pointer.to_string() });
    }
    Ok(result)
}

/// Like [`review_package`], in the first mission that has others' work to review, or else the caller's own.
pub fn review_in_any_mission(project: &Project, request: &ReviewRequest) -> Result<WorkspaceResult> {
    let has_work_of_others = |CommandScope { board, caller, .. }: &CommandScope<'_>| {
        find_reviewable_package(board, &caller.actor, false).is_some_and(|package| package.state.submission.is_some())
    };
    let has_any_work = |CommandScope { board, caller, .. }: &CommandScope<'_>| {
        select_package_to_review(board, caller).is_ok_and(|package| package.state.submission.is_some())
    };
    fetch_shared_missions(project, &request.subject.selector)?;
    let scopes = resolve_unfinished_missions(project, &request.subject.selector)?;
    let failure_message = "no package of any mission waits for a review by you";
    run_in_first_mission(&scopes, &[has_work_of_others, has_any_work], failure_message, |selector| {
        review_package(
            project,
            &ReviewRequest { subject: PackageRequest { selector, package: None }, ..request.clone() },
        )
    })
}

pub(super) fn review_in_session(session: &mut Session<'_>, name: Option<&str>) -> Result<WorkspaceResult> {
    let (context, submission) = session.write_events(|board, caller, batch| {
        board.require_active()?;
        let package = match name {
            Some(name) => board.resolve_package(name)?,
            None => select_package_to_review(board, caller)?,
        };
        let submission = record_review(package, batch)?;
        Ok((Context::new(package, &caller.actor, ContextPurpose::Review(submission.commit))?, submission.clone()))
    })?;
    let mut warnings = session.take_warnings();
    let package = session.board().get_package(context.work_package_id)?;
    context.store(package.project())?;
    let checkout = check_out_submission(package, &context, submission.commit, &mut warnings)?;
    build_review_result(package, &context, checkout, &submission, warnings)
}

/// Runs the project's setup in `checkout`, and renders the reviewer's brief.
pub(super) fn build_review_result(
    package: PackageView<'_>,
    context: &Context,
    checkout: Checkout,
    submission: &Submission,
    mut warnings: Vec<Diagnostic>,
) -> Result<WorkspaceResult> {
    // The diff can be reviewed even if the tests cannot run.
    if let Err(error) = prepare_worktree(package.project(), &checkout, &context.wp_code.to_string()) {
        warnings.push(error.into());
    }
    warnings.extend(list_package_problems(package)?);
    warnings.extend(check_resubmitted_unchanged(package));
    let brief = brief::render_reviewer_brief(package, context, &checkout, submission)?;
    Ok(WorkspaceResult {
        // A refresh since the submission has changed the package's base, but not the diff under review.
        base: Some(submission.base.commit),
        commit: Some(submission.commit),
        ..WorkspaceResult::new(package, context, checkout, brief, warnings)
    })
}

fn select_package_to_review<'b>(board: &'b Board<'_>, caller: &Caller) -> Result<PackageView<'b>> {
    caller
        .find_bound_package(board)
        .filter(|package| package.lane().is_awaiting_verdict())
        .or_else(|| find_reviewable_package(board, &caller.actor, false))
        .or_else(|| find_reviewable_package(board, &caller.actor, true))
        .or_else(|| find_started_review(board, &caller.actor))
        .ok_or_else(|| {
            Error::new(ErrorCode::NothingReady, "no package waits for a review by you", board.mission.next_step_hint())
        })
}

pub(super) fn record_review<'b>(package: PackageView<'b>, batch: &mut Batch) -> Result<&'b Submission> {
    if !package.lane().is_review() {
        return Err(package.build_wrong_lane_error("be reviewed"));
    }
    let submission = package.state.submission.as_ref().ok_or_else(|| package.build_missing_submission_diagnostic())?;
    // Fails if this clone lacks the commit.
    package.repo().read_tree_id(submission.commit)?;
    if package.lane() == Lane::ForReview {
        batch.add_transition(package, TransitionDraft::new(Lane::InReview, None).with_submission(Some(submission)))?;
    } else {
        batch.add_annotation(package, Payload::Review(Some(submission.commit)), None);
    }
    Ok(submission)
}

/// Returns the package's own checkout if it has exactly `commit`; otherwise a review worktree.
///
/// A supervised implementer's checkout is bound to a token that cannot give a verdict.
fn check_out_submission(
    package: PackageView<'_>,
    context: &Context,
    commit: Oid,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Checkout> {
    if package.state.attempts.claim_clone_id.is_none()
        && package.repo().find_branch_tip(&context.authoritative_ref)? == Some(commit)
        && let Some(checkout) = find_package_checkout(package)?
        && require_clean_checkout(package, &checkout).is_ok()
    {
        return Ok(checkout);
    }
    let (checkout, saved) = open_review_worktree(package, commit)?;
    if let Some(saved) = saved {
        let message = format!("the review worktree of {} had commits that are on no branch", package.code());
        warnings.push(Diagnostic::new(ErrorCode::UnreviewedCommits, message, saved.describe()));
    }
    context.bind_checkout(&checkout)?;
    Ok(checkout)
}
