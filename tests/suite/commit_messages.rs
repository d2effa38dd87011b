//! The messages of the commits that git kitty writes.

use regex::Regex;

use crate::{sandbox::TestRepo, steps::STRATEGIES};

/// Runs a mission in which git kitty writes each kind of commit. The agents' own commits have the subject `fix: work`.
fn run_mission(settings: &str, strategy: &str) -> TestRepo {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.commit_files(&[]);
    repo.commit_config(settings);
    repo.run_git("tag start");
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
    for (code, path) in [("WP01", "a"), ("WP02", "b"), ("WP03", "c")] {
        let worktree = repo.start_package(&format!("{code} --agent claude"));
        worktree.write_file(path, "content");
        worktree.run_git("add . && git commit -qsm 'fix: work' -m 'Fixes #12'");
        if code == "WP01" {
            repo.run_json("save");
            worktree.run_json("refresh");
        }
        worktree.run_shell("git kitty submit && git kitty approve --agent codex").assert_success();
    }
    repo.run_json(&format!("merge --strategy {strategy}"));
    repo
}

fn list_subjects(repo: &TestRepo) -> Vec<String> {
    let subjects = repo.run_git("log --format=%s start..main");
    subjects.lines().filter(|subject| *subject != "fix: work").map(String::from).collect()
}

#[test]
fn default_subjects_are_conventional_and_name_the_mission() {
    let pattern = Regex::new(r"^(chore|docs|fix)\(001-demo\): [a-z].*[^.]$").unwrap();
    for strategy in STRATEGIES {
        let subjects = list_subjects(&run_mission("", strategy));
        assert!(subjects.len() >= 3 && subjects.iter().all(|subject| pattern.is_match(subject)), "{subjects:#?}");
    }
}

#[test]
fn subject_format_and_signoff_apply_to_every_commit() {
    for strategy in STRATEGIES {
        let repo = run_mission("commits:\n  subject_format: 'SHOP-7 {summary}'\n  signoff: yes", strategy);
        let subjects = list_subjects(&repo);
        assert!(subjects.iter().all(|subject| subject.starts_with("SHOP-7 ")), "{subjects:#?}");
        let signoffs =
            repo.run_git("log --format='[%(trailers:key=Signed-off-by,valueonly,separator=%x2C)]' start..main");
        assert!(signoffs.lines().all(|line| line == "[Test <test@example.com>]"), "{signoffs}");
    }
}

#[test]
fn squashed_commit_keeps_trailers_and_references_and_names_the_agents() {
    let message = run_mission("", "squash").run_git("log -1 --format=%B main -- a");
    assert!(message.starts_with("fix(001-demo): land WP01, Part 1\n"), "{message}");
    for line in
        ["Fixes #12", "Signed-off-by: Test <test@example.com>", "Kitty-Implementer: claude", "Kitty-Reviewer: codex"]
    {
        assert!(message.lines().any(|message_line| message_line == line), "{line} is not in: {message}");
    }
}

#[test]
fn rejected_message_has_its_own_hint_and_can_be_replaced() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.install_hook("commit-msg", "grep -q ^SHOP- \"$1\"");
    let error = repo.expect_error("quick demo --own a", "commit_refused");
    assert_eq!(error["hook"], "commit-msg");
    assert!(error["hint"].as_str().unwrap().contains("--message"));
    repo.run_kitty("quick demo --own a --message ' ' --json").parse_json(2);
    repo.run_json("quick demo --own a --message 'SHOP-1 Plan'");
    repo.run_json("save -m 'SHOP-1 Save'");
    assert_eq!(repo.run_git("log -2 --format=%s"), "SHOP-1 Save\nSHOP-1 Plan");
}

#[test]
fn subject_format_without_a_summary_or_with_an_unknown_placeholder_is_refused() {
    for template in ["'SHOP-7'", "'{ticket} {summary}'", "{summary}"] {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.commit_config(&format!("commits:\n  subject_format: {template}"));
        repo.expect_error("status", "invalid_setting");
    }
}
