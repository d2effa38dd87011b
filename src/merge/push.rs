//! `merge --push`: updating the target from its push destination, and pushing it. It never forces.

use super::{MergeOptions, MergeOutcome};
use crate::{
    git::{Branch, BranchSelection, PushContent, PushDestination, PushFailureCause, RefEdit},
    store::Board,
    transaction::Session,
    util::{Error, ErrorCode, Hint, LockName, Result, shell},
};

/// The ref prefix that the push destination is fetched into. Its remote may be a URL, which has no refs of its own.
pub(super) const DESTINATION_REF_PREFIX: &str = "refs/kitty/destination/";

fn require_destination(board: &Board<'_>, options: &MergeOptions) -> Result<PushDestination> {
    let target = &board.mission.target;
    board.project.repo.find_push_destination(target).ok_or_else(|| {
        let hint = Hint::new(
            "Add a remote, or land without pushing",
            board.mission.command("merge").flag_if("ready", options.ready),
        );
        Error::new(ErrorCode::PushFailed, format!("{target} has no upstream to push to"), hint)
    })
}

fn format_pull_command(target: &Branch, destination: &PushDestination) -> String {
    let remote = destination.format_remote_argument();
    let source = shell::quote(destination.ref_name.strip_prefix("refs/heads/").unwrap_or(&destination.ref_name));
    format!("git switch {} && git pull --no-rebase --no-edit {remote} {source}", shell::quote(target))
}

/// Fast-forwards the target from the branch that it is pushed to.
pub(super) fn fast_forward_target(session: &mut Session<'_>, options: &MergeOptions) -> Result<()> {
    let repo = &session.project().repo;
    let mission = &session.board().mission;
    let destination = require_destination(session.board(), options)?;
    let Some(remote_branch) = Branch::from_ref_name(&destination.ref_name) else { return Ok(()) };
    let refspec = BranchSelection::Named(remote_branch.clone()).format_refspec(DESTINATION_REF_PREFIX);
    let fetch_lock = session.project().acquire_lock(LockName::Fetch)?;
    repo.fetch_refspecs(&destination.remote, &[refspec]).map_err(|error| {
        let merge = mission.command("merge").flag_if("ready", options.ready);
        error.with_hint(Hint::new("Nothing has landed. To land locally and push later", merge))
    })?;
    let remote_tip = repo.find_ref(&format!("{DESTINATION_REF_PREFIX}{remote_branch}"))?;
    drop(fetch_lock);
    let Some((local_tip, remote_tip)) = mission.target_tip.zip(remote_tip) else { return Ok(()) };
    if repo.is_ancestor(remote_tip, local_tip)? {
        return Ok(());
    }
    if !repo.is_ancestor(local_tip, remote_tip)? {
        let message =
            format!("{} and {}/{remote_branch} have diverged; nothing has landed", mission.target, destination.remote);
        let hint = Hint::new("Pull, then merge again", format_pull_command(&mission.target, &destination));
        return Err(Error::new(ErrorCode::TargetMoved, message, hint));
    }
    let _commit_lock = session.project().acquire_lock(LockName::Commit)?;
    repo.fast_forward_branch(&mission.target, local_tip, remote_tip, "git kitty merge: fast-forward")?;
    session.reload_board()
}

/// Pushes the target, and returns the remote's name, or its URL without credentials.
pub(super) fn push_target(board: &Board<'_>, options: &MergeOptions, outcome: &MergeOutcome) -> Result<String> {
    let mission = &board.mission;
    let destination = require_destination(board, options)?;
    let tip = mission.require_plan_commit()?;
    let repo = &board.project.repo;
    let Some(failure) = repo.push_ref(&destination.remote, tip, &destination.ref_name, PushContent::Target)? else {
        // This tells `undo` that the landing is published, also where the remote has no remote-tracking ref.
        if let Some(branch) = Branch::from_ref_name(&destination.ref_name) {
            repo.update_refs("git kitty merge", &[RefEdit::Set(format!("{DESTINATION_REF_PREFIX}{branch}"), tip)])?;
        }
        return Ok(destination.format_remote());
    };
    let message = format!(
        "the packages landed on {} in this clone only, because the push failed: {}",
        mission.target, failure.error
    );
    let hint = match failure.cause {
        PushFailureCause::Hook => Hint::from("Fix what this clone's pre-push hook reports."),
        _ => Hint::new("If the remote has new commits, pull them", format_pull_command(&mission.target, &destination)),
    };
    let hint = hint.with_action("Then push again", mission.command("merge").flag("ready").flag("push"));
    Err(Error::new(ErrorCode::PushFailed, message, hint)
        .with_detail("landed", &outcome.landed)
        .with_detail("commit", outcome.commit))
}
