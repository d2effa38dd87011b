//! Problems that are reported before the merge.

use serde_json::json;

use crate::{
    sandbox::TestRepo,
    steps::{assert_has_diagnostic, assert_message_names},
};

#[test]
fn conflicts_of_submitted_packages_are_reported_until_they_are_resolved() {
    let repo = TestRepo::new();
    repo.commit_files(&[("go.mod", "1\n2\n3\n4\n5\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "")]);
    repo.submit_package("WP01", &[("go.mod", "one\n2\n3\n4\n5\n")]);
    repo.submit_package("WP03", &[("go.mod", "1\n2\n3\n4\nfive\n"), ("c", "package\n")]);
    assert!(repo.get_problem_codes().is_empty());
    let worktree = repo.submit_package("WP02", &[("go.mod", "uno\n2\n3\n4\n5\n")]);
    let names = ["WP02", "WP01", "go.mod"];
    assert_has_diagnostic(&repo.run_json("status")["problems"], "conflict", &names);
    assert_has_diagnostic(&repo.expect_error("accept", "not_approved")["faults"], "conflict", &names);
    assert_message_names(repo.run_json("review WP01 --agent reviewer")["brief"].as_str().unwrap(), &names);

    repo.run_json("approve WP01 --agent reviewer");
    worktree.run_kitty("refresh --with WP01").assert_failure();
    worktree.commit_files(&[("go.mod", "one uno\n2\n3\n4\n5\n")]);
    worktree.run_json("submit");
    assert_eq!(repo.run_json("status --all")["missions"][0]["problems"], json!([]));
    repo.commit_files(&[("c", "target\n")]);
    assert_has_diagnostic(&repo.run_json("status --all")["missions"][0]["problems"], "conflict", &["WP03", "main"]);
}

#[test]
fn holder_is_warned_of_changes_on_the_target_and_keeps_a_renamed_file() {
    let repo = TestRepo::new();
    let lines = "line\n".repeat(40);
    repo.commit_files(&[("a", &lines), ("other", "other\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a", &format!("{lines}edit\n"))]);
    repo.run_shell("git mv other moved && git commit -qm move").assert_success();
    assert_eq!(worktree.run_json("next")["warnings"], json!([]));

    repo.run_shell("git mv a first && git commit -qm move && git mv first second && git commit -qm move")
        .assert_success();
    assert_has_diagnostic(&worktree.run_json("next")["warnings"], "target_changed", &["WP01", "refresh"]);
    assert_eq!(worktree.run_json("refresh")["warnings"], json!([]));
    worktree.run_shell("echo more >> moved && git commit -qam edit").assert_failure();
    worktree.run_shell("git checkout moved && echo more >> second && git commit -qam edit").assert_success();
    assert_eq!(worktree.run_json("submit")["warnings"], json!([]));
    repo.run_json("approve --agent reviewer");
    repo.run_json("merge --ready");
    assert!(repo.read_file("second").ends_with("edit\nmore\n"));

    assert_has_diagnostic(
        &repo.run_json("quick hotfix --own b")["warnings"],
        "ownership_overlap",
        &["WP02", "001-demo"],
    );
}

#[test]
fn failed_setup_does_not_hide_a_conflict() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
    repo.approve_package("WP01", &[("go.mod", "one\n")]);
    repo.approve_package("WP02", &[("go.mod", "two\n")]);
    repo.run_git("config kitty.setup false");
    let result = repo.run_kitty("implement WP03 --json").parse_json(3);
    assert_eq!(result["conflicts"], json!(["go.mod"]));
    assert_has_diagnostic(&result["warnings"], "setup_failed", &["implement"]);
}
