//! The response format of each harness's hooks.

use serde_json::{Value, json};

use super::definition::{Harness, HookFormat, ResponseFormat};

/// A hook's response to its harness.
#[derive(Debug, PartialEq, Eq)]
pub enum HookResponse {
    /// JSON on standard output, with exit code 0.
    Json(Value),
    /// Plain text: context on standard output, or a denial on standard error with exit code 2.
    Plain(String),
}

fn get_hook_format(harness: Option<&Harness>) -> Option<HookFormat> {
    harness?.hooks.map(|(_, format)| format)
}

/// Builds the response that adds `context` to a starting session.
pub fn build_context_response(harness: Option<&Harness>, context: String) -> HookResponse {
    HookResponse::Json(match get_hook_format(harness) {
        Some(HookFormat::Claude(_, _, ResponseFormat::Nested | ResponseFormat::Decision)) => {
            json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}})
        }
        Some(HookFormat::Cursor) => json!({"additional_context": context}),
        Some(HookFormat::Copilot) => json!({"additionalContext": context}),
        Some(HookFormat::Vibe) => json!({"hook_specific_output": {"additional_context": context}}),
        _ => return HookResponse::Plain(context),
    })
}

/// Builds the response that denies an edit. No response allows one: that would bypass the user's permission rules.
pub fn build_denial_response(harness: Option<&Harness>, reason: String) -> HookResponse {
    HookResponse::Json(match get_hook_format(harness) {
        Some(HookFormat::Claude(event, _, ResponseFormat::Nested)) => {
            json!({"hookSpecificOutput": build_nested_denial(event, &reason)})
        }
        Some(HookFormat::Claude(_, _, ResponseFormat::Decision)) => json!({"decision": "deny", "reason": reason}),
        Some(HookFormat::Cursor) => json!({"permission": "deny", "user_message": reason, "agent_message": reason}),
        // Copilot CLI reads the top-level keys, and VS Code the nested ones.
        Some(HookFormat::Copilot) => json!({
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
            "hookSpecificOutput": build_nested_denial("PreToolUse", &reason),
        }),
        _ => return HookResponse::Plain(reason),
    })
}

fn build_nested_denial(event: &str, reason: &str) -> Value {
    json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason})
}
