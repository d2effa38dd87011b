//! git kitty projects, created with git kitty's own commands.

use super::{
    event_log, generate_markdown,
    plan::{self, Package, PlanKind},
    source_tree,
};
use crate::{BenchContext, sandbox::Sandbox};

/// Deleting this directory affects only the speed of commands.
pub const CACHE_DIR: &str = ".git/kitty/cache";

/// A mission and its repository.
pub struct Mission {
    pub repo: Sandbox,
    pub slug: String,
    pub packages: Vec<Package>,
    pub done_count: usize,
}

/// A package in progress.
pub struct StartedPackage {
    pub number: usize,
    pub workspace: Sandbox,
    pub branch: String,
}

/// Creates a repository of `file_count` files, runs `init` and commits the result.
pub fn create_project(bench: &BenchContext, file_count: usize) -> Sandbox {
    let repo = source_tree::create_repository(bench, file_count);
    repo.run_kitty("init --agents claude");
    repo.commit_all();
    repo
}

/// Writes the mission documents and the files of `packages` into `mission_dir`.
pub fn write_plan(bench: &BenchContext, mission_dir: &Sandbox, packages: &[Package]) {
    for document in ["spec.md", "plan.md", "tasks.md"] {
        mission_dir.write_file(document, format!("# Shop\n\n{}", generate_markdown(&mut bench.create_rng(), 20)));
    }
    for package in packages {
        mission_dir.write_file(&package.format_path(), package.render_file(""));
    }
}

impl Mission {
    /// Creates a finalized mission in a new repository.
    pub fn new(bench: &BenchContext, file_count: usize, package_count: usize, kind: PlanKind) -> Self {
        Self::create_finalized(bench, create_project(bench, file_count), package_count, kind)
    }

    /// Writes a mission in `repo` without finalizing it.
    pub fn create_draft(bench: &BenchContext, repo: Sandbox, package_count: usize, kind: PlanKind) -> Self {
        let slug = repo.run_kitty_json("specify benchmarked shop")["mission"]["slug"].as_str().unwrap().to_owned();
        let packages = plan::generate_packages(&mut bench.create_rng(), package_count, kind);
        write_plan(bench, &repo.join("kitty-specs").join(&slug), &packages);
        Self { repo, slug, packages, done_count: kind.count_done(package_count) }
    }

    /// Creates a finalized mission in `repo`.
    pub fn create_finalized(bench: &BenchContext, repo: Sandbox, package_count: usize, kind: PlanKind) -> Self {
        let mission = Self::create_draft(bench, repo, package_count, kind);
        mission.repo.run_kitty(&format!("finalize --mission {}", mission.slug));
        if mission.done_count > 0 {
            mission.commit_done_events(bench);
        }
        mission
    }

    /// Commits a log in which the first `done_count` packages are done.
    fn commit_done_events(&self, bench: &BenchContext) {
        let board = self.repo.run_kitty_json(&format!("status --mission {}", self.slug));
        let commit = self.repo.resolve_head();
        let mut rng = bench.create_rng();
        let lines = (0..self.done_count).flat_map(|index| {
            let package = &board["work_packages"][index];
            event_log::generate_package_events(&mut rng, &board["mission"], package, &commit, index * 60)
        });
        self.repo.write_file(&format!("kitty-specs/{}/status.events.jsonl", self.slug), lines.collect::<String>());
        self.repo.commit_all();
        self.assert_lane_count("done", self.done_count);
    }

    /// Runs `implement` with `flags` for package `number`.
    pub fn start_package(&self, number: usize, flags: &str) -> StartedPackage {
        let code = plan::format_package_code(number);
        let result =
            self.repo.run_kitty_json(&format!("implement {code} --mission {} --agent claude {flags}", self.slug));
        StartedPackage {
            number,
            workspace: self.repo.join(result["workspace"].as_str().unwrap()),
            branch: result["branch"].as_str().unwrap().into(),
        }
    }

    /// Starts the first package that is not done.
    pub fn start_next_package(&self) -> StartedPackage {
        self.start_package(self.done_count + 1, "")
    }

    /// Implements, submits and approves every package.
    pub fn approve_all_packages(&self, implement_flags: &str) -> Vec<StartedPackage> {
        let approve_package = |package: &Package| {
            let started = self.start_package(package.number, implement_flags);
            source_tree::commit_package_changes(&started.workspace, package.number);
            started.workspace.run_kitty("submit --subtasks-done");
            started.workspace.run_kitty("approve --agent codex");
            self.repo.run("git switch -q main");
            started
        };
        self.packages.iter().map(approve_package).collect()
    }

    /// Asserts that `lane` has `expected_count` packages, and that the board reports no problems.
    #[track_caller]
    pub fn assert_lane_count(&self, lane: &str, expected_count: usize) {
        let board = self.repo.run_kitty_json(&format!("status --mission {}", self.slug));
        assert_eq!(board["lanes"][lane], expected_count, "packages in {lane}");
        assert_eq!(board["problems"], serde_json::json!([]));
    }
}
