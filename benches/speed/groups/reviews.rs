//! Checks, comments, questions and the other commands between a submission and its landing.

use crate::{
    BenchContext,
    inputs::{
        plan::{PlanKind, format_package_code},
        project::{self, Mission},
        source_tree,
    },
    table::{Goal, Row, format_count},
    timing::{CommandTimings, Trial, measure_medians},
};

/// Runs the sequence several times for each size, each time in a new repository.
pub fn measure_review_commands(bench: &BenchContext) {
    let file_count = bench.scale_size(2000);
    for (package_count, run_count) in [(10, bench.medium_run_count()), (bench.scale_size(2000), bench.slow_run_count())]
    {
        let mut timings = CommandTimings::default();
        for _ in 0..run_count {
            time_review_commands(&mut timings, &Mission::new(bench, file_count, package_count, PlanKind::Independent));
        }
        timings
            .print_rows(&format_count(package_count, "packages"), "checks, comments, questions, `report` and `undo`");
    }
}

/// The check is `true`, so its time is git kitty's overhead.
fn time_review_commands(timings: &mut CommandTimings, mission: &Mission) {
    let repo = &mission.repo;
    repo.run("git config kitty.verify true");
    let [partner, worktree] = &[1, 2].map(|number| mission.start_package(number, "").workspace);
    source_tree::commit_package_changes(partner, 1);
    source_tree::commit_package_changes(worktree, 2);
    source_tree::refresh_indexes([partner, worktree, repo]);
    partner.run_kitty("submit --subtasks-done");
    partner.run_kitty("approve --agent codex");
    // The first check creates the slot.
    repo.run_kitty("check WP01");

    timings.record(worktree, "question", "Kilobytes?");
    timings.record(repo, "inbox", "").assert_contains("Kilobytes?");
    timings.record(repo, "answer", "WP02 1000");
    timings.record(worktree, "refresh --with", "WP01");
    assert!(worktree.read_file(&source_tree::format_first_file_path(1)).contains("is built"));
    for (label, is_cached) in [("`check`, not cached", false), ("`check`, cached", true)] {
        let output = worktree.run_kitty("check --json");
        assert_eq!(output.parse_json()["cached"], is_cached);
        timings.add_sample(label, output.seconds);
    }
    worktree.run_kitty("submit --subtasks-done");
    repo.run_kitty("review WP02 --agent codex");
    let path = source_tree::format_first_file_path(2);
    timings.record(repo, "comment add", &format!("WP02 --path {path} --line 1 Rename --agent codex"));
    let comments = timings.record(repo, "comment list", "WP02 --json").parse_json();
    timings.record(repo, "comment resolve", comments["comments"][0]["id"].as_str().unwrap());
    repo.run_kitty("approve WP02 --agent codex");
    timings.record(repo, "check --merged", "--no-cache");
    repo.run_kitty("merge --ready --keep");
    source_tree::assert_landed(repo, 2);
    timings.record(repo, "report", "").assert_contains("codex");
    timings.record(repo, "undo", "");
    mission.assert_lane_count("approved", 2);
}

/// `status` and `inbox` merge the submitted packages on trial, to warn of conflicts.
pub fn measure_review_queue(bench: &BenchContext) {
    let package_count = bench.scale_size(100);
    let mission = Mission::new(bench, bench.scale_size(2000), package_count, PlanKind::Independent);
    let repo = &mission.repo;
    for number in 1..=package_count {
        let checkout = mission.start_package(number, "--here").workspace;
        source_tree::commit_package_changes(&checkout, number);
        checkout.run_kitty("submit --subtasks-done");
        repo.run("git switch -q main");
    }
    mission.assert_lane_count("for_review", package_count);
    let last_code = format_package_code(package_count);
    let size = format_count(package_count, "submitted packages");
    for (subcommand, args) in [("status", "--json"), ("inbox", "--full")] {
        let command_line = format!("git kitty {subcommand} {args}");
        let [seconds] = measure_medians([Trial::from_command(bench.fast_run_count(), repo, &command_line, &last_code)]);
        Row::from_seconds(format!("`{subcommand}`; {size}"), seconds).print(Goal::ReportOnly);
    }
    let [uncached_time] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
        repo.remove_dir(project::CACHE_DIR);
        repo.run_kitty("status --json").assert_contains(&last_code).seconds
    })]);
    Row::from_seconds(format!("`status` with no cache; {size}"), uncached_time).print(Goal::ReportOnly);
}
