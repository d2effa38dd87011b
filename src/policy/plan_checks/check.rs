//! Runs the plan checks, and classifies their results as errors or warnings.

use std::collections::{HashMap, HashSet};

use super::{
    directory_cache::DirectoryCache, overlaps::OverlapChecker, package_file::PackageFileChecker,
    requirements::check_requirement_coverage,
};
use crate::{
    events::Lane,
    git::FileKind,
    mission::{Package, PackageFile, Plan, PlanDiagnostic, TASKS_DIR},
    ownership::PatternSet,
    project::FileSource,
    store::Board,
    util::{Diagnostic, ErrorCode, Hint, PackageId, Result},
};

/// The result of [`check_plan`].
#[derive(Debug, Default)]
pub struct PlanCheck {
    /// Each valid package file, with its existing or newly assigned id.
    pub files: Vec<(PackageId, PackageFile)>,
    /// The problems that prevent finalization.
    pub errors: Vec<Diagnostic>,
    /// Probable mistakes that do not prevent finalization.
    pub warnings: Vec<Diagnostic>,
}

/// Checks the mission's package files in `source` against each other, the board and the repository.
///
/// With `confirms_guesses`, it also checks the ownership that `upgrade` guessed, and adds the advisory checks.
pub fn check_plan(board: &Board<'_>, source: &FileSource<'_>, confirms_guesses: bool) -> Result<PlanCheck> {
    let mission = &board.mission;
    let (files, mut errors) = Plan::read_package_files(source, &mission.slug)?;
    PatternSet::check_size_limit(files.iter().flat_map(|file| &file.frontmatter.owned_files))?;
    let files = assign_package_ids(&mission.plan, files);
    let mut graph_errors = Vec::new();
    let borrowed_files: Vec<_> = files.iter().map(|(id, file)| (*id, file)).collect();
    let plan = Plan::from_files(&mission.slug, &borrowed_files, &mut graph_errors);
    let views: HashMap<_, _> = board.packages().map(|view| (view.definition.id, view)).collect();
    let is_unfinished = |package: &Package| views.get(&package.id).is_none_or(|view| !view.state.lane.is_finished());
    let directories = DirectoryCache::new(source);

    let mut warnings = Vec::new();
    let mut owned_patterns = Vec::new();
    for (package, (_, file)) in plan.packages.iter().zip(&files) {
        let path = mission.file_path(&file.file);
        let mut file_errors = Vec::from_iter(file.frontmatter.check_state_keys(&path));
        if is_unfinished(package) && (confirms_guesses || !package.is_ownership_guessed) {
            let view = views.get(&package.id).copied();
            let checker =
                PackageFileChecker { path: &path, file, view, errors: &mut file_errors, warnings: &mut warnings };
            owned_patterns.push(checker.run_checks(&directories));
        } else {
            owned_patterns.push(PatternSet::default());
        }
        errors.extend(file_errors.into_iter().map(|error| PlanDiagnostic::new(&file.file, error)));
    }

    // An unknown dependency of a finished package no longer has any effect.
    let unfinished_files: HashSet<_> =
        plan.packages.iter().filter(|package| is_unfinished(package)).map(|package| &package.file).collect();
    for error in graph_errors {
        let affects_unfinished_package = error.files.iter().any(|file| unfinished_files.contains(file));
        if error.diagnostic.code == ErrorCode::UnknownDependency && !affects_unfinished_package {
            warnings.push(error.diagnostic);
        } else {
            errors.push(error);
        }
    }
    let removal_errors = check_removed_packages(board, &plan, &errors);
    let mut errors: Vec<_> = errors.into_iter().map(|error| error.diagnostic).chain(removal_errors).collect();

    let overlap_checker = OverlapChecker::new(board, &plan, source, &directories)?;
    errors.extend(overlap_checker.check_within_mission(&owned_patterns)?);
    if confirms_guesses {
        warnings.extend(overlap_checker.check_other_missions(owned_patterns)?);
        warnings.extend(check_requirement_coverage(board.project, mission, source, &files)?);
        warnings.extend(check_misnamed_files(source, &mission.file_path(TASKS_DIR))?);
    }
    Ok(PlanCheck { files, errors, warnings })
}

/// A file without an id, such as a rewritten one, reuses the id that its label has in `previous_plan`
/// if its path or title is unchanged. Any other file without an id gets a new one.
fn assign_package_ids(previous_plan: &Plan, files: Vec<PackageFile>) -> Vec<(PackageId, PackageFile)> {
    let used_ids: HashSet<_> = files.iter().filter_map(PackageFile::id).collect();
    let find_previous_id = |file: &PackageFile| {
        let previous = &previous_plan.packages[previous_plan.find_by_code(file.code)?];
        let is_same_package = previous.file == file.file || file.frontmatter.title.as_ref() == Some(&previous.title);
        (is_same_package && !used_ids.contains(&previous.id)).then_some(previous.id)
    };
    files
        .into_iter()
        .map(|file| (file.id().or_else(|| find_previous_id(&file)).unwrap_or_else(PackageId::generate), file))
        .collect()
}

/// Reports each started, unfinished package that `plan` lacks, unless its file already has one of `errors`.
fn check_removed_packages(board: &Board<'_>, plan: &Plan, errors: &[PlanDiagnostic]) -> Vec<Diagnostic> {
    let planned_ids: HashSet<_> = plan.packages.iter().map(|package| package.id).collect();
    let invalid_files: HashSet<_> = errors.iter().flat_map(|error| &error.files).collect();
    board
        .packages()
        .filter(|view| view.state.lane != Lane::Planned && !view.state.lane.is_finished())
        .filter(|view| !planned_ids.contains(&view.definition.id) && !invalid_files.contains(&view.definition.file))
        .map(|view| {
            let code = view.definition.code;
            let path = board.mission.file_path(&view.definition.file);
            let cancel_command = board
                .mission
                .command("move")
                .operand(code)
                .option("to", Lane::Canceled)
                .option("reason", "No longer planned");
            Diagnostic::new(
                ErrorCode::InvalidPlan,
                format!("{path} was removed, but {code} is in lane {}", view.state.lane),
                Hint::new("Restore the file with its work_package_id, or cancel the package first", cancel_command),
            )
        })
        .collect()
}

/// Warns of files in `tasks_directory` that declare `owned_files` but are not named like package files.
fn check_misnamed_files(source: &FileSource<'_>, tasks_directory: &str) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    for (name, kind) in source.list_names(tasks_directory)? {
        let path = format!("{tasks_directory}/{name}");
        // A file that cannot be decoded is an attachment, not a package.
        if kind == FileKind::File
            && PackageFile::parse_code(&name).is_none()
            && let Ok(Some(content)) = source.read_text(&path)
            && content.contains("\nowned_files:")
        {
            let message = format!("{path} is not part of the plan");
            warnings.push(Diagnostic::new(ErrorCode::InvalidPlan, message, "Name it like WP01-short-name.md."));
        }
    }
    Ok(warnings)
}
