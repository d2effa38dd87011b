//! A log as a set of lines: splitting, parsing, merging and comparison.

use std::{
    borrow::Cow,
    cell::LazyCell,
    collections::{HashMap, HashSet},
};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use super::{Event, wire_format::deserialize_lenient_timestamp};
use crate::{
    mission::Graph,
    util::{map_chunks_in_parallel, text, time::Timestamp},
};

/// The size limit of one line.
pub const MAX_LINE_BYTES: usize = 16 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Converts a UTF-16 log to UTF-8. Invalid bytes are preserved, and make their line a damaged one.
pub fn decode_log(bytes: &[u8]) -> Cow<'_, [u8]> {
    match text::decode("", bytes) {
        Ok(Cow::Owned(text)) => text.into_bytes().into(),
        _ => bytes.into(),
    }
}

/// Like [`decode_log`], without copying a log that is UTF-8 already.
pub fn decode_owned_log(bytes: Vec<u8>) -> Vec<u8> {
    if let Cow::Owned(decoded) = decode_log(&bytes) { decoded } else { bytes }
}

/// Returns the length of `bytes` up to and including the last newline.
pub fn measure_complete_lines(bytes: &[u8]) -> usize {
    memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1)
}

/// Appends `lines` to `log`, after completing an unterminated last line.
pub fn append_lines(log: &mut Vec<u8>, lines: &[u8]) {
    if !lines.is_empty() && log.last().is_some_and(|last| *last != b'\n') {
        log.push(b'\n');
    }
    log.extend_from_slice(lines);
}

fn trim_line(mut line: &[u8]) -> &[u8] {
    while let Some(rest) = line.trim_ascii().strip_prefix(BYTE_ORDER_MARK) {
        line = rest;
    }
    line.trim_ascii()
}

/// Splits a decoded log into its trimmed, non-blank lines, each with its line number.
pub fn split_numbered_lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let lines = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).map(move |end| {
        let line = &bytes[start..end];
        start = end + 1;
        trim_line(line)
    });
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// Splits a decoded log into its trimmed, non-blank lines.
pub fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    split_numbered_lines(bytes).map(|(_, line)| line)
}

/// A parsed line of a log.
#[derive(Debug)]
pub enum LogLine<T = Event> {
    /// A JSON object with an `event_id`.
    Event(T),
    /// Any other JSON object. It is preserved and not interpreted.
    Foreign,
    /// Anything else, with the cause.
    Damaged(&'static str),
}

impl<'a, T: Deserialize<'a>> LogLine<T> {
    /// Parses a line from [`split_lines`].
    pub fn parse(line: &'a [u8]) -> Self {
        if line.len() > MAX_LINE_BYTES {
            return Self::Damaged("is longer than the limit of 16 MiB");
        }
        let Ok(text) = str::from_utf8(line) else { return Self::Damaged("is not UTF-8 text") };
        if !text.starts_with('{') {
            return Self::Damaged("is not a JSON object");
        }
        match serde_json::from_str(text) {
            Ok(event) => Self::Event(event),
            Err(_) if serde_json::from_str::<IgnoredAny>(text).is_ok() => Self::Foreign,
            Err(_) => Self::Damaged("is truncated or is not JSON"),
        }
    }

    /// Returns the event, if the line is one.
    pub fn into_event(self) -> Option<T> {
        match self {
            Self::Event(event) => Some(event),
            _ => None,
        }
    }
}

/// Whether `line` is not a JSON object.
pub fn is_damaged_line(line: &[u8]) -> bool {
    matches!(LogLine::<IgnoredAny>::parse(line), LogLine::Damaged(_))
}

/// The keys that determine an event's position in a merged log.
#[derive(Deserialize)]
struct OrderingKeys<'a> {
    #[serde(borrow)]
    event_id: Cow<'a, str>,
    #[serde(default, borrow)]
    parents: Option<Vec<&'a str>>,
    #[serde(default, alias = "timestamp", deserialize_with = "deserialize_lenient_timestamp")]
    at: Option<Timestamp>,
}

struct SortableLine<'a> {
    /// `None` if the line is not an event.
    keys: Option<OrderingKeys<'a>>,
    bytes: &'a [u8],
}

impl<'a> SortableLine<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { keys: LogLine::parse(bytes).into_event(), bytes }
    }

    fn sort_key(&self) -> impl Ord {
        (self.keys.is_none(), self.keys.as_ref().map(|keys| (keys.at, &*keys.event_id)), self.bytes)
    }
}

fn parse_payload(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).ok()
}

/// Whether two lines have equal JSON values, whatever their key order and whitespace.
pub fn has_same_payload(first_line: &[u8], second_line: &[u8]) -> bool {
    first_line == second_line
        || parse_payload(first_line).is_some_and(|payload| Some(payload) == parse_payload(second_line))
}

/// Returns the union of decoded `logs`, with each event after its parents.
///
/// Ties are broken by timestamp, id and bytes, so the result depends only on the set of lines. Lines that are not
/// events come last. Only duplicates are dropped: two different payloads with one id are both kept.
pub fn merge_logs(logs: &[&[u8]]) -> Vec<u8> {
    let mut seen_lines = HashSet::with_hasher(Xxh3DefaultBuilder);
    let distinct_lines: Vec<_> =
        logs.iter().flat_map(|log| split_lines(log)).filter(|line| seen_lines.insert(*line)).collect();
    let mut lines =
        map_chunks_in_parallel(&distinct_lines, 4_096, |chunk| chunk.iter().copied().map(SortableLine::new).collect());
    lines.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));

    let mut first_index_by_id = HashMap::with_capacity(lines.len());
    let mut is_duplicate = vec![false; lines.len()];
    let mut payloads_by_id: HashMap<&str, HashSet<Value>> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(keys) = &line.keys else { continue };
        let first_index = *first_index_by_id.entry(&*keys.event_id).or_insert(index);
        if first_index != index {
            let payloads = payloads_by_id
                .entry(&keys.event_id)
                .or_insert_with(|| parse_payload(lines[first_index].bytes).into_iter().collect());
            is_duplicate[index] = parse_payload(line.bytes).is_some_and(|payload| !payloads.insert(payload));
        }
    }

    let parent_indexes = lines.iter().map(|line| {
        let parents = line.keys.iter().flat_map(|keys| &keys.parents).flatten();
        parents.filter_map(|parent| first_index_by_id.get(parent).copied()).collect()
    });
    let mut merged_log = Vec::with_capacity(lines.iter().map(|line| line.bytes.len() + 1).sum());
    for index in Graph(parent_indexes.collect()).topological_order() {
        if !is_duplicate[index] {
            merged_log.extend_from_slice(lines[index].bytes);
            merged_log.push(b'\n');
        }
    }
    merged_log
}

/// Lists the lines of `old_log` that `new_log` lacks: events by id, and other objects by line number.
///
/// Damaged lines are not listed, because `doctor --fix` removes them.
pub fn find_lost_events(old_log: &[u8], new_log: &[u8]) -> Vec<String> {
    let old_log = decode_log(old_log);
    let new_log = decode_log(new_log);
    if new_log.starts_with(&old_log) && old_log.ends_with(b"\n") {
        return Vec::new();
    }
    let new_lines: HashSet<_> = split_lines(&new_log).collect();
    let new_payloads = LazyCell::new(|| new_lines.iter().copied().filter_map(parse_payload).collect::<HashSet<_>>());
    let mut lost_events = Vec::new();
    for (line_number, line) in split_numbered_lines(&old_log).filter(|(_, line)| !new_lines.contains(line)) {
        match LogLine::<OrderingKeys<'_>>::parse(line) {
            LogLine::Event(_) if parse_payload(line).is_some_and(|payload| new_payloads.contains(&payload)) => {}
            LogLine::Event(keys) => lost_events.push(keys.event_id.into_owned()),
            LogLine::Foreign => lost_events.push(format!("line {line_number}")),
            LogLine::Damaged(_) => {}
        }
    }
    lost_events
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn generate_log() -> impl Strategy<Value = Vec<u8>> {
        let event = (0..12, prop::collection::vec(0..12, 0..3), 0..3, prop::sample::select(&["", " "][..])).prop_map(
            |(id, parents, hour, space)| {
                let parents: Vec<_> = parents.iter().map(|parent| format!("e{parent}")).collect();
                format!(r#"{{"event_id":{space}"e{id}","parents":{parents:?},"at":"2027-01-01T0{hour}:00:00Z"}}"#)
            },
        );
        let other = prop::sample::select(&[r#"{"by":"hand"}"#, r#"{"event_id":"e1","to"#, "", "<<<<<<< ours\r"][..]);
        prop::collection::vec(prop_oneof![4 => event, 1 => other.prop_map(String::from)], 0..12)
            .prop_map(|lines| lines.join("\n").into())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn merge_is_commutative_associative_idempotent_and_lossless(
            a in generate_log(), b in generate_log(), c in generate_log()
        ) {
            let merged = merge_logs(&[&a, &b]);
            prop_assert_eq!(&merged, &merge_logs(&[&b, &a]));
            prop_assert_eq!(merge_logs(&[&merged, &c]), merge_logs(&[&a, &merge_logs(&[&b, &c])]));
            prop_assert_eq!(&merged, &merge_logs(&[&merged, &merged]));
            prop_assert!(find_lost_events(&a, &merged).is_empty() && find_lost_events(&b, &merged).is_empty());
            for line in split_lines(&a).filter(|line| SortableLine::new(line).keys.is_none()) {
                prop_assert!(split_lines(&merged).any(|merged_line| merged_line == line));
            }
        }
    }

    #[test]
    fn parent_precedes_child_regardless_of_timestamps() {
        let parent = r#"{"event_id":"z","parents":[],"at":"2027-01-02T00:00:00Z"}"#;
        let child = r#"{"event_id":"a","parents":["z"],"at":"2027-01-01T00:00:00Z"}"#;
        assert_eq!(merge_logs(&[child.as_bytes(), parent.as_bytes()]), format!("{parent}\n{child}\n").as_bytes());
        assert_eq!(find_lost_events(format!("{parent}\n{child}\n").as_bytes(), child.as_bytes()), ["z"]);
    }

    #[test]
    fn byte_order_marks_are_stripped_from_lines() {
        assert_eq!(merge_logs(&["\u{feff}\u{feff}{}\n \u{feff}{}".as_bytes()]), b"{}\n");
    }
}
