//! `kitty.notify`.

use serde_json::Value;

use super::SPECIAL_TEXT;
use crate::{sandbox::TestRepo, steps::*, teams::create_team};

/// Returns the notifications that `cat >> ../notifications` has recorded.
fn read_notifications(repo: &TestRepo) -> Value {
    repo.read_file("../notifications").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn command_runs_once_for_each_new_item_and_for_the_landing_under_no_lock() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    // Each of these commands needs a lock, and fails if the notifying command holds it.
    let script =
        "export KITTY_LOCK_TIMEOUT=1s; git kitty note WP01 Notified && git kitty finalize && cat >> ../notifications";
    repo.run_git(&format!("config kitty.notify '{script}'"));
    let worktree = repo.start_package("WP01 --agent ann");
    worktree.run_shell_with_stdin("git kitty question -", SPECIAL_TEXT).assert_success();
    assert_eq!(read_notifications(&repo), repo.run_json("inbox")["items"]);
    repo.run_json("answer WP01 Yes");
    worktree.commit_files(&[("a", "1")]);
    worktree.run_json("submit");
    worktree.run_json("note Unrelated");
    repo.run_json("approve --agent bob");
    repo.run_json("merge --dry-run");
    repo.commit_files(&[("a", "target")]);
    repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3)).write_file("a", "both");
    repo.run_json("merge --resume");
    let kinds = collect_field(&read_notifications(&repo), "kind");
    assert_eq!(kinds, ["question", "review", "ready_to_land", "conflict", "landed"]);
    assert!(!repo.has_path("injected"));
}

#[test]
fn failure_and_timeout_are_warnings() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_git("config kitty.notifyTimeout 0.2s");
    for (script, expected_text) in [("echo No route; exit 3", "No route"), ("sleep 60", "kitty.notifyTimeout")] {
        repo.run_git(&format!("config kitty.notify '{script}'"));
        let result = repo.run_json("question WP01 Why");
        assert_has_diagnostic(&result["warnings"], "notify_failed", &[expected_text]);
        assert_eq!(result["lane"], "blocked");
    }
}

#[test]
fn events_of_another_clone_do_not_notify() {
    let (_remote, clones) = create_team(&[("a", ""), ("b", "")], 2);
    clones[1].run_git("config kitty.notify 'cat >> ../notifications'");
    clones[0].run_json("question WP01 Theirs");
    clones[1].run_json("question WP02 Ours");
    assert_eq!(collect_field(&read_notifications(&clones[1]), "work_package"), ["WP02"]);
    assert_eq!(collect_field(&clones[1].run_json("inbox")["items"], "work_package"), ["WP01", "WP02"]);
}

#[test]
fn conflict_at_submission_and_failed_merge_notify() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "1")]);
    let worktree = repo.start_package("WP02");
    worktree.commit_files(&[("b", "package")]);
    repo.commit_files(&[("b", "target")]);
    repo.run_git("config kitty.notify 'cat >> ../notifications'");
    worktree.run_json("submit");
    repo.run_git("config kitty.verify 'test ! -e a'");
    repo.expect_error("merge --ready", "verify_failed");
    assert_eq!(collect_field(&read_notifications(&repo), "kind"), ["review", "conflict", "failed_check"]);
    assert_eq!(collect_field(&repo.run_json("inbox")["items"], "kind"), ["review", "failed_check", "conflict"]);
}
