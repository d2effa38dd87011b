//! `check`: its results, its cache, and commands that misbehave.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::set_verify_script;
use crate::{
    sandbox::TestRepo,
    steps::{assert_has_diagnostic, run_concurrently},
};

fn run_failing_check(repo: &TestRepo, args: &str) -> Value {
    repo.run_kitty(&format!("check {args} --json")).parse_json(1)
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition did not become true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits until every process in `~/pids` has exited, and deletes that file.
#[track_caller]
fn wait_for_recorded_processes(repo: &TestRepo) {
    let process_ids = repo.read_file("../pids");
    assert!(!process_ids.is_empty());
    for process_id in process_ids.lines() {
        // An orphan stays a zombie in a container without an init process.
        let script = format!("! kill -0 {process_id} || grep -q ') Z' /proc/{process_id}/stat");
        wait_until(|| repo.run_shell(&script).exit_code == 0);
    }
    repo.run_shell("rm ~/pids").assert_success();
}

#[test]
fn result_is_cached_by_tree_command_and_setup_and_is_current_only_for_its_commit() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "bad\n")]);
    repo.expect_error("check", "invalid_setting");
    repo.commit_config("checks:\n  required: true");
    set_verify_script(&repo, "echo run >> ~/runs; echo private output; grep -q good a");
    repo.expect_error("approve --agent reviewer", "check_required");
    let first_result = run_failing_check(&repo, "");
    assert_eq!((&first_result["status"], &first_result["cached"]), (&json!("failed"), &json!(false)));
    assert_eq!(run_failing_check(&repo, "WP01")["cached"], true);
    let review = repo.run_json("review --agent reviewer");
    assert!(review["brief"].as_str().unwrap().contains("private output"));
    assert!(repo.run_kitty("status").assert_success().contains("check failed"));
    repo.run_hint_command(repo.expect_error("approve --agent reviewer", "check_required"), "reject");
    let brief = worktree.run_json("implement")["brief"].to_string();
    assert!(brief.contains("private output") && brief.contains("sh ~/verify.sh"), "{brief}");

    assert_has_diagnostic(&worktree.run_json("submit")["warnings"], "verify_failed", &["WP01"]);
    repo.run_json("reject --agent reviewer --reason Again");

    worktree.commit_files(&[("a", "good\n")]);
    assert_eq!(repo.run_json("status")["work_packages"][0]["check"]["current"], false);
    assert!(!repo.run_kitty("status").assert_success().contains("check failed"));
    assert_eq!(worktree.run_json("check")["cached"], false);
    let commit = worktree.commit_files(&[]);
    worktree.run_json("submit");
    repo.expect_error("approve --agent other", "check_required");
    let result = repo.run_json("check");
    assert_eq!((&result["commit"], &result["cached"]), (&json!(commit), &json!(true)));
    repo.run_json("approve --agent other");
    assert_eq!(repo.read_file("../runs").lines().count(), 2);

    repo.run_git("config kitty.setup false");
    assert_eq!(run_failing_check(&repo, "")["status"], "setup_failed");
    repo.run_git("config kitty.setup true");
    assert_eq!(repo.run_json("check --merged")["passed"], true);
    assert_eq!(repo.read_file("../runs").lines().count(), 3);
    let events = repo.run_json("log").to_string();
    assert!(events.contains("setup_failed") && !events.contains("private output") && !events.contains("verify.sh"));
}

#[test]
fn misbehaving_command_does_not_affect_the_next_check() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "approved\n")]);
    let background_jobs = "sleep 100 & echo $! >> ~/pids
        if command -v setsid; then setsid sleep 100 & echo $! >> ~/pids; fi";
    set_verify_script(&repo, &format!("{background_jobs}\necho edited > a; echo new > junk; sleep 100"));
    repo.run_git("config kitty.verifyTimeout soon");
    repo.expect_error("check", "invalid_setting");
    repo.run_git("config kitty.verifyTimeout 1s");
    assert_eq!(run_failing_check(&repo, "")["status"], "timed_out");
    wait_for_recorded_processes(&repo);
    repo.run_git("config kitty.verifyTimeout 0");

    set_verify_script(&repo, "git update-index --skip-worktree a; echo edited > a; echo $$ > ~/pids; exec sleep 100");
    let mut process = repo.build_command("git-kitty").arg("check").stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| repo.run_shell("test -s ~/pids").exit_code == 0);
    process.kill().unwrap();
    process.wait().unwrap();
    wait_for_recorded_processes(&repo);

    let script = "set -e; test -z \"$(cat)\"; grep -q approved a; test ! -e junk; echo edited > a
        echo first line; yes | head -c 5000000; echo last line";
    set_verify_script(&repo, &format!("{background_jobs}\n{script}"));
    let result = repo.run_shell_with_stdin("git kitty check --json", "input").parse_json(0);
    wait_for_recorded_processes(&repo);
    let log = repo.read_file(result["log_path"].as_str().unwrap());
    assert!(log.len() < 2_200_000 && log.contains("first line") && log.ends_with("last line\n"));
    repo.run_json("merge");
    assert_eq!(repo.read_file("a"), "approved\n");
}

#[test]
fn packages_are_checked_in_parallel() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.submit_package("WP01", &[("a", "a")]);
    repo.submit_package("WP02", &[("b", "b")]);
    repo.run_git("config kitty.verifyTimeout 1m");
    set_verify_script(&repo, "touch ~/$KITTY_WP; until test -e ~/WP01 -a -e ~/WP02; do sleep 0.02; done; test -e a");
    let exit_codes = run_concurrently(2, |index| repo.run_kitty(&format!("check {}", index + 1)).exit_code);
    assert_eq!(exit_codes, [0, 1]);
}
