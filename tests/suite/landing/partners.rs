//! `refresh --with`: resolving a conflict between two packages in one of them.

use serde_json::json;

use super::git_reader::has_ancestor;
use crate::{sandbox::TestRepo, steps::assert_has_diagnostic};

/// WP01 and WP02 are approved and conflict in `index`. WP03 depends on WP01.
fn create_conflict() -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[("index", "base\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "WP01")]);
    repo.commit_config("ownership:\n  shared: index");
    repo.approve_package("WP01", &[("a", "a"), ("index", "base\na\n")]);
    repo.approve_package("WP02", &[("b", "b"), ("index", "base\nb\n")]);
    repo
}

/// Commits `content` as the resolution of `index`, then submits and approves the package.
fn conclude_refresh(worktree: &TestRepo, content: &str) {
    worktree.commit_files(&[("index", content)]);
    worktree.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
}

/// Resolves the conflict in WP01, which then lands after WP02. Returns its worktree.
fn resolve_in_first_package(repo: &TestRepo) -> TestRepo {
    repo.run_json("reject WP01 --reason Conflict");
    let worktree = repo.start_package("WP01");
    let refreshed = worktree.run_kitty("refresh --with wp2 --json").parse_json(3);
    assert_eq!((&refreshed["conflicts"], &refreshed["partners"]), (&json!(["index"]), &json!(["WP02"])));
    conclude_refresh(&worktree, "base\nb\na\n");
    worktree
}

#[test]
fn conflict_names_its_cause_and_its_hint_moves_it_to_the_package() {
    let repo = create_conflict();
    let expected = json!([{"work_package": "WP02", "paths": ["index"], "partners": ["WP01"], "with_target": false}]);
    for flag in ["--dry-run", "--no-pause"] {
        assert_eq!(repo.run_kitty(&format!("merge --ready {flag} --json")).parse_json(1)["causes"], expected);
    }
    repo.expect_error("merge --abort", "no_merge_in_progress");
    let output = repo.run_kitty("merge --ready --no-pause").assert_failure();
    repo.run_hint_command(&output, "reject");
    repo.run_hint_command(&output, "implement");
    let refresh = output.lines().find(|line| line.contains("--with WP01")).unwrap();
    assert_eq!(repo.run_shell(refresh).exit_code, 3);
    conclude_refresh(&repo.join(".worktrees/001-demo-WP02"), "base\na\nb\n");

    repo.commit_files(&[("index", "base\nmain\n")]);
    let cause = repo.run_kitty("merge --ready --no-pause --json").parse_json(1)["causes"][0].take();
    assert_eq!(cause, json!({"work_package": "WP01", "paths": ["index"], "partners": [], "with_target": true}));
    repo.run_git("reset -q --hard HEAD~");
    repo.run_json("merge --ready");
    assert_eq!(repo.read_file("index"), "base\na\nb\n");
}

#[test]
fn package_lands_after_its_partner_and_its_dependents_contain_both() {
    let repo = create_conflict();
    repo.expect_error("refresh WP01 --with WP01", "dependency_cycle");
    repo.expect_error("refresh WP02 --with WP03", "not_approved");
    resolve_in_first_package(&repo);
    repo.expect_error("refresh WP02 --with WP01 --agent Test", "dependency_cycle");
    assert_eq!(repo.run_json("diff WP01")["files"], json!(["a", "index"]));
    assert_eq!(repo.approve_package("WP03", &[("c", "c")]).read_file("b"), "b");
    assert_eq!(repo.run_json("merge")["landed"], json!(["WP02", "WP01", "WP03"]));
    assert_eq!(repo.read_file("index"), "base\nb\na\n");
}

#[test]
fn package_waits_for_a_rejected_partner_and_lands_none_of_its_rejected_code() {
    let repo = create_conflict();
    resolve_in_first_package(&repo);
    let rejected_commit = repo.run_git("rev-parse kitty/001-demo/WP02");
    repo.run_json("reject WP02 --reason Wrong");
    assert_has_diagnostic(&repo.run_json("status")["problems"], "dependency_changed", &["WP01", "WP02"]);
    assert_eq!(repo.run_json("merge --ready")["landed"], json!([]));
    repo.approve_package("WP02", &[("b", "fixed")]);
    assert_eq!(repo.run_json("merge --ready")["landed"], json!(["WP02", "WP01"]));
    assert_eq!(repo.read_file("b") + &repo.read_file("index"), "fixedbase\nb\na\n");
    assert!(!has_ancestor(&repo, "main", &rejected_commit));
}

#[test]
fn refresh_removes_a_canceled_partner() {
    let repo = create_conflict();
    let worktree = resolve_in_first_package(&repo);
    repo.run_json("move WP02 --to canceled --reason Unnecessary");
    let skipped = repo.run_json("merge --ready");
    assert_eq!(skipped["landed"], json!([]));
    repo.run_hint_command(&skipped["warnings"][0], "reject");
    repo.start_package("WP01");
    assert_eq!(worktree.run_json("next")["action"], "refresh");
    assert_eq!(worktree.run_kitty("refresh --json").parse_json(3)["removed_partners"], json!(["WP02"]));
    conclude_refresh(&worktree, "base\na\n");
    repo.run_json("merge --ready");
    assert_eq!(repo.read_file("index"), "base\na\n");
    assert_eq!(repo.run_git("log --oneline -- b"), "");
}
