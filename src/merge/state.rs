//! The stored state of a merge in progress, and the log of its steps.

use std::{collections::BTreeSet, io::Write, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    events::Submission,
    git::{ConflictKeys, Oid, Repo},
    policy::DiffStep,
    project::MergeStrategy,
    store::{Board, PackageView},
    util::{Hint, IoContext, KittyCommand, PackageId, Result, WpCode, fs, time, time::Timestamp},
};

/// The options of a merge. A resumed merge keeps the options that it started with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MergeOptions {
    /// The strategy; the default is the setting `merge.strategy`.
    pub strategy: Option<MergeStrategy>,
    /// Land the packages that can land, and leave the others unfinished.
    pub ready: bool,
    /// Report what would happen, and change nothing.
    pub dry_run: bool,
    /// The check to run on the merged files; the default is `kitty.verify`.
    pub verify: Option<String>,
    /// Fast-forward the target from its upstream first, and push it afterwards.
    pub push: bool,
    /// Keep every worktree and branch.
    pub keep: bool,
    /// At a conflict, report it and leave no paused merge.
    #[serde(default)]
    pub no_pause: bool,
}

/// One approved diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct MergeInput {
    pub id: PackageId,
    pub code: WpCode,
    pub base: Oid,
    pub commit: Oid,
    /// The tree that the diff conflicted with, and the tree that the user resolved the conflict to.
    #[serde(rename = "resolved")]
    pub resolution: Option<(Oid, Oid)>,
}

impl MergeInput {
    pub fn to_step(&self) -> DiffStep {
        DiffStep { package_id: self.id, base: self.base, commit: self.commit, replacement: self.resolution }
    }

    pub fn new(package: PackageView<'_>, submission: &Submission) -> Self {
        let (base, commit) = (submission.base.commit, submission.commit);
        Self { id: package.id(), code: package.code(), base, commit, resolution: None }
    }

    /// Reads the trees at the start and the end of the diff to apply.
    ///
    /// A resolution is a diff too, so it still applies after the target has moved.
    pub fn read_trees(&self, repo: &Repo) -> Result<(Oid, Oid)> {
        match self.resolution {
            Some(resolution) => Ok(resolution),
            None => Ok((repo.read_tree_id(self.base)?, repo.read_tree_id(self.commit)?)),
        }
    }
}

/// A conflict in the merge worktree that waits for its resolution.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PendingConflict {
    #[serde(rename = "input")]
    pub input_index: usize,
    /// The commit that the input is applied to.
    pub onto: Oid,
    /// The tree that was checked out.
    pub tree: Oid,
    pub paths: Vec<String>,
    /// Those of `paths` that have conflict markers.
    #[serde(rename = "marked")]
    pub marked_paths: Vec<String>,
    /// The untracked files that a failed check created.
    #[serde(rename = "left_over")]
    pub check_artifacts: Vec<String>,
    /// The keys under which the resolution is stored.
    #[serde(default)]
    pub keys: ConflictKeys,
}

/// A commit that is ready to become the target's tip.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PreparedMerge {
    /// The tip that it was built on.
    #[serde(rename = "from")]
    pub previous_tip: Oid,
    pub commit: Oid,
    /// The lines of its `done` events.
    #[serde(rename = "events")]
    pub event_lines: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct MergeState {
    pub options: MergeOptions,
    pub inputs: Vec<MergeInput>,
    #[serde(rename = "waiting")]
    pub pending_conflict: Option<PendingConflict>,
    #[serde(rename = "finished")]
    pub prepared: Option<PreparedMerge>,
    /// Every path that has been in conflict.
    #[serde(rename = "conflicted")]
    pub conflicted_paths: BTreeSet<String>,
    /// The other paths that a resolution has modified.
    #[serde(rename = "also_changed")]
    pub extra_paths: BTreeSet<String>,
    /// The conflicted paths in which a resolution kept none of the approved change.
    #[serde(default)]
    pub dropped_paths: BTreeSet<String>,
}

impl MergeState {
    /// Whether the state has work of the user's, without which it can be discarded.
    pub fn has_resolutions(&self) -> bool {
        self.inputs.iter().any(|input| input.resolution.is_some())
    }
}

/// Whether a merge of the mission has started, and has neither landed nor been aborted.
pub fn is_merge_in_progress(board: &Board<'_>) -> bool {
    MergeStore::new(board).state_path.exists()
}

/// Lists the step logs of the missions that have no merge in progress, if they were last written before `cutoff`.
pub fn list_expired_merge_logs(boards: &[Board<'_>], cutoff: Timestamp) -> Vec<PathBuf> {
    let idle_boards = boards.iter().filter(|board| !is_merge_in_progress(board));
    let is_expired = |path: &PathBuf| fs::is_modified_before(path, cutoff);
    idle_boards.map(|board| MergeStore::new(board).log_path).filter(is_expired).collect()
}

/// The files of one mission's merges.
pub(super) struct MergeStore {
    state_path: PathBuf,
    log_path: PathBuf,
    abort_command: KittyCommand,
}

impl MergeStore {
    pub fn new(board: &Board<'_>) -> Self {
        let directory = board.project.state_path(format!("merge/{}", board.mission.meta.mission_id));
        Self {
            state_path: directory.join("state.json"),
            log_path: directory.join("log.jsonl"),
            abort_command: board.mission.command("merge").flag("abort"),
        }
    }

    pub fn read_state(&self) -> Result<Option<MergeState>> {
        fs::read_json(&self.state_path)
            .map_err(|error| error.with_hint(Hint::new("Abort that merge", self.abort_command.clone())))
    }

    pub fn write_state(&self, state: &MergeState) -> Result<()> {
        fs::write_file(&self.state_path, fs::to_pretty_json(state))
    }

    pub fn remove_state(&self) -> Result<()> {
        fs::remove_file(&self.state_path)
    }

    pub fn log_step(&self, step: &str, detail: impl Serialize) -> Result<()> {
        let entry = json!({ "at": time::format_timestamp(Timestamp::now()), "step": step, "detail": detail });
        fs::open_for_append(&self.log_path)?
            .write_all(format!("{entry}\n").as_bytes())
            .with_path_context("write", &self.log_path)
    }
}
