//! The effect of a merge on the target checkout and on package worktrees.

use super::git_reader::assert_landed_file;
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, assert_message_names, collect_field},
};

#[test]
fn merge_lands_only_the_approved_commit_and_keeps_unmerged_work() {
    for strategy in STRATEGIES {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
        let with_later_commit = repo.approve_package("WP01", &[("a", "approved")]);
        with_later_commit.commit_files(&[("a", "unreviewed")]);
        let with_untracked_file = repo.approve_package("WP02", &[("b", "b")]);
        with_untracked_file.write_file("notes", "mine");
        repo.run_git("config status.showUntrackedFiles no");
        let clean = repo.approve_package("WP03", &[("c", "c")]);
        let merged = repo.run_json(&format!("merge --strategy {strategy}"));
        assert_landed_file(&repo, "a", "approved");
        assert_eq!(merged["warnings"][0]["code"], "unreviewed_commits");
        assert_eq!(with_later_commit.read_file("a"), "unreviewed");
        assert_eq!(with_untracked_file.read_file("notes"), "mine");
        assert!(!clean.has_path(""));
        assert_eq!(
            collect_field(&merged["kept"], "name"),
            ["kitty/001-demo/WP01", with_untracked_file.path.to_str().unwrap()]
        );
        assert_eq!(repo.run_git("branch --list 'kitty/*'").lines().count(), 2);
    }
}

#[test]
fn merge_updates_the_target_checkout_or_reports_blocking_changes() {
    let repo = TestRepo::with_mission(&[("a, README.md", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a"), ("README.md", "theirs")]);
    repo.commit_files(&[("mine", "1\n")]);
    repo.run_shell("git config merge.autoStash true && git config merge.ff false && echo 2 >> mine && echo edit > README.md && echo x > a").assert_success();
    let diagnostics = repo.expect_error("accept", "not_acceptable")["faults"].take();
    assert_eq!(collect_field(&diagnostics, "code"), ["not_approved", "checkout_in_the_way"]);
    assert_message_names(diagnostics[1]["message"].as_str().unwrap(), &["README.md, a"]);
    repo.run_shell("git checkout -q README.md && echo a > .git/info/exclude").assert_success();
    repo.expect_error("merge --ready", "checkout_in_the_way");
    assert_eq!(repo.read_file("a"), "x\n");
    assert_eq!(repo.get_lanes(), "approved planned");
    repo.run_shell("rm a && git kitty merge --ready").assert_success();
    assert_landed_file(&repo, "a", "a");
    assert_eq!(repo.run_git("status --porcelain"), " M mine");
    assert_eq!(repo.run_git("stash list"), "");
}

#[test]
fn merge_deletes_a_large_worktree_in_the_background_and_keeps_a_locked_one() {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", "built\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", "")]);
    let large = repo.approve_package("WP01", &[("a", "one\n")]);
    let locked = repo.approve_package("WP02", &[("b", "two\n")]);
    for number in 0..5_000 {
        large.write_file(&format!("built/{number}/file"), "x");
    }
    locked.run_git("worktree lock .");
    let merged = repo.run_json("merge");
    assert!(!large.path.exists() && locked.has_path("b"));
    assert!(merged["kept"][0]["reason"].as_str().unwrap().contains("locked"), "{merged:#}");
    assert_eq!(repo.run_git("worktree list").lines().count(), 2);
    repo.run_shell("for _ in $(seq 600); do rmdir .git/kitty/trash && exit; sleep 0.1; done; false").assert_success();
}
