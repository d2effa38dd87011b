//! Converts missions. The layout of each is detected from its own files, and it is converted entirely or not at all.

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Mutex, PoisonError},
};

use serde_json::Value;

use super::{
    adoption, directory_rename, history,
    layout::{self, CHECKLIST_FILE, LANES_FILE, PackageLocation, STATUS_FILE},
    legacy_log::{self, LegacyLog},
    legacy_meta::LegacyMeta,
    legacy_mission::{LegacyMission, PackageConversion},
    legacy_package::LegacyPackage,
    ownership_inference,
    package_events::{LaneSource, PackageEvents},
    plan::{PlannedFile, UpgradePlan},
    repository_snapshot::RepositorySnapshot,
    result::LaneConflict,
    warnings::{self, UnresolvedItems},
};
use crate::{
    events::{Lane, Payload},
    git::{Branch, FileKind, Repo},
    mission::{LOG_FILE, META_FILE, Package, TASKS_DIR, frontmatter::Frontmatter},
    project::{FileSource, Project, SPECS_DIR},
    util::{ErrorCode, MissionId, Result, Slug, map_chunks_in_parallel, text},
};

struct MissionDirectory {
    name: String,
    /// It differs from `name` if that is not a valid slug.
    slug: Slug,
    meta: LegacyMeta,
    /// The id in `meta.json`, unless another mission has it too.
    id: Option<MissionId>,
}

struct ConvertedMission {
    plan: UpgradePlan,
    unresolved_items: UnresolvedItems,
}

/// Plans the conversion of every legacy mission in the checkout.
pub fn convert_missions(project: &Project, snapshot: &RepositorySnapshot, plan: &mut UpgradePlan) -> Result<()> {
    let source = snapshot.to_file_source();
    let mut directories = Vec::new();
    let entries = source.list_names(SPECS_DIR)?;
    let entry_names: BTreeSet<_> = entries.iter().map(|(name, _)| name.clone()).collect();
    // In lower case, because the file system may ignore case.
    let mut taken_names = entry_names.iter().map(|name| name.to_lowercase()).collect();
    for (name, _) in entries.iter().filter(|(_, kind)| *kind != FileKind::File) {
        match read_mission_directory(&source, name, &mut taken_names) {
            Ok(Some(directory)) => directories.push(directory),
            Ok(None) => plan_orphan_status_removal(snapshot, name, plan)?,
            Err(error) => plan.warn_skipped(&format!("{SPECS_DIR}/{name}"), &error),
        }
    }
    let directories = select_missions_to_convert(&source, directories);
    // `Repo` is not `Sync`, so each thread clones it.
    let shared_repo = Mutex::new(project.repo.clone());
    let results = map_chunks_in_parallel(&directories, 4, |chunk| {
        let repo = shared_repo.lock().unwrap_or_else(PoisonError::into_inner).clone();
        chunk.iter().map(|directory| convert_mission(&repo, snapshot, directory)).collect()
    });
    let mut unresolved_items = Vec::new();
    for (directory, result) in directories.iter().zip(results) {
        match result {
            Ok(converted) => {
                plan.append_mission_plan(converted.plan);
                unresolved_items.push(converted.unresolved_items);
            }
            Err(error) => plan.warn_skipped(&format!("{SPECS_DIR}/{}", directory.name), &error),
        }
    }
    warnings::warn_other_targets(snapshot, &unresolved_items, plan);
    warnings::warn_branchless_packages(&unresolved_items, plan);
    warnings::warn_checked_packages(&unresolved_items, plan);
    warnings::warn_missions_on_other_branches(&project.repo, snapshot, &entry_names, plan)
}

/// Spec Kitty leaves `status.json` in directories that are not missions, and derived files must not be tracked.
fn plan_orphan_status_removal(
    snapshot: &RepositorySnapshot,
    directory_name: &str,
    plan: &mut UpgradePlan,
) -> Result<()> {
    let path = layout::format_legacy_path(directory_name, STATUS_FILE);
    if snapshot.tracked_paths.contains(&path) {
        let content = snapshot.to_file_source().read_bytes(&path)?;
        plan.change_file(path, content, None);
    }
    Ok(())
}

/// Returns `None` if the directory `name` is not a mission. A new slug is added to `taken_names`.
fn read_mission_directory(
    source: &FileSource<'_>,
    name: &str,
    taken_names: &mut HashSet<String>,
) -> Result<Option<MissionDirectory>> {
    let entries = source.list_names(&format!("{SPECS_DIR}/{name}"))?;
    if !entries.iter().any(|(name, _)| [META_FILE, TASKS_DIR, "spec.md"].contains(&name.as_str())) {
        return Ok(None);
    }
    let meta = LegacyMeta::read(source, name)?;
    let slug = match name.parse() {
        Ok(slug) => slug,
        Err(error) if meta.is_converted() => return Err(error),
        Err(_) => Slug::from_directory_name(name, |candidate| taken_names.contains(candidate))?,
    };
    taken_names.insert(slug.to_string());
    Ok(Some(MissionDirectory { name: name.into(), slug, id: meta.find_mission_id(), meta }))
}

/// Returns the legacy missions, followed by the converted missions that contain a legacy package.
fn select_missions_to_convert(source: &FileSource<'_>, directories: Vec<MissionDirectory>) -> Vec<MissionDirectory> {
    let (converted, mut selected): (Vec<_>, Vec<_>) =
        directories.into_iter().partition(|directory| directory.meta.is_converted());
    // A copied directory has the id of the original, and would share its journal.
    let mut used_ids: HashSet<_> = converted.iter().filter_map(|directory| directory.id).collect();
    for directory in &mut selected {
        if let Some(id) = directory.id
            && !used_ids.insert(id)
        {
            directory.id = None;
        }
    }
    // Invalid files in a converted mission are reported by `validate`.
    selected.extend(converted.into_iter().filter(|directory| {
        layout::find_package_files(source, &directory.name, &directory.slug, &mut UpgradePlan::default())
            .is_ok_and(|packages| packages.values().any(|locations| is_unconverted_package(source, locations)))
    }));
    selected
}

/// Whether `locations` is a single legacy file, such as one that a merge added to a converted mission.
fn is_unconverted_package(source: &FileSource<'_>, locations: &[PackageLocation]) -> bool {
    let [location] = locations else { return false };
    if location.directory_lane.is_some() {
        return true;
    }
    let Ok(Some(content)) = source.read_text(&location.path) else { return false };
    !content.contains("\nwp_code:")
        && matches!(Frontmatter::parse(&location.path, &content), Ok(Some(frontmatter)) if frontmatter.find_key_spelling("lane").is_some())
}

/// Returns null for absent or invalid JSON.
fn parse_json_lenient(bytes: Option<&[u8]>) -> Value {
    bytes.and_then(|bytes| serde_json::from_str(&text::decode("", bytes).ok()?).ok()).unwrap_or_default()
}

fn load_mission<'a>(
    repo: &'a Repo,
    snapshot: &'a RepositorySnapshot,
    directory: &'a MissionDirectory,
) -> Result<LegacyMission<'a>> {
    let MissionDirectory { name, slug, meta, .. } = directory;
    // The file is optional, so an unreadable one counts as absent.
    let lanes_bytes =
        snapshot.to_file_source().read_bytes(&layout::format_legacy_path(name, LANES_FILE)).unwrap_or_default();
    let lanes = parse_json_lenient(lanes_bytes.as_deref());
    let target = match meta.get_branch("target_branch").or_else(|| lanes["target_branch"].as_str()?.parse().ok()) {
        Some(target) => target,
        None => choose_default_target(repo, snapshot, name)?,
    };
    Ok(LegacyMission { repo, snapshot, slug, directory_name: name, meta, target, lanes })
}

fn convert_mission(
    repo: &Repo,
    snapshot: &RepositorySnapshot,
    directory: &MissionDirectory,
) -> Result<ConvertedMission> {
    let MissionDirectory { slug, meta, .. } = directory;
    let mission = load_mission(repo, snapshot, directory)?;
    let source = snapshot.to_file_source();
    let old_log = source.read_bytes(&mission.format_path(LOG_FILE))?;
    let old_status = source.read_bytes(&mission.format_path(STATUS_FILE))?;
    let mut log = LegacyLog::parse(old_log.as_deref().unwrap_or_default(), &mission.read_other_logs()?);
    let existing_id = if meta.find_mission_id().is_some() { directory.id } else { log.find_mission_id() };
    let mission_id =
        existing_id.unwrap_or_else(|| MissionId::from_seed(&format!("{slug}/{}", meta.get_creation_time())));

    let mut plan = UpgradePlan::default();
    let status = parse_json_lenient(old_status.as_deref());
    let mut packages = import_packages(&mission, mission_id, &log, &status, &mut plan)?;
    let branchless_packages = adoption::adopt_branches(&mission, &mut packages, &mut plan)?;
    let is_finished = !packages.is_empty() && packages.iter().all(|package| package.lane().is_finished());
    let cut_from = snapshot.branch.as_ref().filter(|branch| **branch != mission.target);
    let is_on_target = snapshot.branch.as_ref() == Some(&mission.target);
    let other_target = (!is_finished && !is_on_target).then(|| mission.target.clone());

    // The file is optional, so an unreadable one counts as absent.
    let checklist = source.read_text(&mission.format_path(CHECKLIST_FILE)).unwrap_or_default().unwrap_or_default();
    let mut checked_packages = Vec::new();
    if history::is_checklist_complete(&checklist) {
        let planned_packages = packages.iter().filter(|package| package.lane() == Lane::Planned);
        checked_packages.extend(planned_packages.map(PackageConversion::code));
    }

    plan_packages(&mission, mission_id, packages, &checklist, &mut log, &mut plan)?;
    plan_log(&mission, old_log, log, &mut plan);
    plan.change_file(mission.format_path(STATUS_FILE), old_status, None);
    if !meta.is_converted() {
        let new_meta = meta.render_converted(slug, mission_id, &mission.target, cut_from)?;
        plan.change_file(mission.format_path(META_FILE), meta.bytes.clone(), Some(new_meta));
    }
    if directory.name != slug.as_str() {
        directory_rename::plan_rename(&mission, &mut plan)?;
    }
    plan.result.missions.push(slug.clone());
    let unresolved_items = UnresolvedItems { slug: slug.clone(), other_target, branchless_packages, checked_packages };
    Ok(ConvertedMission { plan, unresolved_items })
}

/// Reads the legacy packages of `mission`, and creates the events for their state.
fn import_packages(
    mission: &LegacyMission<'_>,
    mission_id: MissionId,
    log: &LegacyLog,
    status: &Value,
    plan: &mut UpgradePlan,
) -> Result<Vec<PackageConversion>> {
    let source = mission.snapshot.to_file_source();
    let mut packages = Vec::new();
    let mut used_ids = HashSet::new();
    for (code, locations) in layout::find_package_files(&source, mission.directory_name, mission.slug, plan)? {
        if mission.meta.is_converted() && !is_unconverted_package(&source, &locations) {
            continue;
        }
        let Some(file) = LegacyPackage::read_preferred(&source, code, locations, plan)? else { continue };
        let package_id = match file.find_declared_id().or_else(|| log.find_package_id(code)) {
            Some(id) if !used_ids.contains(&id) => {
                used_ids.insert(id);
                id
            }
            _ => Package::derive_id(mission_id, code),
        };
        let creation_time = mission.meta.get_creation_time();
        let mut events = PackageEvents::new(log, mission.slug, mission_id, code, package_id, creation_time);
        let lane_sources = events.import_state(&file, status);
        let package = PackageConversion { file, events, changed_paths: Vec::new() };
        report_lane_problems(mission.slug, &package, &lane_sources, plan);
        packages.push(package);
    }
    Ok(packages)
}

fn report_lane_problems(slug: &Slug, package: &PackageConversion, sources: &[LaneSource], plan: &mut UpgradePlan) {
    let code = package.code();
    let lane = package.lane();
    if sources.iter().any(|source| source.lane != lane) {
        let sources = sources.iter().map(|source| (source.name, source.lane)).collect();
        plan.result.lane_conflicts.push(LaneConflict { mission: slug.clone(), code, lane, sources });
    }
    if let Some(value) = package.file.find_state_value(&["lane"]) {
        let message = format!("{} had the unknown lane {value:?}, and is now {lane}", package.file.location.path);
        let hint =
            format!("To change its lane, use `git kitty move {code} --to LANE --force --reason R --mission {slug}`.");
        plan.add_warning(ErrorCode::InvalidFile, message, hint);
    }
}

/// Plans the converted package files, and appends the new events to `log`.
fn plan_packages(
    mission: &LegacyMission<'_>,
    mission_id: MissionId,
    packages: Vec<PackageConversion>,
    checklist: &str,
    log: &mut LegacyLog,
    plan: &mut UpgradePlan,
) -> Result<()> {
    let slug = mission.slug;
    let source = mission.snapshot.to_file_source();
    for mut package in packages {
        if !package.lane().is_finished() {
            import_finished_subtasks(&mut package, log, checklist);
            if package.file.editor.original.owned_files.is_empty() {
                plan.result.guessed_ownership_paths.push(package.file.format_new_path(slug));
            }
            ownership_inference::fill_ownership_keys(&mut package.file.editor, &package.changed_paths);
        }
        let added_events = package.events.added_events();
        let lines: String = added_events.iter().map(|event| event.to_line(mission_id, slug)).collect();
        legacy_log::append_lines(&mut log.bytes, lines.as_bytes());
        plan.result.event_count += added_events.len();
        plan.result.package_count += 1;
        package.file.plan_conversion(&source, slug, mission_id, package.events.package_id, plan)?;
    }
    Ok(())
}

fn plan_log(mission: &LegacyMission<'_>, old_content: Option<Vec<u8>>, log: LegacyLog, plan: &mut UpgradePlan) {
    let path = mission.format_path(LOG_FILE);
    warnings::warn_invalid_log_lines(&path, &log, plan);
    let new_content = (old_content.is_some() || !log.bytes.is_empty()).then_some(log.bytes);
    if old_content.is_some() && !mission.snapshot.tracked_paths.contains(&path) {
        // The log is now the only record of the lanes, so it is committed even if it is unchanged.
        plan.files.push(PlannedFile::new(path, old_content, new_content));
    } else {
        plan.change_file(path, old_content, new_content);
    }
}

/// Returns `main` or `master`, Spec Kitty's default, if it contains the mission. Otherwise the current branch.
fn choose_default_target(repo: &Repo, snapshot: &RepositorySnapshot, directory_name: &str) -> Result<Branch> {
    for branch in ["main".parse()?, "master".parse()?] {
        if let Some(tip) = snapshot.find_tip(&branch)
            && FileSource::from_commit(repo, tip)?
                .find_tree_id(&layout::format_legacy_path(directory_name, ""))?
                .is_some()
        {
            return Ok(branch);
        }
    }
    snapshot.branch.clone().map_or_else(|| "main".parse(), Ok)
}

/// An annotation in `log` overrides a checkbox, which newer releases no longer update.
fn import_finished_subtasks(package: &mut PackageConversion, log: &LegacyLog, checklist: &str) {
    let editor = &package.file.editor;
    let checked_ids: HashSet<_> =
        history::list_checked_subtasks(checklist).chain(history::list_checked_subtasks(&editor.body)).collect();
    let subtask_ids = editor.original.subtasks.iter().filter_map(|subtask| subtask.split([' ', ':']).next());
    let finished_ids: Vec<_> = subtask_ids
        .filter(|id| log.is_subtask_done(package.code(), id).unwrap_or(checked_ids.contains(id)))
        .map(String::from)
        .collect();
    if !finished_ids.is_empty() {
        let event = package.events.build_event(Payload::Subtasks(finished_ids));
        package.events.append_event(event);
    }
}
