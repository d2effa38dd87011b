//! `tasks`: the scaffold of `tasks.md`, the `tasks/` directory, and the brief for the author of the packages.

use super::shared::{PlanningResult, open_session, scaffold_document};
use crate::{
    context::Selector,
    governance::Action,
    mission::TASKS_DIR,
    project::Project,
    transaction::FetchPolicy,
    util::{IoContext, Result, fs},
};

/// Creates the scaffold and the directory unless they exist, and returns the brief.
pub fn scaffold_tasks(project: &Project, selector: &Selector) -> Result<PlanningResult> {
    let session = open_session(project, selector, FetchPolicy::Cached)?;
    let result = scaffold_document(session.board(), Action::Tasks, "tasks.md", &session.caller().actor)?;
    let directory = fs::join_within_root(&result.mission.dir, TASKS_DIR)?;
    std::fs::create_dir_all(&directory).with_path_context("create", &directory)?;
    Ok(result)
}
