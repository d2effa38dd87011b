//! A remote, and its event refs as they were last fetched.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    path::PathBuf,
};

use crate::{
    git::{Branch, BranchSelection, Oid},
    mission::{Mission, MissionCatalog},
    project::Project,
    store::Journal,
    util::{Error, ErrorCode, Hint, LockName, MissionId, Result, fs, time, time::Timestamp},
};

/// The git config key of a branch prefix for event refs, for a host that rejects refs outside `refs/heads/`.
pub const BRANCH_PREFIX_KEY: &str = "kitty.branchPrefix";

const LAST_FETCH_FILE: &str = "reached";

/// The remote that events are exchanged with.
pub struct Remote<'p> {
    /// The remote's name.
    pub name: String,
    pub(super) project: &'p Project,
    ref_prefix: String,
    /// The tip of each mission's event ref; `None` before the first fetch of this process.
    pub(super) tips: Option<HashMap<MissionId, Oid>>,
}

impl<'p> Remote<'p> {
    /// Returns the remote that `kitty.remote` names, if this clone is in shared mode.
    pub fn find_shared(project: &'p Project) -> Result<Option<Self>> {
        project.repo.get_config("kitty.remote").map(|name| Self::new(project, Some(&name))).transpose()
    }

    /// Returns the remote `name`. The default is `kitty.remote`, then `origin`, then the only remote.
    pub fn new(project: &'p Project, name: Option<&str>) -> Result<Self> {
        let repo = &project.repo;
        let remotes = repo.list_remotes();
        let name = name.map(String::from).or_else(|| repo.get_config("kitty.remote"));
        let name = name.or_else(|| repo.find_default_remote()).unwrap_or_else(|| "origin".into());
        if !remotes.contains(&name) {
            let hint = Hint::new("List the remotes, or add one with `git remote add`", "git remote -v");
            return Err(Error::new(ErrorCode::InvalidName, format!("this clone has no remote {name:?}"), hint));
        }
        let ref_prefix = match repo.get_config(BRANCH_PREFIX_KEY) {
            Some(prefix) => prefix.trim_matches('/').parse::<Branch>()?.to_ref_name() + "/",
            None => "refs/kitty/events/".into(),
        };
        Ok(Self { name, project, ref_prefix, tips: None })
    }

    /// Reads the time of the last successful fetch by any process.
    pub fn read_last_fetch_time(&self) -> Result<Option<Timestamp>> {
        let bytes = fs::read_file(&self.state_path(LAST_FETCH_FILE))?.unwrap_or_default();
        Ok(time::parse_timestamp(&String::from_utf8_lossy(&bytes)))
    }

    /// Whether this process has fetched.
    pub fn has_fetched(&self) -> bool {
        self.tips.is_some()
    }

    /// Returns the tip of a mission's event ref, as this process last fetched it.
    pub fn get_tip(&self, mission_id: MissionId) -> Option<Oid> {
        self.tips.as_ref()?.get(&mission_id).copied()
    }

    pub(super) fn state_path(&self, file_name: impl fmt::Display) -> PathBuf {
        self.project.state_path(format!("sync/{}/{file_name}", self.name))
    }

    /// Returns the name of a mission's event ref on the remote.
    pub fn format_remote_ref(&self, mission_id: MissionId) -> String {
        format!("{}{mission_id}", self.ref_prefix)
    }

    /// Fetches the event refs and the target of `mission`.
    pub fn fetch_mission(&mut self, mission: &Mission) -> Result<()> {
        self.fetch_refs(&[BranchSelection::Named(mission.target.clone())])
    }

    /// Fetches the event refs and every branch that may have a plan. A single-branch clone gets only known targets.
    pub fn fetch_all_missions(&mut self) -> Result<()> {
        let refspecs = self.project.repo.get_config_values(&format!("remote.{}.fetch", self.name));
        if refspecs.iter().any(|refspec| refspec.contains('*')) {
            return self.fetch_refs(&[BranchSelection::All]);
        }
        let sources = refspecs.iter().filter_map(|refspec| refspec.trim_start_matches('+').split(':').next());
        let mut branches: BTreeSet<_> = sources.filter_map(Branch::from_ref_name).collect();
        let catalog = MissionCatalog::new(self.project);
        for slug in catalog.list_slugs()? {
            // `status` reports a mission that cannot be read.
            if let Ok(Some(mission)) = catalog.find_mission(&slug, None) {
                branches.insert(mission.target);
            }
        }
        self.fetch_refs(&Vec::from_iter(branches.into_iter().map(BranchSelection::Named)))
    }

    fn fetch_refs(&mut self, branches: &[BranchSelection]) -> Result<()> {
        const PACKAGE_BRANCH_PREFIX: &str = "refs/heads/kitty/";
        let repo = &self.project.repo;
        let local_prefix = format!("refs/kitty/remotes/{}/", self.name);
        let mut refspecs = vec![format!("+{}*:{local_prefix}*", self.ref_prefix)];
        // A negative refspec applies to the event refs too.
        if !self.ref_prefix.starts_with(PACKAGE_BRANCH_PREFIX) {
            refspecs.push(format!("^{PACKAGE_BRANCH_PREFIX}*"));
        }
        let _fetch_lock = self.project.acquire_lock(LockName::Fetch)?;
        repo.fetch_branches(&self.name, branches, &refspecs)?;
        let refs = repo.list_refs(&local_prefix)?.into_iter();
        let tips =
            refs.filter_map(|(name, tip)| Some((name.strip_prefix(&local_prefix)?.parse().ok()?, tip))).collect();
        self.tips = Some(tips);
        fs::write_cache_file(&self.state_path(LAST_FETCH_FILE), time::format_timestamp(Timestamp::now()).as_bytes())
    }

    /// Whether the remote or this clone may have events of `mission` that the other lacks.
    pub fn needs_sync(&self, mission: &Mission) -> Result<bool> {
        let mission_id = mission.meta.mission_id;
        Ok(self.get_tip(mission_id).is_some()
            || Journal::new(self.project, mission_id).path.exists()
            || self
                .project
                .repo
                .find_remote_tip(&mission.target)?
                .is_some_and(|tip| Some(tip) != mission.plan_commit()))
    }
}
