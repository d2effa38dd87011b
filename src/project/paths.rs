//! The paths of a project's files, relative to the repository root.

/// The directory of the project-level files.
pub const KITTIFY_DIR: &str = ".kittify";
/// The project's id and schema version.
pub const METADATA_FILE: &str = ".kittify/metadata.yaml";
/// The project's settings.
pub const CONFIG_FILE: &str = ".kittify/config.yaml";
/// The untracked directory of views that are generated from the event logs.
pub const DERIVED_DIR: &str = ".kittify/derived";
/// The untracked directory of merge workspaces.
pub const RUNTIME_DIR: &str = ".kittify/runtime";
/// The directory of missions.
pub const SPECS_DIR: &str = "kitty-specs";
/// The untracked directory of package worktrees.
pub const WORKTREES_DIR: &str = ".worktrees";
/// The manifest of the agent files that `init` wrote.
pub const AGENT_MANIFEST_FILE: &str = ".kittify/agent-files.json";
/// The ignore rules for [`DERIVED_DIR`] and [`RUNTIME_DIR`].
pub const GITIGNORE_FILE: &str = ".kittify/.gitignore";
/// The attributes that select the merge driver for event logs.
pub const GITATTRIBUTES_FILE: &str = "kitty-specs/.gitattributes";
/// The files that every project has, and that every target branch must contain.
pub const PROJECT_FILES: [&str; 4] = [METADATA_FILE, CONFIG_FILE, GITIGNORE_FILE, GITATTRIBUTES_FILE];
