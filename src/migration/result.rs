//! The result of an upgrade.

use std::{fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    events::Lane,
    git::{Branch, Oid},
    util::{Diagnostic, Slug, WpCode, text},
};

/// The result of `upgrade`. In a dry run it describes the planned changes.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct UpgradeResult {
    /// The commit that the upgrade created, if any.
    pub commit: Option<Oid>,
    /// The converted missions.
    pub missions: Vec<Slug>,
    /// The number of converted packages.
    #[serde(rename = "work_packages")]
    pub package_count: usize,
    /// The number of events added to the logs.
    #[serde(rename = "events")]
    pub event_count: usize,
    /// The written files, relative to the repository root.
    #[serde(rename = "written")]
    pub written_paths: Vec<String>,
    /// The files that were deleted or moved.
    #[serde(rename = "removed")]
    pub removed_paths: Vec<String>,
    /// The files that stay on disk and are no longer tracked.
    #[serde(rename = "untracked")]
    pub untracked_paths: Vec<String>,
    /// Spec Kitty's git hooks, which were moved into the backup.
    #[serde(rename = "hooks")]
    pub removed_hooks: Vec<PathBuf>,
    /// The directory with the previous content of the changed files that git did not track.
    #[serde(rename = "backup")]
    pub backup_directory: Option<PathBuf>,
    /// The command files that were removed as generated without a hash to verify that. They are in the backup.
    #[serde(rename = "unverified")]
    pub unverified_paths: Vec<String>,
    /// The packages whose work continues from an existing branch.
    #[serde(rename = "adopted")]
    pub adopted_packages: Vec<AdoptedPackage>,
    /// The package files whose `owned_files` were guessed.
    #[serde(rename = "guessed")]
    pub guessed_ownership_paths: Vec<String>,
    /// The package files whose frontmatter was repaired.
    #[serde(rename = "mended")]
    pub repaired_paths: Vec<String>,
    /// The packages whose sources named different lanes.
    #[serde(rename = "disagreements")]
    pub lane_conflicts: Vec<LaneConflict>,
    /// The problems that need manual action, including everything that was not converted.
    pub warnings: Vec<Diagnostic>,
    /// In a dry run, the changes as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl UpgradeResult {
    /// Whether any file, hook or index entry changes.
    pub fn has_changes(&self) -> bool {
        !(self.written_paths.is_empty()
            && self.removed_paths.is_empty()
            && self.untracked_paths.is_empty()
            && self.removed_hooks.is_empty())
    }

    /// Returns the mission and package counts, such as `1 mission with 4 packages`.
    pub fn format_totals(&self) -> String {
        let missions = text::format_count(self.missions.len(), "mission");
        format!("{missions} with {}", text::format_count(self.package_count, "package"))
    }
}

/// A package whose work continues from an existing branch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AdoptedPackage {
    /// The mission's slug.
    pub mission: Slug,
    /// The package's code.
    pub code: WpCode,
    /// The package's lane.
    pub lane: Lane,
    /// The package's branch.
    pub branch: Branch,
}

/// A package whose sources named different lanes.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LaneConflict {
    /// The mission's slug.
    pub mission: Slug,
    /// The package's code.
    pub code: WpCode,
    /// The lane that was chosen.
    pub lane: Lane,
    /// Pairs of a source's name and its lane, the chosen source first.
    pub sources: Vec<(&'static str, Lane)>,
}

impl fmt::Display for LaneConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = text::join(self.sources.iter().map(|(source, lane)| format!("{source}: {lane}")), ", ");
        write!(f, "{} {} is {} ({sources})", self.mission, self.code, self.lane)
    }
}
