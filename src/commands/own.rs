//! `own`: changing the files that a package owns, after its plan is finalized.

use super::shared::{
    PackageRequest, TransitionResult, open_session, require_root_relative_patterns, require_text, select_held_package,
};
use crate::{
    context::Caller,
    events::Payload,
    mission::TASKS_DIR,
    ownership::{Pattern, PatternSet, build_shared_patterns},
    policy::{build_release_request, is_protected_path, require_no_ownership_conflict},
    project::Project,
    store::{Board, PackageView},
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, Result, text},
};

/// The request of `own`.
#[derive(Debug, Clone, Default)]
pub struct OwnRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The patterns, relative to the repository root.
    pub patterns: Vec<String>,
    /// The reason, which the reviewer sees. It is optional for a release.
    pub reason: Option<String>,
    /// Whether to release the patterns instead of acquiring them.
    pub is_release: bool,
}

/// Acquires patterns that no concurrent package overlaps, or releases patterns.
pub fn change_ownership(project: &Project, request: &OwnRequest) -> Result<TransitionResult> {
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let reason = request.reason.as_deref();
    if !request.is_release {
        require_text(reason.unwrap_or_default(), "the reason")?;
        require_root_relative_patterns(project, &request.patterns)?;
    }
    let patterns = request.patterns.iter().map(|text| text.parse()).collect::<Result<PatternSet>>()?;
    let pattern_texts: Vec<_> = patterns.0.iter().map(Pattern::to_string).collect();
    let package_id = select_held_package(&mut session, request.subject.package.as_deref(), |_| true)?;
    session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        if request.is_release {
            require_releasing_holder(package, caller, &pattern_texts)?;
        }
        caller.require_holder(package)?;
        let payload = if request.is_release {
            require_releasable(package, &pattern_texts)?;
            Payload::Release(pattern_texts.clone())
        } else {
            require_acquirable(package, &patterns)?;
            Payload::Own(pattern_texts.clone())
        };
        batch.add_holder_annotation(package, payload, reason);
        Ok(())
    })?;
    TransitionResult::from_session(&mut session, package_id)
}

fn require_acquirable(package: PackageView<'_>, patterns: &PatternSet) -> Result<()> {
    if package.lane().is_finished() {
        return Err(package.build_wrong_lane_error("own more files"));
    }
    if let Some(pattern) = patterns.0.iter().find(|pattern| is_protected_path([package], pattern.as_str())) {
        let hint = format!("Change it on {}.", package.mission().target);
        return Err(Error::new(ErrorCode::ForbiddenChange, format!("no package may modify {pattern}"), hint));
    }
    require_current_plan(package.board)?;
    require_no_ownership_conflict(package, patterns.clone())
}

/// Fails if the remote's target has plan changes that the local target lacks, because they may assign the paths.
fn require_current_plan(board: &Board<'_>) -> Result<()> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let find_tasks_tree = |commit| repo.find_entry(repo.read_tree_id(commit)?, &mission.file_path(TASKS_DIR));
    if let Some(remote_tip) = repo.find_remote_tip(&mission.target)?
        && let Some(merge_base) = repo.find_merge_base(mission.require_plan_commit()?, remote_tip)?
        && find_tasks_tree(remote_tip)? != find_tasks_tree(merge_base)?
        && let Some(pull_command) = board.get_pull_command()
    {
        let message = format!(
            "the plan of {} has changed on the remote, and the local {} lacks that change",
            mission.slug, mission.target
        );
        return Err(Error::new(ErrorCode::NotPulled, message, Hint::new("Pull it, then try again", pull_command)));
    }
    Ok(())
}

/// A release takes files from the holder, so unlike other commands it is not open to a caller who names no actor.
fn require_releasing_holder(package: PackageView<'_>, caller: &Caller, patterns: &[String]) -> Result<()> {
    let Some(claim) = &package.state.claim else { return Ok(()) };
    let is_bound_elsewhere = caller.context.is_some() && caller.get_context_for(package).is_none();
    if claim.actor.matches(&caller.actor) && !is_bound_elsewhere {
        return Ok(());
    }
    let message = format!("{} is held by {}, and only its holder can release its paths", package.code(), claim.actor);
    let hint = Hint::new("Ask the holder", build_release_request(package, text::join(patterns, ", ")));
    Err(Error::new(ErrorCode::AlreadyClaimed, message, hint))
}

fn require_releasable(package: PackageView<'_>, patterns: &[String]) -> Result<()> {
    let owned_files = package.list_owned_files();
    if let Some(pattern) = patterns.iter().find(|pattern| !owned_files.contains(pattern)) {
        let hint = format!("Only whole patterns can be released: {}.", text::format_truncated_list(&owned_files));
        return Err(Error::new(
            ErrorCode::InvalidPattern,
            format!("{pattern} is not a pattern of {}", package.code()),
            hint,
        ));
    }
    // A submission could not land without the files that it modifies.
    let Some(submission) = package.current_submission() else { return Ok(()) };
    let released_patterns = PatternSet::parse_lenient(patterns);
    let remaining_patterns =
        PatternSet::parse_lenient(owned_files.iter().filter(|pattern| !patterns.contains(pattern)));
    let shared_patterns = build_shared_patterns(&package.mission().settings.shared_patterns)?;
    let changes = package.repo().diff_commits(submission.base.commit, submission.commit)?;
    let mut paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
    paths.retain(|path| {
        released_patterns.matches(path) && !remaining_patterns.matches(path) && !shared_patterns.matches(path)
    });
    if paths.is_empty() {
        return Ok(());
    }
    let message =
        format!("{} is {} with changes to {}", package.code(), package.lane(), text::format_truncated_list(paths));
    Err(Error::new(
        ErrorCode::OwnershipViolation,
        message,
        Hint::new("Its files are released when it lands", package.get_next_action()),
    ))
}
