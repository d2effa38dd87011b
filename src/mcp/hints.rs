//! Rendering the commands of a hint as calls of this server's tools.

use serde_json::{Map, Value, json};

use super::tools::MAX_WAIT_SECONDS;
use crate::util::{KittyCommand, SuggestedCommand};

/// Formats `command` as `tool NAME {ARGUMENTS}` if a tool does the same; otherwise as a shell command.
pub fn format_as_tool_call(command: &SuggestedCommand) -> String {
    let tool_call = match command {
        SuggestedCommand::Kitty(command) => to_tool_call(command),
        SuggestedCommand::Shell(_) => None,
    };
    match tool_call {
        Some((tool, arguments)) => format!("tool {tool} {}", Value::Object(arguments)),
        None => command.to_string(),
    }
}

/// Returns the tool's name and arguments, or `None` if no tool has the command or one of its options.
fn to_tool_call(command: &KittyCommand) -> Option<(&str, Map<String, Value>)> {
    let name = command.name();
    let (tool, fixed_argument) = match name {
        "next" | "status" | "specify" | "implement" | "check" | "submit" | "review" => (name, None),
        "plan" | "tasks" | "finalize" => ("plan", Some(("step", name))),
        "own" | "refresh" => ("update", Some(("action", name))),
        "approve" | "reject" => ("verdict", Some(("decision", name))),
        "comment list" => ("comment", Some(("action", "list"))),
        "comment resolve" => ("comment", Some(("action", "resolve"))),
        "merge" => ("merge", Some(("action", "land"))),
        "undo" => ("merge", Some(("action", name))),
        "accept" => ("merge", Some(("action", "dry_run"))),
        _ => return None,
    };
    let mut arguments: Map<_, _> = fixed_argument.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    match (name, command.operands()) {
        (_, []) => None,
        ("own", patterns) => arguments.insert("items".into(), patterns.into()),
        ("comment resolve", [id]) => arguments.insert("id".into(), json!(id)),
        ("specify", [mission_name]) => arguments.insert("name".into(), json!(mission_name)),
        (_, [package]) => arguments.insert("package".into(), json!(package)),
        _ => return None,
    };
    for (option, value) in command.options() {
        let (key, value) = match (name, option) {
            (_, "agent" | "context" | "mission") | ("approve" | "reject", "reason" | "commit") => {
                (option, json!(value))
            }
            ("implement", "takeover") => continue,
            ("implement", "reason") => ("takeover_reason", json!(value)),
            ("refresh", "with") => {
                arguments.entry("items").or_insert(json!([])).as_array_mut()?.push(json!(value));
                continue;
            }
            ("own", "wp") => ("package", json!(value)),
            ("own", "reason") => ("text", json!(value)),
            ("check", "merged") => (option, json!(true)),
            ("check", "no-cache") => ("no_cache", json!(true)),
            ("submit", "allow-empty") => ("allow_empty", json!(true)),
            ("submit", "subtasks-done") => ("subtasks_done", json!(true)),
            ("status", "all") | ("merge" | "accept", "ready") => (option, json!(true)),
            ("merge", "resume" | "abort") => ("action", json!(option)),
            ("next", "any-mission") => ("any_mission", json!(true)),
            ("next", "wait") => ("wait_seconds", json!(MAX_WAIT_SECONDS)),
            _ => return None,
        };
        arguments.insert(key.into(), value);
    }
    Some((tool, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_becomes_a_tool_call_only_if_the_tool_has_every_option() {
        let merge = KittyCommand::new("merge").option("mission", "001-a");
        assert_eq!(
            format_as_tool_call(&merge.clone().flag("abort").into()),
            r#"tool merge {"action":"abort","mission":"001-a"}"#
        );
        assert_eq!(format_as_tool_call(&merge.flag("push").into()), "git kitty merge --push --mission 001-a");
    }
}
