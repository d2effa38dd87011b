//! `kitty.lockCommand`.

use serde_json::json;

use super::git_reader::assert_landed_file;
use crate::{sandbox::TestRepo, steps::assert_has_diagnostic};

/// Writes the lock file from the manifests, and edits a file that it should leave alone.
const LOCK_COMMAND: &str = "cat requirements*.txt > uv.lock; test -n \"$IS_TIDY\" || echo edited > README.md";

/// WP01 and WP02 add one requirement each, to the files `manifests`. WP03 depends on both.
fn create_lock_conflict(manifests: [&str; 2], lock_command: &str) -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[("uv.lock", "")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
    repo.approve_package("WP01", &[(manifests[0], "a\n"), ("uv.lock", "a\n")]);
    repo.approve_package("WP02", &[(manifests[1], "b\n"), ("uv.lock", "b\n")]);
    repo.run_git(&format!("config kitty.lockCommand '{lock_command}'"));
    repo
}

#[test]
fn conflict_in_lock_files_only_does_not_pause() {
    let repo = create_lock_conflict(["requirements-a.txt", "requirements-b.txt"], LOCK_COMMAND);
    assert_eq!(repo.start_package("WP03").run_git("show HEAD:uv.lock"), "a\nb");
    repo.run_json("accept --ready");
    assert_eq!(repo.run_json("merge --ready --dry-run")["regenerated"], json!(["uv.lock"]));
    assert_eq!(repo.run_json("merge --ready --no-pause")["regenerated"], json!(["uv.lock"]));
    assert_landed_file(&repo, "uv.lock", "a\nb\n");
    assert_landed_file(&repo, "README.md", "hello\n");
}

#[test]
fn resume_regenerates_the_lock_file_once_its_manifest_is_resolved() {
    let repo = create_lock_conflict(["requirements.txt"; 2], LOCK_COMMAND).with_env("IS_TIDY", "1");
    repo.write_packages(&[("a", ""), ("b", ""), ("c", "")]);
    repo.run_json("finalize");
    repo.approve_package("WP03", &[("requirements2.txt", "c\n"), ("uv.lock", "c\n")]);
    let workspace = repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3));
    repo.expect_error("merge --resume", "conflict");
    workspace.write_file("requirements.txt", "a\nb\n");
    assert_eq!(workspace.run_json("merge --resume")["regenerated"], json!(["uv.lock"]));
    assert_landed_file(&repo, "uv.lock", "a\nb\nc\n");
}

#[test]
fn command_that_fails_or_ignores_the_file_leaves_the_conflict() {
    for command in ["echo partial > uv.lock; false", "true"] {
        let repo = create_lock_conflict(["requirements-a.txt", "requirements-b.txt"], command);
        let paused = repo.run_kitty("merge --ready --json").parse_json(3);
        assert_has_diagnostic(&paused["warnings"], "conflict", &[command, "kitty.lockCommand"]);
        assert!(repo.open_workspace(&paused).read_file("uv.lock").starts_with("<<<<<<<"));
        repo.expect_error("merge --resume", "conflict");
    }
}
