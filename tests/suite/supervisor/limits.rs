//! Attempts, time limits, rate limits, authentication and cost.

use super::*;
use crate::steps::*;

#[test]
fn package_is_blocked_after_its_attempts_and_gets_new_ones_when_unblocked() {
    let repo = create_mission(&["", "WP01", ""]);
    repo.define_runner("coder", &format!("[ $KITTY_WP = WP01 -a $KITTY_ATTEMPT -le 2 ] && exit 0\n{IMPLEMENTER}"));
    let result = repo.supervise("--max-attempts 2", "needs_input");
    assert_eq!(list_outcomes(&result, "WP01"), "no_result no_result");
    assert_eq!(repo.get_lanes(), "blocked planned approved");
    repo.run_shell(result["inbox"][0]["command"].as_str().unwrap()).assert_success();
    repo.supervise("--max-attempts 2", "landed");
}

#[test]
fn time_limits_end_an_agent_that_ignores_sigterm() {
    let cases = [
        ("trap '' TERM; while :; do echo busy; sleep 0.1; done", "--timeout 0.5s", "timeout"),
        ("sleep 600", "--idle-timeout 0.5s", "idle_timeout"),
    ];
    run_concurrently(2, |index| {
        let (script, option, expected_outcome) = cases[index];
        let repo = create_mission(&[""]);
        repo.define_runner("coder", script);
        let result = repo.supervise(&format!("--max-attempts 1 {option}"), "needs_input");
        assert_eq!(list_outcomes(&result, "WP01"), expected_outcome);
        assert_eq!(repo.list_processes(), [""; 0]);
    });
}

#[test]
fn rate_limit_uses_no_attempt() {
    let repo = create_mission(&[""]);
    repo.define_agents(&run_once("exit 75", IMPLEMENTER), &run_once("exit 75", REVIEWER));
    let result = repo.supervise("--max-attempts 1", "landed");
    assert_eq!(list_outcomes(&result, "WP01"), "rate_limited submitted rate_limited approved");
}

#[test]
fn missing_program_stops_its_runner_and_blocks_no_package() {
    let repo = create_mission(&["", ""]);
    repo.define_runner("coder", "no-such-program");
    let result = repo.supervise("--jobs 1", "failed");
    assert_eq!(collect_field(&result["attempts"], "outcome"), ["missing_program"]);
    assert_has_diagnostic(&result["problems"], "no_runner", &["coder", "git config"]);
    repo.define_runner("coder", IMPLEMENTER);
    repo.supervise("--max-attempts 1", "landed");
}

#[test]
fn hanging_setup_fails_the_run_and_blames_no_package() {
    let repo = create_mission(&[""]);

    repo.run_git("config kitty.setup 'echo waiting; sleep 600'");
    assert_has_diagnostic(&repo.supervise("--timeout 0.1s", "failed")["problems"], "setup_failed", &["waiting"]);
    repo.run_git("config kitty.setup true");
    repo.supervise("--max-attempts 1", "landed");
}

#[test]
fn cost_limit_covers_all_attempts_and_names_runners_without_a_cost() {
    let repo = create_mission(&["", "", "", ""]);
    let result_record = r#"{"type":"result","session_id":"s","total_cost_usd":0.5,"usage":{"output_tokens":7}}"#;
    let script = format!("#!/bin/sh\necho \"$@\" >>~/arguments\n{{ {IMPLEMENTER}; }} >&2\necho '{result_record}'\n");
    repo.write_executable("../bin/claude", &script);
    let run = "PATH=~/bin:$PATH git kitty run --implementer claude --reviewer judge --max-cost 1 --jobs 2 --json";
    let output = repo.run_shell(run);
    assert!(output.stderr.lines().next().unwrap().contains("judge reports no cost"), "{}", output.stderr);
    let result = output.parse_json(1);
    assert_eq!((&result["outcome"], &result["cost_usd"]), (&"budget_exhausted".into(), &1.0.into()));
    assert_eq!(repo.read_home_file("arguments").matches("--max-budget-usd").count(), 2);
    assert!(repo.get_lanes().ends_with("planned planned"));
    assert_eq!(repo.run_json("report")["cost_usd"], 1.0);
}
