//! The life of worktrees: nothing in them is lost, slots are reused, and damage is repairable.

mod gc;
mod pool;
mod random_content;
mod removal;
mod repair;

use serde_json::Value;

use crate::{sandbox::TestRepo, steps::PackageSpec};

const GITIGNORE: &str = "*.db\n.env\nnode_modules\nbuild/\nvendor/\n__pycache__/\n";

/// Creates a project that has [`GITIGNORE`] and the mission `001-demo`, and uses the worktree mode `mode`.
fn create_project(mode: &str, packages: &[PackageSpec]) -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", GITIGNORE), ("settings.txt", "default\n")]);
    let repo = repo.plan_mission(packages);
    repo.run_json(&format!("init --worktree-mode {mode}"));
    repo
}

/// Returns the only directory that the `saved` key of `output` names.
#[track_caller]
fn open_saved_directory(repo: &TestRepo, output: &Value) -> TestRepo {
    assert_eq!(output["saved"].as_array().unwrap().len(), 1, "{output:#}");
    repo.join(output["saved"][0]["path"].as_str().unwrap())
}

/// Returns each slot as `PURPOSE STATE`, followed by its package if it has one.
fn list_slots(repo: &TestRepo) -> Vec<String> {
    let describe_slot = |slot: &Value| {
        let fields = ["purpose", "state", "work_package"].into_iter().filter_map(|key| slot[key].as_str());
        fields.collect::<Vec<_>>().join(" ")
    };
    repo.run_json("pool list")["slots"].as_array().unwrap().iter().map(describe_slot).collect()
}
