//! A Spec Kitty 3.2.7 project, created with Spec Kitty's own commands.

use std::fs;

use crate::{
    BenchContext,
    inputs::{
        agents::{self, COMMIT_SCRIPT},
        generate_markdown,
        plan::{self, Package, PlanKind, format_package_code},
        source_tree,
    },
    sandbox::{CommandOutput, Sandbox},
};

pub const MATERIALIZE: &str = "spec-kitty materialize";

/// Times building the derived views of every mission.
pub fn time_materialize(repo: &Sandbox, mission_count: usize) -> f64 {
    repo.remove_dir(".kittify/derived");
    // Real projects have unreadable missions. Spec Kitty then exits with 1, but still processes the other missions.
    let output = repo.run_unchecked(MATERIALIZE, "");
    let view_count = fs::read_dir(repo.path.join(".kittify/derived")).map_or(0, Iterator::count);
    assert!(
        view_count * 10 >= mission_count * 9,
        "Spec Kitty materialized {view_count} of {mission_count} missions: {:.2000}",
        output.stdout
    );
    output.seconds
}

/// A project with one finalized mission.
pub struct SpecKitty {
    repo: Sandbox,
    slug: String,
    /// The first package's worktree. Set only by [`Self::create_in_progress`].
    worktree: Option<Sandbox>,
}

impl SpecKitty {
    /// Runs every step from `init` to `finalize-tasks`.
    pub fn create_finalized(bench: &BenchContext, repo: Sandbox, packages: &[Package]) -> Self {
        // Spec Kitty does not allow planning on `main`.
        repo.run("git switch -qc work");
        repo.run("spec-kitty init --ai claude --non-interactive");
        repo.commit_all();
        // With the default topology, which has a coordination branch, moving a package to review fails.
        let created = repo.run("spec-kitty agent mission create shop --topology lanes --json").parse_json();
        let project = Self { slug: created["mission_slug"].as_str().unwrap().into(), repo, worktree: None };
        let mission_dir = project.get_mission_dir();
        let body = generate_markdown(&mut bench.create_rng(), 20);
        mission_dir.write_file("spec.md", format!("{SPEC}{body}"));
        project.repo.commit_all();
        project.run_subcommand("agent mission setup-plan --json");
        mission_dir.write_file("plan.md", format!("{PLAN}{body}"));
        let mut tasks = String::from("# Tasks\n");
        for package in packages {
            let code = format_package_code(package.number);
            let extra_frontmatter = format!(
                "work_package_id: {code}\nrequirement_refs: [FR-001]\nexecution_mode: code_change\n\
                 authoritative_surface: {}/\ncreate_intent: [{}]\n",
                source_tree::format_unit_path(package.number),
                package.owned_files[1..].join(", ").replace('*', "x"),
            );
            mission_dir.write_file(&package.format_path(), package.render_file(&extra_frontmatter));
            tasks += &format!("\n## {code}: {}\n\n**Dependencies**: None\n\n", package.title);
            tasks.extend(package.list_subtasks().map(|id| format!("- [ ] {id} Build it\n")));
        }
        mission_dir.write_file("tasks.md", tasks);
        project.repo.commit_all();
        project.run_subcommand("agent mission finalize-tasks --json");
        project
    }

    /// Creates a mission whose first package is in progress. Returns `None` if Spec Kitty is not installed.
    pub fn create_in_progress(bench: &BenchContext, package_count: usize) -> Option<Self> {
        bench.home.find_program("spec-kitty")?;
        let packages = plan::generate_packages(&mut bench.create_rng(), package_count, PlanKind::Independent);
        let repo = source_tree::create_repository(bench, bench.scale_size(200));
        let mut project = Self::create_finalized(bench, repo, &packages);
        project.worktree = Some(project.start_package("WP01"));
        Some(project)
    }

    fn run_subcommand(&self, args: &str) -> CommandOutput {
        self.repo.run(&format!("spec-kitty {args} --mission {}", self.slug))
    }

    fn get_mission_dir(&self) -> Sandbox {
        self.repo.join("kitty-specs").join(&self.slug)
    }

    /// Starts the package `code` and returns its worktree.
    fn start_package(&self, code: &str) -> Sandbox {
        // `agent action implement` is slower: it requires an analysis first, and tries to run the project's tests.
        let result = self.run_subcommand(&format!("implement {code} --json")).parse_json();
        self.repo.join(result["workspace"].as_str().unwrap())
    }

    /// Times Spec Kitty's closest equivalent of the git kitty command `subcommand`.
    pub fn time_equivalent(&self, subcommand: &str) -> f64 {
        let worktree = self.worktree.as_ref().expect("no package is in progress");
        match subcommand {
            "status" => self.run_subcommand("agent tasks status").assert_contains("WP01").seconds,
            // `next` fails in a worktree, and prints the package only with `--json`.
            "next" => self.run_subcommand("next --json").assert_contains(r#""wp_id": "WP"#).seconds,
            "session-start" => {
                worktree.run("spec-kitty session-start").assert_contains("spec-kitty:orientation").seconds
            }
            "context show" => worktree.run("spec-kitty context info").assert_contains("WP01").seconds,
            "note" => {
                let output = self.run_subcommand("agent tasks add-history WP01 --note Halfway");
                output.assert_contains("Added history entry to WP01").seconds
            }
            _ => panic!("Spec Kitty has no equivalent of `{subcommand}`"),
        }
    }

    /// Times spec-kitty-orchestrator 0.1.2, which implements and reviews the mission but does not merge it.
    pub fn time_orchestrator(&self, package_count: usize) -> f64 {
        let implementer = format!(
            "prompt=$(cat) && number=${{prompt#*tests/unit}} && number=${{number%%.*}} && {COMMIT_SCRIPT} && echo {{}}"
        );
        self.repo.install_script("claude", &implementer);
        // A reviewer's exit status 0 is an approval.
        self.repo.install_script("codex", "prompt=$(cat) && echo {}");
        let flags = format!("--mission {} --impl-agent claude-code --review-agent codex", self.slug);
        let seconds = self.repo.run(&format!("spec-kitty-orchestrator orchestrate {flags}")).seconds;
        agents::assert_files_committed(&self.repo, package_count);
        let state = self.run_subcommand("orchestrator-api mission-state").parse_json();
        assert_eq!(state["data"]["summary"]["done"], package_count, "{state}");
        seconds
    }

    /// Implements, reviews and merges `packages`.
    pub fn complete_mission(&self, packages: &[Package]) {
        for package in packages {
            let code = format_package_code(package.number);
            source_tree::commit_package_changes(&self.start_package(&code), package.number);
            self.run_subcommand(&format!(
                "agent tasks mark-status {} --status done",
                package.list_subtasks().join(" ")
            ));
            self.run_subcommand(&format!("agent tasks move-task {code} --to for_review"));
            self.run_subcommand(&format!("agent action review {code} --agent codex"));
            self.run_subcommand(&format!("agent tasks move-task {code} --to approved --agent codex"));
        }
        // `accept` requires a verdict for each requirement. Editing the file is faster than Spec Kitty's command.
        let mission_dir = self.get_mission_dir();
        let matrix_path = "acceptance-matrix.json";
        mission_dir.write_file(matrix_path, mission_dir.read_file(matrix_path).replace(r#""pending""#, r#""pass""#));
        self.repo.commit_all();
        // Without `--lenient`, `accept` requires directories for tests, docs and contracts.
        self.run_subcommand("accept --lenient");
        self.run_subcommand("merge");
    }
}

const SPEC: &str = "# Shop\n\n## Requirements\n\n### Functional Requirements\n\n\
    | ID | Title | User Story | Priority | Status |\n|---|---|---|---|---|\n\
    | FR-001 | Units | As a buyer, I want every unit built so that I can order. | High | Open |\n\n";
const PLAN: &str = "# Plan\n\n## Technical Context\n\n**Language/Version**: Rust 1.100\n\
    **Primary Dependencies**: serde\n**Testing**: cargo test\n\n";
