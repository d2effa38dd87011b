//! The invariants. Each check panics with the command history.

use std::collections::BTreeSet;

use super::simulation::{Markers, PACKAGE_CODES, Simulation, Snapshot, TARGET_REF, find_markers};
use crate::steps::collect_field;

impl Simulation {
    /// The target has only approved content: a command of ours adds approved markers, or copies the remote's.
    ///
    /// Whatever a git command adds to the target is the user's choice.
    pub fn check_added_markers(&self, clone_index: usize, args: &str, previous: &Snapshot, previous_remote: &Snapshot) {
        let clone = &self.clones[clone_index];
        // An undo restores what its landing deleted.
        let new_markers = if args == "undo" { &self.deleted_markers } else { &clone.approved_markers };
        let allowed_sets = [&previous.markers, &previous_remote.markers, new_markers];
        for marker in clone.snapshot.markers.union(&self.remote_snapshot.markers) {
            if !allowed_sets.iter().any(|markers| markers.contains(marker)) {
                self.fail(&format!("{marker} reached the target without an approval"));
            }
        }
    }

    /// `git kitty ARGS` moved none of the user's refs, other than those that the command exists to move.
    pub fn check_user_refs(&self, clone_index: usize, args: &str, previous: &Snapshot, previous_remote: &Snapshot) {
        let mut allowed_refs = Vec::new();
        let mut allowed_remote_refs = Vec::new();
        if args.starts_with("merge") || args == "undo" {
            allowed_refs.push(TARGET_REF);
        }
        // A resumed merge keeps its options.
        if args.contains("--push") || args == "merge --resume" {
            allowed_refs.push("refs/remotes/origin/main");
            allowed_remote_refs.push(TARGET_REF);
        }
        if args == "save" {
            allowed_refs.push(&previous.current_branch);
        }
        let current = &self.clones[clone_index].snapshot;
        self.compare_refs("the clone", previous, current, &allowed_refs);
        self.compare_refs("the remote", previous_remote, &self.remote_snapshot, &allowed_remote_refs);
    }

    fn compare_refs(&self, location: &str, previous: &Snapshot, current: &Snapshot, allowed_refs: &[&str]) {
        if previous.current_branch != current.current_branch {
            self.fail(&format!("HEAD of {location} moved to {}", current.current_branch));
        }
        for name in previous.refs.keys().chain(current.refs.keys()) {
            let is_ours = name.starts_with("refs/kitty/") || name.starts_with("refs/heads/kitty/");
            if !is_ours && !allowed_refs.contains(&name.as_str()) && previous.refs.get(name) != current.refs.get(name) {
                self.fail(&format!("{name} moved in {location}"));
            }
        }
    }

    /// The target has the code of each `done` package, unless it was deleted on purpose or a problem names the package.
    pub fn check_done_packages(&mut self, clone_index: usize) {
        let clone = &self.clones[clone_index];
        let problem_messages = collect_field(&clone.status["problems"], "message");
        let accounted_markers = &clone.snapshot.markers | &self.deleted_markers;
        for code in PACKAGE_CODES.into_iter().filter(|code| clone.get_lane(code) == "done") {
            // The board decides which submission landed. A clone that only pulled the landing may lack that commit.
            let has_code = match self.read_submitted_markers(clone_index, code) {
                Some(markers) => {
                    self.landed_submissions.insert((code, markers.clone()));
                    markers.is_subset(&accounted_markers)
                }
                None => self
                    .landed_submissions
                    .iter()
                    .any(|(landed_code, markers)| *landed_code == code && markers.is_subset(&accounted_markers)),
            };
            if !has_code && !problem_messages.iter().any(|message| message.contains(code)) {
                self.fail(&format!("{code} is done, the target lacks its code, and no problem names it"));
            }
        }
    }

    /// Directly after a landing, the target has all of the package's code, even if the user had reverted it before.
    pub fn check_landed_package(&self, clone_index: usize, code: &str) {
        let Some(markers) = self.read_submitted_markers(clone_index, code) else {
            self.fail(&format!("{code} landed, but has no diff"));
        };
        if !markers.is_subset(&self.clones[clone_index].snapshot.markers) {
            self.fail(&format!("{code} landed, but the target lacks some of {markers:?}"));
        }
    }

    /// Directly after an undo, the package is approved again.
    pub fn check_undone_package(&self, clone_index: usize, code: &str) {
        let lane = self.clones[clone_index].get_lane(code);
        if lane != "approved" {
            self.fail(&format!("{code} was undone, but is {lane}"));
        }
    }

    fn read_submitted_markers(&self, clone_index: usize, code: &str) -> Option<Markers> {
        let output = self.clones[clone_index].repo.run_kitty(&format!("diff {code} --agent observer --json"));
        if output.exit_code != 0 {
            return None;
        }
        Some(find_markers(output.parse_json(0)["diff"].as_str()?, "+"))
    }

    /// A package has at most one holder: `agent` claimed or submitted `code`, so no other agent may hold it.
    pub fn check_sole_holder(&self, code: &str, agent: &str) {
        if let Some(holder) = self.holders.get(code)
            && holder != agent
            && self.is_serialized()
        {
            self.fail(&format!("{holder} and {agent} both hold {code}"));
        }
    }

    /// Synced clones have the same events, and the same lane and holder for each package.
    pub fn check_clones_agree(&self, left_index: usize, right_index: usize) {
        let (left, right) = (&self.clones[left_index], &self.clones[right_index]);
        let left_events = left.repo.run_json("log")["events"].take();
        let left_ids = BTreeSet::from_iter(collect_field(&left_events, "event_id"));
        let right_ids = BTreeSet::from_iter(collect_field(&right.repo.run_json("log")["events"], "event_id"));
        let different_ids = &left_ids ^ &right_ids;
        if !different_ids.is_empty() {
            self.fail(&format!("only one of clone{left_index} and clone{right_index} has {different_ids:?}"));
        }

        let has_same_target = left.snapshot.refs[TARGET_REF] == right.snapshot.refs[TARGET_REF];
        for code in PACKAGE_CODES {
            // A `done` event, which also discards concurrent moves, is effective only where the target has the landing.
            let mut events = left_events.as_array().unwrap().iter();
            if !has_same_target && events.any(|event| event["wp_id"] == code && event["to_lane"] == "done") {
                continue;
            }
            let (left, right) = (left.get_package(code), right.get_package(code));
            if left["lane"] != right["lane"] || left["holder"] != right["holder"] {
                self.fail(&format!("clone{left_index} has {left}, but clone{right_index} has {right}"));
            }
        }
    }
}
