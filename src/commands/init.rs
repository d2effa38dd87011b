//! `init`: sets up a new project, or a fresh clone of an existing one.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    check::VERIFY_KEY,
    context::Context,
    git,
    harness::{self, ChangeSet, Harness},
    install::{self, CheckoutChanges, git_hooks},
    project::{
        METADATA_FILE, PROJECT_FILES, Project,
        schema::{self, SchemaStatus},
    },
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, LockName, ProjectId, Result, text, time::Timestamp},
    worktree::{MODE_KEY, SETUP_KEY, TEARDOWN_KEY, WorktreeMode},
};

/// The parameters of [`init_project`]. An empty command or remote removes that setting.
#[derive(Debug, Default)]
pub struct InitRequest {
    /// The harnesses to add. If `None`, a new project uses those whose files exist.
    pub agents: Option<Vec<String>>,
    /// The value for `kitty.setup`.
    pub setup_command: Option<String>,
    /// The value for `kitty.teardown`.
    pub teardown_command: Option<String>,
    /// The value for `kitty.worktreeMode`.
    pub worktree_mode: Option<WorktreeMode>,
    /// The value for `kitty.verify`.
    pub verify_command: Option<String>,
    /// The value for `kitty.remote`.
    pub remote: Option<String>,
}

/// The result of `init`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct InitResult {
    /// The project's id.
    pub project_uuid: ProjectId,
    /// Whether this command created the project.
    #[serde(rename = "created")]
    pub is_created: bool,
    /// The root of the checkout.
    pub root: PathBuf,
    /// The user's custom hooks directory, if any. Our hooks then run on package branches only.
    pub hooks_path: Option<PathBuf>,
    /// The changes to the checkout.
    #[serde(flatten)]
    pub changes: CheckoutChanges,
}

/// Writes the missing project files, and installs the hooks and the merge driver.
///
/// It commits nothing, and an invalid request writes nothing.
pub fn init_project(project: &Project, request: &InitRequest) -> Result<InitResult> {
    git::require_version()?;
    let repo = &project.repo;
    repo.require_head()?;
    let requested_harnesses = request.agents.as_deref().map(harness::resolve_harnesses).transpose()?;
    if let Some(remote) = &request.remote
        && !remote.is_empty()
        && !repo.list_remotes().contains(remote)
    {
        let message = format!("this repository has no remote named {remote:?}");
        return Err(Error::new(ErrorCode::InvalidSetting, message, Hint::new("List the remotes", "git remote -v")));
    }
    // Checked before the lock, which creates a file, and again under it, in case of a concurrent `init`.
    find_project_id(project)?;
    let _lock_guard = project.acquire_lock(LockName::Install)?;
    let existing_id = find_project_id(project)?;
    let project_uuid = existing_id.unwrap_or_else(ProjectId::generate);
    let should_write_files = existing_id.is_none() || can_update_project_files(project)?;
    let root = if should_write_files { repo.require_checkout()?.root } else { project.main_worktree_root() };
    let changes = if should_write_files {
        write_project_files(project, project_uuid, &root, requested_harnesses)?
    } else {
        let warnings = requested_harnesses.as_deref().map(build_skipped_agents_warning).into_iter().collect();
        CheckoutChanges { warnings, ..CheckoutChanges::default() }
    };
    install::install_git_integration(project)?;
    let settings = [
        (SETUP_KEY, &request.setup_command),
        (TEARDOWN_KEY, &request.teardown_command),
        (MODE_KEY, &request.worktree_mode.map(|mode| <&str>::from(mode).to_owned())),
        (VERIFY_KEY, &request.verify_command),
        ("kitty.remote", &request.remote),
    ];
    for (key, value) in settings {
        if let Some(value) = value {
            repo.set_config(key, Some(value.as_str()).filter(|value| !value.is_empty()))?;
        }
    }
    let hooks_path = git_hooks::find_custom_hooks_directory(project);
    Ok(InitResult { project_uuid, is_created: existing_id.is_none(), root, hooks_path, changes })
}

/// Returns `None` if there is no project yet. Fails for an older or newer schema.
fn find_project_id(project: &Project) -> Result<Option<ProjectId>> {
    if schema::detect_schema(project)? == SchemaStatus::Absent {
        return Ok(None);
    }
    schema::require_current_schema(project).map(Some)
}

/// A branch that predates `init` must not get a second copy of the files, which would conflict.
fn can_update_project_files(project: &Project) -> Result<bool> {
    Ok(project.repo.root().is_some()
        && project.current_source()?.read_bytes(METADATA_FILE)?.is_some()
        && Context::find_bound(project)?.is_none())
}

fn write_project_files(
    project: &Project,
    project_id: ProjectId,
    root: &Path,
    requested_harnesses: Option<Vec<&'static Harness>>,
) -> Result<CheckoutChanges> {
    let source = project.current_source()?;
    let mut change_set = ChangeSet::new(source.clone());
    for (path, bytes) in install::render_project_files(&source, project_id, Timestamp::now())? {
        change_set.set_file(&path, Some(bytes))?;
    }
    let added_harnesses = match requested_harnesses {
        Some(harnesses) => harnesses,
        None => harness::detect_harnesses(&change_set, root)?,
    };
    let warnings = harness::generate_files(&mut change_set, &added_harnesses)?;
    let mut managed_paths = harness::list_generated_paths(&change_set)?;
    managed_paths.extend(PROJECT_FILES.map(String::from));
    CheckoutChanges::apply(project, &change_set, warnings, &managed_paths, "chore(kitty): set up git kitty")
}

fn build_skipped_agents_warning(harnesses: &[&Harness]) -> Diagnostic {
    let keys = text::join(harnesses.iter().map(|harness| harness.key), ",");
    let hint = Hint::new(
        "Run this on the branch that has the project's files",
        KittyCommand::new("init").option("agents", keys),
    );
    Diagnostic::new(ErrorCode::ForbiddenChange, "agent files are not written on this branch", hint)
}
