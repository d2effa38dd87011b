//! `question` and `answer`: blocking a package on a person, and returning it to its lane.
//!
//! A mission that has no packages yet takes the questions of its planner.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{
    PackageRequest, build_wait_command, narrow_selector, open_session, require_text, select_package_with_warnings,
};
use crate::{
    context::CommandScope,
    events::{Discussion, Lane, Payload},
    project::Project,
    store::{Board, PackageRef, PackageView},
    transaction::{FetchPolicy, Session, TransitionDraft},
    util::{Diagnostic, Error, ErrorCode, EventId, Hint, KittyCommand, PackageId, Result, Slug, text},
};

/// The request of `question` and of `answer`.
#[derive(Debug, Clone, Default)]
pub struct QuestionRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The question, or the answer.
    pub text: String,
}

/// The result of `question` and of `answer`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct QuestionResult {
    /// The mission's slug.
    pub mission: Slug,
    /// The package; null while the mission is being planned.
    pub work_package: Option<PackageRef>,
    /// The package's lane.
    pub lane: Option<Lane>,
    /// The next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

impl QuestionResult {
    fn from_session(session: &mut Session<'_>, package_id: Option<PackageId>, next: KittyCommand) -> Self {
        let warnings = session.finish_writes();
        let board = session.board();
        let package = package_id.and_then(|id| board.find_package(id));
        Self {
            mission: board.mission.slug.clone(),
            work_package: package.map(PackageView::to_ref),
            lane: package.map(PackageView::lane),
            next,
            warnings,
        }
    }
}

fn is_about_plan(board: &Board<'_>, subject: &PackageRequest) -> bool {
    subject.package.is_none() && board.mission.plan.packages.is_empty()
}

/// Records the question, and blocks its package. The package keeps its claim.
pub fn ask_question(project: &Project, request: &QuestionRequest) -> Result<QuestionResult> {
    require_text(&request.text, "a question")?;
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let package_id = select_asking_package(&mut session, &request.subject)?;
    session.write_events(|board, caller, batch| {
        board.require_active()?;
        let Some(package_id) = package_id else {
            batch.add_message(board, None, Payload::Question, &request.text);
            return Ok(());
        };
        let package = board.get_package(package_id)?;
        caller.require_valid_token(package)?;
        batch.add_message(board, Some(package), Payload::Question, &request.text);
        batch.add_blocking(package, &request.text)
    })?;
    let caller = session.caller();
    let next = match &caller.context {
        Some(context) => context.command("next").flag("wait"),
        None => build_wait_command(session.board(), caller),
    };
    Ok(QuestionResult::from_session(&mut session, package_id, next))
}

fn select_asking_package(session: &mut Session<'_>, subject: &PackageRequest) -> Result<Option<PackageId>> {
    if is_about_plan(session.board(), subject) {
        return Ok(None);
    }
    let caller = session.caller().clone();
    let is_candidate = |package: PackageView<'_>| match package.state.last_active_lane {
        _ if package.lane().is_finished() => false,
        Lane::Claimed | Lane::InProgress => {
            package.state.claim.as_ref().is_none_or(|claim| caller.may_be(&claim.actor))
        }
        Lane::InReview => package.state.reviews.iter().any(|(reviewer, _)| reviewer.matches(&caller.actor)),
        _ => false,
    };
    select_package_with_warnings(session, subject.package.as_deref(), "is held or reviewed by you", is_candidate)
        .map(Some)
}

/// The open questions of one package, or of the planner.
struct OpenQuestions {
    package_id: Option<PackageId>,
    event_ids: Vec<EventId>,
}

fn list_open_question_ids(discussion: &Discussion) -> Vec<EventId> {
    discussion.open_questions().map(|question| question.event_id.clone()).collect()
}

fn require_open_questions(scope: &CommandScope<'_>, subject: &PackageRequest) -> Result<OpenQuestions> {
    let board = &scope.board;
    if is_about_plan(board, subject) {
        let event_ids = list_open_question_ids(&board.build_planning_discussion());
        if event_ids.is_empty() {
            return Err(build_no_question_error(board, None));
        }
        return Ok(OpenQuestions { package_id: None, event_ids });
    }
    if subject.package.is_none() && !board.packages().any(PackageView::has_open_question) {
        return Err(build_no_question_error(board, None));
    }
    let name = subject.package.as_deref();
    let package = scope.select_package(name, "has an open question", |package| package.has_open_question())?;
    if !package.has_open_question() {
        return Err(build_no_question_error(board, Some(package)));
    }
    Ok(OpenQuestions { package_id: Some(package.id()), event_ids: list_open_question_ids(&package.state.discussion) })
}

fn build_no_question_error(board: &Board<'_>, package: Option<PackageView<'_>>) -> Error {
    let slug = &board.mission.slug;
    let name = package.map_or(slug.to_string(), |package| format!("{} of {slug}", package.code()));
    let hint = match package {
        Some(package) if package.lane() == Lane::Blocked => Hint::new(
            "It is blocked for another reason. To unblock it, with a reason that goes into its brief",
            package.build_move_command(package.state.last_active_lane, "What has changed"),
        ),
        Some(package) => Hint::new("To add to its next brief", package.command("note").operand("Your note")),
        None => Hint::new("List what waits for a person", KittyCommand::new("inbox")),
    };
    Error::new(ErrorCode::NoOpenQuestion, format!("{name} has no open question"), hint)
}

/// Answers the open questions of the package, and returns it to the lane that it was blocked in.
pub fn answer_question(project: &Project, request: &QuestionRequest) -> Result<QuestionResult> {
    require_text(&request.text, "an answer")?;
    let has_question = |board: &Board<'_>| match &request.subject.package {
        Some(name) => board.resolve_package(name).is_ok_and(PackageView::has_open_question),
        None => board.packages().any(PackageView::has_open_question) || board.has_planning_question(),
    };
    let selector = narrow_selector(project, &request.subject.selector, has_question)?;
    let subject = &PackageRequest { selector, package: request.subject.package.clone() };
    // The answer is to the questions that this clone showed. A fetch may bring a concurrent answer or a new question.
    let known_questions =
        CommandScope::resolve(project, &subject.selector).and_then(|scope| require_open_questions(&scope, subject));
    let mut session = open_session(project, &subject.selector, FetchPolicy::FetchFirst)?;
    let OpenQuestions { package_id, event_ids } =
        known_questions.or_else(|_| require_open_questions(&session.scope, subject))?;
    let warning = session.write_events(|board, _, batch| {
        board.require_active()?;
        let package = package_id.map(|id| board.get_package(id)).transpose()?;
        batch.add_message(board, package, Payload::Answer(event_ids.clone()), &request.text);
        let Some(package) = package else { return Ok(None) };
        let state = package.state;
        let open_ids = list_open_question_ids(&state.discussion);
        if !open_ids.is_empty() && open_ids.iter().all(|id| event_ids.contains(id)) {
            let submission = if state.last_active_lane.is_review() { state.submission.as_ref() } else { None };
            batch.add_transition(
                package,
                TransitionDraft::new(state.last_active_lane, None).with_submission(submission),
            )?;
        }
        Ok(check_concurrent_answer(package, &event_ids))
    })?;
    session.warnings.extend(warning);
    Ok(QuestionResult::from_session(&mut session, package_id, KittyCommand::new("inbox")))
}

/// Reports that one of the questions `event_ids` has an answer already.
fn check_concurrent_answer(package: PackageView<'_>, event_ids: &[EventId]) -> Option<Diagnostic> {
    let questions = package.state.discussion.questions.iter().filter(|question| event_ids.contains(&question.event_id));
    let answer = questions.flat_map(|question| &question.answers).next()?;
    let message = format!(
        "{} has answered concurrently, and both answers are kept: {}",
        answer.actor,
        text::to_excerpt(&answer.text)
    );
    let hint = Hint::new("If they disagree, say which applies", package.command("note").operand("Your note"));
    Some(Diagnostic::new(ErrorCode::NoOpenQuestion, message, hint))
}
