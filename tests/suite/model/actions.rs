//! The generator of random steps, and the effect of each step on the model.

use serde_json::Value;

use super::simulation::{Claim, PACKAGE_CODES, Simulation, TARGET_REF, find_markers};
use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, collect_strings},
};

/// Scripts for a package's worktree. `EDIT` stages a new marker in one of the package's files.
const WORKTREE_SCRIPTS: [&str; 8] = [
    "EDIT && git commit -qm Edit",
    "EDIT && git commit -q --amend --no-edit",
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~ && EDIT && git commit -qm Edit",
    "git rebase -q main",
    "git merge -q --no-edit main",
    "HAS_NEW_COMMIT && git revert --no-edit HEAD",
    "git cherry-pick BRANCH",
];

/// A file that every package may modify, and in which they conflict.
const SHARED_FILE: &str = "requirements.txt";

/// Scripts for the main checkout. `BRANCH` is the branch of a random package.
///
/// `HAS_NEW_COMMIT` keeps a reset, a revert or an amend from removing the mission.
const CHECKOUT_SCRIPTS: [&str; 15] = [
    "EDIT && git commit -qm Edit",
    "EDIT && git commit -qm Edit && git push -q origin main",
    "HAS_NEW_COMMIT && EDIT && git commit -q --amend --no-edit",
    "HAS_NEW_COMMIT && git reset -q --hard HEAD~",
    "git reset -q --hard origin/main",
    "HAS_NEW_COMMIT && git revert --no-edit -m 1 HEAD",
    "git cherry-pick BRANCH",
    "git cherry-pick BRANCH && git revert --no-edit HEAD",
    "git switch -q main && git pull -q --rebase",
    "git switch -q main && git pull -q --rebase && git push -q origin main",
    "git push -q --force origin main",
    "git switch -q -C side && git push -q --force origin side",
    "git switch -q main",
    "git fetch -q",
    "git reflog expire --expire=now --all && git gc -q --prune=now",
];

impl Simulation {
    pub fn run_random_step(&mut self) {
        let clone_index = self.rng.usize(..self.clones.len());
        let code = PACKAGE_CODES[self.rng.usize(..PACKAGE_CODES.len())];
        match self.rng.u8(..100) {
            0..45 => self.advance_package(clone_index, code),
            45..65 => {
                let script = CHECKOUT_SCRIPTS[self.rng.usize(..CHECKOUT_SCRIPTS.len())];
                let script = self.expand_script(script, "user");
                self.run_script(clone_index, &self.clones[clone_index].repo.clone(), &script);
            }
            65..73 => {
                let script = WORKTREE_SCRIPTS[self.rng.usize(..WORKTREE_SCRIPTS.len())];
                let should_submit = self.rng.bool();
                self.work_on_package(code, script, should_submit);
            }
            73..77 => self.sync_all_clones(),
            _ => self.run_random_command(clone_index, code),
        }
    }

    /// Runs the usual next command for the package's lane. Uniformly random commands would rarely land anything.
    fn advance_package(&mut self, clone_index: usize, code: &'static str) {
        let clone = &self.clones[clone_index];
        match clone.get_lane(code) {
            "planned" if clone.get_package(code)["ready"] == false => self.advance_package(clone_index, "WP01"),
            "planned" => {
                self.claim_package(clone_index, code, false);
                if self.rng.bool() {
                    self.work_on_package(code, WORKTREE_SCRIPTS[0], true);
                }
            }
            "claimed" | "in_progress" => self.work_on_package(code, WORKTREE_SCRIPTS[0], true),
            "for_review" | "in_review" => {
                self.show_diff(clone_index, code);
                if self.rng.u8(..4) == 0 {
                    self.work_on_package(code, WORKTREE_SCRIPTS[0], true);
                }
                self.approve_package(clone_index, code);
            }
            "approved" => self.merge_packages(clone_index, "--ready"),
            "canceled" if clone.status["mission"]["abandoned"] == true => {
                self.run_kitty(clone_index, "abandon --undo");
            }
            _ => self.release_packages(clone_index, &format!("reopen {code} --reason Random"), &[code]),
        }
    }

    fn run_random_command(&mut self, clone_index: usize, code: &'static str) {
        match self.rng.u8(..23) {
            0 | 1 => self.claim_package(clone_index, code, false),
            2 => self.claim_package(clone_index, code, true),
            3 => self.show_diff(clone_index, code),
            4 => self.approve_package(clone_index, code),
            5 | 6 => self.reject_package(clone_index, code),
            7 => self.merge_packages(clone_index, ""),
            8..=10 => self.refresh_package(code),
            11 => {
                self.release_packages(clone_index, "abandon --reason Random", &PACKAGE_CODES);
                if self.rng.u8(..4) != 0 {
                    self.run_kitty(clone_index, "abandon --undo");
                }
            }
            12 | 13 => self.undo_landing(clone_index),
            14 => {
                let subject = if self.rng.bool() { code } else { "--merged" };
                self.run_kitty(clone_index, &format!("check {subject}"));
            }
            15 => self.withdraw_approval(clone_index, code),
            16 => self.submit_empty_package(clone_index, code),
            _ => {
                let args = self.rng.choice(["save", "save", "sync", "status --fetch", "gc --now"]).unwrap();
                self.run_kitty(clone_index, args);
            }
        }
    }

    /// Replaces the placeholders of `script`. An edit creates a file in `directory`, or appends to one that can conflict.
    fn expand_script(&mut self, script: &str, directory: &str) -> String {
        let marker = self.generate_name("marker");
        let file_name = if self.rng.u8(..3) == 0 { "common" } else { &marker };
        let path = if self.rng.u8(..4) == 0 { SHARED_FILE.into() } else { format!("{directory}/{file_name}") };
        let edit = format!("mkdir -p {directory} && echo {marker} >> {path} && git add {path}");
        let branch = format!("kitty/001-demo/{}", self.rng.choice(PACKAGE_CODES).unwrap());
        let has_new_commit = "git cat-file -e HEAD~:kitty-specs/001-demo/tasks/WP01.md";
        script.replace("EDIT", &edit).replace("BRANCH", &branch).replace("HAS_NEW_COMMIT", has_new_commit)
    }

    fn claim_package(&mut self, clone_index: usize, code: &'static str, is_takeover: bool) {
        let agent = self.generate_name("agent");
        let flags = if is_takeover { " --takeover --reason Random" } else { "" };
        let Some(response) = self.run_kitty(clone_index, &format!("implement {code} --agent {agent}{flags}")) else {
            return;
        };
        if !is_takeover {
            self.check_sole_holder(code, &agent);
        }
        self.holders.insert(code, agent.clone());
        let token = response["context"].as_str().unwrap().to_owned();
        let worktree = self.clones[clone_index].repo.open_workspace(&response);
        self.conclude_conflict(clone_index, &worktree, &response);
        self.claims.push(Claim { clone_index, code, agent, token, worktree });
    }

    /// Usually returns the latest claim of `code`, and sometimes an earlier one, which may have been revoked.
    fn choose_claim(&mut self, code: &str) -> Option<Claim> {
        let mut claims = self.claims.clone();
        claims.retain(|claim| claim.code == code && claim.worktree.has_path(".git"));
        if self.rng.u8(..4) == 0 { self.rng.choice(claims) } else { claims.pop() }
    }

    fn work_on_package(&mut self, code: &'static str, script: &str, should_submit: bool) {
        let Some(claim) = self.choose_claim(code) else {
            let clone_index = self.rng.usize(..self.clones.len());
            return self.claim_package(clone_index, code, true);
        };
        let script = self.expand_script(script, code);
        self.run_script(claim.clone_index, &claim.worktree, &script);
        if should_submit {
            self.submit_claim(claim, "");
        }
    }

    fn submit_claim(&mut self, claim: Claim, flags: &str) {
        if self.run_kitty(claim.clone_index, &format!("submit --context {} {flags}", claim.token)).is_some() {
            self.check_sole_holder(claim.code, &claim.agent);
            self.holders.insert(claim.code, claim.agent);
        }
    }

    fn refresh_package(&mut self, code: &str) {
        let Some(claim) = self.choose_claim(code) else { return };
        let packages = PACKAGE_CODES.into_iter().filter(|other| *other != code);
        let approved_codes: Vec<_> =
            packages.filter(|other| self.clones[claim.clone_index].get_lane(other) == "approved").collect();
        let partner_flag = self.rng.choice(approved_codes).map_or_default(|partner| format!("--with {partner}"));
        self.run_refresh(&claim, &partner_flag);
    }

    fn run_refresh(&mut self, claim: &Claim, flags: &str) {
        let args = format!("refresh --context {} {flags}", claim.token);
        let Some(response) = self.run_kitty(claim.clone_index, &args) else { return };
        self.coverage.partner_count += u64::from(!collect_strings(&response["partners"]).is_empty());
        self.conclude_conflict(claim.clone_index, &claim.worktree, &response);
    }

    /// Aborts the merge that `response` reports in a package's `worktree`, or resolves it by keeping both sides.
    fn conclude_conflict(&mut self, clone_index: usize, worktree: &TestRepo, response: &Value) {
        if response["conflicts"].as_array().is_none_or(Vec::is_empty) {
            return;
        }
        if self.rng.u8(..4) == 0 {
            return self.run_script(clone_index, worktree, "git merge --abort");
        }
        remove_conflict_markers(worktree, response, |_| true);
        self.run_script(clone_index, worktree, "git add -A && git commit -q --no-edit");
    }

    /// Returns the first conflict of a merge to its package, as the supervisor does.
    fn rework_conflict(&mut self, clone_index: usize, cause: &Value) {
        let code = PACKAGE_CODES.into_iter().find(|code| cause["work_package"] == *code).unwrap();
        self.reject_package(clone_index, code);
        self.claim_package(clone_index, code, true);
        let Some(claim) = self.choose_claim(code) else { return };
        let flags: String = collect_strings(&cause["partners"]).iter().map(|code| format!("--with {code} ")).collect();
        self.run_refresh(&claim, &flags);
        self.work_on_package(code, "true", true);
        self.show_diff(clone_index, code);
        self.approve_package(clone_index, code);
    }

    fn undo_landing(&mut self, clone_index: usize) {
        let previous_tip = self.clones[clone_index].snapshot.refs[TARGET_REF].clone();
        match self.run_kitty(clone_index, "undo") {
            Some(response) => {
                for code in collect_strings(&response["undone"]) {
                    self.check_undone_package(clone_index, &code);
                }
                self.coverage.undo_count += 1;
            }
            None if self.clones[clone_index].snapshot.refs[TARGET_REF] != previous_tip => {
                self.fail("a failed undo moved the target")
            }
            None => {}
        }
    }

    fn show_diff(&mut self, clone_index: usize, code: &'static str) {
        let command = if self.rng.u8(..4) == 0 { "review" } else { "diff" };
        let Some(response) = self.run_kitty(clone_index, &format!("{command} {code} --agent reviewer")) else {
            return;
        };
        let (base, commit) = (&response["base"], &response["commit"]);
        let output = self.clones[clone_index].repo.run_shell(&format!("git diff --no-renames {base} {commit}"));
        if output.exit_code != 0 {
            self.fail(&format!("{command} named a commit that git cannot read: {}", output.stderr));
        }
        self.clones[clone_index].shown_diffs.insert(code, output.stdout);
    }

    /// The approval covers the last diff that the reviewer was shown, whatever has been submitted since.
    fn approve_package(&mut self, clone_index: usize, code: &'static str) {
        let Some(diff) = self.clones[clone_index].shown_diffs.get(code).cloned() else { return };
        if self.run_kitty(clone_index, &format!("approve {code} --agent reviewer")).is_none() {
            return;
        }
        let markers = find_markers(&diff, "+");
        for clone in &mut self.clones {
            clone.approved_markers.extend(markers.clone());
        }
        self.deleted_markers.extend(find_markers(&diff, "-"));
    }

    fn reject_package(&mut self, clone_index: usize, code: &'static str) {
        self.show_diff(clone_index, code);
        let Some(diff) = self.clones[clone_index].shown_diffs.get(code).cloned() else { return };
        if self.run_kitty(clone_index, &format!("reject {code} --reason Random --agent reviewer")).is_none() {
            return;
        }
        self.holders.remove(code);
        self.revoke_markers(clone_index, &diff);
    }

    fn withdraw_approval(&mut self, clone_index: usize, code: &'static str) {
        self.show_diff(clone_index, code);
        let Some(diff) = self.clones[clone_index].shown_diffs.get(code).cloned() else { return };
        if self.run_kitty(clone_index, &format!("approve {code} --undo --agent reviewer")).is_some() {
            self.revoke_markers(clone_index, &diff);
        }
    }

    /// The package is empty if the claim is its first.
    fn submit_empty_package(&mut self, clone_index: usize, code: &'static str) {
        self.claim_package(clone_index, code, false);
        if let Some(claim) = self.choose_claim(code) {
            self.submit_claim(claim, "--allow-empty");
        }
    }

    /// Records that the lines which `diff` adds may no longer land.
    fn revoke_markers(&mut self, clone_index: usize, diff: &str) {
        let markers = find_markers(diff, "+");
        for (index, clone) in self.clones.iter_mut().enumerate() {
            // Outside shared mode, another clone may land the package before it receives the rejection.
            if self.is_shared || index == clone_index {
                clone.approved_markers.retain(|marker| !markers.contains(marker));
            }
        }
    }

    /// Runs `git kitty ARGS`, which ends the claims of `codes` if it succeeds.
    fn release_packages(&mut self, clone_index: usize, args: &str, codes: &[&str]) {
        if self.run_kitty(clone_index, args).is_some() {
            self.holders.retain(|code, _| !codes.contains(code));
        }
    }

    fn merge_packages(&mut self, clone_index: usize, flags: &str) {
        let strategy = self.rng.choice(STRATEGIES).unwrap();
        let push_flag = if self.rng.bool() { "--push" } else { "" };
        let args = format!("merge --strategy {strategy} {flags} {push_flag}");
        let Some(mut response) = self.run_kitty(clone_index, &args) else { return };
        while response["workspace"].is_string() {
            let resumed = if self.rng.bool() { self.resolve_merge_conflict(clone_index, &response) } else { None };
            let Some(resumed) = resumed else {
                self.run_kitty(clone_index, "merge --abort");
                return self.rework_conflict(clone_index, &response["causes"][0]);
            };
            response = resumed;
        }
        self.coverage.reuse_count += response["reused_resolutions"].as_array().unwrap().len() as u64;
        for code in [collect_strings(&response["landed"]), collect_strings(&response["reconciled"])].concat() {
            self.check_landed_package(clone_index, &code);
            self.coverage.landing_count += 1;
        }
        if self.rng.u8(..5) == 0 {
            self.undo_landing(clone_index);
        }
    }

    /// Keeps both sides of the conflict in `response`, except for a rejected dependency's lines, and resumes.
    fn resolve_merge_conflict(&mut self, clone_index: usize, response: &Value) -> Option<Value> {
        let clone = &self.clones[clone_index];
        let workspace = clone.repo.open_workspace(response);
        let is_allowed = |line: &str| clone.approved_markers.contains(line) || clone.snapshot.markers.contains(line);
        remove_conflict_markers(&workspace, response, is_allowed);
        workspace.run_git("add -A");
        self.run_kitty(clone_index, "merge --resume")
    }

    /// Gives every clone the remote's target, after which synced clones must agree on landed packages too.
    pub fn align_targets(&mut self) {
        for index in 0..self.clones.len() {
            let script = "git fetch -q && git switch -q -C main origin/main";
            self.run_script(index, &self.clones[index].repo.clone(), script);
        }
    }

    /// Syncs until no clone exchanges an event, and compares the clones whose `sync` succeeds.
    pub fn sync_all_clones(&mut self) {
        // One round publishes and the next distributes; a withdrawal written on receipt takes as long again.
        for _ in 0..5 {
            let mut synced_indexes = Vec::new();
            let mut is_quiescent = true;
            for index in 0..self.clones.len() {
                if let Some(response) = self.run_kitty(index, "sync") {
                    is_quiescent &= response["sent"] == 0 && response["received"] == 0;
                    synced_indexes.push(index);
                }
            }
            if is_quiescent {
                for &[left_index, right_index] in synced_indexes.array_windows() {
                    self.check_clones_agree(left_index, right_index);
                    self.coverage.comparison_count += 1;
                }
                return;
            }
        }
        self.fail("sync still exchanges events after five rounds");
    }
}

/// In the conflicted files that `response` lists, keeps only the model's markers that satisfy `predicate`.
fn remove_conflict_markers(worktree: &TestRepo, response: &Value, predicate: impl Fn(&str) -> bool) {
    for path in collect_strings(&response["conflicts"]).iter().filter(|path| worktree.path.join(path).is_file()) {
        let content = worktree.read_file(path);
        let lines = content.lines().filter(|line| line.starts_with("marker-") && predicate(line));
        worktree.write_file(path, lines.map(|line| format!("{line}\n")).collect::<String>());
    }
}
