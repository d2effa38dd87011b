//! Reducing a board to what the scheduler needs.

use std::collections::{HashMap, HashSet};

use super::{
    failures::FailureTracker,
    scheduler::{Holder, MissionSnapshot, Obstacle, PackageSnapshot, Subject},
};
use crate::{
    events::{CheckStatus, Lane},
    git::Oid,
    store::{Board, PackageView},
    util::{CloneId, PackageId, Result, time::Timestamp},
};

/// What only this supervisor knows about the packages.
pub struct LocalState {
    pub clone_id: CloneId,
    /// Whether `kitty.verify` is set.
    pub has_check: bool,
    /// The commits whose check has ended without a rejection, which a flaky failure does too.
    pub checked_commits: HashMap<PackageId, Oid>,
    pub packages_with_slots: HashSet<PackageId>,
    pub failures: FailureTracker<Subject>,
}

impl LocalState {
    pub fn build_snapshot(&self, mission_index: usize, board: &Board<'_>, now: Timestamp) -> Result<MissionSnapshot> {
        let find_obstacle = |package_id| self.failures.find_obstacle(&Subject { mission_index, package_id }, now);
        if board.is_abandoned() {
            return Ok(MissionSnapshot { obstacle: Some(Obstacle::Stopped), ..MissionSnapshot::default() });
        }
        let chain_lengths = board.mission.plan.build_graph().compute_chain_lengths();
        let mut packages = Vec::with_capacity(chain_lengths.len());
        for package in board.packages() {
            let has_landed_elsewhere = package.check_unpulled_landing()?.is_some();
            let lacks_submission = package.lane().is_awaiting_verdict() && package.state.submission.is_none();
            packages.push(PackageSnapshot {
                id: package.id(),
                lane: if has_landed_elsewhere { Lane::Done } else { package.lane() },
                dependencies: package.definition.dependencies.clone(),
                chain_length: chain_lengths[package.index],
                holder: self.find_holder(package),
                used_attempt_count: package.get_current_attempts().used_count,
                needs_check: self.needs_check(package),
                has_slot: self.packages_with_slots.contains(&package.id())
                    && package.state.attempts.implementer.latest.is_some(),
                obstacle: find_obstacle(Some(package.id())).or(lacks_submission.then_some(Obstacle::NeedsPerson)),
            });
        }
        let has_question = packages.is_empty() && board.has_planning_question();
        Ok(MissionSnapshot {
            packages,
            landing_holder: board.find_landing_clone().map_or(Holder::Nobody, |clone_id| self.classify_clone(clone_id)),
            obstacle: find_obstacle(None).or(has_question.then_some(Obstacle::NeedsPerson)),
        })
    }

    fn classify_clone(&self, clone_id: CloneId) -> Holder {
        if clone_id == self.clone_id { Holder::ThisSupervisor } else { Holder::OtherSupervisor }
    }

    fn find_holder(&self, package: PackageView<'_>) -> Holder {
        let state = package.state;
        let attempts = package.get_current_attempts();
        let clone_id = match state.lane {
            Lane::InReview if package.is_review_suspended() => return Holder::Nobody,
            Lane::InReview if state.attempts.is_review_supervised => {
                attempts.latest.as_ref().map(|start| start.clone_id)
            }
            Lane::InReview => None,
            Lane::Claimed | Lane::InProgress if state.claim.is_some() => state.attempts.claim_clone_id,
            _ => return Holder::Nobody,
        };
        let has_stopped = attempts.outcome.is_some_and(|outcome| outcome.ends_supervision())
            || !package.board.is_recent(state.last_event_at);
        match clone_id.map_or(Holder::Person, |clone_id| self.classify_clone(clone_id)) {
            // Everything that the other clone has of a rejected package is published.
            Holder::OtherSupervisor if state.needs_rework => Holder::Nobody,
            Holder::OtherSupervisor if has_stopped => Holder::Person,
            holder => holder,
        }
    }

    fn needs_check(&self, package: PackageView<'_>) -> bool {
        let Some(commit) = package.state.submitted_commit() else { return false };
        let has_passed =
            package.state.check.is_some_and(|check| check.commit == commit && check.status == CheckStatus::Passed);
        self.has_check && !has_passed && self.checked_commits.get(&package.id()) != Some(&commit)
    }
}
