//! The checks of `doctor`: each finds one class of problem in this clone, and can repair it.

mod contexts;
mod damaged_logs;
mod diagnosis;
mod installation;
mod pins;
mod worktrees;

pub use contexts::{check_contexts, list_dead_contexts};
pub use damaged_logs::check_damaged_lines;
pub use diagnosis::Diagnosis;
pub use installation::{check_derived_state, check_installation};
pub use pins::list_unneeded_pins;
pub use worktrees::{check_worktrees, list_bound_tokens};
