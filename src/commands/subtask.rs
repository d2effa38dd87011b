//! `subtask done`: marking subtasks as done.

use super::shared::{PackageRequest, TransitionResult, open_session, select_held_package};
use crate::{
    events::Payload,
    project::Project,
    store::PackageView,
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Result, text},
};

/// The request of `subtask done`.
#[derive(Debug, Clone, Default)]
pub struct SubtaskRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The subtask ids. Each item may have several, separated by commas.
    pub ids: Vec<String>,
}

/// Marks the subtasks as done.
pub fn finish_subtasks(project: &Project, request: &SubtaskRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::Cached)?;
    let inputs: Vec<_> =
        request.ids.iter().flat_map(|ids| ids.split(',')).map(str::trim).filter(|id| !id.is_empty()).collect();
    let has_any_subtask = |package: PackageView<'_>| inputs.iter().any(|input| find_subtask(package, input).is_some());
    let package_id = select_held_package(&mut session, request.subject.package.as_deref(), has_any_subtask)?;
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        caller.require_holder(package)?;
        if !package.lane().is_work() {
            return Err(package.build_wrong_lane_error("have subtasks marked as done"));
        }
        let ids = inputs
            .iter()
            .map(|input| find_subtask(package, input).ok_or_else(|| build_unknown_subtask_error(package, input)));
        batch.add_holder_annotation(package, Payload::Subtasks(ids.collect::<Result<_>>()?), None);
        Ok(())
    })?;
    TransitionResult::from_session(&mut session, package_id)
}

/// Drops letter case and leading zeros, so that `t1` equals `T001`.
fn normalize_subtask_id(id: &str) -> String {
    let (letters, number) = id.split_at(id.find(|c: char| c.is_ascii_digit()).unwrap_or(id.len()));
    format!("{letters}{}", number.trim_start_matches('0')).to_lowercase()
}

fn find_subtask(package: PackageView<'_>, input: &str) -> Option<String> {
    package
        .definition
        .subtask_ids()
        .find(|id| normalize_subtask_id(id) == normalize_subtask_id(input))
        .map(String::from)
}

fn build_unknown_subtask_error(package: PackageView<'_>, input: &str) -> Error {
    let ids = text::format_truncated_list(package.definition.subtask_ids());
    let hint = format!("Its subtasks are: {}.", if ids.is_empty() { "none" } else { &ids });
    Error::new(ErrorCode::UnknownSubtask, format!("{} has no subtask {input}", package.code()), hint)
}
