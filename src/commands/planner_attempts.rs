//! What a supervisor does before and after a planner's attempt.

use std::path::PathBuf;

use super::shared::{find_planning_root, scaffold_document};
use crate::{
    events::{Actor, Attempt, AttemptOutcome, Payload},
    governance::Action,
    policy::plan_checks::check_plan,
    project::FileSource,
    store::Board,
    transaction::Session,
    util::{Diagnostic, Result},
};

/// Writes the scaffolds of all planning steps. Returns the root of their checkout, and their briefs as one text.
pub fn scaffold_planning_steps(board: &Board<'_>, actor: &Actor) -> Result<(PathBuf, String)> {
    let mut briefs = Vec::new();
    for (action, file_name) in [(Action::Specify, "spec.md"), (Action::Plan, "plan.md"), (Action::Tasks, "tasks.md")] {
        briefs.push(scaffold_document(board, action, file_name, actor)?.brief);
    }
    Ok((find_planning_root(board)?, briefs.join("\n")))
}

/// Lists the errors that `finalize` would report in the package files.
pub fn list_plan_errors(board: &Board<'_>) -> Result<Vec<Diagnostic>> {
    Ok(check_plan(board, &FileSource::Directory(find_planning_root(board)?), true)?.errors)
}

/// Records a planner's `attempt`, and returns its outcome: its result on the board, or else the one that it has.
pub fn finish_planner_attempt(session: &mut Session<'_>, attempt: &Attempt) -> Result<Option<AttemptOutcome>> {
    let events = session.board().list_mission_events();
    let agent_events = events.into_iter().rev().take_while(|event| event.as_attempt().is_none()).cloned().collect();
    session.observe_agent_events(agent_events);
    session.write_events(|board, _, batch| {
        let outcome = board.find_planner_result().or(attempt.outcome);
        batch.add_mission_event(board, Payload::Attempt(Box::new(Attempt { outcome, ..attempt.clone() })), None);
        Ok(outcome)
    })
}
