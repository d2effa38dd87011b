//! Questions and answers, in one clone and between clones.

use std::process::Stdio;

use serde_json::Value;

use super::get_brief;
use crate::{sandbox::TestRepo, steps::*, teams::create_team};

#[test]
fn answer_wakes_the_holder_and_is_in_every_later_brief() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    let worktree = repo.start_package("WP01 --agent ann");
    worktree.commit_files(&[("a", "1")]);
    repo.expect_error("answer WP01 Early", "no_open_question");
    assert_eq!(worktree.run_json("question 'Which unit?'")["lane"], "blocked");
    assert_eq!(worktree.run_json("next")["action"], "wait");
    worktree.expect_error("next --wait --timeout 0s", "timeout");

    let mut command = worktree.build_command("git");
    let waiter = command.args(["kitty", "next", "--wait", "--timeout", "60s", "--json"]).stdout(Stdio::piped()).spawn();
    assert_eq!(repo.run_json("answer WP01 Kilobytes")["lane"], "in_progress");
    let step: Value = serde_json::from_slice(&waiter.unwrap().wait_with_output().unwrap().stdout).unwrap();
    let brief = worktree.run_shell(step["command"].as_str().unwrap()).assert_success();
    assert!(brief.contains("ann: Which unit?\n  Answer by Test: Kilobytes"), "{brief}");
    assert_eq!(worktree.run_json("next")["action"], "submit");
    repo.expect_error("answer WP01 Again", "no_open_question");

    repo.run_json("move WP01 --to blocked --reason 'No server'");
    repo.run_hint_command(repo.expect_error("answer WP01 Text", "no_open_question"), "move");
    worktree.run_json("submit");
    let review = repo.run_json("review --agent bob");
    for expected in ["Kilobytes", "No server", "Unblocked by Test: What has changed"] {
        assert!(get_brief(&review).contains(expected), "{expected} in {}", get_brief(&review));
    }

    repo.run_json("question --agent bob 'Is it public?'");
    assert_eq!(repo.run_json("answer Yes")["lane"], "in_review");
    assert_eq!(repo.run_json("status")["work_packages"][0]["reviewer"], "bob");
    repo.run_json("approve --agent bob");
}

#[test]
fn planner_asks_before_the_mission_has_packages() {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init && git kitty specify demo").assert_success();
    repo.run_json("question --agent ann 'Which users?'");
    assert_eq!(repo.run_json("next --agent ann")["action"], "wait");
    assert_eq!(repo.run_json("next")["action"], "answer");
    repo.run_shell(repo.run_json("inbox")["items"][0]["command"].as_str().unwrap()).assert_success();
    assert!(get_brief(&repo.run_json("plan")).contains("Which users?\n  Answer by Test: Your answer"));
    repo.expect_error("answer Again", "no_open_question");
}

#[test]
fn supervised_agent_may_ask_but_not_answer() {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init && git kitty specify demo").assert_success();
    let planner = repo.with_env("KITTY_ROLE", "planner").with_env("KITTY_MISSION", "001-demo");
    planner.run_json("question Why");
    planner.expect_error("answer Because", "wrong_role");
}

#[test]
fn comments_and_concurrent_answers_travel_between_clones() {
    let (_remote, clones) = create_team(&[("a", "")], 3);
    let worktree = clones[0].start_package("WP01");
    worktree.run_json("question 'Which unit?'");
    for clone in &clones[1..] {
        assert_eq!(collect_field(&clone.run_json("inbox")["items"], "kind"), ["question"]);
    }
    clones[1].run_json("answer WP01 Bytes");
    worktree.run_json("question 'Which base?'");
    // The last clone has not seen the first answer or the second question.
    let late_answer = clones[2].run_json("answer WP01 Bits");
    assert_has_diagnostic(&late_answer["warnings"], "no_open_question", &["Bytes"]);
    assert_eq!(late_answer["lane"], "blocked");

    clones[1].run_json("sync");
    clones[1].run_json("answer WP01 Binary --offline");
    clones[2].run_json("answer WP01 Decimal");
    clones[1].run_json("sync");
    let started = worktree.run_json("implement");
    for answer in ["Bytes", "Bits", "Binary", "Decimal"] {
        assert!(get_brief(&started).contains(answer), "{answer} in {}", get_brief(&started));
    }

    worktree.commit_files(&[("a", "code\n")]);
    worktree.run_json("submit");
    clones[1].run_json("comment add WP01 --path a --line 1 Rename");
    clones[1].run_json("reject WP01");
    assert!(get_brief(&worktree.run_json("implement")).contains("code\n  agent1: Rename"));
}
