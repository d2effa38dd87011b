//! `reopen`: returning a done or canceled package to `planned`.

use super::shared::{TransitionResult, open_session};
use crate::{
    context::Selector,
    events::{Lane, Payload},
    policy::require_no_ownership_conflict,
    project::Project,
    store::PackageView,
    transaction::{FetchPolicy, TransitionDraft},
    util::Result,
};

/// The request of `reopen`.
#[derive(Debug, Clone, Default)]
pub struct ReopenRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The package's label or id.
    pub package: String,
    /// The reason, which the next holder sees.
    pub reason: String,
}

/// Reopens the package, and resumes its mission if that is abandoned.
pub fn reopen_package(project: &Project, request: &ReopenRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.selector, FetchPolicy::FetchFirst)?;
    let package_id = session.write_events(|board, _, batch| {
        let package = board.resolve_package(&request.package)?;
        if !package.lane().is_finished() {
            return Err(package.build_wrong_lane_error("be reopened"));
        }
        require_files_available(package)?;
        batch.add_transition(package, TransitionDraft::new(Lane::Planned, Some(&request.reason)))?;
        if board.is_abandoned() {
            batch.add_mission_event(board, Payload::Resume, Some(&request.reason));
        }
        Ok(package.id())
    })?;
    TransitionResult::from_session(&mut session, package_id)
}

/// Fails if another package acquired the files of `package` while it was finished.
pub(super) fn require_files_available(package: PackageView<'_>) -> Result<()> {
    if package.definition.is_ownership_guessed {
        return Ok(());
    }
    require_no_ownership_conflict(package, package.compile_patterns())
}
