//! Transcripts: an agent's brief, messages, tool calls and output. They stay in the clone.
//!
//! A file has one JSON object on each line: the header, then the entries.

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    events::Role,
    util::{EventId, IoContext, Result, WpCode, fs, text, time::Timestamp},
};

/// The size up to which every entry is written. After that, only the last [`TAIL_ENTRY_COUNT`] are.
const MAX_HEAD_BYTES: usize = 2 << 20;
const TAIL_ENTRY_COUNT: usize = 100;
const MAX_ENTRY_BYTES: usize = 16 << 10;

/// The origin of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// The instructions that the agent got.
    Brief,
    /// Text by the model.
    Message,
    /// A tool call.
    ToolCall,
    /// A tool call that the harness denied, and the setting that allows it.
    Denial,
    /// The output of a tool or of the process.
    Output,
    /// Text by the harness or the supervisor.
    Notice,
}

/// One step of a transcript.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptEntry {
    /// Its origin.
    pub kind: EntryKind,
    /// Its text, which may have several lines.
    pub text: String,
}

impl TranscriptEntry {
    /// Creates an entry.
    pub fn new(kind: EntryKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }
}

/// The attempt that a transcript belongs to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptHeader {
    /// The package's label; null for a planner.
    pub work_package: Option<WpCode>,
    /// The agent's role.
    pub role: Role,
    /// The runner, as `name` or `name:model`.
    pub runner: String,
    /// The number of the attempt.
    pub attempt: u32,
    /// When the agent started.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
}

/// Writes one transcript, within the size limit.
pub struct TranscriptWriter {
    file: File,
    path: PathBuf,
    written_byte_count: usize,
    tail: VecDeque<TranscriptEntry>,
    omitted_count: usize,
}

impl TranscriptWriter {
    /// Creates the transcript of a new attempt in `directory`. The names of the files sort by age.
    pub fn create(directory: &Path, header: &TranscriptHeader) -> Result<Self> {
        let path = directory.join(format!("{}.jsonl", EventId::generate()));
        let file = fs::open_for_append(&path)?;
        let mut writer = Self { file, path, written_byte_count: 0, tail: VecDeque::new(), omitted_count: 0 };
        writer.write_line(header)?;
        Ok(writer)
    }

    /// Appends `entry`, truncated if it is long.
    pub fn append_entry(&mut self, mut entry: TranscriptEntry) -> Result<()> {
        if entry.text.len() > MAX_ENTRY_BYTES {
            entry.text = format!("{}…", &entry.text[..entry.text.floor_char_boundary(MAX_ENTRY_BYTES)]);
        }
        if self.written_byte_count < MAX_HEAD_BYTES {
            return self.write_line(&entry);
        }
        if self.tail.len() == TAIL_ENTRY_COUNT {
            self.tail.pop_front();
            self.omitted_count += 1;
        }
        self.tail.push_back(entry);
        Ok(())
    }

    /// Writes the last entries of a transcript that has exceeded the limit.
    pub fn write_tail(mut self) -> Result<()> {
        if self.omitted_count > 0 {
            let notice = format!("{} omitted", text::format_count(self.omitted_count, "step"));
            self.write_line(&TranscriptEntry::new(EntryKind::Notice, notice))?;
        }
        std::mem::take(&mut self.tail).iter().try_for_each(|entry| self.write_line(entry))
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(value).unwrap_or_default() + "\n";
        self.written_byte_count += line.len();
        self.file.write_all(line.as_bytes()).with_path_context("write", &self.path)
    }
}

/// Reads one transcript, also while it is being written.
#[derive(Debug)]
pub struct TranscriptReader {
    /// The attempt.
    pub header: TranscriptHeader,
    path: PathBuf,
    offset: u64,
}

impl TranscriptReader {
    /// Returns `None` if the file has no header yet.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some((line, offset)) = read_complete_lines(path, 0)?.next() else { return Ok(None) };
        Ok(serde_json::from_slice(&line).ok().map(|header| Self { header, path: path.into(), offset }))
    }

    /// Reads the entries that were written since the previous call.
    pub fn read_new_entries(&mut self) -> Result<Vec<TranscriptEntry>> {
        let mut entries = Vec::new();
        for (line, end_offset) in read_complete_lines(&self.path, self.offset)? {
            entries.extend(serde_json::from_slice(&line).ok());
            self.offset = end_offset;
        }
        Ok(entries)
    }
}

/// Iterates over the lines from `offset` that end in a newline, each with the offset that follows it.
fn read_complete_lines(path: &Path, mut offset: u64) -> Result<impl Iterator<Item = (Vec<u8>, u64)> + use<>> {
    let mut file = File::open(path).with_path_context("read", path)?;
    file.seek(SeekFrom::Start(offset)).with_path_context("read", path)?;
    let mut reader = BufReader::new(file);
    Ok(std::iter::from_fn(move || {
        let mut line = Vec::new();
        offset += reader.read_until(b'\n', &mut line).ok()? as u64;
        line.ends_with(b"\n").then_some((line, offset))
    }))
}
