//! Resolving runners, and the commands that they start. `tests/harnesses/` has the tests with real harnesses.

use crate::{sandbox::TestRepo, steps::assert_message_names};

/// Records its arguments and `PATH` in the home directory, and blocks the package.
const RECORDING_SCRIPT: &str = r#"#!/bin/sh
printf '%s\n' "$@" > "$HOME/arguments"
echo "$PATH" > "$HOME/path"
git kitty question Why
"#;

/// Creates a project with one package. `PATH` starts with `bin` in the home directory, and has no real harness.
fn create_project() -> TestRepo {
    let repo = TestRepo::with_mission(&[("a.txt", "")]);
    let script =
        r#"mkdir "$HOME/bin" && ln -s "$(command -v git)" "$(command -v sh)" "$(command -v chmod)" "$HOME/bin""#;
    repo.run_shell(script).assert_success();
    let path = format!("{}/bin:.:{}", repo.get_home().display(), crate::sandbox::get_binary_directory().display());
    repo.with_env("PATH", &path)
}

#[test]
fn unknown_runner_lists_the_candidates() {
    let repo = create_project();
    repo.run_git("config kitty.runner.My.Agent.command true");
    let error = repo.expect_error("run --implementer cladue", "invalid_name");
    assert_message_names(error["message"].as_str().unwrap(), &["cladue", "claude", "opencode", "My.Agent"]);
    assert!(error["hint"].as_str().unwrap().starts_with("Did you mean claude?"));
    assert_eq!(repo.run_json("run --dry-run --implementer ' my.agent: a:b '")["implementer"], "My.Agent:a:b");
    repo.run_git("config kitty.runner.My.Agent.args \"'a\"");
    repo.expect_error("run --implementer my.agent", "invalid_setting");
}

#[test]
fn repository_cannot_supply_the_program() {
    let repo = create_project();
    repo.run_json("agent add claude");
    repo.write_executable("claude", RECORDING_SCRIPT);
    let error = repo.expect_error("run --implementer claude", "no_runner");
    assert_message_names(error["message"].as_str().unwrap(), &["claude", "PATH"]);
    repo.expect_error("run", "no_runner");
}

#[test]
fn builtin_runner_gets_the_model_the_permissions_and_the_user_arguments() {
    let repo = create_project();
    let home = repo.join(repo.get_home());
    home.write_executable("bin/claude", RECORDING_SCRIPT);
    repo.run_git("config kitty.runner.claude.allowCommand 'cargo test'");
    repo.run_git(r#"config kitty.runner.claude.args "--name 'a b'""#);
    repo.run_kitty("run --implementer Claude:opus --max-cost 2 --jobs 1").assert_failure();
    let arguments = home.read_file("arguments");
    for expected in ["--model=opus", "--allowedTools=Bash(git kitty submit *)", "--allowedTools=Bash(cargo test *)"] {
        assert!(arguments.lines().any(|argument| argument == expected), "{expected} is not in {arguments}");
    }
    assert!(arguments.ends_with("--max-budget-usd=2\n--name\na b\n"), "{arguments}");
    assert!(!arguments.contains("kitty approve"), "{arguments}");
    assert!(home.read_file("path").split(':').all(|directory| directory.starts_with('/')));
}

#[test]
fn custom_command_gets_the_model_and_unexpanded_arguments() {
    let repo = create_project();
    let home = repo.join(repo.get_home());
    home.write_executable("bin/agent", RECORDING_SCRIPT);
    repo.run_git(r#"config kitty.runner.claude.command 'agent "$KITTY_MODEL"'"#);
    repo.run_git(r#"config kitty.runner.claude.args '"a b" $HOME'"#);
    repo.run_kitty("run --implementer 'claude:$(model)'").assert_failure();
    assert_eq!(home.read_file("arguments"), "$(model)\na b\n$HOME\n");
}
