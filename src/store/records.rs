//! The distinct lines of a mission's three logs. A line is parsed only when its event is requested.

use std::{cell::OnceCell, collections::HashMap, ops::Range, path::Path};

use xxhash_rust::xxh3::{Xxh3DefaultBuilder, xxh3_128};

use super::log_limit::LogLimit;
use crate::{
    events::{Event, LogLine, log_format},
    project::Fingerprint,
    util::{Result, fs, map_chunks_in_parallel},
};

/// The copies of a log that a board is the union of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LogSource {
    Target,
    Checkout,
    Journal,
}

/// A copy of a log, without the prefix that it shares with the target's log.
#[derive(Debug, Default)]
pub(super) struct LogSuffix {
    /// The length of the shared prefix, which consists of complete lines.
    pub prefix_length: usize,
    pub bytes: Vec<u8>,
}

impl LogSuffix {
    /// Reads the log at `path`. A missing file is empty.
    pub fn read_file(path: &Path, target_log: &[u8], limit: LogLimit) -> Result<Self> {
        let check_file_size = |size| limit.check_size(path.display(), size);
        let (matching_length, mut bytes) =
            fs::read_after_prefix(path, target_log, check_file_size)?.unwrap_or_default();
        let prefix_length = log_format::measure_complete_lines(&target_log[..matching_length]);
        if prefix_length < matching_length {
            bytes = [&target_log[prefix_length..matching_length], &bytes].concat();
        }
        limit.check_content(path.display(), &[&target_log[..prefix_length], &bytes])?;
        Ok(Self { prefix_length, bytes })
    }
}

/// One distinct line.
pub(super) struct Record {
    /// The copy in which the line was first found, and its byte range in that copy's suffix.
    source: LogSource,
    range: Range<usize>,
    digest: u128,
    /// Indexed by [`LogSource`].
    is_in_source: [bool; 3],
    parsed_line: OnceCell<LogLine<Box<Event>>>,
}

impl Record {
    pub fn is_in(&self, source: LogSource) -> bool {
        self.is_in_source[source as usize]
    }

    /// Returns the cause if the line is damaged. An unparsed line was found valid before, here or in a checkpoint.
    pub fn get_damage(&self) -> Option<&'static str> {
        if let Some(LogLine::Damaged(cause)) = self.parsed_line.get() { Some(cause) } else { None }
    }
}

#[derive(Default)]
pub(super) struct RecordSet {
    /// The target's records first, then the others in the order in which they were added.
    pub all: Vec<Record>,
    /// Indexed by [`LogSource`].
    suffixes: [LogSuffix; 3],
    index_by_digest: HashMap<u128, usize, Xxh3DefaultBuilder>,
}

impl RecordSet {
    pub fn get_suffix(&self, source: LogSource) -> &LogSuffix {
        &self.suffixes[source as usize]
    }

    pub fn target_log(&self) -> &[u8] {
        &self.get_suffix(LogSource::Target).bytes
    }

    /// Returns all the bytes of one copy.
    pub fn build_full_log(&self, source: LogSource) -> Vec<u8> {
        let suffix = self.get_suffix(source);
        [&self.target_log()[..suffix.prefix_length], &suffix.bytes].concat()
    }

    /// Adds a copy. The target's must be added first.
    pub fn add_log(&mut self, source: LogSource, suffix: LogSuffix) {
        let is_in_prefix =
            |record: &&mut Record| record.source == LogSource::Target && record.range.end <= suffix.prefix_length;
        for record in self.all.iter_mut().take_while(is_in_prefix) {
            record.is_in_source[source as usize] = true;
        }
        self.suffixes[source as usize] = suffix;
        self.index_lines(source, 0);
    }

    /// Adds `lines` that were appended to a copy.
    pub fn extend_log(&mut self, source: LogSource, lines: &[u8]) {
        let offset = self.get_suffix(source).bytes.len();
        self.suffixes[source as usize].bytes.extend_from_slice(lines);
        self.index_lines(source, offset);
    }

    fn index_lines(&mut self, source: LogSource, offset: usize) {
        let bytes = &self.suffixes[source as usize].bytes;
        for line in log_format::split_lines(&bytes[offset..]) {
            let digest = xxh3_128(line);
            let index = *self.index_by_digest.entry(digest).or_insert(self.all.len());
            if index == self.all.len() {
                let range = bytes.subslice_range(line).expect("the line is a subslice of its log").into();
                self.all.push(Record { source, range, digest, is_in_source: [false; 3], parsed_line: OnceCell::new() });
            }
            self.all[index].is_in_source[source as usize] = true;
        }
    }

    pub fn find_record(&self, line: &[u8]) -> Option<&Record> {
        self.index_by_digest.get(&xxh3_128(line)).map(|index| &self.all[*index])
    }

    pub fn get_bytes(&self, record: &Record) -> &[u8] {
        &self.get_suffix(record.source).bytes[record.range.clone()]
    }

    pub fn get_event<'r>(&'r self, record: &'r Record) -> Option<&'r Event> {
        match record.parsed_line.get_or_init(|| LogLine::parse(self.get_bytes(record))) {
            LogLine::Event(event) => Some(event),
            _ => None,
        }
    }

    /// Iterates over the records that are not damaged.
    pub fn iter_valid(&self) -> impl Iterator<Item = &Record> {
        self.all.iter().filter(|record| record.get_damage().is_none())
    }

    /// Parses the records from `first_index` on, in parallel.
    pub fn parse_records(&self, first_index: usize) {
        let records = &self.all[first_index..];
        let lines: Vec<_> = records.iter().map(|record| self.get_bytes(record)).collect();
        let parsed_lines =
            map_chunks_in_parallel(&lines, 512, |chunk| chunk.iter().map(|line| LogLine::parse(line)).collect());
        for (record, parsed_line) in records.iter().zip(parsed_lines) {
            record.parsed_line.get_or_init(|| parsed_line);
        }
    }

    /// Frees the parsed lines, other than the damaged ones.
    pub fn free_parsed_events(&mut self) {
        for record in self.all.iter_mut().filter(|record| record.get_damage().is_none()) {
            record.parsed_line.take();
        }
    }

    /// Returns the copy in which `record` was first found, and its line number there.
    pub fn locate_record(&self, record: &Record) -> (LogSource, usize) {
        let suffix = self.get_suffix(record.source);
        let preceding = [&self.target_log()[..suffix.prefix_length], &suffix.bytes[..record.range.start]];
        let newline_count: usize = preceding.iter().map(|bytes| memchr::memchr_iter(b'\n', bytes).count()).sum();
        (record.source, newline_count + 1)
    }

    /// Fingerprints the first `record_count` records. Returns `None` if there are fewer.
    pub fn compute_fingerprint(&self, record_count: usize) -> Option<Fingerprint> {
        Some(Fingerprint::new(self.all.get(..record_count)?.iter().map(|record| record.digest).collect::<Vec<_>>()))
    }
}
