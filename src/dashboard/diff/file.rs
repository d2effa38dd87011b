//! The lines and hunks of one file.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    summary::{FileSummary, FileVersion},
    words::{ChangedWords, diff_words},
};
use crate::{
    git::{LineHunk, Repo, diff_lines},
    util::{Error, ErrorCode, Result},
};

const MAX_FILE_BYTES: usize = 16 << 20;
const SUBMODULE_MODE: &str = "160000";
/// After this time, the remaining hunks of a file get no word-level changes.
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(300);
/// The number of unchanged lines around a hunk that an export has.
const EXPORTED_CONTEXT_LINE_COUNT: usize = 3;

/// The content of a file before and after the change. An absent version is empty.
pub struct FileVersions {
    pub(super) path: String,
    pub(super) old: Vec<u8>,
    pub(super) new: Vec<u8>,
    pub(super) hunks: Vec<LineHunk>,
}

#[derive(Serialize)]
pub struct FileResponse<'a> {
    /// Every line of the new version, so that the page expands context by itself. An export has null for most.
    lines: Vec<Option<Cow<'a, str>>>,
    hunks: Vec<Hunk<'a>>,
    old_lacks_final_newline: bool,
    new_lacks_final_newline: bool,
}

#[derive(Serialize)]
struct Hunk<'a> {
    new_start: usize,
    removed_lines: Vec<Cow<'a, str>>,
    added_count: usize,
    #[serde(flatten)]
    changed_words: ChangedWords,
}

impl FileVersions {
    pub fn read(repo: &Repo, file: &FileSummary) -> Result<Self> {
        let read_version = |version: Option<&FileVersion>| {
            let content = match version {
                None => Vec::new(),
                Some(FileVersion { mode, id }) if mode == SUBMODULE_MODE => format!("Subproject commit {id}\n").into(),
                Some(version) => repo.read_blob(&file.path, version.id)?,
            };
            if content.len() > MAX_FILE_BYTES {
                let message =
                    format!("{} has more than the {} MiB that the page shows", file.path, MAX_FILE_BYTES >> 20);
                return Err(Error::new(ErrorCode::LimitExceeded, message, "Read it with `git kitty diff`."));
            }
            Ok(content)
        };
        let (old, new) = (read_version(file.old.as_ref())?, read_version(file.new.as_ref())?);
        Ok(Self { path: file.path.clone(), hunks: diff_lines(&old, &new), old, new })
    }

    pub fn to_response(&self) -> FileResponse<'_> {
        let (old_lines, new_lines) = (split_lines(&self.old), split_lines(&self.new));
        let deadline = Instant::now() + WORD_DIFF_TIMEOUT;
        let build_hunk = |LineHunk { old, new }: &LineHunk| Hunk {
            new_start: new.start,
            removed_lines: old_lines[old.clone()].into(),
            added_count: new.len(),
            changed_words: diff_words(&old_lines[old.clone()], &new_lines[new.clone()], deadline),
        };
        let lacks_final_newline = |content: &[u8]| content.last().is_some_and(|byte| *byte != b'\n');
        FileResponse {
            hunks: self.hunks.iter().map(build_hunk).collect(),
            lines: new_lines.into_iter().map(Some).collect(),
            old_lacks_final_newline: lacks_final_newline(&self.old),
            new_lacks_final_newline: lacks_final_newline(&self.new),
        }
    }
}

impl FileResponse<'_> {
    /// Keeps only the lines that a patch has, so that an export publishes no other code.
    pub fn remove_distant_lines(mut self) -> Self {
        let mut kept_lines = vec![None; self.lines.len()];
        for hunk in &self.hunks {
            let end = (hunk.new_start + hunk.added_count + EXPORTED_CONTEXT_LINE_COUNT).min(self.lines.len());
            let range = hunk.new_start.saturating_sub(EXPORTED_CONTEXT_LINE_COUNT)..end;
            kept_lines[range.clone()].clone_from_slice(&self.lines[range]);
        }
        self.lines = kept_lines;
        self
    }
}

/// Splits `content` at each line feed. A carriage return stays, so that a change of line endings is visible.
pub(super) fn split_lines(content: &[u8]) -> Vec<Cow<'_, str>> {
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    lines.map(|line| String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line))).collect()
}
