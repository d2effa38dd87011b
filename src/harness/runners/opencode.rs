//! The runner of OpenCode.

use std::{env, process::Command};

use serde_json::{Value, json};

use super::{
    definition::{BuiltinRunner, Launch},
    parser_state::{ParserState, RunnerFailure, ToolCall, get_text, sum_counts},
    permissions::{EditScope, Grant, Permissions},
};
use crate::{
    events::Usage,
    store::EntryKind,
    util::{Error, ErrorCode, Result},
};

pub(super) static RUNNER: BuiltinRunner = BuiltinRunner {
    name: "opencode",
    npm_package: "opencode-ai",
    login_command: "opencode auth login",
    // A title saves the request that would generate one. Only the log shows the retries after a rate limit.
    arguments: &["run", "--format=json", "--title=git kitty", "--print-logs", "--log-level=ERROR"],
    resume_arguments: &["--session"],
    reports_cost: true,
    is_usage_cumulative: false,
    failures_by_exit_code: &[],
    failures_by_error_text: &[
        ("session not found", RunnerFailure::UnknownConversation),
        // A provider without credentials has no models.
        ("providermodelnotfounderror", RunnerFailure::Unauthenticated),
        ("rate limit", RunnerFailure::RATE_LIMITED),
        ("too many requests", RunnerFailure::RATE_LIMITED),
        ("usage limit", RunnerFailure::RATE_LIMITED),
        ("quota", RunnerFailure::RATE_LIMITED),
    ],
    denial_error_texts: &[],
    apply_limits,
    parse_record,
};

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const AGENT_NAME: &str = "git-kitty";

/// Defines and selects an agent, because its rules follow the user's global ones and the last match applies.
fn apply_limits(command: &mut Command, _launch: &Launch<'_>, permissions: &Permissions) -> Result<()> {
    // OpenCode ends the session at a rule that asks, so every rule allows or denies.
    let mut rules = json!({
        "*": "deny",
        "read": { "*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow" },
    });
    for prefix in &permissions.command_prefixes {
        rules["bash"][format!("{prefix} *")] = json!("allow");
    }
    match permissions.edit_scope {
        EditScope::Nothing => {}
        EditScope::Directory(directory) => rules["edit"][format!("{directory}/*")] = json!("allow"),
        EditScope::Checkout => rules["edit"] = json!("allow"),
    }
    for directory in &permissions.directories {
        rules["external_directory"][format!("{}/*", directory.display())] = json!("allow");
    }
    let user_tool_names = permissions.tool_names.iter().map(String::as_str);
    for tool_name in ["glob", "grep", "list", "lsp", "skill", "todowrite"].into_iter().chain(user_tool_names) {
        rules[tool_name] = json!("allow");
    }
    let mut config = read_inherited_config()?;
    config["agent"][AGENT_NAME] = json!({ "mode": "primary", "permission": rules });
    command.env(CONFIG_VARIABLE, config.to_string()).arg(format!("--agent={AGENT_NAME}"));
    Ok(())
}

fn read_inherited_config() -> Result<Value> {
    let Some(content) = env::var(CONFIG_VARIABLE).ok().filter(|content| !content.trim().is_empty()) else {
        return Ok(json!({}));
    };
    let is_valid = |config: &Value| config.is_object() && config.get("agent").is_none_or(Value::is_object);
    serde_json::from_str(&content).ok().filter(is_valid).ok_or_else(|| {
        let message = format!("{CONFIG_VARIABLE} is not an OpenCode configuration in plain JSON");
        Error::new(ErrorCode::InvalidSetting, message, "Correct the variable, or unset it.")
    })
}

fn parse_record(state: &mut ParserState, record: &Value) {
    let part = &record["part"];
    state.set_conversation_id(&record["sessionID"]);
    match get_text(&record["type"]) {
        "text" => state.add_entry(EntryKind::Message, get_text(&part["text"])),
        "tool_use" => parse_tool_result(state, part),
        "step_finish" => {
            let tokens = &part["tokens"];
            let step_usage = Usage {
                input_tokens: sum_counts([&tokens["input"], &tokens["cache"]["read"], &tokens["cache"]["write"]]),
                output_tokens: sum_counts([&tokens["output"], &tokens["reasoning"]]),
                // OpenCode reports 0 for a model whose price it does not know.
                cost_usd: part["cost"].as_f64().filter(|cost| *cost > 0.0),
            };
            state.reported_usage = state.reported_usage + step_usage;
        }
        "error" => {
            let error = &record["error"];
            state.record_failure(match get_text(&error["name"]) {
                "ProviderAuthError" => Some(RunnerFailure::Unauthenticated),
                _ => RunnerFailure::from_http_status(&error["data"]["statusCode"]),
            });
            state.add_entry(EntryKind::Notice, error["data"]["message"].as_str().unwrap_or(get_text(&error["name"])));
        }
        _ => {}
    }
}

/// OpenCode reports a call only when it has finished.
fn parse_tool_result(state: &mut ParserState, part: &Value) {
    let call_state = &part["state"];
    let call = ToolCall::new(&part["tool"], &call_state["input"]);
    state.add_entry(EntryKind::ToolCall, &call.describe());
    let error = get_text(&call_state["error"]);
    // A tool that no rule allows is unavailable.
    if !error.starts_with("The user has specified a rule") && !error.starts_with("Model tried to call unavailable tool")
    {
        state.add_entry(EntryKind::Output, call_state["output"].as_str().unwrap_or(error));
        return;
    }
    let grants = match call.tool_name.as_str() {
        // The error lists the rules of the permission that is missing.
        _ if error.contains("\"external_directory\"") => {
            let directory_grant = call.get_file_path().and_then(Grant::for_parent_directory);
            vec![directory_grant.unwrap_or(Grant::Tool("external_directory".into()))]
        }
        "write" | "apply_patch" => vec![Grant::Tool("edit".into())],
        _ => call.list_grants(),
    };
    state.add_denial(&call.describe(), &grants);
}
