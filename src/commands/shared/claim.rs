//! Claiming a package.

use crate::{
    context::{Caller, Context, ContextPurpose, build_already_claimed_error},
    events::{Lane, Role},
    store::PackageView,
    transaction::{Batch, Session},
    util::{Error, ErrorCode, Result, text},
    worktree::find_package_checkout,
};

/// Returns the context that holds `package`: the caller's own, or that of a new claim which is added to `batch`.
///
/// A new claim's token is limited to `role`.
pub fn claim_package(
    package: PackageView<'_>,
    caller: &Caller,
    takeover_reason: Option<&str>,
    role: Option<Role>,
    batch: &mut Batch,
) -> Result<Context> {
    if takeover_reason.is_none()
        && caller.has_token(package)
        && let Some(context) = caller.get_context_for(package)
        && caller.may_be(&context.actor())
    {
        return if package.lane().is_work() {
            Ok(context.clone())
        } else {
            Err(package.build_wrong_lane_error("be implemented"))
        };
    }
    let is_claimable = package.state.needs_rework || !package.state.is_held_by_token() || takeover_reason.is_some();
    match package.lane() {
        Lane::Planned if !package.is_ready() => return Err(build_unmet_dependencies_error(package)),
        Lane::Claimed | Lane::InProgress if !is_claimable => {
            caller.require_valid_token(package)?;
            return Err(build_already_claimed_error(package));
        }
        Lane::Planned | Lane::Claimed | Lane::InProgress => {}
        _ => return Err(package.build_wrong_lane_error("be claimed")),
    }
    let context = Context { role, ..Context::new(package, &caller.actor, ContextPurpose::Claim)? };
    batch.add_claim(package, &context, takeover_reason)?;
    // The context is stored before the event is written: a claim whose token a crash lost could only be taken over.
    context.store(package.project())?;
    Ok(context)
}

/// Records that a holder has resumed its rejected package with git alone, so that no other caller can claim it.
///
/// With `name`, only that package is checked, and its holder's actor may claim it again.
pub fn record_resumed_rework(session: &mut Session<'_>, name: Option<&str>) -> Result<()> {
    let caller = session.caller();
    let named_id = name.map(|name| session.board().resolve_package(name)).transpose()?.map(PackageView::id);
    let mut resumed_packages = Vec::new();
    for package in session.board().packages().filter(|package| named_id.is_none_or(|id| id == package.id())) {
        let is_holder = (caller.has_token(package) || named_id.is_some()) && package.state.is_held_by(&caller.actor);
        if !is_holder && has_work_since_rejection(package)? {
            resumed_packages.push((package.id(), package.state.claim_id().cloned()));
        }
    }
    if resumed_packages.is_empty() {
        return Ok(());
    }
    session.write_events(|board, _, batch| {
        for (id, claim_id) in &resumed_packages {
            let package = board.get_package(*id)?;
            if package.state.needs_rework && package.state.claim_id() == claim_id.as_ref() {
                batch.add_resumption(package);
            }
        }
        Ok(())
    })
}

fn has_work_since_rejection(package: PackageView<'_>) -> Result<bool> {
    // The files in this clone are those of the holder only if the claim was made here.
    if package.lane() != Lane::InProgress || !package.state.needs_rework || Context::find_for_holder(package)?.is_none()
    {
        return Ok(false);
    }
    if package.has_commits_since_rejection()? {
        return Ok(true);
    }
    match find_package_checkout(package)? {
        Some(checkout) => Ok(!checkout.list_dirty_paths(&[])?.is_empty()),
        None => Ok(false),
    }
}

fn build_unmet_dependencies_error(package: PackageView<'_>) -> Error {
    let dependencies =
        package.unmet_dependencies().map(|dependency| format!("{} ({})", dependency.code(), dependency.lane()));
    let message = format!("{} waits for {}", package.code(), text::format_truncated_list(dependencies));
    Error::new(ErrorCode::DependenciesNotReady, message, package.mission().next_step_hint())
}
