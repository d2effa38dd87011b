//! Applies a change set to the current checkout, and builds the command that commits it.

use std::{collections::BTreeSet, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    context::Context,
    harness::{self, ChangeSet},
    project::Project,
    util::{Diagnostic, Error, ErrorCode, Hint, Result, shell},
};

/// The files that a command changed in a checkout.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct CheckoutChanges {
    /// The keys of the harnesses that the project now uses.
    pub agents: Vec<&'static str>,
    /// The files that were written, relative to the root of the checkout.
    #[serde(rename = "written")]
    pub written_paths: Vec<String>,
    /// The files that were removed, relative to the root of the checkout.
    #[serde(rename = "removed")]
    pub removed_paths: Vec<String>,
    /// The shell command that commits the changes. Null if there is nothing to commit.
    #[serde(rename = "commit")]
    pub commit_command: Option<String>,
    /// The files that were skipped, and why.
    pub warnings: Vec<Diagnostic>,
}

impl CheckoutChanges {
    /// Applies `change_set` to the checkout. The commit command also includes `extra_paths`.
    pub fn apply(
        project: &Project,
        change_set: &ChangeSet<'_>,
        warnings: Vec<Diagnostic>,
        extra_paths: &[String],
        commit_message: &str,
    ) -> Result<Self> {
        change_set.apply(&project.repo.require_checkout()?.root)?;
        let changes = change_set.changes();
        let paths: Vec<_> = changes.keys().chain(extra_paths).map(String::as_str).collect();
        let (written_paths, removed_paths) = changes.keys().cloned().partition(|path| changes[path].is_some());
        // `uninstall` must succeed with an invalid `config.yaml`.
        let harnesses = harness::list_configured_harnesses(change_set).unwrap_or_default();
        Ok(Self {
            agents: harnesses.iter().map(|harness| harness.key).collect(),
            written_paths,
            removed_paths,
            commit_command: build_commit_command(project, &paths, commit_message)?,
            warnings,
        })
    }
}

/// Fails in a checkout that is bound to a package. The hint runs `git kitty ARGUMENTS` in the main checkout.
pub fn require_unbound_checkout(project: &Project, arguments: &str) -> Result<()> {
    project.repo.require_checkout()?;
    let Some(context) = Context::find_bound(project)? else { return Ok(()) };
    let message =
        format!("this checkout is bound to {}, and a work package may not change the agent files", context.wp_code);
    let command = format!("{} kitty {arguments}", shell::format_git_in(&project.main_worktree_root()));
    let hint = Hint::new("Run the command in the main checkout, on your own branch", command);
    Err(Error::new(ErrorCode::ForbiddenChange, message, hint))
}

/// Returns the command that commits the dirty files among `paths`, and no other staged change.
fn build_commit_command(project: &Project, paths: &[&str], message: &str) -> Result<Option<String>> {
    let checkout = project.repo.require_checkout()?;
    let list_dirty_paths =
        |paths: &[&str]| if paths.is_empty() { Ok(Vec::new()) } else { checkout.list_dirty_paths(paths) };
    let dirty_paths = list_dirty_paths(paths)?;
    if dirty_paths.is_empty() {
        return Ok(None);
    }
    // To keep the command short, a directory replaces its files if it contains no unrelated change.
    let top_directories: Vec<_> = dirty_paths.iter().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    let mut unrelated_paths = list_dirty_paths(&top_directories)?;
    unrelated_paths.retain(|path| !dirty_paths.contains(path));
    let is_safe_to_add =
        |prefix: &&Path| !prefix.is_empty() && !unrelated_paths.iter().any(|path| Path::new(path).starts_with(prefix));
    let prefixes: BTreeSet<_> =
        dirty_paths.iter().filter_map(|path| Path::new(path).ancestors().filter(is_safe_to_add).last()).collect();
    let pathspecs = shell::quote_all(prefixes.iter().map(|path| path.display()));
    let git = if project.cwd == checkout.root { "git".into() } else { shell::format_git_in(&checkout.root) };
    Ok(Some(format!("{git} add -- {pathspecs} && {git} commit -m {} -- {pathspecs}", shell::quote(message))))
}
