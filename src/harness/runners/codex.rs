//! The runner of Codex. Its sandbox limits the paths that commands can write, not the commands.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
};

use jiff::{Span, ZonedDateTime, civil};
use serde_json::{Value, json};

use super::{
    definition::{BuiltinRunner, Launch},
    parser_state::{ParserState, RunnerFailure, get_items, get_text},
    permissions::{EditScope, Grant, Permissions, extract_shell_script},
};
use crate::{
    events::Usage,
    git::Checkout,
    project::Project,
    store::EntryKind,
    util::{Result, text, time::Timestamp},
    worktree::{SlotPurpose, read_slots},
};

pub(super) static RUNNER: BuiltinRunner = BuiltinRunner {
    name: "codex",
    npm_package: "@openai/codex",
    login_command: "codex login",
    arguments: &["exec", "--json", "--config=approval_policy=\"never\""],
    resume_arguments: &["resume"],
    reports_cost: false,
    is_usage_cumulative: true,
    failures_by_exit_code: &[],
    failures_by_error_text: &[("no rollout found for thread id", RunnerFailure::UnknownConversation)],
    denial_error_texts: &["patch rejected: "],
    apply_limits,
    parse_record,
};

const PROFILE_NAME: &str = "git-kitty";

/// Codex reports errors only as text.
const FAILURES_BY_MESSAGE: [(&str, RunnerFailure); 9] = [
    ("status 401", RunnerFailure::Unauthenticated),
    ("missing environment variable", RunnerFailure::Unauthenticated),
    ("sign in again", RunnerFailure::Unauthenticated),
    ("429 too many requests", RunnerFailure::RATE_LIMITED),
    ("rate limit", RunnerFailure::RATE_LIMITED),
    ("usage limit", RunnerFailure::RATE_LIMITED),
    ("quota exceeded", RunnerFailure::RATE_LIMITED),
    ("out of credits", RunnerFailure::RATE_LIMITED),
    ("at capacity", RunnerFailure::RATE_LIMITED),
];

/// Defines and selects a permission profile.
fn apply_limits(command: &mut Command, launch: &Launch<'_>, permissions: &Permissions) -> Result<()> {
    // A JSON string is also a TOML string.
    let format_entry = |(path, access): (PathBuf, &str)| format!("{}=\"{access}\"", json!(path.to_string_lossy()));
    let entries = build_path_rules(launch, permissions)?.into_iter().map(format_entry);
    command.arg(format!("--config=permissions.{PROFILE_NAME}.filesystem={{{}}}", text::join(entries, ",")));
    // In shared mode, every command that writes an event pushes it.
    if launch.repo.get_config("kitty.remote").is_some() {
        command.arg(format!("--config=permissions.{PROFILE_NAME}.network.enabled=true"));
    }
    command.arg(format!("--config=default_permissions=\"{PROFILE_NAME}\""));
    Ok(())
}

/// Maps paths to `read` or `write`. Of two nested paths, the inner one applies.
fn build_path_rules(launch: &Launch<'_>, permissions: &Permissions) -> Result<BTreeMap<PathBuf, &'static str>> {
    let edit_scope = permissions.edit_scope;
    let Checkout { root, git_dir } = launch.checkout;
    let common_dir = launch.repo.common_dir();
    let mut rules = BTreeMap::from([
        (":root".into(), "read"),
        (":tmpdir".into(), "write"),
        (":slash_tmp".into(), "write"),
        // Git creates lock files directly in this directory. Its hooks and configuration also run outside the sandbox.
        (common_dir.into(), "write"),
        (common_dir.join("hooks"), "read"),
        (common_dir.join("config"), "read"),
    ]);
    // `git kitty check` uses or creates a check slot.
    let slots = read_slots(&Project::discover(root)?)?;
    if let Some(pool_directory) = root.parent().filter(|_| slots.iter().any(|slot| slot.path == *root)) {
        rules.insert(pool_directory.into(), "write");
        let agent_slots = slots.into_iter().filter(|slot| slot.purpose == SlotPurpose::Agent && slot.path.exists());
        rules.extend(agent_slots.map(|slot| (slot.path, "read")));
    }
    rules.insert(git_dir.clone(), if edit_scope == EditScope::Nothing { "read" } else { "write" });
    rules.insert(root.clone(), if edit_scope == EditScope::Checkout { "write" } else { "read" });
    if let EditScope::Directory(directory) = edit_scope {
        rules.insert(root.join(directory), "write");
    }
    rules.extend(permissions.directories.iter().map(|directory| (directory.clone(), "write")));
    Ok(rules)
}

fn parse_record(state: &mut ParserState, record: &Value) {
    let item = &record["item"];
    match (get_text(&record["type"]), get_text(&item["type"])) {
        ("thread.started", _) => state.set_conversation_id(&record["thread_id"]),
        ("item.started", "command_execution") => state.add_entry(EntryKind::ToolCall, &get_command_line(item)),
        ("item.started", "file_change") => state.add_entry(EntryKind::ToolCall, &describe_file_change(item)),
        ("item.started", "mcp_tool_call") => state.add_entry(EntryKind::ToolCall, get_text(&item["tool"])),
        ("item.completed", "command_execution") => parse_command_result(state, item),
        ("item.completed", "agent_message") => state.add_entry(EntryKind::Message, get_text(&item["text"])),
        ("item.completed", "error") => state.add_entry(EntryKind::Notice, get_text(&item["message"])),
        ("turn.completed", _) => {
            state.reported_usage = Usage {
                input_tokens: record["usage"]["input_tokens"].as_u64(),
                output_tokens: record["usage"]["output_tokens"].as_u64(),
                cost_usd: None,
            };
        }
        ("error", _) => {
            state.record_failure(classify_message(get_text(&record["message"])));
            state.add_entry(EntryKind::Notice, get_text(&record["message"]));
        }
        ("turn.failed", _) => state.record_failure(classify_message(get_text(&record["error"]["message"]))),
        _ => {}
    }
}

/// Returns the command line without the `bash -lc` around it.
fn get_command_line(item: &Value) -> String {
    let command = get_text(&item["command"]);
    extract_shell_script(command).unwrap_or_else(|| command.into())
}

fn describe_file_change(item: &Value) -> String {
    let paths = get_items(&item["changes"]).iter().map(|change| get_text(&change["path"]));
    format!("apply_patch {}", text::join(paths, " "))
}

/// A denial has no record, so it is inferred from the output of a failed command.
fn parse_command_result(state: &mut ParserState, item: &Value) {
    let output = get_text(&item["aggregated_output"]);
    state.add_entry(EntryKind::Output, output);
    if item["status"] != "failed" {
        return;
    }
    let command_line = get_command_line(item);
    // Codex replaces the output of a command that fails at once.
    let error_line = output.lines().find(|line| line.contains("Read-only file system"));
    let Some(path_text) = error_line.or((output == "Command denied by sandbox").then_some(&command_line)) else {
        return;
    };
    let mut words = path_text.split([' ', ':', '\'', '"', '`', '‘', '’']).rev();
    let grant = words.find_map(|word| Grant::for_parent_directory(Path::new(word)));
    state.add_denial(&command_line, grant.as_slice());
}

fn classify_message(message: &str) -> Option<RunnerFailure> {
    match RunnerFailure::from_message(message, &FAILURES_BY_MESSAGE)? {
        RunnerFailure::RateLimited { .. } => {
            Some(RunnerFailure::RateLimited { resets_at: parse_reset_time(message, &ZonedDateTime::now()) })
        }
        failure => Some(failure),
    }
}

/// Parses the local time in "try again at 3:02 PM." (today) or "try again at Jan 9th, 2027 3:02 PM."
///
/// The message omits the seconds, so this returns the end of that minute.
fn parse_reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let time_text = message.split_once("ry again at ")?.1.trim_end_matches('.');
    let date_time = match time_text.split_once(',') {
        Some((day, rest)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            civil::DateTime::strptime("%b %d %Y %I:%M %p", format!("{day}{rest}")).ok()?
        }
        None => now.date().to_datetime(civil::Time::strptime("%I:%M %p", time_text).ok()?),
    };
    now.time_zone().to_timestamp(date_time.checked_add(Span::new().minutes(1)).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reset_time_is_the_end_of_the_local_minute() {
        let now: ZonedDateTime = "2027-01-08T10:00+02:00[+02:00]".parse().unwrap();
        let parse = |message| parse_reset_time(message, &now).map(|timestamp| timestamp.to_string());
        assert_eq!(parse("or try again at 3:02 PM.").unwrap(), "2027-01-08T13:03:00Z");
        assert_eq!(parse("Try again at Feb 1st, 2027 12:05 AM.").unwrap(), "2027-01-31T22:06:00Z");
        assert_eq!(parse("Try again at noon."), None);
    }
}
