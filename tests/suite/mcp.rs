//! The MCP server, tested through its JSON-RPC interface.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::sandbox::TestRepo;

/// A client that is connected to its own `git kitty mcp` process.
pub struct McpClient {
    server: Child,
    responses: BufReader<ChildStdout>,
}

impl McpClient {
    /// Starts the server in `repo` and completes the initialization handshake.
    pub fn start(repo: &TestRepo) -> Self {
        let mut command = repo.build_command("git");
        command.args(["kitty", "mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let responses = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, responses };
        let client_info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info});
        client.send_request("initialize", params);
        client.send_message(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send_message(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Returns the next line of stdout as the response, so that any other output on stdout fails the test.
    pub fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.send_message(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.responses.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("stdout is not JSON-RPC: {line}"))
    }

    /// Returns the tool's `structuredContent`, and asserts that `isError` is consistent with it.
    #[track_caller]
    fn call_tool(&mut self, tool: &str, arguments: Value) -> Value {
        let mut response = self.send_request("tools/call", json!({"name": tool, "arguments": arguments}));
        let content = response["result"]["structuredContent"].take();
        assert_eq!(response["result"]["isError"], content.get("error").is_some(), "{response}");
        content
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        // `wait` closes the server's stdin first, which makes the server exit.
        self.server.wait().unwrap();
    }
}

#[test]
fn mcp_client_completes_a_mission_without_running_git() {
    let repo = TestRepo::new();
    let mut client = McpClient::start(&repo);
    assert_eq!(client.call_tool("next", json!({}))["error"]["code"], "not_initialized");
    repo.run_json("init --setup 'echo noise; cat' --verify 'echo noise; cat'");
    assert_eq!(client.call_tool("next", json!({}))["action"], "specify");
    let mission = repo.join(client.call_tool("specify", json!({"name": "login"}))["mission"]["dir"].as_str().unwrap());
    for step in ["plan", "tasks"] {
        assert!(client.call_tool("plan", json!({"step": step}))["brief"].is_string());
    }
    mission.write_file("tasks/WP01.md", "---\ntitle: Login\nowned_files: [login.txt]\n---\n");
    assert!(client.call_tool("plan", json!({"step": "finalize"}))["commit"].is_string());

    let started = client.call_tool("implement", json!({"agent": "codex"}));
    let token = &started["context"];
    let workspace = repo.open_workspace(&started);
    workspace.write_file("login.txt", "welcome\n");
    workspace.write_file("extra.txt", "more\n");
    let commit = json!({"action": "commit", "text": "Add login", "context": token});
    assert!(client.call_tool("update", commit.clone())["error"]["message"].as_str().unwrap().contains("extra.txt"));
    let other_agent_commit = json!({"action": "commit", "text": "Mine", "agent": "other"});
    assert_eq!(client.call_tool("update", other_agent_commit)["error"]["code"], "already_claimed");
    client.call_tool("update", json!({"action": "own", "items": ["extra.txt"], "text": "Needed", "context": token}));
    assert!(client.call_tool("update", commit)["commit"].is_string());
    assert_eq!(client.call_tool("submit", json!({"context": token}))["lane"], "for_review");

    let review = client.call_tool("review", json!({"agent": "claude"}));
    assert!(review["diff"].as_str().unwrap().contains("+welcome"));
    assert_eq!(
        client.call_tool("verdict", json!({"decision": "approve", "context": review["context"]}))["lane"],
        "approved"
    );
    let request_with_verify = json!({"name": "merge", "arguments": {"action": "land", "verify": "true"}});
    assert!(client.send_request("tools/call", request_with_verify).to_string().contains("unknown field"));
    assert_eq!(client.call_tool("merge", json!({"action": "dry_run"}))["commit"], Value::Null);
    assert_eq!(client.call_tool("merge", json!({"action": "land"}))["landed"], json!(["WP01"]));
    assert_eq!(repo.read_file("login.txt"), "welcome\n");
    assert_eq!(client.call_tool("status", json!({})), repo.run_json("status"));
}

#[test]
fn canceled_merge_call_does_not_move_the_target() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "1")]);
    let tip = repo.get_head();
    let home = repo.get_home().display().to_string();
    let format_wait = |name: &str| {
        format!("for _ in $(seq 600); do [ -e {home}/{name} ] && break; sleep 0.1; done; [ -e {home}/{name} ]")
    };
    repo.run_git(&format!("config kitty.verify 'touch {home}/started; {}'", format_wait("released")));
    let mut client = McpClient::start(&repo);
    let params = json!({"name": "merge", "arguments": {"action": "land"}});
    client.send_message(json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}));
    repo.run_shell(&format_wait("started")).assert_success();
    client.send_message(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}));
    // The response shows that the server has read the notification.
    client.send_request("ping", json!({}));
    repo.run_shell(&format!("touch {home}/released")).assert_success();
    drop(client);
    assert_eq!(repo.get_head(), tip);
    assert_eq!(repo.run_json("merge")["landed"], json!(["WP01"]));
}
