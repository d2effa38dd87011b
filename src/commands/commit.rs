//! The MCP action `commit`, for a holder whose sandbox cannot write the git directory.

use super::shared::{PackageRequest, TransitionResult, open_session, require_text, select_package_with_warnings};
use crate::{
    policy::{PathAccess, PathPolicy},
    project::{CommitMessage, Project},
    transaction::FetchPolicy,
    util::Result,
    worktree::{build_no_workspace_error, find_package_checkout, is_in_place_checkout},
};

/// The request of `commit`.
#[derive(Debug, Clone, Default)]
pub struct CommitRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The commit message.
    pub message: String,
}

/// Commits the package's changes with `git commit`, so the hooks run.
pub fn commit_package(project: &Project, request: &CommitRequest) -> Result<TransitionResult> {
    require_text(&request.message, "the commit message")?;
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let name = request.subject.package.as_deref();
    let package_id = select_package_with_warnings(&mut session, name, "is claimed or in_progress", |package| {
        package.lane().is_work()
    })?;
    let package = session.board().get_package(package_id)?;
    session.caller().require_holder(package)?;
    let checkout = find_package_checkout(package)?.ok_or_else(|| build_no_workspace_error(package))?;
    let message = CommitMessage { custom_text: Some(request.message.clone()), ..CommitMessage::default() };
    let message = message.render(&project.repo, &package.mission().settings)?;
    let commit = if is_in_place_checkout(project, &checkout)? && checkout.read_merge_heads()?.is_empty() {
        let paths = PathPolicy::new(package)
            .filter_paths(&checkout.list_dirty_paths(&[])?, &[PathAccess::Owned, PathAccess::Shared])?;
        checkout.commit_paths(&paths, &message)?
    } else {
        checkout.commit_all(&message)?
    };
    Ok(TransitionResult { commit: Some(commit), ..TransitionResult::from_session(&mut session, package_id)? })
}
