//! Edits our hooks in a harness's JSON settings, preserving the user's keys, layout and comments.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstRootNode},
};
use serde_json::Value;

use super::content::{FORWARD_EXIT_CODE, HOOK_COMMANDS, IGNORE_EXIT_CODE};
use crate::util::{Error, ErrorCode, Result};

/// The matcher that version 0.1.0 generated for Letta, which lacks its patch tools.
const OUTDATED_MATCHER: &str = "Edit|Write";

fn build_invalid_settings_error(path: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::InvalidFile, format!("{path} cannot be edited safely: {cause}"), "Fix the file.")
}

fn parse_settings(path: &str, text: &str) -> Result<CstRootNode> {
    // Comments are the only JSON extension that some harnesses accept.
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    CstRootNode::parse(text, &options).map_err(|cause| build_invalid_settings_error(path, cause))
}

fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst_value).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, item)| (key.clone(), to_cst_value(item))).collect())
        }
    }
}

fn get_command(entry: &CstNode) -> Option<String> {
    get_string(entry, "command")
}

fn get_string(entry: &CstNode, key: &str) -> Option<String> {
    entry.as_object()?.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

/// Replaces the value of `key` in `entry`, if it is `old_value`. Returns whether it was.
fn replace_string(entry: &CstNode, key: &str, old_value: &str, new_value: &Value) -> bool {
    let Some(property) = entry.as_object().and_then(|object| object.get(key)) else { return false };
    let is_match = get_string(entry, key).as_deref() == Some(old_value);
    if is_match {
        property.set_value(to_cst_value(new_value));
    }
    is_match
}

/// Returns the handlers of an entry that groups them under a matcher.
fn get_nested_handlers(entry: &CstNode) -> Option<CstArray> {
    entry.as_object()?.array_value("hooks")
}

/// Whether `entry` runs one of our hooks, also through a wrapper or as `git-kitty`.
fn runs_kitty_hook(entry: &CstNode) -> bool {
    let command = get_command(entry).unwrap_or_default().replace("git-kitty", "git kitty");
    HOOK_COMMANDS.iter().any(|hook_command| command.contains(hook_command))
        || get_nested_handlers(entry).is_some_and(|handlers| handlers.elements().iter().any(runs_kitty_hook))
}

/// Adds each hook of `kitty_settings` to `text`, unless its event already runs one of our hooks.
pub fn add_hooks(path: &str, text: &str, kitty_settings: &Value) -> Result<String> {
    let root = parse_settings(path, text)?;
    let settings =
        root.object_value_or_create().ok_or_else(|| build_invalid_settings_error(path, "it is not a JSON object"))?;
    if settings.get("version").is_none()
        && let Some(version) = kitty_settings.get("version")
    {
        settings.append("version", to_cst_value(version));
    }
    let hooks = settings
        .object_value_or_create("hooks")
        .ok_or_else(|| build_invalid_settings_error(path, "`hooks` is not an object"))?;
    for (event, entries) in kitty_settings["hooks"].as_object().into_iter().flatten() {
        let handlers = hooks
            .array_value_or_create(event)
            .ok_or_else(|| build_invalid_settings_error(path, format!("`{event}` is not an array")))?;
        if !handlers.elements().iter().any(runs_kitty_hook) {
            handlers.append(to_cst_value(&entries[0]));
        }
    }
    Ok(root.to_string())
}

/// Replaces the guard that version 0.1.0 generated with the one in `kitty_settings`. An edited command is kept.
pub fn update_guard(path: &str, text: &str, kitty_settings: &Value) -> Result<String> {
    let [_, guard_command] = HOOK_COMMANDS;
    if !text.contains(guard_command) {
        return Ok(text.into());
    }
    let root = parse_settings(path, text)?;
    let Some(hooks) = root.object_value().and_then(|settings| settings.object_value("hooks")) else {
        return Ok(text.into());
    };
    for (event, entries) in kitty_settings["hooks"].as_object().into_iter().flatten() {
        let new_command = &entries[0]["hooks"][0]["command"];
        let Some(command) = new_command.as_str().filter(|command| command.starts_with(guard_command)) else { continue };
        let old_command = command.replace(IGNORE_EXIT_CODE, " || exit 0").replace(FORWARD_EXIT_CODE, "");
        for entry in hooks.array_value(event).map_or_default(|entries| entries.elements()) {
            if let [handler] = &get_nested_handlers(&entry).map_or_default(|handlers| handlers.elements())[..]
                && replace_string(handler, "command", &old_command, new_command)
            {
                replace_string(&entry, "matcher", OUTDATED_MATCHER, &entries[0]["matcher"]);
            }
        }
    }
    Ok(root.to_string())
}

/// Removes the matching handlers and the groups that become empty. Returns whether `handlers` became empty.
fn remove_handlers(handlers: &CstArray, command_prefixes: &[&str]) -> bool {
    let had_entries = !handlers.elements().is_empty();
    for entry in handlers.elements() {
        let is_match = get_command(&entry)
            .is_some_and(|command| command_prefixes.iter().any(|prefix| command.starts_with(prefix)));
        if is_match || get_nested_handlers(&entry).is_some_and(|nested| remove_handlers(&nested, command_prefixes)) {
            entry.remove();
        }
    }
    had_entries && handlers.elements().is_empty()
}

/// Applies [`remove_hooks_by_command`] to our own hooks.
pub fn remove_hooks(path: &str, text: &str) -> Result<String> {
    remove_hooks_by_command(path, text, &HOOK_COMMANDS)
}

/// Removes the hooks whose command starts with one of `command_prefixes`. The result is empty if nothing remains.
pub fn remove_hooks_by_command(path: &str, text: &str, command_prefixes: &[&str]) -> Result<String> {
    let root = parse_settings(path, text)?;
    let Some(property) = root.object_value().and_then(|settings| settings.get("hooks")) else { return Ok(text.into()) };
    let list_events = || property.object_value().map_or_default(|hooks| hooks.properties());
    let had_events = !list_events().is_empty();
    for event in list_events() {
        if event.array_value().is_some_and(|handlers| remove_handlers(&handlers, command_prefixes)) {
            event.remove();
        }
    }
    if had_events && list_events().is_empty() {
        property.remove();
    }
    let remaining_text = root.to_string();
    let compact_text: String = remaining_text.split_whitespace().collect();
    Ok(if compact_text == "{}" || compact_text == r#"{"version":1}"# { String::new() } else { remaining_text })
}
