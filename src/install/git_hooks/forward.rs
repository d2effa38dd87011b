//! A hooks directory for package branches, whose scripts run our check and then the user's hook.
//!
//! A conditional include selects it, so `core.hooksPath` keeps its value on every other branch.

use std::path::{Path, PathBuf};

use super::script::{self, HOOK_NAMES};
use crate::{
    project::Project,
    util::{IoContext, Result, fs, platform, shell},
};

const INCLUDE_KEY: &str = "includeIf.onbranch:kitty/.path";
/// Relative to the repository's config file.
const INCLUDE_PATH: &str = "kitty/hooks/config";

pub fn get_forwarder_directory(project: &Project) -> PathBuf {
    project.state_path("hooks")
}

/// Whether `path` is a forwarder directory, including one from before the repository was moved.
pub fn is_forwarder_directory(path: &Path) -> bool {
    path.is_absolute() && path.ends_with("kitty/hooks") && (path.join("config").exists() || !path.exists())
}

pub fn is_installed(project: &Project) -> bool {
    get_forwarder_directory(project).exists()
}

/// Returns our hooks and those in `user_directory`. A forwarder for every hook would slow down all git commands.
fn list_hook_names(project: &Project, user_directory: &Path) -> Vec<String> {
    // `core.hooksPath` may be a non-directory such as `/dev/null`, which has no hooks.
    let entries = fs::list_directory(&project.main_worktree_root().join(user_directory)).unwrap_or_default();
    entries
        .iter()
        .filter(|entry| platform::is_executable(&entry.path()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.contains('-') && !name.contains('.') && !HOOK_NAMES.contains(&name.as_str()))
        .chain(HOOK_NAMES.map(String::from))
        .collect()
}

/// A relative `user_directory` resolves in the worktree, or in the main checkout if it is ignored, as husky's is.
fn render_user_hooks_assignment(project: &Project, user_directory: &Path) -> String {
    let assignment = format!("theirs={}", shell::quote(user_directory.display()));
    if user_directory.is_absolute() {
        return assignment;
    }
    let fallback = shell::quote(project.main_worktree_root().join(user_directory).display());
    format!("{assignment}\n[ -d \"$theirs\" ] || theirs={fallback}")
}

fn render_include_file(project: &Project) -> String {
    let directory = get_forwarder_directory(project);
    let escaped_path = directory.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("[core]\n\thooksPath = \"{escaped_path}\"\n")
}

/// The last value of a setting takes precedence, so the include must follow the user's `hooksPath`.
fn is_include_effective(project: &Project) -> Result<bool> {
    let config = fs::read_file(&project.repo.common_dir().join("config"))?.unwrap_or_default();
    let config = String::from_utf8_lossy(&config).to_lowercase();
    Ok(config.rfind(INCLUDE_PATH) > config.rfind("hookspath"))
}

/// Returns the first path that [`install_forwarders`] would change.
pub fn find_outdated_path(project: &Project, user_directory: &Path) -> Result<Option<PathBuf>> {
    let include_file = project.repo.common_dir().join(INCLUDE_PATH);
    if !is_include_effective(project)?
        || fs::read_file(&include_file)? != Some(render_include_file(project).into_bytes())
    {
        return Ok(Some(include_file));
    }
    let assignment = render_user_hooks_assignment(project, user_directory);
    let directory = get_forwarder_directory(project);
    let mut paths = list_hook_names(project, user_directory).into_iter().map(|name| directory.join(name));
    Ok(paths.find(|path| !script::is_current(path, &assignment)))
}

/// Writes the forwarders, and then configures package branches to use them.
pub fn install_forwarders(project: &Project, user_directory: &Path) -> Result<()> {
    let hook_names = list_hook_names(project, user_directory);
    let assignment = render_user_hooks_assignment(project, user_directory);
    let directory = get_forwarder_directory(project);
    let include_file = project.repo.common_dir().join(INCLUDE_PATH);
    for entry in fs::list_directory(&directory)? {
        if entry.path() != include_file && !hook_names.iter().any(|name| entry.file_name() == name.as_str()) {
            fs::remove_file(&entry.path())?;
        }
    }
    for name in hook_names {
        script::write_script(&directory.join(name), &assignment)?;
    }
    fs::write_file(&include_file, render_include_file(project))?;
    if !is_include_effective(project)? {
        unset_include(project)?;
        project.repo.git(["config", "--local", "--add", INCLUDE_KEY, INCLUDE_PATH]).run()?;
    }
    Ok(())
}

fn unset_include(project: &Project) -> Result<()> {
    project.repo.unset_config(["--fixed-value", "--unset-all", INCLUDE_KEY, INCLUDE_PATH])
}

/// Restores the user's hooks path on package branches.
pub fn remove_forwarders(project: &Project) -> Result<()> {
    if is_installed(project) {
        unset_include(project)?;
        let directory = get_forwarder_directory(project);
        std::fs::remove_dir_all(&directory).with_path_context("remove", &directory)?;
    }
    Ok(())
}
