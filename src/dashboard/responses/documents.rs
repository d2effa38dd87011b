//! The documents in a mission's directory.

use std::collections::BTreeSet;

use serde::Serialize;

use super::build_not_found_error;
use crate::{
    dashboard::markdown::render_markdown,
    git::FileKind,
    mission::{LOG_FILE, META_FILE, Mission, MissionOrigin, frontmatter},
    project::{FileSource, Project, SPECS_DIR},
    util::{Result, text},
};

const MAX_DOCUMENT_BYTES: usize = 4 << 20;

#[derive(Serialize)]
pub struct DocumentResponse {
    file: String,
    #[serde(flatten)]
    content: DocumentContent,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum DocumentContent {
    Html(String),
    Text(String),
    /// The size of a file that is binary or too large.
    ByteCount(usize),
}

/// The versions of a mission's directory. A document is read from the first one that has it.
pub struct MissionDocuments<'a> {
    mission: &'a Mission,
    /// Each source with the directory's path in it, which is empty or ends with `/`.
    sources: Vec<(FileSource<'a>, String)>,
}

impl<'a> MissionDocuments<'a> {
    pub fn new(project: &'a Project, mission: &'a Mission) -> Self {
        let directory = format!("{SPECS_DIR}/{}/", mission.slug);
        let mut sources = match &mission.origin {
            MissionOrigin::Commit { tree, .. } => vec![(FileSource::Tree(&project.repo, *tree), String::new())],
            MissionOrigin::Draft(root) => vec![(FileSource::Directory(root.clone()), directory.clone())],
        };
        if let (Some(_), Some(root)) = (mission.plan_commit(), project.repo.root()) {
            // Until the plan is finalized, the working file is the current version.
            let index = if mission.plan.packages.is_empty() { 0 } else { 1 };
            sources.insert(index, (FileSource::Directory(root.into()), directory));
        }
        Self { mission, sources }
    }

    /// Lists the paths in the mission's directory, without the state files, the packages, hidden files and symlinks.
    pub fn list_names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for (source, directory) in &self.sources {
            let mut pending_prefixes = vec![String::new()];
            while let Some(prefix) = pending_prefixes.pop() {
                for (name, kind) in source.list_names(format!("{directory}{prefix}").trim_end_matches('/'))? {
                    match kind {
                        _ if name.starts_with('.') => {}
                        FileKind::Directory => pending_prefixes.push(format!("{prefix}{name}/")),
                        FileKind::File | FileKind::Executable => drop(names.insert(format!("{prefix}{name}"))),
                        FileKind::Symlink | FileKind::Submodule => {}
                    }
                }
            }
        }
        let package_files = self.mission.plan.packages.iter().map(|package| package.file.as_str());
        for name in package_files.chain([LOG_FILE, META_FILE]) {
            names.remove(name);
        }
        Ok(names)
    }

    /// Reads the document `name`. Fails unless [`Self::list_names`] has it, so a request cannot name another file.
    pub fn read_document(&self, name: &str) -> Result<DocumentResponse> {
        let file = self.mission.file_path(name);
        if self.list_names()?.contains(name) {
            for (source, directory) in &self.sources {
                if let Some(bytes) = source.read_bytes(&format!("{directory}{name}"))? {
                    return Ok(DocumentResponse { file, content: render_content(name, &bytes) });
                }
            }
        }
        Err(build_not_found_error(&file))
    }
}

fn render_content(name: &str, bytes: &[u8]) -> DocumentContent {
    match text::decode(name, bytes).ok().filter(|text| text.len() <= MAX_DOCUMENT_BYTES && !text.contains('\0')) {
        Some(text) if is_markdown_file(name) => {
            DocumentContent::Html(render_markdown(frontmatter::split_document(&text).body))
        }
        Some(text) => DocumentContent::Text(text.into()),
        None => DocumentContent::ByteCount(bytes.len()),
    }
}

pub fn is_markdown_file(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".md")
}
