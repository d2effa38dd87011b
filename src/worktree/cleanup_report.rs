//! What a removal of worktrees removed, kept and saved.

use std::{fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::saved::SavedFiles;

/// A worktree or a branch that was not removed.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct KeptItem {
    /// The worktree's path, or the branch's name.
    pub name: String,
    /// Why it was kept.
    pub reason: String,
}

/// The result of a clean-up.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct CleanupReport {
    /// The worktrees that were removed.
    pub removed: Vec<PathBuf>,
    /// The slots that were returned to the pool.
    pub released: Vec<PathBuf>,
    /// The worktrees and branches that are in use, or have work that exists nowhere else.
    pub kept: Vec<KeptItem>,
    /// The files that were in no commit, and were moved instead of being deleted.
    pub saved: Vec<SavedFiles>,
}

impl CleanupReport {
    pub(super) fn add_kept_item(&mut self, name: impl fmt::Display, reason: impl fmt::Display) {
        self.kept.push(KeptItem { name: name.to_string(), reason: reason.to_string() });
    }
}
