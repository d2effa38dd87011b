//! The problems of a package that need a person.

use crate::{
    events::Lane,
    store::PackageView,
    util::{Diagnostic, ErrorCode, Hint, KittyCommand, Result, text, time, time::Timestamp},
};

/// Builds the command that takes over the stale claim on `package`.
pub fn build_stale_takeover_command(package: PackageView<'_>) -> KittyCommand {
    package.command("implement").flag("takeover").option("reason", "Stale claim")
}

/// Finds the time of the holder's latest event or commit; `None` unless the holder is expected to be working.
fn find_last_activity(package: PackageView<'_>) -> Result<Option<Timestamp>> {
    let state = package.state;
    if state.claim.is_none()
        || !state.lane.is_work()
        || (state.needs_rework && !package.has_commits_since_rejection()?)
    {
        return Ok(None);
    }
    let Some(mut last_activity) = state.last_event_at else { return Ok(None) };
    if let Some(branch) = &state.branch
        && let Some(tip) = package.repo().find_branch_tip(branch)?
    {
        last_activity = last_activity.max(package.repo().read_commit(tip)?.committed_at);
    }
    Ok(Some(last_activity))
}

/// Finds the time at which the claim on `package` becomes stale, unless its holder acts.
pub fn find_stale_time(package: PackageView<'_>) -> Result<Option<Timestamp>> {
    Ok(find_last_activity(package)?.and_then(|time| time.checked_add(package.mission().settings.stale_after()).ok()))
}

/// Reports a claim that has had no event and no commit for `claims.stale_after`.
pub fn check_stale_claim(package: PackageView<'_>) -> Result<Option<Diagnostic>> {
    let is_recent = |time: Timestamp| Timestamp::now().duration_since(time) <= package.mission().settings.stale_after();
    // A recent event decides without reading the branch.
    let Some(claim) = package.state.claim.as_ref().filter(|_| !package.state.last_event_at.is_some_and(is_recent))
    else {
        return Ok(None);
    };
    let Some(last_activity) = find_last_activity(package)?.filter(|time| !is_recent(*time)) else { return Ok(None) };
    let period = time::ignore_epoch(last_activity)
        .map_or("that has a date".into(), |time| format!("for {}", time::format_age(time)));
    Ok(Some(Diagnostic::new(
        ErrorCode::StaleClaim,
        format!("the claim on {} is stale: {} has made no event or commit {period}", package.code(), claim.actor),
        Hint::new("If the holder is gone, take it over", build_stale_takeover_command(package)),
    )))
}

/// Lists the problems of `package` that do not depend on the current time.
pub fn list_package_problems(package: PackageView<'_>) -> Result<Vec<Diagnostic>> {
    let mut problems = Vec::new();
    for (lane, feedback) in &package.state.overridden {
        let verdict = if *lane == Lane::Canceled { "cancellation" } else { "rejection" };
        problems.push(Diagnostic::new(
            ErrorCode::Overridden,
            format!(
                "{} landed concurrently with its {verdict} by {}: {}",
                package.code(),
                feedback.actor,
                text::to_single_line(&feedback.text)
            ),
            Hint::new("If that still applies, reopen it", package.command("reopen").option("reason", "Late review")),
        ));
    }
    problems.extend(package.check_unpulled_landing()?);
    if package.lane().is_review() && package.state.submission.is_none() {
        problems.push(package.build_missing_submission_diagnostic());
    }
    if !package.lane().is_finished() {
        problems.extend(package.check_canceled_dependencies());
        problems.extend(package.check_changed_dependencies());
    }
    Ok(problems)
}
