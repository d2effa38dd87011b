//! The words that differ between the removed and the added lines of a hunk.

use std::{borrow::Cow, time::Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag};

const MAX_HUNK_BYTES: usize = 32 << 10;
/// A line that keeps less than this fraction of its text is a new line, and marks would only be noise.
const MIN_UNCHANGED_FRACTION: f64 = 0.35;

/// The start and end of each changed part of a line, in UTF-16 code units as JavaScript counts them.
type LineRanges = Vec<[usize; 2]>;

/// The changed parts of each line. Both are empty if the lines were not compared.
#[derive(Default, Serialize)]
pub struct ChangedWords {
    removed_words: Vec<LineRanges>,
    added_words: Vec<LineRanges>,
}

pub fn diff_words(old_lines: &[Cow<'_, str>], new_lines: &[Cow<'_, str>], deadline: Instant) -> ChangedWords {
    let byte_count: usize = old_lines.iter().chain(new_lines).map(|line| line.len()).sum();
    if old_lines.is_empty() || new_lines.is_empty() || byte_count > MAX_HUNK_BYTES || Instant::now() > deadline {
        return ChangedWords::default();
    }
    let (old_words, new_words) = (split_words(old_lines), split_words(new_lines));
    let mut is_removed = vec![false; old_words.len()];
    let mut is_added = vec![false; new_words.len()];
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, Some(deadline)) {
        if operation.tag() != DiffTag::Equal {
            is_removed[operation.old_range()].fill(true);
            is_added[operation.new_range()].fill(true);
        }
    }
    ChangedWords {
        removed_words: collect_ranges(&old_words, &is_removed),
        added_words: collect_ranges(&new_words, &is_added),
    }
}

/// Splits `lines` into identifiers and single other characters. Each line ends with `"\n"`.
fn split_words<'a>(lines: &'a [Cow<'_, str>]) -> Vec<&'a str> {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let mut words = Vec::new();
    for line in lines {
        let mut word_start = 0;
        for (index, separator) in line.match_indices(is_separator) {
            words.extend([&line[word_start..index], separator]);
            word_start = index + separator.len();
        }
        words.extend([&line[word_start..], "\n"]);
    }
    words.retain(|word| !word.is_empty());
    words
}

fn collect_ranges(words: &[&str], is_changed: &[bool]) -> Vec<LineRanges> {
    let flagged_words: Vec<_> = words.iter().copied().zip(is_changed.iter().copied()).collect();
    flagged_words
        .split_inclusive(|(word, _)| *word == "\n")
        .map(|line| collect_line_ranges(&line[..line.len() - 1]))
        .collect()
}

fn collect_line_ranges(words: &[(&str, bool)]) -> LineRanges {
    let mut ranges = LineRanges::new();
    let mut offset = 0;
    let (mut unchanged_length, mut total_length) = (0, 0);
    for &(word, is_changed) in words {
        let end = offset + word.encode_utf16().count();
        let visible_length = word.trim().len();
        total_length += visible_length;
        match ranges.last_mut() {
            _ if !is_changed => unchanged_length += visible_length,
            // One unchanged character, usually a space, does not interrupt a range.
            Some([_, previous_end]) if *previous_end + 1 >= offset => *previous_end = end,
            _ => ranges.push([offset, end]),
        }
        offset = end;
    }
    if (unchanged_length as f64) < MIN_UNCHANGED_FRACTION * total_length as f64 { LineRanges::new() } else { ranges }
}
