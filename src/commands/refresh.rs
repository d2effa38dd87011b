//! `refresh`: merging the current target and approved dependencies into a package's branch.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{PackageRequest, TransitionResult, merge_current_base, open_session, select_package_with_warnings};
use crate::{
    context::Context,
    events::{Lane, PackageBase},
    git::{Checkout, Oid},
    policy::require_clean_checkout,
    project::Project,
    store::PackageView,
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, PackageId, Result, WpCode},
    worktree::{build_no_workspace_error, create_package_worktree, find_package_checkout},
};

/// The request of `refresh`.
#[derive(Debug, Clone, Default)]
pub struct RefreshRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The names of other approved packages to add to its base. It then lands after them.
    pub partners: Vec<String>,
}

/// The result of `refresh`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RefreshResult {
    /// The package's state.
    #[serde(flatten)]
    pub transition: TransitionResult,
    /// Whether the base changed.
    pub moved: bool,
    /// The new base.
    pub base: Option<Oid>,
    /// The absolute path of the package's checkout.
    pub workspace: PathBuf,
    /// The conflicted paths of the merge that must be concluded there.
    pub conflicts: Vec<String>,
    /// The packages that `--with` has added to the base, and that land first.
    pub partners: Vec<WpCode>,
    /// The earlier partners that were removed from the base, because they are no longer approved.
    pub removed_partners: Vec<WpCode>,
}

/// Updates the package's base, and removes from its branch what the new base no longer has.
///
/// A submission stays as it is until the next `submit`.
pub fn refresh_package(project: &Project, request: &RefreshRequest) -> Result<RefreshResult> {
    let RefreshRequest { subject, partners } = request;
    let session = &mut open_session(project, &subject.selector, FetchPolicy::FetchFirst)?;
    let is_started = |package: PackageView<'_>| package.lane().is_work() || package.lane().is_review();
    let package_id =
        select_package_with_warnings(session, subject.package.as_deref(), "is in progress or in review", is_started)?;
    let package = session.board().get_package(package_id)?;
    session.caller().require_holder(package)?;
    require_refreshable(package)?;
    let partner_ids = resolve_partners(package, partners)?;
    let earlier_partners = list_base_partners(package).into_iter();
    let removed_partners =
        earlier_partners.filter(|partner| !partner.lane().is_approved_or_done()).map(PackageView::code).collect();
    let checkout = find_or_recreate_checkout(package)?;
    require_clean_checkout(package, &checkout)?;
    let conflicts = merge_current_base(session, package_id, &checkout, &partner_ids)?;
    session.warnings.retain(|warning| warning.code != ErrorCode::TargetChanged);
    let mut transition = TransitionResult::from_session(session, package_id)?;
    let package = session.board().get_package(package_id)?;
    if conflicts.is_some() {
        transition.next = package.command("submit");
    }
    Ok(RefreshResult {
        transition,
        moved: conflicts.is_some(),
        base: get_latest_base(package).map(|base| base.commit),
        workspace: checkout.root,
        conflicts: conflicts.unwrap_or_default(),
        partners: list_base_partners(package).into_iter().map(PackageView::code).collect(),
        removed_partners,
    })
}

fn get_latest_base(package: PackageView<'_>) -> Option<&PackageBase> {
    package.state.pending_base.as_ref().or(package.state.base.as_ref())
}

fn list_base_partners(package: PackageView<'_>) -> Vec<PackageView<'_>> {
    let partner_ids = get_latest_base(package).into_iter().flat_map(PackageBase::partner_ids);
    partner_ids.filter_map(|id| package.board.find_package(id)).collect()
}

/// Resolves the `names` of `--with`. It omits the packages that the base gets anyway: dependencies and landed ones.
fn resolve_partners(package: PackageView<'_>, names: &[String]) -> Result<Vec<PackageId>> {
    let code = package.code();
    let is_dependency = package.mission().plan.build_graph().find_ancestors([package.index]);
    let is_dependent = package.board.build_landing_graph().reversed().find_ancestors([package.index]);
    let mut partner_ids = Vec::new();
    for name in names {
        let partner = package.board.resolve_package(name.trim())?;
        if partner.index == package.index {
            let hint = Hint::new("Name another package, or refresh without one", package.command("refresh"));
            return Err(Error::new(ErrorCode::DependencyCycle, format!("{code} cannot be in its own base"), hint));
        }
        if partner.lane() == Lane::Done || is_dependency[partner.index] {
            continue;
        }
        if is_dependent[partner.index] {
            let message = format!("{} lands after {code}, so the base of {code} cannot contain it", partner.code());
            let hint = Hint::new(format!("Combine them in {} instead", partner.code()), partner.command("refresh"));
            return Err(Error::new(ErrorCode::DependencyCycle, message, hint));
        }
        let Some(submission) = partner.approved_submission() else {
            let message = format!("{} is {}, and --with needs an approved package", partner.code(), partner.lane());
            let hint = Hint::new("Its next step is", partner.get_next_action());
            return Err(Error::new(ErrorCode::NotApproved, message, hint));
        };
        if let Some(diagnostic) = partner.check_missing_commits(submission) {
            return Err(diagnostic.into());
        }
        partner_ids.push(partner.id());
    }
    Ok(partner_ids)
}

fn require_refreshable(package: PackageView<'_>) -> Result<()> {
    if package.lane() != Lane::InProgress && !package.lane().is_review() {
        return Err(package.build_wrong_lane_error("be refreshed"));
    }
    if let Some(dependency) = package.unmet_dependencies().find(|dependency| dependency.lane() != Lane::Canceled) {
        let message =
            format!("{} depends on {}, which is {} now", package.code(), dependency.code(), dependency.lane());
        let hint = Hint::new(format!("Refresh after {} is approved", dependency.code()), dependency.get_next_action());
        return Err(Error::new(ErrorCode::DependenciesNotReady, message, hint));
    }
    Ok(())
}

/// `implement` cannot recreate the deleted worktree of a package in review, so this does.
fn find_or_recreate_checkout(package: PackageView<'_>) -> Result<Checkout> {
    if let Some(checkout) = find_package_checkout(package)? {
        return Ok(checkout);
    }
    let branch = package.get_branch()?;
    let start = package
        .repo()
        .find_branch_tip(&branch)?
        .or(package.state.published_commit)
        .ok_or_else(|| build_no_workspace_error(package))?;
    let checkout = create_package_worktree(package, &branch, start)?;
    if let Some(context) = Context::find_for_holder(package)? {
        context.bind_checkout(&checkout)?;
    }
    Ok(checkout)
}
