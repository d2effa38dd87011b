//! The runner of Gemini CLI.

use std::process::Command;

use serde_json::{Value, json};

use super::{
    definition::{BuiltinRunner, Launch},
    parser_state::{ParserState, RunnerFailure, ToolCall, get_text},
    permissions::{EditScope, Grant, Permissions},
};
use crate::{
    events::Usage,
    store::EntryKind,
    util::{Result, fs},
};

pub(super) static RUNNER: BuiltinRunner = BuiltinRunner {
    name: "gemini",
    npm_package: "@google/gemini-cli",
    login_command: "gemini",
    // Without `--skip-trust`, it exits in every directory that the user has not trusted interactively.
    arguments: &["--output-format=stream-json", "--skip-trust"],
    resume_arguments: &["--resume"],
    reports_cost: false,
    is_usage_cumulative: false,
    // An HTTP status becomes the exit code, modulo 256.
    failures_by_exit_code: &[
        (41, RunnerFailure::Unauthenticated),
        (401 % 256, RunnerFailure::Unauthenticated),
        (429 % 256, RunnerFailure::RATE_LIMITED),
    ],
    failures_by_error_text: &[
        ("error resuming session", RunnerFailure::UnknownConversation),
        ("failed with status 429", RunnerFailure::RATE_LIMITED),
        ("failed with 429", RunnerFailure::RATE_LIMITED),
        // The retry of a quota error that names its delay.
        (". retrying after ", RunnerFailure::RATE_LIMITED),
        ("api key not valid", RunnerFailure::Unauthenticated),
    ],
    denial_error_texts: &[],
    apply_limits,
    parse_record,
};

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
/// The size at which an incomplete message becomes an entry.
const MAX_PENDING_BYTES: usize = 8 << 10;

/// Writes a policy file. Of the rules that match a call, the one with the highest priority applies.
fn apply_limits(command: &mut Command, launch: &Launch<'_>, permissions: &Permissions) -> Result<()> {
    let mut policy = format_rule("deny", 100, &[("toolName", json!(EDIT_TOOLS))]);
    let mut allow = |conditions: &[(&str, Value)]| policy += &format_rule("allow", 200, conditions);
    allow(&[
        ("toolName", json!("run_shell_command")),
        ("commandPrefix", json!(permissions.command_prefixes)),
        ("allowRedirection", json!(permissions.edit_scope == EditScope::Checkout)),
    ]);
    match permissions.edit_scope {
        EditScope::Nothing => {}
        EditScope::Directory(directory) => {
            let pattern = format!(r#""file_path":"[^"]*{directory}[/\\]"#);
            allow(&[("toolName", json!(EDIT_TOOLS)), ("argsPattern", json!(pattern))]);
        }
        EditScope::Checkout => allow(&[("toolName", json!(EDIT_TOOLS))]),
    }
    for tool_name in &permissions.tool_names {
        allow(&[("toolName", json!(tool_name))]);
    }
    let policy_path = launch.temp_directory.join(format!("gemini-{}.toml", launch.role));
    fs::write_file(&policy_path, policy)?;
    command.arg(format!("--policy={}", policy_path.display()));
    command.args(permissions.directories.iter().map(|path| format!("--include-directories={}", path.display())));
    Ok(())
}

/// JSON strings and arrays of them are also TOML values.
fn format_rule(decision: &str, priority: u32, conditions: &[(&str, Value)]) -> String {
    let condition_lines: String = conditions.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    format!("[[rule]]\ndecision = \"{decision}\"\npriority = {priority}\n{condition_lines}")
}

fn parse_record(state: &mut ParserState, record: &Value) {
    let is_fragment = record["type"] == "message" && record["role"] == "assistant";
    if is_fragment {
        state.failure = None;
        state.pending_text += get_text(&record["content"]);
    }
    if (!is_fragment && !state.pending_text.is_empty()) || state.pending_text.len() > MAX_PENDING_BYTES {
        let message = std::mem::take(&mut state.pending_text);
        state.add_entry(EntryKind::Message, &message);
    }
    match get_text(&record["type"]) {
        "init" => state.set_conversation_id(&record["session_id"]),
        "tool_use" => state.start_call(&record["tool_id"], ToolCall::new(&record["tool_name"], &record["parameters"])),
        "tool_result" => parse_tool_result(state, record),
        "error" => state.add_entry(EntryKind::Notice, get_text(&record["message"])),
        "result" => {
            state.reported_usage = Usage {
                input_tokens: record["stats"]["input_tokens"].as_u64(),
                output_tokens: record["stats"]["output_tokens"].as_u64(),
                cost_usd: None,
            };
            state.add_entry(EntryKind::Notice, get_text(&record["error"]["message"]));
        }
        _ => {}
    }
}

fn parse_tool_result(state: &mut ParserState, record: &Value) {
    let call = state.finish_call(&record["tool_id"]).unwrap_or_default();
    let output = get_text(&record["output"]);
    // A tool that no rule allows is not registered.
    if matches!(get_text(&record["error"]["type"]), "policy_violation" | "tool_not_registered") {
        state.add_denial(&call.describe(), &call.list_grants());
    } else if record["status"] == "error" && output.starts_with("Path not in workspace") {
        let grant = call.get_file_path().and_then(Grant::for_parent_directory);
        state.add_denial(&call.describe(), grant.as_slice());
    } else {
        state.add_entry(EntryKind::Output, output);
    }
}
