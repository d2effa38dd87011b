//! `specify`: creating a mission, with a spec to write.

use super::shared::{
    NewMission, PlanningResult, require_current_branch, require_existing_branch, require_new_branch, scaffold_document,
};
use crate::{
    context::{Context, Selector},
    git::{Branch, Checkout},
    governance::Action,
    mission::{MissionCatalog, templates},
    project::{Delivery, Project, Settings},
    store::Board,
    util::{Error, ErrorCode, Hint, LockName, Result, Slug, fs, shell},
};

/// The request of `specify`.
#[derive(Debug, Clone, Default)]
pub struct SpecifyRequest {
    /// The actor.
    pub selector: Selector,
    /// A few words, in any script.
    pub name: String,
    /// The default is `software-dev`.
    pub mission_type: Option<String>,
    /// An existing branch to land on, instead of the current one.
    pub target: Option<Branch>,
    /// A new branch to switch to and land on.
    pub new_branch: Option<Branch>,
    /// The mission's priority, for `--any-mission`.
    pub priority: Option<i32>,
}

/// Creates the mission's directory in the current checkout.
pub fn specify_mission(project: &Project, request: &SpecifyRequest) -> Result<PlanningResult> {
    let checkout = project.repo.require_checkout()?;
    project.repo.require_head()?;
    require_unbound_checkout(project)?;
    let mission_type =
        templates::mission_type(project, request.mission_type.as_deref().unwrap_or(templates::DEFAULT_TYPE))?;
    let missions_lock = project.acquire_lock(LockName::Missions)?;
    let slug = NewMission::allocate_slug(project, &request.name)?;
    let (target, cut_from) = prepare_target(project, &checkout, request, &slug)?;
    let mut mission = NewMission::new(slug, &request.name, mission_type, target, cut_from);
    mission.meta.priority = request.priority;
    let (meta_path, meta_bytes) = mission.render_meta_file();
    fs::write_file(&fs::join_within_root(&checkout.root, meta_path)?, meta_bytes)?;
    MissionCatalog::register_mission(project, &mission.slug, &mission.meta, Some(checkout.root))?;
    drop(missions_lock);
    let actor = request.selector.resolve_actor(project, None);
    scaffold_document(&Board::open(project, &mission.slug)?, Action::Specify, "spec.md", &actor)
}

fn require_unbound_checkout(project: &Project) -> Result<()> {
    let Some(context) = Context::find_bound(project)? else { return Ok(()) };
    let message = format!("this checkout is bound to {} of {}", context.wp_code, context.feature_slug);
    let hint = match context.original_branch {
        Some(branch) => Hint::new("Plan on another branch", format!("git switch {}", shell::quote(branch))),
        None => Hint::new("Plan in the main checkout", shell::format_cd(&project.main_worktree_root())),
    };
    Err(Error::new(ErrorCode::OffTarget, message, hint))
}

/// Returns the target. If it is a new branch, switches to it and also returns the branch that it was created from.
fn prepare_target(
    project: &Project,
    checkout: &Checkout,
    request: &SpecifyRequest,
    slug: &Slug,
) -> Result<(Branch, Option<Branch>)> {
    let delivery = Settings::read(&project.current_source()?)?.delivery;
    if let Some(target) = &request.target {
        require_existing_branch(project, target)?;
        return Ok((target.clone(), None));
    }
    let new_branch = match &request.new_branch {
        Some(branch) => branch.clone(),
        None if delivery == Delivery::PullRequest => slug.as_str().parse()?,
        None => return Ok((require_current_branch(project, "--target")?, None)),
    };
    require_new_branch(project, &new_branch)?;
    let cut_from = project.repo.find_head_branch()?;
    checkout.git(["switch", "--quiet", "--no-track", "--create", new_branch.as_str()]).run()?;
    Ok((new_branch, cut_from))
}
