//! Concurrent writers in one clone, and concurrent clones of one remote.

use std::time::{Duration, Instant};

use crate::{
    BenchContext,
    inputs::{
        plan::{PlanKind, format_package_code},
        project::Mission,
    },
    sandbox::{Sandbox, quote_path},
    table::{Goal, Row},
    timing::{Trial, measure_medians, run_concurrently},
};

const CLAIM_TIMEOUT: Duration = Duration::from_secs(600);

/// Each agent holds one package of the same mission, and writes a note from that package's worktree.
pub fn measure_concurrent_writers(bench: &BenchContext) {
    let agent_count = bench.scale_size(30);
    let mission = Mission::new(bench, 100, agent_count, PlanKind::Independent);
    let worktrees: Vec<_> = (1..=agent_count).map(|number| mission.start_package(number, "").workspace).collect();
    let time_slowest_writer = |run_index| {
        let format_note = |index| format!("round-{run_index}-agent-{index}.");
        let durations = run_concurrently(agent_count, |index| {
            worktrees[index].run_kitty(&format!("note {}", format_note(index))).seconds
        });
        let log = mission.repo.run_kitty("log --json");
        for index in 0..agent_count {
            log.assert_contains(&format_note(index));
        }
        durations.into_iter().fold(0.0, f64::max)
    };
    let [seconds] = measure_medians([Trial::new(bench.medium_run_count(), time_slowest_writer)]);
    Row::from_seconds(format!("the slowest `note` of {agent_count} agents at once"), seconds).print(Goal::Below(0.250));
}

/// Creates a bare copy of the mission's repository, and `clone_count` clones of that copy in shared mode.
fn create_shared_clones(mission: &Mission, clone_count: usize) -> Vec<Sandbox> {
    let remote = mission.repo.create_unique_dir("remote");
    remote.run(&format!("git clone -q --bare {} .", quote_path(&mission.repo.path)));
    let create_clone = |_| {
        let clone = remote.create_unique_dir("clone");
        clone.run(&format!("git clone -q {} .", quote_path(&remote.path)));
        clone.run_kitty("init --remote origin");
        clone
    };
    (0..clone_count).map(create_clone).collect()
}

/// Claims packages until none is ready, and returns their codes.
fn claim_ready_packages(clone: &Sandbox, agent_index: usize) -> Vec<String> {
    let start = Instant::now();
    let mut claimed_codes = Vec::new();
    loop {
        let result =
            clone.run_unchecked(&format!("git kitty implement --agent agent{agent_index} --json"), "").parse_json();
        if let Some(code) = result["work_package"]["code"].as_str() {
            claimed_codes.push(code.to_owned());
            continue;
        }
        let error_code = result["error"]["code"].as_str().unwrap_or_default();
        if error_code == "nothing_ready" {
            return claimed_codes;
        }
        // A clone that repeatedly loses the push race gets a `remote_*` error, and retries.
        assert!(error_code.starts_with("remote_") && start.elapsed() < CLAIM_TIMEOUT, "{result}");
    }
}

pub fn measure_shared_mode(bench: &BenchContext) {
    let package_count = bench.scale_size(64);
    let mission = Mission::new(bench, 20, package_count, PlanKind::Independent);
    let time_claim = |clone_count| {
        let clones = create_shared_clones(&mission, clone_count);
        let start = Instant::now();
        let mut claimed_codes =
            run_concurrently(clone_count, |index| claim_ready_packages(&clones[index], index)).concat();
        let seconds = start.elapsed().as_secs_f64();
        claimed_codes.sort_by_key(|code| (code.len(), code.clone()));
        let expected_codes: Vec<_> = (1..=package_count).map(format_package_code).collect();
        assert_eq!(claimed_codes, expected_codes, "each package must be claimed exactly once");
        seconds / package_count as f64
    };
    let [baseline_time, contended_time] = measure_medians(
        [2, 32].map(|clone_count| Trial::new(bench.slow_run_count(), move |_| time_claim(clone_count))),
    );
    // Twice the time for each claim is half the rate.
    Row::from_seconds(format!("the time per claim; 32 clones racing for {package_count} packages"), contended_time)
        .with_baseline("2 clones", baseline_time)
        .print(Goal::MaxRatio(2.0));

    let clones = create_shared_clones(&mission, 2);
    clones[1].run_kitty("implement --agent other");
    clones[1].run_kitty("sync");
    clones[0].run_kitty("sync");
    assert_eq!(clones[0].run_kitty_json("status --offline")["lanes"]["in_progress"], 1, "sync did not fetch the claim");
    let [kitty_time, git_time] = measure_medians(
        ["git kitty sync", "git fetch -q"]
            .map(|command_line| Trial::from_command(bench.fast_run_count(), &clones[0], command_line, "")),
    );
    Row::from_seconds("`sync` with nothing new", kitty_time)
        .with_baseline("`git fetch` with nothing new", git_time)
        .print(Goal::MaxRatio(1.5));
}
