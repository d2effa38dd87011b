//! The schemas and the results of the MCP tools.

use serde_json::{Value, json};

use super::transcript::{assert_snapshot, normalize_output};
use crate::{mcp::McpClient, sandbox::TestRepo};

#[test]
fn tool_schemas() {
    let response = McpClient::start(&TestRepo::new()).send_request("tools/list", json!({}));
    assert_snapshot("mcp_schemas", &format!("{:#}", response["result"]));
}

#[test]
fn tool_results() {
    let repo = TestRepo::new();
    repo.run_json("init");
    let mut client = McpClient::start(&repo);
    let mut transcript = String::new();
    let mut record = |tool: &str, arguments: Value| {
        let mut result =
            client.send_request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take();
        // The text content normally repeats the structured content; it is recorded only where it differs.
        let text = result["content"][0]["text"].as_str().unwrap();
        if serde_json::from_str::<Value>(text).is_ok_and(|content| content == result["structuredContent"]) {
            result["content"] = json!("[STRUCTURED_CONTENT]");
        }
        transcript += &normalize_output(&repo, &format!("> {tool} {arguments}\n{result:#}\n\n"));
    };

    record("next", json!({}));
    record("specify", json!({"name": "demo"}));
    record("plan", json!({"step": "plan"}));
    record("plan", json!({"step": "tasks"}));
    repo.write_file("kitty-specs/001-demo/tasks/WP01.md", "---\ntitle: Part\nowned_files: a\nsubtasks: [T001]\n---\n");
    record("plan", json!({"step": "finalize"}));
    record("implement", json!({"agent": "ann"}));
    record("implement", json!({"agent": "bob", "package": "WP01"}));

    let worktree = repo.join(".worktrees/001-demo-WP01");
    worktree.write_file("a", "package\n");
    worktree.write_file("b", "unowned\n");
    record("update", json!({"action": "commit", "text": "Add a"}));
    record("update", json!({"action": "own", "items": ["b"], "text": "Required"}));
    record("update", json!({"action": "commit", "text": "Add a"}));
    record("update", json!({"action": "note", "text": "Uses UTF-8"}));
    record("update", json!({"action": "refresh"}));
    repo.run_git("config kitty.verify 'test -e a'");
    record("check", json!({}));
    record("submit", json!({}));
    record("update", json!({"action": "subtask", "items": ["T001"]}));
    record("submit", json!({}));
    record("review", json!({"agent": "bob"}));
    record("question", json!({"agent": "bob", "text": "Is b public?"}));
    record("question", json!({"action": "answer", "text": "Yes"}));
    record("comment", json!({"action": "add", "agent": "bob", "path": "b", "line": 1, "text": "Complete this"}));
    record("verdict", json!({"decision": "reject", "agent": "bob", "reason": "Incomplete"}));
    worktree.commit_files(&[("b", "complete\n")]);
    record("submit", json!({}));
    record("comment", json!({"action": "resolve", "id": repo.run_json("comment list")["comments"][0]["id"]}));
    worktree.run_json("submit");
    record("verdict", json!({"decision": "approve", "agent": "eve"}));
    record("status", json!({}));

    repo.commit_files(&[("a", "target\n")]);
    for action in ["dry_run", "land", "abort"] {
        record("merge", json!({"action": action}));
    }
    repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3)).write_file("a", "both\n");
    record("merge", json!({"action": "resume"}));
    record("quick", json!({"title": "Fix a typo", "own": ["README.md"]}));
    record("status", json!({"all": true}));
    assert_snapshot("mcp_results", &transcript);
}
