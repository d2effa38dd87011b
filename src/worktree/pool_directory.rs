//! The location of the pool: one directory per clone, outside every checkout.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::slots::{Slot, read_slots};
use crate::{
    git::Checkout,
    project::Project,
    util::{Error, ErrorCode, Hint, Result, fs},
};

/// The git config key that selects nested worktrees or the pool.
pub const MODE_KEY: &str = "kitty.worktreeMode";
/// The git config key of the command that runs before a worktree is released or removed.
pub const TEARDOWN_KEY: &str = "kitty.teardown";
const DIRECTORY_KEY: &str = "kitty.poolDirectory";
/// The file in a clone's pool directory that has the path of the clone's git directory.
const OWNER_FILE: &str = "repository";

/// Returns `kitty.poolDirectory`, resolved against the main checkout.
fn get_configured_root(project: &Project) -> Option<PathBuf> {
    let path = project.repo.get_config_paths(DIRECTORY_KEY).pop().filter(|path| !path.is_empty())?;
    Some(project.main_worktree_root().join(path))
}

fn get_pool_root(project: &Project) -> Result<PathBuf> {
    let root = get_configured_root(project).or_else(|| Some(dirs::data_local_dir()?.join("git-kitty")));
    root.ok_or_else(|| build_pool_error("the user has no data directory"))
}

pub(super) fn build_pool_error(cause: impl std::fmt::Display) -> Error {
    let hint = Hint::new(
        "Choose a writable directory with free space, outside every checkout",
        format!("git config {DIRECTORY_KEY} ~/git-kitty-pool"),
    );
    Error::new(ErrorCode::InvalidSetting, format!("the pool directory ({DIRECTORY_KEY}) is unusable: {cause}"), hint)
}

/// Creates this clone's directory in the pool if necessary, and returns its canonical path.
pub(super) fn create_pool_directory(project: &Project) -> Result<PathBuf> {
    let root = resolve_symlinks(&get_pool_root(project)?);
    require_outside_checkouts(project, &root)?;
    let main_root = project.main_worktree_root();
    let clone_hash = xxh3_64(project.repo.common_dir().as_os_str().as_encoded_bytes()) as u32;
    let directory = root.join(format!("{}-{clone_hash:08x}", main_root.file_name().unwrap_or_default().display()));
    write_owner_file(project, &directory).map_err(build_pool_error)?;
    Ok(directory)
}

/// Canonicalizes a path whose last components need not exist.
fn resolve_symlinks(path: &Path) -> PathBuf {
    let resolve = |ancestor: &Path| {
        let mut resolved_path = dunce::canonicalize(ancestor).ok()?;
        resolved_path.extend(path.strip_prefix(ancestor).ok()?);
        Some(resolved_path)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.into())
}

/// The default location may be in another repository's checkout, because many users keep their home directory in one.
fn require_outside_checkouts(project: &Project, root: &Path) -> Result<()> {
    let is_configured = get_configured_root(project).is_some();
    let mut checkouts = root.ancestors().filter_map(Checkout::open);
    match checkouts.find(|checkout| is_configured || checkout.git_dir.starts_with(project.repo.common_dir())) {
        Some(checkout) => {
            Err(build_pool_error(format!("{} is inside the checkout {}", root.display(), checkout.root.display())))
        }
        None => Ok(()),
    }
}

fn write_owner_file(project: &Project, directory: &Path) -> Result<()> {
    fs::write_if_changed(&directory.join(OWNER_FILE), project.repo.common_dir().to_string_lossy().as_bytes()).map(drop)
}

/// Deletes the directory of the deleted `slot` if nothing else is in it.
pub(super) fn remove_empty_pool_directory(slot: &Slot) -> Result<()> {
    let Some(directory) = slot.path.parent() else { return Ok(()) };
    if fs::list_directory(directory)?.iter().all(|entry| entry.file_name() == OWNER_FILE) {
        crate::util::file_tree::remove_tree(directory)?;
    }
    Ok(())
}

/// Lists the slots that no clone has a record of, because their repository was deleted, or moved and not used since.
pub fn list_orphaned_slots(project: &Project) -> Result<Vec<PathBuf>> {
    let slots = read_slots(project)?;
    for slot in &slots {
        // After the repository was moved, this updates the links in both directions.
        if let Some(directory) = slot.path.parent()
            && project.repo.open_or_repair_worktree(&slot.path).is_some()
        {
            write_owner_file(project, directory)?;
        }
    }
    let Ok(root) = get_pool_root(project) else { return Ok(Vec::new()) };
    let mut orphaned_paths = Vec::new();
    for directory in fs::list_directory(&resolve_symlinks(&root))? {
        let Some(owner) = fs::read_file(&directory.path().join(OWNER_FILE))? else { continue };
        let owner = PathBuf::from(String::from_utf8_lossy_owned(owner));
        if owner.exists() && owner != project.repo.common_dir() {
            continue;
        }
        let paths = fs::list_directory(&directory.path())?.into_iter().map(|entry| entry.path());
        let is_orphaned = |path: &PathBuf| path.join(".git").is_file() && slots.iter().all(|slot| slot.path != *path);
        orphaned_paths.extend(paths.filter(is_orphaned));
    }
    Ok(orphaned_paths)
}
