//! Fails when a command, an error code or an MCP tool has no snapshot.
//!
//! These tests read the stored files, so they can fail once in the run that first writes a missing transcript.

use std::fs;

use clap::{Command, CommandFactory};
use git_kitty::{cli::Cli, util::ErrorCode};
use serde_json::json;

use crate::{mcp::McpClient, sandbox::TestRepo, steps::collect_field};

/// Concatenates the snapshot files whose names end with `suffix`.
fn read_snapshots(suffix: &str) -> String {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/snapshots/expected");
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_str().unwrap().ends_with(suffix))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

/// Returns the command line of each visible leaf subcommand of `command`, starting with `prefix`.
fn list_commands(command: &Command, prefix: &str) -> Vec<String> {
    if !command.has_subcommands() {
        return vec![prefix.to_owned()];
    }
    let subcommands = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    subcommands
        .flat_map(|subcommand| list_commands(subcommand, &format!("{prefix} {}", subcommand.get_name())))
        .collect()
}

#[test]
fn every_command_has_a_snapshot() {
    let mut commands = list_commands(&Cli::command(), "git kitty");
    // The server has no output of its own; `every_mcp_tool_has_a_snapshot` covers its tools.
    commands.retain(|command| command != "git kitty mcp");
    assert!(commands.len() > 40, "{commands:?}");
    let snapshots = read_snapshots(".json.snap");
    commands.retain(|command| {
        !snapshots.contains(&format!("$ {command} ")) && !snapshots.contains(&format!("| {command} "))
    });
    assert!(commands.is_empty(), "commands without a snapshot: {commands:?}");
}

#[test]
fn every_error_code_has_a_snapshot() {
    // Serde's error for an unknown variant lists all variants, each in backticks.
    let message = serde_json::from_value::<ErrorCode>(json!("?")).unwrap_err().to_string();
    let mut codes: Vec<_> = message.split('`').skip(3).step_by(2).collect();
    assert!(codes.len() > 70, "{message}");
    let snapshots = read_snapshots(".json.snap");
    codes.retain(|code| !snapshots.contains(&format!("\n# {code}\n")));
    assert!(codes.is_empty(), "error codes without a snapshot: {codes:?}");
}

#[test]
fn every_mcp_tool_has_a_snapshot() {
    let response = McpClient::start(&TestRepo::new()).send_request("tools/list", json!({}));
    let mut tools = collect_field(&response["result"]["tools"], "name");
    assert!(!tools.is_empty());
    let snapshot = read_snapshots("mcp_results.snap");
    tools.retain(|tool| !snapshot.contains(&format!("\n> {tool} ")));
    assert!(tools.is_empty(), "tools without a snapshot: {tools:?}");
}
