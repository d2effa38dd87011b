//! Merging packages, and merging event logs.

use std::{
    collections::HashSet,
    fs,
    time::{Duration, Instant},
};

use crate::{
    BenchContext,
    inputs::{event_log, plan::PlanKind, project::Mission, source_tree},
    sandbox::{Sandbox, quote_path},
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

pub const MERGE_DRIVER: &str = "git-kitty-merge-driver base merged theirs";
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(300);

/// A mission whose packages are all approved, and which can be merged repeatedly.
pub struct ApprovedMission {
    mission: Mission,
    branches: Vec<String>,
    /// The target's commit before any merge.
    initial_commit: String,
}

impl ApprovedMission {
    pub fn new(bench: &BenchContext, file_count: usize, package_count: usize, implement_flags: &str) -> Self {
        let mission = Mission::new(bench, file_count, package_count, PlanKind::Independent);
        let packages = mission.approve_all_packages(implement_flags);
        let worktrees =
            packages.iter().map(|package| &package.workspace).filter(|workspace| workspace.path != mission.repo.path);
        source_tree::refresh_indexes(worktrees.chain([&mission.repo]));
        let branches = packages.into_iter().map(|package| package.branch).collect();
        Self { initial_commit: mission.repo.resolve_head(), mission, branches }
    }

    /// Undoes the last merge and prunes its objects, so that the next merge has to write them again.
    pub fn reset_target(&self) -> &Sandbox {
        let repo = &self.mission.repo;
        repo.run(&format!("git reset -q --hard {}", self.initial_commit));
        repo.run("git reflog expire --expire=now --all");
        repo.run("git prune");
        repo
    }

    pub fn time_merge(&self, flags: &str) -> f64 {
        let seconds = self.reset_target().run_kitty(&format!("merge {flags}")).seconds;
        source_tree::assert_landed(&self.mission.repo, self.branches.len());
        self.mission.assert_lane_count("done", self.branches.len());
        seconds
    }

    fn time_git_merges(&self) -> f64 {
        let repo = self.reset_target();
        let time_git_merge = |branch| repo.run(&format!("git merge -q --no-ff --no-edit {branch}")).seconds;
        let seconds = self.branches.iter().map(time_git_merge).sum();
        source_tree::assert_landed(repo, self.branches.len());
        seconds
    }
}

pub fn measure_merge_without_cleanup(bench: &BenchContext) {
    let package_count = bench.scale_size(50);
    // The larger tree uses `--here`, because 50 worktrees of it would be a million files.
    for (file_count, implement_flags, label_suffix, speedup) in
        [(bench.scale_size(2000), "", "", 5.0), (bench.scale_size(20_000), "--here", ", no worktrees", 10.0)]
    {
        let approved = ApprovedMission::new(bench, file_count, package_count, implement_flags);
        let [kitty_time, git_time] = measure_medians([
            Trial::new(bench.medium_run_count(), |_| approved.time_merge("--keep")),
            Trial::new(bench.slow_run_count(), |_| approved.time_git_merges()),
        ]);
        let label =
            format!("`merge --keep`; {package_count} packages{label_suffix}; {}", format_count(file_count, "files"));
        Row::from_seconds(label, kitty_time)
            .with_baseline("a loop of `git merge`", git_time)
            .print(Goal::MinSpeedup(speedup));
    }
}

pub fn measure_merge_with_cleanup(bench: &BenchContext) {
    let file_count = bench.scale_size(2000);
    let package_count = bench.scale_size(50);
    let time_kitty = |_| {
        let approved = ApprovedMission::new(bench, file_count, package_count, "");
        let seconds = approved.time_merge("");
        wait_for_cleanup(&approved.mission.repo, &approved.mission.repo.join(".worktrees"));
        seconds
    };
    let time_worktrunk = |_| {
        let repo = source_tree::create_repository(bench, file_count);
        let worktrees_dir = bench.home.create_unique_dir("worktrees");
        let create_worktree = |number| {
            let worktree = worktrees_dir.join(format!("unit{number}"));
            repo.run(&format!("git worktree add -q {}", quote_path(&worktree.path)));
            source_tree::commit_package_changes(&worktree, number);
            worktree
        };
        let worktrees: Vec<_> = (1..=package_count).map(create_worktree).collect();
        source_tree::refresh_indexes(worktrees.iter().chain([&repo]));
        let seconds = worktrees.iter().map(|worktree| worktree.run("wt merge main --yes").seconds).sum();
        source_tree::assert_landed(&repo, package_count);
        wait_for_cleanup(&repo, &worktrees_dir);
        seconds
    };
    let [kitty_time, peer_time] = measure_medians([
        Trial::new(bench.slow_run_count(), time_kitty),
        bench.home.find_program("wt").and_then(|_| Trial::new(bench.slow_run_count(), time_worktrunk)),
    ]);
    let label = format!("`merge` with its clean-up; {package_count} packages; {}", format_count(file_count, "files"));
    Row::from_seconds(label, kitty_time).with_baseline("a loop of `wt merge`", peer_time).print(Goal::MinSpeedup(2.0));
}

/// Waits until the worktrees are deleted. Both tools delete them in the background, which is verified but not timed.
fn wait_for_cleanup(repo: &Sandbox, worktrees_dir: &Sandbox) {
    let start = Instant::now();
    let directories = [worktrees_dir.path.clone(), repo.path.join(".git/kitty/trash"), repo.path.join(".git/wt/trash")];
    let has_subdirectories =
        || directories.iter().flat_map(fs::read_dir).flatten().flatten().any(|entry| entry.path().is_dir());
    while has_subdirectories() || repo.run("git worktree list").stdout.lines().count() > 1 {
        assert!(
            start.elapsed() < CLEANUP_TIMEOUT,
            "the worktrees in {} were not deleted within {CLEANUP_TIMEOUT:?}",
            worktrees_dir.path.display()
        );
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// The event logs `ours` and `theirs`, and their common ancestor `base`.
pub struct DivergedLogs {
    directory: Sandbox,
    union_event_count: usize,
}

impl DivergedLogs {
    pub fn new(bench: &BenchContext, event_count: usize) -> Self {
        let directory = bench.home.create_unique_dir("logs");
        let union_event_count = event_log::write_diverged_logs(&mut bench.create_rng(), &directory, event_count);
        Self { directory, union_event_count }
    }

    /// Copies `ours` to `merged`, which a merge driver overwrites, and returns the directory.
    pub fn reset_output(&self) -> &Sandbox {
        fs::copy(self.directory.path.join("ours"), self.directory.path.join("merged")).unwrap();
        &self.directory
    }

    pub fn time_merge(&self, command_line: &str) -> f64 {
        let seconds = self.reset_output().run(command_line).seconds;
        let merged_event_count = self.directory.read_file("merged").lines().collect::<HashSet<_>>().len();
        assert_eq!(merged_event_count, self.union_event_count, "{command_line}");
        seconds
    }
}

pub fn measure_merge_driver(bench: &BenchContext) {
    let event_count = bench.scale_size(100_000);
    let logs = DivergedLogs::new(bench, event_count);
    let [kitty_time, git_time] = measure_medians([
        Trial::new(bench.medium_run_count(), |_| logs.time_merge(MERGE_DRIVER)),
        Trial::new(bench.medium_run_count(), |_| logs.time_merge("git merge-file --union merged base theirs")),
    ]);
    Row::from_seconds(format!("the merge driver; two logs of {}", format_count(event_count, "events")), kitty_time)
        .with_baseline("`git merge-file --union`", git_time)
        .print(Goal::MaxRatio(2.0));
}
