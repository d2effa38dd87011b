//! The command `undo`.

use serde_json::json;

use super::git_reader::{assert_landed_file, assert_landed_paths, has_ancestor};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, assert_has_diagnostic},
    teams::create_team,
};

/// Adds the remote `origin`, which has `main`, and returns it.
fn add_remote(repo: &TestRepo) -> TestRepo {
    repo.run_shell("git clone -q --bare . ../remote && git remote add origin ../remote").assert_success();
    repo.join(repo.path.with_file_name("remote"))
}

#[test]
fn undo_reverses_only_the_last_merge_and_keeps_the_users_edits() {
    for (strategy, method) in STRATEGIES.into_iter().flat_map(|strategy| [(strategy, "reset"), (strategy, "revert")]) {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "WP02")]);
        let merge = format!("merge --ready --strategy {strategy}");
        repo.approve_package("WP01", &[("a", "a")]);
        let first_tip = repo.run_json(&merge)["commit"].take();
        let worktree = repo.start_package("WP02");
        worktree.commit_files(&[("b", "first")]);
        worktree.commit_files(&[("b", "b")]);
        worktree.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
        repo.approve_package("WP03", &[("c", "c")]);
        repo.run_json(&merge);
        if method == "revert" {
            repo.commit_files(&[("later", "later")]);
        }
        repo.run_shell("echo staged > README.md && git add README.md && echo unstaged >> README.md").assert_success();

        let tip = repo.get_head();
        assert_eq!(repo.run_json("undo --dry-run")["files"], json!(["b", "c"]));
        assert_eq!(repo.get_head(), tip);
        let undone = repo.run_json("undo --agent other");
        assert_eq!((&undone["undone"], &undone["method"]), (&json!(["WP02", "WP03"]), &json!(method)));
        assert!(if method == "reset" { undone["commit"] == first_tip } else { has_ancestor(&repo, "main", &tip) });
        assert_landed_paths(&repo, &["a", "b", "c"], &["a"]);
        assert_eq!(repo.run_git("status --short"), "MM README.md");
        assert_eq!(repo.get_lanes(), "done approved approved");
        assert!(repo.get_problem_codes().is_empty());

        assert_eq!(repo.run_json(&merge)["landed"], json!(["WP02", "WP03"]));
        assert!(repo.run_git("log -1 main~").contains("Kitty-Reviewer: reviewer"));
        assert_landed_paths(&repo, &["a", "b", "c"], &["a", "b", "c"]);
    }
}

#[test]
fn pushed_landing_is_reverted_and_its_package_can_be_reworked() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let remote = add_remote(&repo);
    repo.run_json("init --remote origin");
    repo.approve_package("WP01", &[("a/kept", "kept"), ("a/fixed", "broken")]);
    assert!(repo.run_kitty("merge --push").assert_success().contains("git kitty undo"));
    let other = remote.clone_and_init("other", "--remote origin");
    assert_eq!(repo.run_json("undo")["method"], "revert");
    other.run_json("sync");
    assert_eq!(other.get_lanes(), "done");
    repo.run_git("push -q origin main");
    other.run_git("pull -q");
    assert_eq!(other.get_lanes(), "approved");

    repo.run_json("reject WP01 --reason Broken");
    repo.approve_package("WP01", &[("a/fixed", "fixed")]);
    repo.run_json("merge");
    assert_landed_file(&repo, "a/kept", "kept");
    assert_landed_file(&repo, "a/fixed", "fixed");
}

#[test]
fn undo_that_conflicts_or_would_overwrite_an_edit_changes_nothing() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.expect_error("undo", "no_changes");
    repo.approve_package("WP01", &[("a/one", "one"), ("a/two", "two")]);
    repo.run_json("merge");
    repo.write_file("a/one", "edited");
    repo.expect_error("undo", "checkout_in_the_way");
    assert_eq!(repo.read_file("a/one"), "edited");
    let tip = repo.commit_files(&[]);
    assert_eq!(repo.expect_error("undo", "conflict")["conflicts"], json!(["a/one"]));
    assert_eq!((repo.get_head(), repo.run_git("status --short"), repo.get_lanes()), (tip, "".into(), "done".into()));
    repo.run_json("reopen WP01 --reason More");
    repo.expect_error("undo", "illegal_transition");
}

#[test]
fn undo_follows_a_rebase_and_is_itself_reversed_by_a_reset() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    add_remote(&repo)
        .clone_and_init("other", "")
        .run_shell("git commit -q --allow-empty -m Other && git push -q")
        .assert_success();
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_shell("git kitty merge && git pull -q --rebase origin main").assert_success();
    let previous = repo.run_json("undo")["previous"].take();
    assert_landed_paths(&repo, &["a"], &[]);
    repo.run_git(&format!("reset -q --hard {previous}"));
    assert_eq!(repo.get_lanes(), "done");
}

#[test]
fn undo_selects_the_mission_that_has_landed() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_json("merge");
    let other = repo.open_workspace(&repo.run_json("quick other --own b"));
    assert_eq!(repo.run_json("undo --dry-run")["files"], json!(["a"]));
    other.commit_files(&[("b", "b")]);
    other.run_shell("git kitty submit && git kitty approve").assert_success();
    repo.run_json("merge");
    repo.run_hint_command(repo.expect_error("undo", "ambiguous_mission"), "undo");
    assert_landed_paths(&repo, &["a", "b"], &["a"]);
}

#[test]
fn users_revert_that_a_rebase_replays_after_the_landing_is_not_a_lost_landing() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    let script = "git switch -qc side && git cherry-pick kitty/001-demo/WP01 && git revert --no-edit HEAD \
        && git kitty merge --strategy rebase && git rebase -q main && git switch -q main && git merge -q side";
    repo.run_shell(script).assert_success();
    assert!(!repo.has_path("a") && repo.run_git("log -1 --format=%s").starts_with("Revert"));
    assert_eq!((repo.get_lanes(), repo.get_problem_codes()), ("done".into(), Vec::new()));
}

#[test]
fn undo_that_a_pull_combines_with_a_later_landing_is_reported() {
    for pull_mode in ["--rebase", "--no-rebase"] {
        let (_remote, clones) = create_team(&[("a", "")], 2);
        let [first, second] = &clones[..] else { unreachable!() };
        first.approve_package("WP01", &[("a", "a")]);
        first.run_shell("git kitty merge --keep && git push -q origin main && git kitty undo").assert_success();
        // This clone has neither the landing nor its revert.
        second.run_json("merge --strategy squash");
        let pull = format!("git pull -q --no-edit {pull_mode} origin main");
        second.run_shell(&format!("{pull} && git push -q origin main")).assert_success();
        assert!(second.get_problem_codes().is_empty());
        first.run_shell(&format!("{pull} && git push -q origin main")).assert_success();
        second.run_shell(&pull).assert_success();

        for clone in [first, second] {
            assert!(!clone.has_path("a"), "{pull_mode}");
            assert_eq!(clone.get_lanes(), "done", "{pull_mode}");
            assert_has_diagnostic(&clone.run_json("status")["problems"], "landing_lost", &["WP01", "undo"]);
        }
        let problem = first.run_json("status")["problems"][0].take();
        first.run_hint_command(&problem, "--to approved");
        first.run_hint_command(&problem, "kitty merge");
        assert_landed_file(first, "a", "a");
        assert!(first.get_problem_codes().is_empty());
    }
}
