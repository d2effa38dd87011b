//! `doctor`: finding and repairing the problems of this clone.

use super::shared::open_all_boards;
use crate::{
    doctor::{
        Diagnosis, check_contexts, check_damaged_lines, check_derived_state, check_installation, check_worktrees,
        list_bound_tokens, list_dead_contexts,
    },
    git::require_version,
    merge::find_lost_landings,
    project::{Project, schema},
    util::{Error, ErrorCode, Result, text},
};

/// The request of `doctor`.
#[derive(Debug, Clone, Default)]
pub struct DoctorRequest {
    /// Whether to repair the problems.
    pub should_fix: bool,
}

/// Runs every check. Fails with the problems that remain.
pub fn diagnose_clone(project: &Project, request: &DoctorRequest) -> Result<Diagnosis> {
    require_version()?;
    let mut diagnosis = Diagnosis { should_fix: request.should_fix, ..Diagnosis::default() };
    match schema::require_current_schema(project) {
        Ok(_) => run_checks(project, &mut diagnosis)?,
        Err(error) => diagnosis.problems.push(error.into()),
    }
    let code = match &diagnosis.problems[..] {
        [] => return Ok(diagnosis),
        [problem] => problem.code,
        _ => ErrorCode::NotAcceptable,
    };
    let repairs: String = diagnosis.fixed.iter().map(|repair| format!("{repair}\n")).collect();
    let headline = format!("{repairs}found {}", text::format_count(diagnosis.problems.len(), "problem"));
    Err(Error::from_diagnostics(code, headline, &diagnosis.problems).with_detail("fixed", &diagnosis.fixed))
}

fn run_checks(project: &Project, diagnosis: &mut Diagnosis) -> Result<()> {
    check_installation(project, diagnosis)?;
    check_derived_state(project, diagnosis)?;
    let (mut boards, unreadable_missions) = open_all_boards(project, &mut diagnosis.problems)?;
    for board in &mut boards {
        check_damaged_lines(board, diagnosis);
        diagnosis.problems.extend(find_lost_landings(board)?);
    }
    check_worktrees(project, &boards, diagnosis)?;
    let bound_tokens = list_bound_tokens(project)?;
    let dead_paths =
        list_dead_contexts(project, &boards, &unreadable_missions, &bound_tokens, &mut diagnosis.problems)?;
    check_contexts(&dead_paths, diagnosis)
}
