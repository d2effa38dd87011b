//! A package is `done` only if the target has its code.

use serde_json::json;

use super::git_reader::assert_landed_file;
use crate::{sandbox::TestRepo, steps::assert_has_diagnostic};

#[test]
fn reverted_cherry_pick_is_not_reconciled_but_an_edited_one_is() {
    for (script, key, content) in [
        ("git revert --no-edit HEAD", "landed", "approved"),
        ("printf edited > a && git commit -qam edit", "reconciled", "edited"),
    ] {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.approve_package("WP01", &[("a", "approved")]);
        repo.run_shell(&format!("git cherry-pick -x kitty/001-demo/WP01 && {script}")).assert_success();
        assert_eq!(repo.run_json("merge")[key], json!(["WP01"]));
        assert_landed_file(&repo, "a", content);
    }
}

#[test]
fn accept_and_dry_run_decide_as_merge_does() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.submit_package("WP01", &[("a", "a")]);
    repo.approve_package("WP02", &[("b", "package\n")]);
    repo.run_git("merge -q --no-edit kitty/001-demo/WP01");
    for command in ["accept", "merge --dry-run"] {
        let result = repo.run_json(command);
        assert_eq!([&result["reconciled"], &result["order"]], [&json!(["WP01"]), &json!(["WP02"])]);
    }
    assert_eq!(repo.get_lanes(), "for_review approved");
    repo.commit_files(&[("b", "target\n")]);
    repo.expect_error("accept", "conflict");
    repo.run_kitty("merge --json").parse_json(3);
    for command in ["accept", "merge --dry-run", "merge"] {
        repo.expect_error(command, "merge_in_progress");
    }
}

#[test]
fn rewrite_that_loses_a_landing_is_reported_with_a_remedy() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "approved")]);
    repo.run_json("merge --strategy squash");
    assert_eq!(repo.run_json("status --all")["missions"][0]["problems"], json!([]));
    repo.run_git("rebase -q --onto HEAD~2 HEAD~");
    assert_has_diagnostic(&repo.run_json("status --all")["missions"][0]["problems"], "landing_lost", &["WP01"]);
    repo.expect_error("doctor", "landing_lost");
    let problem = repo.run_json("status")["problems"][0].take();
    repo.run_hint_command(&problem, "--to approved");
    repo.run_hint_command(&problem, "kitty merge");
    assert_landed_file(&repo, "a", "approved");
    assert!(repo.get_problem_codes().is_empty());
}

#[test]
fn rewrite_that_keeps_a_landing_and_its_revert_is_not_reported() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "approved")]);
    repo.run_json("merge --strategy squash");
    repo.run_shell("git revert --no-edit HEAD~ && git rebase -q --force-rebase --signoff HEAD~3").assert_success();
    assert_eq!(repo.get_lanes(), "done");
    assert!(repo.get_problem_codes().is_empty());
}

#[test]
fn merge_fails_if_a_hook_moves_the_target_back() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "approved")]);
    repo.install_hook("post-merge", "git reset -q --hard ORIG_HEAD");
    repo.expect_error("merge", "target_moved");
    assert_eq!(repo.get_lanes(), "approved");
    repo.install_hook("post-merge", "true");
    repo.run_json("merge");
    assert_landed_file(&repo, "a", "approved");
}
