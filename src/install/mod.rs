//! Installation: a project's tracked files, and a clone's git hooks and merge driver.

mod checkout_changes;
pub mod git_hooks;
mod git_integration;
mod line_rules;
mod merge_driver;
mod project_files;

pub use checkout_changes::{CheckoutChanges, require_unbound_checkout};
pub use git_integration::{check_git_integration, install_git_integration, remove_git_integration};
pub use line_rules::append_missing_rules;
pub use project_files::render_project_files;
