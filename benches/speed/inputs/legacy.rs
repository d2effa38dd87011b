//! Projects in Spec Kitty 3.2's format: generated, or copied from a real project.

use std::{fs, path::Path};

use serde_json::json;

use super::{
    event_log, generate_ulid, generate_words, make_timestamp,
    plan::{self, PlanKind},
    project, source_tree,
};
use crate::{
    BenchContext,
    sandbox::{Sandbox, quote_path},
    table::format_count,
};

const METADATA: &str =
    "spec_kitty:\n  schema_version: 3\n  version: 3.2.7\n  initialized_at: '2026-01-01T00:00:00+00:00'\n";
const CONFIG: &str = "project:\n  uuid: 11111111-2222-4333-8444-555555555555\nagents:\n  available:\n  - claude\n";

/// A committed Spec Kitty project that has not been upgraded.
pub struct LegacyProject {
    pub repo: Sandbox,
    pub mission_count: usize,
}

impl LegacyProject {
    /// Copies the `--corpus` project, or else generates 412 missions of six packages.
    pub fn create_large(bench: &BenchContext) -> Self {
        let Some(corpus) = &bench.options.corpus else { return Self::generate(bench, bench.scale_size(412), 6) };
        let repo = bench.home.create_unique_dir("corpus");
        copy_directory(corpus, &repo.path);
        let entries = fs::read_dir(repo.path.join("kitty-specs")).expect("--corpus has no kitty-specs directory");
        let is_mission = |path: &Path| ["meta.json", "spec.md", "tasks"].iter().any(|name| path.join(name).exists());
        let mission_count = entries.filter(|entry| is_mission(&entry.as_ref().unwrap().path())).count();
        repo.run("git init -q");
        Self::commit_and_repack(repo, mission_count)
    }

    /// Generates a project in which nine missions in ten are finished.
    pub fn generate(bench: &BenchContext, mission_count: usize, packages_per_mission: usize) -> Self {
        let repo = source_tree::create_repository(bench, 100);
        let mut rng = bench.create_rng();
        repo.write_file(".kittify/metadata.yaml", METADATA);
        repo.write_file(".kittify/config.yaml", CONFIG);
        for number in 1..=mission_count {
            let mission_id = generate_ulid(&mut rng);
            let name = generate_words(&mut rng, 2);
            let slug = format!("{number:03}-{}", name.replace(' ', "-"));
            let mission_dir = repo.join("kitty-specs").join(&slug);
            let meta = json!({
                "created_at": make_timestamp(number * 3600), "friendly_name": name, "mission_id": mission_id,
                "mission_number": number, "mission_slug": slug, "slug": slug, "mission_type": "software-dev",
                "target_branch": "main",
            });
            mission_dir.write_file("meta.json", format!("{meta:#}\n"));
            project::write_plan(bench, &mission_dir, &[]);
            let done_count = if number % 10 == 0 { packages_per_mission / 2 } else { packages_per_mission };
            let mut log = Vec::new();
            for package in plan::generate_packages(&mut rng, packages_per_mission, PlanKind::WithDependencies) {
                let code = plan::format_package_code(package.number);
                let text = package.render_file(&format!("work_package_id: {code}\n"));
                mission_dir.write_file(&package.format_path(), text);
                let mut transitions = vec![("genesis", "planned")];
                if package.number <= done_count {
                    transitions.extend(event_log::generate_transitions(&mut rng));
                }
                for (from, to) in transitions {
                    let event = json!({
                        "actor": "claude", "at": make_timestamp(number * 3600 + log.len()),
                        "event_id": generate_ulid(&mut rng),
                        "evidence": null, "execution_mode": "worktree", "force": false, "from_lane": from,
                        "mission_id": mission_id, "mission_slug": slug, "policy_metadata": null,
                        "reason": generate_words(&mut rng, 40), "review_ref": null, "to_lane": to, "wp_id": code,
                    });
                    log.push(format!("{event}\n"));
                }
            }
            mission_dir.write_file("status.events.jsonl", log.concat());
        }
        Self::commit_and_repack(repo, mission_count)
    }

    fn commit_and_repack(repo: Sandbox, mission_count: usize) -> Self {
        repo.run("git add -Af");
        repo.commit_all();
        repo.run("git repack -adq --window=0");
        Self { repo, mission_count }
    }

    pub fn format_size(&self) -> String {
        format_count(self.mission_count, "missions")
    }

    /// Creates a clone with no remote.
    pub fn create_clone(&self) -> Sandbox {
        let clone = self.repo.create_unique_dir("copy");
        clone.run(&format!("git clone -q {} .", quote_path(&self.repo.path)));
        clone.run("git remote remove origin");
        clone
    }

    pub fn create_upgraded_clone(&self) -> Sandbox {
        let clone = self.create_clone();
        clone.run_kitty("upgrade");
        self.assert_upgraded(&clone);
        clone
    }

    /// Times `upgrade` in a new clone.
    pub fn time_upgrade(&self) -> f64 {
        let clone = self.create_clone();
        source_tree::refresh_indexes([&clone]);
        let seconds = clone.run_kitty("upgrade").seconds;
        self.assert_upgraded(&clone);
        clone.remove_dir("");
        seconds
    }

    #[track_caller]
    fn assert_upgraded(&self, clone: &Sandbox) {
        assert_ne!(clone.resolve_head(), self.repo.resolve_head(), "upgrade created no commit");
        assert_eq!(clone.run_kitty_json("status --all")["missions"].as_array().unwrap().len(), self.mission_count);
    }
}

/// Copies regular files recursively, skipping `.git` and `.worktrees`.
fn copy_directory(source: &Path, destination: &Path) {
    fs::create_dir_all(destination).unwrap();
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if name == ".git" || name == ".worktrees" {
            continue;
        }
        let file_type = entry.file_type().unwrap();
        if file_type.is_dir() {
            copy_directory(&entry.path(), &destination.join(name));
        } else if file_type.is_file() {
            fs::write(destination.join(name), fs::read(entry.path()).unwrap()).unwrap();
        }
    }
}
