//! The checkout in which a mission is planned, and the scaffolds of its documents.

use std::path::PathBuf;

use super::{PlanningResult, results::MissionLocation};
use crate::{
    context::Context,
    events::Actor,
    governance::Action,
    mission::{META_FILE, MissionOrigin, templates},
    report::brief,
    store::Board,
    util::{Error, ErrorCode, Hint, Result, fs, shell},
};

/// Returns the root of the checkout whose working files are the mission's documents.
pub fn find_planning_root(board: &Board<'_>) -> Result<PathBuf> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    if let MissionOrigin::Draft(root) = &mission.origin {
        return Ok(root.clone());
    }
    if let Some(root) = repo.root()
        && root.join(mission.file_path(META_FILE)).exists()
        && Context::find_bound(board.project)?.is_none()
    {
        return Ok(root.into());
    }
    repo.find_branch_checkout(&mission.target)?
        .map(|checkout| checkout.root)
        .ok_or_else(|| build_off_target_error(board))
}

/// The error for planning in a checkout that is not on the target.
pub fn build_off_target_error(board: &Board<'_>) -> Error {
    let mission = &board.mission;
    if mission.target_tip.is_none() {
        return board.build_missing_target_error();
    }
    let hint = match board.project.repo.find_branch_checkout(&mission.target) {
        Ok(Some(checkout)) => Hint::new("Change to its checkout", shell::format_cd(&checkout.root)),
        Ok(None) => {
            let root = board.project.main_worktree_root();
            let git = shell::format_git_in(&root);
            let target = shell::quote(&mission.target);
            let hint = Hint::new("Switch to it", format!("{git} switch {target}"));
            let directory = mission.file_path("");
            if root.join(&directory).exists() {
                hint
            } else {
                let restore = format!("{git} restore --source={target} -- {}", shell::quote(directory));
                hint.with_action("Or copy its plan here, edit that, and run `finalize`", restore)
            }
        }
        Err(error) => error.hint().clone(),
    };
    Error::new(
        ErrorCode::OffTarget,
        format!("{} is planned on {}, which is not checked out here", mission.slug, mission.target),
        hint,
    )
}

/// Writes the scaffold of the document `file_name` unless the file exists, and renders the brief of `action`.
pub fn scaffold_document(board: &Board<'_>, action: Action, file_name: &str, actor: &Actor) -> Result<PlanningResult> {
    board.require_active()?;
    let mission = &board.mission;
    let root = find_planning_root(board)?;
    let file = fs::join_within_root(&root, mission.file_path(file_name))?;
    if !file.exists() {
        fs::write_file(&file, templates::render_scaffold(board.project, mission, file_name)?)?;
    }
    let location = MissionLocation::new(mission, &root);
    let brief = brief::render_planning_brief(board, action, actor, &location.dir)?;
    Ok(PlanningResult { mission: location, file, brief })
}
