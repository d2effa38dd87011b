//! Briefs: the instructions that an agent gets for one step.
//!
//! The template variables are an interface, because projects may override the templates.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    brief_discussion::{format_feedback, list_open_comments, list_questions, list_reviewed_comments, list_unblockings},
    check_brief::add_check_variables,
};
use crate::{
    context::Context,
    events::{Actor, Event, EventKind, Feedback, Submission},
    git::{Checkout, FileChange},
    governance::{self, Action},
    merge::check_early_conflicts,
    mission::templates,
    project::FileSource,
    store::{Board, PackageView},
    util::{KittyCommand, Result, shell, text},
};

/// The maximum number of files, notes or feedback items in one list.
const MAX_LIST_ITEMS: usize = 25;
const QUESTION_PLACEHOLDER: &str = "Your question";

fn render_brief(
    board: &Board<'_>,
    template_name: &str,
    action: Action,
    actor: &Actor,
    default_profile: Option<&str>,
    mut variables: Value,
) -> Result<String> {
    let project = board.project;
    let mission = &board.mission;
    let target_source =
        mission.plan_commit().map(|commit| FileSource::from_commit(&project.repo, commit)).transpose()?;
    let [_, _, profile, role] = actor.parts();
    variables["rules"] =
        governance::render_rules(project, action, profile.or(default_profile), role, target_source.as_ref())
            .trim_end()
            .into();
    variables["slug"] = mission.slug.as_str().into();
    variables["name"] = mission.display_name().into();
    templates::render(project, mission, template_name, variables)
}

/// Renders the brief of a planning step, whose documents are in `directory`.
pub fn render_planning_brief(board: &Board<'_>, action: Action, actor: &Actor, directory: &Path) -> Result<String> {
    let (template_name, next_command) = match action {
        Action::Specify => ("brief-specify.md", "plan"),
        Action::Plan => ("brief-plan.md", "tasks"),
        _ => ("brief-tasks.md", "finalize"),
    };
    let variables = json!({
        "dir": directory,
        "next": board.mission.command(next_command),
        "ask": board.mission.command("question").operand(QUESTION_PLACEHOLDER),
        "answers": list_questions(&board.build_planning_discussion()),
    });
    render_brief(board, template_name, action, actor, None, variables)
}

fn take_latest<T>(items: &[T]) -> &[T] {
    &items[items.len().saturating_sub(MAX_LIST_ITEMS)..]
}

fn list_notes(package: PackageView<'_>) -> Vec<String> {
    let is_note =
        |event: &&Event| matches!(event.kind(), EventKind::Note | EventKind::Takeover) && event.reason.is_some();
    let events: Vec<_> = package.list_history().into_iter().filter(is_note).collect();
    take_latest(&events).iter().map(|event| format_feedback(&Feedback::from(*event))).collect()
}

/// Builds the variables that the implementer's and the reviewer's brief have in common.
fn build_package_variables(package: PackageView<'_>, context: &Context, checkout: &Checkout) -> Result<Value> {
    let definition = package.definition;
    let mission = package.mission();
    let open_subtasks = package.list_open_subtasks();
    let subtasks = definition.subtasks.iter().zip(definition.subtask_ids());
    let subtasks =
        subtasks.map(|(subtask, id)| format!("[{}] {subtask}", if open_subtasks.contains(&id) { ' ' } else { 'x' }));
    let has_spec = mission.read_file(package.repo(), "spec.md")?.is_some();
    let mut answers = list_questions(&package.state.discussion);
    answers.extend(list_unblockings(&package.list_history()));
    Ok(json!({
        "code": definition.code,
        "title": definition.title,
        "body": mission.read_package_body(package.repo(), definition)?.replace("\r\n", "\n"),
        "dir": has_spec.then(|| mission.file_path("")),
        "workspace": shell::quote(checkout.root.display()),
        "owned_files": package.list_owned_files(),
        "subtasks": subtasks.collect::<Vec<_>>(),
        "feedback": take_latest(&package.state.feedback).iter().map(format_feedback).collect::<Vec<_>>(),
        "notes": list_notes(package),
        "ask": context.command("question").operand(QUESTION_PLACEHOLDER),
        "answers": answers,
    }))
}

fn describe_dependency(dependency: PackageView<'_>) -> String {
    let mut description = format!("{}: {}", dependency.code(), dependency.definition.title);
    // This clone may lack the commits of a dependency that landed elsewhere.
    if let Some(submission) = dependency.approved_submission()
        && let Ok(changes) = dependency.repo().diff_commits(submission.base.commit, submission.commit)
    {
        description += &format!(" ({})", text::format_truncated_list(changes.iter().map(|change| &change.path)));
    }
    if let Some(note) = list_notes(dependency).pop() {
        description += &format!("\n  Its last note, by {note}");
    }
    description
}

/// Renders the implementer's brief. `conflicts` are the paths of a merge that must be concluded first.
pub fn render_implementer_brief(
    package: PackageView<'_>,
    context: &Context,
    checkout: &Checkout,
    conflicts: &[String],
) -> Result<String> {
    let has_open_subtasks = !package.list_open_subtasks().is_empty();
    let submit = KittyCommand::new("submit").operand(package.code()).flag_if("subtasks-done", has_open_subtasks);
    let mut variables = build_package_variables(package, context, checkout)?;
    add_check_variables(package, context, &mut variables)?;
    variables["branch"] = context.authoritative_ref.as_str().into();
    variables["conflicts"] = conflicts.into();
    variables["comments"] = list_open_comments(package, context)?.into();
    variables["dependencies"] =
        package.dependencies().chain(package.partners()).take(MAX_LIST_ITEMS).map(describe_dependency).collect();
    variables["next"] = json!(submit.option("context", context.token));
    let profile = package.definition.agent_profile.as_deref();
    render_brief(package.board, "brief-implement.md", Action::Implement, &context.actor(), profile, variables)
}

fn describe_change(change: &FileChange) -> String {
    match (change.old, change.new) {
        (None, _) => format!("{} (new)", change.path),
        (_, None) => format!("{} (deleted)", change.path),
        _ => change.path.clone(),
    }
}

/// Renders the reviewer's brief.
pub fn render_reviewer_brief(
    package: PackageView<'_>,
    context: &Context,
    checkout: &Checkout,
    submission: &Submission,
) -> Result<String> {
    let state = package.state;
    let changes = package.repo().diff_commits(submission.base.commit, submission.commit)?;
    let mut change_descriptions: Vec<_> = changes.iter().take(MAX_LIST_ITEMS).map(describe_change).collect();
    if changes.len() > MAX_LIST_ITEMS {
        change_descriptions.push(format!("and {} more", changes.len() - MAX_LIST_ITEMS));
    }
    let mut variables = build_package_variables(package, context, checkout)?;
    add_check_variables(package, context, &mut variables)?;
    let conflicts = check_early_conflicts(package.board, Some(package.code()));
    variables["merge_conflicts"] = conflicts.into_iter().map(|conflict| conflict.message).collect();
    variables["commit"] = submission.commit.to_short_hex().into();
    variables["holder"] = state.claim.as_ref().map(|claim| claim.actor.to_string()).into();
    variables["own_work"] = state.has_author(&context.actor()).into();
    variables["changes"] = change_descriptions.into();
    variables["widened"] = state
        .acquired_patterns
        .iter()
        .map(|(pattern, reason)| format!("{pattern}, by {}", format_feedback(reason)))
        .collect();
    let diff = context.command("diff").operand(package.code());
    variables["diff"] = json!(diff);
    variables["since"] = json!(state.rejected_submission.is_some().then(|| diff.flag("since-rejection")));
    let build_verdict =
        |name| context.command(name).operand(package.code()).option("commit", submission.commit.to_short_hex());
    variables["comments"] = list_reviewed_comments(package, submission.commit)?.into();
    let comment = build_verdict("comment add").operand("What must change");
    variables["comment"] = json!(comment.option("path", "PATH").option("line", "N"));
    variables["next"] = json!(build_verdict("approve"));
    variables["reject"] = json!(build_verdict("reject").option("reason", "What must change"));
    render_brief(package.board, "brief-review.md", Action::Review, &context.actor(), None, variables)
}
