//! What a run has done so far, and what that means for the next jobs.

use std::sync::Arc;

use super::{
    AttemptSummary, RunEvent, RunRequest,
    failures::FailureTracker,
    jobs::{JobReport, RunSettings},
    scheduler::{Job, Limits, Obstacle, RunnerSnapshot, Snapshot, Subject, Task},
    snapshot::LocalState,
};
use crate::{
    check::VERIFY_KEY,
    events::{AttemptOutcome, Role, Usage},
    project::Project,
    store::Board,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, time::Timestamp},
    worktree::list_packages_with_slots,
};

/// The results of the jobs that have ended.
pub struct RunRecord {
    settings: Arc<RunSettings>,
    pub local_state: LocalState,
    /// By the runner, as `name` or `name:model`.
    runner_failures: FailureTracker<String>,
    pub attempts: Vec<AttemptSummary>,
    /// What counts toward `--max-cost`.
    charged_cost: f64,
}

impl RunRequest {
    pub(super) fn to_limits(&self) -> Limits {
        Limits {
            job_count: self.job_count,
            max_attempts: self.max_attempts,
            max_pending_reviews: self.max_pending_reviews,
            land_policy: self.land_policy,
            waits_for_people: self.waits_for_people,
        }
    }
}

impl RunRecord {
    pub fn new(project: &Project, settings: Arc<RunSettings>) -> Result<Self> {
        let local_state = LocalState {
            clone_id: settings.clone_id,
            has_check: project.repo.get_config(VERIFY_KEY).is_some(),
            checked_commits: Default::default(),
            packages_with_slots: list_packages_with_slots(project)?,
            failures: FailureTracker::default(),
        };
        Ok(Self {
            settings,
            local_state,
            runner_failures: FailureTracker::default(),
            attempts: Vec::new(),
            charged_cost: 0.0,
        })
    }

    pub fn sum_usage(&self) -> Usage {
        self.attempts.iter().map(|attempt| attempt.usage).sum()
    }

    pub fn list_problems(&self) -> Vec<Diagnostic> {
        let problems = self.runner_failures.iter_problems().chain(self.local_state.failures.iter_problems());
        let mut problems: Vec<_> = problems.cloned().collect();
        problems.sort_by(|a, b| a.message.cmp(&b.message));
        problems.dedup();
        problems
    }

    pub fn find_next_retry(&self, now: Timestamp) -> Option<Timestamp> {
        self.runner_failures
            .find_next_retry(now)
            .into_iter()
            .chain(self.local_state.failures.find_next_retry(now))
            .min()
    }

    /// Builds the scheduler's input. Delays that end after `now` are obstacles.
    pub fn build_snapshot(&self, boards: &[Board<'_>], running_jobs: Vec<Job>, now: Timestamp) -> Result<Snapshot> {
        let build_runner_snapshot = |role| match self.settings.runners.get_runner(role) {
            Some(runner) => RunnerSnapshot {
                reports_cost: runner.reports_cost(),
                obstacle: self.runner_failures.find_obstacle(&runner.to_string(), now),
            },
            None => RunnerSnapshot { reports_cost: false, obstacle: Some(Obstacle::NeedsPerson) },
        };
        let missions =
            boards.iter().enumerate().map(|(index, board)| self.local_state.build_snapshot(index, board, now));
        Ok(Snapshot {
            missions: missions.collect::<Result<_>>()?,
            running_jobs,
            runners: [Role::Planner, Role::Implementer, Role::Reviewer].map(build_runner_snapshot),
            remaining_budget: self.settings.request.max_cost_usd.map(|max| max - self.charged_cost),
        })
    }

    pub fn record_start(&mut self, job: Job) {
        match (job.task, job.subject.package_id) {
            (Task::Implement, Some(id)) => self.local_state.packages_with_slots.insert(id),
            (Task::Release, Some(id)) => self.local_state.packages_with_slots.remove(&id),
            _ => false,
        };
    }

    /// Records the result of `job`, and returns the events to show.
    pub fn record_end(&mut self, job: Job, result: Result<JobReport>) -> Vec<RunEvent> {
        let report = match result {
            Ok(report) => report,
            Err(error) => return self.record_error(job, error).map(RunEvent::Warning).into_iter().collect(),
        };
        self.local_state.failures.record_success(&job.subject);
        match report {
            JobReport::Done => Vec::new(),
            JobReport::Checked(commit) => {
                self.local_state.checked_commits.extend(job.subject.package_id.map(|id| (id, commit)));
                Vec::new()
            }
            JobReport::Attempt(summary, resets_at) => {
                // An agent that was ended before it reported its cost may have spent its whole share.
                let has_timed_out = matches!(summary.outcome, AttemptOutcome::Timeout | AttemptOutcome::IdleTimeout);
                self.charged_cost += summary.usage.cost_usd.or(job.cost_limit.filter(|_| has_timed_out)).unwrap_or(0.0);
                self.attempts.push(summary.clone());
                let consequence = self.record_attempt(job.subject, &summary, resets_at);
                [Some(RunEvent::AttemptEnded(summary)), consequence].into_iter().flatten().collect()
            }
        }
    }

    fn record_error(&mut self, job: Job, error: Error) -> Option<Diagnostic> {
        // What keeps a merge from landing, such as uncommitted files or a broken target, is for a person to fix.
        let obstacle = if job.task == Task::Land { Obstacle::NeedsPerson } else { Obstacle::Failed };
        let final_obstacle = (!self.settings.request.waits_for_people).then_some(obstacle);
        self.local_state.failures.record_error(job.subject, error, final_obstacle)
    }

    fn record_attempt(
        &mut self,
        subject: Subject,
        summary: &AttemptSummary,
        resets_at: Option<Timestamp>,
    ) -> Option<RunEvent> {
        let runner_name = summary.runner.clone();
        let cause = match summary.outcome {
            AttemptOutcome::RateLimited => {
                let retry_at = self.runner_failures.delay_key(runner_name.clone(), resets_at)?;
                return Some(RunEvent::RunnerPaused(runner_name, retry_at));
            }
            AttemptOutcome::Unauthenticated => "is not logged in, or its credentials were refused",
            AttemptOutcome::MissingProgram => "cannot execute its program",
            outcome => {
                self.runner_failures.record_success(&runner_name);
                self.apply_outcome(subject, summary, outcome);
                return None;
            }
        };
        let runner = self.settings.runners.get_runner(summary.role)?;
        let hint = runner.build_login_hint().with_action("See its output", build_logs_command(summary));
        let problem = Diagnostic::new(ErrorCode::NoRunner, format!("the runner {runner_name} {cause}"), hint);
        self.runner_failures.disable_key(runner_name, Obstacle::Failed, Some(problem));
        None
    }

    fn apply_outcome(&mut self, subject: Subject, summary: &AttemptSummary, outcome: AttemptOutcome) {
        let failures = &mut self.local_state.failures;
        if outcome == AttemptOutcome::Approved
            && let Some(package_id) = subject.package_id
        {
            // The end of the review has released the implementer's slot too.
            self.local_state.packages_with_slots.remove(&package_id);
            // A merge that could land nothing may succeed now.
            failures.clear_failures(&Subject { package_id: None, ..subject });
        }
        if outcome == AttemptOutcome::OverBudget && summary.usage.cost_usd.is_none_or(|cost| cost <= 0.0) {
            // Another attempt would have the same budget.
            failures.disable_key(subject, Obstacle::BudgetExhausted, None);
        }
        let is_failed_plan = |attempt: &&AttemptSummary| attempt.role == Role::Planner && attempt.outcome.is_failure();
        let max_attempts = self.settings.request.max_attempts;
        if summary.role == Role::Planner && self.attempts.iter().filter(is_failed_plan).count() >= max_attempts as usize
        {
            let message = format!("planner attempt {max_attempts} of {max_attempts} {}", outcome.describe());
            let finalize = KittyCommand::new("finalize").option("mission", &summary.mission);
            let hint = Hint::new("See its output", build_logs_command(summary))
                .with_action("See the errors of the plan, or commit it", finalize);
            failures.disable_key(
                subject,
                Obstacle::Failed,
                Some(Diagnostic::new(ErrorCode::NotFinalized, message, hint)),
            );
        }
    }
}

fn build_logs_command(summary: &AttemptSummary) -> KittyCommand {
    let command = KittyCommand::new("run logs").option("mission", &summary.mission);
    summary.work_package.into_iter().fold(command, KittyCommand::operand)
}
