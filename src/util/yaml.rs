//! Parsing YAML with resource limits, and editing it while preserving its formatting.

use std::fmt::{self, Display};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, SeqAccess, Visitor},
};
use serde_json::Value;
use yaml_edit::{Mapping, YamlFile};

use super::{Error, ErrorCode, Result};

/// The maximum size of a YAML document or frontmatter block.
pub const MAX_BYTES: usize = 1 << 20;

/// Parses `text`, which starts at line 1 of the file `file_name`.
///
/// `057` and `no` are strings, even in an untyped value. Nesting depth and alias expansion are limited.
pub fn parse<T: DeserializeOwned>(file_name: impl Display, text: &str) -> Result<T> {
    if text.len() > MAX_BYTES {
        let message = format!("{file_name}: the YAML has {} bytes, and the limit is 1 MiB", text.len());
        return Err(Error::new(ErrorCode::LimitExceeded, message, "Move long text out of the YAML."));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! { max_depth: 32, max_aliases: 1_000 },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 100_000 },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|cause| {
        let line_number = cause.location().map_or(0, |location| location.line() as usize);
        let line = text.lines().nth(line_number.saturating_sub(1)).unwrap_or_default();
        let hint = if line.split([' ', '[', ',']).any(|token| token.starts_with('*')) {
            "YAML reads a leading `*` as an alias. Put the pattern in quotes: \"**/*.rs\""
        } else if text.contains(":\u{a0}") || line.contains('\u{a0}') {
            "The file has no-break spaces, as text copied from a web page does. Replace them with plain spaces."
        } else if line.starts_with('\t') {
            "Indent with spaces: YAML does not allow tabs."
        } else if line.contains('"') && line.contains('\\') {
            "In double quotes a backslash starts an escape. Write paths with `/`."
        } else {
            "Fix the YAML syntax. A string that contains `: ` or starts with a symbol needs quotes."
        };
        let location = if line_number > 0 { format!("{file_name}:{line_number}") } else { file_name.to_string() };
        Error::new(ErrorCode::InvalidFile, format!("{location}: {cause}"), hint)
    })
}

/// A list of strings, written as a sequence, a single string or null.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StringList(pub Vec<String>);

impl<'de> Deserialize<'de> for StringList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct StringListVisitor;

        impl<'de> Visitor<'de> for StringListVisitor {
            type Value = StringList;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of strings")
            }

            fn visit_unit<E: de::Error>(self) -> Result<StringList, E> {
                Ok(StringList::default())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<StringList, E> {
                Ok(StringList(if matches!(text.trim(), "" | "[]") { vec![] } else { vec![text.into()] }))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<StringList, A::Error> {
                let mut list = Vec::new();
                while let Some(item) = items.next_element::<Option<String>>()? {
                    list.extend(item);
                }
                Ok(StringList(list))
            }
        }

        deserializer.deserialize_any(StringListVisitor)
    }
}

/// One edit of a document: a key path, and the new value or `None` to remove the key.
pub type Edit<'a> = (&'a [&'a str], Option<Value>);

/// Applies `edits` to `text`, preserving its comments, key order, quoting and line endings.
///
/// The result is parsed again and compared with the expected value, so an edit cannot change any other key.
pub fn edit(file_name: impl Display, text: &str, edits: &[Edit<'_>]) -> Result<String> {
    let parse_document =
        |text: &str| parse::<Option<Value>>(&file_name, text).map(|value| value.unwrap_or(serde_json::json!({})));
    let mut expected = parse_document(text)?;
    let mut edited_text = text.replace("\r\n", "\n");
    if !edited_text.is_empty() && !edited_text.ends_with('\n') {
        edited_text.push('\n');
    }
    let mut is_changed = false;
    let mut last_top_level_entry: Option<String> = None;
    for (keys, value) in edits {
        if keys.iter().try_fold(&expected, |node, key| node.get(key)) == value.as_ref() {
            continue;
        }
        is_changed = true;
        let top_level_entry = match (keys, value) {
            ([key], Some(value)) => Some(render_entry(key, value, 0)),
            _ => None,
        };
        // Fast path without a syntax tree: a new key is appended after the last entry.
        if let Some(entry) = &top_level_entry
            && expected.get(keys[0]).is_none()
            && (last_top_level_entry.is_some_and(|last_entry| edited_text.ends_with(&last_entry))
                || is_plain_block_mapping(&edited_text))
        {
            edited_text += entry;
        } else {
            // The comparison below reports a failed edit.
            edited_text = edit_text(&edited_text, &expected, keys, value.as_ref()).unwrap_or_default();
        }
        last_top_level_entry = top_level_entry.map(|entry| format!("\n{entry}"));
        edit_value(&mut expected, keys, value.clone());
    }
    if !is_changed {
        return Ok(text.into());
    }
    if !parse_document(&edited_text).is_ok_and(|actual| actual == expected) {
        let keys = super::text::join(edits.iter().map(|(keys, _)| keys.join(".")), ", ");
        let message = format!("cannot edit {keys} in {file_name}: the file uses unsupported YAML syntax");
        return Err(Error::new(ErrorCode::InvalidFile, message, "Write it as plain `key: value` lines and try again."));
    }
    Ok(if text.contains("\r\n") { edited_text.replace('\n', "\r\n") } else { edited_text })
}

/// Whether `text` has only unindented keys and list items, and so ends with its last entry.
fn is_plain_block_mapping(text: &str) -> bool {
    let starts_with_key = |line: &str| line.starts_with(|first: char| first.is_ascii_alphabetic());
    starts_with_key(text) && text.lines().all(|line| starts_with_key(line) || line.trim_start().starts_with("- "))
}

fn edit_value(node: &mut Value, keys: &[&str], value: Option<Value>) {
    let [key, nested_keys @ ..] = keys else { return };
    if !node.is_object() {
        *node = serde_json::json!({});
    }
    match (nested_keys, value, node.as_object_mut()) {
        ([], None, Some(map)) => drop(map.shift_remove(*key)),
        ([], Some(value), _) => node[*key] = value,
        (_, value, _) => edit_value(&mut node[*key], nested_keys, value),
    }
}

/// Locates the entry in the syntax tree, then replaces whole lines, which preserves all other bytes.
fn edit_text(text: &str, current: &Value, keys: &[&str], value: Option<&Value>) -> Option<String> {
    let file: YamlFile = text.parse().ok()?;
    let mut mapping: Option<Mapping> = file.documents().next().and_then(|document| document.as_mapping());
    let mut node = current;
    let mut depth = 0;
    while let Some(child) = mapping.as_ref().and_then(|parent| parent.get_mapping(keys[depth]))
        && depth + 1 < keys.len()
        && !child.is_flow_style()
    {
        mapping = Some(child);
        node = &node[keys[depth]];
        depth += 1;
    }
    let mut edited_node = node.clone();
    edit_value(&mut edited_node, &keys[depth..], value.cloned());

    let key = keys[depth];
    let existing_entry = mapping.as_ref().and_then(|mapping| mapping.find_entry_by_key(key));
    let anchor_entry = existing_entry.clone().or_else(|| mapping.as_ref()?.entries().last());
    let (range, indent) = match anchor_entry {
        Some(entry) => {
            let key_start = entry.key_node()?.as_scalar()?.byte_range().start as usize;
            let line_start = text[..key_start].rfind('\n').map_or(0, |newline| newline + 1);
            let indent = key_start - line_start;
            let end = line_start + measure_entry(&text[line_start..], indent);
            (if existing_entry.is_some() { line_start..end } else { end..end }, indent)
        }
        None => (text.len()..text.len(), 0),
    };
    let replacement = edited_node.get(key).map_or_default(|value| render_entry(key, value, indent));
    Some(format!("{}{replacement}{}", &text[..range.start], &text[range.end..]))
}

/// Returns the length in bytes of the entry at the start of `text`, excluding trailing comments and blank lines.
pub fn measure_entry(text: &str, indent: usize) -> usize {
    let mut lines = text.split_inclusive('\n');
    let mut offset = lines.next().map_or(0, str::len);
    let mut length = offset;
    for line in lines {
        offset += line.len();
        let content = line.trim_start_matches(' ');
        let line_indent = line.len() - content.len();
        let is_continuation = content.starts_with("- ") || content.trim_end() == "-" || content.starts_with([']', '}']);
        if content.trim().is_empty() || (line_indent <= indent && content.starts_with('#')) {
            continue;
        } else if line_indent > indent || (line_indent == indent && is_continuation) {
            length = offset;
        } else {
            break;
        }
    }
    length
}

/// Serializes one mapping entry, with each line indented by `indent` spaces.
pub fn render_entry(key: &str, value: &Value, indent: usize) -> String {
    // Prettier indents sequences, and folds block scalars differently.
    let options = serde_saphyr::ser_options! { compact_list_indent: false, prefer_block_scalars: false };
    let mut entry =
        serde_saphyr::to_string_with_options(&serde_json::json!({ key: value }), options).unwrap_or_default();
    // Prettier prefers single quotes to escaped double quotes.
    if let Some(text) = value.as_str().filter(|text| text.contains('"') && !text.contains('\\'))
        && entry == format!("{key}: \"{}\"\n", text.replace('"', "\\\""))
    {
        entry = format!("{key}: '{}'\n", text.replace('\'', "''"));
    }
    entry.lines().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn edit_preserves_comments_key_order_and_line_endings() {
        let text = "# top\r\nb: 'x' # why\r\nlane:\r\n- a\r\n\r\n# next\r\nagents:\r\n  keep: no\r\n";
        let edits: [Edit; 4] = [
            (&["lane"], None),
            (&["agents", "available"], Some(json!(["claude"]))),
            (&["b"], Some(json!("x"))),
            (&["new", "deep"], Some(json!(3))),
        ];
        let expected =
            "# top\nb: 'x' # why\n\n# next\nagents:\n  keep: no\n  available:\n    - claude\nnew:\n  deep: 3\n";
        assert_eq!(edit("f", text, &edits).unwrap(), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn edit_adds_a_key_to_a_comment_only_file() {
        assert_eq!(edit("f", "# only\n", &[(&["a"], Some(json!("*")))]).unwrap(), "# only\na: \"*\"\n");
    }

    #[test]
    fn edit_uses_single_quotes_for_text_with_double_quotes() {
        assert_eq!(edit("f", "", &[(&["a"], Some(json!("b: \"it's\"")))]).unwrap(), "a: 'b: \"it''s\"'\n");
    }

    #[test]
    fn unquoted_glob_error_has_the_line_number() {
        let error = parse::<Value>("f.md", "a:\n- **/*.rs\n").unwrap_err();
        assert!(error.to_string().starts_with("f.md:2:") && error.hint().to_string().contains("quotes"), "{error}");
    }
}
