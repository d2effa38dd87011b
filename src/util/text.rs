//! Decoding, sanitizing, formatting and fuzzy matching of text.

use std::{borrow::Cow, fmt::Display};

use super::{Error, ErrorCode, Result};

/// The number of items that [`format_truncated_list`] shows.
const MAX_LISTED_ITEMS: usize = 12;
/// The number of characters that [`to_excerpt`] keeps.
const MAX_EXCERPT_CHARS: usize = 300;

/// Decodes UTF-8, or UTF-16 with a byte-order mark. The mark is dropped. `file_name` is for the error message.
pub fn decode<'a>(file_name: impl Display, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let (text, _encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        let message = format!("{file_name} is not UTF-8 text");
        return Err(Error::new(ErrorCode::InvalidFile, message, "Save the file as UTF-8."));
    }
    Ok(text)
}

/// Whether `c` is a control character other than newline and tab, or a bidirectional override.
pub fn is_terminal_control(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces each [terminal control character](is_terminal_control) with U+FFFD, and CRLF with LF.
pub fn sanitize_for_terminal(text: &str) -> Cow<'_, str> {
    // A fold without an early exit is vectorized.
    let is_printable_ascii = text.bytes().fold(true, |is_printable, byte| is_printable & (b' '..=b'~').contains(&byte));
    if !is_printable_ascii && text.contains(is_terminal_control) {
        text.replace("\r\n", "\n").replace(is_terminal_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// Collapses each run of whitespace to one space, and sanitizes the result.
pub fn to_single_line(text: &str) -> String {
    sanitize_for_terminal(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Like [`to_single_line`], but a long `text` is truncated and ends in an ellipsis.
pub fn to_excerpt(text: &str) -> String {
    match text.trim().char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((index, _)) => to_single_line(&text.trim()[..index]) + "...",
        None => to_single_line(text),
    }
}

/// Formats `items` with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Formats the first few `items` with commas, followed by the count of the remaining ones.
pub fn format_truncated_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let listed = join(items.by_ref().take(MAX_LISTED_ITEMS), ", ");
    match items.count() {
        0 => listed,
        remaining_count => format!("{listed} and {remaining_count} more"),
    }
}

/// Formats a count with its noun: "1 package", "2 packages".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats an amount of US dollars: "$1.25".
pub fn format_cost(cost_usd: f64) -> String {
    format!("${cost_usd:.2}")
}

/// Finds the candidate within edit distance 1 of `input`, or 2 if `input` has at least 8 bytes.
pub fn find_closest_match<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let max_distance = if input.len() >= 8 { 2 } else { 1 };
    let input = input.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(input.len()) <= max_distance)
        .map(|candidate| (strsim::osa_distance(&input, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= max_distance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Converts a key or a keyword to lower case with underscores, for comparison.
pub fn normalize_keyword(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

/// Parses a version such as `1.2.3` or `v1.2` to its numbers, which sort in release order.
pub fn parse_version(version: &str) -> Option<Vec<u64>> {
    let numbers: Option<Vec<u64>> = version.trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect();
    numbers.filter(|numbers| numbers.len() > 1)
}
