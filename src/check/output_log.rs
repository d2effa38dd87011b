//! The log of a check's output. Of a long output, it keeps the start and the end.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::util::{IoContext, Result, fs, redact_credentials, text};

/// The size limit of the start of a log, and of its end.
const MAX_PART_BYTES: usize = 1 << 20;
const MAX_TAIL_LINES: usize = 40;
const MAX_TAIL_BYTES: usize = 4_000;

/// A log that is being written. Its start is written at once, so that it can be followed.
pub(super) struct OutputLog {
    path: PathBuf,
    file: File,
    total_bytes: usize,
    /// The latest output after the first [`MAX_PART_BYTES`].
    end: VecDeque<u8>,
    write_result: io::Result<()>,
}

impl OutputLog {
    pub fn create(path: PathBuf) -> Result<Self> {
        Ok(Self { file: fs::open_for_append(&path)?, path, total_bytes: 0, end: VecDeque::new(), write_result: Ok(()) })
    }

    /// Appends `bytes`. [`Self::finish`] reports a write error.
    pub fn append(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(MAX_PART_BYTES.saturating_sub(self.total_bytes).min(bytes.len()));
        self.total_bytes = self.total_bytes.saturating_add(bytes.len());
        if self.write_result.is_ok() {
            self.write_result = self.file.write_all(start);
        }
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(MAX_PART_BYTES));
    }

    /// Writes the end of the output, and returns the log's path.
    pub fn finish(mut self) -> Result<PathBuf> {
        let omitted_bytes = self.total_bytes.saturating_sub(2 * MAX_PART_BYTES);
        let mut bytes = Vec::new();
        if omitted_bytes > 0 {
            bytes.extend(format!("\n[{omitted_bytes} bytes omitted]\n").into_bytes());
        }
        bytes.extend(self.end);
        self.write_result.and_then(|()| self.file.write_all(&bytes)).with_path_context("write", &self.path)?;
        Ok(self.path)
    }
}

/// Reads the last lines of the log at `path`, without terminal escapes or the credentials of URLs.
///
/// The result has at most 40 lines and about 4,000 bytes. It is empty if the log has been deleted.
pub fn read_log_tail(path: &Path) -> Result<String> {
    let bytes = fs::read_file(path)?.unwrap_or_default();
    let raw_text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(4 * MAX_TAIL_BYTES)..]);
    let plain_text: String = anstream::adapter::strip_str(&raw_text).collect();
    let plain_text = redact_credentials(plain_text.trim_end());
    let start = plain_text.ceil_char_boundary(plain_text.len().saturating_sub(MAX_TAIL_BYTES));
    let lines: Vec<_> = plain_text[start..].lines().map(text::sanitize_for_terminal).collect();
    Ok(lines[lines.len().saturating_sub(MAX_TAIL_LINES)..].join("\n"))
}
