//! Renders an item as Markdown. Every kind consists of prose and lists, so one renderer serves all.

use serde_json::Value;

use super::{
    fields::{as_list, format_scalar},
    item::DoctrineItem,
};
use crate::util::text;

/// The fields that only the catalog uses.
const METADATA_FIELDS: [&str; 9] =
    ["id", "profile_id", "schema_version", "title", "name", "actions", "guide_path", "last_updated", "references"];
/// The fields that are rendered first, without a label.
const SUMMARY_FIELDS: [&str; 3] = ["intent", "purpose", "summary"];

/// Renders all of `item` under a `###` heading.
pub(super) fn render_item(item: &DoctrineItem) -> String {
    let required_suffix = if item.is_required() { ", required" } else { "" };
    let mut output = format!("### {} ({}{required_suffix})\n", item.title(), item.reference);
    for summary in SUMMARY_FIELDS.iter().filter_map(|key| item.fields.get(*key)).flat_map(as_list) {
        output += &format!("{}\n", render_inline(summary));
    }
    for (key, value) in &item.fields {
        let is_in_heading = key == "enforcement" && item.is_required();
        let is_excluded = METADATA_FIELDS.iter().chain(&SUMMARY_FIELDS).any(|field| field == key);
        if is_in_heading || is_excluded || as_list(value).is_empty() {
            continue;
        }
        let entries: Vec<_> = match value {
            Value::Array(entries) => entries.iter().map(render_inline).collect(),
            Value::Object(entries) => entries.iter().map(|(key, value)| render_field(key, value)).collect(),
            _ => {
                output += &format!("{}\n", render_field(key, value));
                continue;
            }
        };
        output += &format!("{}:\n", format_label(key));
        output.extend(entries.iter().map(|entry| render_bullet(entry)));
    }
    output
}

/// Renders `text` as a list entry, indenting its continuation lines.
pub(super) fn render_bullet(text: &str) -> String {
    format!("- {}\n", text.replace('\n', "\n  "))
}

/// Renders the reference and title of `item` as a list entry.
pub(super) fn render_list_entry(item: &DoctrineItem) -> String {
    format!("- {}: {}\n", item.reference, item.title())
}

/// Converts a `snake_case` key to sentence case.
pub(super) fn format_label(key: &str) -> String {
    let mut characters = key.chars().map(|c| if c == '_' { ' ' } else { c });
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

fn render_field(key: &str, value: &Value) -> String {
    format!("{}: {}", format_label(key), render_inline(value))
}

/// Renders `value` without list markup.
pub(super) fn render_inline(value: &Value) -> String {
    match value {
        Value::Array(entries) => text::join(entries.iter().map(render_inline), "; "),
        Value::Object(entries) => {
            let lines = entries.iter().map(|(key, value)| match key.as_str() {
                "title" | "name" | "description" => render_inline(value),
                _ => render_field(key, value),
            });
            text::join(lines, "\n")
        }
        _ => format_scalar(value).unwrap_or_default(),
    }
}
