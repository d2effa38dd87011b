//! Which jobs start next, and when the run is over.

use std::{cmp::Reverse, collections::HashSet};

use super::{Job, Limits, MissionSnapshot, Obstacle, PackageSnapshot, RunnerSnapshot, Snapshot, Subject, Task};
use crate::{
    events::{Lane, Role},
    supervisor::{LandPolicy, RunOutcome},
};

/// No agent starts with less than this share of `--max-cost`, in US dollars.
const MIN_COST_LIMIT: f64 = 0.01;

/// The output of [`schedule_jobs`].
#[derive(Debug, Clone, Default)]
pub struct Schedule {
    /// The jobs to start.
    pub jobs: Vec<Job>,
    /// The packages that wait for an agent, the next one first.
    pub queue: Vec<Subject>,
    /// Set if the run is over.
    pub outcome: Option<RunOutcome>,
}

/// A job that could start if no limit applied.
struct Candidate {
    subject: Subject,
    task: Task,
    is_new_work: bool,
    chain_length: usize,
}

struct Scheduler<'a> {
    snapshot: &'a Snapshot,
    limits: &'a Limits,
    busy_subjects: HashSet<Subject>,
    candidates: Vec<Candidate>,
    greatest_obstacle: Option<Obstacle>,
    needs_person: bool,
}

/// Selects the jobs to start now.
pub fn schedule_jobs(snapshot: &Snapshot, limits: &Limits) -> Schedule {
    let busy_subjects = snapshot.running_jobs.iter().map(|job| job.subject).collect();
    let mut scheduler = Scheduler {
        snapshot,
        limits,
        busy_subjects,
        candidates: Vec::new(),
        greatest_obstacle: None,
        needs_person: false,
    };
    for (mission_index, mission) in snapshot.missions.iter().enumerate() {
        scheduler.add_mission(mission_index, mission);
    }
    let mut schedule = scheduler.select_jobs();
    if schedule.jobs.is_empty() && snapshot.running_jobs.is_empty() {
        schedule.outcome = match scheduler.greatest_obstacle {
            None => Some(RunOutcome::Landed),
            Some(Obstacle::LandingDisabled) => Some(RunOutcome::Approved),
            Some(Obstacle::NeedsPerson) => (!limits.waits_for_people).then_some(RunOutcome::NeedsInput),
            Some(Obstacle::Stopped) if limits.waits_for_people && scheduler.needs_person => None,
            Some(Obstacle::Stopped) => Some(RunOutcome::Interrupted),
            Some(Obstacle::Failed) => Some(RunOutcome::Failed),
            Some(Obstacle::BudgetExhausted) => Some(RunOutcome::BudgetExhausted),
            Some(Obstacle::Temporary) => None,
        };
    }
    schedule
}

impl Scheduler<'_> {
    fn record_obstacle(&mut self, obstacle: Obstacle) {
        self.greatest_obstacle = self.greatest_obstacle.max(Some(obstacle));
        self.needs_person |= obstacle == Obstacle::NeedsPerson;
    }

    fn is_busy(&self, mission_index: usize, package: &PackageSnapshot) -> bool {
        self.busy_subjects.contains(&Subject { mission_index, package_id: Some(package.id) })
    }

    fn add_mission(&mut self, mission_index: usize, mission: &MissionSnapshot) {
        if mission.obstacle == Some(Obstacle::Stopped) {
            return self.record_obstacle(Obstacle::Stopped);
        }
        let subject = Subject { mission_index, package_id: None };
        let mut has_mission_job = self.busy_subjects.contains(&subject);
        if !has_mission_job {
            match self.select_mission_task(mission_index, mission) {
                Ok(Some(task)) => {
                    self.candidates.push(Candidate { subject, task, is_new_work: false, chain_length: 0 });
                    has_mission_job = true;
                }
                Ok(None) => {}
                Err(obstacle) => self.record_obstacle(obstacle),
            }
        }
        for package in &mission.packages {
            // A merge cleans up after the approved packages itself.
            if self.is_busy(mission_index, package) || (has_mission_job && package.lane.is_approved_or_done()) {
                continue;
            }
            match self.select_package_task(mission_index, mission, package) {
                Ok(Some(task)) => self.candidates.push(Candidate {
                    subject: Subject { mission_index, package_id: Some(package.id) },
                    task,
                    is_new_work: package.lane == Lane::Planned,
                    chain_length: package.chain_length,
                }),
                Ok(None) => {}
                Err(obstacle) => self.record_obstacle(obstacle),
            }
        }
    }

    fn select_mission_task(&self, mission_index: usize, mission: &MissionSnapshot) -> Result<Option<Task>, Obstacle> {
        let packages = &mission.packages;
        if packages.is_empty() {
            return mission.obstacle.map_or(Ok(Some(Task::Plan)), Err);
        }
        let mut approved = packages.iter().filter(|package| package.lane == Lane::Approved);
        if approved.clone().next().is_none() || approved.clone().any(|package| self.is_busy(mission_index, package)) {
            return Ok(None);
        }
        let is_complete = packages.iter().all(|package| package.lane == Lane::Approved || package.lane.is_finished());
        let has_landed_dependencies =
            |package: &PackageSnapshot| package.dependencies.iter().all(|index| packages[*index].lane == Lane::Done);
        let can_land = match self.limits.land_policy {
            LandPolicy::Never => return Err(Obstacle::LandingDisabled),
            LandPolicy::Mission => is_complete,
            LandPolicy::Ready => is_complete || approved.any(has_landed_dependencies),
        };
        if !can_land {
            return Ok(None);
        }
        mission.obstacle.or(mission.landing_holder.find_obstacle()).map_or(Ok(Some(Task::Land)), Err)
    }

    fn select_package_task(
        &self,
        mission_index: usize,
        mission: &MissionSnapshot,
        package: &PackageSnapshot,
    ) -> Result<Option<Task>, Obstacle> {
        let is_approved_or_finished = package.lane == Lane::Approved || package.lane.is_finished();
        if is_approved_or_finished {
            return Ok(package.has_slot.then_some(Task::Release));
        }
        if let Some(obstacle) = package.obstacle.or(package.holder.find_obstacle()) {
            return Err(obstacle);
        }
        if package.lane == Lane::Blocked {
            return Err(Obstacle::NeedsPerson);
        }
        if package.used_attempt_count >= self.limits.max_attempts {
            return Ok(Some(Task::Block));
        }
        if package.lane.is_awaiting_verdict() {
            return Ok(Some(if package.needs_check { Task::Check } else { Task::Review }));
        }
        // The dependency's slot is released first, so that this package gets its caches.
        let is_usable = |index: &usize| {
            let dependency = &mission.packages[*index];
            dependency.lane.is_approved_or_done() && !dependency.has_slot && !self.is_busy(mission_index, dependency)
        };
        if !package.dependencies.iter().all(is_usable) {
            // Unless a dependency is canceled or the plan has a cycle, that dependency has a job or an obstacle itself.
            return Err(Obstacle::NeedsPerson);
        }
        Ok(Some(Task::Implement))
    }

    /// Counts the packages that wait for a verdict, and those that this supervisor's implementers will add to them.
    fn count_pending_reviews(&self) -> usize {
        let mut count = 0;
        for (mission_index, mission) in self.snapshot.missions.iter().enumerate() {
            let is_pending = |package: &&PackageSnapshot| {
                package.lane.is_awaiting_verdict()
                    || (package.lane <= Lane::InProgress && self.is_busy(mission_index, package))
            };
            count += mission.packages.iter().filter(is_pending).count();
        }
        count
    }

    /// Applies the limits to the candidates.
    fn select_jobs(&mut self) -> Schedule {
        let running_jobs = &self.snapshot.running_jobs;
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.sort_by_key(|candidate| {
            (candidate.task, candidate.is_new_work, candidate.subject.mission_index, Reverse(candidate.chain_length))
        });
        let mut job_count = running_jobs.iter().filter(|job| job.task.counts_toward_job_limit()).count();
        let mut pending_review_count = self.count_pending_reviews();
        let reserved_cost: f64 = running_jobs.iter().filter_map(|job| job.cost_limit).sum();
        let unreserved_budget = self.snapshot.remaining_budget.map(|budget| budget - reserved_cost);

        let mut schedule = Schedule::default();
        for Candidate { subject, task, is_new_work, .. } in candidates {
            let runner = task.get_role().map(|role| self.snapshot.runners[role as usize]);
            let obstacle = match runner {
                Some(RunnerSnapshot { obstacle: Some(obstacle), .. }) => Some(obstacle),
                Some(_) if self.snapshot.remaining_budget.is_some_and(|budget| budget < MIN_COST_LIMIT) => {
                    Some(Obstacle::BudgetExhausted)
                }
                _ if is_new_work && self.limits.max_pending_reviews.is_some_and(|max| pending_review_count >= max) => {
                    Some(Obstacle::NeedsPerson)
                }
                _ => None,
            };
            let is_full = task.counts_toward_job_limit() && job_count >= self.limits.job_count;
            let is_budget_reserved = runner.is_some_and(|runner| runner.reports_cost)
                && unreserved_budget.is_some_and(|budget| budget < MIN_COST_LIMIT);
            if obstacle.is_some() || is_full || is_budget_reserved {
                obstacle.into_iter().for_each(|obstacle| self.record_obstacle(obstacle));
                schedule.queue.extend(runner.map(|_| subject));
                continue;
            }
            job_count += usize::from(task.counts_toward_job_limit());
            pending_review_count += usize::from(task == Task::Implement);

            schedule.jobs.push(Job { subject, task, cost_limit: None });
        }
        if let Some(budget) = unreserved_budget {
            self.divide_budget(budget, &mut schedule.jobs);
        }
        schedule
    }

    /// Reserves an equal share of `budget` for each agent whose runner reports its cost.
    ///
    /// Some runners report it only when they exit, so only a reservation can keep parallel agents within the total.
    fn divide_budget(&self, budget: f64, jobs: &mut [Job]) {
        let reports_cost = |role: Role| self.snapshot.runners[role as usize].reports_cost;
        let cost_reporting_jobs: Vec<_> =
            jobs.iter_mut().filter(|job| job.task.get_role().is_some_and(reports_cost)).collect();
        let share = budget / cost_reporting_jobs.len() as f64;
        for job in cost_reporting_jobs {
            job.cost_limit = Some(share);
        }
    }
}
