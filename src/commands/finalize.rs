//! `finalize`: checking a plan, giving its packages ids, and committing it.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{
    PlanCopy, apply_frontmatter_changes, build_plan_message, build_publish_command, check_ignored_documents,
    filter_uncommitted_paths, list_frontmatter_changes, list_uncommitted_setup_files, open_session,
};
use crate::{
    context::Selector,
    events::Role,
    git::{Checkout, Oid},
    mission::{LOG_FILE, META_FILE, Mission, MissionCatalog, MissionMeta, TASKS_DIR},
    policy::{
        is_derived_path,
        plan_checks::{PlanCheck, check_plan},
    },
    project::{FileSource, Project, Settings},
    report::views,
    store::{Board, MissionSummary, PackageRef, PackageView},
    transaction::FetchPolicy,
    util::{
        Diagnostic, Error, ErrorCode, Hint, KittyCommand, LockName, MIN_FILES_PER_THREAD, Result,
        map_chunks_in_parallel, shell, text,
    },
};

/// The request of `finalize`.
#[derive(Debug, Clone, Default)]
pub struct FinalizeRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The commit message, instead of the default.
    pub message: Option<String>,
}

/// The result of `finalize`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FinalizeResult {
    /// The mission.
    pub mission: MissionSummary,
    /// Its packages.
    pub work_packages: Vec<PackageRef>,
    /// The new commit; null if the plan was committed already.
    pub commit: Option<Oid>,
    /// In shared mode, the command that publishes the plan to other clones.
    pub publish: Option<String>,
    /// The next command.
    pub next: KittyCommand,
    /// Probable mistakes in the plan.
    pub warnings: Vec<Diagnostic>,
}

/// Checks the working files and commits them on the target. Run it again after any change to the plan.
pub fn finalize_plan(project: &Project, request: &FinalizeRequest) -> Result<FinalizeResult> {
    let mut session = open_session(project, &request.selector, FetchPolicy::Cached)?;
    if session.caller().role_limit.is_some_and(|limit| limit.role != Role::Planner) {
        session.caller().require_unsupervised("change the plan")?;
    }
    let _commit_lock = project.acquire_lock(LockName::Commit)?;
    session.reload_board()?;
    let board = session.board();
    board.require_active()?;
    let checkout = project.repo.require_checkout()?;
    let mut copy = None;
    if project.repo.find_head_branch()?.as_ref() != Some(&board.mission.target) {
        copy = Some(PlanCopy::read(board, &checkout)?);
    }
    let source = match &copy {
        Some(copy) => FileSource::Tree(&project.repo, copy.tree),
        None => FileSource::Directory(checkout.root.clone()),
    };
    let meta = read_working_meta(&board.mission, &source)?;
    let mut plan_check = require_valid_plan(board, &source, &meta)?;
    let filled_files = fill_package_files(board, &source, &plan_check, &meta)?;
    let is_replan = !board.mission.plan.packages.is_empty();
    let message =
        build_plan_message(&board.mission.slug, plan_check.files.len(), is_replan, request.message.as_deref());
    let message = message.render(&project.repo, &Settings::read(&source)?)?;
    let commit = match &copy {
        Some(copy) => copy.commit_on_target(board, &checkout, &filled_files, &message)?,
        None => commit_plan(board, &checkout, &plan_check, &filled_files, &message)?,
    };
    MissionCatalog::register_mission(project, &board.mission.slug, &meta, None)?;

    session.reload_board()?;
    let board = session.board();
    views::refresh_views(board);
    plan_check.warnings.extend(check_ignored_documents(board, &checkout)?);
    Ok(FinalizeResult {
        mission: board.to_summary(),
        work_packages: board.packages().map(PackageView::to_ref).collect(),
        commit,
        publish: build_publish_command(board)?,
        next: board.mission.command("implement"),
        warnings: plan_check.warnings,
    })
}

fn read_working_meta(mission: &Mission, source: &FileSource<'_>) -> Result<MissionMeta> {
    let path = mission.file_path(META_FILE);
    let meta = source.read_bytes(&path)?.map(|bytes| MissionMeta::parse(&mission.slug, &bytes)).transpose()?.flatten();
    meta.ok_or_else(|| {
        let hint = "Copy the mission's directory here from the checkout or branch that has it.";
        Error::new(ErrorCode::OffTarget, format!("this checkout has no {path}"), hint)
    })
}

/// Fails with every error of the plan.
fn require_valid_plan(board: &Board<'_>, source: &FileSource<'_>, meta: &MissionMeta) -> Result<PlanCheck> {
    let mission = &board.mission;
    let mut plan_check = check_plan(board, source, true)?;
    let errors = &mut plan_check.errors;
    if meta.mission_id != mission.meta.mission_id {
        let message = format!(
            "{}: its mission_id was changed, and the mission's events refer to it",
            mission.file_path(META_FILE)
        );
        errors.push(Diagnostic::new(
            ErrorCode::InvalidPlan,
            message,
            format!("Set it back to {}.", mission.meta.mission_id),
        ));
    }
    if plan_check.files.is_empty() && errors.is_empty() {
        let message = format!("{} has no files named like WP01-short-name.md", mission.file_path(TASKS_DIR));
        errors.push(Diagnostic::new(
            ErrorCode::InvalidPlan,
            message,
            Hint::new("See how to write them", mission.command("tasks")),
        ));
        errors.append(&mut plan_check.warnings);
    }
    let Some(first_error) = errors.first() else { return Ok(plan_check) };
    let has_one_code = errors.iter().all(|error| error.code == first_error.code);
    let code = if has_one_code { first_error.code } else { ErrorCode::InvalidPlan };
    let headline = format!("the plan of {} has {}", mission.slug, text::format_count(errors.len(), "error"));
    Err(Error::from_diagnostics(code, headline, errors))
}

/// Returns the path and the new content of each package file whose frontmatter is incomplete.
fn fill_package_files(
    board: &Board<'_>,
    source: &FileSource<'_>,
    plan_check: &PlanCheck,
    meta: &MissionMeta,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mission = &board.mission;
    let package_by_id: HashMap<_, _> = board.packages().map(|package| (package.id(), package)).collect();
    let mut incomplete_files = Vec::new();
    for (id, file) in &plan_check.files {
        let changes = list_frontmatter_changes(*id, file, meta, package_by_id.get(id).copied());
        if !changes.is_empty() {
            let path = mission.file_path(&file.file);
            let bytes = source.read_bytes(&path)?.unwrap_or_default();
            incomplete_files.push((path, bytes, changes));
        }
    }
    let filled_files = map_chunks_in_parallel(&incomplete_files, MIN_FILES_PER_THREAD, |chunk| {
        chunk
            .iter()
            .map(|(path, bytes, changes)| Ok((path.clone(), apply_frontmatter_changes(path, bytes, changes)?)))
            .collect()
    });
    filled_files.into_iter().collect()
}

/// Returns `None` if there is nothing to commit.
fn commit_plan(
    board: &Board<'_>,
    checkout: &Checkout,
    plan_check: &PlanCheck,
    filled_files: &[(String, Vec<u8>)],
    message: &str,
) -> Result<Option<Oid>> {
    let changed_paths = list_changed_paths(board, checkout, plan_check)?;
    if filled_files.is_empty() && changed_paths.is_empty() {
        return Ok(None);
    }
    match checkout.write_and_commit(filled_files, &changed_paths, message) {
        Ok(commit) => Ok(Some(commit)),
        // A pre-commit hook may protect the branch.
        Err(error) if error.get_detail("hook").is_some_and(|hook| hook == "pre-commit") => {
            Err(error.with_extra_hint(build_new_branch_hint(&board.mission)))
        }
        Err(error) => Err(error),
    }
}

/// Lists the uncommitted documents of the mission, and the uncommitted files of `init`.
fn list_changed_paths(board: &Board<'_>, checkout: &Checkout, plan_check: &PlanCheck) -> Result<Vec<String>> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let head = repo.require_head()?;
    let directory = mission.file_path("");
    let mut paths = checkout.list_dirty_paths(&[&directory])?;
    paths.retain(|path| path.starts_with(&directory) && !is_derived_path(path) && *path != mission.file_path(LOG_FILE));
    // The plan must be tracked even if the user ignores its directory.
    let package_paths = plan_check.files.iter().map(|(_, file)| mission.file_path(&file.file));
    let plan_paths = package_paths.chain([mission.file_path(META_FILE)]);
    paths.extend(filter_uncommitted_paths(repo, &checkout.root, head, plan_paths)?);
    paths.extend(list_uncommitted_setup_files(board.project, checkout, head)?);
    paths.sort();
    paths.dedup();
    Ok(paths)
}

fn build_new_branch_hint(mission: &Mission) -> Hint {
    let retarget = mission.command("retarget").operand(&mission.slug);
    Hint::new(
        format!("If {} accepts no direct commits, give the mission a branch", mission.target),
        format!("git switch -c {} && {retarget} && {}", shell::quote(&mission.slug), mission.command("finalize")),
    )
}
