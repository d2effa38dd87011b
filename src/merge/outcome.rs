//! The result of a merge.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{ConflictReport, MergeOptions};
use crate::{
    git::{Branch, Oid},
    policy::ReusedResolution,
    project::MergeStrategy,
    store::Board,
    util::{Diagnostic, WpCode},
    worktree::CleanupReport,
};

/// What a merge did.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MergeOutcome {
    /// The target branch.
    pub target: Branch,
    /// `merge`, `squash` or `rebase`.
    #[schemars(with = "String")]
    pub strategy: MergeStrategy,
    /// Whether this was a dry run.
    pub dry_run: bool,
    /// The packages to land, in order.
    pub order: Vec<WpCode>,
    /// The packages that landed.
    pub landed: Vec<WpCode>,
    /// The new tip of the target; null if it did not move.
    pub commit: Option<Oid>,
    /// The previous tip of the target.
    pub previous: Option<Oid>,
    /// The packages whose changes the target had already.
    pub reconciled: Vec<WpCode>,
    /// The packages that landed as one commit each, although the strategy keeps commits.
    pub squashed: Vec<WpCode>,
    /// The earlier resolutions that were applied to conflicts.
    pub reused_resolutions: Vec<ReusedResolution>,
    /// The conflicted lock files that `kitty.lockCommand` regenerated, or in a dry run would regenerate.
    pub regenerated: BTreeSet<String>,
    /// The remote that the target was pushed to.
    pub pushed: Option<String>,
    /// The conflicts.
    #[serde(flatten)]
    pub conflict_report: Option<ConflictReport>,
    /// The clean-up.
    #[serde(flatten)]
    pub cleanup: CleanupReport,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

impl MergeOutcome {
    pub(super) fn new(board: &Board<'_>, options: &MergeOptions) -> Self {
        Self {
            target: board.mission.target.clone(),
            strategy: options.strategy.unwrap_or(board.mission.settings.strategy),
            dry_run: options.dry_run,
            order: Vec::new(),
            landed: Vec::new(),
            commit: None,
            previous: None,
            reconciled: Vec::new(),
            squashed: Vec::new(),
            reused_resolutions: Vec::new(),
            regenerated: BTreeSet::new(),
            pushed: None,
            conflict_report: None,
            cleanup: CleanupReport::default(),
            warnings: Vec::new(),
        }
    }

    /// Sets `reused_resolutions`. The lock files that this merge has regenerated are stored too, and are omitted.
    pub(super) fn set_reused_resolutions(&mut self, resolutions: &[(usize, ReusedResolution)]) {
        self.reused_resolutions = resolutions.iter().map(|(_, resolution)| resolution.clone()).collect();
        self.reused_resolutions.retain(|resolution| {
            resolution.id.is_none() || resolution.paths.iter().any(|path| !self.regenerated.contains(path))
        });
    }

    /// Returns the conflicts, if there are any.
    pub fn get_conflicts(&self) -> Option<&ConflictReport> {
        self.conflict_report.as_ref().filter(|report| !report.conflicts.is_empty())
    }
}
