//! Edits the section between our markers in a user's file. No other byte of the file changes.

use std::ops::Range;

use crate::util::{Error, ErrorCode, Result};

fn is_toml(path: &str) -> bool {
    path.ends_with(".toml")
}

/// Returns the start and end markers for the file type of `path`.
fn get_markers(path: &str) -> [&'static str; 2] {
    if is_toml(path) {
        ["# git-kitty:hooks", "# /git-kitty:hooks"]
    } else {
        ["<!-- git-kitty:orientation -->", "<!-- /git-kitty:orientation -->"]
    }
}

pub fn wrap_in_markers(path: &str, body: &str) -> String {
    let [start_marker, end_marker] = get_markers(path);
    // Prettier separates a Markdown comment from the adjacent blocks.
    let padding = if is_toml(path) { "" } else { "\n" };
    format!("{start_marker}\n{padding}{body}{padding}{end_marker}\n")
}

pub fn has_section(path: &str, text: &str) -> Result<bool> {
    Ok(find_section(path, text, get_markers(path))?.is_some())
}

/// Returns the byte range of the section, including its markers. Fails unless the markers form one pair.
fn find_section(path: &str, text: &str, markers: [&str; 2]) -> Result<Option<Range<usize>>> {
    let mut marker_lines = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if let Some(marker) = markers.into_iter().find(|marker| line.trim().eq_ignore_ascii_case(marker)) {
            marker_lines.push((marker, offset..offset + line.len()));
        }
        offset += line.len();
    }
    let [start_marker, end_marker] = markers;
    match marker_lines.as_slice() {
        [] => Ok(None),
        [(first, first_line), (last, last_line)] if [*first, *last] == markers => {
            Ok(Some(first_line.start..last_line.end))
        }
        _ => Err(Error::new(
            ErrorCode::InvalidFile,
            format!("{path} has an unmatched or duplicate marker"),
            format!("Keep one `{start_marker}` with one `{end_marker}` below it, or remove both."),
        )),
    }
}

/// Replaces our section in `text` with `body`, or appends the section.
pub fn upsert_section(path: &str, text: &str, body: &str) -> Result<String> {
    let line_ending = if text.contains("\r\n") || text.ends_with('\r') { "\r\n" } else { "\n" };
    let section = wrap_in_markers(path, body).replace('\n', line_ending);
    let new_text = match find_section(path, text, get_markers(path))? {
        Some(range) => format!("{}{section}{}", &text[..range.start], &text[range.end..]),
        None if text.is_empty() => section,
        // Exactly one line ending is inserted, so that removing the section restores `text`.
        None => format!("{text}{line_ending}{section}"),
    };
    if is_toml(path)
        && let Err(cause) = new_text.parse::<toml::Table>()
    {
        let message = format!("{path} would not be valid TOML with a hook added: {}", cause.message());
        return Err(Error::new(ErrorCode::InvalidFile, message, "Fix the file, with each hook as a [[hooks]] table."));
    }
    Ok(new_text)
}

/// Returns `text` without our section.
pub fn remove_section(path: &str, text: &str) -> Result<String> {
    remove_marked_section(path, text, get_markers(path))
}

/// Returns `text` without the section between the start and end `markers`. Errors name `path`.
pub fn remove_marked_section(path: &str, text: &str, markers: [&str; 2]) -> Result<String> {
    let Some(range) = find_section(path, text, markers)? else { return Ok(text.into()) };
    let mut before = &text[..range.start];
    let after = &text[range.end..];
    if let Some(trimmed) = before.strip_suffix("\r\n").or(before.strip_suffix('\n'))
        && (after.is_empty() || trimmed.ends_with('\n'))
    {
        before = trimmed;
    }
    Ok(format!("{before}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upsert_is_idempotent_and_reversible_for_any_line_ending() {
        for text in ["", "a", "a\n", "a\r\n", "a\r", "a\nb\r", "\n\n"] {
            let updated = upsert_section("a.md", text, "body\n").unwrap();
            assert_eq!(upsert_section("a.md", &updated, "body\n").unwrap(), updated);
            assert_eq!(remove_section("a.md", &updated).unwrap(), text);
        }
    }
}
