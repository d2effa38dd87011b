//! Whole missions: one timed end to end, and one that runs every command that no other group measures.

use std::time::Instant;

use crate::{
    BenchContext,
    inputs::{
        plan::{self, Package, PlanKind, format_package_code},
        project, source_tree,
    },
    peers::spec_kitty::SpecKitty,
    sandbox::{Sandbox, quote_path},
    table::{Goal, Row, format_count},
    timing::{CommandTimings, Trial, measure_medians},
};

/// Measures total elapsed time, so the agents' own commits and the hooks are included for both tools.
pub fn measure_lifecycle(bench: &BenchContext) {
    let packages = plan::generate_packages(&mut bench.create_rng(), 4, PlanKind::Independent);
    let time_mission = |run_mission: &dyn Fn(&Sandbox)| {
        let repo = source_tree::create_repository(bench, bench.scale_size(50));
        let start = Instant::now();
        run_mission(&repo);
        let seconds = start.elapsed().as_secs_f64();
        source_tree::assert_landed(&repo, packages.len());
        seconds
    };
    let run_peer_mission =
        |repo: &Sandbox| SpecKitty::create_finalized(bench, repo.clone(), &packages).complete_mission(&packages);
    let [kitty_time, peer_time] = measure_medians([
        Trial::new(bench.medium_run_count(), |_| time_mission(&|repo| run_kitty_mission(bench, repo, &packages))),
        bench.home.find_program("spec-kitty").and_then(|_| Trial::new(1, |_| time_mission(&run_peer_mission))),
    ]);
    Row::from_seconds("a mission of four packages, from `init` to `merge`", kitty_time)
        .with_baseline("Spec Kitty", peer_time)
        .print(Goal::MinSpeedup(300.0));
}

fn run_kitty_mission(bench: &BenchContext, repo: &Sandbox, packages: &[Package]) {
    repo.run_kitty("init --agents claude");
    repo.commit_all();
    let mission_dir = repo.join(repo.run_kitty_json("specify shop")["mission"]["dir"].as_str().unwrap());
    project::write_plan(bench, &mission_dir, packages);
    for subcommand in ["plan", "tasks", "finalize"] {
        repo.run_kitty(subcommand);
    }
    for package in packages {
        let code = format_package_code(package.number);
        let result = repo.run_kitty_json(&format!("implement {code} --agent claude"));
        let worktree = repo.join(result["workspace"].as_str().unwrap());
        source_tree::commit_package_changes(&worktree, package.number);
        worktree.run_kitty(&format!("subtask done {}", package.list_subtasks().join(" ")));
        worktree.run_kitty("submit");
        repo.run_kitty(&format!("review {code} --agent codex"));
        repo.run_kitty(&format!("approve {code} --agent codex"));
    }
    repo.run_kitty("accept");
    repo.run_kitty("merge");
}

/// Most of these commands are not repeatable, so the whole sequence runs several times, each in a new repository.
/// Each command depends on the effect of the previous one, and the sequence asserts that the package landed.
pub fn measure_other_commands(bench: &BenchContext) {
    let file_count = bench.scale_size(2000);
    let package_count = bench.scale_size(10);
    let mut timings = CommandTimings::default();
    for _ in 0..bench.medium_run_count() {
        let repo = source_tree::create_repository(bench, file_count);
        source_tree::refresh_indexes([&repo]);
        time_planning_commands(bench, &mut timings, &repo, package_count);
        time_package_commands(&mut timings, &repo);
        time_maintenance_commands(&mut timings, &repo);
    }
    let size = format!("{}, {}", format_count(package_count, "packages"), format_count(file_count, "files"));
    timings.print_rows(&size, "every other command");
}

fn time_planning_commands(bench: &BenchContext, timings: &mut CommandTimings, repo: &Sandbox, package_count: usize) {
    timings.record(repo, "init", "--agents claude");
    timings.record(repo, "agent add", "codex");
    timings.record(repo, "agent list", "").assert_contains("codex");
    timings.record(repo, "agent remove", "codex");
    repo.commit_all();
    timings.record(repo, "specify", "shop");
    timings.record(repo, "plan", "");
    timings.record(repo, "tasks", "");
    let packages = plan::generate_packages(&mut bench.create_rng(), package_count, PlanKind::Independent);
    project::write_plan(bench, &repo.join("kitty-specs/001-shop"), &packages);
    timings.record(repo, "finalize", "");
}

fn time_package_commands(timings: &mut CommandTimings, repo: &Sandbox) {
    let result = timings.record(repo, "implement", "WP01 --agent claude --json").parse_json();
    let worktree = &repo.join(result["workspace"].as_str().unwrap());
    source_tree::commit_package_changes(worktree, 1);
    timings.record(repo, "context resolve", "--wp WP02").assert_contains("ctx-");
    timings.record(repo, "owner", &source_tree::format_first_file_path(2)).assert_contains("WP02");
    timings.record(repo, "agent shim", "status --agent claude --raw-args ''").assert_contains("WP02");
    timings.record(worktree, "own", "README.md --reason Docs");
    timings.record(worktree, "subtask done", "T001 T002 T003");
    timings.record(repo, "save", "");
    timings.record(worktree, "refresh", "");
    source_tree::refresh_indexes([worktree, repo]);
    timings.record(worktree, "diff", "").assert_contains("added.rs");
    timings.record(worktree, "submit", "");
    timings.record(repo, "review", "WP01 --agent codex");
    timings.record(repo, "reject", "WP01 --agent codex --reason Again");
    source_tree::commit_package_changes(worktree, 1);
    timings.record(worktree, "submit", "");
    timings.record(repo, "review", "WP01 --agent codex");
    timings.record(repo, "approve", "WP01 --agent codex");
    timings.record(repo, "move", "WP02 --to canceled --reason Dropped");
    timings.record(repo, "reopen", "WP02 --reason Needed");
    timings.record(repo, "log", "").assert_contains("Needed");
    timings.record(repo, "accept --ready", "");
    timings.record(repo, "merge --ready --dry-run", "").assert_contains("WP01");
    timings.record(repo, "merge --ready", "");
    source_tree::assert_landed(repo, 1);
}

fn time_maintenance_commands(timings: &mut CommandTimings, repo: &Sandbox) {
    timings.record(repo, "status --format markdown", "").assert_contains("WP01");
    timings.record(repo, "merge --reconcile", "");
    timings.record(repo, "materialize", "");
    assert!(repo.read_file(".kittify/derived/001-shop/status.json").contains("WP01"));
    timings.record(repo, "validate", "");
    timings.record(repo, "doctor", "");
    timings.record(repo, "pool warm", "1");
    timings.record(repo, "pool list", "").assert_contains("idle");
    timings.record(repo, "gc", "");
    timings.record(repo, "upgrade", "");
    let output_dir = repo.create_unique_dir("scratch");
    timings.record(repo, "dashboard --export", &quote_path(&output_dir.path.join("board.html")));
    assert!(output_dir.read_file("board.html").contains("WP01"));
    repo.run("git branch release");
    timings.record(repo, "retarget", "release");
    timings.record(repo, "abandon", "--reason Enough");
    timings.record(repo, "quick", "Typo --own README.md --agent claude").assert_contains("WP01");
    timings.record(repo, "uninstall", "");
    timings.record(repo, "help", "").assert_contains("status");
    timings.record(repo, "completions", "bash").assert_contains("kitty");
    timings.record(&output_dir, "man", "man");
    timings.record(&output_dir, "demo", "demo").assert_contains("WP03");
}
