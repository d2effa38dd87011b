//! Parses the history in a package file: the `history` key in its various formats, and the body's activity log.

use serde_json::{Map, Value};

use crate::{
    events::{Actor, Lane},
    util::{
        text,
        time::{self, Timestamp},
        yaml,
    },
};

/// One item of a package's history.
#[derive(Debug, Default, PartialEq)]
pub struct HistoryEntry {
    pub at: Option<Timestamp>,
    pub lane: Option<Lane>,
    pub actor: Actor,
    pub text: String,
}

/// Formats `value` as plain text. Null becomes the empty string.
pub fn format_value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

/// Parses `TOOL:MODEL:PROFILE:ROLE`, where trailing parts are optional.
pub fn parse_actor(name: &str) -> Actor {
    Actor::new(name.splitn(4, ':').map(Some))
}

/// Parses the value of `history` or `activity_log`. Unrecognized content is preserved in the entries' `text`.
pub fn parse_history(value: &Value) -> Vec<HistoryEntry> {
    match value {
        Value::Array(items) => items.iter().flat_map(parse_history).collect(),
        Value::Object(fields) => vec![parse_fields(fields)],
        // Some releases wrote the list as one string.
        Value::String(text) if text.trim_start().starts_with("- ") => match yaml::parse("", text) {
            Ok(items @ Value::Array(_)) => parse_history(&items),
            _ => vec![parse_line(text)],
        },
        scalar => {
            let text = format_value(scalar);
            if text.is_empty() { Vec::new() } else { vec![parse_line(&text)] }
        }
    }
}

fn parse_fields(fields: &Map<String, Value>) -> HistoryEntry {
    let mut entry = HistoryEntry::default();
    let mut text_parts = Vec::new();
    for (key, value) in fields {
        let value = format_value(value);
        if value.is_empty() {
            continue;
        }
        match text::normalize_keyword(key).as_str() {
            "at" | "timestamp" | "date" | "time" | "ts" | "when"
                if entry.at.is_none()
                    && let Some(at) = time::parse_timestamp(&value) =>
            {
                entry.at = Some(at);
            }
            "lane" | "to_lane" | "to" | "status"
                if entry.lane.is_none()
                    && let Ok(lane) = value.parse() =>
            {
                entry.lane = Some(lane);
            }
            "agent" | "actor" | "by" | "author" if entry.actor == Actor::default() => entry.actor = parse_actor(&value),
            "action" | "event" | "note" | "notes" | "message" => text_parts.push(value),
            _ => text_parts.push(format!("{key}: {value}")),
        }
    }
    HistoryEntry { text: text_parts.join("; "), ..entry }
}

/// Parses `TIME – AGENT – shell_pid=N – lane=LANE – TEXT`, where any part may be missing.
fn parse_line(line: &str) -> HistoryEntry {
    let separator = [" – ", " — ", " - "].into_iter().find(|separator| line.contains(separator)).unwrap_or(" – ");
    let parts: Vec<_> = line.split(separator).map(str::trim).collect();
    let at = parts.first().and_then(|part| time::parse_timestamp(part));
    let indexed_lane =
        parts.iter().enumerate().find_map(|(index, part)| Some((index, part.strip_prefix("lane=")?.parse().ok()?)));
    match indexed_lane {
        Some((lane_index, lane)) if at.is_some() => {
            let actor = parse_actor(if lane_index > 1 { parts[1] } else { "" });
            HistoryEntry { at, lane: Some(lane), actor, text: parts[lane_index + 1..].join(separator) }
        }
        _ => HistoryEntry { at, text: line.into(), ..HistoryEntry::default() },
    }
}

/// Parses the transitions that Spec Kitty appended to `body`. Code blocks hold the template's examples, and are skipped.
pub fn parse_activity_log(body: &str) -> Vec<HistoryEntry> {
    let section = body.rsplit_once("# Activity Log").map_or("", |(_, section)| section);
    let mut entries = Vec::new();
    let mut is_in_code_block = false;
    for line in section.lines() {
        if line.starts_with("```") {
            is_in_code_block = !is_in_code_block;
        } else if !is_in_code_block && let Some(item) = line.strip_prefix("- ") {
            entries.push(parse_line(item));
        }
    }
    entries.retain(|entry| entry.lane.is_some());
    entries
}

/// Returns the ids of the checked items in `markdown`, such as `T001` for `- [x] **T001** Write it`.
pub fn list_checked_subtasks(markdown: &str) -> impl Iterator<Item = &str> {
    markdown.lines().filter_map(|line| {
        let item = line.trim_start_matches([' ', '\t', '-', '*']);
        let label = item.strip_prefix("[x]").or(item.strip_prefix("[X]"))?;
        label.split(|c: char| !c.is_alphanumeric()).find(|token| !token.is_empty())
    })
}

/// Whether `markdown` has a checked checkbox and no unchecked one.
pub fn is_checklist_complete(markdown: &str) -> bool {
    let has_open_item = markdown.lines().any(|line| line.trim_start_matches([' ', '\t', '-', '*']).starts_with("[ ]"));
    !has_open_item && list_checked_subtasks(markdown).next().is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_entry(at: &str, lane: Option<Lane>, actor: &str, text: &str) -> HistoryEntry {
        HistoryEntry { at: time::parse_timestamp(at), lane, actor: parse_actor(actor), text: text.into() }
    }

    #[test]
    fn parse_activity_log_returns_transitions_and_skips_examples() {
        let body = "## Activity Log\n\
                    ```\n- 2026-01-01T00:00:00Z – agent – lane=done – An example\n```\n\
                    - 2026-03-01T10:00:00Z – claude – shell_pid=7 – lane=doing – Started – at last\n\
                    - A remark\n\
                    - 2026-03-02T10:00:00Z - lane=for_review\n";
        let expected = [
            build_entry("2026-03-01T10:00:00Z", Some(Lane::InProgress), "claude", "Started – at last"),
            build_entry("2026-03-02T10:00:00Z", Some(Lane::ForReview), "", ""),
        ];
        assert_eq!(parse_activity_log(body), expected);
    }

    #[test]
    fn parse_history_preserves_unrecognized_fields() {
        let history = json!([{"date": "soon", "to": "done", "by": "codex", "pid": 7, "note": null}, "Rebased", null]);
        let expected =
            [build_entry("", Some(Lane::Done), "codex", "date: soon; pid: 7"), build_entry("", None, "", "Rebased")];
        assert_eq!(parse_history(&history), expected);
        assert_eq!(parse_history(&json!("- {date: soon, to: done, by: codex, pid: 7}\n- Rebased")), expected);
    }
}
