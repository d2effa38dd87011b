//! A conflict is resolved once: in the merge workspace, or in a package that depends on both sides.

use serde_json::json;

use super::git_reader::assert_landed_file;
use crate::{
    sandbox::TestRepo,
    steps::{PackageSpec, STRATEGIES, assert_has_diagnostic},
};

/// Returns the content of the shared file `list`, with `entries` far from its first line.
fn format_list(first_line: &str, entries: &str) -> String {
    format!("{first_line}\n2\n3\n4\n5\n{entries}")
}

/// Plans `packages`, and approves the first `conflict_count`, each of which appends its number to `list`.
fn create_conflicts(packages: &[PackageSpec], conflict_count: usize) -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[("list", &format_list("1", ""))]);
    let repo = repo.plan_mission(packages);
    repo.commit_config("ownership:\n  shared: [list, image]");
    for number in 1..=conflict_count {
        repo.approve_package(&format!("WP0{number}"), &[("list", &format_list("1", &format!("p{number}\n")))]);
    }
    repo
}

/// Runs `git kitty ARGS`, which must stop at a conflict, and returns the worktree that has it.
fn open_conflict(repo: &TestRepo, args: &str) -> TestRepo {
    repo.open_workspace(&repo.run_kitty(&format!("{args} --json")).parse_json(3))
}

#[test]
fn stored_resolution_outlives_an_abort_a_reset_and_other_edits_until_it_is_dropped() {
    let repo = create_conflicts(&[("a", ""), ("b", ""), ("c", ""), ("d", "WP01, WP02")], 3);
    open_conflict(&repo, "merge --ready").write_file("list", format_list("1", "p1\np2\n"));
    open_conflict(&repo, "merge --resume");
    repo.run_json("merge --abort");
    repo.commit_files(&[("list", &format_list("main", ""))]);

    let claim = repo.run_json("implement WP04");
    assert_has_diagnostic(&claim["warnings"], "conflict", &["list", "--drop-resolution"]);
    assert_eq!(repo.open_workspace(&claim).read_file("list"), format_list("main", "p1\np2\n"));

    let paused = repo.run_kitty("merge --ready --json").parse_json(3);
    assert_eq!(
        (&paused["conflicting"], &paused["reused_resolutions"][0]["paths"]),
        (&json!(["WP03"]), &json!(["list"]))
    );
    repo.open_workspace(&paused).write_file("list", format_list("main", "p1\np2\np3\n"));
    let previous = repo.run_json("merge --resume")["previous"].take();
    repo.run_shell(&format!("git reset -q --hard {previous} && git gc -q --prune=now")).assert_success();
    let landed = repo.run_json("merge --ready");
    assert_landed_file(&repo, "list", &format_list("main", "p1\np2\np3\n"));

    repo.run_json("undo");
    repo.run_json(&format!("merge --drop-resolution {}", landed["reused_resolutions"][1]["id"]));
    assert_eq!(repo.run_kitty("merge --ready --dry-run --json").parse_json(1)["conflicting"], json!(["WP03"]));
    repo.run_json("merge --drop-resolution list");
    assert_eq!(repo.run_kitty("merge --drop-resolution list").exit_code, 2);
}

#[test]
fn stored_resolution_includes_its_edits_of_other_files_and_fits_no_other_conflict() {
    let repo = create_conflicts(&[("a", ""), ("b", "")], 0);
    repo.approve_package("WP01", &[("image", "\0one")]);
    repo.approve_package("WP02", &[("image", "\0two")]);
    let workspace = open_conflict(&repo, "merge");
    workspace.run_shell("git show :3:image > moved && git add moved image").assert_success();
    repo.run_shell("git kitty merge --resume && git kitty undo").assert_success();
    assert_has_diagnostic(&repo.run_json("merge")["warnings"], "unreviewed_commits", &["moved"]);
    assert_eq!(repo.read_file("image") + &repo.read_file("moved"), "\0one\0two");

    repo.run_shell("git kitty undo && git kitty reject WP02 --reason Other").assert_success();
    repo.approve_package("WP02", &[("image", "\0three")]);
    open_conflict(&repo, "merge");
}

#[test]
fn resolution_in_a_package_serves_its_dependencies_and_its_dependents() {
    for strategy in STRATEGIES {
        let repo = create_conflicts(&[("a", ""), ("b", ""), ("c", ""), ("d", "WP01, WP02, WP03"), ("e", "WP04")], 3);
        let resolver = open_conflict(&repo, "implement WP04");
        resolver.commit_files(&[("list", &format_list("1", "p1\np2\np3\np4\n"))]);
        resolver.run_shell("git kitty submit && git kitty approve").assert_success();
        repo.commit_files(&[("list", &format_list("main", ""))]);
        if strategy == "merge" {
            resolver.run_shell("git kitty refresh && git kitty submit && git kitty approve").assert_success();
        }
        let expected = format_list("main", "p1\np2\np3\np4\np5\n");
        repo.approve_package("WP05", &[("list", &expected)]);

        let landed = repo.run_json(&format!("merge --strategy {strategy}"));
        assert_eq!(landed["reused_resolutions"][0]["resolved_in"], "WP04");
        assert_landed_file(&repo, "list", &expected);
        assert_eq!(repo.run_git("log --oneline -m -G'<<<<<<<' main"), "");
    }
}

#[test]
fn resolution_in_a_package_does_not_serve_a_changed_conflict() {
    for (path, prefix) in [("list", ""), ("image", "\0")] {
        let repo = create_conflicts(&[("a", ""), ("b", ""), ("c", "WP01, WP02")], 0);
        repo.approve_package("WP01", &[(path, &format!("{prefix}one\n"))]);
        repo.approve_package("WP02", &[(path, &format!("{prefix}rejected\n"))]);
        let resolver = open_conflict(&repo, "implement WP03");
        resolver.commit_files(&[(path, &format!("{prefix}one\nrejected\n"))]);
        resolver.run_shell("git kitty submit && git kitty approve").assert_success();
        repo.run_json("reject WP02 --reason Wrong");
        repo.approve_package("WP02", &[(path, &format!("{prefix}two\n"))]);
        assert_eq!(repo.run_kitty("merge --no-pause --json").parse_json(1)["conflicting"], json!(["WP02"]));
    }
}
