//! The files and the commands of the demo mission.

use super::runner::DemoRunner;
use crate::util::{Result, fs, shell};

const MISSION_DIR: &str = "kitty-specs/001-text-stats";
const README: &str = "# stats\n\nSays how many words a file has, and how long its longest line is.\n";
const SPEC: &str = "# Text stats

A writer wants the size of a text at a glance.

## Requirements

- **FR-001** Count the words of a file. Any run of blanks separates two words.
- **FR-002** Give the length of its longest line.
- **FR-003** `sh stats.sh FILE` prints both.
";
const PLAN: &str = "# Plan\n\nOne shell function a file in `lib/`, and a command that calls them.\n";
/// Each package's title, owned files, dependencies and body.
const PACKAGES: [[&str; 4]; 3] = [
    ["Count the words", "lib/words.sh", "", "Write `words`, which counts the words on its input (FR-001)."],
    ["Find the longest line", "lib/longest.sh", "", "Write `longest`, which measures the longest line (FR-002)."],
    ["Add the stats command", "stats.sh", "WP01, WP02", "Write `stats.sh` (FR-003)."],
];
const LONGEST_SCRIPT: &str = "longest() {\n  awk 'length > n { n = length } END { print n + 0 }'\n}\n";
const TEST_SCRIPT: &str = "test ! -e stats.sh || test \"$(sh stats.sh README.md)\" = '16 words, longest line 65'\n";
/// Each runner's name and script.
const SCRIPTED_AGENTS: [(&str, &str); 2] =
    [("scripted-coder", include_str!("implementer.sh")), ("scripted-reviewer", include_str!("reviewer.sh"))];

pub fn plan_mission(runner: &mut DemoRunner) -> Result<()> {
    let main_root = &runner.result.repository.clone();
    fs::write_file(&main_root.join("README.md"), README)?;
    fs::write_file(&main_root.join("test.sh"), TEST_SCRIPT)?;
    runner.run_silently(
        main_root,
        "git init -q -b main && git config user.name Demo && git config user.email demo@example.invalid",
    )?;
    runner.run_silently(main_root, "git add . && git commit -qm 'Add the README'")?;

    runner.print_heading("Plan a mission: three packages, each with files of its own");
    runner.run_truncated(main_root, "git kitty init --verify 'sh test.sh'")?;
    runner.run_command(main_root, "git add . && git commit -qm 'Set up git kitty'")?;
    runner.run_truncated(main_root, "git kitty specify 'Text stats'")?;
    fs::write_file(&main_root.join(format!("{MISSION_DIR}/spec.md")), SPEC)?;
    fs::write_file(&main_root.join(format!("{MISSION_DIR}/plan.md")), PLAN)?;
    for (number, [title, owned_files, dependencies, body]) in (1..).zip(PACKAGES) {
        let file = format!(
            "---\ntitle: {title}\nowned_files: [{owned_files}]\ndependencies: [{dependencies}]\n---\n\n{body}\n"
        );
        fs::write_file(&main_root.join(format!("{MISSION_DIR}/tasks/WP0{number}.md")), &file)?;
    }
    runner.print_note("You or an agent write spec.md, plan.md and a file for each package.");
    runner.run_command(main_root, "git kitty finalize")?;
    runner.run_command(main_root, "git kitty status")
}

pub fn implement_package_by_hand(runner: &mut DemoRunner) -> Result<()> {
    let main_root = &runner.result.repository.clone();
    let worktree_root = &main_root.join(".worktrees/001-text-stats-WP02");

    runner.print_heading("Take one package yourself: the hook rejects a file that it does not own");
    runner.run_truncated(main_root, "git kitty implement WP02")?;
    fs::write_file(&worktree_root.join("lib/longest.sh"), LONGEST_SCRIPT)?;
    fs::write_file(&worktree_root.join("lib/words.sh"), "words() { wc -w; }\n")?;
    runner.run_expecting_failure(worktree_root, "git add . && git commit -qm 'Find the longest line'")?;
    runner.run_command(worktree_root, "git rm -qf lib/words.sh && git commit -qm 'Find the longest line'")?;
    runner.run_command(worktree_root, "git kitty submit")
}

pub fn supervise_mission(runner: &mut DemoRunner) -> Result<()> {
    let main_root = &runner.result.repository.clone();
    for (name, script) in SCRIPTED_AGENTS {
        runner.run_silently(main_root, &format!("git config kitty.runner.{name}.command {}", shell::quote(script)))?;
    }

    runner.print_heading("One command does the rest: agents, checks, reviews, rework and the merge");
    runner.print_note("These agents are shell scripts, not models. Yours would be claude, codex, gemini or opencode.");
    runner.run_command(main_root, "git kitty run --implementer scripted-coder --reviewer scripted-reviewer")?;

    runner.print_heading("Exactly the approved code has landed");
    runner.run_command(main_root, "git kitty status")?;
    runner.run_command(main_root, "git log --oneline --first-parent")?;
    runner.run_command(main_root, "sh stats.sh README.md")
}
