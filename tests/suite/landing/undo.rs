//! Merges that are undone by a reset, and packages that are reopened.

use serde_json::json;

use super::git_reader::{assert_landed_file, assert_landed_paths, count_done_events};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, collect_field},
};

#[test]
fn reset_undoes_a_merge_and_a_reopened_package_lands_again() {
    for strategy in STRATEGIES {
        let repo = TestRepo::with_mission(&[("a", "")]);
        let merge = format!("merge --strategy {strategy}");
        repo.approve_package("WP01", &[("a", "broken")]);
        let previous = repo.run_json(&merge)["previous"].take();
        repo.run_shell(&format!(
            "git reset -q --hard {previous} && git reflog expire --expire=now --all && git gc -q --prune=now"
        ))
        .assert_success();
        assert_eq!(repo.get_lanes(), "approved");
        repo.run_json("save");
        assert_eq!(count_done_events(&repo), 0);
        repo.run_json(&format!("{merge} --keep"));
        repo.run_shell("git rm -q a && git commit -qm revert").assert_success();
        assert_eq!(repo.get_lanes(), "done");
        repo.run_json("reopen WP01 --reason 'CI failed'");
        let claim = repo.run_json("implement");
        assert!(claim["brief"].as_str().unwrap().contains("CI failed"));
        assert!(!repo.open_workspace(&claim).has_path("a"));
        repo.open_workspace(&claim).commit_files(&[("a", "fixed")]);
        repo.run_shell(&format!("git kitty submit && git kitty approve && git kitty {merge}")).assert_success();
        assert_landed_file(&repo, "a", "fixed");
        assert_eq!(repo.run_json("status")["work_packages"][0]["forked"], false);
    }
}

#[test]
fn reopened_package_with_a_rewritten_branch_builds_on_its_landed_work() {
    for (strategy, dirty) in STRATEGIES.into_iter().flat_map(|strategy| [(strategy, false), (strategy, true)]) {
        let repo = TestRepo::with_mission(&[("a", "")]);
        let worktree = repo.approve_package("WP01", &[("a/good", "good"), ("a/bad", "bad")]);
        worktree.run_git("commit -q --amend -m reworded");
        repo.run_shell(&format!("git kitty merge --keep --strategy {strategy} && git kitty reopen WP01 --reason Bad"))
            .assert_success();
        if dirty {
            worktree.write_file("a/better", "begun");
        }
        repo.run_json("implement");
        worktree.commit_files(&[("a/better", "better")]);
        if dirty {
            worktree.run_hint_command(worktree.expect_error("submit", "stale_base"), "refresh");
        }
        worktree
            .run_shell("git rm -q a/bad && git commit -qm 'Not bad' && git kitty submit && git kitty approve")
            .assert_success();
        assert_eq!(repo.run_json("diff WP01")["files"], json!(["a/bad", "a/better"]));
        repo.run_json("merge");
        assert_landed_paths(&repo, &["a"], &["a/better", "a/good"]);
    }
}

/// Runs `landing_script`, which lands `a`, and updates `worktree` from the target with `git UPDATE_COMMAND main`.
/// Then resets the target, removes `a` from the package and approves the package.
fn approve_after_undone_merge(repo: &TestRepo, worktree: &TestRepo, landing_script: &str, update_command: &str) {
    let before = repo.get_head();
    worktree.commit_files(&[("b", "b")]);
    repo.run_shell(landing_script).assert_success();
    worktree.run_git(&format!("{update_command} main"));
    repo.run_git(&format!("reset -q --hard {before}"));
    let error = worktree.run_kitty("submit --json").parse_json(1)["error"].take();
    assert!(collect_field(&error["faults"], "code").contains(&"ownership_violation".into()), "{error:#}");
    assert!(error["hint"].as_str().unwrap().contains(" restore "), "{error:#}");
    worktree.run_shell("git restore -SW --source=main a kitty-specs && git commit -qnm Revert").assert_success();
    worktree.run_shell("git kitty submit && git kitty approve").assert_success();
}

#[test]
fn undone_merge_does_not_return_through_the_history_of_another_mission() {
    for (strategy, update_command) in
        STRATEGIES.into_iter().flat_map(|strategy| [(strategy, "merge --no-edit"), (strategy, "rebase")])
    {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.approve_package("WP01", &[("a", "a")]);
        let other = repo.open_workspace(&repo.run_json("quick other --own b"));
        approve_after_undone_merge(
            &repo,
            &other,
            &format!("git kitty merge --mission 1 --strategy {strategy}"),
            update_command,
        );
        repo.run_json("merge --mission 2");
        assert_eq!(repo.run_json("merge --mission 1")["landed"], json!(["WP01"]));
        assert_landed_paths(&repo, &["a", "b"], &["a", "b"]);
    }
}

#[test]
fn undone_reconciled_work_stays_in_the_package_diff() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    let first = repo.approve_package("WP01", &[("a/one", "1")]);
    let manual_merge =
        "git merge -q --squash kitty/001-demo/WP01 && git commit -qm a && git kitty merge --reconcile --keep";
    approve_after_undone_merge(&repo, &repo.start_package("WP02"), manual_merge, "merge --no-edit");
    repo.run_shell("git kitty reject WP01 --reason More && git kitty merge --ready").assert_success();
    assert_eq!(repo.run_git("log --full-history --oneline -- a"), "");
    first.commit_files(&[("a/two", "2")]);
    first.run_shell("git kitty submit && git kitty approve").assert_success();
    repo.run_json("merge");
    assert_landed_paths(&repo, &["a", "b"], &["a/one", "a/two", "b"]);
}
