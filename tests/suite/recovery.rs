//! Recovery from interrupted or outdated work, through `next`, `refresh` and the hints of errors.

use serde_json::json;

use crate::{
    sandbox::TestRepo,
    steps::{MISSION_DIRECTORY, collect_field, collect_strings},
};

impl TestRepo {
    /// Asserts that `next ARGS` suggests `expected_action`, and runs the suggested command.
    #[track_caller]
    fn run_next_command(&self, args: &str, expected_action: &str) {
        let next = self.run_json(&format!("next {args}"));
        assert_eq!(next["action"], expected_action, "{next:#}");
        self.run_shell(next["command"].as_str().unwrap()).assert_success();
    }

    /// Returns the paths in the diff of the package `code`, one per line.
    fn list_changed_files(&self, code: &str) -> String {
        self.run_kitty(&format!("diff {code} --name-only")).assert_success()
    }
}

#[test]
fn next_distinguishes_a_written_document_from_its_template() {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init && git kitty specify demo").assert_success();
    let get_reason = || repo.run_json("next")["reason"].as_str().unwrap().to_owned();
    // The reason names the document that is still to be written, and no longer once it has content.
    assert!(get_reason().contains("spec.md"));
    repo.write_file(&format!("{MISSION_DIRECTORY}/spec.md"), "# Demo\n\nGreet people.\n");
    assert!(get_reason().contains("spec") && !get_reason().contains("spec.md"));
    repo.run_next_command("", "plan");
    assert!(get_reason().contains("plan.md"));
    repo.write_file(&format!("{MISSION_DIRECTORY}/plan.md"), "# Demo\n\nOne script.\n");
    assert!(get_reason().contains("plan") && !get_reason().contains("plan.md"));
    repo.run_next_command("", "tasks");
    assert!(
        get_reason().contains("packages") && get_reason().contains(&format!("{MISSION_DIRECTORY}/tasks")),
        "{}",
        get_reason()
    );
}

#[test]
fn next_suggests_the_most_recently_active_mission() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("quick other --own b");
    assert_eq!(repo.run_json("next --agent ann")["command"], "git kitty next --mission 002-other");
    repo.start_package("WP01 --mission demo --agent bob");
    assert_eq!(repo.run_json("next --agent ann")["command"], "git kitty next --mission 001-demo");
}

#[test]
fn next_takes_over_a_stale_claim() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.start_package("--agent ann");
    assert_eq!(repo.run_json("next --agent bob")["action"], "wait");
    repo.commit_config("claims:\n  stale_after: 0s");
    repo.run_next_command("--agent bob", "implement");
    assert_eq!(repo.run_json("status")["work_packages"][0]["holder"], "bob");
}

#[test]
fn next_suggests_a_fix_for_a_canceled_dependency() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.approve_package("WP02", &[("b", "b")]);
    repo.run_json("move WP01 --to canceled --reason Needless");
    let next = repo.run_json("next");
    assert_eq!(next["action"], "mend");
    assert!(next["reason"].as_str().unwrap().contains("WP01"), "{next:#}");
    repo.expect_error("merge", "dependency_canceled");
}

#[test]
fn next_resumes_a_paused_merge() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "ours\n")]);
    repo.commit_files(&[("a", "theirs\n")]);
    let paused = repo.run_kitty("merge --json").parse_json(3);
    let workspace = repo.open_workspace(&paused);
    workspace.run_shell("echo both > a && git add a").assert_success();
    repo.run_next_command("", "merge");
    assert_eq!(repo.get_lanes(), "done");
    assert_eq!(repo.read_file("a"), "both\n");
}

#[test]
fn refresh_waits_for_a_reworked_dependency_and_then_merges_it() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
    let dependency = repo.approve_package("WP01", &[("a", "1")]);
    let dependent = repo.start_package("WP02 --agent bob");
    dependent.commit_files(&[("b", "b")]);
    repo.run_json("reject WP01 --agent reviewer --reason Wrong");
    dependent.expect_error("refresh", "dependencies_not_ready");

    repo.start_package("WP01");
    dependency.commit_files(&[("a", "2")]);
    dependency.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
    dependent.run_next_command("", "refresh");
    assert_eq!(dependent.read_file("a"), "2");
    assert_eq!(repo.list_changed_files("WP02"), "b");
    dependent.run_next_command("", "submit");
}

#[test]
fn refresh_recreates_a_deleted_worktree() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "a")]);
    std::fs::remove_dir_all(&worktree.path).unwrap();
    repo.commit_files(&[("new", "new")]);
    assert_eq!(repo.run_json("refresh WP01")["moved"], true);
    assert_eq!([worktree.read_file("a"), worktree.read_file("new")], ["a", "new"]);
}

#[test]
fn refresh_adds_no_commit_to_an_empty_or_manually_merged_branch() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    let target_tip = repo.commit_files(&[("one", "1")]);
    worktree.run_json("refresh");
    assert_eq!(worktree.get_head(), target_tip);

    worktree.commit_files(&[("a", "a")]);
    let target_tip = repo.commit_files(&[("two", "2")]);
    worktree.run_git("merge -q --no-edit main");
    let merge_commit = worktree.get_head();
    assert_eq!(worktree.run_json("refresh")["base"], json!(target_tip));
    assert_eq!(worktree.get_head(), merge_commit);
    assert_eq!(repo.list_changed_files("WP01"), "a");
}

#[test]
fn diff_excludes_target_history_that_was_merged_through_two_branches() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_git("branch side");
    repo.commit_files(&[("left", "l")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    repo.run_git("switch -q side");
    repo.commit_files(&[("right", "r")]);
    repo.run_shell("git switch -q main && git merge -q --no-edit side").assert_success();
    worktree.run_git("merge -q --no-edit side");
    assert_eq!(repo.list_changed_files("WP01"), "a");
    worktree.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
    assert_eq!(collect_strings(&repo.run_json("merge")["landed"]), ["WP01"]);
    assert_eq!(["a", "left", "right"].map(|file| repo.read_file(file)), ["a", "l", "r"]);
}

#[test]
fn merge_push_refuses_a_target_that_diverged_from_its_upstream() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_git("remote add origin ../remote");
    repo.expect_error("merge --push", "remote_unreachable");
    repo.run_shell("git clone -q --bare . ../remote && git clone -q ../remote ../other").assert_success();
    let other = repo.join("../other");
    other.commit_files(&[("theirs", "t")]);
    other.run_git("push -q");
    let before = repo.commit_files(&[("ours", "o")]);
    let error = repo.expect_error("merge --push", "target_moved");
    assert_eq!(repo.get_head(), before);
    assert_eq!(repo.get_lanes(), "approved");
    repo.run_hint_command(error, "pull");
    repo.run_json("merge --push");
    assert_eq!(repo.join("../remote").run_git("show main:a main:ours main:theirs"), "aot");
}

#[test]
fn previous_holder_is_not_an_independent_reviewer() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.commit_config("review:\n  independent: true");
    repo.start_package("--agent ann").commit_files(&[("a", "a")]);
    repo.start_package("WP01 --agent bob --takeover --reason Gone").run_json("submit");
    repo.expect_error("approve --agent ann", "self_approval");
    assert_eq!(repo.run_json("next --agent ann")["action"], "wait");
    repo.run_json("approve --agent cy");
}

#[test]
fn reopen_refuses_files_that_another_package_acquired() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_json("merge --ready");
    let worktree = repo.start_package("WP02");
    worktree.run_json("own a --reason Needed");
    repo.expect_error("move WP01 --to planned --reason More", "ownership_overlap");
    repo.run_hint_command(repo.expect_error("reopen WP01 --reason More", "ownership_overlap"), "note");
    worktree.run_json("own --release a");
    repo.run_json("reopen WP01 --reason More");
}

#[test]
fn own_hint_handles_a_file_name_that_starts_with_a_dash() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    worktree.write_file("-n.txt", "n");
    worktree.run_hint_command(worktree.run_shell("git add . && git commit -m n").assert_failure(), " own ");
    worktree.run_git("commit -qm n");
}

#[test]
fn conflict_resolution_may_change_other_files_only_if_staged_and_never_the_plan() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "ours\n")]);
    repo.commit_files(&[("a", "theirs\n"), ("caller", "old\n")]);
    let workspace = repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3));
    let plan_path = format!("{MISSION_DIRECTORY}/tasks/WP01.md");
    let original_plan = repo.read_file(&plan_path);
    workspace.run_shell(&format!("echo both > a && echo new > caller && echo more >> {plan_path}")).assert_success();
    let error = repo.expect_error("merge --resume", "conflict");
    assert_eq!(error["conflicts"], json!(["caller", plan_path]));
    repo.run_hint_command(error, " add ");
    repo.run_hint_command(repo.expect_error("merge --resume", "conflict"), "restore");
    let landed = repo.run_json("merge --resume");
    assert!(repo.run_hint_command(&landed["warnings"][0], "diff").contains("+new"));
    assert_eq!([repo.read_file("a"), repo.read_file(&plan_path)], ["both\n".into(), original_plan]);
}

#[test]
fn merge_reports_kept_branches_and_worktrees_with_a_working_hint() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a")]).commit_files(&[("a", "late")]);
    let detached = repo.approve_package("WP02", &[("b", "b")]);
    detached.run_git("switch -q --detach");
    let landed = repo.run_json("merge");
    assert_eq!(collect_field(&landed["kept"], "name"), ["kitty/001-demo/WP01", detached.path.to_str().unwrap()]);
    repo.run_hint_command(&landed["warnings"][0], "reopen");
    assert_eq!(repo.start_package("WP01").read_file("a"), "late");
}

#[test]
fn accept_reports_an_ignored_file_that_blocks_the_merge() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_shell("echo mine > a && echo a >> .git/info/exclude").assert_success();
    repo.expect_error("accept", "checkout_in_the_way");
}

#[cfg(unix)]
#[test]
fn target_update_completes_when_the_process_group_is_killed() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.install_hook("reference-transaction", "grep -q refs/heads/main || exit 0; rm \"$0\"; kill -9 -$(cat ../pid)");
    let mut merge = repo.build_command("sh");
    let killed = merge.args(["-c", "echo $$ > ../pid; exec git kitty merge"]).process_group(0).output().unwrap();
    assert_eq!(killed.status.signal(), Some(9));
    let target_updated = (0..200).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        repo.run_shell("git cat-file -e main:a && test ! -e .git/HEAD.lock").exit_code == 0
    });
    assert!(target_updated);
    repo.run_json("merge");
    assert_eq!(repo.get_lanes(), "done");
    assert_eq!(repo.run_git("status --porcelain"), "");
}

#[test]
fn resetting_a_refresh_does_not_revert_target_changes() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    let own_commit = worktree.commit_files(&[("a/own", "own")]);
    repo.commit_files(&[("a/later", "later")]);
    worktree.run_shell(&format!("git kitty refresh && git reset -q --hard {own_commit}")).assert_success();
    assert_eq!(repo.list_changed_files("WP01"), "a/own");

    // The same holds for a branch that is reset to before its first base.
    repo.run_json("quick Second --own a");
    let second = repo.join(".worktrees/002-second-WP01");
    second.run_git(&format!("reset -q --hard {own_commit}~"));
    second.commit_files(&[("a/second", "2")]);
    assert_eq!(second.list_changed_files("WP01"), "a/second");
}

#[test]
fn release_refuses_files_that_a_submitted_package_changes() {
    let repo = TestRepo::with_mission(&[("a, b", "")]);
    let worktree = repo.approve_package("WP01", &[("a", "a")]);
    worktree.expect_error("own --release a", "ownership_violation");
    worktree.run_json("own --release b");
}

#[test]
fn debug_logging_prints_git_invocations_locks_and_transactions_on_standard_error() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let output = repo.with_env("KITTY_LOG", "debug").run_kitty("implement WP01 --json");
    for expected in ["worktree add", "lock Journal", "transaction"] {
        assert!(output.stderr.contains(expected), "{expected} is not in: {}", output.stderr);
    }
    assert_eq!(output.parse_json(0)["work_package"]["code"], "WP01");
    assert_eq!(repo.run_kitty("note WP01 Quiet").stderr, "");
}
