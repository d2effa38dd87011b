//! The transactions of a supervisor: starting and ending attempts, and returning a package for rework.

use super::{
    implement::open_claimed_workspace,
    reject::add_rejection,
    review::{build_review_result, record_review},
    shared::{WorkspaceResult, claim_package},
};
use crate::{
    context::{Caller, Context, ContextPurpose, build_already_claimed_error},
    events::{Actor, Attempt, AttemptOutcome, AttemptStart, Event, Lane, Payload, Role},
    git::{Checkout, Oid},
    policy::{PathAccess, PathPolicy, require_clean_checkout},
    store::PackageView,
    transaction::{Batch, Session, TransitionDraft},
    util::{CloneId, Error, ErrorCode, Hint, PackageId, Result, shell},
    worktree::{
        CleanupReport, find_package_checkout, get_package_worktree_path, lease_review_slot, release_unused_slots,
        repair_package_slot, save_and_restore_paths,
    },
};

/// The agent that a supervisor is about to start.
#[derive(Debug, Clone)]
pub struct AttemptRequest {
    /// The package.
    pub package_id: PackageId,
    /// The runner, as `name` or `name:model`.
    pub runner: String,
    /// The supervisor's clone.
    pub clone_id: CloneId,
}

/// An attempt whose start is recorded, and whose worktree is ready.
#[derive(Debug, Clone)]
pub struct StartedAttempt {
    /// Its identity.
    pub start: AttemptStart,
    /// The agent's actor.
    pub actor: Actor,
    /// The worktree, the token and the brief.
    pub workspace: WorkspaceResult,
    /// How the previous attempt in this role ended.
    pub previous_outcome: Option<AttemptOutcome>,
}

impl AttemptRequest {
    fn build_start(&self, package: PackageView<'_>, role: Role) -> AttemptStart {
        let number = package.state.attempts.get_role(role).get_next_number();
        AttemptStart { role, runner: self.runner.clone(), number, clone_id: self.clone_id }
    }
}

/// Claims the package for an implementer, or continues this clone's supervised claim, and prepares its slot.
pub fn start_implementer(
    session: &mut Session<'_>,
    request: &AttemptRequest,
    cleanup: &mut CleanupReport,
) -> Result<StartedAttempt> {
    let package = session.board().get_package(request.package_id)?;
    require_own_worktree(package)?;
    let previous_outcome = package.state.attempts.implementer.outcome;
    let (context, start) = session.write_events(|board, caller, batch| {
        board.require_active()?;
        let package = board.get_package(request.package_id)?;
        let context = claim_for_implementer(package, caller, request, batch)?;
        let start = request.build_start(package, Role::Implementer);
        batch.add_attempt(package, start.clone().into(), context.claim_id());
        Ok((context, start))
    })?;
    session.scope.caller = Caller::from(context.clone());
    let package = session.board().get_package(request.package_id)?;
    let checkout = repair_package_slot(package, cleanup)?;
    if let Some(checkout) = &checkout
        && previous_outcome.is_some_and(AttemptOutcome::is_failure)
    {
        save_unowned_changes(package, checkout, cleanup)?;
    }
    let is_clean = |checkout: &Checkout| require_clean_checkout(package, checkout).is_ok();
    let partner_ids = match &package.state.attempts.refresh_partners {
        Some(partner_ids) => Some(partner_ids.clone()),
        None => (!package.list_changed_dependencies().is_empty()).then(Vec::new),
    };
    let partner_ids = partner_ids.filter(|_| checkout.as_ref().is_none_or(is_clean));
    let actor = context.actor();
    let workspace = open_claimed_workspace(session, context, None, partner_ids)?;
    Ok(StartedAttempt { start, actor, workspace, previous_outcome })
}

/// Fails if the package's branch is checked out where the user works.
fn require_own_worktree(package: PackageView<'_>) -> Result<()> {
    match find_package_checkout(package)? {
        Some(checkout) if checkout.root != get_package_worktree_path(package)? => {
            let message = format!("the branch of {} is checked out in {}", package.code(), checkout.root.display());
            let switch = format!("{} switch --detach", shell::format_git_in(&checkout.root));
            Err(Error::new(ErrorCode::CheckoutInTheWay, message, Hint::new("Leave that branch there", switch)))
        }
        _ => Ok(()),
    }
}

fn claim_for_implementer(
    package: PackageView<'_>,
    caller: &Caller,
    request: &AttemptRequest,
    batch: &mut Batch,
) -> Result<Context> {
    let claim_clone_id = package.state.attempts.claim_clone_id;
    if package.state.claim.is_some() && claim_clone_id.is_none() {
        return Err(build_already_claimed_error(package));
    }
    let mut takeover_reason = None;
    if claim_clone_id == Some(request.clone_id) && package.lane().is_work() {
        match Context::find_for_holder(package)? {
            Some(context) if context.actor() == caller.actor => return Ok(context),
            _ => takeover_reason = Some("The run continues with another runner"),
        }
    }
    claim_package(package, caller, takeover_reason, Some(Role::Implementer), batch)
}

/// An agent's uncommitted edits to files that it does not own would keep every later one from submitting.
fn save_unowned_changes(package: PackageView<'_>, checkout: &Checkout, cleanup: &mut CleanupReport) -> Result<()> {
    if package.definition.is_ownership_guessed || checkout.find_unfinished_operation().is_some() {
        return Ok(());
    }
    let dirty_paths = checkout.list_dirty_paths(&[])?;
    let paths = PathPolicy::new(package).filter_paths(&dirty_paths, &[PathAccess::Foreign, PathAccess::Protected])?;
    save_and_restore_paths(package.project(), checkout, &paths, cleanup)
}

/// Starts the review of `commit`, in a slot of its own, so that the reviewer's edits cannot reach the package.
pub fn start_reviewer(
    session: &mut Session<'_>,
    request: &AttemptRequest,
    commit: Option<Oid>,
    cleanup: &mut CleanupReport,
) -> Result<StartedAttempt> {
    let state = session.board().get_package(request.package_id)?.state;
    let previous_outcome = state.attempts.reviewer.outcome;
    // A new process with a new conversation is not the author, even if it has the author's runner.
    if state.has_author(&session.caller().actor) {
        session.scope.caller.actor = session.caller().actor.with_tool_suffix("-reviewer");
    }
    let (context, submission, start) = session.write_events(|board, caller, batch| {
        board.require_active()?;
        let package = board.get_package(request.package_id)?;
        let is_available = package.lane() == Lane::ForReview || package.is_review_suspended();
        if !is_available || package.state.submitted_commit() != commit {
            return Err(package.build_wrong_lane_error("get a reviewer"));
        }
        let submission = record_review(package, batch)?;
        let start = request.build_start(package, Role::Reviewer);
        batch.add_attempt(package, start.clone().into(), None);
        let context = Context::new(package, &caller.actor, ContextPurpose::Review(submission.commit))?;
        Ok((Context { role: Some(Role::Reviewer), ..context }, submission.clone(), start))
    })?;
    let warnings = session.take_warnings();
    let package = session.board().get_package(request.package_id)?;
    context.store(package.project())?;
    let checkout = lease_review_slot(package, submission.commit, cleanup)?;
    context.bind_checkout(&checkout)?;
    let workspace = build_review_result(package, &context, checkout, &submission, warnings)?;
    Ok(StartedAttempt { start, actor: context.actor(), workspace, previous_outcome })
}

/// Records the end of `attempt`, and returns its outcome: its result in the log, or else the one that it has.
///
/// A review without a verdict returns to `for_review`. After any review, the package's unused slots are released.
pub fn finish_attempt(
    session: &mut Session<'_>,
    package_id: PackageId,
    attempt: &Attempt,
    cleanup: &mut CleanupReport,
) -> Result<Option<AttemptOutcome>> {
    let role = attempt.start.role;
    let history = session.board().get_package(package_id)?.list_history();
    let is_start = |event: &&Event| event.as_attempt().is_some_and(|other| other.start == attempt.start);
    let agent_events = history.into_iter().skip_while(|event| !is_start(event)).cloned().collect();
    session.observe_agent_events(agent_events);
    let outcome = session.write_events(|board, _, batch| {
        let package = board.get_package(package_id)?;
        let attempts = package.state.attempts.get_role(role);
        let is_latest = attempts.get_unfinished() == Some(&attempt.start);
        let result = if is_latest { attempts.result } else { Some(AttemptOutcome::Superseded) };
        let outcome = result.or(attempt.outcome);
        batch.add_attempt(package, Attempt { outcome, ..attempt.clone() }, None);
        let is_only_reviewer = role == Role::Reviewer && package.state.attempts.is_review_supervised;
        if is_only_reviewer && result.is_none() && package.lane() == Lane::InReview {
            let draft = TransitionDraft::new(Lane::ForReview, None).with_submission(package.state.submission.as_ref());
            batch.add_transition(package, draft)?;
        }
        Ok(outcome)
    })?;
    if role == Role::Reviewer {
        release_slots(session, package_id, true, cleanup)?;
    }
    Ok(outcome)
}

/// Ends the attempts of `clone_id` that have no end and no process: those of one package, or of all.
pub fn finish_orphaned_attempts(
    session: &mut Session<'_>,
    clone_id: CloneId,
    package_id: Option<PackageId>,
    cleanup: &mut CleanupReport,
) -> Result<()> {
    let mut orphans = Vec::new();
    for package in session.board().packages().filter(|package| package_id.is_none_or(|id| id == package.id())) {
        let starts = package.state.attempts.iter_unfinished().filter(|start| start.clone_id == clone_id);
        orphans.extend(starts.map(|start| (package.id(), start.clone())));
    }
    for (package_id, start) in orphans {
        let attempt = Attempt { outcome: Some(AttemptOutcome::Interrupted), ..start.into() };
        finish_attempt(session, package_id, &attempt, cleanup)?;
    }
    Ok(())
}

/// Rejects `commit` of a package. With `refresh_partners`, its next implementer starts with `refresh --with` those.
pub fn return_for_rework(
    session: &mut Session<'_>,
    package_id: PackageId,
    commit: Option<Oid>,
    reason: &str,
    refresh_partners: Option<&[PackageId]>,
) -> Result<()> {
    session.write_events(|board, _, batch| {
        let package = board.get_package(package_id)?;
        if !package.lane().is_review() || package.state.submitted_commit() != commit {
            return Err(package.build_wrong_lane_error("be rejected"));
        }
        add_rejection(package, Lane::InProgress, Some(reason), batch)?;
        if let Some(partner_ids) = refresh_partners {
            batch.add_annotation(package, Payload::RefreshRequest(partner_ids.into()), None);
        }
        Ok(())
    })
}

/// Blocks a package if the role of its lane has used `max_attempts`. Returns the reason.
pub fn block_exhausted_package(
    session: &mut Session<'_>,
    package_id: PackageId,
    max_attempts: u32,
) -> Result<Option<String>> {
    session.write_events(|board, _, batch| {
        let package = board.get_package(package_id)?;
        let attempts = package.get_current_attempts();
        if attempts.used_count < max_attempts || package.lane() >= Lane::Approved {
            return Ok(None);
        }
        let role = if package.lane().is_review() { Role::Reviewer } else { Role::Implementer };
        let cause = match attempts.outcome {
            Some(outcome) if outcome.is_failure() => outcome.describe(),
            _ => "was rejected",
        };
        let reason = format!("{role} attempt {} of {max_attempts} {cause}", attempts.used_count);
        batch.add_blocking(package, &reason)?;
        Ok(Some(reason))
    })
}

/// Releases the slots that a package does not need now. One that cannot be released is a warning of `session`.
pub fn release_slots(
    session: &mut Session<'_>,
    package_id: PackageId,
    has_reviewer_ended: bool,
    cleanup: &mut CleanupReport,
) -> Result<()> {
    let package = session.board().get_package(package_id)?;
    let errors = release_unused_slots(package, has_reviewer_ended, cleanup).unwrap_or_else(|error| vec![error]);
    session.warnings.extend(errors.into_iter().map(Into::into));
    Ok(())
}
