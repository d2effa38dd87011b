//! Projects with hundreds of missions.

use crate::{
    BenchContext,
    inputs::{
        legacy::LegacyProject,
        plan::{PlanKind, format_package_code},
        project::{self, Mission},
    },
    peers::spec_kitty,
    sandbox::Sandbox,
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

pub const STATUS_ALL: &str = "git kitty status --all";

pub fn measure_many_missions(bench: &BenchContext) {
    let legacy = LegacyProject::create_large(bench);
    let repo = legacy.create_upgraded_clone();
    let size = legacy.format_size();
    let peer_repo = bench.home.find_program("spec-kitty").map(|_| legacy.create_clone());
    let [kitty_time, peer_time] = measure_medians([
        Trial::from_command(bench.fast_run_count(), &repo, STATUS_ALL, "%"),
        peer_repo.as_ref().and_then(|peer_repo| {
            Trial::new(bench.slow_run_count(), |_| spec_kitty::time_materialize(peer_repo, legacy.mission_count))
        }),
    ]);
    let label = format!("`status --all`; {size}");
    let peer_label = "Spec Kitty: `materialize`";
    Row::from_seconds(&label, kitty_time).with_baseline(peer_label, peer_time).print(Goal::MinSpeedup(100.0));
    Row::from_megabytes(&label, repo.measure_peak_memory(STATUS_ALL))
        .with_baseline(
            peer_label,
            peer_repo.and_then(|peer_repo| peer_repo.measure_peak_memory(spec_kitty::MATERIALIZE)),
        )
        .print(Goal::MaxRatio(0.33));
    let [uncached_time] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
        repo.remove_dir(project::CACHE_DIR);
        repo.run(STATUS_ALL).assert_contains("%").seconds
    })]);
    Row::from_seconds(format!("`status --all` with no cache; {size}"), uncached_time).print(Goal::ReportOnly);
    let [inbox_time] =
        measure_medians([Trial::from_command(bench.fast_run_count(), &repo, "git kitty inbox --json", "\"items\"")]);
    Row::from_seconds(format!("`inbox`; {size}"), inbox_time).print(Goal::Below(0.1));
    for subcommand in ["session-start", "materialize", "validate", "doctor"] {
        // A real project may have problems to report, so the exit code is not checked.
        let command_line = format!("git kitty {subcommand} --json");
        let [seconds] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
            repo.run_unchecked(&command_line, "").assert_contains("\n").seconds
        })]);
        Row::from_seconds(format!("`{subcommand}`; {size}"), seconds).print(Goal::ReportOnly);
    }
    measure_mission_selection(bench, repo, &size);
}

/// Compares commands on one mission of `large_repo` with the same commands in a project that has no other mission.
fn measure_mission_selection(bench: &BenchContext, large_repo: Sandbox, size: &str) {
    let mission = Mission::create_finalized(bench, large_repo, 10, PlanKind::PartlyDone);
    let baseline_mission = Mission::new(bench, 100, 10, PlanKind::PartlyDone);
    let package = mission.start_next_package();
    let baseline_package = baseline_mission.start_next_package();
    let code = format_package_code(package.number);
    let run_count = bench.fast_run_count();
    for (subcommand, args) in
        [("status", ""), ("next", "--agent claude"), ("note", &format!("{code} Halfway --agent claude"))]
    {
        let bound_command = format!("git kitty {subcommand} {args}");
        let named_command = format!("{bound_command} --mission {}", mission.slug);
        let baseline_named_command = format!("{bound_command} --mission {}", baseline_mission.slug);
        let [named_time, baseline_named_time, bound_time, baseline_bound_time] = measure_medians([
            Trial::from_command(run_count, &mission.repo, &named_command, &code),
            Trial::from_command(run_count, &baseline_mission.repo, &baseline_named_command, &code),
            Trial::from_command(run_count, &package.workspace, &bound_command, &code),
            Trial::from_command(run_count, &baseline_package.workspace, &bound_command, &code),
        ]);
        for (selection, seconds, baseline_seconds) in
            [("named", named_time, baseline_named_time), ("bound", bound_time, baseline_bound_time)]
        {
            // The goal is equal time, with a 20% margin for the noise in two medians.
            Row::from_seconds(format!("`{subcommand}`; a {selection} mission beside {size}"), seconds)
                .with_baseline("the only mission", baseline_seconds)
                .with_summary_label(format!("`status`, `next` and `note`; one mission beside {size}"))
                .print(Goal::MaxRatio(1.2));
        }
    }
}

pub fn measure_upgrade(bench: &BenchContext) {
    let small_project = LegacyProject::generate(bench, bench.scale_size(20), 10);
    let small_suffix = format!(" with {}", format_count(small_project.mission_count * 10, "packages"));
    for (project, label_suffix, limit_seconds) in
        [(small_project, small_suffix.as_str(), 0.5), (LegacyProject::create_large(bench), "", 3.0)]
    {
        let [seconds] = measure_medians([Trial::new(bench.slow_run_count(), |_| project.time_upgrade())]);
        Row::from_seconds(format!("`upgrade`; {}{label_suffix}", project.format_size()), seconds)
            .print(Goal::Below(limit_seconds));
    }
}
