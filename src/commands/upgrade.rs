//! `upgrade`: converts a Spec Kitty project, or refreshes the generated files of a current one.

pub use crate::migration::UpgradeResult;
use crate::{
    git::{self, Checkout},
    install, migration,
    project::Project,
    util::{LockName, Result},
};

/// The parameters of [`upgrade_project`].
#[derive(Debug, Default)]
pub struct UpgradeRequest {
    /// Whether to return a diff instead of changing files and refs.
    pub is_dry_run: bool,
    /// The commit message, instead of the default.
    pub message: Option<String>,
}

/// Converts the project and each of its missions to the current layout, in one commit.
///
/// If the project has that layout already, it refreshes the agent files, the hooks and the merge driver.
pub fn upgrade_project(project: &Project, request: &UpgradeRequest) -> Result<UpgradeResult> {
    git::require_version()?;
    project.repo.require_head()?;
    let checkout = project.repo.require_checkout()?;
    if request.is_dry_run {
        preview_upgrade(project, &checkout)
    } else {
        run_upgrade(project, &checkout, request.message.as_deref())
    }
}

fn preview_upgrade(project: &Project, checkout: &Checkout) -> Result<UpgradeResult> {
    migration::require_no_interrupted_upgrade(project)?;
    let mut plan = migration::plan_upgrade(project, checkout)?;
    if let Err(error) = plan.require_clean_files(checkout) {
        plan.result.warnings.push(error.into());
    }
    plan.result.diff = Some(plan.render_diff());
    Ok(plan.result)
}

fn run_upgrade(project: &Project, checkout: &Checkout, message: Option<&str>) -> Result<UpgradeResult> {
    let _install_lock_guard = project.acquire_lock(LockName::Install)?;
    let _commit_lock_guard = project.acquire_lock(LockName::Commit)?;
    let recovered_commit = migration::recover_interrupted_upgrade(project)?;
    let mut plan = migration::plan_upgrade(project, checkout)?;
    plan.require_clean_files(checkout)?;
    plan.result.commit = recovered_commit;
    migration::apply_plan(project, &mut plan, message)?;
    migration::remove_legacy_merge_drivers(project)?;
    install::install_git_integration(project)?;
    Ok(plan.result)
}
