//! The limits in `docs/limits.md`, write failures, and malicious repository content.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{
    sandbox::TestRepo,
    steps::{EVENT_LOG, MISSION_DIRECTORY, collect_field},
};

const PACKAGE_FILE: &str = "kitty-specs/001-demo/tasks/WP01.md";

/// Runs a command with 1 GB of address space and 60 s of CPU time, asserts that it fails, and returns the error.
#[track_caller]
fn expect_error_with_limits(repo: &TestRepo, args: &str) -> Value {
    repo.run_shell(&format!("ulimit -v 1000000; ulimit -t 60; git kitty {args} --json")).parse_json(1)["error"].take()
}

#[track_caller]
fn assert_error_names(error: &Value, parts: &[&str]) {
    let message = error["message"].as_str().unwrap();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in {message:.2000}");
}

#[test]
fn oversized_log_line_and_log_are_refused() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.write_file(EVENT_LOG, format!("{{\"event_id\":\"long\",\"reason\":\"{}\"}}\n", "x".repeat(16 << 20)));
    assert_error_names(&expect_error_with_limits(&repo, "validate"), &["status.events.jsonl:1", "16 MiB"]);
    assert_eq!(repo.get_lanes(), "planned");
    std::fs::File::create(repo.path.join(EVENT_LOG)).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_error_names(&expect_error_with_limits(&repo, "status"), &["status.events.jsonl", "1 GiB"]);
}

/// Returns the path of the mission's journal, after an event has created it.
fn create_journal(repo: &TestRepo) -> PathBuf {
    repo.run_kitty("note WP01 First").assert_success();
    std::fs::read_dir(repo.path.join(".git/kitty/journal")).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn journal_over_the_default_limit_is_refused_before_it_is_loaded() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let journal_path = create_journal(&repo);
    repo.run_kitty("status --all").assert_success();
    std::fs::File::create(&journal_path).unwrap().set_len(1_000_000_000).unwrap();
    assert_error_names(&expect_error_with_limits(&repo, "status"), &["journal", "1000000000 bytes", "134217728"]);
    let overview = repo.run_shell("ulimit -v 1000000; git kitty status --all").assert_success();
    assert!(overview.contains("1000000000 bytes"), "{overview}");
    std::fs::write(&journal_path, "{}\n".repeat(524_289)).unwrap();
    assert_error_names(&expect_error_with_limits(&repo, "status"), &["journal", "524289 lines", "524288"]);
}

#[test]
fn hint_raises_the_log_limit_for_writes_and_reads() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let journal_path = create_journal(&repo);
    let original_journal = std::fs::read(&journal_path).unwrap();
    let long_note = format!("note WP01 {}", "x".repeat(5000));
    repo.run_git("config kitty.maxLogSize 4k");
    let error = expect_error_with_limits(&repo, &long_note);
    assert_eq!(std::fs::read(&journal_path).unwrap(), original_journal);
    repo.run_hint_command(&error, "maxLogSize");
    repo.run_kitty(&long_note).assert_success();

    repo.run_kitty("save").assert_success();
    std::fs::remove_file(&journal_path).unwrap();
    repo.run_git("config kitty.maxLogSize 4k");
    let error = expect_error_with_limits(&repo, "log");
    assert_error_names(&error, &["status.events.jsonl", "4096"]);
    repo.run_hint_command(&error, "maxLogSize");
    assert!(repo.run_kitty("log").assert_success().contains("First"));

    repo.run_git("config kitty.maxLogSize large");
    assert_error_names(&repo.run_kitty("status --json").parse_json(2)["error"], &["kitty.maxLogSize", "large"]);
}

#[test]
fn oversized_yaml_and_patterns_are_refused() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let nested_aliases =
        (1..10).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{}, ", level - 1).repeat(9)));
    let cases = [
        (format!("owned_files: [a]\nnotes: {}", "x".repeat(1 << 20)), "1 MiB"),
        (format!("owned_files: [a]\nnotes: {}{}", "[".repeat(100_000), "]".repeat(100_000)), "WP01.md:4"),
        (format!("owned_files: [a]\nl0: &l0 [x]\n{}", nested_aliases.collect::<String>()), "alias"),
        (format!("owned_files: ['{}']", "{a,b}".repeat(40)), "256 alternatives"),
        (format!("owned_files: ['{}']", "a/".repeat(600)), "1,024 bytes"),
    ];
    for (yaml, cause) in cases {
        repo.write_file(PACKAGE_FILE, format!("---\ntitle: One\n{yaml}\n---\n"));
        assert_error_names(&expect_error_with_limits(&repo, "finalize"), &["WP01.md", cause]);
    }
}

#[test]
fn template_execution_is_bounded() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}x{% endfor %}{% endfor %}{% endfor %}";
    repo.write_file(".kittify/templates/brief-plan.md", endless);
    assert_error_names(&expect_error_with_limits(&repo, "plan"), &["brief-plan.md", "limit"]);
}

#[test]
fn package_count_is_limited_to_ten_thousand() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let write_package = |number: usize| {
        let frontmatter = format!("work_package_id: {number:026}\ntitle: Part\nowned_files: [f{number}]");
        repo.write_file(
            &format!("{MISSION_DIRECTORY}/tasks/WP{number:02}.md"),
            format!("---\n{frontmatter}\ndependencies: WP{}\n---\n", number - 1),
        );
    };
    for number in 2..=10_000 {
        write_package(number);
    }
    repo.run_json("validate");
    write_package(10_001);
    assert_error_names(&expect_error_with_limits(&repo, "finalize"), &["10001", "10,000"]);
}

#[test]
fn chain_of_ten_thousand_events_is_read_in_reverse_order() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let format_event = |number: usize| {
        let lane = if number.is_multiple_of(2) { "blocked" } else { "planned" };
        let parents = [format!("e{}", number - 1)];
        format!("{}\n", json!({"event_id": format!("e{number}"), "parents": parents, "wp_id": "WP01", "to_lane": lane}))
    };
    repo.write_file(EVENT_LOG, (1..=10_000).rev().map(format_event).collect::<String>());
    assert_eq!(repo.get_lanes(), "blocked");
    assert_eq!(repo.run_json("log")["events"][9_999]["event_id"], "e10000");
}

#[test]
fn full_disk_returns_an_error_and_loses_no_data() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "one\n")]);
    let events = repo.run_json("log");
    let head = repo.get_head();
    // Like a full disk, a file size limit fails a write after a partial write.
    for (blocks, args) in [(0, "note WP01 Lost"), (8, "note WP01 $(seq 2000 | tr -d '\\n')"), (0, "save"), (0, "merge")]
    {
        let output = repo.run_shell(&format!("trap '' XFSZ; ulimit -f {blocks}; git kitty {args} --json"));
        assert_ne!(output.parse_json(1)["error"]["code"], "internal", "{args}");
        assert_eq!(repo.run_json("log"), events, "{args}");
        assert_eq!(repo.get_head(), head, "{args}");
        assert_eq!(repo.run_git("status --porcelain"), "", "{args}");
    }
    repo.run_json("merge");
    assert_eq!(repo.get_lanes(), "done");
    assert_eq!(repo.get_problem_codes(), [""; 0]);
}

#[test]
fn read_only_repository_allows_reads_and_names_the_path_on_write() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.submit_package("WP01", &[("a", "one\n")]);
    repo.run_shell("rm -r .git/kitty/cache && chmod -R a-w .").assert_success();
    // Root ignores permissions while it has its capabilities.
    let drop_capabilities = if repo.run_shell("id -u").assert_success() == "0" {
        "setpriv --bounding-set=-all --inh-caps=-all"
    } else {
        ""
    };
    let run = |args: &str| repo.run_shell(&format!("{drop_capabilities} git kitty {args} --json"));
    let outputs =
        ["status", "status --all", "next", "log", "diff WP01", "owner a", "validate", "approve WP01"].map(run);
    repo.run_shell("chmod -R u+w .").assert_success();
    let [reads @ .., write] = outputs;
    for read in reads {
        read.parse_json(0);
    }
    assert_error_names(&write.parse_json(1)["error"], &[".git/kitty", "Permission denied"]);
    assert_eq!(repo.get_lanes(), "for_review");
}

#[test]
fn control_characters_are_not_printed() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.write_file(
        PACKAGE_FILE,
        "---\ntitle: \"Bad \\e]0;title\\a \\u009b2J\"\nowned_files: [a]\n---\nText \x1b[2J\u{202e}\n",
    );
    repo.run_json("finalize");
    let text = "\"$(printf 'x\\033[2J\\007\\rY')\"";
    let steps = [
        format!("implement WP01 --agent {text}"),
        format!("note WP01 {text}"),
        format!("move WP01 --to blocked --reason {text}"),
        format!("status --mission {text}"),
        format!("owner {text}"),
    ];
    for args in steps.iter().map(String::as_str).chain(["status", "status --format markdown", "next", "log"]) {
        let output = repo.run_kitty(args);
        let text_output = output.stdout + &output.stderr;
        let is_terminal_control = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!text_output.is_empty() && !text_output.contains(is_terminal_control), "{args}: {text_output:?}");
    }
}

#[test]
fn tracked_symlinks_cannot_redirect_reads_or_writes() {
    let link_paths = [
        ".worktrees",
        ".kittify/derived",
        ".kittify/runtime",
        ".kittify/templates",
        ".kittify/doctrine",
        "kitty-specs/001-demo/plan.md",
        EVENT_LOG,
        "AGENTS.md",
    ];
    for link_path in link_paths {
        let repo = TestRepo::with_mission(&[("a", "")]);
        let secret = "id: secret\ntitle: TOP-SECRET\nenforcement: required\nintent: TOP-SECRET\n";
        for name in ["file", "brief-plan.md", "brief-implement.md", "directives/secret.directive.yaml"] {
            repo.write_file(&format!("../outside/{name}"), secret);
        }
        let target = if link_path.contains(".md") || link_path == EVENT_LOG { "~/outside/file" } else { "~/outside" };
        repo.run_shell(&format!("rm -rf {link_path} && ln -s {target} {link_path} && git add -f {link_path}"))
            .assert_success();
        repo.run_git("commit -q --no-verify -m link");
        let read_outside_directory = || repo.run_shell("cd ~/outside && find . | sort && cat file").assert_success();
        let before = read_outside_directory();
        let submit_script =
            "(cd .worktrees/001-demo-WP01 && touch a && git add a && git commit -qm a && git kitty submit)";
        let setup_script =
            ["init", "plan", "implement", "materialize"].map(|step| format!("git kitty {step}; ")).concat();
        let merge_script = "git kitty approve; git kitty save; git kitty merge --verify true; git kitty doctor --fix";
        let output = repo.run_shell(&format!("{setup_script}{submit_script}; {merge_script}"));
        let text_output = output.stdout + &output.stderr;
        assert!(
            !text_output.contains("TOP-SECRET") && !text_output.contains("internal error"),
            "{link_path}: {text_output}"
        );
        assert_eq!(read_outside_directory(), before, "{link_path}: {text_output}");
    }
}

#[test]
fn event_branch_is_not_used_as_a_path_or_option() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    for branch in ["--upload-pack=touch", "../../outside", "kitty/../../x"] {
        let event = json!({"event_id": branch, "parents": [], "wp_id": "WP01", "kind": "note", "branch": branch});
        repo.write_file(EVENT_LOG, format!("{event}\n"));
        let started = repo.run_json("implement WP01 --takeover --reason Again");
        assert_eq!(started["branch"], "kitty/001-demo/WP01");
    }
    assert_eq!(collect_field(&repo.run_json("status")["work_packages"], "lane"), ["in_progress"]);
}
