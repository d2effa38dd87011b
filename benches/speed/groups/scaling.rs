//! Each operation at its largest benchmarked size, compared with a tenth of that size.

use super::{
    landing::{ApprovedMission, DivergedLogs, MERGE_DRIVER},
    missions::STATUS_ALL,
    worktrees::time_implement,
};
use crate::{
    BenchContext,
    inputs::{legacy::LegacyProject, plan::PlanKind, project::Mission},
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

/// Linear growth, with a 20% margin for noise.
const GOAL: Goal = Goal::MaxRatio(12.0);

const SUMMARY_LABEL: &str = "nine operations at their largest size";

/// A small input, and one that is ten times as large.
struct InputPair<T> {
    inputs: [T; 2],
    large_size_label: String,
}

impl<T> InputPair<T> {
    fn new(small_size: usize, noun: &str, create_input: impl Fn(usize) -> T) -> Self {
        let sizes = [small_size, small_size * 10];
        Self { inputs: sizes.map(create_input), large_size_label: format_count(sizes[1], noun) }
    }

    /// Prints a time row and a memory row for the large input, with the small input as the baseline.
    fn compare_sizes(
        &self,
        name: &str,
        run_count: usize,
        measure_time: impl Fn(&T, usize) -> f64,
        measure_memory: impl Fn(&T) -> Option<f64>,
    ) {
        let measure_time = &measure_time;
        let [small_time, large_time] = measure_medians(
            self.inputs.each_ref().map(|input| Trial::new(run_count, move |run_index| measure_time(input, run_index))),
        );
        let [small_input, large_input] = &self.inputs;
        let label = format!("growth of {name}; {}", self.large_size_label);
        for row in [
            Row::from_seconds(&label, large_time).with_baseline("time at a tenth of the size", small_time),
            Row::from_megabytes(&label, measure_memory(large_input))
                .with_baseline("memory at a tenth of the size", measure_memory(small_input)),
        ] {
            row.with_summary_label(SUMMARY_LABEL).print(GOAL);
        }
    }
}

pub fn measure_scaling(bench: &BenchContext) {
    let worktrees = InputPair::new(bench.scale_size(200), "packages", |package_count| {
        Mission::new(bench, 200, package_count, PlanKind::PartlyDone).start_next_package().workspace
    });
    for (subcommand, args, expected, run_count) in [
        ("status", "", "WP", bench.fast_run_count()),
        ("next", "", "WP", bench.fast_run_count()),
        ("note", "Halfway", "WP", bench.fast_run_count()),
        ("validate", "", "", bench.slow_run_count()),
    ] {
        let command_line = format!("git kitty {subcommand} {args}");
        worktrees.compare_sizes(
            &format!("`{subcommand}`"),
            run_count,
            |worktree, _| worktree.run(&command_line).assert_contains(expected).seconds,
            |worktree| worktree.measure_peak_memory(&command_line),
        );
    }

    let missions = InputPair::new(bench.scale_size(2000), "files", |file_count| {
        (Mission::new(bench, file_count, bench.slow_run_count() + 1, PlanKind::Independent), file_count)
    });
    missions.compare_sizes(
        "`implement`",
        bench.slow_run_count(),
        |(mission, file_count), run_index| time_implement(mission, run_index, *file_count),
        |(mission, _)| mission.repo.measure_peak_memory("git kitty implement --agent codex"),
    );

    let approved_missions = InputPair::new(bench.scale_size(5), "packages", |package_count| {
        ApprovedMission::new(bench, 2000, package_count, "--here")
    });
    approved_missions.compare_sizes(
        "`merge --keep`",
        bench.medium_run_count(),
        |approved, _| approved.time_merge("--keep"),
        |approved| approved.reset_target().measure_peak_memory("git kitty merge --keep"),
    );

    let logs = InputPair::new(bench.scale_size(10_000), "events", |event_count| DivergedLogs::new(bench, event_count));
    logs.compare_sizes(
        "the merge driver",
        bench.medium_run_count(),
        |logs, _| logs.time_merge(MERGE_DRIVER),
        |logs| logs.reset_output().measure_peak_memory(MERGE_DRIVER),
    );

    let legacy_projects = InputPair::new(bench.scale_size(41), "missions", |mission_count| {
        LegacyProject::generate(bench, mission_count, 6)
    });
    legacy_projects.compare_sizes(
        "`upgrade`",
        bench.slow_run_count(),
        |project, _| project.time_upgrade(),
        |project| project.create_clone().measure_peak_memory("git kitty upgrade"),
    );
    let upgraded_repos = InputPair {
        inputs: legacy_projects.inputs.each_ref().map(LegacyProject::create_upgraded_clone),
        large_size_label: legacy_projects.large_size_label,
    };
    upgraded_repos.compare_sizes(
        "`status --all`",
        bench.fast_run_count(),
        |repo, _| repo.run(STATUS_ALL).assert_contains("%").seconds,
        |repo| repo.measure_peak_memory(STATUS_ALL),
    );
}
