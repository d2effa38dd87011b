//! `approve`: approving the submitted commit, which is then all that can land.

use super::check::require_passed_check;
use super::shared::{
    PackageRequest, TransitionResult, open_session, require_current_review, select_package_with_warnings,
    select_review_package,
};
use crate::{
    events::{Actor, Lane},
    git::OidPrefix,
    project::Project,
    store::PackageView,
    transaction::{FetchPolicy, Session, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, Hint, Result, text},
};

/// The request of `approve`.
#[derive(Debug, Clone, Default)]
pub struct ApproveRequest {
    /// The package.
    pub subject: PackageRequest,
    /// A comment for the log.
    pub reason: Option<String>,
    /// The commit that was reviewed. The default is the one that the actor was last shown.
    pub commit: Option<OidPrefix>,
}

/// Moves the package to `approved`.
pub fn approve_package(project: &Project, request: &ApproveRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    approve_in_session(
        &mut session,
        request.subject.package.as_deref(),
        request.reason.as_deref(),
        request.commit.as_ref(),
    )
}

pub(super) fn approve_in_session(
    session: &mut Session<'_>,
    name: Option<&str>,
    reason: Option<&str>,
    commit: Option<&OidPrefix>,
) -> Result<TransitionResult> {
    let package_id = select_review_package(session, name)?;
    let initial_commit = session.board().get_package(package_id)?.state.submitted_commit();
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        board.require_active()?;
        if !package.lane().is_awaiting_verdict() {
            return Err(package.build_wrong_lane_error("be approved"));
        }
        let submission =
            package.state.submission.as_ref().ok_or_else(|| package.build_missing_submission_diagnostic())?;
        require_current_review(package, caller, commit, initial_commit)?;
        require_independent_reviewer(package, &caller.actor)?;
        require_passed_check(package)?;
        let draft = TransitionDraft::new(Lane::Approved, reason).with_submission(Some(submission));
        batch.add_transition(package, TransitionDraft { acknowledges_plan: true, ..draft })
    })?;
    session.warnings.extend(check_open_comments(session.scope.board.get_package(package_id)?));
    TransitionResult::from_session(session, package_id)
}

/// Moves an approved package back to `for_review`, with the same submission.
pub fn withdraw_approval(project: &Project, request: &ApproveRequest) -> Result<TransitionResult> {
    let session = &mut open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    session.caller().require_unsupervised("withdraw an approval")?;
    let is_approved = |package: PackageView<'_>| package.lane() == Lane::Approved;
    let package_id =
        select_package_with_warnings(session, request.subject.package.as_deref(), "is approved", is_approved)?;
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        board.require_active()?;
        if !is_approved(package) {
            return Err(package.build_wrong_lane_error("have its approval withdrawn"));
        }
        if request.commit.is_some() {
            require_current_review(package, caller, request.commit.as_ref(), None)?;
        }
        let reason = request.reason.as_deref().unwrap_or("The approval is withdrawn");
        let draft = TransitionDraft::new(Lane::ForReview, Some(reason));
        batch.add_transition(package, draft.with_submission(package.state.submission.as_ref()))
    })?;
    TransitionResult::from_session(session, package_id)
}

fn require_independent_reviewer(package: PackageView<'_>, actor: &Actor) -> Result<()> {
    if package.mission().settings.independent_review && package.state.has_author(actor) {
        let message = format!("{actor} is an author of {}, and review.independent is set", package.code());
        let review = package.command("review").option("agent", "reviewer");
        return Err(Error::new(
            ErrorCode::SelfApproval,
            message,
            Hint::new("Another agent or person must review it, under their own name", review),
        ));
    }
    Ok(())
}

fn check_open_comments(package: PackageView<'_>) -> Option<Diagnostic> {
    let comment_count = package.state.discussion.open_comments().count();
    if comment_count == 0 {
        return None;
    }
    let message = format!("{} is approved with {}", package.code(), text::format_count(comment_count, "open comment"));
    let hint = Hint::new("If they must be addressed before it lands", package.command("reject"));
    Some(Diagnostic::new(ErrorCode::CommentsOpen, message, hint))
}
