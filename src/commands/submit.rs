//! `submit`: submitting the tip of a package's branch for review.

use super::shared::{PackageRequest, TransitionResult, open_session, select_held_package};
use crate::{
    context::Caller,
    events::{Lane, Payload, Submission},
    git::{Checkout, Oid},
    merge::check_early_conflicts,
    policy::{
        check_added_markers, check_committed_diff, check_guessed_ownership, is_base_before_previous_landing,
        pin_submission, read_branch_submission, require_clean_checkout,
    },
    project::Project,
    report::list_package_problems,
    store::PackageView,
    transaction::{FetchPolicy, Session, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, Hint, Result, fs, shell, text},
    worktree::{build_no_workspace_error, find_package_checkout},
};

/// The request of `submit`.
#[derive(Debug, Clone, Default)]
pub struct SubmitRequest {
    /// The package.
    pub subject: PackageRequest,
    /// Whether to mark every open subtask as done.
    pub finishes_subtasks: bool,
    /// Whether the package may have no changes.
    pub allows_empty: bool,
}

/// Checks and pins the package's diff, and moves the package to `for_review`.
pub fn submit_package(project: &Project, request: &SubmitRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    submit_in_session(&mut session, request)
}

pub(super) fn submit_in_session(session: &mut Session<'_>, request: &SubmitRequest) -> Result<TransitionResult> {
    let package_id = select_held_package(session, request.subject.package.as_deref(), |_| true)?;
    let package = session.scope.board.get_package(package_id)?;
    require_submittable(package, session.caller())?;
    let submission = read_branch_submission(package)?.ok_or_else(|| build_no_workspace_error(package))?;
    package.require_pulled_upstream(&submission)?;
    if let Some(checkout) = find_package_checkout(package)? {
        require_clean_checkout(package, &checkout)?;
        let warning = check_ignored_owned_files(package, &checkout, submission.commit)?;
        session.warnings.extend(warning);
    }
    pin_submission(package.repo(), &submission)?;
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        require_submittable(package, caller)?;
        require_valid_submission(package, &submission, request)?;
        package.require_resolved_comments()?;
        let open_subtasks = package.list_open_subtasks();
        if !open_subtasks.is_empty() {
            if !request.finishes_subtasks {
                let message =
                    format!("{} has open subtasks: {}", package.code(), text::format_truncated_list(open_subtasks));
                let hint = Hint::new(
                    "If they are all done",
                    package.command("submit").flag("subtasks-done").flag_if("allow-empty", request.allows_empty),
                );
                return Err(Error::new(ErrorCode::SubtasksOpen, message, hint));
            }
            batch.add_holder_annotation(
                package,
                Payload::Subtasks(open_subtasks.into_iter().map(String::from).collect()),
                None,
            );
        }
        let draft = TransitionDraft::new(Lane::ForReview, None).with_submission(Some(&submission));
        batch.add_transition(
            package,
            TransitionDraft { branch: Some(package.get_branch()?), acknowledges_plan: true, ..draft },
        )
    })?;
    let package = session.scope.board.get_package(package_id)?;
    session.warnings.extend(list_package_problems(package)?);
    session.warnings.extend(check_early_conflicts(package.board, Some(package.code())));
    session.warnings.extend(check_known_failure(package)?);
    session.warnings.extend(check_guessed_ownership(package));
    session.warnings.extend(check_resubmitted_unchanged(package));
    TransitionResult::from_session(session, package_id)
}

/// Reports the files that `owned_files` names exactly, and that are not in `commit` because git ignores them.
fn check_ignored_owned_files(package: PackageView<'_>, checkout: &Checkout, commit: Oid) -> Result<Option<Diagnostic>> {
    let tree = package.repo().read_tree_id(commit)?;
    let mut uncommitted_paths = Vec::new();
    for path in package.list_owned_files() {
        let is_file = fs::join_within_root(&checkout.root, &path).is_ok_and(|full_path| full_path.is_file());
        if is_file && package.repo().find_entry(tree, &path)?.is_none() && checkout.is_ignored(&path)? {
            uncommitted_paths.push(path);
        }
    }
    if uncommitted_paths.is_empty() {
        return Ok(None);
    }
    let paths = text::format_truncated_list(&uncommitted_paths);
    let message = format!("git ignores owned files of {}, so they will not land: {paths}", package.code());
    let git = shell::format_git_in(&checkout.root);
    let add = format!("{git} add --force -- {}", shell::quote_pathspecs(&uncommitted_paths));
    let hint = Hint::new("If they belong to the package, add them, then commit and submit again", add);
    Ok(Some(Diagnostic::new(ErrorCode::DirtyWorktree, message, hint)))
}

/// Reports that the check of the submitted commit has failed already.
fn check_known_failure(package: PackageView<'_>) -> Result<Option<Diagnostic>> {
    let Some(check) = package.find_current_check()?.filter(|check| check.status.is_failure()) else { return Ok(None) };
    let message = format!("the check of the submitted commit of {} {}", package.code(), check.status.describe());
    let hint = Hint::new("Commit a fix, and check it before you submit again", package.command("check"));
    Ok(Some(Diagnostic::new(ErrorCode::VerifyFailed, message, hint)))
}

/// Reports that the submitted commit is the one that was rejected.
pub(super) fn check_resubmitted_unchanged(package: PackageView<'_>) -> Option<Diagnostic> {
    if package.state.submitted_commit()? != package.state.rejected_submission.as_ref()?.commit {
        return None;
    }
    let message = format!("{} is submitted at the commit that was rejected", package.code());
    Some(Diagnostic::new(ErrorCode::NoChanges, message, "Address the feedback, or answer it in a note."))
}

fn require_submittable(package: PackageView<'_>, caller: &Caller) -> Result<()> {
    caller.require_holder(package)?;
    match package.lane() {
        Lane::Claimed => Err(build_no_workspace_error(package)),
        lane if lane == Lane::InProgress || lane.is_review() => Ok(()),
        _ => Err(package.build_wrong_lane_error("be submitted")),
    }
}

fn require_valid_submission(package: PackageView<'_>, submission: &Submission, request: &SubmitRequest) -> Result<()> {
    let code = package.code();
    if package.current_submission().is_some_and(|current| current.commit == submission.commit) {
        let message = format!("{code} is {} already, and has no new commit", package.lane());
        return Err(Error::new(
            ErrorCode::NoChanges,
            message,
            Hint::new("Its next step is", package.get_next_action()),
        ));
    }
    if let Some(landing) = package.state.previous_landing
        && is_base_before_previous_landing(package, &submission.base)?
    {
        let base = submission.base.commit.to_short_hex();
        let message =
            format!("the base {base} of {code} does not contain its earlier landing {}", landing.to_short_hex());
        let hint = Hint::new("Update the base, check the result, and submit again", package.command("refresh"));
        return Err(Error::new(ErrorCode::StaleBase, message, hint));
    }
    let diff_check = check_committed_diff(package, submission)?;
    if let Some(first_violation) = diff_check.violations.first() {
        let headline = format!("{code} has {}", text::format_count(diff_check.violations.len(), "forbidden change"));
        return Err(Error::from_diagnostics(first_violation.code, headline, &diff_check.violations));
    }
    if let Some(diagnostic) = check_added_markers(package, submission, &diff_check.changes)? {
        return Err(diagnostic.into());
    }
    if diff_check.changes.is_empty() && !request.allows_empty {
        let description =
            format!("Commit the work on {} first. If the package only verifies or investigates", package.get_branch()?);
        let submit = package.command("submit").flag("allow-empty").flag_if("subtasks-done", request.finishes_subtasks);
        let hint = Hint::new(description, submit)
            .with_action("If there is nothing to do", package.build_move_command(Lane::Canceled, "Nothing to do"));
        return Err(Error::new(ErrorCode::NoChanges, format!("{code} has no changes of its own"), hint));
    }
    Ok(())
}
