//! Expands a pattern into alternatives that have no braces, and have `**` only as a whole path component.

use std::ops::Range;

const MAX_ALTERNATIVES: usize = 256;
/// The maximum total size of one pattern's alternatives.
const MAX_EXPANDED_BYTES: usize = 32 << 10;

/// Returns the alternatives of `pattern`. An error is a predicate whose subject is the pattern.
pub(super) fn expand_alternatives(pattern: &str) -> Result<Vec<String>, &'static str> {
    let mut alternatives = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(text) = pending.pop() {
        if let Some(open_index) = text.find('{') {
            let (range, choices) = parse_brace_group(&text, open_index).ok_or("has a `{` that is not closed")?;
            let prefix = &text[..range.start];
            let suffix = &text[range.end..];
            pending.extend(choices.iter().rev().map(|choice| format!("{prefix}{choice}{suffix}")));
        } else if let Some(index) = find_embedded_globstar(&text) {
            let prefix = &text[..index];
            let suffix = text[index..].trim_start_matches('*');
            pending.extend([format!("{prefix}*/**/*{suffix}"), format!("{prefix}*{suffix}")]);
        } else {
            alternatives.push(text);
        }
        if alternatives.len() + pending.len() > MAX_ALTERNATIVES {
            return Err("has more than 256 alternatives");
        }
    }
    if alternatives.iter().map(String::len).sum::<usize>() > MAX_EXPANDED_BYTES {
        return Err("expands to more than 32 KiB");
    }
    Ok(alternatives)
}

/// Returns the byte range and top-level choices of the group at `open_index`; `None` if it is not closed.
fn parse_brace_group(text: &str, open_index: usize) -> Option<(Range<usize>, Vec<&str>)> {
    let mut depth = 0;
    let mut choice_start = open_index + 1;
    let mut choices = Vec::new();
    for (index, byte) in text.bytes().enumerate().skip(open_index) {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        if depth == 0 || (depth == 1 && byte == b',') {
            choices.push(&text[choice_start..index]);
            choice_start = index + 1;
        }
        if depth == 0 {
            return Some((open_index..index + 1, choices));
        }
    }
    None
}

/// Finds a `**` that is only part of a path component, as in `src/**.rs`.
fn find_embedded_globstar(text: &str) -> Option<usize> {
    text.match_indices("**").map(|(index, _)| index).find(|&index| {
        let starts_component = index == 0 || text[..index].ends_with('/');
        let ends_component = matches!(text.as_bytes().get(index + 2), None | Some(b'/'));
        !(starts_component && ends_component)
    })
}
