//! A seeded simulation of the scheduler: random plans, and agents, checks and merges that fail at random.

use super::*;
use crate::{
    events::Lane,
    supervisor::{LandPolicy, RunOutcome},
    util::PackageId,
};

struct Simulation {
    random: fastrand::Rng,
    snapshot: Snapshot,
    limits: Limits,
    /// The probability that an attempt, a check or a merge fails.
    failure_rate: f64,
    /// The attempts that each package's implementers and reviewers have used.
    used_counts: Vec<[u32; 2]>,
}

impl Simulation {
    fn new(seed: u64, package_count: usize, failure_rate: f64, limits: Limits) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut build_package = |index: usize| PackageSnapshot {
            id: PackageId::from_seed(&index.to_string()),
            lane: Lane::Planned,
            dependencies: (0..random.usize(..3).min(index)).map(|_| random.usize(..index)).collect(),
            chain_length: package_count - index,
            holder: Holder::Nobody,
            used_attempt_count: 0,
            needs_check: false,
            has_slot: false,
            obstacle: None,
        };
        let packages = (0..package_count).map(&mut build_package).collect();
        let snapshot = Snapshot {
            missions: vec![MissionSnapshot { packages, ..MissionSnapshot::default() }],
            running_jobs: Vec::new(),
            runners: [RunnerSnapshot { reports_cost: true, obstacle: None }; 3],
            remaining_budget: None,
        };
        Self { random, snapshot, limits, failure_rate, used_counts: vec![[0; 2]; package_count] }
    }

    fn get_packages(&self) -> &[PackageSnapshot] {
        &self.snapshot.missions[0].packages
    }

    fn find_index(&self, job: Job) -> Option<usize> {
        self.get_packages().iter().position(|package| Some(package.id) == job.subject.package_id)
    }

    fn count_lane(&self, lane: Lane) -> usize {
        self.get_packages().iter().filter(|package| package.lane == lane).count()
    }

    fn run_to_end(&mut self) -> RunOutcome {
        for _ in 0..self.get_packages().len() * 100 {
            let schedule = schedule_jobs(&self.snapshot, &self.limits);
            if let Some(outcome) = schedule.outcome {
                return outcome;
            }
            for job in schedule.jobs {
                self.start_job(job);
            }
            self.check_limits();
            let has_paused_runner = self.snapshot.runners.iter().any(|runner| runner.obstacle.is_some());
            if self.snapshot.running_jobs.is_empty() {
                assert!(has_paused_runner, "the scheduler waits for nothing");
            }
            if self.snapshot.running_jobs.is_empty() || self.random.bool() {
                self.snapshot.runners.iter_mut().for_each(|runner| runner.obstacle = None);
            }
            for _ in 0..self.snapshot.running_jobs.len().div_ceil(2) {
                let job = self.snapshot.running_jobs.swap_remove(self.random.usize(..self.snapshot.running_jobs.len()));
                self.end_job(job);
            }
        }
        panic!("the run does not end");
    }

    fn start_job(&mut self, job: Job) {
        assert!(self.snapshot.running_jobs.iter().all(|other| other.subject != job.subject), "{job:?} is a second job");
        assert!(job.task.get_role().is_none_or(|role| self.snapshot.runners[role as usize].obstacle.is_none()));
        self.snapshot.running_jobs.push(job);
        let Some(index) = self.find_index(job) else { return };
        let packages = &mut self.snapshot.missions[0].packages;
        match job.task {
            Task::Implement => {
                assert!(packages[index].dependencies.iter().all(|other| packages[*other].lane.is_approved_or_done()));
                assert!(self.used_counts[index][0] < self.limits.max_attempts);
                packages[index].lane = Lane::InProgress;
                packages[index].has_slot = true;
            }
            Task::Review => assert!(!packages[index].needs_check && packages[index].lane == Lane::ForReview),
            Task::Release => packages[index].has_slot = false,
            _ => {}
        }
    }

    fn check_limits(&self) {
        let jobs = &self.snapshot.running_jobs;
        assert!(jobs.iter().filter(|job| job.task.get_role().is_some()).count() <= self.limits.job_count);
        let reserved_cost: f64 = jobs.iter().filter_map(|job| job.cost_limit).sum();
        assert!(self.snapshot.remaining_budget.is_none_or(|budget| reserved_cost <= budget + 1e-9));
    }

    fn end_job(&mut self, job: Job) {
        let has_failed = self.random.f64() < self.failure_rate;
        let Some(index) = self.find_index(job) else { return self.end_merge(has_failed) };
        if let Some(role) = job.task.get_role() {
            let cost = self.random.f64().min(job.cost_limit.unwrap_or(1.0));
            self.snapshot.remaining_budget = self.snapshot.remaining_budget.map(|budget| budget - cost);
            if self.random.f64() < self.failure_rate / 4.0 {
                self.snapshot.runners[role as usize].obstacle = Some(Obstacle::Temporary);
                return;
            }
        }
        let lane = match (job.task, has_failed) {
            (Task::Block, _) => Lane::Blocked,
            (Task::Implement, false) | (Task::Check, false) => Lane::ForReview,
            (Task::Review, false) => Lane::Approved,
            (Task::Review, true) if self.random.bool() => Lane::ForReview,
            (Task::Implement | Task::Check | Task::Review, true) => Lane::InProgress,
            _ => return,
        };
        let [implementer_count, reviewer_count] = &mut self.used_counts[index];
        *implementer_count += u32::from(job.task == Task::Implement);
        *reviewer_count = if job.task == Task::Review && lane == Lane::ForReview { *reviewer_count + 1 } else { 0 };
        self.move_package(index, lane);
        self.snapshot.missions[0].packages[index].needs_check = job.task == Task::Implement;
    }

    fn move_package(&mut self, index: usize, lane: Lane) {
        let package = &mut self.snapshot.missions[0].packages[index];
        package.lane = lane;
        package.used_attempt_count = self.used_counts[index][usize::from(lane.is_review())];
    }

    fn end_merge(&mut self, has_failed: bool) {
        assert_ne!(self.limits.land_policy, LandPolicy::Never);
        for index in 0..self.get_packages().len() {
            let packages = self.get_packages();
            let can_land = packages[index].lane == Lane::Approved
                && packages[index].dependencies.iter().all(|other| packages[*other].lane == Lane::Done);
            assert!(self.limits.land_policy == LandPolicy::Ready || packages[index].lane.is_approved_or_done());
            if can_land && has_failed {
                return self.move_package(index, Lane::InProgress);
            }
            if can_land {
                self.move_package(index, Lane::Done);
            }
        }
    }
}

fn build_limits(land_policy: LandPolicy, max_attempts: u32) -> Limits {
    Limits { job_count: 32, max_attempts, max_pending_reviews: None, land_policy, waits_for_people: false }
}

#[test]
fn thousand_packages_land_despite_random_failures() {
    for (seed, land_policy) in [(1, LandPolicy::Mission), (2, LandPolicy::Ready)] {
        let mut simulation = Simulation::new(seed, 1_000, 0.2, build_limits(land_policy, 100));
        assert_eq!(simulation.run_to_end(), RunOutcome::Landed);
        assert_eq!(simulation.count_lane(Lane::Done), 1_000);
    }
}

#[test]
fn blocked_package_stops_only_its_dependents() {
    for seed in 0..20 {
        let land_policy = [LandPolicy::Mission, LandPolicy::Ready, LandPolicy::Never][seed as usize % 3];
        let limits = Limits { job_count: 1 + seed as usize % 5, ..build_limits(land_policy, 2) };
        let mut simulation = Simulation::new(seed, 60, 0.3, limits);
        assert_eq!(simulation.run_to_end(), RunOutcome::NeedsInput, "seed {seed}");
        let packages = simulation.get_packages();
        for package in packages.iter().filter(|package| package.lane < Lane::Approved) {
            let is_waiting = package.dependencies.iter().any(|index| !packages[*index].lane.is_approved_or_done());
            assert!(is_waiting, "seed {seed}: {package:?} could still advance");
        }
    }
}

#[test]
fn parallel_agents_stay_within_the_budget() {
    for seed in 0..20 {
        let mut simulation = Simulation::new(seed, 60, 0.1, build_limits(LandPolicy::Mission, 100));
        simulation.snapshot.remaining_budget = Some(10.0);
        assert_eq!(simulation.run_to_end(), RunOutcome::BudgetExhausted, "seed {seed}");
        let remaining_budget = simulation.snapshot.remaining_budget.unwrap();
        assert!((-1e-9..0.01).contains(&remaining_budget), "seed {seed}: {remaining_budget}");
    }
}

#[test]
fn rework_precedes_the_longest_chain() {
    let mut simulation = Simulation::new(0, 4, 0.0, Limits { job_count: 2, ..build_limits(LandPolicy::Mission, 3) });
    for (package, chain_length) in simulation.snapshot.missions[0].packages.iter_mut().zip([1, 2, 5, 0]) {
        package.dependencies.clear();
        package.chain_length = chain_length;
    }
    simulation.move_package(3, Lane::InProgress);
    let schedule = schedule_jobs(&simulation.snapshot, &simulation.limits);
    let indexes: Vec<_> = schedule.jobs.iter().filter_map(|job| simulation.find_index(*job)).collect();
    assert_eq!((indexes, schedule.queue.len()), (vec![3, 2], 2));
}
