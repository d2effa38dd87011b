//! Merges that are killed or that run concurrently.

use serde_json::{Value, json};

use super::git_reader::count_done_events;
use crate::{sandbox::TestRepo, steps::run_concurrently};

#[test]
fn merge_killed_at_any_step_completes_on_retry() {
    // On its nth invocation, this `git` kills its caller: before running if DIE is 2n - 1, and after if DIE is 2n.
    let shim = "#!/bin/sh\nn=$(($(cat \"$HOME/n\") + 1)); echo $n > \"$HOME/n\"\n\
        [ $((2 * n - 1)) = \"$DIE\" ] && kill -9 $PPID && exit 1\nPATH=${PATH#*:} git \"$@\"; code=$?\n\
        [ $((2 * n)) = \"$DIE\" ] && kill -9 $PPID\nexit $code\n";
    for step in 1.. {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.approve_package("WP01", &[("a", "a")]);
        repo.write_file("../shim/git", shim);
        let killed = repo.run_shell(&format!(
            "chmod +x ../shim/git; echo 0 > ~/n; DIE={step} PATH=~/shim:$PATH git-kitty merge --verify true"
        ));
        let landed = repo.run_shell("git cat-file -e main:a").exit_code == 0;
        assert_eq!(repo.get_lanes(), if landed { "done" } else { "approved" }, "step {step}");
        repo.run_json("merge --verify 'test -e a'");
        assert_eq!(repo.get_lanes(), "done", "step {step}");
        assert_eq!(count_done_events(&repo), 1, "step {step}");
        assert_eq!(repo.read_file("a"), "a", "step {step}");
        assert_eq!(crate::steps::collect_field(&repo.run_json("pool list")["slots"], "state"), ["idle"], "step {step}");
        assert_eq!(repo.run_git("worktree list").lines().count(), 2, "step {step}");
        assert_eq!(repo.run_git("status --porcelain -uno"), "", "step {step}");
        if killed.exit_code == 0 {
            assert!(step > 10, "only {step} steps");
            return;
        }
    }
}

#[test]
fn interrupted_fast_forward_lands_the_same_commit_on_retry() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.install_hook("reference-transaction", "grep ' refs/heads/main' > ~/moved && exit 1; exit 0");
    repo.expect_error("merge", "checkout_in_the_way");
    let prepared_commit = repo.run_shell("rm .git/hooks/reference-transaction && git reset -q && grep -o '\"commit\": \"[0-9a-f]*' .git/kitty/merge/*/state.json | tail -1").assert_success();
    assert_eq!(repo.read_file("a"), "a");
    assert_eq!(repo.get_lanes(), "approved");
    assert!(prepared_commit.ends_with(repo.run_json("merge")["commit"].as_str().unwrap()));
}

#[test]
fn concurrent_merges_lose_no_changes() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    let other = repo.open_workspace(&repo.run_json("quick other --own b"));
    other.commit_files(&[("b", "b")]);
    other.run_shell("git kitty submit && git kitty approve").assert_success();
    let merges: Vec<Value> =
        run_concurrently(4, |index| repo.run_json(&format!("merge --mission {} --verify 'sleep 0.2'", index % 2 + 1)));
    assert_eq!(merges.iter().filter(|merge| merge["landed"] == json!(["WP01"])).count(), 2);
    assert_eq!(repo.read_file("a") + &repo.read_file("b"), "ab");
    assert_eq!(count_done_events(&repo), 1);
    assert_eq!(repo.run_git("status --porcelain -uno"), "");
}

#[test]
fn failed_write_in_the_checkout_is_completed_or_rolled_back() {
    for (has_target_moved, command) in [(false, "merge"), (true, "merge"), (false, "merge --abort")] {
        let repo = TestRepo::new();
        repo.commit_files(&[("a", "old\n"), ("b", "old\n")]);
        let repo = repo.plan_mission(&[("a, b, c", "")]);
        let large_content = "line\n".repeat(100_000);
        repo.approve_package("WP01", &[("a", "new\n"), ("b", &large_content), ("c", &large_content)]);
        repo.run_shell("trap '' XFSZ; ulimit -f 100; git kitty merge").assert_failure();
        assert_ne!(repo.run_git("status --porcelain -uno"), "");
        if has_target_moved {
            repo.run_git("commit -q --allow-empty -m meanwhile");
        }
        repo.run_json(command);
        assert_eq!(repo.get_lanes(), if command == "merge" { "done" } else { "approved" });
        assert_eq!(repo.run_git("status --porcelain -- a b c kitty-specs"), "");
    }
}

#[test]
fn retry_keeps_an_edit_that_follows_a_failed_write() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", &"line\n".repeat(100_000))]);
    repo.run_shell("trap '' XFSZ; ulimit -f 100; git kitty merge").assert_failure();
    repo.write_file("a", "edit\n");
    repo.expect_error("merge", "checkout_in_the_way");
    assert_eq!(repo.read_file("a"), "edit\n");
}
