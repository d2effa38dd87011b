//! The integration with coding agents: shims, orientation and hooks, in the format of each harness.
//!
//! [`generate_files`] and [`remove_generated_files`] write nothing. They record their changes in a [`ChangeSet`],
//! which `init` applies to the checkout and `upgrade` commits:
//!
//! 1. Create a change set over the project's files, and record your own changes first: deleted files,
//!    and shared files such as `AGENTS.md` without another tool's text.
//! 2. Call [`generate_files`] with the harnesses to add, if any. It reads `config.yaml` and every other
//!    file through the change set.
//! 3. Read [`ChangeSet::changes`], or call [`ChangeSet::apply`].

mod change_set;
mod config;
mod content;
mod definition;
mod generate;
mod health;
mod manifest;
mod protocol;
mod runners;
mod sandbox;
mod section;
mod settings;
mod status;
mod table;
mod tool_call;

pub use change_set::ChangeSet;
pub use config::list_configured_harnesses;
pub use content::{ShimCommand, USER_TEXT};
pub use definition::Harness;
pub use generate::{generate_files, remove_generated_files, remove_harnesses};
pub use health::{Health, check_health, check_updates};
pub use manifest::list_generated_paths;
pub use protocol::{HookResponse, build_context_response, build_denial_response};
pub use runners::{
    Conversation, Launch, OutputParser, Runner, RunnerFailure, list_custom_runners, list_installed_runners,
};
pub use sandbox::add_sandbox_hint;
pub use section::remove_marked_section;
pub use settings::remove_hooks_by_command;
pub use status::{HarnessStatus, detect_harnesses, list_harness_statuses};
pub use table::{HARNESSES, find_harness, resolve_harnesses};
pub use tool_call::parse_edited_paths;
