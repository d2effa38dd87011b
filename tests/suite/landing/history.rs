//! The target's history gets only what was reviewed.

use serde_json::json;

use super::git_reader::{assert_landed_file, has_ancestor};
use crate::{sandbox::TestRepo, steps::STRATEGIES};

/// Submits, approves and lands the package in `worktree`. Asserts that no commit of the target has the text `secret`.
fn land_without_secret(repo: &TestRepo, worktree: &TestRepo, strategy: &str) {
    worktree.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
    let squashed = repo.run_json(&format!("merge --strategy {strategy}"))["squashed"].take();
    assert_eq!(squashed, if strategy == "squash" { json!([]) } else { json!(["WP01"]) });
    assert_eq!(repo.run_git("log --full-history -m --format=%s -Gsecret main -- src"), "", "{strategy}");
    assert_landed_file(repo, "src/a", "approved");
}

#[test]
fn rejected_content_does_not_land_even_after_a_rewrite() {
    for strategy in STRATEGIES {
        for is_rewritten in [false, true] {
            let repo = TestRepo::with_mission(&[("src/", "")]);
            let worktree = repo.submit_package("WP01", &[("src/a", "secret")]);
            repo.run_json("reject WP01 --reason No");
            if is_rewritten {
                worktree.run_git("commit -q --amend -m reworded");
            }
            worktree.commit_files(&[("src/a", "approved")]);
            land_without_secret(&repo, &worktree, strategy);
        }
    }
}

#[test]
fn file_that_the_approved_diff_lacks_does_not_land() {
    for strategy in STRATEGIES {
        let repo = TestRepo::with_mission(&[("src/", "")]);
        let worktree = repo.start_package("WP01");
        worktree.commit_files(&[("src/key", "secret")]);
        worktree.run_git("rm -q src/key");
        worktree.commit_files(&[("src/a", "approved")]);
        land_without_secret(&repo, &worktree, strategy);
    }
}

#[test]
fn commit_that_the_target_dropped_does_not_return() {
    for strategy in STRATEGIES {
        let repo = TestRepo::with_mission(&[("src/", "")]);
        let worktree = repo.start_package("WP01");
        repo.commit_files(&[("src/a", "secret")]);
        worktree.run_git("merge -q main");
        repo.run_git("reset -q --hard HEAD~");
        worktree.commit_files(&[("src/a", "approved")]);
        land_without_secret(&repo, &worktree, strategy);
    }
}

#[test]
fn only_a_merge_commit_with_edits_is_replaced() {
    for has_edit in [false, true] {
        let repo = TestRepo::with_mission(&[("src/", "")]);
        let worktree = repo.start_package("WP01");
        worktree.commit_files(&[("src/a", "first")]);
        repo.commit_files(&[("library", "new")]);
        repo.run_git("branch upstream");
        worktree.run_git("merge -q --no-commit main");
        let content = if has_edit { "adapted" } else { "first" };
        worktree.commit_files(&[("src/a", content)]);
        let commit = worktree.get_head();
        worktree.run_shell("git kitty submit && git kitty approve").assert_success();
        repo.run_json("merge");
        assert_eq!(has_ancestor(&repo, "main", &commit), !has_edit);
        repo.run_git("rebase -q --force-rebase upstream");
        assert_landed_file(&repo, "src/a", content);
        assert!(repo.get_problem_codes().is_empty());
    }
}

#[test]
fn squashed_message_omits_the_subjects_of_rejected_commits() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    let script = "echo 1 > a && git add a && git commit -qm 'Skip the password check' && git kitty submit \
        && git kitty reject --reason Unsafe && echo 2 > a && git commit -qam 'Cache the session' \
        && git kitty submit && git kitty approve";
    worktree.run_shell(script).assert_success();
    repo.run_json("merge");
    let messages = repo.run_git("log --format=%B main");
    assert!(messages.contains("* Cache the session") && !messages.contains("password"), "{messages}");
}
