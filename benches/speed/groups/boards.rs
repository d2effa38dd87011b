//! Reading and writing one mission's board.

use serde_json::json;

use crate::{
    BenchContext,
    inputs::{
        plan::{PlanKind, format_package_code},
        project::{self, Mission, StartedPackage},
        source_tree,
    },
    peers::{backlog::Backlog, spec_kitty::SpecKitty},
    table::{Goal, Row, format_count},
    timing::{REV_PARSE, Trial, measure_medians},
};

/// Measures the commands that an agent runs most often, in the worktree of its package.
pub fn measure_common_commands(bench: &BenchContext) {
    let mission = Mission::new(bench, bench.scale_size(200), bench.scale_size(10), PlanKind::PartlyDone);
    let StartedPackage { number, workspace, .. } = mission.start_next_package();
    let code = format_package_code(number);
    let size = format_count(mission.packages.len(), "packages");
    let peer = SpecKitty::create_in_progress(bench, mission.packages.len());
    let git_label = format!("`{REV_PARSE}`");
    let run_count = bench.fast_run_count();
    for (subcommand, args, speedup) in [
        ("status", "", 300.0),
        ("next", "", 200.0),
        ("session-start", "", 200.0),
        ("context show", "", 200.0),
        ("note", "Halfway", 200.0),
    ] {
        let command_line = format!("git kitty {subcommand} {args}");
        let label = format!("`{subcommand}`; {size}");
        let [kitty_time, git_time, peer_time] = measure_medians([
            Trial::from_command(run_count, &workspace, &command_line, &code),
            Trial::from_rev_parse(run_count, &workspace),
            peer.as_ref().and_then(|peer| Trial::new(bench.slow_run_count(), |_| peer.time_equivalent(subcommand))),
        ]);
        Row::from_seconds(&label, kitty_time).with_baseline("Spec Kitty", peer_time).print(Goal::MinSpeedup(speedup));
        Row::from_seconds(&label, kitty_time).with_baseline(&git_label, git_time).print(Goal::MaxRatio(6.0));
        Row::from_megabytes(&label, workspace.measure_peak_memory(&command_line)).print(Goal::Below(15.0));
    }
    workspace.run_kitty("log").assert_contains("Halfway");

    // An allowed edit prints nothing, so only the denied edit proves that the guard ran.
    for (outcome, owner, expected) in [("allowing", number, ""), ("refusing", number + 1, "deny")] {
        let file = workspace.path.join(source_tree::format_first_file_path(owner));
        let tool_call =
            json!({"cwd": workspace.path, "tool_name": "Edit", "tool_input": {"file_path": file}}).to_string();
        let time_guard = |_| {
            let output = workspace.run_unchecked("git kitty agent guard --agent claude", &tool_call).assert_success();
            assert_eq!(output.stdout.is_empty(), expected.is_empty(), "{}", output.stdout);
            output.assert_contains(expected).seconds
        };
        let [kitty_time, git_time] =
            measure_medians([Trial::new(run_count, time_guard), Trial::from_rev_parse(run_count, &workspace)]);
        Row::from_seconds(format!("the edit guard, {outcome}; {size}"), kitty_time)
            .with_baseline(&git_label, git_time)
            .print(Goal::MaxRatio(6.0));
    }
}

pub fn measure_large_boards(bench: &BenchContext) {
    for (package_count, max_megabytes) in [(bench.scale_size(200), 15.0), (bench.scale_size(2000), 25.0)] {
        let mission = Mission::new(bench, bench.scale_size(200), package_count, PlanKind::PartlyDone);
        let StartedPackage { number, workspace, .. } = mission.start_next_package();
        let code = format_package_code(number);
        let size = format_count(package_count, "packages");
        let peer = Backlog::new(bench, &mission);
        let cases = [
            ("status", "", "Backlog.md: list", Backlog::time_list as fn(&Backlog) -> f64),
            ("next", "", "Backlog.md: ready", Backlog::time_list_ready),
            ("note", "Halfway", "Backlog.md: edit", Backlog::time_edit),
        ];
        for (subcommand, args, peer_label, time_peer) in cases {
            let command_line = format!("git kitty {subcommand} {args}");
            let label = format!("`{subcommand}`; {size}");
            let [kitty_time, peer_time] = measure_medians([
                Trial::from_command(bench.fast_run_count(), &workspace, &command_line, &code),
                peer.as_ref().and_then(|peer| Trial::new(bench.slow_run_count(), move |_| time_peer(peer))),
            ]);
            Row::from_seconds(&label, kitty_time).with_baseline(peer_label, peer_time).print(Goal::MinSpeedup(50.0));
            Row::from_megabytes(&label, workspace.measure_peak_memory(&command_line)).print(Goal::Below(max_megabytes));
        }
        workspace.run_kitty("log").assert_contains("Halfway");
        let [uncached_time] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
            mission.repo.remove_dir(project::CACHE_DIR);
            workspace.run_kitty("status").assert_contains(&code).seconds
        })]);
        Row::from_seconds(format!("`status` with no cache; {size}"), uncached_time).print(Goal::ReportOnly);
    }
}

/// Measures the worst case: no package depends on another, so every pair must be checked for overlap.
pub fn measure_overlap_check(bench: &BenchContext) {
    let package_count = bench.scale_size(2000);
    let file_count = bench.scale_size(200);
    let size = format!("{} of three patterns", format_count(package_count, "packages"));
    let mission = Mission::new(bench, file_count, package_count, PlanKind::Independent);
    let repo = &mission.repo;
    let [validate_time, finalize_time] = measure_medians([
        Trial::new(bench.slow_run_count(), |_| {
            repo.remove_dir(project::CACHE_DIR);
            repo.run_kitty("validate").seconds
        }),
        Trial::new(bench.slow_run_count(), |_| {
            let draft_repo = project::create_project(bench, file_count);
            let draft = Mission::create_draft(bench, draft_repo, package_count, PlanKind::Independent);
            draft.repo.run_kitty("finalize").assert_contains(&package_count.to_string()).seconds
        }),
    ]);
    let last_package = mission.packages.last().unwrap();
    let overlapping_file = last_package.render_file("").replace(&last_package.owned_files[1], "tests/unit1.*");
    repo.write_file(&format!("kitty-specs/{}/{}", mission.slug, last_package.format_path()), overlapping_file);
    repo.run_unchecked("git kitty validate --json", "").assert_contains("tests/unit1.rs");
    Row::from_seconds(format!("`validate`, with no cache; {size}"), validate_time).print(Goal::Below(1.0));
    Row::from_seconds(format!("`finalize`, with its commit; {size}"), finalize_time).print(Goal::ReportOnly);
}

/// Measures the largest mission, in which each package depends on the previous one.
pub fn measure_longest_chain(bench: &BenchContext) {
    let package_count = bench.scale_size(10_000);
    let [seconds] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
        let repo = project::create_project(bench, bench.scale_size(200));
        let mission = Mission::create_draft(bench, repo, package_count, PlanKind::Chain);
        let seconds = mission.repo.run_kitty("finalize").seconds;
        mission.assert_lane_count("planned", package_count);
        assert_eq!(mission.repo.run("git status --porcelain").stdout, "");
        seconds
    })]);
    let size = format_count(package_count, "chained packages");
    Row::from_seconds(format!("`finalize`, with its commit; {size}"), seconds).print(Goal::Below(3.0));
}
