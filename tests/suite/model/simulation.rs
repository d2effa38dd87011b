//! The clones, the model of their state, and the execution of one command.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::sandbox::TestRepo;

pub const PACKAGE_CODES: [&str; 3] = ["WP01", "WP02", "WP03"];
pub const TARGET_REF: &str = "refs/heads/main";

pub type Markers = BTreeSet<String>;

/// How often a run reached the states in which the invariants can fail.
#[derive(Debug, Default)]
pub struct Coverage {
    pub landing_count: u64,
    pub undo_count: u64,
    /// The number of refreshes that left a partner in the base.
    pub partner_count: u64,
    /// The number of resolutions that a merge reused.
    pub reuse_count: u64,
    /// The number of comparisons between two synced clones.
    pub comparison_count: u64,
}

/// The result of a successful `implement`. Each claim has a distinct `agent`.
#[derive(Clone)]
pub struct Claim {
    pub clone_index: usize,
    pub code: &'static str,
    pub agent: String,
    pub token: String,
    pub worktree: TestRepo,
}

/// The refs of a repository, and the markers at the tip of its target.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub refs: BTreeMap<String, String>,
    /// The full name of the checked-out branch.
    pub current_branch: String,
    pub markers: Markers,
}

pub struct CloneState {
    pub repo: TestRepo,
    pub snapshot: Snapshot,
    /// The output of `status` after the last command in this clone.
    pub status: Value,
    /// The last diff of each package that this clone showed to the reviewer.
    pub shown_diffs: BTreeMap<&'static str, String>,
    /// The markers that a `merge` in this clone may add to the target.
    pub approved_markers: Markers,
}

impl CloneState {
    pub fn get_package(&self, code: &str) -> &Value {
        let packages = self.status["work_packages"].as_array().unwrap();
        packages.iter().find(|package| package["code"] == code).unwrap()
    }

    pub fn get_lane(&self, code: &str) -> &str {
        self.get_package(code)["lane"].as_str().unwrap()
    }
}

pub struct Simulation {
    pub rng: fastrand::Rng,
    pub is_shared: bool,
    pub remote: TestRepo,
    pub remote_snapshot: Snapshot,
    pub clones: Vec<CloneState>,
    pub claims: Vec<Claim>,
    /// The agent that holds each package, where the model knows it.
    pub holders: BTreeMap<&'static str, String>,
    /// The markers of each submission that a clone has shown as `done`, by package.
    pub landed_submissions: BTreeSet<(&'static str, Markers)>,
    /// The markers that a revert or an approved diff deleted. A package stays `done` without them.
    pub deleted_markers: Markers,
    pub coverage: Coverage,
    seed: u64,
    history: Vec<String>,
}

impl Simulation {
    /// Any six consecutive seeds cover each number of clones in both modes.
    pub fn new(seed: u64) -> Self {
        let is_shared = seed.is_multiple_of(2);
        let repo = TestRepo::with_mission(&[("WP01/**", ""), ("WP02/**", ""), ("WP03/**", "WP01")]);
        repo.run_git("clone -q --bare . ../remote");
        let remote = repo.join(repo.path.with_file_name("remote"));
        let mut clones = Vec::new();
        for index in 0..=seed % 3 {
            let repo = remote.clone_and_init(&format!("clone{index}"), if is_shared { "--remote origin" } else { "" });
            if seed.is_multiple_of(5) {
                repo.run_git("config kitty.verify true");
            }
            clones.push(CloneState {
                snapshot: take_snapshot(&repo),
                status: repo.run_json("status"),
                shown_diffs: BTreeMap::new(),
                approved_markers: Markers::new(),
                repo,
            });
        }
        Self {
            rng: fastrand::Rng::with_seed(seed),
            is_shared,
            remote_snapshot: take_snapshot(&remote),
            remote,
            clones,
            claims: Vec::new(),
            holders: BTreeMap::new(),
            landed_submissions: BTreeSet::new(),
            deleted_markers: Markers::new(),
            coverage: Coverage::default(),
            seed,
            history: Vec::new(),
        }
    }

    /// Returns whether every command sees all earlier events. Otherwise concurrent claims and verdicts are legal.
    pub fn is_serialized(&self) -> bool {
        self.is_shared || self.clones.len() == 1
    }

    /// Returns `prefix` with a suffix that is unique as long as a command runs between two calls.
    pub fn generate_name(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.history.len())
    }

    /// Runs `git kitty ARGS --json` in the main checkout of a clone, and checks the invariants.
    ///
    /// Returns the output unless it is an error: most random commands do not apply to the current state.
    pub fn run_kitty(&mut self, clone_index: usize, args: &str) -> Option<Value> {
        let output = self.clones[clone_index].repo.run_kitty(&format!("{args} --json"));
        let response: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let error_code = response["error"]["code"].as_str().unwrap_or_default();
        self.history.push(format!("clone{clone_index}: git kitty {args}  # {} {error_code}", output.exit_code));
        if !response.is_object() || error_code == "internal" || !matches!(output.exit_code, 0 | 1 | 3) {
            self.fail(&format!("the command crashed or has a usage error: {output:?}"));
        }

        let (previous, previous_remote) = self.update_snapshots(clone_index);
        self.check_user_refs(clone_index, args, &previous, &previous_remote);
        self.check_added_markers(clone_index, args, &previous, &previous_remote);
        self.check_done_packages(clone_index);
        error_code.is_empty().then_some(response)
    }

    /// Runs the user's `script` in `directory`, which belongs to a clone, and checks the invariants.
    pub fn run_script(&mut self, clone_index: usize, directory: &TestRepo, script: &str) {
        let exit_code = directory.run_shell(script).exit_code;
        let path = directory.path.strip_prefix(directory.get_home()).unwrap();
        self.history.push(format!("{}: {script}  # {exit_code}", path.display()));
        if exit_code != 0 {
            directory.run_shell("for name in rebase cherry-pick revert merge; do git $name --abort; done");
        }

        let (previous, _) = self.update_snapshots(clone_index);
        // A cherry-picked commit may itself be a revert.
        if script.contains("git revert") || script.contains("git cherry-pick") {
            let markers = &self.clones[clone_index].snapshot.markers;
            self.deleted_markers.extend(previous.markers.difference(markers).cloned());
        }
        // A rebase may replay this revert after the commit that it reverts has landed in another way.
        if exit_code == 0 && script.contains("git revert") && directory.path == self.clones[clone_index].repo.path {
            self.deleted_markers.extend(find_markers(&directory.run_git("show HEAD"), "-"));
        }
        self.check_done_packages(clone_index);
    }

    /// Reads the state of a clone and of the remote. Returns their previous snapshots, in that order.
    fn update_snapshots(&mut self, clone_index: usize) -> (Snapshot, Snapshot) {
        let output = self.clones[clone_index].repo.run_kitty("status --json");
        if output.exit_code != 0 {
            self.fail(&format!("status failed: {output:?}"));
        }
        let clone = &mut self.clones[clone_index];
        clone.status = output.parse_json(0);
        let previous = std::mem::replace(&mut clone.snapshot, take_snapshot(&clone.repo));
        let previous_remote = std::mem::replace(&mut self.remote_snapshot, take_snapshot(&self.remote));
        (previous, previous_remote)
    }

    /// Panics with `message`, the seed and the command history.
    pub fn fail(&self, message: &str) -> ! {
        let Self { seed, is_shared, .. } = self;
        let history = self.history.join("\n");
        panic!("seed {seed} (shared mode: {is_shared}):\n{history}\nseed {seed} failed: {message}");
    }
}

/// Returns the markers on the lines of `text` that start with `prefix`.
pub fn find_markers(text: &str, prefix: &str) -> Markers {
    let lines = text.lines().filter_map(|line| line.strip_prefix(prefix));
    lines.filter(|line| line.starts_with("marker-")).map(str::to_owned).collect()
}

/// Uses libgit2, because two snapshots per command would otherwise take most of the test's time.
fn take_snapshot(repo: &TestRepo) -> Snapshot {
    let repository = git2::Repository::open(&repo.path).unwrap();
    let mut snapshot = Snapshot::default();
    for reference in repository.references().unwrap().map(Result::unwrap) {
        // A symbolic ref has no id of its own.
        if let Some(id) = reference.target() {
            snapshot.refs.insert(reference.name().unwrap().to_owned(), id.to_string());
        }
    }
    snapshot.current_branch = repository.head().unwrap().name().unwrap().to_owned();

    let tree = repository.find_reference(TARGET_REF).unwrap().peel_to_tree().unwrap();
    let visit_entry = |_: &str, entry: &git2::TreeEntry| {
        if let Ok(blob) = repository.find_blob(entry.id()) {
            snapshot.markers.extend(find_markers(&String::from_utf8_lossy(blob.content()), ""));
        }
        git2::TreeWalkResult::Ok
    };
    tree.walk(git2::TreeWalkMode::PreOrder, visit_entry).unwrap();
    snapshot
}
