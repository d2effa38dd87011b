//! Whole missions under `git kitty run`, with scripts as agents.

use std::{
    cell::RefCell,
    fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use crate::{
    BenchContext,
    inputs::{
        agents::{self, RUNNER_FLAGS},
        plan::{self, PlanKind},
        project::Mission,
        source_tree,
    },
    peers::{ralph, spec_kitty::SpecKitty},
    sandbox::{CommandOutput, quote_path},
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

const FILE_COUNT: usize = 50;
const DEFAULT_JOB_COUNT: usize = 4;
const LARGE_JOB_COUNT: usize = 32;
const AGENT_START_TIMEOUT: Duration = Duration::from_secs(120);
const IDLE_SAMPLE_DURATION: Duration = Duration::from_secs(5);
/// The unit of the times in `/proc/PID/stat`, which is fixed in the Linux ABI.
const CLOCK_TICKS_PER_SECOND: f64 = 100.0;

/// Creates a mission whose agents run the shell command `prelude` before their work. Its pool has no slot yet.
fn create_mission(bench: &BenchContext, package_count: usize, kind: PlanKind, prelude: &str) -> Mission {
    let mission = Mission::new(bench, FILE_COUNT, package_count, kind);
    agents::define_runners(&mission.repo, prelude);
    mission
}

fn format_run_command(flags: &str) -> String {
    format!("git kitty run {RUNNER_FLAGS} --json {flags}")
}

/// Asserts that each package needed one implementer and one reviewer, and that the run ended with `expected_outcome`.
#[track_caller]
fn assert_outcome(mission: &Mission, output: &CommandOutput, expected_outcome: &str) {
    let result = output.parse_json();
    assert_eq!(result["outcome"], expected_outcome);
    assert_eq!(result["attempts"].as_array().unwrap().len(), 2 * mission.packages.len(), "{result}");
}

#[track_caller]
fn assert_landed(mission: &Mission, output: &CommandOutput) {
    assert_outcome(mission, output, "landed");
    agents::assert_files_landed(&mission.repo, mission.packages.len());
    mission.assert_lane_count("done", mission.packages.len());
}

fn time_run_to_landed(mission: &Mission, job_count: usize) -> f64 {
    let output = mission.repo.run(&format_run_command(&format!("--jobs {job_count}")));
    assert_landed(mission, &output);
    output.seconds
}

/// Only git kitty has a review stage.
pub fn measure_run_to_landed(bench: &BenchContext) {
    for (size, package_count, kind, speedup) in [
        ("4 parallel packages", 4, PlanKind::Independent, 8.0),
        ("16 parallel packages", 16, PlanKind::Independent, 8.0),
        ("a chain of 4", 4, PlanKind::Chain, 15.0),
    ] {
        let time_kitty = |_| time_run_to_landed(&create_mission(bench, package_count, kind, ":"), DEFAULT_JOB_COUNT);
        let time_ralph = |_| {
            let packages = plan::generate_packages(&mut bench.create_rng(), package_count, kind);
            ralph::time_run(bench, &source_tree::create_repository(bench, FILE_COUNT), &packages, DEFAULT_JOB_COUNT)
        };
        let [kitty_time, peer_time] = measure_medians([
            Trial::new(bench.medium_run_count(), time_kitty),
            bench.home.find_program("ralph-tui").and_then(|_| Trial::new(bench.slow_run_count(), time_ralph)),
        ]);
        Row::from_seconds(format!("`run` to landed; {size}"), kitty_time)
            .with_baseline("ralph-tui", peer_time)
            .print(Goal::MinSpeedup(speedup));
    }
}

pub fn measure_run_to_approved(bench: &BenchContext) {
    let package_count = 4;
    let time_kitty = |_| {
        let mission = create_mission(bench, package_count, PlanKind::Independent, ":");
        let output = mission.repo.run(&format_run_command("--land never"));
        assert_outcome(&mission, &output, "approved");
        agents::assert_files_committed(&mission.repo, package_count);
        mission.assert_lane_count("approved", package_count);
        output.seconds
    };
    let time_orchestrator = |_| {
        let packages = plan::generate_packages(&mut bench.create_rng(), package_count, PlanKind::Independent);
        let repo = source_tree::create_repository(bench, FILE_COUNT);
        SpecKitty::create_finalized(bench, repo, &packages).time_orchestrator(package_count)
    };
    let [kitty_time, peer_time] = measure_medians([
        Trial::new(bench.medium_run_count(), time_kitty),
        bench.home.find_program("spec-kitty-orchestrator").and_then(|_| Trial::new(1, time_orchestrator)),
    ]);
    Row::from_seconds(format!("`run` to approved; {package_count} packages"), kitty_time)
        .with_baseline("spec-kitty-orchestrator", peer_time)
        .print(Goal::MinSpeedup(400.0));
}

/// The critical path is only the agents' sleep, so their commits and commands count as overhead.
pub fn measure_critical_path(bench: &BenchContext) {
    let package_count = 4;
    let [seconds] = measure_medians([Trial::new(bench.slow_run_count(), |_| {
        time_run_to_landed(&create_mission(bench, package_count, PlanKind::Chain, "sleep 1"), DEFAULT_JOB_COUNT)
    })]);
    Row::from_seconds(format!("`run`; a chain of {package_count} whose implementers and reviewers take 1 s"), seconds)
        .with_baseline("the critical path", Some(2.0 * package_count as f64))
        .print(Goal::MaxRatio(1.05));
}

pub fn measure_large_run(bench: &BenchContext) {
    let small_count = bench.scale_size(50);
    let large_count = small_count * 10;
    let large_run = RefCell::new(None);
    let [small_time, large_time] = measure_medians([
        Trial::new(bench.slow_run_count(), |_| {
            time_run_to_landed(&create_mission(bench, small_count, PlanKind::Independent, ":"), LARGE_JOB_COUNT)
        }),
        Trial::new(1, |_| {
            let mission = create_mission(bench, large_count, PlanKind::Independent, ":");
            let command_line = format_run_command(&format!("--jobs {LARGE_JOB_COUNT}"));
            let (output, peak_memory) = mission.repo.run_with_peak_memory(&command_line);
            assert_landed(&mission, &output);
            large_run.replace(Some((mission, peak_memory)));
            output.seconds
        }),
    ]);
    let (mission, peak_memory) = large_run.into_inner().unwrap();
    let size = format_count(large_count, "packages");
    let label = format!("`run`; {size}, {LARGE_JOB_COUNT} jobs");
    Row::from_seconds(&label, large_time)
        .with_baseline(&format_count(small_count, "packages"), small_time)
        .print(Goal::MaxRatio(11.0));
    Row::from_megabytes(&label, peak_memory).print(Goal::Below(50.0));

    let last_code = plan::format_package_code(large_count);
    for args in [format!("run logs {last_code}"), "run logs".into(), "report".into()] {
        let command_line = format!("git kitty {args} --mission {}", mission.slug);
        let [seconds] =
            measure_medians([Trial::from_command(bench.medium_run_count(), &mission.repo, &command_line, &last_code)]);
        Row::from_seconds(format!("`{args}`; after a run of {size}"), seconds).print(Goal::ReportOnly);
    }
    if cfg!(target_os = "linux") {
        let cpu_percent = measure_idle_cpu(bench, large_count);
        Row::from_cpu_percent(format!("the supervisor while its agents work; {size}"), cpu_percent)
            .print(Goal::Below(1.0));
    }
}

/// Returns the supervisor's CPU usage, in percent of a core, while each of its jobs has an agent that sleeps.
fn measure_idle_cpu(bench: &BenchContext, package_count: usize) -> f64 {
    let job_count = LARGE_JOB_COUNT.min(package_count);
    let marker_dir = bench.home.create_unique_dir("started");
    let prelude = format!("touch {}/$KITTY_WP && sleep 600", quote_path(&marker_dir.path));
    let repo = create_mission(bench, package_count, PlanKind::Independent, &prelude).repo;
    // Started directly, so that the child's id is the supervisor's.
    let mut command = repo.build_command(&format!("git-kitty-run {RUNNER_FLAGS} --jobs {job_count}"));
    let mut supervisor = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let count_started_agents = || fs::read_dir(&marker_dir.path).unwrap().count();
    let start = Instant::now();
    while count_started_agents() < job_count && start.elapsed() < AGENT_START_TIMEOUT {
        thread::sleep(Duration::from_millis(100));
    }
    // The supervisor records an attempt after it has started the agent.
    thread::sleep(Duration::from_secs(1));
    let initial_seconds = read_cpu_seconds(supervisor.id());
    thread::sleep(IDLE_SAMPLE_DURATION);
    let cpu_seconds = read_cpu_seconds(supervisor.id()) - initial_seconds;
    let was_running = supervisor.try_wait().unwrap().is_none();
    repo.run_kitty("run stop");
    supervisor.wait().unwrap();
    assert!(was_running, "the supervisor exited before the end of the sample");
    assert_eq!(count_started_agents(), job_count);
    100.0 * cpu_seconds / IDLE_SAMPLE_DURATION.as_secs_f64()
}

/// Reads the user and system time of a process and of the children that it has reaped.
fn read_cpu_seconds(process_id: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process_id}/stat")).unwrap();
    // `utime`, `stime`, `cutime` and `cstime` are fields 14 to 17. Field 2, the name, may contain spaces.
    let (_, fields) = stat.rsplit_once(") ").unwrap();
    let ticks: f64 = fields.split(' ').skip(11).take(4).map(|field| field.parse::<f64>().unwrap()).sum();
    ticks / CLOCK_TICKS_PER_SECOND
}
