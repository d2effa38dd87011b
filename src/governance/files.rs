//! Selects the checkouts and commits whose copy of `.kittify` defines the rules.

use std::path::{Path, PathBuf};

use crate::{
    git::{Branch, Repo},
    project::{FileSource, METADATA_FILE, Project},
    util::{Error, ErrorCode, Hint, Result, fs, shell, text, yaml},
};

/// The union of several file sources. The first source that has a path takes precedence.
#[derive(Clone)]
pub(super) struct LayeredFiles<'r> {
    pub sources: Vec<FileSource<'r>>,
}

impl<'r> LayeredFiles<'r> {
    pub fn from_source(source: FileSource<'r>) -> Self {
        Self { sources: vec![source] }
    }

    /// The main checkout's files, then those of `target`. A package's changes never take precedence.
    pub fn for_project(project: &'r Project, target: Option<&FileSource<'r>>) -> Self {
        let repo = &project.repo;
        // Rules must load in a damaged repository too, so an unreadable HEAD counts as no package branch.
        let is_on_package_branch = || matches!(repo.find_head_branch(), Ok(Some(branch)) if branch.is_package_branch());
        let main_root = repo.find_main_root();
        let is_main_checkout = main_root.as_deref() == repo.root();
        let mut files = Self { sources: main_root.into_iter().map(FileSource::Directory).collect() };
        if !is_main_checkout && files.find_project_root().is_none() && !is_on_package_branch() {
            files.sources.extend(repo.root().map(|root| FileSource::Directory(root.into())));
        }
        match target {
            // `implement --here` has bound the main checkout to a package.
            Some(target) if is_main_checkout && is_on_package_branch() => files.sources.insert(0, target.clone()),
            Some(target) => files.sources.push(target.clone()),
            None if files.find_project_root().is_none() => files.sources.extend(find_initialized_branch(repo)),
            None => {}
        }
        files
    }

    /// Returns the root of the first checkout that has `metadata.yaml`.
    fn find_project_root(&self) -> Option<&Path> {
        self.sources.iter().find_map(|source| match source {
            FileSource::Directory(root) if root.join(METADATA_FILE).exists() => Some(root.as_path()),
            _ => None,
        })
    }

    /// Whether a file or directory exists at `path`.
    pub fn contains_path(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/');
        let (directory, file_name) = path.rsplit_once('/').unwrap_or(("", path));
        self.list_names(directory).is_ok_and(|names| names.iter().any(|name| name == file_name))
    }

    pub fn list_names(&self, directory: &str) -> Result<Vec<String>> {
        let listings = self.sources.iter().map(|source| source.list_names(directory)).collect::<Result<Vec<_>>>()?;
        Ok(listings.into_iter().flatten().map(|(name, _)| name).collect())
    }

    /// Reads the file at `path` through [`decode_text`].
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        let bytes = self.sources.iter().find_map(|source| source.read_bytes(path).transpose()).transpose()?;
        bytes.map(|bytes| decode_text(path, &bytes)).transpose()
    }
}

/// Returns the tip of a non-package branch that has `metadata.yaml`, preferring `main` and `master`.
fn find_initialized_branch(repo: &Repo) -> Option<FileSource<'_>> {
    let mut branches: Vec<_> = repo
        .list_refs("refs/heads/")
        .unwrap_or_default()
        .into_iter()
        .filter_map(|(ref_name, tip)| Some((Branch::from_ref_name(&ref_name)?, tip)))
        .filter(|(branch, _)| !branch.is_package_branch())
        .collect();
    branches.sort_by_key(|(branch, _)| !matches!(branch.as_str(), "main" | "master"));
    branches
        .into_iter()
        .filter_map(|(_, tip)| FileSource::from_commit(repo, tip).ok())
        .find(|source| matches!(source.read_bytes(METADATA_FILE), Ok(Some(_))))
}

/// Decodes `bytes` and normalizes line endings to `\n`. Fails above the size limit.
pub(super) fn decode_text(display_path: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() > yaml::MAX_BYTES {
        let message = format!("{display_path} has {} bytes, and the limit is 1 MiB", bytes.len());
        return Err(Error::new(ErrorCode::LimitExceeded, message, "Shorten the file, or split it into several rules."));
    }
    Ok(text::decode(display_path, bytes)?.replace("\r\n", "\n"))
}

/// Returns the absolute path of a governance file. Fails in a checkout where a change would have no effect.
pub(super) fn resolve_writable_path(project: &Project, path: &str) -> Result<PathBuf> {
    let hint = match LayeredFiles::for_project(project, None).find_project_root() {
        Some(root) if Some(root) == project.repo.root() => return fs::join_within_root(root, path),
        Some(root) => Hint::new("Run the command in that checkout", shell::format_cd(root)),
        None => "Switch the main checkout to a branch that has .kittify, and run the command there.".into(),
    };
    let message = format!("{path} can only be changed in the checkout that holds the project's rules");
    Err(Error::new(ErrorCode::OffTarget, message, hint))
}

/// Reads a file in order to edit it, so line endings are preserved. A missing file is empty.
pub(super) fn read_for_edit(display_path: &str, path: &Path) -> Result<String> {
    Ok(text::decode(display_path, &fs::read_file(path)?.unwrap_or_default())?.into_owned())
}
