//! Shell scripts that stand in for coding agents. The implementers of every tool make the same commit.

use crate::sandbox::Sandbox;

/// Commits the one file of the package whose number is in `$number`.
pub const COMMIT_SCRIPT: &str = "mkdir -p tests && echo \"// Unit $number\" >tests/unit$number.rs && \
                                 git add tests/unit$number.rs && git commit -qm \"Test unit $number\"";

/// The flags of `git kitty run` that select the runners of [`define_runners`].
pub const RUNNER_FLAGS: &str = "--implementer coder --reviewer judge";

/// Defines an implementer and a reviewer, which read their brief and then run the shell command `prelude`.
pub fn define_runners(repo: &Sandbox, prelude: &str) {
    let implementer = format!(
        "number=${{KITTY_WP#WP}} && number=${{number#0}} && {COMMIT_SCRIPT} && git kitty submit --subtasks-done"
    );
    for (name, script) in [("coder", implementer.as_str()), ("judge", "git kitty approve")] {
        let command = format!("brief=$(cat) && {prelude} && {script}");
        repo.run(&format!("git config kitty.runner.{name}.command {}", shlex::try_quote(&command).unwrap()));
    }
}

/// Asserts that `HEAD` has the file of each of the first `package_count` packages.
#[track_caller]
pub fn assert_files_landed(repo: &Sandbox, package_count: usize) {
    let matches = repo.run("git grep Unit HEAD -- tests");
    for number in 1..=package_count {
        matches.assert_contains(&format!("tests/unit{number}.rs:// Unit {number}\n"));
    }
}

/// Asserts that some branch has the commit of each of the first `package_count` packages.
#[track_caller]
pub fn assert_files_committed(repo: &Sandbox, package_count: usize) {
    let subjects = repo.run("git log --all --format=%s -- tests");
    for number in 1..=package_count {
        subjects.assert_contains(&format!("Test unit {number}\n"));
    }
}
