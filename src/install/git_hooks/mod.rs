//! Installs our git hooks alongside the user's.
//!
//! Git's default hooks directory belongs to the clone, so there our hooks replace the user's and call them.
//! Any other directory may be tracked or shared with other repositories, and is never modified:
//! package branches get their own hooks directory, which forwards to it.

mod forward;
mod in_place;
mod installer;
mod script;

pub use installer::{check_hooks, find_custom_hooks_directory, install_hooks, remove_hooks};
