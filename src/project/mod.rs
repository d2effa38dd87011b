//! A project: its file paths, per-clone state, schema version and settings.

mod agent_files;
mod cache;
mod commit_message;
mod discovery;
mod nested;
mod paths;
pub mod schema;
mod settings;
mod source;

pub use agent_files::list_agent_files;
pub use cache::Fingerprint;
pub use commit_message::{CommitMessage, PROJECT_SCOPE, append_trailers, is_trailer};
pub use discovery::Project;
pub use nested::NestedProject;
pub use paths::{
    AGENT_MANIFEST_FILE, CONFIG_FILE, DERIVED_DIR, GITATTRIBUTES_FILE, GITIGNORE_FILE, KITTIFY_DIR, METADATA_FILE,
    PROJECT_FILES, RUNTIME_DIR, SPECS_DIR, WORKTREES_DIR,
};
pub use settings::{Delivery, MergeStrategy, Settings};
pub use source::{FileSource, SourceEntry};
