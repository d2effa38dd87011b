//! The `saved` directory: files of removed worktrees that were in no commit. Only `gc` deletes them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    git::{Checkout, Oid, RefEdit, TRASH_DIR},
    project::Project,
    util::{EventId, PackageId, Result, file_tree, fs, text, time::Timestamp},
};

const SAVED_DIR: &str = "saved";
/// The directory that has, for each package, the names of the saved directories that `abandon --undo` restores.
const RESTORABLE_DIR: &str = "restorable";
const SAVED_REF_PREFIX: &str = "refs/kitty/saved/";
/// The file in a saved directory that names its saved commit.
const COMMIT_FILE: &str = "SAVED_COMMIT";

/// Files that were moved out of a worktree.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SavedFiles {
    /// The worktree that they were in.
    pub worktree: PathBuf,
    /// The directory that has them now, at the same relative paths.
    pub path: PathBuf,
    /// Their relative paths. A directory is one entry.
    pub files: Vec<String>,
}

impl SavedFiles {
    /// Chooses a new directory for the files of `worktree`. It is created with the first file.
    pub(super) fn new(project: &Project, worktree: &Path) -> Self {
        let name = format!("{}-{}", worktree.file_name().unwrap_or_default().display(), EventId::generate());
        Self { worktree: worktree.into(), path: project.state_path(SAVED_DIR).join(name), files: Vec::new() }
    }

    /// Moves `relative_path` out of the worktree, if it exists.
    pub(super) fn save_path(&mut self, relative_path: &Path) -> Result<()> {
        self.save_as(&self.worktree.join(relative_path), relative_path)
    }

    pub(super) fn save_as(&mut self, source: &Path, relative_path: &Path) -> Result<()> {
        if file_tree::path_exists(source) {
            file_tree::move_tree(source, &self.path.join(relative_path))?;
            self.files.push(relative_path.display().to_string());
        }
        Ok(())
    }

    /// Protects `commit` with a ref, which is deleted together with this directory.
    pub(super) fn save_commit(&mut self, project: &Project, commit: Oid) -> Result<()> {
        let ref_name = build_ref_name(&self.path);
        fs::write_file(&self.path.join(COMMIT_FILE), format!("{commit} {ref_name}\n"))?;
        project.repo.update_refs("git kitty: saved", &[RefEdit::Set(ref_name, commit)])?;
        self.files.push(COMMIT_FILE.into());
        Ok(())
    }

    /// Lists what the deletion of the worktree has moved to this directory so far.
    pub(super) fn read_late_files(&mut self) -> Result<()> {
        let entries = fs::list_directory(&self.path)?;
        self.files = entries.iter().map(|entry| entry.file_name().display().to_string()).collect();
        Ok(())
    }

    /// Records that `abandon --undo` restores these files to the worktree of `package_id`.
    pub(super) fn mark_restorable(&self, project: &Project, package_id: PackageId) -> Result<()> {
        let name = self.path.file_name().unwrap_or_default();
        fs::write_file(&get_restorable_directory(project, package_id).join(name), "")
    }

    /// Names the files and their new location.
    pub fn describe(&self) -> String {
        let files = text::format_truncated_list(self.files.iter().map(|file| text::to_single_line(file)));
        format!("Saved {files} from {} in {}", self.worktree.display(), self.path.display())
    }

    /// Returns `None` if nothing was saved.
    pub(super) fn into_non_empty(self) -> Option<Self> {
        (!self.files.is_empty()).then_some(self)
    }
}

/// The name ends with the directory's id, because the rest of the directory's name may be invalid in a ref.
fn build_ref_name(directory: &Path) -> String {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    format!("{SAVED_REF_PREFIX}{}", name.rsplit('-').next().unwrap_or_default())
}

fn get_restorable_directory(project: &Project, package_id: PackageId) -> PathBuf {
    project.state_path(RESTORABLE_DIR).join(package_id.to_string())
}

/// Lists the saved directories that `abandon --undo` restores for `package_id`, the latest first.
pub(super) fn list_restorable_directories(project: &Project, package_id: PackageId) -> Result<Vec<PathBuf>> {
    let entries = fs::list_directory(&get_restorable_directory(project, package_id))?;
    let directories = entries.iter().rev().map(|entry| project.state_path(SAVED_DIR).join(entry.file_name()));
    Ok(directories.filter(|directory| directory.exists()).collect())
}

/// Moves the restorable files of `package_id` into `checkout`. A file whose path is occupied stays saved.
pub(super) fn restore_files(project: &Project, package_id: PackageId, checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let mut restored_paths = Vec::new();
    for directory in list_restorable_directories(project, package_id)? {
        for path in file_tree::list_files(&directory)? {
            let destination = checkout.root.join(path.strip_prefix(&directory).unwrap_or(&path));
            if !file_tree::path_exists(&destination) {
                file_tree::move_tree(&path, &destination)?;
                restored_paths.push(destination);
            }
        }
        if file_tree::list_files(&directory)?.is_empty() {
            file_tree::remove_tree(&directory)?;
        }
    }
    file_tree::remove_tree(&get_restorable_directory(project, package_id))?;
    Ok(restored_paths)
}

/// Lists the saved directories, and the remains of interrupted deletions, that were last changed before `cutoff`.
pub fn list_expired_saved_files(project: &Project, cutoff: Timestamp) -> Result<Vec<PathBuf>> {
    let mut expired_paths = Vec::new();
    for name in [SAVED_DIR, TRASH_DIR] {
        for entry in fs::list_directory(&project.state_path(name))? {
            if fs::is_modified_before(&entry.path(), cutoff) {
                expired_paths.push(entry.path());
            }
        }
    }
    Ok(expired_paths)
}

/// Deletes a path from [`list_expired_saved_files`], and the ref of its saved commit.
pub fn delete_saved_files(project: &Project, directory: &Path) -> Result<()> {
    let ref_name = build_ref_name(directory);
    if directory.join(COMMIT_FILE).exists()
        && let Some(commit) = project.repo.find_ref(&ref_name)?
    {
        project.repo.update_refs("git kitty gc", &[RefEdit::Delete(ref_name, commit)])?;
    }
    file_tree::remove_tree(directory)
}
