//! The inputs to the conversion of one mission.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    layout, legacy_meta::LegacyMeta, legacy_package::LegacyPackage, package_events::PackageEvents,
    repository_snapshot::RepositorySnapshot,
};
use crate::{
    events::Lane,
    git::{Branch, Repo},
    mission::LOG_FILE,
    project::FileSource,
    util::{Result, Slug, WpCode, fs},
};

/// A mission in one of Spec Kitty's layouts.
pub struct LegacyMission<'a> {
    pub repo: &'a Repo,
    pub snapshot: &'a RepositorySnapshot,
    pub slug: &'a Slug,
    /// The name of its directory before the upgrade. It differs from `slug` if it is not a valid slug.
    pub directory_name: &'a str,
    pub meta: &'a LegacyMeta,
    pub target: Branch,
    /// The content of `lanes.json`, or null.
    pub lanes: Value,
}

impl LegacyMission<'_> {
    /// Returns the path of the mission's file `name` before the upgrade, relative to the repository root.
    pub fn format_path(&self, name: &str) -> String {
        layout::format_legacy_path(self.directory_name, name)
    }

    /// Returns the name for a new branch of package `code`.
    pub fn format_package_branch(&self, code: WpCode) -> Result<Branch> {
        format!("kitty/{}/{code}", self.slug).parse()
    }

    /// Returns the id of the execution lane that `lanes.json` assigns package `code` to.
    pub fn find_lane_id(&self, code: WpCode) -> Option<&str> {
        let has_package = |lane: &&Value| {
            let mut ids = lane["wp_ids"].as_array().into_iter().flatten().filter_map(Value::as_str);
            ids.any(|id| id.parse().ok() == Some(code))
        };
        self.lanes["lanes"].as_array()?.iter().find(has_package)?["lane_id"].as_str()
    }

    /// Returns the branches on which Spec Kitty stored the mission's state or integrated its work.
    pub fn list_coordination_branches(&self) -> BTreeSet<Branch> {
        let mission_branch = self.lanes["mission_branch"].as_str().and_then(|name| name.parse().ok());
        self.meta.get_branch("coordination_branch").into_iter().chain(mission_branch).collect()
    }

    /// Reads the log on the coordination branches and on the target.
    ///
    /// Their worktrees are included, because Spec Kitty 3.2 leaves lines uncommitted there.
    pub fn read_other_logs(&self) -> Result<Vec<Vec<u8>>> {
        let snapshot = self.snapshot;
        let path = self.format_path(LOG_FILE);
        let branches = self.list_coordination_branches().into_iter().chain([self.target.clone()]);
        let mut logs = Vec::new();
        for branch in branches.filter(|branch| Some(branch) != snapshot.branch.as_ref()) {
            for tip in snapshot.local_tips.get(&branch).into_iter().chain(snapshot.remote_tips.get(&branch)) {
                logs.extend(FileSource::from_commit(self.repo, *tip)?.read_bytes(&path)?);
            }
            for worktree in snapshot.worktrees.iter().filter(|worktree| worktree.branch.as_ref() == Some(&branch)) {
                logs.extend(fs::read_file(&fs::join_within_root(&worktree.path, &path)?)?);
            }
        }
        Ok(logs)
    }
}

/// A package that is being converted.
pub struct PackageConversion {
    pub file: LegacyPackage,
    pub events: PackageEvents,
    /// The files that its branch has changed.
    pub changed_paths: Vec<String>,
}

impl PackageConversion {
    pub fn code(&self) -> WpCode {
        self.file.code
    }

    pub fn lane(&self) -> Lane {
        self.events.state.lane
    }
}
