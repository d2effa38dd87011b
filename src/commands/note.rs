//! `note`: adding a note for a package's later holders, its reviewer and its dependents.

use super::shared::{PackageRequest, TransitionResult, open_session, require_text, select_held_package};
use crate::{events::Payload, project::Project, transaction::FetchPolicy, util::Result};

/// The request of `note`.
#[derive(Debug, Clone, Default)]
pub struct NoteRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The note.
    pub text: String,
}

/// Adds the note to the package's history.
pub fn add_note(project: &Project, request: &NoteRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::Cached)?;
    require_text(&request.text, "a note")?;
    let package_id = select_held_package(&mut session, request.subject.package.as_deref(), |_| true)?;
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        if package.state.claim.is_some() || board.is_abandoned() {
            caller.require_valid_token(package)?;
        }
        if caller.has_token(package) && package.lane().is_work() && package.state.is_held_by(&caller.actor) {
            batch.add_holder_annotation(package, Payload::Note, Some(&request.text));
        } else {
            batch.add_annotation(package, Payload::Note, Some(&request.text));
        }
        Ok(())
    })?;
    TransitionResult::from_session(&mut session, package_id)
}
