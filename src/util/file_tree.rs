//! Copying, moving and deleting files and directory trees, without following symlinks.

use std::{
    fs::{self, FileTimes},
    io,
    path::Path,
};

use walkdir::WalkDir;

use super::{IoContext, Result, fs::ignore_not_found, platform};

/// Whether `path` is a file, a directory or a symlink, even a dangling one.
pub fn path_exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Copies a file or a tree, with its symlinks, permissions and modification times.
///
/// `std::fs::copy` makes a reflink where the file system supports it. Sockets and pipes have no content, and are skipped.
pub fn copy_tree(source: &Path, destination: &Path) -> Result<()> {
    create_parent(destination).with_path_context("write", destination)?;
    for entry in WalkDir::new(source).follow_root_links(false) {
        let entry = entry.map_err(io::Error::from).with_path_context("read", source)?;
        let mut copy_path = destination.to_owned();
        copy_path.extend(entry.path().components().skip(source.components().count()));
        copy_entry(entry.path(), &copy_path).with_path_context("write", &copy_path)?;
    }
    Ok(())
}

fn copy_entry(source: &Path, destination: &Path) -> io::Result<()> {
    let metadata = source.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir_all(destination)?;
    } else if metadata.is_symlink() {
        platform::create_symlink(&fs::read_link(source)?, destination)?;
    } else if metadata.is_file() {
        fs::copy(source, destination)?;
        fs::set_times(destination, FileTimes::new().set_modified(metadata.modified()?))?;
    }
    Ok(())
}

/// Moves a file or a tree, also to another file system. `destination` must not exist.
pub fn move_tree(source: &Path, destination: &Path) -> Result<()> {
    match create_parent(destination).and_then(|()| fs::rename(source, destination)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_tree(source, destination)?;
            remove_tree(source)
        }
        result => result.with_path_context("move", source),
    }
}

/// Deletes a file or a tree, if it exists.
pub fn remove_tree(path: &Path) -> Result<()> {
    let is_directory = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    let result = if is_directory { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    ignore_not_found(result).map(drop).with_path_context("remove", path)
}

/// Lists the entries below `root` that are not directories, or `root` itself if it is not a directory.
pub fn list_files(root: &Path) -> Result<Vec<std::path::PathBuf>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).follow_root_links(false).sort_by_file_name() {
        let entry = entry.map_err(io::Error::from).with_path_context("read", root)?;
        if !entry.file_type().is_dir() {
            paths.push(entry.into_path());
        }
    }
    Ok(paths)
}
