//! Helpers that run the steps of a mission and read its board.

use std::ops::Range;

use serde_json::Value;

use crate::sandbox::TestRepo;

pub const MISSION_DIRECTORY: &str = "kitty-specs/001-demo";
pub const EVENT_LOG: &str = "kitty-specs/001-demo/status.events.jsonl";
pub const STRATEGIES: [&str; 3] = ["merge", "squash", "rebase"];

/// A package's `owned_files` and `dependencies`, each as the comma-separated items of a YAML list.
pub type PackageSpec<'a> = (&'a str, &'a str);

impl TestRepo {
    /// Creates a project with one finalized mission, `001-demo`.
    pub fn with_mission(packages: &[PackageSpec]) -> Self {
        Self::new().plan_mission(packages)
    }

    /// Initializes this repository and finalizes the mission `001-demo` with `packages`.
    #[track_caller]
    pub fn plan_mission(self, packages: &[PackageSpec]) -> Self {
        self.run_shell("git kitty init && git kitty specify demo").assert_success();
        self.write_packages(packages);
        self.run_json("finalize");
        self
    }

    /// Writes `packages` to `WP01.md`, `WP02.md` and so on.
    pub fn write_packages(&self, packages: &[PackageSpec]) {
        for (number, (owned_files, dependencies)) in (1..).zip(packages) {
            let content = format!(
                "---\ntitle: Part {number}\nowned_files: [{owned_files}]\ndependencies: [{dependencies}]\n---\nDo it.\n"
            );
            self.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP{number:02}.md"), content);
        }
    }

    /// Appends `yaml` to `.kittify/config.yaml` and commits the file on the current branch.
    pub fn commit_config(&self, yaml: &str) {
        let config = self.read_file(".kittify/config.yaml");
        self.write_file(".kittify/config.yaml", format!("{config}{yaml}\n"));
        self.run_git("commit -qm settings .kittify/config.yaml");
    }

    /// Returns the directory that the `workspace` key of `output` names.
    #[track_caller]
    pub fn open_workspace(&self, output: &Value) -> Self {
        self.join(output["workspace"].as_str().unwrap())
    }

    /// Runs `implement ARGS` and returns the package's worktree.
    #[track_caller]
    pub fn start_package(&self, args: &str) -> Self {
        self.open_workspace(&self.run_json(&format!("implement {args}")))
    }

    /// Runs `implement ARGS`, commits `files` and submits them. Returns the package's worktree.
    #[track_caller]
    pub fn submit_package(&self, args: &str, files: &[(&str, &str)]) -> Self {
        let worktree = self.start_package(args);
        worktree.commit_files(files);
        worktree.run_json("submit");
        worktree
    }

    /// Runs [`Self::submit_package`] and approves the package as `reviewer`. Returns the package's worktree.
    #[track_caller]
    pub fn approve_package(&self, args: &str, files: &[(&str, &str)]) -> Self {
        let worktree = self.submit_package(args, files);
        worktree.run_json("approve --agent reviewer");
        worktree
    }

    /// Returns the lanes of all packages, separated by spaces.
    #[track_caller]
    pub fn get_lanes(&self) -> String {
        collect_field(&self.run_json("status")["work_packages"], "lane").join(" ")
    }

    /// Returns the code of each problem that `status` reports.
    #[track_caller]
    pub fn get_problem_codes(&self) -> Vec<String> {
        collect_field(&self.run_json("status")["problems"], "code")
    }

    pub fn get_head(&self) -> String {
        self.run_git("rev-parse HEAD")
    }

    /// Clones this repository to the sibling directory `name` and runs `init INIT_ARGS` there.
    pub fn clone_and_init(&self, name: &str, init_args: &str) -> Self {
        self.run_git(&format!("clone -q . ../{name}"));
        let clone = self.join(self.path.with_file_name(name));
        clone.run_json(&format!("init {init_args}"));
        clone
    }

    /// Installs the shell commands `script` as the user's git hook `name`.
    pub fn install_hook(&self, name: &str, script: &str) {
        self.write_executable(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
    }

    pub fn write_executable(&self, path: &str, content: &str) {
        self.write_file(path, content);
        self.run_shell(&format!("chmod +x {path}")).assert_success();
    }

    /// Runs the first hint command that contains `substring`, asserts success and returns stdout.
    ///
    /// `diagnostic` is a JSON object with a `hint` key, or text output. A command is a line that starts with two spaces.
    #[track_caller]
    pub fn run_hint_command(&self, diagnostic: impl ToString, substring: &str) -> String {
        let text = diagnostic.to_string();
        let hint = match serde_json::from_str::<Value>(&text) {
            Ok(object) => object["hint"].as_str().unwrap().to_owned(),
            Err(_) => text,
        };
        let Some(command) = hint.lines().find(|line| line.starts_with("  ") && line.contains(substring)) else {
            panic!("no command contains {substring:?} in the hint: {hint}");
        };
        self.run_shell(command).assert_success()
    }
}

/// Asserts that one line of `output`, other than a hint command, contains all of `names`.
///
/// This identifies a message without depending on its wording, which the snapshots record.
#[track_caller]
pub fn assert_message_names(output: &str, names: &[&str]) {
    let is_hint_command = |line: &str| line.starts_with("  ") && line.trim_start().starts_with("git ");
    let mut messages = output.lines().filter(|line| !is_hint_command(line));
    let found = messages.any(|line| names.iter().all(|name| contains_word(line, name)));
    assert!(found, "no message names {names:?}: {output}");
}

/// Returns whether `text` contains `name` other than as part of a longer word.
fn contains_word(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let continues_before =
            name.starts_with(char::is_alphanumeric) && text[..start].ends_with(char::is_alphanumeric);
        let continues_after =
            name.ends_with(char::is_alphanumeric) && text[start + name.len()..].starts_with(char::is_alphanumeric);
        !continues_before && !continues_after
    })
}

/// Asserts that the JSON array `diagnostics` has an item with `code` whose message and hint contain all of `names`.
#[track_caller]
pub fn assert_has_diagnostic(diagnostics: &Value, code: &str, names: &[&str]) {
    let is_match = |diagnostic: &Value| {
        let text = format!("{} {}", diagnostic["message"], diagnostic["hint"]);
        diagnostic["code"] == code && names.iter().all(|name| text.contains(name))
    };
    assert!(diagnostics.as_array().unwrap().iter().any(is_match), "no {code} names {names:?}: {diagnostics:#}");
}

/// Returns the strings of the JSON array `array`.
#[track_caller]
pub fn collect_strings(array: &Value) -> Vec<String> {
    array.as_array().unwrap().iter().map(|item| item.as_str().unwrap().to_owned()).collect()
}

/// Returns the string under `key` in each object of the JSON array `array`.
#[track_caller]
pub fn collect_field(array: &Value, key: &str) -> Vec<String> {
    array.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

/// Calls `task(index)` on `thread_count` threads, and returns the results in index order.
pub fn run_concurrently<T: Send>(thread_count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let task = &task;
        let threads: Vec<_> = (0..thread_count).map(|index| scope.spawn(move || task(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Returns the seeds of a randomized test. `KITTY_TEST_SEEDS`, a count or `START..END`, overrides `default_count`.
pub fn get_seeds(default_count: u64) -> Range<u64> {
    let Ok(value) = std::env::var("KITTY_TEST_SEEDS") else {
        return 0..default_count;
    };
    let (start, end) = value.split_once("..").unwrap_or(("0", &value));
    let parse_bound = |bound: &str| bound.parse().expect("KITTY_TEST_SEEDS must be a count or START..END");
    parse_bound(start)..parse_bound(end)
}

/// Returns `f1`, `f2` and so on, up to `count`.
pub fn generate_file_names(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("f{number}")).collect()
}

/// Returns one package without dependencies for each of `files`.
pub fn plan_package_per_file(files: &[String]) -> Vec<PackageSpec<'_>> {
    files.iter().map(|file| (file.as_str(), "")).collect()
}
