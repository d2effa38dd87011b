//! The dashboard's server and its export. The page itself is tested in tests/browser.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{board::create_login_mission, sandbox::TestRepo, steps::collect_field};

const OWN_ORIGIN: &str = "http://localhost:8000";

/// A dashboard server process, which is killed on drop.
struct Dashboard {
    child: Child,
    port: u16,
    token: String,
    review_token: String,
}

impl Dashboard {
    fn start(repo: &TestRepo) -> Self {
        let mut child =
            repo.build_command("git-kitty").args(["--json", "dashboard"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let startup: Value = serde_json::from_str(&line).unwrap();
        let port = startup["port"].as_u64().unwrap() as u16;
        let [token, review_token] = ["url", "review_url"].map(|key| {
            startup[key].as_str().unwrap().strip_prefix(&format!("http://127.0.0.1:{port}/?token=")).unwrap().into()
        });
        Self { child, port, token, review_token }
    }

    /// Each line of `headers` ends with CRLF.
    fn open_request(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
        let length = body.len();
        let message =
            format!("{request} HTTP/1.1\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}");
        stream.write_all(message.as_bytes()).unwrap();
        stream
    }

    /// Returns the status code and the complete response.
    fn send_request(&self, request: &str, host: &str) -> (u16, String) {
        read_response(self.open_request(request, &format!("Host: {host}\r\n"), ""))
    }

    /// Sends a write as the page does, but with `token` and `origin`.
    fn send_action(&self, token: &str, origin: &str, action: &Value) -> (u16, String) {
        let headers = format!(
            "Host: localhost:8000\r\nOrigin: {origin}\r\nAuthorization: Bearer {token}\r\n\
            Content-Type: application/json\r\n"
        );
        let request = format!("POST /actions?token={}", self.review_token);
        read_response(self.open_request(&request, &headers, &action.to_string()))
    }

    /// Subscribes to the events, and returns an iterator over their revisions. A heartbeat is `None`.
    fn subscribe_to_events(&self) -> impl Iterator<Item = Option<Value>> + use<> {
        let stream = self.open_request(&format!("GET /events?token={}", self.token), "Host: localhost\r\n", "");
        let data_lines =
            BufReader::new(stream).lines().filter_map(|line| line.unwrap().strip_prefix("data: ").map(String::from));
        data_lines.map(|data| (data != "{}").then(|| serde_json::from_str(&data).unwrap()))
    }

    /// Returns the diff of WP01, and the response for each of its files.
    fn get_diff_with_files(&self) -> (Value, Vec<Value>) {
        let diff = self.get_json("/diff/001-demo/WP01/all");
        let [base, commit] = ["base", "commit"].map(|key| diff[key].as_str().unwrap());
        let file_count = diff["files"].as_array().unwrap().len();
        let files = (0..file_count).map(|index| self.get_json(&format!("/file/{base}/{commit}/{index}"))).collect();
        (diff, files)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send_request(&format!("GET {path}?token={}", self.token), &format!("127.0.0.1:{}", self.port))
    }

    fn get_json(&self, path: &str) -> Value {
        let (status, response) = self.get(path);
        assert_eq!(status, 200, "{response}");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

fn read_response(mut stream: TcpStream) -> (u16, String) {
    let mut response = String::new();
    // The server resets the connection after it has refused a body that it did not read.
    let _ = stream.read_to_string(&mut response);
    (response[9..12].parse().unwrap(), response)
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn server_requires_its_token_and_a_local_host() {
    let dashboard = Dashboard::start(&create_login_mission(&["Form"]));
    let (status, page) = dashboard.get("/");
    assert_eq!(status, 200);
    assert!(page.contains("default-src 'none'") && page.contains("referrer-policy: same-origin"));
    assert!(!page.contains(" src=") && !page.contains("@import"), "the page loads nothing else");

    let token = &dashboard.token;
    for query in ["", "?token=", &format!("?token={}", &token[1..]), &format!("?token={}", "0".repeat(32))] {
        for path in ["/", "/overview", "/events"] {
            assert_eq!(dashboard.send_request(&format!("GET {path}{query}"), "localhost").0, 403, "{path}{query}");
        }
    }
    for (host, status) in [("localhost:9000", 200), ("example.invalid", 403), ("localhost.example.invalid:80", 403)] {
        assert_eq!(dashboard.send_request(&format!("GET /?token={token}"), host).0, status, "{host}");
    }
    assert_eq!(dashboard.send_request(&format!("POST /overview?token={token}"), "localhost").0, 403);
}

#[test]
fn write_requires_the_review_token_in_a_header_and_the_own_origin() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let commit = repo.submit_package("WP01 --agent ann", &[("a", "one")]).get_head();
    let dashboard = Dashboard::start(&repo.with_env("KITTY_AGENT", "someone-else"));
    let review_token = &dashboard.review_token;
    let build_action = |operation: Value| json!({ "mission": "001-demo", "package": "WP01", "operation": operation });
    let approval = build_action(json!({ "name": "approve", "commit": commit, "text": "" }));
    for token in ["", &dashboard.token] {
        assert_eq!(dashboard.send_action(token, OWN_ORIGIN, &approval).0, 403, "{token}");
    }
    for origin in ["", "null", "http://localhost:8001", "https://localhost:8000", "http://example.invalid"] {
        assert_eq!(dashboard.send_action(review_token, origin, &approval).0, 403, "{origin}");
    }
    for (operation, expected_status) in [
        (json!({ "name": "approve", "text": "" }), 422),
        (json!({ "name": "merge", "verify": "touch ran" }), 422),
        (json!({ "name": "reject", "commit": commit, "text": "x".repeat(256 << 10) }), 413),
        (json!({ "name": "comment", "commit": commit, "path": "../a", "text": "outside" }), 409),
    ] {
        let (status, response) = dashboard.send_action(review_token, OWN_ORIGIN, &build_action(operation));
        assert_eq!(status, expected_status, "{response}");
    }
    assert_eq!(repo.get_lanes(), "for_review");

    assert_eq!(dashboard.send_action(review_token, OWN_ORIGIN, &approval).0, 200);
    assert_eq!(repo.run_json("status")["work_packages"][0]["reviewer"], repo.run_git("config user.name"));
}

#[test]
fn server_serves_the_documents_of_a_mission_and_no_other_file() {
    let repo = create_login_mission(&["Form"]);
    repo.commit_files(&[("kitty-specs/001-login/checklists/a b.md", "# List\n")]);
    repo.write_file("kitty-specs/001-login/contracts/api.yaml", "a: <b>\n");
    repo.run_shell("cd kitty-specs/001-login && ln -s ../../README.md link.md && echo secret > .env").assert_success();
    let dashboard = Dashboard::start(&repo);
    assert_eq!(dashboard.get_json("/document/001-login/checklists/a%20b.md")["html"], "<h1>List</h1>\n");
    assert_eq!(dashboard.get_json("/document/001-login/contracts/api.yaml")["text"], "a: <b>\n");
    for path in [
        "/README.md",
        "/.git/config",
        "/document/001-login/..%2F..%2FREADME.md",
        "/document/../README.md",
        "/document/001-login/link.md",
        "/document/001-login/.env",
        "/document/001-login/status.events.jsonl",
        "/transcript/001-login/..%2F..%2F..%2Fconfig",
    ] {
        let (status, response) = dashboard.get(path);
        assert_eq!(status, 404, "{path}: {response}");
    }
}

#[test]
fn change_sends_an_event_and_reading_sends_none() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let dashboard = Dashboard::start(&repo);
    let mut events = dashboard.subscribe_to_events();
    assert_eq!(events.next().unwrap().unwrap(), json!({ "board": 0, "run": 0, "watch_error": null }));
    // The first event of the clone creates the journal's directory.
    repo.run_json("note WP01 hello");
    assert_ne!(events.next().unwrap().unwrap()["board"], 0);

    repo.approve_package("WP01", &[("a", "one")]);
    let dashboard = Dashboard::start(&repo);
    for path in ["/overview", "/inbox", "/mission/001-demo", "/package/001-demo/WP01", "/diff/001-demo/WP01/all"] {
        dashboard.get_json(path);
    }
    let first_events: Vec<_> = dashboard.subscribe_to_events().take(2).collect();
    assert_eq!(first_events, [Some(json!({ "board": 0, "run": 0, "watch_error": null })), None]);
}

#[test]
fn package_has_its_feedback_verbatim_and_no_token() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let claimed = repo.run_json("implement WP01 --agent codex");
    let dashboard = Dashboard::start(&repo);
    assert!(dashboard.get_json("/overview")["next_stale_at"].is_string());
    let workspace = repo.open_workspace(&claimed);
    workspace.commit_files(&[("a", "one\n")]);
    workspace.run_json("submit");
    repo.run_json("reject WP01 --agent claude --reason 'Add a *label*'");
    let package = dashboard.get_json("/package/001-demo/WP01");
    assert_eq!(package["feedback"], json!([{ "author": "claude", "text": "Add a *label*" }]));
    assert_eq!(package["history"].as_array().unwrap().last().unwrap()["lane"], "in_progress");
    assert!(!package.to_string().contains(claimed["context"].as_str().unwrap()));
}

#[test]
fn diff_has_every_change_of_the_package_whatever_its_attributes() {
    let repo = TestRepo::with_mission(&[("src/", "")]);
    repo.commit_files(&[("src/edited", "a\nb = 1;\nc\n"), ("src/old name", "moved\n"), ("src/removed", "gone\n")]);
    let worktree = repo.start_package("WP01");
    worktree.run_shell("git mv 'src/old name' 'src/new\tname' && git rm -q src/removed").assert_success();
    worktree.commit_files(&[
        ("src/.gitattributes", "* -diff linguist-generated\n"),
        ("src/binary", "\0"),
        ("src/edited", "a\nb = 22;\nc"),
    ]);
    repo.commit_files(&[("elsewhere.txt", "not the package's\n")]);
    repo.run_shell("git config color.ui always && git config diff.renames false").assert_success();

    let (diff, files) = Dashboard::start(&worktree).get_diff_with_files();
    let expected_paths = ["src/.gitattributes", "src/binary", "src/edited", "src/new\tname", "src/removed"];
    assert_eq!(collect_field(&diff["files"], "path"), expected_paths);
    let summaries = diff["files"].as_array().unwrap().iter();
    let counts: Value =
        summaries.map(|file| json!([file["added_count"], file["removed_count"], file["deferral"]])).collect();
    assert_eq!(counts, json!([[1, 0, null], [0, 0, "binary"], [2, 2, null], [0, 0, null], [0, 1, null]]));
    assert_eq!(diff["files"][3]["old_path"], "src/old name");
    let expected_hunk = json!({
        "new_start": 1,
        "removed_lines": ["b = 1;", "c"],
        "added_count": 2,
        "removed_words": [[[4, 5]], []],
        "added_words": [[[4, 6]], []],
    });
    assert_eq!(files[2]["hunks"], json!([expected_hunk]));
    assert_eq!(files[2]["new_lacks_final_newline"], true);
}

#[test]
fn server_outlives_the_worktree_that_it_was_started_in() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.approve_package("WP01", &[("a", "one\n")]);
    let dashboard = Dashboard::start(&worktree);
    let merge = json!({ "mission": "001-demo", "operation": { "name": "merge" } });
    assert_eq!(dashboard.send_action(&dashboard.review_token, OWN_ORIGIN, &merge).0, 200);
    assert!(!worktree.path.exists());
    assert_eq!(dashboard.get_diff_with_files().1[0]["lines"], json!(["one"]));
}

#[test]
fn rendered_markdown_cannot_run_scripts_or_load_resources() {
    let repo = create_login_mission(&["Form"]);
    let spec = "<script>a()</script>\n\nb <i onclick=c()> [d](javascript:e()) [f](JAVA&#83;CRIPT:g) <data:text/html,h> \
        [i](../../README.md) ![j](https://example.invalid/j.png) [k](https://example.invalid/\"k)\n";
    repo.commit_files(&[("kitty-specs/001-login/spec.md", spec)]);
    assert_eq!(
        Dashboard::start(&repo).get_json("/document/001-login/spec.md")["html"],
        "<pre><code>&lt;script&gt;a()&lt;/script&gt;\n</code></pre>\n<p>b &lt;i onclick=c()&gt; d f data:text/html,h i \
        <a href=\"https://example.invalid/j.png\">j</a> <a href=\"https://example.invalid/%22k\">k</a></p>\n"
    );
}

#[test]
fn export_embeds_api_responses_and_escapes_titles() {
    let repo = create_login_mission(&["</script><!--answers-->{nonce}"]);
    let file = repo.run_json("dashboard --export out/board.html")["file"].take();
    let page = repo.read_file(file.as_str().unwrap());
    let embedded_json = page.split_once("id=\"mission/001-login\">").unwrap().1.split_once("</script>").unwrap().0;
    let mission: Value = serde_json::from_str(embedded_json).unwrap();
    assert_eq!(mission["work_packages"][0]["title"], "</script><!--answers-->{nonce}");
    assert!(page.contains("id=\"package/001-login/WP01\"") && page.contains("id=\"document/001-login/spec.md\""));
}

#[test]
fn export_has_no_token_check_output_or_unchanged_code() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.commit_files(&[("a", "distant code\n1\n2\n3\n")]);
    let claimed = repo.run_json("implement WP01");
    let worktree = repo.open_workspace(&claimed);
    worktree.commit_files(&[("a", "distant code\n1\n2\n3\nadded code\n")]);
    worktree.run_json("submit");
    repo.run_git("config kitty.verify 'echo check output | tr a-z A-Z; false'");
    assert!(repo.run_kitty("check WP01 --json").stdout.contains("CHECK OUTPUT"));
    repo.run_json("dashboard --export board.html");
    let page = repo.read_file("board.html");
    assert!(page.contains("added code"));
    let home = repo.get_home();
    for private_text in [claimed["context"].as_str().unwrap(), "CHECK OUTPUT", "distant code", home.to_str().unwrap()] {
        assert!(!page.contains(private_text), "{private_text}");
    }
}

#[test]
fn export_overwrites_only_an_earlier_export() {
    let repo = create_login_mission(&["Form"]);
    repo.write_file("board.html", "<!doctype html><title>git kitty</title>My page");
    let error = repo.expect_error("dashboard --export board.html", "unsafe_path");
    assert!(repo.read_file("board.html").ends_with("My page"));
    for _ in 0..2 {
        repo.run_hint_command(&error, "--export");
    }
}

#[test]
fn dashboard_reports_startup_errors() {
    TestRepo::new().expect_error("dashboard", "not_initialized");
    let repo = create_login_mission(&["Form"]);
    repo.expect_error("dashboard --mission nothing", "unknown_mission");
    repo.expect_error("dashboard --export kitty-specs", "unsafe_path");
    let first = Dashboard::start(&repo);
    let error = repo.expect_error(&format!("dashboard --port {}", first.port), "io");
    assert!(error["message"].as_str().unwrap().contains(&first.port.to_string()));
}

#[test]
fn diff_in_the_dashboard_counts_as_shown_to_the_git_user() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01 --agent ann", &[("a", "one")]);
    Dashboard::start(&repo).get_json("/diff/001-demo/WP01/all");
    worktree.commit_files(&[("a", "two")]);
    worktree.run_json("submit");
    repo.expect_error("approve", "stale_review");
}
