//! `metadata.yaml`, and the check that rejects a project with an older or newer schema.

use std::path::Path;

use serde::Deserialize;

use super::{FileSource, KITTIFY_DIR, METADATA_FILE, NestedProject, Project, SPECS_DIR};
use crate::util::{Error, ErrorCode, Hint, KittyCommand, ProjectId, Result, yaml};

/// The schema that this version reads and writes.
pub const SCHEMA_VERSION: u32 = 3;

/// The entries of `.kittify/` that identify a Spec Kitty project without metadata.
const SPEC_KITTY_ENTRIES: [&str; 5] = ["memory", "missions", "scripts", "templates", "constitution"];

/// The `spec_kitty` block of `metadata.yaml`.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Metadata {
    /// The version of the project's file layout.
    pub schema_version: Option<u32>,
    /// The project's id.
    pub project_uuid: Option<String>,
    /// The version of git kitty that last ran `init` or `upgrade`.
    pub git_kitty_version: Option<String>,
}

impl Metadata {
    /// Reads the metadata in `source`; `None` if the file does not exist.
    pub fn read(source: &FileSource<'_>) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct MetadataFile {
            spec_kitty: Option<Metadata>,
        }
        let Some(text) = source.read_text(METADATA_FILE)? else { return Ok(None) };
        let file = yaml::parse::<Option<MetadataFile>>(METADATA_FILE, &text)?;
        Ok(Some(file.and_then(|file| file.spec_kitty).unwrap_or_default()))
    }

    /// Compares the metadata with [`SCHEMA_VERSION`].
    pub fn schema_status(&self) -> SchemaStatus {
        match (self.schema_version, self.project_uuid.as_deref().and_then(|id| id.parse().ok())) {
            (Some(SCHEMA_VERSION), Some(id)) => SchemaStatus::Current(id),
            (Some(version), _) if version > SCHEMA_VERSION => SchemaStatus::Newer(version),
            _ => SchemaStatus::Older,
        }
    }
}

/// A project's schema, relative to [`SCHEMA_VERSION`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaStatus {
    /// Neither git kitty nor Spec Kitty has initialized the repository.
    Absent,
    /// The project requires `upgrade`.
    Older,
    /// This version supports the project.
    Current(ProjectId),
    /// The project requires a newer git kitty.
    Newer(u32),
}

fn read_schema_status(source: &FileSource<'_>) -> Result<Option<SchemaStatus>> {
    Ok(Metadata::read(source)?.map(|metadata| metadata.schema_status()))
}

/// Detects the project's schema from the current checkout, the main worktree or the local branches, in that order.
///
/// The fallbacks exist because a linked worktree may predate `upgrade`, and any branch may predate `init`.
pub fn detect_schema(project: &Project) -> Result<SchemaStatus> {
    let repo = &project.repo;
    let current_source = project.current_source()?;
    let mut status = read_schema_status(&current_source)?;
    if matches!(status, None | Some(SchemaStatus::Older))
        && let Some(main_root) = repo.find_other_main_root()
    {
        status = read_schema_status(&FileSource::Directory(main_root))?.or(status);
    }
    if let Some(status) = status {
        return Ok(status);
    }
    for (_, tip) in repo.list_refs("refs/heads/")? {
        // Invalid metadata on an unrelated branch must not fail the command.
        let status = FileSource::from_commit(repo, tip).and_then(|source| read_schema_status(&source));
        if let Ok(Some(status @ (SchemaStatus::Current(_) | SchemaStatus::Newer(_)))) = status {
            return Ok(status);
        }
    }
    let has_spec_kitty_files = !current_source.list_names(SPECS_DIR)?.is_empty()
        || current_source.list_names(KITTIFY_DIR)?.iter().any(|(name, _)| SPEC_KITTY_ENTRIES.contains(&name.as_str()));
    Ok(if has_spec_kitty_files { SchemaStatus::Older } else { SchemaStatus::Absent })
}

/// Returns the project's id. Fails unless the project has the current schema.
pub fn require_current_schema(project: &Project) -> Result<ProjectId> {
    match detect_schema(project)? {
        SchemaStatus::Current(id) => Ok(id),
        SchemaStatus::Absent => Err(build_not_initialized_error(project)?),
        SchemaStatus::Older => Err(Error::new(
            ErrorCode::MigrationRequired,
            format!(
                "this project is in an older format: {METADATA_FILE} lacks schema_version {SCHEMA_VERSION} or a project_uuid"
            ),
            Hint::new("Migrate it in one commit", KittyCommand::new("upgrade")),
        )),
        SchemaStatus::Newer(version) => {
            Err(build_unsupported_version_error(METADATA_FILE, "schema_version", version, SCHEMA_VERSION))
        }
    }
}

fn build_not_initialized_error(project: &Project) -> Result<Error> {
    let message = "git kitty is not initialized in this repository";
    let init_command = KittyCommand::new("init");
    let Some(nested_project) = NestedProject::find(project)? else {
        return Ok(Error::new(ErrorCode::NotInitialized, message, Hint::new("Initialize it", init_command)));
    };
    let hint = nested_project.build_hint().with_action("Or start a new project at the root", init_command);
    Ok(Error::new(ErrorCode::NotInitialized, format!("{message}, and {}", nested_project.describe()), hint))
}

/// Builds the error for a file whose format version, stored under `key`, requires a newer git kitty.
pub fn build_unsupported_version_error(path: &str, key: &str, actual_version: u32, supported_version: u32) -> Error {
    let message = format!("{path} has {key} {actual_version}, but this git kitty supports only {supported_version}");
    Error::new(ErrorCode::ToolOutdated, message, "Update git kitty with the method that you used to install it.")
}

impl Project {
    /// Opens the project that contains `directory`. Fails unless it has the current schema.
    pub fn open(directory: &Path) -> Result<Self> {
        let project = Self::discover(directory)?;
        require_current_schema(&project)?;
        Ok(project)
    }
}
