//! The state of the checkout and its branches, read once.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use crate::{
    git::{Branch, Checkout, Oid, Worktree},
    project::{FileSource, Project},
    util::Result,
};

/// The checkout and the branches before the upgrade.
pub struct RepositorySnapshot {
    pub root: PathBuf,
    pub head: Oid,
    pub branch: Option<Branch>,
    pub tracked_paths: HashSet<String>,
    /// Tracked files with staged or unstaged changes.
    pub dirty_paths: HashSet<String>,
    pub local_tips: BTreeMap<Branch, Oid>,
    /// Remote-tracking branches, keyed by their name on the remote.
    pub remote_tips: BTreeMap<Branch, Oid>,
    pub worktrees: Vec<Worktree>,
}

impl RepositorySnapshot {
    pub fn read(project: &Project, checkout: &Checkout) -> Result<Self> {
        let repo = &project.repo;
        let tracked_paths = checkout.list_tracked_paths()?;
        let mut dirty_paths = checkout.list_dirty_paths(&[])?;
        dirty_paths.retain(|path| tracked_paths.contains(path) || !checkout.root.join(path).exists());
        let local_refs = repo.list_refs("refs/heads/")?.into_iter();
        let remote_refs = repo.list_refs("refs/remotes/")?.into_iter();
        Ok(Self {
            root: checkout.root.clone(),
            head: repo.require_head()?,
            branch: repo.find_head_branch()?,
            tracked_paths,
            dirty_paths: dirty_paths.into_iter().collect(),
            local_tips: local_refs.filter_map(|(name, tip)| Some((Branch::from_ref_name(&name)?, tip))).collect(),
            remote_tips: remote_refs.filter_map(|(name, tip)| Some((parse_remote_branch(&name)?, tip))).collect(),
            worktrees: repo.list_worktrees()?,
        })
    }

    /// Returns the files of the checkout.
    pub fn to_file_source(&self) -> FileSource<'static> {
        FileSource::Directory(self.root.clone())
    }

    /// Returns the local tip of `branch`, or else its remote-tracking tip.
    pub fn find_tip(&self, branch: &Branch) -> Option<Oid> {
        self.local_tips.get(branch).or(self.remote_tips.get(branch)).copied()
    }
}

/// Returns `BRANCH` of `refs/remotes/REMOTE/BRANCH`.
fn parse_remote_branch(ref_name: &str) -> Option<Branch> {
    ref_name.splitn(4, '/').nth(3)?.parse().ok()
}
