//! Finding missions, independently of the working directory and the current branch.
//!
//! A mission is read from its target's tip. `meta.json` names the target, so any copy of that file can start the
//! lookup. The clone's registry has priority, so that an edit in a package worktree cannot redirect the lookup.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use super::{
    META_FILE, Mission, MissionMeta, MissionOrigin, Plan, TASKS_DIR, format_file_path,
    ref_index::{CommitMissionIndex, MissionRef, RefIndex},
    registry::{self, RegistryEntry},
};
use crate::{
    git::{Branch, FileKind, Oid},
    project::{FileSource, Fingerprint, Project, SPECS_DIR, Settings},
    util::{Error, ErrorCode, Hint, KittyCommand, MissionId, Result, Slug, fs},
};

/// The missions of a project. It reads each ref once, so create a new catalog to observe later changes.
pub struct MissionCatalog<'p> {
    /// The project.
    pub project: &'p Project,
    refs: RefIndex<'p>,
}

impl<'p> MissionCatalog<'p> {
    /// Creates the catalog of `project`.
    pub fn new(project: &'p Project) -> Self {
        Self { project, refs: RefIndex::new(project) }
    }

    /// Records a mission in the clone's registry, so that every checkout finds it without a branch scan.
    pub fn register_mission(
        project: &Project,
        slug: &Slug,
        meta: &MissionMeta,
        draft_root: Option<PathBuf>,
    ) -> Result<()> {
        registry::write_entry(project, slug, &RegistryEntry { meta: meta.clone(), draft_root })
    }

    /// Lists the candidate slugs from the registry, the current and main checkouts, and all branches.
    pub fn list_slugs(&self) -> Result<BTreeSet<Slug>> {
        let mut slugs: BTreeSet<_> = self.refs.list_mission_trees()?.keys().cloned().collect();
        slugs.extend(registry::list_slugs(self.project)?);
        for root in self.list_checkout_roots() {
            let entries = FileSource::Directory(root).list_names(SPECS_DIR)?;
            let directories = entries.into_iter().filter(|(_, kind)| *kind == FileKind::Directory);
            slugs.extend(directories.flat_map(|(name, _)| name.parse()));
        }
        Ok(slugs)
    }

    /// Finds the slug of the mission `id` in the clone's registry.
    pub fn find_slug(&self, id: MissionId) -> Option<Slug> {
        registry::find_slug(self.project, id)
    }

    /// Loads the mission `slug`. `target_override` replaces the target in its `meta.json`.
    pub fn find_mission(&self, slug: &Slug, target_override: Option<&Branch>) -> Result<Option<Mission>> {
        let draft_roots = self.list_checkout_roots().collect();
        let mut lookup = MissionLookup { catalog: self, slug, target_override, draft_roots };
        if let Some(entry) = registry::read_entry(self.project, slug) {
            lookup.draft_roots.extend(entry.draft_root);
            if let Some(mission) = lookup.resolve_mission(&entry.meta)? {
                return Ok(Some(mission));
            }
        }
        // It is returned only if no branch has a valid copy either.
        let mut deferred_error = None;
        for (source, prefix) in lookup.list_local_copies()? {
            match source.read_bytes(&format!("{prefix}{META_FILE}"))?.map(|bytes| MissionMeta::parse(slug, &bytes)) {
                Some(Ok(Some(meta))) => return lookup.resolve_mission(&meta),
                Some(Err(error)) => deferred_error = Some(error),
                _ => deferred_error = deferred_error.or(check_legacy_layout(slug, &source, &prefix)?),
            }
        }
        for tree in self.refs.list_mission_trees()?.get(slug).into_iter().flatten() {
            if let Ok(Some(meta)) = lookup.read_committed_meta(*tree)
                && let Some(mission) = lookup.resolve_mission(&meta)?
            {
                return Ok(Some(mission));
            }
        }
        deferred_error.map_or(Ok(None), Err)
    }

    /// Hashes the inputs of [`Self::find_mission`] for a committed mission whose `meta.json` and log name `branches`.
    pub fn compute_fingerprint(&self, slug: &Slug, branches: &[Branch]) -> Result<Fingerprint> {
        let mut object_ids = Vec::new();
        for mission_ref in list_search_refs(branches) {
            let location = self.refs.find_mission_tree(slug, mission_ref)?;
            object_ids.push(location.map(|(tree, index)| (tree, index.config_blob)));
        }
        Ok(Fingerprint::new((fs::read_file(&registry::get_entry_path(self.project, slug))?, object_ids)))
    }

    /// Lists the roots of the current checkout and the main worktree.
    fn list_checkout_roots(&self) -> impl Iterator<Item = PathBuf> {
        let repo = &self.project.repo;
        repo.root().map(PathBuf::from).into_iter().chain(repo.find_other_main_root())
    }
}

/// Returns an error if the directory `prefix`, which has no current `meta.json`, contains mission files.
fn check_legacy_layout(slug: &Slug, source: &FileSource<'_>, prefix: &str) -> Result<Option<Error>> {
    let entries = source.list_names(prefix)?;
    let has_mission_files = entries.iter().any(|(name, _)| [META_FILE, TASKS_DIR, "spec.md"].contains(&name.as_str()));
    Ok(has_mission_files.then(|| {
        let hint = Hint::new("Migrate it", KittyCommand::new("upgrade"));
        Error::new(ErrorCode::MigrationRequired, format!("{SPECS_DIR}/{slug} is in an older layout"), hint)
    }))
}

/// Lists the refs in search order: each of `branches` followed by its remote-tracking branch, then `HEAD`.
fn list_search_refs<'a>(branches: impl IntoIterator<Item = &'a Branch>) -> impl Iterator<Item = MissionRef> {
    branches
        .into_iter()
        .flat_map(|branch| [MissionRef::Local(branch.clone()), MissionRef::RemoteTracking(branch.clone())])
        .chain([MissionRef::Head])
}

/// The parameters of the lookup of one mission.
struct MissionLookup<'a, 'p> {
    catalog: &'a MissionCatalog<'p>,
    slug: &'a Slug,
    target_override: Option<&'a Branch>,
    /// The checkouts that may contain the mission as a draft.
    draft_roots: Vec<PathBuf>,
}

impl<'p> MissionLookup<'_, 'p> {
    /// Lists the mission directory in `HEAD` and in each checkout, as a source and a path prefix.
    fn list_local_copies(&self) -> Result<Vec<(FileSource<'p>, String)>> {
        let mut copies = Vec::new();
        if let Some((tree, _)) = self.catalog.refs.find_mission_tree(self.slug, MissionRef::Head)? {
            copies.push((FileSource::Tree(&self.catalog.project.repo, tree), String::new()));
        }
        for root in &self.draft_roots {
            copies.push((FileSource::Directory(root.clone()), format_file_path(self.slug, "")));
        }
        Ok(copies)
    }

    /// Loads the mission from the target in `meta_copy`, and follows one committed change of that target.
    fn resolve_mission(&self, meta_copy: &MissionMeta) -> Result<Option<Mission>> {
        let Some(mission) = self.load_mission(meta_copy)? else { return Ok(None) };
        if self.target_override.is_none() && mission.meta.target_branch != meta_copy.target_branch {
            return Ok(self.load_mission(&mission.meta)?.or(Some(mission)));
        }
        Ok(Some(mission))
    }

    /// Prefers a finalized mission in a commit, then an unfinalized mission in a commit, then a draft.
    fn load_mission(&self, meta_copy: &MissionMeta) -> Result<Option<Mission>> {
        let MissionCatalog { project, refs } = self.catalog;
        let target = self.target_override.unwrap_or(&meta_copy.target_branch);
        let target_tip = refs.find_tip(MissionRef::Local(target.clone()))?;
        let build_mission = |meta, origin, plan, settings| Mission {
            slug: self.slug.clone(),
            meta,
            target: target.clone(),
            target_tip,
            origin,
            plan,
            settings,
        };
        let mut unfinalized_mission = None;
        for mission_ref in list_search_refs([target].into_iter().chain(&meta_copy.cut_from)) {
            let Some((tree, index)) = refs.find_mission_tree(self.slug, mission_ref)? else { continue };
            let Some(meta) = self.read_committed_meta(tree)? else { continue };
            let origin = MissionOrigin::Commit { commit: index.commit, tree };
            let mission = build_mission(meta, origin, self.read_plan(tree, &index)?, index.read_settings(project)?);
            if !mission.plan.packages.is_empty() {
                return Ok(Some(mission));
            }
            unfinalized_mission.get_or_insert(mission);
        }
        if unfinalized_mission.is_some() {
            return Ok(unfinalized_mission);
        }
        for root in &self.draft_roots {
            let source = FileSource::Directory(root.clone());
            if let Some(meta) = self.read_meta(&source, &format_file_path(self.slug, META_FILE))? {
                let settings = Arc::new(Settings::read(&source)?);
                return Ok(Some(build_mission(meta, MissionOrigin::Draft(root.clone()), Plan::default(), settings)));
            }
        }
        Ok(None)
    }

    fn read_plan(&self, mission_tree: Oid, index: &CommitMissionIndex) -> Result<Plan> {
        let project = self.catalog.project;
        let Some(tasks_tree) = project.repo.find_subtree(mission_tree, TASKS_DIR)? else { return Ok(Plan::default()) };
        project.get_or_compute_cached(&format!("plans/{}", self.slug), Fingerprint::new(tasks_tree), || {
            Plan::read(&FileSource::Tree(&project.repo, index.root_tree), self.slug)
        })
    }

    fn read_committed_meta(&self, mission_tree: Oid) -> Result<Option<MissionMeta>> {
        self.read_meta(&FileSource::Tree(&self.catalog.project.repo, mission_tree), META_FILE)
    }

    fn read_meta(&self, source: &FileSource<'_>, path: &str) -> Result<Option<MissionMeta>> {
        source.read_bytes(path)?.map_or(Ok(None), |bytes| MissionMeta::parse(self.slug, &bytes))
    }
}
