//! The history and the trees that each merge strategy produces.

use serde_json::json;

use super::git_reader::{assert_landed_file, get_tree_id, list_commits};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, collect_strings, generate_file_names},
};

#[test]
fn every_strategy_preserves_authors_and_adds_package_trailers() {
    for (strategy, expected_commit_count) in [("merge", 5), ("squash", 2), ("rebase", 3)] {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.commit_config(&format!("merge:\n  strategy: {strategy}"));
        let before = repo.get_head();
        let worktree = repo.start_package("");
        worktree.with_env("GIT_AUTHOR_NAME", "First").commit_files(&[("a", "1")]);
        let submitted_commit = worktree.with_env("GIT_AUTHOR_NAME", "Second").commit_files(&[("a", "2")]);
        repo.run_shell("git kitty submit && git kitty approve").assert_success();
        let before = if strategy == "merge" { format!("{before}~1") } else { before };
        repo.run_json("merge");
        let landed_commits = list_commits(&repo, &format!("{before}..main"));
        assert_eq!(landed_commits.len(), expected_commit_count);
        let merge_parents: Vec<_> = landed_commits.iter().flat_map(|commit| &commit.parents[1..]).collect();
        if strategy == "merge" {
            assert_eq!(merge_parents, [&submitted_commit]);
        } else {
            assert!(merge_parents.is_empty(), "{strategy}: {merge_parents:?}");
        }
        let history = repo.run_git(&format!("log --format='%an %(trailers:only,separator=%x20)' {before}.."));
        assert!(
            ["First", "Second", "Kitty-Mission: 001-demo Kitty-Package: WP01"]
                .iter()
                .all(|part| history.contains(part)),
            "{history}"
        );
    }
}

#[test]
fn rebase_squashes_and_reports_commits_that_cannot_be_replayed() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("");
    worktree.commit_files(&[("a", "ours\n")]);
    repo.commit_files(&[("a", "theirs\n")]);
    worktree.run_shell("git merge main").assert_failure();
    worktree.commit_files(&[("a", "both\n")]);
    repo.run_shell("git kitty submit && git kitty approve").assert_success();
    assert_eq!(repo.run_json("merge --strategy rebase")["squashed"], json!(["WP01"]));
    assert_landed_file(&repo, "a", "both\n");
}

/// Returns a script that commits a random change to one of six files, so that packages often touch the same file.
fn generate_change_script(random: &mut fastrand::Rng, marker: usize) -> String {
    let file = format!("d{}/f{}", random.usize(..2), random.usize(..3));
    let line = random.usize(1..=20);
    let change = match random.usize(..9) {
        0 => format!("git mv {file} d{}/moved{marker}", random.usize(..2)),
        1 => format!("git rm -q {file}"),
        2 => format!("chmod +x {file}"),
        3 => format!("printf 'bin\\0{marker}' > d0/blob{}", random.usize(..3)),
        _ => format!("awk 'NR == {line} {{ $0 = \"by {marker}\" }} 1' {file} > ~/edited && cat ~/edited > {file}"),
    };
    format!("({change}) 2>/dev/null; echo {marker} > own{marker}; git add -A && git commit -qm change")
}

#[test]
fn random_missions_produce_the_same_tree_or_conflicts_as_git_merge() {
    let mut outcomes = Vec::new();
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let repo = TestRepo::new();
        repo.run_shell(
            "for f in d0/f0 d0/f1 d0/f2 d1/f0 d1/f1 d1/f2; do mkdir -p ${f%/*}; seq -f \"$f %g\" 20 > $f; done",
        )
        .assert_success();
        repo.commit_files(&[]);
        let mut dependencies = Vec::new();
        for index in 0..4 {
            let mut codes = Vec::new();
            for earlier in 1..=index {
                if random.usize(..3) == 0 {
                    codes.push(format!("WP{earlier}"));
                }
            }
            dependencies.push(codes.join(","));
        }
        let owned_files = generate_file_names(4);
        let packages: Vec<_> =
            owned_files.iter().map(String::as_str).zip(dependencies.iter().map(String::as_str)).collect();
        let repo = repo.plan_mission(&packages);
        repo.commit_config("ownership:\n  shared: ['**']");
        let mut branches = Vec::new();
        for number in 1..=4 {
            // Conflicts between dependencies are tested in `dependencies.rs`.
            let started = repo.run_kitty(&format!("implement WP{number} --json"));
            if started.exit_code != 0 {
                break;
            }
            let worktree = repo.open_workspace(&started.parse_json(0));
            worktree
                .run_shell(&format!(
                    "{}; {}",
                    generate_change_script(&mut random, number),
                    generate_change_script(&mut random, number + 10)
                ))
                .assert_success();
            worktree.run_shell("git kitty submit && git kitty approve").assert_success();
            branches.push(format!("kitty/001-demo/WP0{number}"));
        }
        repo.run_shell(&generate_change_script(&mut random, 0)).assert_success();
        let start = repo.get_head();
        repo.run_git("worktree add -q --detach ../oracle");
        let oracle = repo.join("../oracle");
        let merges_cleanly =
            branches.iter().all(|branch| oracle.run_shell(&format!("git merge -q --no-edit {branch}")).exit_code == 0);
        outcomes.push(merges_cleanly);
        for strategy in STRATEGIES {
            let expected_exit_code = if merges_cleanly { 0 } else { 3 };
            let merged = repo
                .run_kitty(&format!("merge --ready --keep --strategy {strategy} --json"))
                .parse_json(expected_exit_code);
            if merges_cleanly {
                assert_eq!(
                    get_tree_id(&repo, "main~1"),
                    get_tree_id(&repo, &oracle.get_head()),
                    "seed {seed}, {strategy}"
                );
                repo.run_git(&format!("reset -q --hard {start}"));
            } else {
                assert_eq!(
                    collect_strings(&merged["conflicts"]).join("\n"),
                    oracle.run_git("diff --name-only --diff-filter=U"),
                    "seed {seed}"
                );
                repo.run_json("merge --abort");
            }
        }
        repo.run_git("fsck --strict --no-dangling");
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false), "{outcomes:?}");
}
