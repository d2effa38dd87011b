//! File system access. Writes are atomic: after a crash a file has its old content or its new content.

use std::{
    ffi::OsStr,
    fmt::Display,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Component, Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use super::{Error, ErrorCode, Hint, IoContext, KittyCommand, Result, platform, shared_permissions, time::Timestamp};

/// The size limit of a file that is read into memory.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

const TEMP_FILE_PREFIX: &str = ".kitty-";

fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Converts a "not found" error to `None`.
pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_not_found(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// Fails if `size` exceeds [`MAX_FILE_BYTES`].
pub fn check_size(file_name: impl Display, size: u64) -> Result<()> {
    if size > MAX_FILE_BYTES {
        let message = format!("{file_name} has {size} bytes, and the limit is 1 GiB");
        return Err(Error::new(ErrorCode::LimitExceeded, message, "Restore an earlier version of the file."));
    }
    Ok(())
}

/// Reads a file. Returns `None` if it does not exist.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(read_after_prefix(path, b"", |size| check_size(path.display(), size))?.map(|(_, bytes)| bytes))
}

/// Reads a file that may start with `prefix`. Returns the number of matching bytes skipped, and the remaining bytes.
///
/// `check_file_size` runs before any content is read.
pub fn read_after_prefix(
    path: &Path,
    prefix: &[u8],
    check_file_size: impl FnOnce(u64) -> Result<()>,
) -> Result<Option<(usize, Vec<u8>)>> {
    const CHUNK_BYTES: usize = 32 << 10;
    let Some(file) = ignore_not_found(File::open(path)).with_path_context("read", path)? else { return Ok(None) };
    let size = file.metadata().with_path_context("read", path)?.len();
    check_file_size(size)?;
    let mut skipped_count = 0;
    let mut bytes = Vec::new();
    for expected in prefix[..prefix.len().min(size as usize)].chunks(CHUNK_BYTES) {
        bytes.reserve(expected.len());
        (&file).take(expected.len() as u64).read_to_end(&mut bytes).with_path_context("read", path)?;
        if bytes != expected {
            break;
        }
        skipped_count += bytes.len();
        bytes.clear();
    }
    // `take` avoids a second `stat`. The spare byte lets `read_to_end` detect the end without reallocating.
    bytes.reserve_exact((size as usize + 1).saturating_sub(skipped_count + bytes.len()));
    file.take(u64::MAX).read_to_end(&mut bytes).with_path_context("read", path)?;
    Ok(Some((skipped_count, bytes)))
}

/// Reads a file from `offset` to its end. Returns `None` if it does not exist.
pub fn read_from_offset(path: &Path, offset: usize) -> Result<Option<Vec<u8>>> {
    let Some(mut file) = ignore_not_found(File::open(path)).with_path_context("read", path)? else { return Ok(None) };
    check_size(path.display(), file.metadata().with_path_context("read", path)?.len())?;
    let mut bytes = Vec::new();
    let result = file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.read_to_end(&mut bytes));
    result.map(|_| Some(bytes)).with_path_context("read", path)
}

/// Reads a JSON file that git kitty wrote. Returns `None` if it does not exist.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = read_file(path)? else { return Ok(None) };
    serde_json::from_slice(&bytes).map(Some).map_err(|cause| {
        let hint = Hint::new("Repair this clone", KittyCommand::new("doctor").flag("fix"));
        Error::new(ErrorCode::InvalidFile, format!("{} is corrupt: {cause}", path.display()), hint)
    })
}

/// Lists a directory, sorted by name. A missing directory has no entries.
pub fn list_directory(directory: &Path) -> Result<Vec<fs::DirEntry>> {
    let Some(entries) = ignore_not_found(fs::read_dir(directory)).with_path_context("list", directory)? else {
        return Ok(Vec::new());
    };
    let mut entries = entries.collect::<io::Result<Vec<_>>>().with_path_context("list", directory)?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries)
}

/// Whether `path` exists and was last modified at or before `cutoff`.
pub fn is_modified_before(path: &Path, cutoff: Timestamp) -> bool {
    let modified_at = path.symlink_metadata().and_then(|metadata| metadata.modified()).ok();
    modified_at.and_then(|time| Timestamp::try_from(time).ok()).is_some_and(|time| time <= cutoff)
}

/// Calls `open` with the parent directory of `path`. If that is missing, creates it and retries.
fn open_creating_parent<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
    let parent = path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."));
    let opened = match open(parent) {
        Err(error) if is_not_found(&error) => fs::create_dir_all(parent).and_then(|()| open(parent)),
        other => other,
    };
    opened.with_path_context("write", path)
}

/// Opens a file for reading and appending. Creates the file and its directory if necessary.
pub fn open_for_append(path: &Path) -> Result<File> {
    let file = open_creating_parent(path, |_| File::options().read(true).append(true).create(true).open(path))?;
    shared_permissions::apply_to_new_file(path).with_path_context("share", path)?;
    Ok(file)
}

/// Replaces a file by rename, keeping its permissions. Creates its directory if necessary.
pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    persist_temp_file(write_temp_file(path, bytes.as_ref())?, path)
}

/// Like [`write_file`], and flushes the content to disk before the rename. For a file that has no other copy.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let temp_file = write_temp_file(path, bytes)?;
    temp_file.as_file().sync_data().with_path_context("write", path)?;
    persist_temp_file(temp_file, path)
}

/// Like [`write_file`], for a file that can be regenerated and so may be empty after a power failure.
///
/// It avoids the rename over an existing file, for which ext4 starts a slow write-back.
pub fn write_cache_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let temp_file = write_temp_file(path, bytes)?;
    if path.is_file() && platform::exchange_files(temp_file.path(), path).is_ok() {
        // Dropping `temp_file` deletes the old content.
        return Ok(());
    }
    persist_temp_file(temp_file, path)
}

fn write_temp_file(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let create = |parent: &Path| platform::temp_file_builder().prefix(TEMP_FILE_PREFIX).tempfile_in(parent);
    let mut temp_file = open_creating_parent(path, create)?;
    temp_file.write_all(bytes).with_path_context("write", path)?;
    if let Ok(metadata) = fs::metadata(path) {
        temp_file.as_file().set_permissions(metadata.permissions()).with_path_context("write", path)?;
    }
    shared_permissions::apply_to_new_file(temp_file.path()).with_path_context("share", path)?;
    Ok(temp_file)
}

/// Unlike `NamedTempFile::persist`, `std::fs::rename` also replaces a file that a reader has open on Windows.
fn persist_temp_file(temp_file: NamedTempFile, path: &Path) -> Result<()> {
    let temp_path = temp_file.into_temp_path().keep().map_err(io::Error::from).with_path_context("write", path)?;
    let result = fs::rename(&temp_path, path).with_path_context("write", path);
    if result.is_err() {
        remove_file(&temp_path)?;
    }
    result
}

/// Like [`write_file`], unless the file already has this content. Returns whether it wrote.
pub fn write_if_changed(path: &Path, bytes: impl AsRef<[u8]>) -> Result<bool> {
    let is_changed = path.is_symlink() || read_file(path)?.is_none_or(|old_bytes| old_bytes != bytes.as_ref());
    if is_changed {
        write_file(path, bytes)?;
    }
    Ok(is_changed)
}

/// Serializes `value` as indented JSON with a final newline.
pub fn to_pretty_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// Removes a file if it exists.
pub fn remove_file(path: &Path) -> Result<()> {
    ignore_not_found(fs::remove_file(path)).map(drop).with_path_context("remove", path)
}

/// Removes the file at `relative_path` below `root`, and each parent directory that becomes empty.
pub fn remove_file_and_empty_parents(root: &Path, relative_path: &str) -> Result<()> {
    let path = join_within_root(root, relative_path)?;
    remove_file(&path)?;
    for parent in path.ancestors().skip(1) {
        if parent == root || fs::remove_dir(parent).is_err() {
            break;
        }
    }
    Ok(())
}

/// Removes the temporary files that an interrupted [`write_file`] left in `directory`.
pub fn remove_temp_files(directory: &Path) -> Result<()> {
    for entry in list_directory(directory)? {
        let file_name = entry.file_name();
        let random_suffix = file_name.to_str().and_then(|name| name.strip_prefix(TEMP_FILE_PREFIX));
        if random_suffix.is_some_and(|suffix| suffix.len() == 6) && entry.path().is_file() {
            remove_file(&entry.path())?;
        }
    }
    Ok(())
}

/// Creates a directory with its own `.gitignore`, so that git ignores it on every branch.
pub fn create_ignored_directory(directory: &Path) -> Result<()> {
    let gitignore_path = directory.join(".gitignore");
    if gitignore_path.exists() { Ok(()) } else { write_file(&gitignore_path, "*\n") }
}

/// Joins `root` and `relative_path`. Fails if the path has `..`, `.git` or a symlink as a component.
///
/// Every path that comes from a repository's content passes through here before it is read or written.
pub fn join_within_root(root: &Path, relative_path: impl AsRef<Path>) -> Result<PathBuf> {
    let relative_path = relative_path.as_ref();
    let mut path = root.to_owned();
    for component in relative_path.components() {
        let is_allowed = match component {
            Component::CurDir => true,
            Component::Normal(name) => !is_git_directory_name(name),
            _ => false,
        };
        if !is_allowed {
            let message = format!("{} is outside the working files of {}", relative_path.display(), root.display());
            return Err(Error::new(ErrorCode::UnsafePath, message, "Use a relative path without `..` or `.git`."));
        }
        path.push(component);
        if path.is_symlink() {
            return Err(build_symlink_error(path.display()));
        }
    }
    Ok(path)
}

/// Whether any file system resolves `name` to `.git`. Windows drops trailing dots and has short names.
fn is_git_directory_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let name = name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

/// The error for a read or a write through a symlink.
pub fn build_symlink_error(path: impl Display) -> Error {
    let message = format!("{path} is a symbolic link, which git kitty does not follow");
    Error::new(ErrorCode::UnsafePath, message, "Replace the link with the file or directory itself.")
}
