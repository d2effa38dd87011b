//! A memoized index of the mission directories at the tips of refs.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
    sync::Arc,
};

use crate::{
    git::{Branch, FileKind, Oid},
    project::{CONFIG_FILE, FileSource, Fingerprint, Project, SPECS_DIR, Settings},
    util::{Result, Slug},
};

/// Scanning this many tips is no slower than reading the cache file.
const MAX_UNCACHED_TIPS: usize = 8;
/// Above this number of branches, reading their refs takes longer than the rest of a command.
const LARGE_BRANCH_COUNT: usize = 500;
/// The cache of the last scan, if it had more than [`LARGE_BRANCH_COUNT`] branches.
const LAST_SCAN_CACHE: &str = "last-branch-scan";

/// A ref whose tip may contain a mission.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum MissionRef {
    Local(Branch),
    RemoteTracking(Branch),
    Head,
}

/// The missions and settings in one commit.
pub(super) struct CommitMissionIndex {
    pub commit: Oid,
    pub root_tree: Oid,
    pub config_blob: Option<Oid>,
    mission_trees: HashMap<String, Oid>,
    settings: OnceCell<Result<Arc<Settings>>>,
}

impl CommitMissionIndex {
    fn read(project: &Project, commit: Oid) -> Result<Self> {
        let root_tree = project.repo.read_tree_id(commit)?;
        let mission_trees = FileSource::Tree(&project.repo, root_tree)
            .list_entries(SPECS_DIR)?
            .into_iter()
            .filter(|entry| entry.kind == FileKind::Directory)
            .filter_map(|entry| Some((entry.name, entry.id?)))
            .collect();
        let config_blob = project.repo.find_entry(root_tree, CONFIG_FILE)?.map(|entry| entry.id);
        Ok(Self { commit, root_tree, config_blob, mission_trees, settings: OnceCell::new() })
    }

    pub fn read_settings(&self, project: &Project) -> Result<Arc<Settings>> {
        let source = FileSource::Tree(&project.repo, self.root_tree);
        self.settings.get_or_init(|| Settings::read(&source).map(Arc::new)).clone()
    }
}

/// The distinct trees of each mission directory.
type MissionTrees = BTreeMap<Slug, Vec<Oid>>;

/// Reads each ref and each commit at most once.
pub(super) struct RefIndex<'p> {
    project: &'p Project,
    tips: RefCell<HashMap<MissionRef, Option<Oid>>>,
    commits: RefCell<HashMap<Oid, Rc<CommitMissionIndex>>>,
    branch_scan: OnceCell<Result<MissionTrees>>,
}

impl<'p> RefIndex<'p> {
    pub fn new(project: &'p Project) -> Self {
        Self { project, tips: RefCell::default(), commits: RefCell::default(), branch_scan: OnceCell::new() }
    }

    pub fn find_tip(&self, mission_ref: MissionRef) -> Result<Option<Oid>> {
        if let Some(tip) = self.tips.borrow().get(&mission_ref) {
            return Ok(*tip);
        }
        let repo = &self.project.repo;
        let tip = match &mission_ref {
            MissionRef::Local(branch) => repo.find_branch_tip(branch)?,
            MissionRef::RemoteTracking(branch) => repo.find_remote_tip(branch)?,
            MissionRef::Head => repo.find_head()?,
        };
        self.tips.borrow_mut().insert(mission_ref, tip);
        Ok(tip)
    }

    /// Finds the tree of the mission `slug` at the tip of `mission_ref`, with the index of that commit.
    pub fn find_mission_tree(
        &self,
        slug: &Slug,
        mission_ref: MissionRef,
    ) -> Result<Option<(Oid, Rc<CommitMissionIndex>)>> {
        let Some(commit) = self.find_tip(mission_ref)? else { return Ok(None) };
        let index = self.get_commit_index(commit)?;
        Ok(index.mission_trees.get(slug.as_str()).copied().map(|tree| (tree, index)))
    }

    fn get_commit_index(&self, commit: Oid) -> Result<Rc<CommitMissionIndex>> {
        if let Some(index) = self.commits.borrow().get(&commit) {
            return Ok(index.clone());
        }
        let index = Rc::new(CommitMissionIndex::read(self.project, commit)?);
        self.commits.borrow_mut().insert(commit, index.clone());
        Ok(index)
    }

    /// Lists the mission directories at `HEAD` and on every branch except package branches.
    pub fn list_mission_trees(&self) -> Result<&MissionTrees> {
        self.branch_scan.get_or_init(|| self.scan_branches()).as_ref().map_err(Clone::clone)
    }

    fn scan_branches(&self) -> Result<MissionTrees> {
        let project = self.project;
        let last_scan: Option<MissionTrees> = project.read_cache(LAST_SCAN_CACHE, Fingerprint::new(())).flatten();
        if project.reuses_branch_scan
            && let Some(mission_trees) = last_scan
        {
            return Ok(mission_trees);
        }
        let mut branches = project.repo.list_refs("refs/heads/")?;
        branches.extend(project.repo.list_remote_branches()?);
        let mission_trees = self.scan_refs(&branches)?;
        let new_scan = (branches.len() > LARGE_BRANCH_COUNT).then_some(&mission_trees);
        if new_scan != last_scan.as_ref() {
            project.write_cache(LAST_SCAN_CACHE, Fingerprint::new(()), &new_scan);
        }
        Ok(mission_trees)
    }

    fn scan_refs(&self, branches: &[(String, Oid)]) -> Result<MissionTrees> {
        let remotes = self.project.repo.list_remotes();
        let branch_tips = branches.iter().filter(|(name, _)| !is_package_ref(name, &remotes)).map(|(_, tip)| *tip);
        let tips: BTreeSet<_> = branch_tips.chain(self.find_tip(MissionRef::Head)?).collect();
        if tips.len() <= MAX_UNCACHED_TIPS {
            return self.scan_commits(&tips);
        }
        self.project.get_or_compute_cached("branches", Fingerprint::new(&tips), || self.scan_commits(&tips))
    }

    fn scan_commits(&self, commits: &BTreeSet<Oid>) -> Result<MissionTrees> {
        let repo = &self.project.repo;
        // An unreadable branch must not hide the missions on other branches.
        let specs_trees: BTreeSet<_> = commits
            .iter()
            .filter_map(|commit| FileSource::from_commit(repo, *commit).ok()?.find_tree_id(SPECS_DIR).ok()?)
            .collect();
        let mut mission_trees = MissionTrees::new();
        for specs_tree in specs_trees {
            for (name, entry) in repo.list_entries(specs_tree)? {
                if entry.kind == FileKind::Directory
                    && let Ok(slug) = name.parse()
                {
                    let trees = mission_trees.entry(slug).or_default();
                    if !trees.contains(&entry.id) {
                        trees.push(entry.id);
                    }
                }
            }
        }
        Ok(mission_trees)
    }
}

/// Whether `ref_name` is a package branch, either local or of one of `remotes`, whose names may contain slashes.
fn is_package_ref(ref_name: &str, remotes: &[String]) -> bool {
    let name = match ref_name.strip_prefix("refs/remotes/") {
        Some(name) => {
            let candidates = remotes.iter().filter_map(|remote| name.strip_prefix(remote)?.strip_prefix('/'));
            candidates.min_by_key(|branch| branch.len()).or_else(|| Some(name.split_once('/')?.1))
        }
        None => ref_name.strip_prefix("refs/heads/"),
    };
    name.is_some_and(|name| name.starts_with(Branch::PACKAGE_PREFIX))
}
