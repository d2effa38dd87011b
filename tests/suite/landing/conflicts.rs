//! Merges and refreshes that pause on a conflict, and their resolution.

use serde_json::json;

use super::git_reader::{assert_landed_file, list_commits};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, assert_has_diagnostic},
};

/// Creates a mission with two approved packages. WP01 merges cleanly, and WP02 conflicts with the target in `a`.
fn create_conflicting_mission() -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[("a", "base\n")]);
    let repo = repo.plan_mission(&[("first", ""), ("a", "")]);
    repo.approve_package("WP01", &[("first", "1")]);
    repo.approve_package("WP02", &[("a", "package\n")]);
    repo.commit_files(&[("a", "target\n")]);
    repo
}

/// Runs `merge ARGS`, asserts that it pauses on the file `a`, and returns the merge workspace.
fn merge_until_conflict(repo: &TestRepo, args: &str) -> TestRepo {
    let paused = repo.run_kitty(&format!("merge {args} --json")).parse_json(3);
    assert_eq!(paused["conflicts"], json!(["a"]));
    assert_eq!(paused["landed"], json!([]));
    repo.open_workspace(&paused)
}

#[test]
fn conflict_leaves_the_target_unchanged_and_resume_keeps_the_strategy() {
    for strategy in STRATEGIES {
        let repo = create_conflicting_mission();
        let before = repo.get_head();
        let dry_run = repo.run_kitty(&format!("merge --dry-run --strategy {strategy} --json")).parse_json(1);
        assert_eq!(dry_run["conflicts"], json!(["a"]));
        assert_eq!(dry_run["order"], json!(["WP01", "WP02"]));
        let workspace = merge_until_conflict(&repo, &format!("--strategy {strategy}"));
        assert_eq!(repo.get_head(), before);
        assert_eq!(repo.get_lanes(), "approved approved");
        assert_eq!(workspace.run_git("status --porcelain"), "UU a");
        repo.expect_error("merge", "merge_in_progress");
        workspace.run_git("add a");
        repo.expect_error("merge --resume", "conflict");
        workspace.write_file("a", "both\n");
        assert_eq!(repo.run_json("merge --resume")["strategy"], strategy);
        assert_landed_file(&repo, "a", "both\n");
        assert_eq!(repo.get_lanes(), "done done");
        assert!(!workspace.has_path(""));
        let merge_commit_count =
            list_commits(&repo, &format!("{before}..main")).iter().filter(|commit| commit.parents.len() > 1).count();
        assert_eq!(merge_commit_count, if strategy == "merge" { 2 } else { 0 });
    }
}

#[test]
fn resume_detects_changes_made_while_the_merge_was_paused() {
    let repo = create_conflicting_mission();
    let read_git_state =
        || repo.run_shell("git for-each-ref; git status --porcelain; git worktree list").assert_success();
    let before = read_git_state();
    merge_until_conflict(&repo, "");
    repo.run_json("merge --abort");
    assert_eq!(read_git_state(), before);
    repo.expect_error("merge --resume", "no_merge_in_progress");

    merge_until_conflict(&repo, "").run_git("merge --abort");
    merge_until_conflict(&repo, "--resume").commit_files(&[("a", "both\n")]);
    repo.run_json("reject WP01 --reason 'Withdrawn'");
    repo.expect_error("merge --resume", "not_approved");
    repo.run_shell("git kitty submit WP01 && git kitty approve WP01").assert_success();
    repo.commit_files(&[("meanwhile", "x")]);
    repo.run_json("merge --resume");
    assert_eq!([repo.read_file("a"), repo.read_file("meanwhile")], ["both\n", "x"]);
}

#[test]
fn modify_delete_conflict_requires_an_explicit_resolution() {
    let repo = create_conflicting_mission();
    repo.run_shell("git rm -q a && git commit -qm gone").assert_success();
    let workspace = merge_until_conflict(&repo, "");
    let error = repo.expect_error("merge --resume", "conflict");
    workspace.run_shell("rm a").assert_success();
    repo.run_hint_command(error, " add ");
    repo.run_json("merge --resume");
    assert!(!repo.has_path("a"));
}

#[test]
fn conflicting_refresh_changes_the_base_only_once_committed() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("");
    worktree.commit_files(&[("a", "ours\n")]);
    assert_eq!(worktree.run_json("refresh")["moved"], false);
    repo.commit_files(&[("a", "theirs\n"), ("other", "x")]);
    assert_eq!(worktree.run_kitty("refresh --json").parse_json(3)["conflicts"], json!(["a"]));
    worktree.run_git("merge --abort");
    assert_eq!(worktree.run_json("diff")["files"], json!(["a"]));
    worktree.run_kitty("refresh --json").parse_json(3);
    worktree.commit_files(&[("a", "both\n")]);
    repo.run_shell("git kitty submit && git kitty approve && git kitty merge").assert_success();
    assert_landed_file(&repo, "a", "both\n");
}

#[test]
fn submit_refuses_conflict_markers_left_by_refresh() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("go.sum", "ours\n")]);
    repo.commit_files(&[("go.sum", "theirs\n")]);
    worktree.run_kitty("refresh --json").parse_json(3);
    assert!(worktree.run_json("next")["reason"].as_str().unwrap().contains("conflict"));
    worktree.run_hint_command(worktree.expect_error("submit", "dirty_worktree"), "commit");
    worktree.expect_error("submit", "conflict");
    worktree.commit_files(&[("go.sum", "both\n")]);
    worktree.run_json("submit");
}

#[test]
fn split_directory_is_a_conflict() {
    let repo = TestRepo::new();
    repo.commit_files(&[("old/a", "first\n"), ("old/b", "second\n")]);
    let repo = repo.plan_mission(&[("old/", "")]);
    repo.approve_package("WP01", &[("old/c", "third\n")]);
    repo.run_shell("mkdir one two && git mv old/a one && git mv old/b two && git commit -qm split").assert_success();
    assert_eq!(repo.run_kitty("merge --dry-run --json").parse_json(1)["conflicts"], json!(["old"]));
    repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3)).run_git("mv old/c one/c");
    repo.run_json("merge --resume");
    assert_landed_file(&repo, "one/c", "third\n");
}

#[test]
fn resolution_does_not_drop_approved_changes_silently() {
    let repo = create_conflicting_mission();
    merge_until_conflict(&repo, "").run_shell("git checkout HEAD -- a && git rm -q first").assert_success();
    let error = repo.expect_error("merge --resume", "conflict");
    assert_eq!(error["conflicts"], json!(["first"]));
    repo.run_hint_command(error, " restore ");
    assert_has_diagnostic(&repo.run_json("merge --resume")["warnings"], "unreviewed_commits", &["changes to a"]);
    assert_landed_file(&repo, "first", "1");
}

#[test]
fn output_of_a_merge_driver_does_not_reach_standard_output() {
    let repo = create_conflicting_mission();
    repo.commit_files(&[(".gitattributes", "a merge=verbose\n")]);
    repo.run_git("config merge.verbose.driver 'echo merging; cat %B > %A'");
    assert_eq!(repo.run_json("merge --dry-run")["conflicts"], json!([]));
    repo.run_git("config merge.verbose.driver 'printf merging; git merge-file %A %O %B'");
    merge_until_conflict(&repo, "");
}
