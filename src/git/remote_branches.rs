//! The latest known tips of a remote's branches.
//!
//! Our fetches leave the user's remote-tracking refs alone, because `git push --force-with-lease` relies on them. So
//! a branch has two copies, and ours is the later one until the user's changes.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Branch, Oid, Repo};
use crate::util::{Result, fs};

/// The branches that a fetch requests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BranchSelection {
    /// Every branch.
    All,
    /// One branch. A fetch fails for an exact name that the remote lacks, so the name is requested as a prefix.
    Named(Branch),
}

impl BranchSelection {
    fn get_prefix(&self) -> &str {
        match self {
            Self::All => "",
            Self::Named(branch) => branch.as_str(),
        }
    }

    /// Returns the refspec that fetches the branches into `directory`, a ref prefix that ends in `/`.
    pub fn format_refspec(&self, directory: &str) -> String {
        let prefix = self.get_prefix();
        format!("+refs/heads/{prefix}*:{directory}{prefix}*")
    }
}

/// A branch that we fetched at another commit than its remote-tracking ref had.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct FetchedBranch {
    tip: Oid,
    /// The value of the remote-tracking ref at the time.
    tracking_tip: Option<Oid>,
}

/// Keyed by remote, then by branch.
type FetchedBranches = BTreeMap<String, BTreeMap<String, FetchedBranch>>;

impl Repo {
    fn get_fetched_branches_path(&self) -> PathBuf {
        self.state_directory().join("fetched-branches.json")
    }

    /// The file is a cache, so an unreadable one counts as empty.
    fn read_fetched_branches(&self) -> FetchedBranches {
        fs::read_json(&self.get_fetched_branches_path()).ok().flatten().unwrap_or_default()
    }

    fn list_refs_by_suffix(&self, prefix: &str) -> Result<BTreeMap<String, Oid>> {
        let refs = self.list_refs(prefix)?.into_iter();
        Ok(refs.filter_map(|(name, tip)| Some((name.strip_prefix(prefix)?.to_owned(), tip))).collect())
    }

    fn list_tracking_tips(&self, remote: &str) -> Result<BTreeMap<String, Oid>> {
        let mut tips = self.list_refs_by_suffix(&format!("refs/remotes/{remote}/"))?;
        tips.remove("HEAD");
        Ok(tips)
    }

    /// Fetches the branches of `selections` into `refs/kitty/branches/`, together with `extra_refspecs`.
    pub fn fetch_branches(
        &self,
        remote: &str,
        selections: &[BranchSelection],
        extra_refspecs: &[String],
    ) -> Result<()> {
        let directory = format!("refs/kitty/branches/{remote}/");
        let mut refspecs = extra_refspecs.to_vec();
        refspecs.extend(selections.iter().map(|selection| selection.format_refspec(&directory)));
        let tracking_tips = self.list_tracking_tips(remote)?;
        self.fetch_refspecs(remote, &refspecs)?;

        let is_selected = |name: &str| selections.iter().any(|selection| name.starts_with(selection.get_prefix()));
        let mut fetched_branches = self.read_fetched_branches();
        let branches = fetched_branches.entry(remote.into()).or_default();
        let previous_branches = branches.clone();
        branches.retain(|name, _| !is_selected(name));
        for (name, tip) in self.list_refs_by_suffix(&directory)? {
            let tracking_tip = tracking_tips.get(&name).copied();
            if is_selected(&name) && tracking_tip != Some(tip) {
                branches.insert(name, FetchedBranch { tip, tracking_tip });
            }
        }
        if *branches == previous_branches {
            return Ok(());
        }
        fs::write_file(&self.get_fetched_branches_path(), fs::to_pretty_json(&fetched_branches))
    }

    fn is_latest_copy(&self, fetched: &FetchedBranch, tracking_tip: Option<Oid>) -> bool {
        fetched.tracking_tip == tracking_tip && self.has_object(fetched.tip)
    }

    /// Finds the latest known tip of `branch` on `remote`, which need not be a valid name.
    pub fn find_tip_on_remote(&self, remote: &str, branch: &Branch) -> Result<Option<Oid>> {
        let ref_name = format!("refs/remotes/{remote}/{branch}");
        if gix::validate::reference::name(ref_name.as_str().into()).is_err() {
            return Ok(None);
        }
        let tracking_tip = self.find_ref(&ref_name)?;
        match self.read_fetched_branches().get(remote).and_then(|branches| branches.get(branch.as_str())) {
            Some(fetched) if self.is_latest_copy(fetched, tracking_tip) => Ok(Some(fetched.tip)),
            _ => Ok(tracking_tip),
        }
    }

    /// Finds a remote that has `branch`, and its tip there: the configured remote, `kitty.remote`, or any other.
    pub fn find_remote_branch(&self, branch: &Branch) -> Result<Option<(String, Oid)>> {
        let preferred_remotes = [self.get_config(&format!("branch.{branch}.remote")), self.get_config("kitty.remote")];
        for remote in preferred_remotes.into_iter().flatten().chain(self.list_remotes()) {
            if let Some(tip) = self.find_tip_on_remote(&remote, branch)? {
                return Ok(Some((remote, tip)));
            }
        }
        Ok(None)
    }

    /// Finds the tip that [`Self::find_remote_branch`] selects.
    pub fn find_remote_tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        Ok(self.find_remote_branch(branch)?.map(|(_, tip)| tip))
    }

    /// Lists the latest known tip of each branch of `remote`.
    pub fn list_tips_on_remote(&self, remote: &str) -> Result<Vec<Oid>> {
        let mut tips = self.list_tracking_tips(remote)?;
        for (name, fetched) in self.read_fetched_branches().remove(remote).unwrap_or_default() {
            if self.is_latest_copy(&fetched, tips.get(&name).copied()) {
                tips.insert(name, fetched.tip);
            }
        }
        Ok(tips.into_values().collect())
    }

    /// Lists both copies of the branches of all remotes, each under the name of its remote-tracking ref.
    pub fn list_remote_branches(&self) -> Result<Vec<(String, Oid)>> {
        let mut refs = self.list_refs("refs/remotes/")?;
        let mut fetched_branches = self.read_fetched_branches();
        fetched_branches.retain(|remote, _| self.list_remotes().contains(remote));
        for (remote, branches) in fetched_branches {
            for (name, fetched) in branches.into_iter().filter(|(_, fetched)| self.has_object(fetched.tip)) {
                refs.push((format!("refs/remotes/{remote}/{name}"), fetched.tip));
            }
        }
        Ok(refs)
    }
}
