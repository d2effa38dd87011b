//! Splits frontmatter into top-level entries, and repairs those that are not valid YAML.
//!
//! No line is dropped: a line that cannot be made valid becomes a comment.

use serde_json::Value;

use crate::{
    mission::frontmatter::{self, Frontmatter},
    util::{Result, text, yaml},
};

/// A top-level key with all its lines, or lines that belong to no key.
pub struct Entry {
    /// The normalized key.
    pub key: Option<String>,
    /// Each line ends in `\n`, regardless of the file's line endings.
    pub lines: String,
}

pub fn split_entries(yaml: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in yaml.lines() {
        match (parse_key(line), entries.last_mut()) {
            (None, Some(last_entry)) => last_entry.lines.extend([line, "\n"]),
            (key, _) => entries.push(Entry { key, lines: format!("{line}\n") }),
        }
    }
    entries
}

pub fn join_entries(entries: &[Entry]) -> String {
    entries.iter().map(|entry| entry.lines.as_str()).collect()
}

/// Parses `yaml`, which may be empty. `path` is used in errors.
pub fn parse_frontmatter(path: &str, yaml: &str) -> Result<Frontmatter> {
    Ok(yaml::parse::<Option<Frontmatter>>(path, yaml)?.unwrap_or_default())
}

/// Returns a valid version of `entries`. Of duplicate keys the last one wins, as in Spec Kitty.
pub fn repair_entries(entries: &[Entry]) -> Vec<Entry> {
    let top_level_keys: Vec<_> = entries.iter().filter_map(|entry| entry.key.as_deref()).collect();
    let mut repaired = Vec::new();
    for entry in entries {
        let is_valid = parse_frontmatter("", &entry.lines)
            .is_ok_and(|frontmatter| entry.key.is_some() || frontmatter.keys.is_empty());
        let lines = if is_valid { entry.lines.clone() } else { repair_lines(&entry.lines, &top_level_keys) };
        repaired.extend(split_entries(&lines));
    }
    let mut seen_keys = Vec::new();
    for entry in repaired.iter_mut().rev().filter(|entry| entry.key.is_some()) {
        if seen_keys.contains(&entry.key) {
            *entry = Entry { key: None, lines: comment_out(&entry.lines) };
        } else {
            seen_keys.push(entry.key.clone());
        }
    }
    repaired
}

/// Keeps, reindents, quotes or comments out each of `lines`, so that the result parses.
fn repair_lines(lines: &str, top_level_keys: &[&str]) -> String {
    let mut repaired = String::new();
    for line in lines.lines() {
        let candidates = match line.trim().strip_prefix("- ") {
            Some(item) => list_item_candidates(line, item, &repaired),
            None => list_mapping_candidates(line, &repaired, top_level_keys),
        };
        let valid_line =
            candidates.into_iter().find(|candidate| parse_frontmatter("", &format!("{repaired}{candidate}\n")).is_ok());
        repaired += &valid_line.map_or_else(|| comment_out(line), |line| line + "\n");
    }
    repaired
}

/// Returns the replacements to try for `line`, which is the sequence item `item`.
fn list_item_candidates(line: &str, item: &str, preceding_lines: &str) -> Vec<String> {
    let first_item_indent = preceding_lines
        .lines()
        .filter_map(|line| line.split_once("- "))
        .map(|(prefix, _)| prefix)
        .find(|prefix| prefix.trim().is_empty());
    let indent = first_item_indent.unwrap_or(line.split('-').next().unwrap_or_default().trim_matches('\t'));
    let items = [Some(item.into()), quote_value(item), Some(Value::from(item).to_string())];
    // The unchanged line is last, because it may parse as a continuation of the previous item.
    items.into_iter().flatten().map(|item| format!("{indent}- {item}")).chain([line.into()]).collect()
}

/// Returns the replacements to try for a `line` that is not a sequence item.
fn list_mapping_candidates(line: &str, preceding_lines: &str, top_level_keys: &[&str]) -> Vec<String> {
    let content = line.trim();
    let previous_line = preceding_lines.lines().rfind(|line| !line.starts_with('#')).unwrap_or_default();
    let indent_width = previous_line.len() - previous_line.trim_start_matches([' ', '-']).len();
    let key = parse_key(content);
    // A nested `lane` must not be unindented, where it would replace the top-level one.
    let is_new_key = key.as_deref().is_some_and(|key| !top_level_keys.contains(&key));
    let mut indented_lines = Vec::new();
    // An indented first line would parse on its own, and then no later line would.
    if !previous_line.is_empty() || line == content {
        indented_lines.push(line.to_owned());
    }
    if (indent_width > 0 && key.is_some()) || is_new_key {
        indented_lines.push(format!("{:indent_width$}{content}", ""));
    }
    let mut candidates = Vec::new();
    for indented_line in indented_lines {
        let quoted_line = quote_value(&indented_line);
        candidates.push(indented_line);
        candidates.extend(quoted_line);
    }
    if is_new_key {
        candidates.push(content.into());
    }
    candidates
}

/// Returns the normalized key if `line` starts a top-level entry.
fn parse_key(line: &str) -> Option<String> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_plain = key.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !key.contains(['#', '`', '*', '(']);
    (is_plain && value.chars().next().is_none_or(char::is_whitespace)).then(|| frontmatter::normalize_key(key))
}

fn comment_out(lines: &str) -> String {
    lines.lines().map(|line| format!("# {}\n", text::sanitize_for_terminal(line))).collect()
}

/// Turns `key: value` into `key: "value"`.
fn quote_value(line: &str) -> Option<String> {
    line.split_once(": ").map(|(key, value)| format!("{key}: {}", Value::from(value.trim())))
}
