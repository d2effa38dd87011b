//! `reject`: returning a package for rework, with feedback.

use super::shared::{PackageRequest, TransitionResult, open_session, require_current_review, select_review_package};
use crate::{
    events::Lane,
    git::OidPrefix,
    project::Project,
    store::PackageView,
    transaction::{Batch, FetchPolicy, Session, TransitionDraft},
    util::{Error, ErrorCode, Hint, PackageId, Result, text},
};

/// The request of `reject`.
#[derive(Debug, Clone, Default)]
pub struct RejectRequest {
    /// The package.
    pub subject: PackageRequest,
    /// What must change. It may be empty if the package has open comments.
    pub reason: String,
    /// The commit that was reviewed. The default is the one that the actor was last shown.
    pub commit: Option<OidPrefix>,
}

/// Moves the package to `in_progress`. Its holder may resume it, or anyone may claim it.
pub fn reject_package(project: &Project, request: &RejectRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let package_id = select_review_package(&mut session, request.subject.package.as_deref())?;
    record_rejection(&mut session, package_id, Lane::InProgress, Some(&request.reason), request.commit.as_ref())
}

/// Moves a package from a review lane to `lane`.
pub(super) fn record_rejection(
    session: &mut Session<'_>,
    package_id: PackageId,
    lane: Lane,
    reason: Option<&str>,
    stated_commit: Option<&OidPrefix>,
) -> Result<TransitionResult> {
    let initial_commit = session.board().get_package(package_id)?.state.submitted_commit();
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        board.require_active()?;
        if !package.lane().is_review() {
            return Err(package.build_wrong_lane_error("be rejected"));
        }
        require_current_review(package, caller, stated_commit, initial_commit)?;
        add_rejection(package, lane, reason, batch)
    })?;
    TransitionResult::from_session(session, package_id)
}

/// Adds the rejection of the submitted commit to `batch`.
pub(super) fn add_rejection(
    package: PackageView<'_>,
    lane: Lane,
    reason: Option<&str>,
    batch: &mut Batch,
) -> Result<()> {
    let commit = package.state.submitted_commit();
    let review_ref = Some(commit.map_or("no commit".into(), |commit| commit.to_string()));
    let comment_summary = summarize_open_comments(package);
    let reason = reason.filter(|reason| !reason.trim().is_empty()).or(comment_summary.as_deref());
    if reason.is_none() {
        let hint =
            Hint::new("Say what must change, or add a comment first", package.build_reject_command("What must change"));
        return Err(Error::new(
            ErrorCode::ReasonRequired,
            format!("rejecting {} requires a reason", package.code()),
            hint,
        ));
    }
    batch.add_transition(package, TransitionDraft { commit, review_ref, ..TransitionDraft::new(lane, reason) })
}

fn summarize_open_comments(package: PackageView<'_>) -> Option<String> {
    let locations: Vec<_> = package.state.discussion.open_comments().map(|comment| &comment.location).collect();
    (!locations.is_empty()).then(|| format!("See the comments on {}", text::format_truncated_list(locations)))
}
