//! Edits a package's frontmatter entry by entry, which preserves its formatting and also works on invalid YAML.

use serde_json::Value;

use super::frontmatter_repair::{Entry, join_entries, parse_frontmatter, repair_entries, split_entries};
use crate::{
    mission::frontmatter::{self, DocumentParts, Frontmatter},
    util::{Error, ErrorCode, Result, text, yaml},
};

/// The keys that distinguish frontmatter from text between two horizontal rules.
const IDENTIFYING_KEYS: [&str; 5] = ["work_package_id", "title", "lane", "subtasks", "dependencies"];
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A package file, split into frontmatter entries and a body.
pub struct FrontmatterEditor {
    entries: Vec<Entry>,
    /// The unchanged text after the frontmatter.
    pub body: String,
    /// The frontmatter before any edit.
    pub original: Frontmatter,
    /// Whether the frontmatter was absent, duplicated or invalid.
    pub is_repaired: bool,
    has_byte_order_mark: bool,
    has_crlf: bool,
}

impl FrontmatterEditor {
    /// Parses `bytes` and repairs the frontmatter if necessary. `path` is used in errors.
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self> {
        let content = text::decode(path, bytes)?;
        let mut body = &*content;
        let mut entries = Vec::new();
        let mut block_count = 0;
        while let DocumentParts { yaml: Some(range), body: remainder } = frontmatter::split_document(body)
            && let Some(block_entries) = parse_block(path, &body[range], block_count == 0)?
        {
            // Spec Kitty put a new block above one that it could not parse, so the upper block is newer.
            entries.splice(..0, block_entries);
            body = remainder;
            block_count += 1;
        }
        let parsed = parse_frontmatter(path, &join_entries(&entries));
        let is_repaired = block_count != 1 || parsed.is_err();
        let original = if is_repaired {
            entries = repair_entries(&entries);
            parse_frontmatter(path, &join_entries(&entries))?
        } else {
            parsed?
        };
        Ok(Self {
            entries,
            body: body.into(),
            original,
            is_repaired,
            has_byte_order_mark: bytes.starts_with(BYTE_ORDER_MARK.as_bytes()),
            has_crlf: content.lines().next().is_some_and(|first_line| content[first_line.len()..].starts_with('\r')),
        })
    }

    /// Returns the value of `key`. A value that does not parse on its own, such as an alias, is returned as text.
    pub fn get(&self, key: &str) -> Option<Value> {
        let lines = &self.entries.iter().find(|entry| entry.key.as_deref() == Some(key))?.lines;
        match yaml::parse("", lines) {
            Ok(Value::Object(map)) => map.into_values().next(),
            _ => Some(lines.split_once(':')?.1.trim().into()),
        }
    }

    /// Removes `key` and returns its value. The comments and blank lines after it are preserved.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let value = self.get(key)?;
        self.replace_entry(key, None);
        Some(value)
    }

    /// Replaces the value of `key`, or appends the key.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.replace_entry(key, Some(yaml::render_entry(key, &value.into(), 0)));
    }

    fn replace_entry(&mut self, key: &str, lines: Option<String>) {
        let new_key = lines.is_some().then(|| key.to_owned());
        let lines = lines.unwrap_or_default();
        match self.entries.iter_mut().find(|entry| entry.key.as_deref() == Some(key)) {
            Some(entry) => {
                entry.lines.replace_range(..yaml::measure_entry(&entry.lines, 0), &lines);
                entry.key = new_key;
            }
            None => self.entries.push(Entry { key: new_key, lines }),
        }
    }

    /// Renders the whole file. It is parsed again first, so that no edit can make the package unreadable.
    pub fn render(&self, path: &str) -> Result<Vec<u8>> {
        let mut yaml = join_entries(&self.entries);
        let edited = match parse_frontmatter(path, &yaml) {
            Ok(edited) => edited,
            Err(_) => {
                yaml = join_entries(&repair_entries(&self.entries));
                parse_frontmatter(path, &yaml)?
            }
        };
        if edited.dependencies != self.original.dependencies || edited.subtasks != self.original.subtasks {
            let message = format!("editing the frontmatter of {path} would change its dependencies or subtasks");
            let hint = "Write its frontmatter as plain `key: value` lines.";
            return Err(Error::new(ErrorCode::InvalidFile, message, hint));
        }
        let mut block = format!("---\n{yaml}---\n");
        if self.has_crlf {
            block = block.replace('\n', "\r\n");
        }
        let prefix = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        Ok(format!("{prefix}{block}{}", self.body).into())
    }
}

/// Splits the text between two `---` lines into entries. Returns `None` if it is not frontmatter.
fn parse_block(path: &str, block: &str, is_first: bool) -> Result<Option<Vec<Entry>>> {
    let entries = split_entries(block);
    let has_identifying_key =
        entries.iter().filter_map(|entry| entry.key.as_deref()).any(|key| IDENTIFYING_KEYS.contains(&key));
    let is_frontmatter = has_identifying_key || (is_first && parse_frontmatter(path, block).is_ok());
    if !is_frontmatter {
        return Ok(None);
    }
    if entries.iter().all(|entry| entry.key.is_none()) && block.trim_start().starts_with('{') {
        // A flow mapping cannot be edited line by line, so it is converted to block style.
        let mapping: Value = yaml::parse(path, block)?;
        return Ok(Some(split_entries(&serde_saphyr::to_string(&mapping).unwrap_or_default())));
    }
    Ok(Some(entries))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repair_preserves_the_values_of_invalid_frontmatter() {
        for input in [
            "---\n\ttitle: 'Fix: this'\nlane: doing\n subtasks: [T1, T2]\nhistory:\n- at: 1\n=======\n lane: planned\n---\nText",
            "---\ntitle: Fix: this\nsubtasks:\n  - T1\n - T2\nlane: doing\n---\nText",
            "---\ntitle: 'Fix: this'\nsubtasks:\n- T1\nstray words\n- T2\nphase: \"1\"\n  lane: doing\n---\nText",
            "---\nlane: doing\n---\n\n---\ntitle: 'Fix: this'\nsubtasks: [T1, T2]\nlane: planned\n---\nText",
        ] {
            let editor = FrontmatterEditor::parse("f", input.as_bytes()).unwrap();
            assert!(editor.is_repaired && editor.body == "Text", "{input}");
            assert_eq!(editor.original.title.as_deref(), Some("Fix: this"), "{input}");
            assert_eq!(editor.original.subtasks, ["T1", "T2"], "{input}");
            assert_eq!(editor.get("lane").unwrap(), "doing", "{input}");
        }
    }

    #[test]
    fn text_between_horizontal_rules_is_not_frontmatter() {
        let editor = FrontmatterEditor::parse("f", b"---\ntitle: A\n---\n---\nNote: read this\n---\n").unwrap();
        assert_eq!(editor.body, "---\nNote: read this\n---\n");
    }
}
