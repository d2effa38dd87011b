//! Classifying the content of a worktree that is in no commit.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::{
    git::{Checkout, FullStatus},
    ownership::PatternSet,
    project::{Project, Settings},
    util::{IoContext, Result, fs, text},
};

/// The file that marks a cache directory: <https://bford.info/cachedir/>.
const CACHE_TAG_FILE: &str = "CACHEDIR.TAG";

/// The content of a worktree that is in no commit.
pub(super) struct Inventory {
    /// A file that is written after this time may be missing from the lists.
    pub started_at: SystemTime,
    pub status: FullStatus,
    /// The ignored paths that may have the only copy of a file.
    pub unique_paths: Vec<PathBuf>,
    /// The ignored files that `.worktreeinclude` copied, and that still equal their originals.
    pub copied_files: Vec<PathBuf>,
    /// A repository or a worktree inside this one.
    pub nested_repository: Option<PathBuf>,
}

/// The rules for ignored files. Unlike a [`Project`], threads can share them.
pub(super) struct Classifier {
    main_root: PathBuf,
    cache_patterns: PatternSet,
}

impl Classifier {
    pub fn new(project: &Project) -> Result<Self> {
        let settings = Settings::read(&project.current_source()?)?;
        let to_pattern = |name: &str| match name.trim_end_matches('/') {
            path if path.contains('/') => path.to_owned(),
            name => format!("**/{name}"),
        };
        let patterns: Vec<_> = settings.list_cache_names().into_iter().map(to_pattern).collect();
        Ok(Self { main_root: project.main_worktree_root(), cache_patterns: PatternSet::parse_lenient(&patterns) })
    }

    /// Lists what `checkout` contains. With `keeps_directory`, caches and submodules stay, and are not searched.
    pub fn take_inventory(&self, checkout: &Checkout, keeps_directory: bool) -> Result<Inventory> {
        let started_at = SystemTime::now();
        let status = checkout.read_full_status()?;
        let mut unique_paths = Vec::new();
        let mut copied_files = Vec::new();
        let mut nested_repository = status.submodule_paths.first().filter(|_| !keeps_directory).cloned();
        for ignored_path in &status.ignored_paths {
            let is_cache = self.is_in_cache(checkout, &status, ignored_path);
            if is_cache && keeps_directory {
                continue;
            }
            let root = checkout.root.join(ignored_path);
            let mut has_unique_file = false;
            for entry in WalkDir::new(&root).follow_root_links(false) {
                let entry = entry.map_err(std::io::Error::from).with_path_context("read", &root)?;
                let path = entry.path().strip_prefix(&checkout.root).unwrap_or(ignored_path);
                if is_repository_marker(&entry) {
                    nested_repository = path.parent().map(PathBuf::from);
                }
                if is_cache || entry.file_type().is_dir() {
                    continue;
                }
                if is_unmodified_copy(entry.path(), &self.main_root.join(path))? {
                    copied_files.push(path.into());
                } else {
                    has_unique_file = true;
                }
            }
            if has_unique_file {
                unique_paths.push(ignored_path.clone());
            }
        }
        Ok(Inventory { started_at, status, unique_paths, copied_files, nested_repository })
    }

    /// Whether `path` is a cache directory, or is inside one. A directory that has tracked files is not a cache.
    fn is_in_cache(&self, checkout: &Checkout, status: &FullStatus, path: &Path) -> bool {
        let mut untracked_ancestors =
            path.ancestors().take_while(|ancestor| !ancestor.is_empty() && !status.has_tracked_paths_in(ancestor));
        untracked_ancestors.any(|ancestor| {
            let directory = checkout.root.join(ancestor);
            directory.is_dir() && (self.is_cache_name(status, ancestor) || directory.join(CACHE_TAG_FILE).is_file())
        })
    }

    /// A pattern also matches what is below its directory, so this requires that it does not match a tracked parent.
    fn is_cache_name(&self, status: &FullStatus, directory: &Path) -> bool {
        let matches = |path: &Path| self.cache_patterns.matches(&path.to_string_lossy().replace('\\', "/"));
        matches(directory)
            && !directory.parent().is_some_and(|parent| matches(parent) && status.has_tracked_paths_in(parent))
    }
}

/// uv puts an empty `.git` file in its cache, which is not a repository.
fn is_repository_marker(entry: &walkdir::DirEntry) -> bool {
    entry.file_name() == ".git" && entry.metadata().is_ok_and(|metadata| metadata.is_dir() || metadata.len() > 0)
}

/// `.worktreeinclude` preserves modification times, which distinguishes its copies without a record of them.
fn is_unmodified_copy(path: &Path, original_path: &Path) -> Result<bool> {
    let (Ok(metadata), Ok(original_metadata)) = (path.symlink_metadata(), original_path.symlink_metadata()) else {
        return Ok(false);
    };
    if metadata.is_symlink() {
        return Ok(std::fs::read_link(path).is_ok_and(|target| std::fs::read_link(original_path).ok() == Some(target)));
    }
    // A symlink in the main checkout may lead to this very file.
    let is_same_file = dunce::canonicalize(original_path).is_ok_and(|resolved_path| resolved_path == path);
    Ok(metadata.is_file()
        && !is_same_file
        && metadata.len() == original_metadata.len()
        && metadata.len() <= fs::MAX_FILE_BYTES
        && metadata.modified().ok() == original_metadata.modified().ok()
        && fs::read_file(path)? == fs::read_file(original_path)?)
}

/// Describes the unfinished operation or the uncommitted files of `checkout`, if it has any.
pub(super) fn find_uncommitted_work(checkout: &Checkout, status: &FullStatus) -> Option<String> {
    if let Some(operation) = checkout.find_unfinished_operation() {
        return Some(format!("{operation} is in progress in it"));
    }
    let paths: Vec<_> =
        status.modified_paths.iter().chain(&status.untracked_paths).map(|path| path.display()).collect();
    (!paths.is_empty()).then(|| format!("the worktree has uncommitted files: {}", text::format_truncated_list(paths)))
}
