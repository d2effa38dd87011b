//! Lenient access to the untyped fields of a YAML document.

use serde_json::{Map, Value};

use crate::util::text;

/// A YAML mapping whose keys have passed through [`text::normalize_keyword`].
pub(super) type Fields = Map<String, Value>;

/// Applies [`text::normalize_keyword`] to every key of `value`, recursively.
pub(super) fn normalize_keys(value: Value) -> Value {
    match value {
        Value::Object(map) => {
            map.into_iter().map(|(key, value)| (text::normalize_keyword(&key), normalize_keys(value))).collect()
        }
        Value::Array(values) => values.into_iter().map(normalize_keys).collect(),
        other => other,
    }
}

/// Returns `value` as a list, because users write a single entry without brackets.
pub(super) fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        Value::Null => &[],
        single_value => std::slice::from_ref(single_value),
    }
}

/// Formats a string, number or boolean. Returns `None` for a blank string and for any other value.
pub(super) fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Returns the id field of a list entry, or the entry itself if it is a scalar.
pub(super) fn get_entry_id(entry: &Value) -> Option<String> {
    format_scalar(["id", "code", "mode"].iter().find_map(|key| entry.get(key)).unwrap_or(entry))
}

/// Sets each of `overrides` in `fields`. Mappings are merged, and other values are replaced.
pub(super) fn merge_fields(fields: &mut Fields, overrides: Fields) {
    for (key, new_value) in overrides {
        match (fields.entry(key).or_insert(Value::Null), new_value) {
            (Value::Object(old_map), Value::Object(new_map)) => merge_fields(old_map, new_map),
            (old_value, new_value) => *old_value = new_value,
        }
    }
}
