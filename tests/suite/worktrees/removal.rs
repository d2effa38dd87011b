//! What a removal keeps, saves and deletes.

use serde_json::json;

use super::{create_project, open_saved_directory};
use crate::steps::{assert_has_diagnostic, collect_field, collect_strings};

#[test]
fn ignored_files_are_saved_and_only_caches_and_unmodified_copies_are_not() {
    for mode in ["nested", "pool"] {
        let repo = create_project(mode, &[("a", "")]);
        repo.write_file(".worktreeinclude", "*.db\n");
        repo.write_file("copied.db", "original");
        repo.write_file("edited.db", "original");
        let worktree = repo.approve_package("WP01", &[("a", "a")]);
        worktree.write_file("edited.db", "modified");
        worktree.write_file(".env", "secret");
        worktree.write_file("vendor/deep/notes.txt", "notes");
        worktree.write_file("node_modules/library/index.js", "cache");
        worktree.write_file("build/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
        worktree.run_shell("printf rows > \"$(printf 'latin\\351.db')\"").assert_success();

        let output = repo.run_json("merge");
        let saved = open_saved_directory(&repo, &output);
        let expected_files = [".env", "edited.db", "latin\u{fffd}.db", "vendor"];
        assert_eq!(collect_strings(&output["saved"][0]["files"]), expected_files, "{mode}");
        assert_eq!(
            saved.run_shell("cat .env edited.db latin* vendor/deep/notes.txt").stdout,
            "secretmodifiedrowsnotes"
        );
        assert_eq!(worktree.has_path("node_modules/library/index.js"), mode == "pool");
        assert_eq!(worktree.has_path("build/CACHEDIR.TAG"), mode == "pool");
        assert!(!worktree.has_path(".env") && !worktree.has_path("copied.db"));
    }
}

#[test]
fn cache_setting_replaces_the_default_names_and_never_matches_a_tracked_directory() {
    let repo = create_project("nested", &[("cache/", "")]);
    repo.commit_config("Worktrees:\r\n  Caches: [vendor/, cache]\r");
    let worktree = repo.approve_package("WP01", &[("cache/source.txt", "tracked")]);
    for path in ["vendor/file", "node_modules/file", "cache/local.db", "cache/build/file"] {
        worktree.write_file(path, "content");
    }
    let output = repo.run_json("merge");
    assert_eq!(output["saved"][0]["files"], json!(["cache/build", "cache/local.db", "node_modules"]));
}

#[test]
fn worktree_with_unique_work_is_kept_unchanged() {
    let cases = [
        ("git update-index --skip-worktree settings.txt && echo mine > settings.txt", "settings.txt"),
        ("git update-index --assume-unchanged settings.txt && echo mine > settings.txt", "settings.txt"),
        ("git init -q vendor/library", "vendor/library"),
        ("git bisect start", "bisection"),
        ("git worktree lock .", "locked"),
    ];
    for mode in ["nested", "pool"] {
        for (script, expected_reason) in cases {
            let repo = create_project(mode, &[("a", "")]);
            let worktree = repo.approve_package("WP01", &[("a", "a")]);
            worktree.write_file(".env", "secret");
            worktree.run_shell(script).assert_success();
            let output = repo.run_json("merge");
            assert!(collect_field(&output["kept"], "reason")[0].contains(expected_reason), "{script}: {output:#}");
            assert_eq!(worktree.read_file(".env"), "secret");
            assert_eq!(worktree.run_git("branch --show-current"), "kitty/001-demo/WP01");
        }
    }
}

#[test]
fn repository_inside_a_cache_keeps_a_nested_worktree() {
    let repo = create_project("nested", &[("a", "")]);
    let worktree = repo.approve_package("WP01", &[("a", "a")]);
    worktree.run_git("init -q node_modules/patched");
    assert!(repo.run_json("merge")["kept"][0]["reason"].as_str().unwrap().contains("node_modules/patched"));
}

#[test]
fn worktree_that_the_user_created_is_not_removed() {
    let repo = create_project("nested", &[("a", "")]);
    let worktree = repo.approve_package("WP01", &[("a", "a")]);
    repo.run_git(&format!("worktree remove {}", worktree.path.display()));
    repo.run_git("worktree add -q .worktrees/mine kitty/001-demo/WP01");
    assert_eq!(repo.run_json("merge")["removed"], json!([]));
    repo.run_kitty("doctor --fix");
    assert!(repo.has_path(".worktrees/mine/a"));
}

#[test]
fn file_that_is_written_after_the_inventory_is_saved() {
    let repo = create_project("nested", &[("a", "")]);
    let worktree = repo.approve_package("WP01", &[("a", "a")]);
    // This `git` writes to the worktree right after the real one has listed its content.
    let real_git = repo.run_shell("command -v git").assert_success();
    let late_write = "case \"$*\" in *--ignored=matching*) echo late > late.txt; echo edit >> settings.txt;; esac";
    let wrapper = format!(
        "#!/bin/sh\n{real_git} \"$@\" || exit\ncd {} 2>/dev/null || exit 0\n{late_write}\n",
        worktree.path.display()
    );
    repo.write_executable("../bin/git", &wrapper);
    repo.run_shell("PATH=$HOME/bin:$PATH git-kitty merge").assert_success();
    assert!(!worktree.has_path(""));
    let script = "until [ -e .git/kitty/saved/*/late.txt ]; do sleep 0.05; done; cat .git/kitty/saved/*/*";
    assert_eq!(repo.run_shell(&format!("timeout 60 sh -c '{script}'")).assert_success(), "late\ndefault\nedit");
}

#[test]
fn abandon_undo_restores_saved_files() {
    for mode in ["nested", "pool"] {
        let repo = create_project(mode, &[("a", "")]);
        repo.start_package("WP01").write_file("vendor/dev.db", "rows");
        let saved = open_saved_directory(&repo, &repo.run_json("abandon --reason Later"));
        assert_eq!(repo.run_json("abandon --undo")["restored"].as_array().unwrap().len(), 1);
        assert_eq!(repo.start_package("WP01").read_file("vendor/dev.db"), "rows");
        assert!(!saved.has_path(""));
    }
}

#[test]
fn failed_teardown_keeps_the_worktree_and_can_be_repeated() {
    let repo = create_project("nested", &[("a", "")]);
    repo.run_json("init --teardown 'test -e ~/allowed && cat .env > ~/torn-down-$KITTY_WP-$KITTY_SLOT'");
    let worktree = repo.approve_package("WP01", &[("a", "a")]);
    worktree.write_file(".env", "secret");
    assert!(repo.run_json("merge")["kept"][0]["reason"].as_str().unwrap().contains("allowed"));
    repo.write_file("../allowed", "");
    assert!(collect_strings(&repo.run_json("doctor --fix")["fixed"])[0].contains(".git/kitty/saved/"));
    assert_eq!(repo.read_file("../torn-down-WP01-1"), "secret");
    assert!(!worktree.has_path(""));
}

#[test]
fn worktree_is_kept_while_its_setup_runs() {
    let repo = create_project("nested", &[("a", "")]);
    repo.run_json("init --setup 'cd $KITTY_ROOT && git kitty abandon --reason Meanwhile --json > ~/abandon.json'");
    repo.run_kitty("implement WP01");
    assert!(repo.read_file("../abandon.json").contains("a git kitty command is running in it"));
    assert!(repo.has_path(".worktrees/001-demo-WP01/settings.txt"));
}

#[test]
fn edits_and_commits_in_the_merge_workspace_are_saved() {
    let repo = create_project("nested", &[("settings.txt", "")]);
    repo.approve_package("WP01", &[("settings.txt", "package\n")]);
    repo.commit_files(&[("settings.txt", "target\n")]);
    let start_merge = |args: &str| repo.run_kitty(&format!("merge {args} --json")).parse_json(3);
    let workspace = repo.open_workspace(&start_merge(""));
    assert_eq!(repo.run_json("merge --abort")["saved"], json!([]));

    start_merge("");
    workspace.run_shell("echo resolved > settings.txt && git reset -q").assert_success();
    assert_eq!(open_saved_directory(&repo, &start_merge("--resume")).read_file("settings.txt"), "resolved\n");

    workspace.run_shell("echo committed > settings.txt && git commit -qam Mine && echo new > new.txt").assert_success();
    let commit = workspace.get_head();
    assert_eq!(open_saved_directory(&repo, &repo.run_json("merge --abort")).read_file("new.txt"), "new\n");
    assert_eq!(repo.run_git("for-each-ref --format='%(objectname)' refs/kitty/saved"), commit);
    repo.run_json("gc --now");
    assert_eq!(repo.run_git("for-each-ref refs/kitty/saved"), "");
}

#[test]
fn reviewers_commit_survives_the_next_review_and_keeps_the_review_worktree() {
    let repo = create_project("nested", &[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "first")]);
    worktree.write_file("a", "dirty");
    let review = repo.open_workspace(&repo.run_json("review WP01 --agent reviewer"));
    let commit_experiment = |message: &str| {
        review.run_git(&format!("commit -q --no-verify --allow-empty -m {message}"));
        review.get_head()
    };
    let first_commit = commit_experiment("First");
    assert_has_diagnostic(&repo.run_json("review WP01 --agent reviewer")["warnings"], "unreviewed_commits", &["saved"]);
    assert_ne!(repo.run_git(&format!("for-each-ref --contains {first_commit}")), "");

    let second_commit = commit_experiment("Second");
    repo.run_json("approve WP01 --agent reviewer");
    assert!(repo.run_json("merge")["kept"].to_string().contains("is on no branch"));
    assert_eq!(review.get_head(), second_commit);
}

#[test]
fn conflicted_refresh_does_not_overwrite_an_ignored_file() {
    let repo = create_project("nested", &[("settings.txt", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("settings.txt", "package\n")]);
    worktree.write_file("seed.db", "mine");
    repo.run_shell("echo theirs > seed.db && git add -f seed.db").assert_success();
    repo.commit_files(&[("settings.txt", "target\n")]);
    assert!(worktree.expect_error("refresh", "dirty_worktree")["message"].as_str().unwrap().contains("seed.db"));
    assert_eq!(worktree.read_file("seed.db"), "mine");
}

#[test]
fn submit_names_an_ignored_file_that_the_package_owns() {
    let repo = create_project("nested", &[("a, build/tool.sh", "")]);
    let worktree = repo.start_package("WP01");
    worktree.write_file("build/tool.sh", "source");
    worktree.commit_files(&[("a", "a")]);
    let warnings = &worktree.run_json("submit")["warnings"];
    assert_has_diagnostic(warnings, "dirty_worktree", &["build/tool.sh"]);
    worktree.run_hint_command(&warnings[0], "add --force");
    worktree.run_git("commit -qm Tool");
    assert_eq!(worktree.run_json("submit")["warnings"], json!([]));
}
