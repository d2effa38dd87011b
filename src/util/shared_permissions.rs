//! The permissions of state files in a repository that several users share through `core.sharedRepository`.

use std::{
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::platform;

/// A process works on one repository, and this keeps its setting out of the signature of every write.
static SHARED_DIRECTORY: OnceLock<(PathBuf, u32)> = OnceLock::new();

/// Makes every later write below `directory` add the permission bits of `file_mode`.
pub fn share_directory(directory: PathBuf, file_mode: u32) {
    SHARED_DIRECTORY.get_or_init(|| (directory, file_mode));
}

/// Adds the shared permissions to the file at `path` and to its parents, up to the shared directory.
pub(super) fn apply_to_new_file(path: &Path) -> io::Result<()> {
    let Some((directory, file_mode)) = SHARED_DIRECTORY.get() else { return Ok(()) };
    for ancestor in path.ancestors().take_while(|ancestor| ancestor.starts_with(directory)) {
        match platform::add_permissions(ancestor, *file_mode) {
            // Another user created it, and only they may change its permissions.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            result => result?,
        }
    }
    Ok(())
}
