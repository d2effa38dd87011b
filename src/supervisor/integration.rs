//! The job that merges a mission, and returns a conflict or a failed check to the package that causes it.

use super::{
    LandPolicy, RunEvent,
    jobs::{JobContext, JobReport},
};
use crate::{
    commands::{MergeOperation, MergeReport, MergeRequest, claim_landing, merge_mission, return_for_rework},
    merge::{CheckFailure, MergeOptions},
    project::Project,
    transaction::{FetchPolicy, Session},
    util::{Error, ErrorCode, Hint, KittyCommand, Result, WpCode},
};

/// Merges the approved packages. It never pushes, and leaves no paused merge.
pub fn land_mission(project: &Project, context: &JobContext) -> Result<JobReport> {
    // The merge moves the target, which makes every loaded board obsolete.
    context.settings.board_pool.clear();
    claim_landing(&mut context.mission.open_session(project, FetchPolicy::FetchFirst)?, context.settings.clone_id)?;
    let ready = context.settings.request.land_policy == LandPolicy::Ready;
    let request = MergeRequest {
        selector: context.mission.build_supervisor_selector(),
        operation: MergeOperation::Start(MergeOptions { ready, no_pause: true, ..MergeOptions::default() }),
    };
    let mut outcome = match merge_mission(project, &request) {
        Ok(result) => match result.report {
            MergeReport::Outcome(outcome) => outcome,
            _ => return Ok(JobReport::Done),
        },
        Err(error) => return handle_failed_merge(project, context, error),
    };
    context.send_saved_files(std::mem::take(&mut outcome.cleanup.saved));
    // Resolving the first conflict may change the others.
    if let Some(conflict) = outcome.get_conflicts().and_then(|report| report.causes.first()) {
        let reason = conflict.build_rejection_reason(&outcome.target);
        let session = &mut context.mission.open_session(project, FetchPolicy::Cached)?;
        return reject_culprit(session, context, conflict.work_package, &conflict.partners, reason);
    }
    context.send_warnings(outcome.warnings);

    let landed = [outcome.reconciled, outcome.landed].concat();
    if landed.is_empty() {
        let hint =
            Hint::new("See what they wait for", KittyCommand::new("accept").option("mission", &context.mission.slug));
        return Err(Error::new(ErrorCode::NothingReady, "none of the approved packages can land", hint));
    }
    context.send_event(RunEvent::Landed(landed));
    Ok(JobReport::Done)
}

/// Returns a failed check to its culprit. Any other failure, such as a broken target, is the job's error.
fn handle_failed_merge(project: &Project, context: &JobContext, error: Error) -> Result<JobReport> {
    if let Some(failure) = CheckFailure::from_error(&error)
        && let Some(culprit) = failure.culprit
    {
        let session = &mut context.mission.open_session(project, FetchPolicy::Cached)?;
        let reason = failure.build_rejection_reason(session.board());
        return reject_culprit(session, context, culprit, &failure.partners, reason);
    }
    Err(error)
}

fn reject_culprit(
    session: &mut Session<'_>,
    context: &JobContext,
    code: WpCode,
    partners: &[WpCode],
    reason: String,
) -> Result<JobReport> {
    let board = session.board();
    let package = board.resolve_package(&code.to_string())?;
    let partners = board.packages().filter(|partner| partners.contains(&partner.code()));
    let partner_ids: Vec<_> = partners.map(|partner| partner.id()).collect();
    return_for_rework(session, package.id(), package.state.submitted_commit(), &reason, Some(&partner_ids))?;
    context.send_package_event(Some(code), RunEvent::Rejected(reason));
    Ok(JobReport::Done)
}
