//! `validate`: checking the logs, plans and ownership in the working files. Teams run it in CI.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    context::select_mission,
    events::log_format,
    git::FileKind,
    governance,
    mission::{LOG_FILE, META_FILE, MissionCatalog, MissionMeta, format_file_path},
    policy::{check_tracked_derived_paths, plan_checks::check_plan},
    project::{CONFIG_FILE, FileSource, Project, SPECS_DIR, Settings},
    report::BoardReport,
    store::Board,
    util::{Diagnostic, Error, ErrorCode, Hint, Result, Slug, shell, text},
};

/// The request of `validate`.
#[derive(Debug, Clone, Default)]
pub struct ValidateRequest {
    /// The mission to check. The default is every mission.
    pub mission: Option<String>,
    /// A revision since which no log may have lost an event.
    pub base_revision: Option<String>,
}

/// The result of `validate`.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ValidateResult {
    /// The number of missions that were checked.
    pub missions: usize,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Fails with every error that it finds.
pub fn validate_project(project: &Project, request: &ValidateRequest) -> Result<ValidateResult> {
    let source = project.current_source()?;
    let selected_slug = match &request.mission {
        Some(name) => Some(select_mission(project, Some(name))?.mission.slug),
        None => None,
    };
    let is_selected = |name: &str| selected_slug.as_ref().is_none_or(|slug| slug.as_str() == name);
    let mut result = ValidateResult::default();
    let mut errors = governance::check_doctrine(project);
    match Settings::read(&source) {
        Ok(settings) => result.warnings.extend(settings.unknown_keys.iter().map(|key| {
            Diagnostic::new(
                ErrorCode::InvalidSetting,
                format!("{CONFIG_FILE}: the key {key} is unknown"),
                "Correct the key, or delete it.",
            )
        })),
        Err(error) => errors.push(error.into()),
    }
    let catalog = MissionCatalog::new(project);
    for (name, kind) in source.list_names(SPECS_DIR)? {
        if kind == FileKind::Directory
            && is_selected(&name)
            && let Ok(slug) = name.parse()
            && let Err(error) = validate_mission(&catalog, &source, &slug, &mut result, &mut errors)
        {
            errors.push(error.into());
        }
    }
    if selected_slug.is_none() {
        errors.extend(check_tracked_derived_paths(project)?.map(|(error, _)| error));
    }
    if let Some(revision) = &request.base_revision {
        errors.extend(check_lost_events(project, &source, revision, is_selected)?);
    }
    let mut seen_messages = HashSet::new();
    errors.retain(|error| seen_messages.insert(error.message.clone()));
    match errors.first() {
        Some(first_error) => Err(Error::from_diagnostics(
            first_error.code,
            format!("found {}", text::format_count(errors.len(), "error")),
            &errors,
        )),
        None => Ok(result),
    }
}

fn validate_mission(
    catalog: &MissionCatalog<'_>,
    source: &FileSource<'_>,
    slug: &Slug,
    result: &mut ValidateResult,
    errors: &mut Vec<Diagnostic>,
) -> Result<()> {
    if let Some(bytes) = source.read_bytes(&format_file_path(slug, META_FILE))? {
        MissionMeta::parse(slug, &bytes)?;
    }
    let Some(board) = Board::find(catalog, slug)? else { return Ok(()) };
    result.missions += 1;
    errors.extend_from_slice(&board.damaged_lines);
    errors.extend(check_duplicate_ids(&board));
    let plan_check = check_plan(&board, source, false)?;
    result.warnings.extend(plan_check.warnings);
    result
        .warnings
        .extend(BoardReport::new(&board)?.problems.into_iter().filter(|problem| problem.code == ErrorCode::Overridden));
    // A draft is still being written, and nothing depends on it yet.
    if board.mission.plan.packages.is_empty() {
        result.warnings.extend(plan_check.errors);
    } else {
        errors.extend(plan_check.errors);
    }
    Ok(())
}

fn check_duplicate_ids(board: &Board<'_>) -> Vec<Diagnostic> {
    let mut first_line_by_id = HashMap::new();
    let mut errors = Vec::new();
    for (line, event) in board.filter_lines(|_| true) {
        let Some(event) = event else { continue };
        if !log_format::has_same_payload(first_line_by_id.entry(&event.id).or_insert(line), line) {
            errors.push(Diagnostic::new(
                ErrorCode::DamagedLog,
                format!("{}: the event {} has two different payloads", board.mission.file_path(LOG_FILE), event.id),
                "Every clone reads the one that sorts first. Delete the other, and commit with --no-verify.",
            ));
        }
    }
    errors
}

fn check_lost_events(
    project: &Project,
    source: &FileSource<'_>,
    revision: &str,
    is_selected: impl Fn(&str) -> bool,
) -> Result<Vec<Diagnostic>> {
    let repo = &project.repo;
    let commit = repo.resolve_revision(revision)?.ok_or_else(|| {
        let hint = "In CI, fetch the base branch and its history first.";
        Error::new(ErrorCode::UnknownBranch, format!("{revision:?} is not a commit in this clone"), hint)
    })?;
    // The events that the base gained after this branch forked are not lost: the merge keeps them.
    let fork_point = repo.find_merge_base(commit, repo.require_head()?)?.unwrap_or(commit);
    let old_source = FileSource::from_commit(repo, fork_point)?;
    let mut errors = Vec::new();
    for (name, _) in old_source.list_names(SPECS_DIR)?.into_iter().filter(|(name, _)| is_selected(name)) {
        let path = format!("{SPECS_DIR}/{name}/{LOG_FILE}");
        let Some(old_log) = old_source.read_bytes(&path)? else { continue };
        let lost_events = log_format::find_lost_events(&old_log, &source.read_bytes(&path)?.unwrap_or_default());
        if !lost_events.is_empty() {
            let event_count = text::format_count(lost_events.len(), "event");
            let message = format!(
                "{path} has lost {event_count} since {revision}: {}",
                text::format_truncated_list(&lost_events)
            );
            let restore =
                format!("git show {} >> {}", shell::quote(format!("{fork_point}:{path}")), shell::quote(&path));
            errors.push(Diagnostic::new(
                ErrorCode::LostEvents,
                message,
                Hint::new("Restore them, from the repository root", restore),
            ));
        }
    }
    Ok(errors)
}
