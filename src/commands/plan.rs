//! `plan`: the scaffold of `plan.md`, and the brief for its author.

use super::shared::{PlanningResult, open_session, scaffold_document};
use crate::{context::Selector, governance::Action, project::Project, transaction::FetchPolicy, util::Result};

/// Writes the scaffold unless the file exists, and returns the brief.
pub fn scaffold_plan(project: &Project, selector: &Selector) -> Result<PlanningResult> {
    let session = open_session(project, selector, FetchPolicy::Cached)?;
    scaffold_document(session.board(), Action::Plan, "plan.md", &session.caller().actor)
}
