//! The diagnosis of a merge whose check fails. `src/check/bisection.rs` tests the search itself.

use serde_json::{Value, json};

use super::set_verify_script;
use crate::sandbox::TestRepo;

/// Asserts the action of `next`, and runs its command.
#[track_caller]
fn run_next_command(repo: &TestRepo, expected_action: &str) -> String {
    let step = repo.run_json("next");
    assert_eq!(step["action"], expected_action, "{step:#}");
    repo.run_shell(step["command"].as_str().unwrap()).assert_success()
}

#[track_caller]
fn assert_no_culprit(error: &Value, expected_cause: &str) {
    assert_eq!((&error["culprits"], &error["diagnosis"]["cause"]), (&json!([]), &json!(expected_cause)));
    assert!(!error["hint"].as_str().unwrap().contains("kitty reject"), "{error:#}");
}

#[test]
fn next_leads_from_a_pair_that_fails_together_to_its_landing() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", ""), ("d", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.approve_package("WP02", &[("b", "b")]);
    let worktree = repo.approve_package("WP03", &[("c", "old")]);
    repo.approve_package("WP04", &[("d", "d")]);
    set_verify_script(&repo, "if test -e a && grep -qs old c; then echo incompatible; exit 1; fi");
    let error = repo.expect_error("merge", "verify_failed");
    assert_eq!((&error["culprits"], &error["diagnosis"]["partners"]), (&json!(["WP03"]), &json!(["WP01"])));
    assert!(repo.read_file(error["diagnosis"]["log_path"].as_str().unwrap()).contains("incompatible"));

    repo.run_json("save");
    assert_eq!(repo.get_problem_codes(), ["verify_failed"]);
    run_next_command(&repo, "mend");
    assert!(run_next_command(&repo, "implement").contains("incompatible"));
    worktree.run_json("check");
    run_next_command(&repo, "refresh");
    worktree.run_kitty("check").assert_failure();
    worktree.commit_files(&[("c", "new")]);
    run_next_command(&repo, "submit");
    repo.run_json("approve --agent reviewer");
    run_next_command(&repo, "merge");
    assert_eq!(repo.get_lanes(), "done done done done");
}

#[test]
fn causes_are_distinguished() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.approve_package("WP02", &[("b", "b")]);
    let error = repo.expect_error("merge --verify 'test ! -e b'", "verify_failed");
    assert_eq!((&error["culprits"], &error["diagnosis"]["cause"]), (&json!(["WP02"]), &json!("fails_alone")));

    let fails_once = "--verify 'test -e ~/marker || { touch ~/marker; false; }'";
    assert_no_culprit(&repo.expect_error(&format!("merge {fails_once}"), "verify_failed"), "flaky");
    repo.run_git("config kitty.setup false");
    assert_no_culprit(&repo.expect_error("merge --verify true", "setup_failed"), "setup_failed");
    repo.run_git("config --unset kitty.setup");

    set_verify_script(&repo, "test -e fix");
    assert_no_culprit(&repo.expect_error("merge", "verify_failed"), "broken_target");
    assert_eq!(repo.run_json("next")["action"], "mend");
    repo.commit_files(&[("fix", "")]);
    run_next_command(&repo, "merge");
}
