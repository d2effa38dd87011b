//! The runner of Claude Code.

use std::process::Command;

use serde_json::Value;

use super::{
    definition::{BuiltinRunner, Launch},
    parser_state::{ParserState, RunnerFailure, ToolCall, get_items, get_text, sum_counts},
    permissions::{EditScope, Grant, Permissions},
};
use crate::{
    events::Usage,
    store::EntryKind,
    util::{Result, text, time::Timestamp},
};

pub(super) static RUNNER: BuiltinRunner = BuiltinRunner {
    name: "claude",
    npm_package: "@anthropic-ai/claude-code",
    login_command: "claude auth login",
    arguments: &["--print", "--output-format=stream-json", "--verbose", "--permission-prompts=none"],
    resume_arguments: &["--resume"],
    reports_cost: true,
    is_usage_cumulative: true,
    failures_by_exit_code: &[],
    failures_by_error_text: &[("no conversation found with session id", RunnerFailure::UnknownConversation)],
    denial_error_texts: &[],
    apply_limits,
    parse_record,
};

fn apply_limits(command: &mut Command, launch: &Launch<'_>, permissions: &Permissions) -> Result<()> {
    let mut rules: Vec<_> = permissions.command_prefixes.iter().map(|prefix| format!("Bash({prefix} *)")).collect();
    rules.extend_from_slice(&permissions.tool_names);
    if let EditScope::Directory(directory) = permissions.edit_scope {
        rules.push(format!("Edit(./{directory}/**)"));
    }
    let mode = if permissions.edit_scope == EditScope::Checkout { "acceptEdits" } else { "manual" };
    command.arg(format!("--permission-mode={mode}"));
    command.args(rules.iter().map(|rule| format!("--allowedTools={rule}")));
    command.args(permissions.directories.iter().map(|directory| format!("--add-dir={}", directory.display())));
    if let Some(max_cost_usd) = launch.max_cost_usd {
        command.arg(format!("--max-budget-usd={max_cost_usd}"));
    }
    Ok(())
}

fn parse_record(state: &mut ParserState, record: &Value) {
    match (get_text(&record["type"]), get_text(&record["subtype"])) {
        ("system", "init") => state.set_conversation_id(&record["session_id"]),
        ("system", "api_retry") => {
            state.record_failure(classify_api_error(&record["error"], &record["error_status"]));
            state.add_entry(EntryKind::Notice, &format!("Retrying after an API error: {}", get_text(&record["error"])));
        }
        ("system", "permission_denied") => parse_denial(state, record),
        ("rate_limit_event", _) if record["rate_limit_info"]["status"] == "rejected" => {
            let seconds = record["rate_limit_info"]["resetsAt"].as_i64();
            let resets_at = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
            state.record_failure(Some(RunnerFailure::RateLimited { resets_at }));
        }
        // The harness reports an API error as a message of the model, and repeats its text in the result.
        ("assistant", _) if record["error"].is_string() => {
            state.record_failure(classify_api_error(&record["error"], &record["api_error_status"]));
        }
        ("assistant" | "user", _) => {
            for block in get_items(&record["message"]["content"]) {
                parse_content_block(state, block, record["type"] == "assistant");
            }
        }
        ("result", _) => parse_result(state, record),
        _ => {}
    }
}

fn classify_api_error(error_name: &Value, status: &Value) -> Option<RunnerFailure> {
    match get_text(error_name) {
        "authentication_failed" => Some(RunnerFailure::Unauthenticated),
        "rate_limit" | "billing_error" => Some(RunnerFailure::RATE_LIMITED),
        _ => RunnerFailure::from_http_status(status),
    }
}

fn parse_denial(state: &mut ParserState, record: &Value) {
    let Some(call) = state.finish_call(&record["tool_use_id"]) else { return };
    // Any other reason is a deny rule in Claude Code's own settings, which overrides every allow rule.
    let requires_approval = record["decision_reason_type"] == "asyncAgent";
    let grants = match call.get_file_path() {
        _ if !requires_approval => Vec::new(),
        // In a rule, an absolute path starts with two slashes, and `Edit` covers every tool that writes.
        Some(path) if call.tool_name == "Read" => vec![Grant::Tool(format!("Read(/{})", path.display()))],
        Some(path) => vec![Grant::Tool(format!("Edit(/{})", path.display()))],
        None => call.list_grants(),
    };
    state.add_denial(&call.describe(), &grants);
}

fn parse_content_block(state: &mut ParserState, block: &Value, is_from_model: bool) {
    match get_text(&block["type"]) {
        "text" if is_from_model => state.add_entry(EntryKind::Message, get_text(&block["text"])),
        "tool_use" => state.start_call(&block["id"], ToolCall::new(&block["name"], &block["input"])),
        // A denied call is already finished.
        "tool_result" if state.finish_call(&block["tool_use_id"]).is_some() => {
            let content = &block["content"];
            let parts = get_items(content).iter().map(|part| get_text(&part["text"]));
            state.add_entry(EntryKind::Output, &content.as_str().map_or_else(|| text::join(parts, "\n"), String::from));
        }
        _ => {}
    }
}

fn parse_result(state: &mut ParserState, record: &Value) {
    // `usage` omits subagents, and unlike the cost it is not cumulative.
    let sum_tokens = |keys: &[&str]| {
        let models = record["modelUsage"].as_object()?.values();
        sum_counts(models.flat_map(|model| keys.iter().map(|key| &model[*key])))
    };
    state.reported_usage = Usage {
        input_tokens: sum_tokens(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output_tokens: sum_tokens(&["outputTokens"]),
        cost_usd: record["total_cost_usd"].as_f64(),
    };
    if record["subtype"] == "error_max_budget_usd" {
        state.record_failure(Some(RunnerFailure::OverBudget));
    }
    if record["is_error"] == true {
        for message in get_items(&record["errors"]).iter().chain([&record["result"]]) {
            state.add_entry(EntryKind::Notice, get_text(message));
        }
    }
}
