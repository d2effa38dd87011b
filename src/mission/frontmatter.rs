//! The YAML block at the start of a package file.

use std::{fmt, ops::Range};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::Value;

use crate::util::{
    Diagnostic, ErrorCode, Hint, KittyCommand, Result, text,
    yaml::{self, StringList},
};

/// Keys that would store package state, which belongs in the event log.
pub const STATE_KEYS: [&str; 6] = ["lane", "review_status", "reviewed_by", "review_feedback", "progress", "shell_pid"];

/// A Markdown document, split at the frontmatter delimiters.
#[derive(Debug)]
pub struct DocumentParts<'a> {
    /// The byte range of the YAML between the delimiters, if there is frontmatter.
    pub yaml: Option<Range<usize>>,
    /// The text after the frontmatter.
    pub body: &'a str,
}

/// Locates the frontmatter. It allows leading blank lines, and trailing spaces after a delimiter.
pub fn split_document(text: &str) -> DocumentParts<'_> {
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        (offset - line.len()..offset, line.trim_end())
    });
    if let Some((open, "---")) = lines.find(|(_, line)| !line.is_empty())
        && let Some((close, _)) = lines.find(|(_, line)| matches!(*line, "---" | "..."))
    {
        return DocumentParts { yaml: Some(open.end..close.start), body: &text[close.end..] };
    }
    DocumentParts { yaml: None, body: text }
}

/// Applies `edits` to the frontmatter in `bytes`, and preserves the rest of the file.
pub fn edit_frontmatter(file_name: &str, bytes: &[u8], edits: &[yaml::Edit<'_>]) -> Result<Vec<u8>> {
    const BOM: &str = "\u{feff}";
    let original = text::decode(file_name, bytes)?;
    let edited = match split_document(&original).yaml {
        Some(range) => {
            let edited_yaml = yaml::edit(file_name, &original[range.clone()], edits)?;
            format!("{}{edited_yaml}{}", &original[..range.start], &original[range.end..])
        }
        None => format!("---\n{}---\n{original}", yaml::edit(file_name, "", edits)?),
    };
    // The block was edited in isolation, so verify that the edit did not make a valid file invalid.
    if let Err(error) = Frontmatter::parse(file_name, &edited)
        && Frontmatter::parse(file_name, &original).is_ok()
    {
        return Err(error);
    }
    let prefix = if bytes.starts_with(BOM.as_bytes()) { BOM } else { "" };
    Ok(if edited == original { bytes.into() } else { format!("{prefix}{edited}").into() })
}

/// The unvalidated values of the known keys. Keys are case-insensitive.
#[derive(Debug, Clone, Default)]
#[expect(missing_docs, reason = "each field is named after its key")]
pub struct Frontmatter {
    pub work_package_id: Option<String>,
    pub wp_code: Option<String>,
    pub mission_id: Option<String>,
    pub title: Option<String>,
    pub dependencies: Vec<String>,
    pub owned_files: Vec<String>,
    pub owned_files_guess: Option<String>,
    pub authoritative_surface: Option<String>,
    pub execution_mode: Option<String>,
    pub subtasks: Vec<String>,
    pub requirement_refs: Vec<String>,
    pub agent_profile: Option<String>,
    pub weight: Option<String>,
    /// Every key, in its original spelling.
    pub keys: Vec<String>,
}

impl Frontmatter {
    /// The keys that are checked for typos, because a misspelled key would be ignored silently.
    pub const KEYS: [&str; 7] =
        ["title", "dependencies", "owned_files", "execution_mode", "subtasks", "requirement_refs", "agent_profile"];

    /// Parses the frontmatter in `text`; `None` if it has none.
    pub fn parse(file_name: &str, text: &str) -> Result<Option<Self>> {
        let Some(range) = split_document(text).yaml else { return Ok(None) };
        // Parsing from the start of the file keeps the line numbers in errors correct.
        Ok(Some(yaml::parse::<Option<Self>>(file_name, &text[..range.end])?.unwrap_or_default()))
    }

    /// Finds the original spelling of the normalized `key`.
    pub fn find_key_spelling(&self, key: &str) -> Option<&str> {
        self.keys.iter().map(String::as_str).find(|spelling| normalize_key(spelling) == key)
    }

    /// Returns a diagnostic for the file at `path` if it has any of [`STATE_KEYS`].
    pub fn check_state_keys(&self, path: &str) -> Option<Diagnostic> {
        let keys = self.list_state_keys().join(", ");
        if keys.is_empty() {
            return None;
        }
        let message = format!("{path} has {keys} in its frontmatter, but state is stored in the event log");
        let mut hint = Hint::from(format!("Delete {keys} from the file."));
        if self.wp_code.is_none() && self.find_key_spelling("lane").is_some() {
            hint = hint.with_action("Or, if Spec Kitty wrote the file, import its state", KittyCommand::new("upgrade"));
        }
        Some(Diagnostic::new(ErrorCode::ForbiddenChange, message, hint))
    }

    /// Lists the [`STATE_KEYS`] that it has, in their original spelling.
    pub fn list_state_keys(&self) -> Vec<&str> {
        STATE_KEYS.iter().filter_map(|key| self.find_key_spelling(key)).collect()
    }
}

/// Normalizes the case and separators of `key`, and resolves the alias `depends_on`.
pub fn normalize_key(key: &str) -> String {
    let key = text::normalize_keyword(key);
    if key == "depends_on" { "dependencies".into() } else { key }
}

/// Labels contain no commas or spaces, so the string `WP01, WP02` is parsed as a list.
fn parse_labels(StringList(items): StringList) -> Vec<String> {
    let tokens = items.iter().flat_map(|item| item.split([',', ' ', '[', ']', '"', '\'']));
    tokens.filter(|token| !token.is_empty() && !token.eq_ignore_ascii_case("none")).map(String::from).collect()
}

/// Accepts a sequence of subtasks, a mapping from id to title, or a comma-separated string.
fn parse_subtasks(value: Value) -> Vec<String> {
    let subtasks: Vec<_> = match &value {
        Value::Array(items) => items.iter().filter_map(parse_subtask).collect(),
        Value::Object(map) => map.iter().map(format_subtask_entry).collect(),
        scalar => parse_subtask(scalar).unwrap_or_default().split([',', '[', ']']).map(String::from).collect(),
    };
    subtasks.iter().map(|subtask| text::to_single_line(subtask)).filter(|subtask| !subtask.is_empty()).collect()
}

/// Accepts `T001`, `T001 title`, `T001: title`, or a mapping with an `id`.
fn parse_subtask(item: &Value) -> Option<String> {
    let format_scalar = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match item {
        Value::Object(map) => match map.get("id") {
            Some(id) => {
                let title = ["title", "description", "name"].iter().find_map(|key| map.get(*key)?.as_str());
                Some(format!("{} {}", format_scalar(id), title.unwrap_or_default()))
            }
            None => map.iter().next().map(format_subtask_entry),
        },
        Value::Null => None,
        scalar => Some(format_scalar(scalar)),
    }
}

fn format_subtask_entry((id, title): (&String, &Value)) -> String {
    format!("{id} {}", title.as_str().unwrap_or_default())
}

impl<'de> Deserialize<'de> for Frontmatter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FrontmatterVisitor;

        impl<'de> Visitor<'de> for FrontmatterVisitor {
            type Value = Frontmatter;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`key: value` lines")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Frontmatter, A::Error> {
                let mut frontmatter = Frontmatter::default();
                let next_string =
                    |map: &mut A| Ok(map.next_value::<Option<String>>()?.filter(|value| !value.trim().is_empty()));
                while let Some(key) = map.next_key::<String>()? {
                    match normalize_key(&key).as_str() {
                        "work_package_id" => frontmatter.work_package_id = next_string(&mut map)?,
                        "wp_code" => frontmatter.wp_code = next_string(&mut map)?,
                        "mission_id" => frontmatter.mission_id = next_string(&mut map)?,
                        "title" => frontmatter.title = next_string(&mut map)?,
                        "dependencies" => frontmatter.dependencies.extend(parse_labels(map.next_value()?)),
                        "owned_files" => frontmatter.owned_files.extend(map.next_value::<StringList>()?.0),
                        "owned_files_guess" => frontmatter.owned_files_guess = next_string(&mut map)?,
                        "authoritative_surface" => frontmatter.authoritative_surface = next_string(&mut map)?,
                        "execution_mode" => frontmatter.execution_mode = next_string(&mut map)?,
                        "subtasks" => frontmatter.subtasks = parse_subtasks(map.next_value()?),
                        "requirement_refs" => frontmatter.requirement_refs = parse_labels(map.next_value()?),
                        "agent_profile" => frontmatter.agent_profile = next_string(&mut map)?,
                        "weight" => frontmatter.weight = next_string(&mut map)?,
                        _ => drop(map.next_value::<IgnoredAny>()?),
                    }
                    frontmatter.keys.push(key);
                }
                Ok(frontmatter)
            }
        }

        deserializer.deserialize_map(FrontmatterVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frontmatter_is_parsed_leniently() {
        let input = "\r\n--- \r\nTitle: 1.10\r\ndepends_on: wp1, WP02\r\nowned-files: src/{a,b}\r\n\
            subtasks:\r\n- T1\r\n- T2: Two\r\n- {id: T3, title: Three}\r\nLane: done\r\n---\r\nBody";
        let frontmatter = Frontmatter::parse("f", input).unwrap().unwrap();
        assert_eq!(frontmatter.title.as_deref(), Some("1.10"));
        assert_eq!(frontmatter.dependencies, ["wp1", "WP02"]);
        assert_eq!(frontmatter.owned_files, ["src/{a,b}"]);
        assert_eq!(frontmatter.subtasks, ["T1", "T2 Two", "T3 Three"]);
        assert_eq!(frontmatter.list_state_keys(), ["Lane"]);
        assert_eq!(split_document(input).body, "Body");
    }
}
