//! The rules that select an actor's next step on a board. The first rule that applies wins.

use schemars::JsonSchema;
use serde::Serialize;

use super::{find_most_urgent, find_planning_root, find_reviewable_package, find_started_review};
use crate::{
    check::VERIFY_KEY,
    context::{Caller, CommandScope, Context},
    events::{Actor, Discussion, Lane},
    merge::{check_failed_merge, find_check_failure, is_merge_in_progress},
    mission::{Mission, PackageFile, TASKS_DIR, templates},
    project::FileSource,
    report::{build_stale_takeover_command, check_stale_claim, list_package_problems},
    store::{Board, PackageView},
    util::{Diagnostic, KittyCommand, Result, Slug, SuggestedCommand, WpCode, text},
    worktree::{find_package_checkout, get_merge_worktree_path},
};

/// The kind of a next step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant is named after its command or its reason")]
pub enum NextAction {
    Choose,
    Specify,
    Plan,
    Tasks,
    Finalize,
    Implement,
    Refresh,
    Submit,
    Review,
    Approve,
    Merge,
    #[serde(rename = "mend")]
    Fix,
    Unblock,
    Answer,
    Wait,
    Done,
}

/// The next step.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct NextResult {
    /// The kind of step.
    pub action: NextAction,
    /// The command to run.
    pub command: SuggestedCommand,
    /// Why, and what to do before running the command.
    pub reason: String,
    /// The mission's slug, if there is a mission.
    pub mission: Option<Slug>,
    /// The package's label, if the step is about a package.
    pub work_package: Option<WpCode>,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

impl NextResult {
    /// A step without a mission or a package.
    pub fn new(action: NextAction, command: impl Into<SuggestedCommand>, reason: impl Into<String>) -> Self {
        Self {
            action,
            command: command.into(),
            reason: reason.into(),
            mission: None,
            work_package: None,
            warnings: Vec::new(),
        }
    }

    fn with_package(self, package: PackageView<'_>) -> Self {
        Self { work_package: Some(package.code()), ..self }
    }

    /// The step that applies the first action in the hint of `problem`.
    fn from_problem(mission: &Mission, problem: &Diagnostic) -> Self {
        let command = problem.hint.first_command().cloned().unwrap_or_else(|| mission.command("accept").into());
        let description = problem.hint.actions().first().map_or("", |action| &action.description);
        Self::new(NextAction::Fix, command, format!("{}. {description}", problem.message))
    }
}

type Rule = fn(&CommandScope<'_>) -> Result<Option<NextResult>>;

const RULES: [Rule; 15] = [
    report_finished_mission,
    wait_for_own_answer,
    continue_planning,
    continue_held_package,
    conclude_started_review,
    start_review_or_package,
    resume_paused_merge,
    pull_missing_landing,
    fix_failed_merge,
    merge_approved_packages,
    take_over_stale_claim,
    report_open_question,
    wait_for_other_actors,
    unblock_package,
    fix_first_problem,
];

/// Selects the next step for the caller of `scope`.
pub fn select_next_step(scope: &CommandScope<'_>) -> Result<NextResult> {
    let mission = &scope.board.mission;
    let step = RULES.iter().find_map(|rule| rule(scope).transpose()).transpose()?;
    Ok(NextResult {
        mission: Some(mission.slug.clone()),
        warnings: scope.caller.list_bound_package_warnings(&scope.board),
        ..step.unwrap_or_else(|| NextResult::new(NextAction::Fix, mission.command("accept"), "no package can advance"))
    })
}

/// The actor to name in a suggested command: none for the git user, who is the default.
fn get_explicit_actor(caller: &Caller) -> Option<&Actor> {
    (caller.is_explicit || caller.context.is_some()).then_some(&caller.actor)
}

fn report_finished_mission(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    if !board.is_finished() {
        return Ok(None);
    }
    let reason = format!("{} is {}", board.mission.slug, if board.is_abandoned() { "abandoned" } else { "finished" });
    Ok(Some(NextResult::new(NextAction::Done, board.mission.command("status"), reason)))
}

/// A planner, and a caller whose context is for a package with a question, do nothing else until the answer.
fn wait_for_own_answer(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    if board.mission.plan.packages.is_empty() {
        return Ok(build_question_step(board, caller, None, &board.build_planning_discussion()));
    }
    let package = caller.find_bound_package(board);
    Ok(package.and_then(|package| build_question_step(board, caller, Some(package), &package.state.discussion)))
}

fn report_open_question(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    Ok(board
        .packages()
        .find_map(|package| build_question_step(board, caller, Some(package), &package.state.discussion)))
}

/// If `discussion` has an open question, the git user is to answer it, and an agent is to wait.
fn build_question_step(
    board: &Board<'_>,
    caller: &Caller,
    package: Option<PackageView<'_>>,
    discussion: &Discussion,
) -> Option<NextResult> {
    let question = &discussion.open_questions().next()?.message;
    let subject = package.map_or("the plan".into(), |package| package.code().to_string());
    let reason =
        format!("{subject} waits for a person to answer {}: {}", question.actor, text::to_excerpt(&question.text));
    let step = match get_explicit_actor(caller) {
        Some(_) => NextResult::new(NextAction::Wait, build_wait_command(board, caller), reason),
        None => NextResult::new(NextAction::Answer, board.build_answer_command(package), reason),
    };
    Some(NextResult { work_package: package.map(PackageView::code), ..step })
}

/// Builds the command with which `caller` waits for its next step.
pub fn build_wait_command(board: &Board<'_>, caller: &Caller) -> KittyCommand {
    board.mission.command("next").flag("wait").option_if("agent", get_explicit_actor(caller))
}

fn continue_planning(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let mission = &board.mission;
    if !mission.plan.packages.is_empty() {
        return Ok(None);
    }
    let root = find_planning_root(board)?;
    let source = FileSource::Directory(root.clone());
    let format_path = |file: &str| root.join(mission.file_path(file)).display().to_string();
    let exists = |file: &str| -> Result<bool> { Ok(source.read_bytes(&mission.file_path(file))?.is_some()) };
    let is_written = |file: &str| -> Result<bool> {
        Ok(templates::read_authored_document(board.project, mission, &source, file)?.is_some())
    };
    let task_files = source.list_names(&mission.file_path(TASKS_DIR))?;
    let (action, command_name, reason) = if task_files.iter().any(|(name, _)| PackageFile::parse_code(name).is_some()) {
        (NextAction::Finalize, "finalize", "the packages are written: check and commit them".into())
    } else if exists("tasks.md")? {
        (NextAction::Tasks, "tasks", format!("write the packages in {}; this shows how", format_path(TASKS_DIR)))
    } else if is_written("plan.md")? {
        (NextAction::Tasks, "tasks", "the plan is written: divide it into packages".into())
    } else if exists("plan.md")? {
        (NextAction::Tasks, "tasks", format!("write {} first, then divide it into packages", format_path("plan.md")))
    } else if is_written("spec.md")? {
        (NextAction::Plan, "plan", "the spec is written: plan how to build it".into())
    } else {
        (NextAction::Plan, "plan", format!("write {} first, then plan how to build it", format_path("spec.md")))
    };
    Ok(Some(NextResult::new(action, mission.command(command_name), reason)))
}

fn continue_held_package(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let is_held = |package: &PackageView<'_>| package.lane().is_work() && package.state.is_held_by(&caller.actor);
    let held_by_token =
        caller.find_bound_package(board).filter(|package| is_held(package) && caller.has_token(*package));
    let held_by_name = board.packages().filter(|package| is_held(package) && !package.state.needs_rework);
    for package in held_by_token.into_iter().chain(held_by_name) {
        if let Some(context) = Context::find_for_holder(package)? {
            return Ok(Some(select_holder_step(package, &context)?.with_package(package)));
        }
    }
    Ok(None)
}

fn select_holder_step(package: PackageView<'_>, context: &Context) -> Result<NextResult> {
    let code = package.code();
    let state = package.state;
    let build_command = |name| context.command(name).operand(code);
    let tip = package.repo().find_branch_tip(&context.authoritative_ref)?;
    if let Some(pending_base) = &state.pending_base
        && !package.repo().are_all_reachable(pending_base.input_commits(), tip.as_slice())?
        && find_package_checkout(package)?.is_some_and(|checkout| checkout.may_have_conflicts())
    {
        let reason = format!("the refresh of {code} stopped at a conflict; this shows how to conclude it");
        return Ok(NextResult::new(NextAction::Implement, build_command("implement"), reason));
    }
    if state.lane == Lane::InProgress
        && package.unmet_dependencies().next().is_none()
        && let Some(dependency) = package.list_changed_dependencies().first()
        && !package.partners().any(|partner| package.is_waiting_for_partner(partner))
    {
        return Ok(NextResult::new(
            NextAction::Refresh,
            build_command("refresh"),
            package.describe_dependency_change(*dependency),
        ));
    }
    if let Some((failure, problem)) = find_check_failure(package.board)?
        && failure.needs_refresh(package)
    {
        let refresh =
            failure.partners.iter().fold(build_command("refresh"), |command, code| command.option("with", code));
        return Ok(NextResult::new(NextAction::Refresh, refresh, format!("{}; this reproduces it", problem.message)));
    }
    let base_commit = state.base.as_ref().map(|base| base.commit);
    let rejected_commit = state.rejected_submission.as_ref().map(|submission| submission.commit);
    if state.lane == Lane::Claimed || [None, base_commit, rejected_commit].contains(&tip) {
        let reason = format!("you hold {code}: implement it and commit; this shows the brief again");
        return Ok(NextResult::new(NextAction::Implement, build_command("implement"), reason));
    }
    if state.discussion.open_comments().next().is_some() || state.has_unread_answer {
        let reason = format!("you hold {code}, and its brief has an answer or open comments; this shows it");
        return Ok(NextResult::new(NextAction::Implement, build_command("implement"), reason));
    }
    let submit = build_command("submit").flag_if("subtasks-done", !package.list_open_subtasks().is_empty());
    Ok(NextResult::new(
        NextAction::Submit,
        submit,
        format!("you hold {code}, and it has commits: submit it once it is finished"),
    ))
}

fn conclude_started_review(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let Some(package) = find_started_review(board, &caller.actor) else { return Ok(None) };
    if board.mission.settings.independent_review && package.state.has_author(&caller.actor) {
        return Ok(None);
    }
    let command = package.get_next_action().option_if("agent", get_explicit_actor(caller));
    let mut reason = format!("you are reviewing {}: approve it, or `reject` it with a reason", package.code());
    if package.state.has_unread_answer {
        reason += "; `review` shows the brief again, which has an answer";
    }
    Ok(Some(NextResult::new(NextAction::Approve, command, reason).with_package(package)))
}

/// The order is: the caller's own rework, a review of others' work, any other package, a review of its own work.
fn start_review_or_package(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let actor = &caller.actor;
    let explicit_actor = get_explicit_actor(caller);
    let mut resumed_ids = Vec::new();
    for package in board.packages() {
        if !package.state.is_held_by(actor) && package.has_commits_since_rejection()? {
            resumed_ids.push(package.id());
        }
    }
    let claimable = find_most_urgent(board, |package| {
        (package.is_ready() && !resumed_ids.contains(&package.id()))
            || (package.lane().is_work() && !package.state.is_held_by_token())
    });
    let reviewable = match claimable {
        Some(package) if package.state.needs_rework && package.state.is_held_by(actor) => None,
        Some(_) => find_reviewable_package(board, actor, false),
        None => find_reviewable_package(board, actor, false).or_else(|| find_reviewable_package(board, actor, true)),
    };
    if let Some(package) = reviewable {
        if package.state.submission.is_none() {
            return Ok(Some(NextResult::from_problem(&board.mission, &package.build_missing_submission_diagnostic())));
        }
        let command = package.command("review").option_if("agent", explicit_actor);
        return Ok(Some(
            NextResult::new(NextAction::Review, command, format!("{} waits for review", package.code()))
                .with_package(package),
        ));
    }
    let Some(package) = claimable else { return Ok(None) };
    let command = if package.state.needs_rework && explicit_actor.is_none() {
        package.get_next_action()
    } else {
        package.command("implement").option_if("agent", explicit_actor)
    };
    let status = if package.state.needs_rework { "was rejected" } else { "is ready" };
    let reason = format!("{} {status}: {}", package.code(), package.definition.title);
    Ok(Some(NextResult::new(NextAction::Implement, command, reason).with_package(package)))
}

fn resume_paused_merge(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    if !is_merge_in_progress(board) {
        return Ok(None);
    }
    let reason =
        format!("a merge is paused: resolve it in {}, then resume it", get_merge_worktree_path(board)?.display());
    Ok(Some(NextResult::new(NextAction::Merge, board.mission.command("merge").flag("resume"), reason)))
}

fn pull_missing_landing(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let problem =
        board.unfinished_packages().find_map(|package| package.check_unpulled_landing().transpose()).transpose()?;
    Ok(problem.map(|problem| NextResult::from_problem(&board.mission, &problem)))
}

fn fix_failed_merge(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    Ok(check_failed_merge(board)?.map(|problem| NextResult::from_problem(&board.mission, &problem)))
}

fn merge_approved_packages(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let packages = board.unfinished_packages();
    if packages.clone().any(|package| package.lane() != Lane::Approved) {
        return Ok(None);
    }
    let mut problems = board.damaged_lines.clone();
    if let Err(error) = board.require_local_target() {
        problems.push(error.into());
    }
    problems.extend(packages.clone().flat_map(PackageView::check_canceled_dependencies));
    problems.extend(
        packages
            .filter(|package| package.state.submission.is_none())
            .map(PackageView::build_missing_submission_diagnostic),
    );
    if let Some(problem) = problems.first() {
        return Ok(Some(NextResult::from_problem(&board.mission, problem)));
    }
    let reason = match board.project.repo.get_config(VERIFY_KEY) {
        Some(_) => "every package is approved",
        None => "every package is approved; add --verify 'COMMAND' to test the merged files before they land",
    };
    Ok(Some(NextResult::new(NextAction::Merge, board.mission.command("merge"), reason)))
}

fn take_over_stale_claim(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    for package in board.unfinished_packages() {
        if let Some(problem) = check_stale_claim(package)? {
            let command = build_stale_takeover_command(package).option_if("agent", get_explicit_actor(caller)).into();
            return Ok(Some(NextResult {
                action: NextAction::Implement,
                command,
                ..NextResult::from_problem(&board.mission, &problem)
            }));
        }
    }
    Ok(None)
}

fn wait_for_other_actors(CommandScope { board, caller, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let describe_wait = |package: PackageView<'_>| {
        let code = package.code();
        match (package.lane(), &package.state.claim, package.state.reviews.last()) {
            (Lane::ForReview, ..) => format!("another reviewer for {code}"),
            (Lane::InReview, _, Some((reviewer, _))) => format!("{reviewer} to review {code}"),
            (_, Some(claim), _) => format!("{} to finish {code}", claim.actor),
            _ => code.to_string(),
        }
    };
    let active_packages =
        board.packages().filter(|package| package.lane().is_work() || package.lane().is_awaiting_verdict());
    let waits: Vec<_> = active_packages.map(describe_wait).collect();
    if waits.is_empty() {
        return Ok(None);
    }
    let command = build_wait_command(board, caller);
    Ok(Some(NextResult::new(NextAction::Wait, command, format!("waiting for {}", text::format_truncated_list(waits)))))
}

fn unblock_package(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    let Some(package) = board.packages().find(|package| package.lane() == Lane::Blocked) else { return Ok(None) };
    let cause = text::to_single_line(package.state.reason.as_deref().unwrap_or_default());
    let reason = format!("{} is blocked ({cause}); once that is resolved, unblock it", package.code());
    Ok(Some(NextResult::new(NextAction::Unblock, package.get_next_action(), reason).with_package(package)))
}

fn fix_first_problem(CommandScope { board, .. }: &CommandScope<'_>) -> Result<Option<NextResult>> {
    for package in board.unfinished_packages() {
        if let Some(problem) = list_package_problems(package)?.first() {
            return Ok(Some(NextResult::from_problem(&board.mission, problem)));
        }
    }
    Ok(board.mission.plan.errors.first().map(|problem| NextResult::from_problem(&board.mission, problem)))
}
