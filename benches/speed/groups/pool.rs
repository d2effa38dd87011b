//! Leasing a slot of the pool, and building in one.

use std::{env, path::Path};

use super::worktrees::time_implement;
use crate::{
    BenchContext,
    inputs::{
        plan::{PlanKind, format_package_code},
        project::{Mission, create_project},
        source_tree,
    },
    sandbox::{Sandbox, quote_path},
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

/// The dependencies are also this package's, so Cargo finds them without a network.
const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[lib]\npath = \"lib.rs\"\ndoctest = false\n\n\
    [dependencies]\nregex = \"1\"\nserde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"\n";

/// Lands the package that run `run_index` has started, which releases its slot.
fn land_package(mission: &Mission, run_index: usize) {
    let started = mission.start_package(run_index + 1, "--takeover --reason Benchmark");
    source_tree::commit_package_changes(&started.workspace, started.number);
    started.workspace.run_kitty("submit --subtasks-done");
    started.workspace.run_kitty("approve --agent codex");
    assert_eq!(mission.repo.run_kitty_json("merge --ready")["released"].as_array().unwrap().len(), 1);
}

/// Each run leases the slot that the previous package has released.
pub fn measure_lease(bench: &BenchContext) {
    measure_lease_with_size(bench, bench.scale_size(20_000), bench.medium_run_count());
    measure_lease_with_size(bench, bench.scale_size(100_000), bench.slow_run_count());
}

fn measure_lease_with_size(bench: &BenchContext, file_count: usize, run_count: usize) {
    let mission = Mission::new(bench, file_count, run_count.max(10), PlanKind::Independent);
    let repo = &mission.repo;
    repo.run_kitty("init --worktree-mode pool");
    let slot = repo.join(repo.run_kitty_json("pool warm 1")["created"][0].as_str().unwrap());
    source_tree::refresh_indexes([&slot]);
    let [lease_time, git_time] = measure_medians([
        Trial::new(run_count, |run_index| {
            // Each landed package has added one file.
            let seconds = time_implement(&mission, run_index, file_count + run_index);
            land_package(&mission, run_index);
            seconds
        }),
        Trial::new(run_count, |_| {
            repo.run(&format!("git worktree add -q {}", quote_path(&repo.create_unique_dir("git").path))).seconds
        }),
    ]);
    Row::from_seconds(format!("`implement` in a released slot; {}", format_count(file_count, "files")), lease_time)
        .with_baseline("`git worktree add`", git_time)
        .print(Goal::MinSpeedup(5.0));
}

/// Formats `cargo ARGS` for the toolchain and the registry cache that built this benchmark.
fn format_cargo_command(args: &str) -> String {
    let cargo = Path::new(env!("CARGO"));
    let cargo_home = env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), Into::into);
    let rustc = quote_path(&cargo.with_file_name("rustc"));
    format!("env CARGO_HOME={} RUSTC={rustc} {} {args} --offline", quote_path(&cargo_home), quote_path(cargo))
}

fn format_library(test_name: &str) -> String {
    format!(
        "#[test]\nfn {test_name}() {{\n    assert!(regex::Regex::new(\"1\").unwrap().is_match(&serde_json::json!(1).to_string()));\n}}\n"
    )
}

/// Adds a test in `worktree`, and times a `cargo test` that must run it.
fn time_new_test(worktree: &Sandbox, run_index: usize) -> f64 {
    let test_name = format!("added_in_run_{run_index}");
    worktree.write_file("lib.rs", format_library(&test_name));
    let output = worktree.run(&format_cargo_command("test"));
    output.assert_contains(&format!("{test_name} ... ok"));
    worktree.run("git restore lib.rs");
    output.seconds
}

/// The time from a claim to passing tests, in a crate that depends on regex and serde.
pub fn measure_first_test_run(bench: &BenchContext) {
    let repo = create_project(bench, bench.scale_size(200));
    repo.write_file("Cargo.toml", MANIFEST);
    repo.write_file("lib.rs", format_library("original"));
    repo.write_file(".gitignore", "/target\n");
    repo.run(&format_cargo_command("generate-lockfile"));
    repo.commit_all();
    let mission = Mission::create_finalized(bench, repo, bench.slow_run_count().max(10), PlanKind::Independent);
    let repo = &mission.repo;
    repo.run_kitty("init --worktree-mode pool");
    let slot = repo.join(repo.run_kitty_json("pool warm 1")["created"][0].as_str().unwrap());
    slot.run(&format_cargo_command("test"));
    bench.home.write_file(".config/worktrunk/config.toml", "worktree-path = \"../{{ branch }}\"\n");
    let [kitty_time, worktrunk_time] = measure_medians([
        Trial::new(bench.slow_run_count(), |run_index| {
            let claim = repo.run_kitty(&format!("implement {} --agent claude", format_package_code(run_index + 1)));
            let seconds = claim.seconds + time_new_test(&slot, run_index);
            land_package(&mission, run_index);
            seconds
        }),
        repo.find_program("wt").and_then(|_| {
            Trial::new(bench.slow_run_count(), |run_index| {
                let branch = format!("wt-{run_index}");
                let creation = repo.run(&format!("wt switch --create {branch} --no-cd --yes"));
                creation.seconds + time_new_test(&bench.home.join(&branch), run_index)
            })
        }),
    ]);
    Row::from_seconds("from `implement` in a released slot to a passing `cargo test`", kitty_time)
        .with_baseline("worktrunk: `wt switch --create`, then `cargo test`", worktrunk_time)
        .print(Goal::MinSpeedup(5.0));
}
