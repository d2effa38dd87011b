//! `implement`: claiming a package, and giving its holder a worktree and a brief.

use super::{
    shared::{
        InPlaceCheckout, OpenedWorkspace, PackageRequest, WorkspaceResult, check_uncommitted_agent_files,
        claim_package, find_most_urgent, merge_current_base, open_session, open_workspace, record_resumed_rework,
        resolve_unfinished_missions, run_in_first_mission,
    },
    sync::fetch_shared_missions,
};
use crate::{
    context::{Caller, CommandScope, Context, ContextPurpose},
    events::{Lane, PackageBase, Payload, Refresh},
    git::Checkout,
    install::git_hooks,
    policy::check_guessed_ownership,
    project::Project,
    report::{brief, list_package_problems},
    store::{Board, PackageView},
    transaction::{FetchPolicy, Session, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, Hint, PackageId, Result, shell},
    worktree::{SETUP_KEY, prepare_worktree},
};

/// The request of `implement`.
#[derive(Debug, Clone, Default)]
pub struct ImplementRequest {
    /// The package. The default is the caller's own, then rework, then the next ready package.
    pub subject: PackageRequest,
    /// Whether to use the current checkout instead of a worktree.
    pub is_in_place: bool,
    /// Take the package from its holder, for this reason.
    pub takeover_reason: Option<String>,
}

/// Claims a package, or resumes the caller's own, and prepares its checkout.
pub fn implement_package(project: &Project, request: &ImplementRequest) -> Result<WorkspaceResult> {
    implement_in_session(&mut open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?, request)
}

/// Like [`implement_package`], in the caller's own package or else the first mission that has a package to claim.
pub fn implement_in_any_mission(project: &Project, request: &ImplementRequest) -> Result<WorkspaceResult> {
    let holds_package = |CommandScope { board, caller, .. }: &CommandScope<'_>| {
        caller.find_bound_package(board).is_some_and(|package| package.lane().is_work() && caller.has_token(package))
    };
    let has_claimable_package = |scope: &CommandScope<'_>| scope.board.packages().any(is_claimable);
    fetch_shared_missions(project, &request.subject.selector)?;
    let scopes = resolve_unfinished_missions(project, &request.subject.selector)?;
    let failure_message = "no package of any mission is ready to be claimed";
    run_in_first_mission(&scopes, &[holds_package, has_claimable_package], failure_message, |selector| {
        implement_package(
            project,
            &ImplementRequest { subject: PackageRequest { selector, package: None }, ..request.clone() },
        )
    })
}

fn is_claimable(package: PackageView<'_>) -> bool {
    package.is_ready() || (package.lane().is_work() && package.state.has_no_active_holder())
}

pub(super) fn implement_in_session(session: &mut Session<'_>, request: &ImplementRequest) -> Result<WorkspaceResult> {
    session.board().mission.require_plan_commit()?;
    let in_place = if request.is_in_place { Some(resolve_in_place_checkout(session.board())?) } else { None };
    if request.takeover_reason.is_none() {
        record_resumed_rework(session, request.subject.package.as_deref())?;
    }
    let context = acquire_claim(session, request)?;
    let resume_hint = Hint::new("The claim is still valid. To resume", context.command("implement"));
    let token = context.token;
    open_claimed_workspace(session, context, in_place, None)
        .map_err(|error| error.with_extra_hint(&resume_hint).with_detail("context", token))
}

/// Prepares the checkout of the package that `context` holds. With `refresh_partners`, it is refreshed with those.
pub(super) fn open_claimed_workspace(
    session: &mut Session<'_>,
    mut context: Context,
    in_place: Option<InPlaceCheckout>,
    refresh_partners: Option<Vec<PackageId>>,
) -> Result<WorkspaceResult> {
    repair_git_hooks(session.project(), &mut session.warnings);
    let package = session.board().get_package(context.work_package_id)?;
    let OpenedWorkspace { checkout, base, needs_refresh, warning } = open_workspace(package, &mut context, in_place)?;
    session.warnings.extend(warning);
    record_start(session, &context, &base)?;
    start_work(session, &context, checkout, refresh_partners.or(needs_refresh.then(Vec::new)))
}

fn resolve_in_place_checkout(board: &Board<'_>) -> Result<InPlaceCheckout> {
    let project = board.project;
    let original_branch = match Context::find_bound(project)? {
        Some(context) if context.is_in_place() => context.original_branch,
        Some(context) => {
            let hint = Hint::new("Change to your own checkout", shell::format_cd(&project.main_worktree_root()));
            return Err(Error::new(
                ErrorCode::NoWorkspace,
                format!("this is the worktree of {}", context.wp_code),
                hint,
            ));
        }
        None => project.repo.find_head_branch()?,
    };
    let original_branch = original_branch.unwrap_or_else(|| board.mission.target.clone());
    Ok(InPlaceCheckout { checkout: project.repo.require_checkout()?, original_branch })
}

/// Claims the package, and makes the claim's context the caller of `session`.
fn acquire_claim(session: &mut Session<'_>, request: &ImplementRequest) -> Result<Context> {
    let result = session.write_events(|board, caller, batch| {
        let package = select_package_to_claim(board, caller, request)?;
        let context = claim_package(package, caller, request.takeover_reason.as_deref(), None, batch)?;
        let is_resumed = caller.context.as_ref().is_some_and(|own_context| own_context.token == context.token);
        Ok((context, if is_resumed { caller.list_warnings(package) } else { Vec::new() }))
    });
    let (context, warnings) = result.map_err(|error| {
        let is_remote_error = matches!(error.code(), ErrorCode::RemoteUnreachable | ErrorCode::RemoteRefused);
        if !is_remote_error || !request.is_in_place {
            return error;
        }
        let hint = error.hint().clone().with_flag_on("implement", "here");
        error.with_hint(hint)
    })?;
    session.warnings.extend(warnings);
    session.scope.caller = Caller::from(context.clone());
    Ok(context)
}

fn select_package_to_claim<'b>(
    board: &'b Board<'_>,
    caller: &Caller,
    request: &ImplementRequest,
) -> Result<PackageView<'b>> {
    board.require_active()?;
    if let Some(name) = &request.subject.package {
        return board.resolve_package(name);
    }
    let is_takeover = request.takeover_reason.is_some();
    if let Some(context) = &caller.context {
        let package = board.get_package(context.work_package_id)?;
        let is_context_current = context.purpose == ContextPurpose::Name || package.lane().is_work();
        if is_takeover || (is_context_current && caller.may_be(&context.actor())) {
            return Ok(package);
        }
    }
    let build_error = |message| Error::new(ErrorCode::NothingReady, message, board.mission.next_step_hint());
    if is_takeover {
        return Err(build_error("--takeover requires a package"));
    }
    find_most_urgent(board, is_claimable).ok_or_else(|| build_error("no package is ready to be claimed"))
}

/// Another hook manager may have replaced our hooks since `init`. A failure is a warning, because `submit` checks too.
fn repair_git_hooks(project: &Project, warnings: &mut Vec<Diagnostic>) {
    if let Err(error) = git_hooks::install_hooks(project) {
        warnings.push(Diagnostic::new(
            ErrorCode::NotWired,
            format!("the git hooks could not be repaired: {error}"),
            error.hint(),
        ));
    }
}

/// Moves a claimed package to `in_progress`, or records that its holder has resumed it.
fn record_start(session: &mut Session<'_>, context: &Context, base: &PackageBase) -> Result<()> {
    session.write_events(|board, caller, batch| {
        let package = board.get_package(context.work_package_id)?;
        caller.require_holder(package)?;
        let state = package.state;
        let branch = Some(context.authoritative_ref.clone());
        let base = Some(base.clone());
        if state.lane == Lane::Claimed {
            let draft = TransitionDraft {
                branch,
                base,
                acknowledges_plan: true,
                ..TransitionDraft::new(Lane::InProgress, None)
            };
            batch.add_transition(package, draft)?;
        } else if state.base != base
            || state.needs_rework
            || state.has_unread_answer
            || state.plan_digest.as_ref() != Some(&package.definition.digest)
        {
            batch.add_holder_annotation(
                package,
                Payload::Refresh(Refresh { base, branch, ..Refresh::default() }),
                None,
            );
        }
        Ok(())
    })
}

/// Merges the current base if necessary, runs the project's setup, and renders the brief.
fn start_work(
    session: &mut Session<'_>,
    context: &Context,
    checkout: Checkout,
    refresh_partners: Option<Vec<PackageId>>,
) -> Result<WorkspaceResult> {
    let project = session.project();
    let refresh_conflicts = match refresh_partners {
        Some(partner_ids) => merge_current_base(session, context.work_package_id, &checkout, &partner_ids)?,
        None => None,
    };
    let conflicts = match refresh_conflicts {
        Some(conflicts) => conflicts,
        None if checkout.read_merge_heads()?.is_empty() => Vec::new(),
        None => checkout.list_unmerged_paths()?,
    };
    let mut warnings = session.take_warnings();
    if !context.is_in_place() {
        match prepare_worktree(project, &checkout, &context.wp_code.to_string()) {
            Ok(()) => {}
            // Conflict markers in a manifest make most installers fail.
            Err(error) if !conflicts.is_empty() => {
                let hint = Hint::new("Resolve the conflict, then run the setup again", context.command("implement"));
                warnings.push(error.with_hint(hint).into());
            }
            Err(error) => return Err(error.with_detail("workspace", &checkout.root)),
        }
        // `npm install` runs the installers of husky and lefthook, which change the hooks or their configuration.
        if project.repo.get_config(SETUP_KEY).is_some() {
            repair_git_hooks(&Project::discover(&project.cwd)?, &mut warnings);
        }
    }
    let package = session.board().get_package(context.work_package_id)?;
    warnings.extend(list_package_problems(package)?);
    warnings.extend(check_uncommitted_agent_files(package.board, &checkout).unwrap_or_else(|error| Some(error.into())));
    warnings.extend(check_guessed_ownership(package));
    let brief = brief::render_implementer_brief(package, context, &checkout, &conflicts)?;
    Ok(WorkspaceResult { conflicts, ..WorkspaceResult::new(package, context, checkout, brief, warnings) })
}
