//! Finds the candidate files of a doctrine directory.

use std::{
    collections::{HashSet, VecDeque},
    path::{Component, Path},
};

use super::{DoctrineKind, DoctrineLayer, files::LayeredFiles};
use crate::{
    git::FileKind,
    project::{FileSource, Project},
    util::{Diagnostic, fs},
};

/// The maximum depth of subdirectories that a scan enters.
const MAX_DEPTH: usize = 8;

pub(super) struct DoctrineDirectory<'r> {
    pub layer: DoctrineLayer,
    pub files: LayeredFiles<'r>,
    /// The directory's path in `files`.
    pub path: String,
    /// Precedes a path in `files` when a diagnostic shows it.
    pub display_prefix: String,
}

/// A file that may contain doctrine.
#[derive(Hash)]
pub(super) struct ScannedFile {
    /// The index of the file's source in [`LayeredFiles::sources`].
    pub source_index: usize,
    pub path: String,
    pub bytes: Vec<u8>,
}

impl<'r> DoctrineDirectory<'r> {
    pub fn for_project(files: &LayeredFiles<'r>, path: &str) -> Self {
        Self { layer: DoctrineLayer::Project, files: files.clone(), path: path.into(), display_prefix: String::new() }
    }

    /// An organisation directory. `path` may be outside the repository.
    pub fn for_organisation(project: &Project, files: &LayeredFiles<'r>, path: &str) -> Self {
        let path = path.replace('\\', "/");
        let path = path.trim_start_matches("./").trim_end_matches('/');
        let expanded_path = path.strip_prefix("~/").and_then(|suffix| Some(std::env::home_dir()?.join(suffix)));
        if expanded_path.is_none() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            return Self { layer: DoctrineLayer::Org, ..Self::for_project(files, path) };
        }
        let root = expanded_path.unwrap_or_else(|| project.main_worktree_root().join(path));
        Self {
            layer: DoctrineLayer::Org,
            files: LayeredFiles::from_source(FileSource::Directory(root)),
            path: String::new(),
            display_prefix: format!("{path}/"),
        }
    }

    /// Reads the YAML files, and in the project layer the Markdown files too.
    ///
    /// At the top of an organisation directory, only `drg` and the directories named after a kind are entered.
    pub fn scan_files(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<ScannedFile> {
        let is_project_layer = self.layer == DoctrineLayer::Project;
        let mut scanned_files = Vec::new();
        let mut visited_paths = HashSet::new();
        for (source_index, source) in self.files.sources.iter().enumerate() {
            let mut queue = VecDeque::from([(self.path.clone(), 0)]);
            while let Some((directory, depth)) = queue.pop_front() {
                let entries = source.list_entries(&directory).unwrap_or_else(|error| {
                    diagnostics.push(error.into());
                    Vec::new()
                });
                for entry in entries.into_iter().filter(|entry| !entry.name.starts_with('.')) {
                    let name = &entry.name;
                    let path = if directory.is_empty() { name.clone() } else { format!("{directory}/{name}") };
                    let should_enter =
                        is_project_layer || depth > 0 || name == "drg" || DoctrineKind::from_name(name).is_some();
                    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
                    let should_read = matches!(&*extension, "yaml" | "yml") || (is_project_layer && extension == "md");
                    match entry.kind {
                        FileKind::Directory if should_enter && depth < MAX_DEPTH => queue.push_back((path, depth + 1)),
                        FileKind::Symlink if (should_enter || should_read) && visited_paths.insert(path.clone()) => {
                            diagnostics.push(fs::build_symlink_error(format!("{}{path}", self.display_prefix)).into());
                        }
                        FileKind::File | FileKind::Executable if should_read && visited_paths.insert(path.clone()) => {
                            match source.read_entry(&directory, &entry) {
                                Ok(bytes) => scanned_files.push(ScannedFile { source_index, path, bytes }),
                                Err(error) => diagnostics.push(error.into()),
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
        scanned_files
    }
}
