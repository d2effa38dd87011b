//! Leasing and releasing slots.

use std::collections::HashSet;

use serde_json::json;

use super::{create_project, list_slots};
use crate::steps::{assert_has_diagnostic, generate_file_names, plan_package_per_file, run_concurrently};

#[test]
fn released_slot_is_leased_again_with_its_caches_and_a_new_setup() {
    let repo = create_project("pool", &[("a", ""), ("b", "")]);
    repo.run_json("init --setup 'mkdir -p node_modules; echo +$KITTY_WP >> node_modules/log' --teardown 'echo -$KITTY_WP >> node_modules/log'");
    let first = repo.approve_package("WP01", &[("a", "a")]);
    assert!(first.path.starts_with(repo.get_home().join(".local/share/git-kitty")), "{:?}", first.path);
    assert_eq!(list_slots(&repo), ["agent leased WP01"]);
    let read_file_id = || first.run_shell("ls -i settings.txt").assert_success();
    let unchanged_file_id = read_file_id();
    assert_eq!(repo.run_json("merge --ready")["released"], json!([first.path]));
    assert_eq!(list_slots(&repo), ["agent idle"]);
    assert_eq!(repo.run_git("branch --list 'kitty/*'"), "");

    let second = repo.start_package("WP02");
    assert_eq!(second.path, first.path);
    assert_eq!(second.read_file("node_modules/log"), "+WP01\n-WP01\n+WP02\n");
    assert_eq!(read_file_id(), unchanged_file_id);
    second.write_file("a", "not mine");
    second.run_shell("git commit -qam Violation").assert_failure();
}

#[test]
fn concurrent_claims_get_different_slots() {
    let files = generate_file_names(6);
    let repo = create_project("pool", &plan_package_per_file(&files));
    assert_eq!(repo.run_json("pool warm 3")["created"].as_array().unwrap().len(), 3);
    assert_eq!(repo.run_json("pool warm 3")["created"], json!([]));
    let worktrees = run_concurrently(6, |index| repo.start_package(&format!("WP0{}", index + 1)));
    for (index, worktree) in worktrees.iter().enumerate() {
        assert_eq!(worktree.run_git("branch --show-current"), format!("kitty/001-demo/WP0{}", index + 1));
    }
    assert_eq!(worktrees.iter().map(|worktree| &worktree.path).collect::<HashSet<_>>().len(), 6);
    assert_eq!(list_slots(&repo).len(), 6);
}

#[test]
fn slot_with_the_fewest_changes_is_preferred() {
    let repo = create_project("pool", &[("a", "")]);
    repo.run_json("pool warm 1");
    repo.commit_files(&[("settings.txt", "newer\n")]);
    let newer_slot = repo.run_json("pool warm 2")["created"][0].clone();
    assert_eq!(repo.run_json("implement WP01")["workspace"], newer_slot);
}

#[test]
fn edited_slot_is_skipped_and_deleted_slot_is_rebuilt() {
    for edit in [
        "echo mine > settings.txt",
        "echo mine > settings.txt && git commit -qam Mine",
        "git switch -qc mine && echo mine > settings.txt",
    ] {
        let repo = create_project("pool", &[("a", "")]);
        let created = repo.run_json("pool warm 2")["created"].clone();
        let [edited, deleted] = [0, 1].map(|index| repo.join(created[index].as_str().unwrap()));
        edited.run_shell(edit).assert_success();
        std::fs::remove_dir_all(&deleted.path).unwrap();
        assert_eq!(repo.start_package("WP01").path, deleted.path);
        assert_eq!(deleted.read_file("settings.txt"), "default\n");
        assert_eq!(repo.run_json("gc --now")["kept"][0]["name"], created[0]);
        assert_eq!(edited.read_file("settings.txt"), "mine\n");
        assert_eq!(list_slots(&repo), ["agent idle", "agent leased WP01"]);
    }
}

#[test]
fn lease_survives_a_killed_process() {
    let repo = create_project("pool", &[("a", "")]);
    repo.run_json("init --setup 'test -e ~/killed || { touch ~/killed; kill -9 $PPID; }'");
    repo.run_kitty("implement WP01").assert_failure();
    assert_eq!(list_slots(&repo), ["agent leased WP01"]);
    repo.start_package("WP01 --takeover --reason Crashed").commit_files(&[("a", "a")]);
    assert_eq!(list_slots(&repo), ["agent leased WP01"]);
}

#[test]
fn unusable_pool_directory_is_named_and_leaves_nothing_behind() {
    let repo = create_project("pool", &[("a", "")]);
    repo.write_file("../file", "");
    for directory in ["pool", ".git/pool", "~/file/pool"] {
        repo.run_git(&format!("config kitty.poolDirectory '{directory}'"));
        let error = repo.expect_error("pool warm 1", "invalid_setting");
        assert!(error["message"].as_str().unwrap().contains("kitty.poolDirectory"), "{error}");
    }
    let error = repo.expect_error("implement WP01", "invalid_setting");
    assert_eq!(list_slots(&repo), [""; 0]);
    repo.run_hint_command(&error, "kitty.poolDirectory");
    repo.run_hint_command(&error, "implement");
    assert_eq!(list_slots(&repo), ["agent leased WP01"]);
    repo.expect_error("pool warm 1000", "limit_exceeded");
}

#[test]
fn check_runs_outside_the_checkout_in_a_slot_that_agents_never_get() {
    let repo = create_project("pool", &[("a", ""), ("b", "")]);
    repo.run_json("init --verify 'mkdir -p node_modules; pwd >> node_modules/log; cp node_modules/log ~; test ! -e report && touch report'");
    for (code, file) in [("WP01", "a"), ("WP02", "b")] {
        repo.approve_package(code, &[(file, "content")]);
        assert_eq!(repo.run_json("merge --ready")["saved"][0]["files"], json!(["report"]));
    }
    assert_eq!(list_slots(&repo), ["agent idle", "check idle"]);
    let check_path = repo.run_json("pool list")["slots"][1]["path"].as_str().unwrap().to_owned();
    assert_eq!(repo.read_file("../log"), format!("{check_path}\n{check_path}\n"));
}

#[test]
fn doctor_leaves_a_running_check_alone() {
    let repo = create_project("nested", &[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_json("merge --verify '(cd $KITTY_ROOT && git kitty doctor --fix && git kitty gc --now) && test -e a'");
}

#[test]
fn included_files_keep_symlinks_and_modification_times() {
    let repo = create_project("pool", &[("a", "")]);
    repo.write_file(".worktreeinclude", "*.db\n");
    repo.run_shell("echo rows > old.db && touch -t 200101010000 old.db && ln -s old.db link.db").assert_success();
    let worktree = repo.start_package("WP01");
    assert_eq!(worktree.run_shell("readlink link.db && date -r old.db +%Y").assert_success(), "old.db\n2001");
}

#[test]
fn slots_follow_a_moved_repository_and_are_reported_after_its_deletion() {
    let repo = create_project("pool", &[("a", ""), ("b", "")]);
    let other_repo = repo.clone_and_init("other", "");
    let worktree = repo.start_package("WP01");
    worktree.write_file("a", "uncommitted");
    repo.run_json("pool warm 1");
    repo.run_shell("cd .. && mv repo moved").assert_success();
    let moved_repo = repo.join(repo.path.with_file_name("moved"));
    assert_eq!(moved_repo.run_json("doctor")["warnings"], json!([]));
    assert_eq!(worktree.run_git("status --porcelain"), "?? a");
    assert_eq!(other_repo.run_json("doctor")["warnings"], json!([]));

    assert_has_diagnostic(&moved_repo.run_json("uninstall")["warnings"], "dirty_worktree", &["agent-1"]);
    assert_eq!(list_slots(&moved_repo), ["agent leased WP01"]);
    std::fs::remove_dir_all(&moved_repo.path).unwrap();
    assert_has_diagnostic(&other_repo.run_json("doctor --fix")["warnings"], "no_workspace", &["agent-1"]);
    assert_eq!(worktree.read_file("a"), "uncommitted");
}
