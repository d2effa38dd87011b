//! What `gc` deletes.

use serde_json::json;

use super::{create_project, list_slots, open_saved_directory};

#[test]
fn saved_files_and_idle_slots_are_deleted_only_when_old_or_with_now() {
    let repo = create_project("pool", &[("a", "")]);
    let slot = repo.approve_package("WP01", &[("a", "a")]);
    slot.write_file(".env", "secret");
    let saved = open_saved_directory(&repo, &repo.run_json("merge"));
    let output = repo.run_json("gc");
    assert_eq!([&output["deleted_saved"], &output["deleted_slots"]], [&json!([]); 2]);
    let output = repo.run_json("gc --now --dry-run");
    assert_eq!(output["deleted_saved"], json!([saved.path]));
    assert_eq!(output["deleted_slots"], json!([slot.path]));
    assert!(saved.has_path(".env") && slot.has_path("a"));

    saved.run_shell("touch -t 200101010000 .").assert_success();
    repo.run_json("gc");
    assert!(!saved.has_path("") && slot.has_path("a"));
    repo.run_json("gc --now");
    assert!(!slot.has_path(""));
    assert_eq!(list_slots(&repo), [""; 0]);
    assert_eq!(repo.run_git("worktree list").lines().count(), 1);
}

#[test]
fn only_superseded_pins_of_landed_missions_are_deleted() {
    let repo = create_project("nested", &[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "rejected")]);
    let rejected_commit = worktree.get_head();
    repo.run_json("reject WP01 --reason Wrong --agent reviewer");
    worktree.run_shell("echo fixed > a && git commit -qa --amend --no-edit && git kitty submit").assert_success();
    let approved_commit = worktree.get_head();
    repo.run_json("approve WP01 --agent reviewer");
    assert_eq!(repo.run_json("gc --now")["pin_count"], 0);

    repo.run_json("merge --strategy squash");
    assert_eq!(repo.run_json("gc")["pin_count"], 1);
    let pins = repo.run_git("for-each-ref refs/kitty/pins");
    assert!(pins.contains(&approved_commit) && !pins.contains(&rejected_commit), "{pins}");
    assert_eq!(repo.run_json("doctor")["warnings"], json!([]));
}
