//! The latest result for each combination of tree, command and setup. It is local to one clone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::CheckConfig;
use crate::{
    events::CheckStatus,
    git::Oid,
    project::{Fingerprint, Project},
    util::{Result, fs, time::Timestamp},
};

/// The directory of the results and their logs, in the clone's state directory.
pub(super) const CHECKS_DIR: &str = "checks";

/// One run of a check.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckRun {
    /// How it ended.
    pub status: CheckStatus,
    /// The duration of the setup and the command.
    pub duration_ms: u64,
    /// The file that has its output.
    pub log_path: PathBuf,
    /// Whether this or an earlier run on the same tree passed.
    pub(super) has_passed: bool,
    /// Whether this or an earlier run on the same tree failed. A timeout does not count: the limit may have changed.
    pub(super) has_failed: bool,
    /// Whether it was read from the cache.
    #[serde(skip)]
    pub is_cached: bool,
}

impl CheckRun {
    /// Finds the latest run of `config` on the tree of `commit`.
    pub fn find_latest(project: &Project, config: &CheckConfig, commit: Oid) -> Result<Option<Self>> {
        // A damaged entry only causes another run.
        let run = fs::read_json::<Self>(&get_entry_path(project, config, commit)?).unwrap_or_default();
        Ok(run.filter(|run| run.log_path.exists()).map(|run| Self { is_cached: true, ..run }))
    }

    /// Like [`Self::find_latest`], for a result that another run would repeat.
    pub fn find_reusable(project: &Project, config: &CheckConfig, commit: Oid) -> Result<Option<Self>> {
        let is_reusable =
            |run: &Self| matches!(run.status, CheckStatus::Passed | CheckStatus::Failed) && !run.is_flaky();
        Ok(Self::find_latest(project, config, commit)?.filter(is_reusable))
    }

    /// Whether the same tree has both passed and failed.
    pub fn is_flaky(&self) -> bool {
        self.has_passed && self.has_failed
    }

    /// Stores this run as the latest one, and adds the results of the earlier runs to it.
    pub(super) fn store(mut self, project: &Project, config: &CheckConfig, commit: Oid) -> Result<Self> {
        if let Some(previous_run) = Self::find_latest(project, config, commit)? {
            self.has_passed |= previous_run.has_passed;
            self.has_failed |= previous_run.has_failed;
        }
        fs::write_file(&get_entry_path(project, config, commit)?, fs::to_pretty_json(&self))?;
        Ok(self)
    }
}

fn get_entry_path(project: &Project, config: &CheckConfig, commit: Oid) -> Result<PathBuf> {
    let key = Fingerprint::new((project.repo.read_tree_id(commit)?, &config.command_line, &config.setup_command_line));
    Ok(project.state_path(CHECKS_DIR).join(format!("{key}.json")))
}

/// Lists the results and logs that were last written before `cutoff`.
pub fn list_expired_check_files(project: &Project, cutoff: Timestamp) -> Result<Vec<PathBuf>> {
    let paths = fs::list_directory(&project.state_path(CHECKS_DIR))?.into_iter().map(|entry| entry.path());
    Ok(paths.filter(|path| fs::is_modified_before(path, cutoff)).collect())
}
