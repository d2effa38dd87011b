//! Diagnostics for a local target that is missing, or is behind another clone's.

use super::{Board, PackageView};
use crate::{
    events::Submission,
    git::Oid,
    mission::Mission,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, shell},
};

impl Board<'_> {
    /// Returns the command that updates the local target from the remote, if there is a remote.
    pub fn get_pull_command(&self) -> Option<String> {
        self.pull_command.get_or_init(|| self.build_pull_command()).clone()
    }

    fn build_pull_command(&self) -> Option<String> {
        let repo = &self.project.repo;
        let remote = repo.get_config("kitty.remote").or_else(|| repo.find_default_remote());
        Some(self.format_pull_command(&remote.or_else(|| repo.list_remotes().pop())?))
    }

    fn format_pull_command(&self, remote: &str) -> String {
        let repo = &self.project.repo;
        let remote = shell::quote(remote);
        let target = shell::quote(&self.mission.target);
        match repo.find_branch_checkout(&self.mission.target) {
            Ok(Some(checkout)) if Some(&*checkout.root) == repo.root() => {
                format!("git pull --no-rebase {remote} {target}")
            }
            Ok(Some(checkout)) => {
                format!("{} pull --no-rebase {remote} {target}", shell::format_git_in(&checkout.root))
            }
            Ok(None) | Err(_) => format!("git fetch {remote} {target}:{target}"),
        }
    }

    /// Returns the tip of the local target. Fails unless that branch exists and the plan was read from it.
    pub fn require_local_target(&self) -> Result<Oid> {
        match self.mission.target_tip {
            Some(tip) if Some(tip) == self.mission.plan_commit() => Ok(tip),
            _ => Err(self.build_missing_target_error()),
        }
    }

    /// The error for a local target that does not exist or does not contain the mission.
    pub fn build_missing_target_error(&self) -> Error {
        let Mission { slug, target, .. } = &self.mission;
        let message =
            format!("the target of {slug} is {target}, and this clone has no such branch with the mission on it");
        match self.build_missing_target_hint() {
            Ok(hint) => Error::new(ErrorCode::UnknownBranch, message, hint),
            Err(error) => error,
        }
    }

    fn build_missing_target_hint(&self) -> Result<Hint> {
        let repo = &self.project.repo;
        let mission = &self.mission;
        let target = shell::quote(&mission.target);
        match (mission.target_tip, repo.find_remote_tip(&mission.target)?) {
            (None, Some(remote_tip)) if mission.plan_commit().is_none_or(|commit| commit == remote_tip) => {
                return Ok(Hint::new(
                    "Create it from the remote's branch",
                    format!("git branch {target} {remote_tip}"),
                ));
            }
            (Some(_), Some(remote_tip)) if Some(remote_tip) == mission.plan_commit() => {
                return Ok(Hint::new("Update it", format!("git switch {target} && git merge {remote_tip}")));
            }
            _ => {}
        }
        let new_target = match &mission.meta.cut_from {
            Some(branch) if repo.find_branch_tip(branch)?.is_some() => Some(branch.clone()),
            _ => repo.find_head_branch()?.filter(|branch| !branch.is_package_branch()),
        };
        let description = "Move the rest of the mission to another branch";
        if let Some(branch) = new_target {
            return Ok(Hint::new(description, mission.command("retarget").operand(branch)));
        }
        let start = mission.plan_commit().map_or_else(|| repo.require_head(), Ok)?;
        let branch = format!("{}-target", mission.slug);
        let retarget = mission.command("retarget").operand(&branch);
        Ok(Hint::new(description, format!("git branch {} {start} && {retarget}", shell::quote(&branch))))
    }
}

impl PackageView<'_> {
    /// Fails if `submission` has commits of the remote's target that the local target lacks.
    ///
    /// They would count as the package's own changes.
    pub fn require_pulled_upstream(self, submission: &Submission) -> Result<()> {
        let repo = self.repo();
        let target = &self.mission().target;
        let known_tips = [self.mission().require_plan_commit()?, submission.base.commit];
        if let Some((remote, remote_tip)) = repo.find_remote_branch(target)?
            && !known_tips.contains(&remote_tip)
            && let Some(merge_base) = repo.find_merge_base(submission.commit, remote_tip)?
            && !repo.is_reachable(merge_base, &known_tips)?
        {
            let message = format!("{} has commits of {remote}/{target} that the local {target} lacks", self.code());
            let hint = Hint::new("Pull them, then submit again", self.board.format_pull_command(&remote));
            return Err(Error::new(ErrorCode::NotPulled, message, hint));
        }
        Ok(())
    }

    /// Whether `commit` precedes the revert with which `undo` last reversed the package's landing.
    pub fn is_before_undo(self, commit: Oid) -> Result<bool> {
        match self.state.last_undo {
            Some(undo_commit) if undo_commit != commit => self.repo().is_ancestor(commit, undo_commit),
            _ => Ok(false),
        }
    }

    /// Reports a commit of the package's `submission` that this clone lacks.
    pub fn check_missing_commits(self, submission: &Submission) -> Option<Diagnostic> {
        let commit = [submission.commit, submission.base.commit].into_iter().find(|id| !self.repo().has_object(*id))?;
        let message = format!("this clone lacks {}, a commit of {}", commit.to_short_hex(), self.code());
        let hint = Hint::new("Run this in the clone that made the commit, and then here", KittyCommand::new("sync"))
            .with_action("Or reject the package", self.build_reject_command("Its commit is missing"));
        Some(Diagnostic::new(ErrorCode::MissingCommit, message, hint))
    }

    /// Reports a landing from another clone that the local target lacks. A local reset of the target is not reported.
    pub fn check_unpulled_landing(self) -> Result<Option<Diagnostic>> {
        let Some(landing) = self.state.missing_landing else { return Ok(None) };
        let repo = self.repo();
        let target = &self.mission().target;
        let is_fetched = repo.is_reachable(landing, repo.find_remote_tip(target)?.as_slice())?;
        // In a clone that never synced, a missing commit was made locally, then reset and garbage-collected.
        let has_synced = self.project().state_path("sync").exists();
        if !is_fetched && (self.state.is_landing_withdrawn || repo.has_object(landing) || !has_synced) {
            return Ok(None);
        }
        let Some(pull_command) = self.board.get_pull_command() else { return Ok(None) };
        let mut hint = Hint::new("Pull it, once it has been pushed", pull_command);
        if !is_fetched {
            let forced_move = self.build_move_command(self.lane(), "Its landing was never pushed").flag("force");
            hint = hint.with_action("Only if it will never be pushed", forced_move);
        }
        let message =
            format!("{} landed in {}, which the local {target} does not contain", self.code(), landing.to_short_hex());
        Ok(Some(Diagnostic::new(ErrorCode::NotPulled, message, hint)))
    }
}
