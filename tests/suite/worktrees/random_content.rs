//! A seeded property test: whatever the worktrees contain and whichever commands run, no unique content is lost.

use serde_json::Value;

use super::create_project;
use crate::{sandbox::TestRepo, steps::get_seeds};

const DEFAULT_SEED_COUNT: u64 = 4;
const STEP_COUNT: usize = 30;

/// Scripts that store the unique text `$TEXT` in a worktree. They only append or create, so they lose nothing themselves.
const WRITES: [&str; 12] = [
    "echo $TEXT >> .env",
    "echo $TEXT > $TEXT.db",
    "mkdir -p vendor/deep && echo $TEXT > vendor/deep/$TEXT",
    "mkdir -p build && echo $TEXT > build/$TEXT",
    "echo $TEXT >> \"$(printf 'new\\nline.db')\"",
    "echo $TEXT > untracked-$TEXT",
    "echo $TEXT >> Cargo.lock",
    "echo $TEXT >> Cargo.lock && git add Cargo.lock",
    "echo $TEXT >> Cargo.lock && git add Cargo.lock && git commit -qm Change",
    "git update-index --skip-worktree settings.txt && echo $TEXT >> settings.txt",
    "git init -q vendor/$TEXT && echo $TEXT > vendor/$TEXT/file",
    "git switch -q --detach && echo $TEXT >> Cargo.lock && git commit -q --no-verify -m Detached Cargo.lock",
];

/// Commands for the main checkout. `$WP` is a random package.
const COMMANDS: [&str; 16] = [
    "git kitty implement $WP",
    "git kitty implement $WP --takeover --reason Random",
    "git kitty review $WP --agent reviewer",
    "git kitty reject $WP --reason Random --agent reviewer",
    "git kitty refresh $WP",
    "git kitty reopen $WP --reason Random",
    "git kitty merge --ready",
    "git kitty merge --ready --verify true",
    "git kitty merge --ready --verify false",
    "git kitty merge --resume",
    "git kitty merge --abort",
    "git kitty abandon --reason Random; git kitty abandon --undo",
    "git kitty doctor --fix",
    "git kitty gc",
    "git kitty pool warm 1",
    "git kitty uninstall; git kitty init",
];

fn list_linked_worktrees(repo: &TestRepo) -> Vec<TestRepo> {
    let listing = repo.run_git("worktree list --porcelain");
    listing.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1).map(|path| repo.join(path)).collect()
}

/// Commits everything that is tracked in the worktree of `code`, and approves it, as far as its state allows.
fn try_approve_package(repo: &TestRepo, code: &str) {
    let script =
        format!("git kitty implement {code} --json || git kitty implement {code} --takeover --reason Random --json");
    let output = repo.run_shell(&script).stdout;
    let results = serde_json::Deserializer::from_str(&output).into_iter::<Value>().map(Result::unwrap);
    if let Some(result) = results.last().filter(|result| result["workspace"].is_string()) {
        let script = format!(
            "echo line >> {code}.txt && git add {code}.txt && git commit -qam Work && git kitty submit && git kitty approve --agent reviewer"
        );
        repo.open_workspace(&result).run_shell(&script);
    }
}

/// Returns the text of every file under `HOME` and of every commit that a ref or a worktree reaches.
fn read_all_content(repo: &TestRepo) -> String {
    // A file may be moved by a background deletion while it is read, so this waits for those first.
    let wait = "timeout 60 sh -c 'while ls .git/kitty/trash/*.time >/dev/null 2>&1; do sleep 0.02; done'";
    repo.run_shell(&format!("{wait}; grep -rh unique- ~; git log --all --patch -m --format=")).stdout
}

fn run_random_steps(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mode = if seed.is_multiple_of(2) { "nested" } else { "pool" };
    let repo = create_project(mode, &[("WP01.txt", ""), ("WP02.txt", ""), ("WP03.txt", "WP01")]);
    repo.commit_files(&[("Cargo.lock", "lock\n")]);
    let mut texts = Vec::new();
    let mut history = Vec::new();
    for step in 0..STEP_COUNT {
        let code = format!("WP0{}", rng.u8(1..=3));
        if step < 2 || rng.u8(..4) == 0 {
            try_approve_package(&repo, &code);
            history.push(format!("approve {code}"));
        }
        if let Some(worktree) = rng.choice(list_linked_worktrees(&repo)) {
            let text = format!("unique-{step}-text");
            // Most kinds of content keep a worktree, so the ignored files are chosen more often.
            let script = if rng.bool() { WRITES[rng.usize(..5)] } else { WRITES[rng.usize(..WRITES.len())] };
            history.push(format!("{text} in {}: {script}", worktree.path.display()));
            if worktree.with_env("TEXT", &text).run_shell(script).exit_code == 0 {
                texts.push(text);
            }
        }
        let command = COMMANDS[rng.usize(..COMMANDS.len())];
        let output = repo.with_env("WP", &code).run_shell(command);
        history.push(format!("{command} ({code}): {}", output.exit_code));
        assert!(!output.stderr.contains("internal error"), "seed {seed}: {history:#?}\n{}", output.stderr);
        let content = read_all_content(&repo);
        let lost_texts: Vec<_> = texts.iter().filter(|text| !content.contains(*text)).collect();
        assert!(lost_texts.is_empty(), "seed {seed} lost {lost_texts:?}: {history:#?}");
    }
    assert!(!texts.is_empty(), "seed {seed} wrote nothing: {history:#?}");
}

#[test]
fn no_command_loses_unique_content() {
    get_seeds(DEFAULT_SEED_COUNT).for_each(run_random_steps);
}
