//! The verification command, which runs before the target moves.

use serde_json::json;

use crate::sandbox::TestRepo;

#[test]
fn verify_runs_on_the_merged_files_before_the_target_moves() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.approve_package("WP02", &[("b", "b")]);
    repo.run_git("config kitty.verify 'echo checking; ! test -e a -a -e b'");
    let before = repo.get_head();
    let error = repo.expect_error("merge", "verify_failed");
    assert_eq!(repo.get_head(), before);
    assert_eq!(repo.get_lanes(), "approved approved");
    repo.run_hint_command(error, "reject");
    assert_eq!(repo.run_json("merge --ready")["landed"], json!(["WP01"]));

    repo.run_shell("git kitty submit WP02 && git kitty approve").assert_success();
    repo.expect_error("merge --verify 'git kitty reject WP02 --reason Meanwhile'", "not_approved");
    assert!(!repo.has_path("b"));
}

#[test]
fn resolution_that_fails_verify_can_be_fixed_and_workspace_edits_are_not_overwritten() {
    let repo = TestRepo::new();
    repo.commit_files(&[("go.sum", "old\n"), ("tidy", "untidy\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "")]);
    repo.approve_package("WP01", &[("go.sum", "one\n")]);
    let verify_option = "--verify 'echo junk > junk.txt; echo tidied > tidy; grep -q both go.sum'";
    let verify_error = repo.expect_error(&format!("merge --ready {verify_option}"), "verify_failed");
    let workspace = repo.open_workspace(&verify_error);
    workspace.write_file("go.sum", "both, unreviewed\n");
    let error = repo.expect_error("merge --ready", "dirty_worktree");
    let message = error["message"].as_str().unwrap();
    assert!(message.contains("go.sum") && !message.contains("tidy") && !message.contains("junk.txt"), "{message}");
    repo.run_hint_command(error, "--abort");

    repo.approve_package("WP02", &[("go.sum", "two\n")]);
    repo.approve_package("WP03", &[("c", "three\n")]);
    let workspace = repo.open_workspace(&repo.run_kitty(&format!("merge {verify_option} --json")).parse_json(3));
    workspace.write_file("go.sum", "boht\n");
    let verify_error = repo.expect_error("merge --resume", "verify_failed");
    workspace.write_file("go.sum", "both\n");
    repo.commit_files(&[("moved", "meanwhile\n")]);
    repo.run_hint_command(verify_error, "--resume");
    assert_eq!(["go.sum", "tidy", "c"].map(|path| repo.read_file(path)), ["both\n", "untidy\n", "three\n"]);
    assert!(repo.has_path("moved") && !repo.has_path("junk.txt"));
}
