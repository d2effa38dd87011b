//! `agent guard`: telling an agent who owns a file before it writes the file, and not only when it commits.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    context::Context,
    events::Lane,
    harness::parse_edited_paths,
    policy::{PathPolicy, compute_effective_base},
    project::{Project, SPECS_DIR},
    store::{Board, PackageView},
    util::{Diagnostic, ErrorCode, Result},
};

/// The result of `agent guard`.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct EditGuardResult {
    /// The reasons to deny the tool call; empty if it is allowed.
    #[serde(rename = "faults")]
    pub violations: Vec<Diagnostic>,
}

/// Checks the `tool_call` that a harness describes as JSON. An error of the guard itself allows the call.
pub fn check_tool_call(tool_call: &str, cwd: &Path) -> EditGuardResult {
    let Ok(tool_call) = serde_json::from_str(tool_call.trim_start_matches('\u{feff}')) else {
        return EditGuardResult::default();
    };
    let (cwd, paths) = parse_edited_paths(&tool_call, cwd);
    EditGuardResult {
        violations: paths.iter().filter_map(|path| check_edit(&resolve_symlinks(path), &cwd).ok()?).collect(),
    }
}

/// Canonicalizes `path` as far as it exists.
fn resolve_symlinks(path: &Path) -> PathBuf {
    let mut resolved_path = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved_path.pop();
        } else {
            resolved_path.push(component);
        }
        resolved_path = dunce::canonicalize(&resolved_path).unwrap_or(resolved_path);
    }
    resolved_path
}

/// The checkout that contains `file` decides, because an agent that started in the main checkout writes to worktrees.
fn check_edit(file: &Path, cwd: &Path) -> Result<Option<Diagnostic>> {
    let project = Project::discover(file.ancestors().find(|directory| directory.is_dir()).unwrap_or(cwd))?;
    let checkout = project.repo.require_checkout()?;
    let path = match file.strip_prefix(&checkout.root) {
        Ok(path) if !path.starts_with(".git") => path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        _ => return Ok(None),
    };
    let violation = match Context::find_bound(&project)? {
        Some(context) => check_edit_in_package(&project, &context, &path)?,
        None => check_edit_in_main_checkout(&project, cwd, &path)?,
    };
    // An ignored file is never committed, so it needs no owner.
    Ok(if violation.is_some() && checkout.is_ignored(&path)? { None } else { violation })
}

fn check_ownership(package: PackageView<'_>, path: &str) -> Result<Option<Diagnostic>> {
    PathPolicy::new(package).check_path(path, || Ok("Do not modify this file.".into()))
}

fn check_edit_in_package(project: &Project, context: &Context, path: &str) -> Result<Option<Diagnostic>> {
    let board = Board::open(project, &context.feature_slug)?;
    let package = board.get_package(context.work_package_id)?;
    let Some(violation) = check_ownership(package, path)? else { return Ok(None) };
    // A conflict must be resolved here, whoever owns the file.
    let checkout = project.repo.require_checkout()?;
    let mut conflicts = if checkout.may_have_conflicts() { checkout.list_unmerged_paths()? } else { Vec::new() };
    conflicts.extend(compute_effective_base(package, &[project.repo.require_head()?])?.conflicts);
    Ok(if conflicts.iter().any(|conflict| conflict == path) { None } else { Some(violation) })
}

/// An agent whose `cwd` is a package's worktree, and that writes to the main checkout, has the wrong path.
fn check_edit_in_main_checkout(file_project: &Project, cwd: &Path, path: &str) -> Result<Option<Diagnostic>> {
    let agent_project = Project::discover(cwd)?;
    if file_project.repo.git_dir() != agent_project.repo.common_dir() || Path::new(path).starts_with(SPECS_DIR) {
        return Ok(None);
    }
    let Some(context) = Context::find_bound(&agent_project)? else { return Ok(None) };
    let board = Board::open(&agent_project, &context.feature_slug)?;
    let package = board.get_package(context.work_package_id)?;
    if package.lane() != Lane::InProgress {
        return Ok(None);
    }
    let message = format!("this {path} is in the main checkout, and you are working on {}", package.code());
    let hint = format!("Write {} instead.", agent_project.repo.require_checkout()?.root.join(path).display());
    Ok(check_ownership(package, path)?.or(Some(Diagnostic::new(ErrorCode::OwnershipViolation, message, hint))))
}
