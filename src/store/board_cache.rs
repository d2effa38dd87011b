//! Computing a value from every mission's board. Most missions do not change, so the values are cached.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Board, Journal, MissionSummary,
    log_limit::LogLimit,
    records::{LogSource, LogSuffix},
};
use crate::{
    git::{Branch, Oid},
    mission::{LOG_FILE, MissionCatalog, format_file_path},
    project::{Fingerprint, Project},
    util::{Diagnostic, MissionId, Result, Slug, map_chunks_in_parallel},
};

/// A value that is computed from a board and can be cached.
pub trait CachedValue: Serialize + DeserializeOwned + Send + Sync {
    /// The name of the cache file.
    const CACHE_NAME: &str;

    /// Computes the value.
    fn from_board(board: &Board<'_>) -> Result<Self>;

    /// Whether the value depends on more than the mission's files, such as on the time or on a branch.
    fn is_volatile(board: &Board<'_>) -> bool;
}

/// The result of [`map_all_boards`].
pub struct MappedBoards<T> {
    /// One value for each readable mission, sorted by slug.
    pub values: Vec<T>,
    /// The errors of the other missions.
    pub errors: Vec<Diagnostic>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry<T> {
    slug: Slug,
    mission_id: MissionId,
    /// The fingerprint of everything that the board was read from; `None` if the value must not be cached.
    inputs: Option<Fingerprint>,
    /// The branches on which the mission was searched, the target first.
    branches: Vec<Branch>,
    /// The latest tip of the target at which the value was current.
    target_tip: Option<Oid>,
    value: T,
}

enum CacheLookup<T> {
    Hit,
    /// The new entry, or `None` if the mission does not exist.
    Miss(Option<Box<CacheEntry<T>>>),
}

/// Computes `T` for every mission. An unreadable mission does not hide the others.
pub fn map_all_boards<T: CachedValue>(project: &Project) -> Result<MappedBoards<T>> {
    let slugs: Vec<_> = MissionCatalog::new(project).list_slugs()?.into_iter().collect();
    let mut cached_entries: Vec<CacheEntry<T>> =
        project.read_cache(T::CACHE_NAME, Fingerprint::new(())).unwrap_or_default();
    let mut is_cache_outdated = advance_target_tips(project, &mut cached_entries)?;
    let mut cached_entries: HashMap<_, _> =
        cached_entries.into_iter().map(|entry| (entry.slug.clone(), entry)).collect();
    // A `Project` is not `Sync`, so each thread gets a clone.
    let shared_project = Mutex::new(project.clone());
    let lookups = map_chunks_in_parallel(&slugs, 16, |chunk| {
        let project = shared_project.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let catalog = MissionCatalog::new(&project);
        chunk.iter().map(|slug| look_up_entry(&catalog, slug, cached_entries.get(slug))).collect()
    });

    let mut entries = Vec::new();
    let mut errors = Vec::new();
    for (slug, lookup) in slugs.iter().zip(lookups) {
        match lookup {
            Ok(CacheLookup::Hit) => entries.extend(cached_entries.remove(slug)),
            Ok(CacheLookup::Miss(Some(entry))) => {
                is_cache_outdated |= entry.inputs.is_some();
                entries.push(*entry);
            }
            Ok(CacheLookup::Miss(None)) => {}
            Err(error) => errors.push(error.into()),
        }
    }
    if is_cache_outdated {
        let cacheable_entries: Vec<_> = entries.iter().filter(|entry| entry.inputs.is_some()).collect();
        project.write_cache(T::CACHE_NAME, Fingerprint::new(()), &cacheable_entries);
    }
    Ok(MappedBoards { values: entries.into_iter().map(|entry| entry.value).collect(), errors })
}

/// Invalidates the entries whose target was rewritten, which may have removed landed code and kept the mission's
/// files. Returns whether any target has moved.
fn advance_target_tips<T>(project: &Project, entries: &mut [CacheEntry<T>]) -> Result<bool> {
    let mut new_tips = HashMap::new();
    let mut has_moved = false;
    for entry in entries {
        let (Some(target), Some(old_tip)) = (entry.branches.first(), entry.target_tip) else { continue };
        entry.target_tip = match new_tips.entry((target.clone(), old_tip)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(match project.repo.find_branch_tip(target)? {
                Some(tip) if project.repo.is_ancestor(old_tip, tip)? => Some(tip),
                _ => None,
            }),
        };
        if entry.target_tip.is_none() {
            entry.inputs = None;
        }
        has_moved |= entry.target_tip != Some(old_tip);
    }
    Ok(has_moved)
}

fn look_up_entry<T: CachedValue>(
    catalog: &MissionCatalog<'_>,
    slug: &Slug,
    cached_entry: Option<&CacheEntry<T>>,
) -> Result<CacheLookup<T>> {
    if let Some(entry) = cached_entry
        && is_entry_current(catalog, entry)?
    {
        return Ok(CacheLookup::Hit);
    }
    let Some(board) = Board::find(catalog, slug)? else { return Ok(CacheLookup::Miss(None)) };
    let meta = &board.mission.meta;
    let mut branches: Vec<_> =
        [&board.mission.target, &meta.target_branch].into_iter().chain(&meta.cut_from).cloned().collect();
    branches.dedup();
    let is_cacheable = board.mission.plan_commit().is_some()
        && board.damaged_lines.is_empty()
        && !board.checkpoint.has_unsaved_landing
        && !T::is_volatile(&board);
    let mut inputs = None;
    if is_cacheable {
        let logs = [LogSource::Checkout, LogSource::Journal].map(|source| board.records.build_full_log(source));
        inputs = Some(compute_fingerprint(catalog, slug, &branches, logs)?);
    }
    let value = T::from_board(&board)?;
    Ok(CacheLookup::Miss(Some(Box::new(CacheEntry {
        slug: slug.clone(),
        mission_id: meta.mission_id,
        inputs,
        branches,
        target_tip: board.mission.target_tip,
        value,
    }))))
}

fn is_entry_current<T>(catalog: &MissionCatalog<'_>, entry: &CacheEntry<T>) -> Result<bool> {
    let limit = LogLimit::read(&catalog.project.repo)?;
    // The bytes are only compared with a log that was validated before, so following a symlink is harmless.
    let checkout_log = match catalog.project.repo.root() {
        Some(root) => LogSuffix::read_file(&root.join(format_file_path(&entry.slug, LOG_FILE)), b"", limit)?.bytes,
        None => Vec::new(),
    };
    let journal = Journal::new(catalog.project, entry.mission_id).read_lines(limit)?;
    Ok(entry.inputs == Some(compute_fingerprint(catalog, &entry.slug, &entry.branches, [checkout_log, journal])?))
}

fn compute_fingerprint(
    catalog: &MissionCatalog<'_>,
    slug: &Slug,
    branches: &[Branch],
    logs: [Vec<u8>; 2],
) -> Result<Fingerprint> {
    Ok(Fingerprint::new((catalog.compute_fingerprint(slug, branches)?, logs)))
}

impl CachedValue for MissionSummary {
    const CACHE_NAME: &str = "summaries";

    fn from_board(board: &Board<'_>) -> Result<Self> {
        Ok(board.to_summary())
    }

    fn is_volatile(_: &Board<'_>) -> bool {
        false
    }
}
