//! The output of `status` in a terminal, in a pipe and as Markdown.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use unicode_width::UnicodeWidthStr;

use crate::sandbox::TestRepo;

/// Creates a project with the finalized mission `001-login`, whose last package depends on all the others.
pub fn create_login_mission(titles: &[&str]) -> TestRepo {
    let repo = TestRepo::new();
    repo.run_json("init");
    add_mission(&repo, "login", titles);
    repo
}

fn add_mission(repo: &TestRepo, name: &str, titles: &[&str]) {
    let slug = repo.run_json(&format!("specify {name}"))["mission"]["slug"].as_str().unwrap().to_owned();
    repo.write_file(&format!("kitty-specs/{slug}/spec.md"), "# Spec\n");
    for (number, title) in (1..).zip(titles) {
        let mut dependencies = Vec::new();
        if number == titles.len() {
            dependencies.extend((1..number).map(|earlier| format!("WP{earlier:02}")));
        }
        let title = serde_json::json!(title);
        let content =
            format!("---\ntitle: {title}\nowned_files: [part{number}/]\ndependencies: {dependencies:?}\n---\nDo it.\n");
        repo.write_file(&format!("kitty-specs/{slug}/tasks/WP{number:02}.md"), content);
    }
    repo.run_json(&format!("finalize --mission {slug}"));
}

#[test]
fn status_shows_holders_dependencies_and_the_next_command() {
    let repo = create_login_mission(&["Form", "Session", "Keys", "Docs"]);
    repo.run_json("implement WP01 --agent codex");
    repo.run_json("move WP03 --to blocked --reason 'No key yet'");
    let board = repo.run_kitty("status").assert_success();
    let collapsed_board = board.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "7% 0 of 4 done",
        "In progress WP01 Form codex",
        "WP02 Session ready",
        "Docs waits for WP01, WP02, WP03",
        "Blocked WP03 Keys",
        "No key yet",
    ] {
        assert!(collapsed_board.contains(part), "{part}:\n{board}");
    }
    assert!(board.ends_with(&format!("Next: {}", repo.run_json("next")["command"].as_str().unwrap())), "{board}");
}

#[test]
fn status_aligns_columns_with_wide_characters_and_long_titles() {
    let titles = ["ログイン画面を作る".repeat(9), "👨‍👩‍👧 e\u{301}".repeat(30), "word ".repeat(40), "Docs".into()];
    let repo = create_login_mission(&titles.each_ref().map(String::as_str));
    for code in ["WP01", "WP02", "WP03"] {
        repo.run_json(&format!("implement {code} --agent 担当者:{}", "m".repeat(60)));
    }
    for (columns, repo) in [(80, repo.clone()), (51, repo.with_env("COLUMNS", "51"))] {
        let board = repo.run_kitty("status").assert_success();
        assert!(board.lines().all(|line| line.width() <= columns || line.starts_with("Next:")), "{board}");
        let claimed_row_widths: Vec<_> = board.lines().filter(|line| line.contains("担当者")).map(str::width).collect();
        assert_eq!(claimed_row_widths, [columns; 3], "{board}");
    }
}

#[test]
fn color_is_chosen_by_no_color_then_git_config_then_the_terminal() {
    let repo = create_login_mission(&["Form"]);
    let has_color = |line: &str| {
        let output = repo.run_shell(line);
        (output.stdout + &output.stderr).contains('\x1b')
    };
    assert!(!has_color("git kitty status"));
    assert!(has_color("git -c color.ui=always kitty status") && has_color("git -c color.ui=always kitty"));
    repo.run_git("config color.ui always");
    assert!(has_color("git kitty status") && has_color("git kitty submit WP09"));
    assert!(!has_color("NO_COLOR=1 git kitty status") && !has_color("git -c color.ui=false kitty status"));
    assert!(!has_color("git kitty status --json") && !has_color("git kitty status --format markdown"));
}

#[test]
fn watch_prints_each_change_and_exits_when_stdout_closes() {
    let repo = create_login_mission(&["Form"]);
    let mut command = repo.build_command("git-kitty");
    let mut child = command.args(["status", "--watch"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "Planned"));
    add_mission(&repo, "other", &["Else"]);
    repo.run_json("implement WP01 --mission login");
    assert!(lines.any(|line| line == "In progress"));
    drop(lines);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(repo.run_kitty("status --watch --json").parse_json(2)["error"]["code"], "usage");
}

#[test]
fn status_all_collapses_old_missions_and_lists_problems_last() {
    let repo = create_login_mission(&["Form"]);
    repo.run_json("move WP01 --to blocked --reason Later");
    for number in 1..=7 {
        add_mission(&repo, &format!("old{number}"), &["Gone"]);
        repo.run_json(&format!("abandon --mission old{number} --reason No"));
    }
    let list = repo.run_kitty("status --all").assert_success();
    assert!(list.contains("2 earlier") && !list.contains("old2") && list.contains("old3"), "{list}");
    let (_, problems) = list.split_once("Needs you").unwrap();
    assert!(problems.contains("1 blocked") && problems.ends_with("git kitty status --mission 001-login"), "{list}");
    assert!(repo.run_kitty("status --all --full").assert_success().contains("old1"));
}

#[test]
fn markdown_status_includes_the_graph_and_escapes_titles() {
    let repo = create_login_mission(&["A | <b>\"x\"]</b> ``` @all", "Docs"]);
    let page = repo.run_kitty("status --format markdown").assert_success();
    for part in [
        "| WP01 | A \\| \\<b\\>\"x\"\\]\\</b\\> \\`\\`\\` @&#8288;all | planned |",
        "```mermaid\nflowchart LR\n  WP01[\"WP01 A #124; #60;b#62;#34;x#34;#93;#60;/b#62; #96;#96;#96; #64;all\"]",
        "  WP01 --> WP02\n",
    ] {
        assert!(page.contains(part), "{part}\n{page}");
    }
    assert_eq!(repo.run_json("status --format markdown")["markdown"].as_str().unwrap().trim_end(), page);
}

#[test]
fn cached_status_equals_uncached_status() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    // The log has enough events for a checkpoint, and enough bytes to be cached uncompressed.
    let format_note = |number| {
        format!(
            "{}\n",
            serde_json::json!({"event_id": format!("n{number}"), "parents": [], "wp_id": "WP02", "kind": "note", "reason": "x".repeat(999)})
        )
    };
    repo.commit_files(&[(crate::steps::EVENT_LOG, &(0..100).map(format_note).collect::<String>())]);
    let changes = [
        "git kitty move WP02 --to blocked --reason Later",
        "git kitty save",
        "sed -i.old 's/Part 1/Renamed/' kitty-specs/*/tasks/WP01.md && rm kitty-specs/*/tasks/*.old && git kitty finalize",
        "echo 'progress.lane_weights: {blocked: 0.5}' >> .kittify/config.yaml && git commit -qam Weights",
        r#"echo '{"event_id":"x","wp_id":"WP01","to_lane":"canceled"}' >> kitty-specs/001-demo/status.events.jsonl"#,
        "git checkout -q kitty-specs",
        "git kitty implement WP01 && cd .worktrees/* && touch a && git add a && git commit -qm a && git kitty submit",
        "git kitty approve WP01",
        "git kitty merge --ready",
        "git reset -q --hard HEAD~2",
        "git branch next && git kitty retarget next",
    ];
    let read_statuses = || [repo.run_json("status --all"), repo.run_json("status")];
    let mut before = read_statuses();
    assert!(repo.has_path(".git/kitty/cache/states/001-demo"));
    for change in changes {
        repo.run_shell(change).assert_success();
        let cached = read_statuses();
        assert_ne!(cached, before, "{change}");
        repo.run_shell("test -d .git/kitty/cache/logs && rm -r .git/kitty/cache").assert_success();
        before = read_statuses();
        assert_eq!(cached, before, "{change}");
    }
}
