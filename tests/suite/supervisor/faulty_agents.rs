//! An agent that misbehaves costs one attempt, and no other package's work.

use super::*;

/// Runs `script` as the first implementer of WP01, beside a correct one of WP02.
#[track_caller]
fn assert_costs_one_attempt(script: &str, args: &str, expected_outcome: &str) -> (TestRepo, Value) {
    let repo = create_mission(&["", ""]);
    repo.define_runner("coder", &run_once(script, IMPLEMENTER));
    let result = repo.supervise(args, "landed");
    assert_eq!(list_outcomes(&result, "WP01"), format!("{expected_outcome} submitted approved"));
    assert_eq!(list_outcomes(&result, "WP02"), "submitted approved");
    assert_eq!(repo.list_processes(), [""; 0]);
    (repo, result)
}

#[test]
fn crash_keeps_the_files_and_leaves_no_git_lock() {
    let script = "echo draft >WP01; touch $(git rev-parse --git-dir)/index.lock; kill -9 $$";
    let (repo, _) = assert_costs_one_attempt(script, "", "no_result");
    assert_eq!(repo.read_file("WP01"), "draft\n2\n");
    assert!(repo.read_home_file("brief-WP01-implementer-2").contains("exited without a result"));
}

#[test]
#[cfg(target_os = "linux")]
fn daemon_is_ended_with_its_agent() {
    assert_costs_one_attempt(
        "(setsid sh -c \"trap '' TERM; touch ~/up; sleep 600\" &); until [ -e ~/up ]; do :; done",
        "",
        "no_result",
    );
}

#[test]
fn flood_of_output_gives_a_capped_transcript() {
    let script = "head -c 20000000 /dev/zero; yes '{\"invalid json' | head -n 100000; echo last line";
    let (repo, _) = assert_costs_one_attempt(script, "", "no_result");
    let logs = repo.run_kitty("run logs WP01").assert_success();
    assert!(logs.len() < 4 << 20 && logs.contains("omitted") && logs.contains("last line"));
}

#[test]
fn deleted_worktree_is_recreated_with_its_commits() {
    let script = "echo first >WP01; git add WP01; git commit -qm first; rm -rf $PWD";
    assert_eq!(assert_costs_one_attempt(script, "", "no_result").0.read_file("WP01"), "first\n2\n");
}

#[test]
fn work_on_another_branch_is_saved() {
    let script = "git switch -q --detach; echo a >WP01; git add WP01; git commit -qm a; echo draft >WP01";
    let (repo, result) = assert_costs_one_attempt(script, "", "no_result");
    let saved = repo.join(result["saved"][0]["path"].as_str().unwrap());
    assert_eq!(saved.read_file("WP01"), "draft\n");
    assert!(saved.has_path("SAVED_COMMIT"));
}

#[test]
fn edits_to_unowned_files_are_saved_and_never_land() {
    let script = "echo mine >WP01; echo stray | tee WP02 >README.md; git add -A; git commit -qm all; git kitty submit";
    let (repo, result) = assert_costs_one_attempt(script, "", "no_result");
    assert_eq!(["WP01", "WP02", "README.md"].map(|path| repo.read_file(path)), ["mine\n2\n", "1\n", "hello\n"]);
    assert_eq!(repo.join(result["saved"][0]["path"].as_str().unwrap()).read_file("README.md"), "stray\n");
}
