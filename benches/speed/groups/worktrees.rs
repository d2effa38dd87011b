//! Creating a package's worktree, and committing in it.

use crate::{
    BenchContext,
    inputs::{
        plan::{PlanKind, format_package_code},
        project::{Mission, StartedPackage},
        source_tree,
    },
    sandbox::{Sandbox, quote_path},
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

const TRIVIAL_HOOK: &str =
    "repos:\n- repo: local\n  hooks:\n  - {id: trivial, name: trivial, entry: 'true', language: system}\n";

/// A tool's overhead is the time of a commit with its hook, minus a commit with `--no-verify` in the same checkout.
pub fn measure_hook_overhead(bench: &BenchContext) {
    let mission = Mission::new(bench, bench.scale_size(200), bench.scale_size(10), PlanKind::PartlyDone);
    let StartedPackage { number, workspace, .. } = mission.start_next_package();
    let prek_repo = bench.home.find_program("prek").map(|_| {
        let repo = source_tree::create_repository(bench, bench.scale_size(200));
        repo.write_file(".pre-commit-config.yaml", TRIVIAL_HOOK);
        repo.commit_all();
        repo.run("prek install");
        repo
    });
    source_tree::refresh_indexes(prek_repo.iter().chain([&workspace]));
    let create_commit_trial = |checkout, flag: &'static str| {
        Trial::new(bench.fast_run_count(), move |run_index| {
            stage_change(checkout, number, &format!("// {flag} {run_index}\n"));
            checkout.run(&format!("git commit -qm Change {flag}")).seconds
        })
    };
    let [kitty_time, kitty_no_verify_time, prek_time, prek_no_verify_time] = measure_medians([
        create_commit_trial(&workspace, ""),
        create_commit_trial(&workspace, "--no-verify"),
        prek_repo.as_ref().and_then(|repo| create_commit_trial(repo, "")),
        prek_repo.as_ref().and_then(|repo| create_commit_trial(repo, "--no-verify")),
    ]);
    stage_change(&workspace, number + 1, "// Owned by another package\n");
    assert!(!workspace.run_unchecked("git commit -qm Violation", "").succeeded, "git kitty's hook did not run");
    if let Some(repo) = &prek_repo {
        repo.write_file(".pre-commit-config.yaml", TRIVIAL_HOOK.replace("'true'", "'false'"));
        assert!(!repo.run_unchecked("git commit -qam Failing", "").succeeded, "prek's hook did not run");
    }
    let compute_overhead = |with_hook: Option<f64>, without_hook: Option<f64>| Some(with_hook? - without_hook?);
    Row::from_seconds("what the hook adds to a commit", compute_overhead(kitty_time, kitty_no_verify_time))
        .with_baseline("prek, one trivial hook", compute_overhead(prek_time, prek_no_verify_time))
        .print(Goal::MaxRatio(0.5));
}

/// Overwrites the first file of unit `unit_number` with `content`, and stages the file.
fn stage_change(checkout: &Sandbox, unit_number: usize, content: &str) {
    let path = source_tree::format_first_file_path(unit_number);
    checkout.write_file(&path, content);
    checkout.run(&format!("git add {path}"));
}

/// Times `implement` for package `run_index + 1`, so that each run claims a different package.
pub fn time_implement(mission: &Mission, run_index: usize, file_count: usize) -> f64 {
    let output =
        mission.repo.run_kitty(&format!("implement {} --agent claude --json", format_package_code(run_index + 1)));
    assert_checked_out(&mission.repo.join(output.parse_json()["workspace"].as_str().unwrap()), file_count);
    output.seconds
}

#[track_caller]
fn assert_checked_out(worktree: &Sandbox, file_count: usize) {
    assert_eq!(worktree.run("git ls-files src").stdout.lines().count(), file_count);
    assert_eq!(worktree.run("git ls-files --deleted").stdout, "");
}

/// All three tools run in one repository, so they check out the same files.
pub fn measure_implement(bench: &BenchContext) {
    let file_count = bench.scale_size(2000);
    let run_count = bench.fast_run_count().div_ceil(2);
    let mission = Mission::new(bench, file_count, run_count.max(10), PlanKind::Independent);
    let repo = &mission.repo;
    bench.home.write_file(".config/worktrunk/config.toml", "worktree-path = \"../{{ branch }}\"\n");
    let create_worktree_trial = |branch_prefix: &'static str, format_command: fn(&str, &str) -> String| {
        Trial::new(run_count, move |run_index| {
            let branch = format!("{branch_prefix}-{run_index}");
            let worktree = bench.home.join(&branch);
            let seconds = repo.run(&format_command(&branch, &quote_path(&worktree.path))).seconds;
            assert_checked_out(&worktree, file_count);
            seconds
        })
    };
    let [kitty_time, git_time, worktrunk_time] = measure_medians([
        Trial::new(run_count, |run_index| time_implement(&mission, run_index, file_count)),
        create_worktree_trial("git", |branch, path| format!("git worktree add -q -b {branch} {path}")),
        repo.find_program("wt").and_then(|_| {
            create_worktree_trial("wt", |branch, _| format!("wt switch --create {branch} --no-cd --yes"))
        }),
    ]);
    let label = format!("`implement`; {}", format_count(file_count, "files"));
    Row::from_seconds(&label, kitty_time).with_baseline("`git worktree add`", git_time).print(Goal::MaxRatio(1.1));
    Row::from_seconds(&label, kitty_time)
        .with_baseline("worktrunk: `wt switch --create`", worktrunk_time)
        .print(Goal::ReportOnly);
}
