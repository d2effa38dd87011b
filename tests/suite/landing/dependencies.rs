//! Packages that depend on other packages.

use serde_json::json;

use super::git_reader::{assert_landed_paths, has_ancestor};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, assert_message_names},
};

#[test]
fn dependent_contains_its_dependency_and_diffs_only_its_own_changes() {
    for strategy in STRATEGIES {
        let repo = TestRepo::with_mission(&[("a", ""), ("a/old, b", "WP01"), ("c", "WP01")]);
        repo.approve_package("WP01", &[("a/old", "old"), ("a/kept", "kept")]);
        let dependent = repo.start_package("WP02");
        repo.run_json(&format!("merge --ready --strategy {strategy}"));
        assert_eq!(
            [dependent.read_file("a/kept"), repo.approve_package("WP03", &[("c", "c")]).read_file("a/kept")],
            ["kept", "kept"]
        );
        dependent.run_git("rm -q a/old");
        dependent.commit_files(&[("b", "b")]);
        dependent.run_shell("git kitty submit && git kitty approve").assert_success();
        assert_eq!(repo.run_json("diff WP02")["files"], json!(["a/old", "b"]));
        repo.run_json(&format!("merge --strategy {strategy}"));
        assert_landed_paths(&repo, &["a", "b", "c"], &["a/kept", "b", "c"]);
    }
}

#[test]
fn rejected_code_does_not_land_through_a_dependent() {
    for (strategy, refreshed) in STRATEGIES.into_iter().flat_map(|strategy| [(strategy, false), (strategy, true)]) {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
        let dependency = repo.approve_package("WP01", &[("a/good", "good"), ("a/bad", "bad")]);
        let rejected = dependency.get_head();
        let dependent = repo.approve_package("WP02", &[("b", "b")]);
        repo.run_json("reject WP01 --reason 'Drop a/bad'");
        dependency
            .run_shell("git rm -q a/bad && git commit -q --amend -m amended && git kitty submit && git kitty approve")
            .assert_success();
        assert_eq!(repo.run_json("diff WP01 --since-rejection")["files"], json!(["a/bad"]));
        assert_eq!(repo.get_problem_codes(), ["dependency_changed"]);
        if refreshed {
            repo.run_hint_command(&repo.run_json("status")["problems"][0], "refresh");
            assert!(!dependent.has_path("a/bad") && repo.get_problem_codes().is_empty());
            dependent.run_shell("git kitty submit && git kitty approve").assert_success();
        }
        repo.run_json(&format!("merge --strategy {strategy}"));
        assert_landed_paths(&repo, &["a", "b"], &["a/good", "b"]);
        assert!(!has_ancestor(&repo, "main", &rejected));
    }
}

#[test]
fn canceled_code_does_not_land_and_its_dependents_are_reported() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01"), ("c", ""), ("d", "")]);
    for (code, file) in [("WP01", "a"), ("WP02", "b"), ("WP03", "c"), ("WP04", "d")] {
        repo.approve_package(code, &[(file, file)]);
    }
    repo.run_json("move WP01 --to canceled --reason Unnecessary");
    let error = repo.expect_error("merge", "dependency_canceled");
    assert_message_names(&repo.run_hint_command(error, "--ready"), &["WP02", "WP01", "canceled"]);
    assert_landed_paths(&repo, &["a", "b", "c", "d"], &["c", "d"]);
    repo.write_packages(&[("a", ""), ("b", "")]);
    repo.run_shell("git kitty finalize && git kitty merge").assert_success();
    assert_landed_paths(&repo, &["a", "b", "c", "d"], &["b", "c", "d"]);
    assert_eq!(repo.run_git("log --oneline -- a"), "");
}

#[test]
fn implement_pauses_on_a_conflict_between_dependencies() {
    let repo = TestRepo::new();
    repo.commit_files(&[("index", "base\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
    repo.commit_config("ownership:\n  shared: index");
    repo.approve_package("WP01", &[("a", "a"), ("index", "a\n")]);
    repo.approve_package("WP02", &[("b", "b"), ("index", "b\n")]);
    let started = repo.run_kitty("implement WP03 --json").parse_json(3);
    let worktree = repo.open_workspace(&started);
    assert_eq!(started["conflicts"], json!(["index"]));
    assert_eq!(worktree.run_git("diff --name-only --diff-filter=U"), "index");
    worktree.expect_error("submit", "dirty_worktree");
    worktree.commit_files(&[("c", "c")]);
    worktree.expect_error("submit", "conflict");
    worktree.commit_files(&[("index", "a\nb\n")]);
    worktree.run_shell("git kitty submit && git kitty approve").assert_success();
    assert_eq!(worktree.read_file("a") + &worktree.read_file("b"), "ab");
    assert_eq!(repo.run_json("diff WP03")["files"], json!(["c", "index"]));
    assert_eq!(repo.run_json("merge")["reused_resolutions"][0]["resolved_in"], "WP03");
    assert_eq!(repo.read_file("index") + &repo.read_file("c"), "a\nb\nc");
}
