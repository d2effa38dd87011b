//! The files that are committed with a plan: completed package files, and the files that `init` wrote.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    path::Path,
};

use serde_json::{Value, json};

use crate::{
    git::{Checkout, Oid, Repo},
    mission::{ExecutionMode, MissionMeta, PackageFile, frontmatter},
    policy::plan_checks,
    project::{FileSource, PROJECT_FILES, Project, list_agent_files},
    store::{Board, PackageView},
    util::{Diagnostic, ErrorCode, Hint, PackageId, Result, shell, text},
};

/// A top-level key of a frontmatter, and its new value or `None` to remove it.
pub type FrontmatterChange = (String, Option<Value>);

/// Lists the changes that give a package file the keys that its author need not write.
///
/// `package` is the package in the finalized plan, if it has one.
pub fn list_frontmatter_changes(
    id: PackageId,
    file: &PackageFile,
    meta: &MissionMeta,
    package: Option<PackageView<'_>>,
) -> Vec<FrontmatterChange> {
    let current = &file.frontmatter;
    let is_unfinished = package.is_none_or(|package| !package.lane().is_finished());
    let mut changes: Vec<(&str, Option<Value>)> = Vec::new();
    let identity_keys = [
        ("work_package_id", &current.work_package_id, id.to_string()),
        ("wp_code", &current.wp_code, file.code.to_string()),
        ("mission_id", &current.mission_id, meta.mission_id.to_string()),
    ];
    for (key, current_value, expected_value) in identity_keys {
        if current_value.as_ref() != Some(&expected_value) {
            changes.push((key, Some(expected_value.into())));
        }
    }
    for (key, default_value) in
        [("dependencies", json!([])), ("execution_mode", json!(ExecutionMode::infer(&current.owned_files)))]
    {
        if current.find_key_spelling(key).is_none() {
            changes.push((key, Some(default_value)));
        }
    }
    if is_unfinished
        && plan_checks::get_explicit_surface(file, package).is_none()
        && let Some(surface) = plan_checks::infer_authoritative_surface(&current.owned_files)
        && current.authoritative_surface.as_ref() != Some(&surface)
    {
        changes.push(("authoritative_surface", Some(surface.into())));
    }
    if is_unfinished && current.owned_files_guess.is_some() {
        changes.push(("owned_files_guess", None));
    }
    changes.into_iter().map(|(key, value)| (current.find_key_spelling(key).unwrap_or(key).into(), value)).collect()
}

/// Returns the package file `bytes` with `changes`.
pub fn apply_frontmatter_changes(path: &str, bytes: &[u8], changes: &[FrontmatterChange]) -> Result<Vec<u8>> {
    let key_paths: Vec<_> = changes.iter().map(|(key, _)| [key.as_str()]).collect();
    let edits: Vec<_> =
        key_paths.iter().zip(changes).map(|(key_path, (_, value))| (&key_path[..], value.clone())).collect();
    frontmatter::edit_frontmatter(path, bytes, &edits)
}

/// In shared mode, returns the command that publishes the plan, unless the remote has it.
pub fn build_publish_command(board: &Board<'_>) -> Result<Option<String>> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let Some(remote) = repo.get_config("kitty.remote") else { return Ok(None) };
    if repo.find_remote_tip(&mission.target)? == mission.target_tip {
        return Ok(None);
    }
    Ok(Some(format!("git push {}", shell::quote_all([&remote, mission.target.as_str()]))))
}

/// Returns those of `paths` that exist below `root` and that `commit` lacks.
pub fn filter_uncommitted_paths(
    repo: &Repo,
    root: &Path,
    commit: Oid,
    paths: impl IntoIterator<Item = String>,
) -> Result<Vec<String>> {
    let source = FileSource::from_commit(repo, commit)?;
    // Each directory is listed once, because it may have thousands of `paths`.
    let mut names_by_directory: HashMap<String, HashSet<String>> = HashMap::new();
    let mut uncommitted_paths = Vec::new();
    for path in paths.into_iter().filter(|path| root.join(path).is_file()) {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let committed_names = match names_by_directory.entry(directory.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(source.list_names(directory)?.into_iter().map(|(name, _)| name).collect())
            }
        };
        if !committed_names.contains(name) {
            uncommitted_paths.push(path);
        }
    }
    Ok(uncommitted_paths)
}

/// Lists the files that `init` wrote in `checkout` and that `commit` lacks.
///
/// It omits ignored files, and files that also have the user's own text: an untracked settings file may have secrets.
pub fn list_uncommitted_setup_files(project: &Project, checkout: &Checkout, commit: Oid) -> Result<Vec<String>> {
    let mut paths = filter_uncommitted_paths(&project.repo, &checkout.root, commit, PROJECT_FILES.map(String::from))?;
    let generated_paths = list_agent_files(&FileSource::Directory(checkout.root.clone()))?
        .into_iter()
        .filter(|file| file.is_generated)
        .map(|file| file.path);
    let agent_paths = filter_uncommitted_paths(&project.repo, &checkout.root, commit, generated_paths)?;
    if !agent_paths.is_empty() {
        let unignored_paths = checkout.list_dirty_paths(&agent_paths.iter().map(String::as_str).collect::<Vec<_>>())?;
        paths.extend(agent_paths.into_iter().filter(|path| unignored_paths.contains(path)));
    }
    Ok(paths)
}

/// Reports the mission's documents that `checkout` has and the plan's commit lacks, which means that git ignores them.
pub fn check_ignored_documents(board: &Board<'_>, checkout: &Checkout) -> Result<Option<Diagnostic>> {
    let mission = &board.mission;
    let entries = FileSource::Directory(checkout.root.clone()).list_names(&mission.file_path(""))?;
    let documents = entries.iter().filter(|(name, _)| name.ends_with(".md")).map(|(name, _)| mission.file_path(name));
    let paths =
        filter_uncommitted_paths(&board.project.repo, &checkout.root, mission.require_plan_commit()?, documents)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "git ignores these documents, so worktrees and other clones lack them: {}",
        text::format_truncated_list(&paths)
    );
    let add_command = format!("{} add -f -- {}", shell::format_git_in(&checkout.root), shell::quote_all(&paths));
    let hint = Hint::new("To commit them", format!("{add_command} && {}", mission.command("finalize")));
    Ok(Some(Diagnostic::new(ErrorCode::NotFinalized, message, hint)))
}

/// Reports the agent files of the main checkout that a package's `checkout` lacks, because they are not committed.
pub fn check_uncommitted_agent_files(board: &Board<'_>, checkout: &Checkout) -> Result<Option<Diagnostic>> {
    let root = board.project.main_worktree_root();
    let missing_paths = list_agent_files(&FileSource::Directory(root.clone()))?
        .into_iter()
        .map(|file| file.path)
        .filter(|path| !checkout.root.join(path).exists());
    let paths =
        filter_uncommitted_paths(&board.project.repo, &root, board.mission.require_plan_commit()?, missing_paths)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "these agent files are not committed on {}, so the worktree lacks them: {}",
        board.mission.target,
        text::format_truncated_list(&paths)
    );
    let git = shell::format_git_in(&root);
    let paths = shell::quote_all(&paths);
    let commit = format!("{git} add -f -- {paths} && {git} commit -m 'Add the agent files' -- {paths}");
    Ok(Some(Diagnostic::new(ErrorCode::NotInitialized, message, Hint::new("Commit them for later packages", commit))))
}
