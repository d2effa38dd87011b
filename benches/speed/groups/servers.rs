//! The MCP server and the dashboard, measured through their protocols.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, ChildStdout},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    BenchContext,
    inputs::{
        legacy::LegacyProject,
        plan::{PlanKind, format_package_code},
        project::{Mission, StartedPackage},
        source_tree,
    },
    sandbox::Sandbox,
    table::{Goal, Row, format_count},
    timing::{CommandTimings, Trial, measure_medians},
};

/// A child process that prints one JSON message per line. It is killed on drop.
struct ServerProcess {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl ServerProcess {
    fn spawn(sandbox: &Sandbox, command_line: &str) -> Self {
        let mut child = sandbox.build_command(command_line).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self { child, stdout }
    }

    fn read_message(&mut self) -> Value {
        serde_json::from_str(&(&mut self.stdout).lines().next().unwrap().unwrap()).unwrap()
    }

    fn send_message(&mut self, message: Value) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a JSON-RPC request and returns the response's `result`.
    fn call_method(&mut self, method: &str, params: Value) -> Value {
        self.send_message(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.read_message()["result"].take()
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        // The process may already have exited.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn measure_seconds(operation: impl FnOnce()) -> f64 {
    let start = Instant::now();
    operation();
    start.elapsed().as_secs_f64()
}

fn start_mcp_server(workspace: &Sandbox) -> ServerProcess {
    let mut server = ServerProcess::spawn(workspace, "git kitty mcp");
    let client_info = json!({"name": "bench", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info});
    assert!(server.call_method("initialize", params)["serverInfo"].is_object());
    server.send_message(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

pub fn measure_mcp(bench: &BenchContext) {
    let missions = [10, bench.scale_size(2000)]
        .map(|package_count| Mission::new(bench, bench.scale_size(200), package_count, PlanKind::PartlyDone));
    let [startup_time] = measure_medians([Trial::new(bench.fast_run_count(), |_| {
        measure_seconds(|| drop(start_mcp_server(&missions[0].repo)))
    })]);
    Row::from_seconds("MCP: start, `initialize` and stop", startup_time).print(Goal::ReportOnly);
    for mission in &missions {
        measure_mcp_tools(bench, mission);
    }
}

fn measure_mcp_tools(bench: &BenchContext, mission: &Mission) {
    let StartedPackage { number, workspace, .. } = mission.start_next_package();
    let code = format_package_code(number);
    let path = source_tree::format_first_file_path(number);
    workspace.run("git config kitty.verify true");
    source_tree::commit_package_changes(&workspace, number);
    workspace.run_kitty("check");
    let mut server = start_mcp_server(&workspace);
    let mut timings = CommandTimings::default();
    let mut call_tool = |tool: &str, variant: &str, arguments: Value| {
        let start = Instant::now();
        let result = server.call_method("tools/call", json!({"name": tool, "arguments": arguments}));
        timings.add_sample(&format!("MCP: `{tool}`{variant}"), start.elapsed().as_secs_f64());
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(result["isError"] == false && text.contains(&code), "{result}");
        serde_json::from_str::<Value>(text).unwrap()
    };
    for _ in 0..bench.fast_run_count() {
        call_tool("status", "", json!({}));
        call_tool("next", "", json!({}));
        assert_eq!(call_tool("check", ", cached", json!({}))["cached"], true);
        call_tool("question", ", ask", json!({"text": "Kilobytes?"}));
        call_tool("question", ", answer", json!({"action": "answer", "text": "1000"}));
    }
    workspace.run_kitty("submit --subtasks-done");
    for _ in 0..bench.fast_run_count() {
        call_tool("comment", ", add", json!({"action": "add", "path": path, "text": "Rename"}));
        let result = call_tool("comment", ", list", json!({"action": "list"}));
        let comments = result["comments"].as_array().unwrap();
        let open_comment = comments.iter().find(|comment| comment["resolved"] == false).unwrap();
        call_tool("comment", ", resolve", json!({"action": "resolve", "id": open_comment["id"]}));
    }
    timings.print_rows(&format_count(mission.packages.len(), "packages"), "MCP: a tool call");
}

pub fn measure_dashboard(bench: &BenchContext) {
    let legacy = LegacyProject::create_large(bench);
    let mission =
        Mission::create_finalized(bench, legacy.create_upgraded_clone(), bench.scale_size(200), PlanKind::PartlyDone);
    let package = mission.start_next_package();
    source_tree::commit_package_changes(&package.workspace, package.number);
    package.workspace.run_kitty("submit --subtasks-done");
    // Started directly, because killing a `git kitty dashboard` process would leave the server running.
    let mut server = ServerProcess::spawn(&mission.repo, "git-kitty-dashboard --json");
    let server_info = server.read_message();
    let port = server_info["port"].as_u64().unwrap() as u16;
    let (_, query) = server_info["url"].as_str().unwrap().split_once('?').unwrap();
    let time_request = |path: &str, expected: &str| {
        let mut response = String::new();
        let seconds = measure_seconds(|| {
            let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let request = format!("GET {path}?{query} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n");
            stream.write_all(request.as_bytes()).unwrap();
            stream.read_to_string(&mut response).unwrap();
        });
        assert!(response.starts_with("HTTP/1.1 200") && response.contains(expected), "{path}: {response:.500}");
        seconds
    };
    let slug = &mission.slug;
    let last_code = format_package_code(mission.packages.len());
    let code = format_package_code(package.number);
    let project_size = legacy.format_size();
    let mission_size = format_count(mission.packages.len(), "packages");
    let mut project_timings = CommandTimings::default();
    let mut mission_timings = CommandTimings::default();
    for _ in 0..bench.fast_run_count() {
        let page_seconds = time_request("/", "<script") + time_request("/overview", slug);
        project_timings.add_sample("dashboard: the page and its overview", page_seconds);
        project_timings.add_sample("dashboard: the inbox", time_request("/inbox", slug));
        for (resource, suffix, expected) in [
            ("mission", "", last_code.as_str()),
            ("timeline", "", &code),
            ("document", "/spec.md", "Shop"),
            ("package", &format!("/{code}"), "for_review"),
            ("diff", &format!("/{code}/all"), "added.rs"),
        ] {
            let seconds = time_request(&format!("/{resource}/{slug}{suffix}"), expected);
            mission_timings.add_sample(&format!("dashboard: a {resource}"), seconds);
        }
    }
    project_timings.print_rows(&project_size, "dashboard: the overview and the inbox");
    mission_timings.print_rows(&mission_size, "dashboard: a mission, its timeline, a document, a package or a diff");
}
