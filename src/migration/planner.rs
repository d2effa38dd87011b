//! Checks the preconditions of an upgrade and builds its plan.

use super::{
    clone_cleanup, layout, mission_conversion, plan::UpgradePlan, project_files,
    repository_snapshot::RepositorySnapshot,
};
use crate::{
    git::Checkout,
    project::{
        NestedProject, Project,
        schema::{self, SchemaStatus},
    },
    util::{Error, ErrorCode, Hint, ProjectId, Result, shell},
};

/// The state files in the git directory, each with the operation that it indicates.
const OPERATION_STATE_FILES: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// Plans the upgrade of `checkout`. It changes no file and no ref.
pub fn plan_upgrade(project: &Project, checkout: &Checkout) -> Result<UpgradePlan> {
    let existing_id = find_project_id(project)?;
    let snapshot = RepositorySnapshot::read(project, checkout)?;
    require_no_operation_in_progress(checkout)?;
    require_project_branch(project, &snapshot)?;
    let mut plan = UpgradePlan::default();
    if project.find_cwd_prefix().is_some()
        && let Some(nested_project) = NestedProject::find(project)?
        && nested_project.contains_cwd
    {
        let message = format!("{}, so it was not converted", nested_project.describe());
        plan.add_warning(ErrorCode::MigrationRequired, message, nested_project.build_hint());
    }
    mission_conversion::convert_missions(project, &snapshot, &mut plan)?;
    project_files::convert_project_files(project, &snapshot, existing_id, &mut plan)?;
    clone_cleanup::plan_hook_removal(project, &mut plan)?;
    clone_cleanup::plan_merge_state_removal(project, &mut plan)?;
    plan.classify_files(checkout, &snapshot)?;
    Ok(plan)
}

/// Returns `None` for a legacy project. Fails if there is no project, or if its schema is newer.
fn find_project_id(project: &Project) -> Result<Option<ProjectId>> {
    match schema::detect_schema(project) {
        Ok(SchemaStatus::Current(id)) => Ok(Some(id)),
        Ok(SchemaStatus::Absent | SchemaStatus::Newer(_)) => schema::require_current_schema(project).map(Some),
        Err(error) if error.code() != ErrorCode::InvalidFile => Err(error),
        // Invalid metadata is regenerated.
        _ => Ok(None),
    }
}

fn require_no_operation_in_progress(checkout: &Checkout) -> Result<()> {
    for (state_file, operation) in OPERATION_STATE_FILES {
        if checkout.git_dir.join(state_file).exists() {
            let message = format!("a {operation} is in progress in this checkout");
            let hint = Hint::new("Finish it, or abort it", format!("git {operation} --abort"));
            return Err(Error::new(ErrorCode::MergeInProgress, message, hint));
        }
    }
    Ok(())
}

/// The upgrade's commit must not become part of a package's diff.
fn require_project_branch(project: &Project, snapshot: &RepositorySnapshot) -> Result<()> {
    let Some(branch) = snapshot.branch.as_ref().filter(|branch| layout::is_work_branch(branch)) else {
        return Ok(());
    };
    let message = format!("cannot upgrade on {branch}, which is a work package's branch");
    let command = format!("{} kitty upgrade", shell::format_git_in(&project.main_worktree_root()));
    let hint = Hint::new("Run it in the main checkout, on your own branch", command);
    Err(Error::new(ErrorCode::ForbiddenChange, message, hint))
}
