//! The event loop: it reloads the boards, asks the scheduler, and starts and stops jobs.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{sync::watch, time::Instant};

use super::{
    LandPolicy, Landing, RunEvent, RunObserver, RunOutcome,
    dispatch::spawn_job,
    jobs::{JobContext, Message, MissionKey, RunSettings},
    remote_poll::RemotePoll,
    run_record::RunRecord,
    scheduler::{Job, Obstacle, Snapshot, Subject, Task, schedule_jobs},
    wakeups::{Wakeup, Wakeups},
};
use crate::{
    commands::release_landing,
    events::{AttemptOutcome, Lane, Role, Usage},
    project::Project,
    report::{MissionInbox, views},
    store::{Board, CachedValue, PackageView, RunDirectory, RunState, RunningAgent},
    transaction::FetchPolicy,
    util::{Diagnostic, FileLock, PackageId, Result, WpCode, time::Timestamp},
    worktree::SavedFiles,
};

/// The boards are also reloaded this often, for changes that write no event, such as a new plan.
const BACKSTOP_INTERVAL: Duration = Duration::from_secs(10);
/// The time that an agent has to exit by itself after its result is in the log.
const EXIT_GRACE_PERIOD: Duration = Duration::from_mins(1);

/// Git forwards a signal that its process group has also received, so one Ctrl-C arrives twice.
const REPEATED_SIGNAL_PERIOD: Duration = Duration::from_secs(1);

struct RunningJob {
    job: Job,
    code: Option<WpCode>,
    stop_sender: watch::Sender<bool>,
    agent: watch::Receiver<Option<RunningAgent>>,
    /// When its result was first seen in the log.
    finished_at: Option<Instant>,
}

/// What [`EventLoop::run_phase`] works toward.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// A finalized plan. No package starts, because the user has not confirmed it.
    Planning,
    Implementation,
}

pub struct EventLoop<'a> {
    project: &'a Project,
    settings: Arc<RunSettings>,
    missions: &'a [MissionKey],
    pub boards: Vec<Board<'a>>,
    pub observer: &'a mut dyn RunObserver,
    pub wakeups: Wakeups,
    pub record: RunRecord,
    remote_poll: RemotePoll,
    running_jobs: BTreeMap<Subject, RunningJob>,
    queue: Vec<Subject>,
    published_states: Vec<RunState>,
    has_stale_views: bool,
    started_at: Timestamp,
    /// The lock of each mission; `None` once `run stop` has ended its supervision.
    pub run_locks: Vec<Option<FileLock>>,
    pub landings: Vec<Landing>,
    pub awaits_confirmation: bool,
    /// Whether the current wait for a person has been shown.
    has_shown_wait: bool,
    pub saved: Vec<SavedFiles>,
    pub warnings: Vec<Diagnostic>,
}

/// Finds the result that the running agent of a package, or with `None` the planner, has on `board`.
fn find_agent_result(board: &Board<'_>, package_id: Option<PackageId>, role: Role) -> Option<AttemptOutcome> {
    let Some(package_id) = package_id else { return board.find_planner_result() };
    let Some(package) = board.find_package(package_id) else { return Some(AttemptOutcome::Superseded) };
    let attempts = package.state.attempts.get_role(role);
    let is_answered = attempts.result == Some(AttemptOutcome::Blocked) && package.lane() != Lane::Blocked;
    attempts.result.filter(|_| attempts.outcome.is_none() && !is_answered)
}

impl<'a> EventLoop<'a> {
    pub fn new(
        project: &'a Project,
        settings: Arc<RunSettings>,
        missions: &'a [MissionKey],
        boards: Vec<Board<'a>>,
        observer: &'a mut dyn RunObserver,
    ) -> Result<Self> {
        Ok(Self {
            project,
            missions,
            boards,
            observer,
            wakeups: Wakeups::new(project, missions)?,
            record: RunRecord::new(project, settings.clone())?,
            remote_poll: RemotePoll::new(project)?,
            settings,
            running_jobs: BTreeMap::new(),
            queue: Vec::new(),
            published_states: Vec::new(),
            has_stale_views: false,
            started_at: Timestamp::now(),
            run_locks: Vec::new(),
            landings: Vec::new(),
            awaits_confirmation: false,
            has_shown_wait: false,
            saved: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// Runs jobs until the run is over. Returns `None` when the planning phase has reached its plan.
    pub async fn run_phase(&mut self, phase: Phase) -> Result<Option<RunOutcome>> {
        let result = self.supervise_jobs(phase).await;
        self.stop_all_jobs().await;
        result
    }

    async fn supervise_jobs(&mut self, phase: Phase) -> Result<Option<RunOutcome>> {
        loop {
            for board in &mut self.boards {
                board.reload_events()?;
            }
            self.has_stale_views = true;
            self.apply_stop_requests()?;
            self.stop_obsolete_agents();
            let now = Timestamp::now();
            let running_jobs = self.running_jobs.values().map(|running| running.job).collect();
            let mut snapshot = self.record.build_snapshot(&self.boards, running_jobs, now)?;
            self.release_stopped_missions(&snapshot)?;
            if phase == Phase::Planning {
                if self.running_jobs.is_empty() && snapshot.missions.iter().all(|mission| !mission.packages.is_empty())
                {
                    return Ok(None);
                }
                snapshot.missions.iter_mut().for_each(|mission| mission.packages.clear());
            }
            if self.published_states.is_empty() {
                // The inbox omits what a supervisor deals with, so it must know of this one before any job runs.
                self.publish_states();
            }
            let schedule = schedule_jobs(&snapshot, &self.settings.request.to_limits());
            if schedule.outcome.is_some() {
                return Ok(schedule.outcome);
            }
            self.queue = schedule.queue;
            for job in schedule.jobs {
                self.start_job(job);
            }
            self.show_wait_for_person()?;
            let retry_delay = self.record.find_next_retry(now).map(|time| now.duration_until(time).unsigned_abs());
            if !self.wait_for_change(retry_delay.unwrap_or(BACKSTOP_INTERVAL).min(BACKSTOP_INTERVAL)).await {
                return Ok(Some(RunOutcome::Interrupted));
            }
        }
    }

    /// Waits until the scheduler's input may have changed, at most for `timeout`. Returns `false` after a signal.
    async fn wait_for_change(&mut self, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        self.wakeups.state_changed.notify_one();
        loop {
            let next_fetch = self.remote_poll.start_if_due(&self.settings, self.missions, &self.wakeups.sender);
            match self.wakeups.wait_until(next_fetch.map_or(deadline, |time| time.min(deadline))).await {
                Wakeup::Signal => return false,
                Wakeup::Deadline if Instant::now() >= deadline => return true,
                Wakeup::Deadline => {}
                Wakeup::StateChanged => self.publish_states(),
                Wakeup::Message(message) => {
                    let mut has_changed = self.handle_message(message);
                    while let Some(message) = self.wakeups.try_receive() {
                        has_changed |= self.handle_message(message);
                    }
                    if has_changed {
                        return true;
                    }
                }
            }
        }
    }

    /// Returns whether the scheduler's input may have changed.
    fn handle_message(&mut self, message: Message) -> bool {
        match message {
            Message::FilesChanged => self.remote_poll.record_activity(),
            Message::Event(mission_index, code, event) => {
                self.show_event(mission_index, code, *event);
                self.wakeups.state_changed.notify_one();
                return false;
            }
            Message::FetchEnded(result) => {
                self.remote_poll.record_end();
                if let Err(error) = result {
                    self.show_event(0, None, RunEvent::Warning(error.into()));
                }
                return false;
            }
            Message::JobEnded(job, result) => {
                let Some(running) = self.running_jobs.remove(&job.subject) else { return true };
                // A stop makes checks and merges fail, which says nothing about the package.
                if result.is_ok() || !*running.stop_sender.borrow() {
                    for event in self.record.record_end(job, *result) {
                        self.show_event(job.subject.mission_index, running.code, event);
                    }
                }
            }
        }
        true
    }

    pub fn show_event(&mut self, mission_index: usize, code: Option<WpCode>, event: RunEvent) {
        match &event {
            RunEvent::Warning(warning) if self.warnings.contains(warning) => return,
            RunEvent::Warning(warning) => self.warnings.push(warning.clone()),
            RunEvent::Landed(codes) => {
                let mission = self.missions[mission_index].slug.clone();
                self.landings.push(Landing { mission, work_packages: codes.clone() });
            }
            RunEvent::Saved(saved) => self.saved.push(saved.clone()),
            _ => {}
        }
        self.observer.show_event(&self.missions[mission_index].slug, code, &event);
    }

    fn show_wait_for_person(&mut self) -> Result<()> {
        let is_waiting = self.running_jobs.is_empty() && self.settings.request.waits_for_people;
        if is_waiting && !self.has_shown_wait {
            for index in 0..self.boards.len() {
                let MissionInbox(items) = MissionInbox::from_board(&self.boards[index])?;
                if !items.is_empty() {
                    self.show_event(index, None, RunEvent::Waiting(items));
                }
            }
        }
        self.has_shown_wait = is_waiting;
        Ok(())
    }

    fn find_package(&self, subject: Subject) -> Option<PackageView<'_>> {
        self.boards[subject.mission_index].find_package(subject.package_id?)
    }

    fn start_job(&mut self, job: Job) {
        let package = self.find_package(job.subject);
        let code = package.map(PackageView::code);
        let (stop_sender, stop_receiver) = watch::channel(false);
        let (agent_sender, agent) = watch::channel(None);
        spawn_job(JobContext {
            settings: self.settings.clone(),
            mission: self.missions[job.subject.mission_index].clone(),
            job,
            code,
            commit: package.and_then(|package| package.state.submitted_commit()),
            messages: self.wakeups.sender.clone(),
            stop_receiver,
            agent: agent_sender,
            state_changed: self.wakeups.state_changed.clone(),
        });
        self.record.record_start(job);
        self.running_jobs.insert(job.subject, RunningJob { job, code, stop_sender, agent, finished_at: None });
    }

    /// Applies `run stop`: the jobs end, and their subject gets no other in this run.
    fn apply_stop_requests(&mut self) -> Result<()> {
        for (mission_index, mission) in self.missions.iter().enumerate() {
            if self.run_locks[mission_index].is_none() {
                continue;
            }
            for code in RunDirectory::new(self.project, mission.id).take_stop_requests()? {
                let package = self.boards[mission_index].packages().find(|package| Some(package.code()) == code);
                if code.is_some() && package.is_none() {
                    continue;
                }
                let subject = Subject { mission_index, package_id: package.map(PackageView::id) };
                self.record.local_state.failures.disable_key(subject, Obstacle::Stopped, None);
                for (other, running) in &self.running_jobs {
                    if *other == subject || (code.is_none() && other.mission_index == mission_index) {
                        running.stop_sender.send_replace(true);
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives up each stopped mission whose jobs have ended, so that another supervisor can take it.
    fn release_stopped_missions(&mut self, snapshot: &Snapshot) -> Result<()> {
        for (index, mission) in snapshot.missions.iter().enumerate() {
            let has_jobs = self.running_jobs.keys().any(|subject| subject.mission_index == index);
            if mission.obstacle == Some(Obstacle::Stopped) && !has_jobs {
                self.release_mission(index)?;
            }
        }
        Ok(())
    }

    /// Gives up the mission's landing claim, its state file and its lock.
    pub fn release_mission(&mut self, index: usize) -> Result<()> {
        let Some(_run_lock) = self.run_locks[index].take() else { return Ok(()) };
        let mission = &self.missions[index];
        let clone_id = self.settings.clone_id;
        RunDirectory::new(self.project, mission.id).remove_state()?;
        if self.boards[index].find_landing_clone() == Some(clone_id) {
            release_landing(&mut mission.open_session(self.project, FetchPolicy::Cached)?, clone_id)?;
        }
        Ok(())
    }

    /// Stops the agents whose package is no longer theirs, and those that do not exit after their result.
    fn stop_obsolete_agents(&mut self) {
        for (subject, running) in &mut self.running_jobs {
            let board = &self.boards[subject.mission_index];
            let Some(role) = running.job.task.get_role() else { continue };
            let result = find_agent_result(board, subject.package_id, role);
            running.finished_at = result.map(|_| running.finished_at.unwrap_or_else(Instant::now));
            if result == Some(AttemptOutcome::Superseded)
                || running.finished_at.is_some_and(|time| time.elapsed() >= EXIT_GRACE_PERIOD)
            {
                running.stop_sender.send_replace(true);
            }
        }
    }

    /// Stops every job and waits for it. A later signal ends this process; the agents' watchdogs then end them.
    async fn stop_all_jobs(&mut self) {
        self.queue.clear();
        for running in self.running_jobs.values() {
            running.stop_sender.send_replace(true);
        }
        let started_at = Instant::now();
        while !self.running_jobs.is_empty() {
            if !self.wait_for_change(BACKSTOP_INTERVAL).await && started_at.elapsed() > REPEATED_SIGNAL_PERIOD {
                std::process::exit(1);
            }
        }
        self.has_stale_views = self.boards.iter_mut().all(|board| board.reload_events().is_ok());
        self.publish_states();
    }

    fn build_state(&self, mission_index: usize) -> RunState {
        let slug = &self.missions[mission_index].slug;
        let jobs = self.running_jobs.values().filter(|running| running.job.subject.mission_index == mission_index);
        let mut agents: Vec<_> = jobs.clone().filter_map(|running| running.agent.borrow().clone()).collect();
        agents.sort_by_key(|agent| agent.header.work_package);
        let attempts = self.record.attempts.iter().filter(|attempt| attempt.mission == *slug);
        let usage: Usage = attempts.map(|attempt| attempt.usage).chain(agents.iter().map(|agent| agent.usage)).sum();
        let queue = self.queue.iter().filter(|subject| subject.mission_index == mission_index);
        RunState {
            mission: slug.clone(),
            pid: std::process::id(),
            started_at: self.started_at,
            reviews: self.settings.runners.reviewer.is_some(),
            lands: self.settings.request.land_policy != LandPolicy::Never,
            command: self.settings.request.add_options(self.boards[mission_index].mission.command("run")).to_string(),
            agents,
            checking: jobs
                .clone()
                .filter(|running| running.job.task == Task::Check)
                .filter_map(|job| job.code)
                .collect(),
            queue: queue.filter_map(|subject| self.find_package(*subject)).map(PackageView::code).collect(),
            merging: jobs.clone().any(|running| running.job.task == Task::Land),
            cost_usd: usage.cost_usd,
        }
    }

    fn publish_states(&mut self) {
        if std::mem::take(&mut self.has_stale_views) {
            self.boards.iter().for_each(views::refresh_views);
            self.boards.iter_mut().for_each(Board::free_parsed_events);
        }
        let states: Vec<_> = (0..self.missions.len()).map(|index| self.build_state(index)).collect();
        for (index, state) in states.iter().enumerate() {
            if self.published_states.get(index) != Some(state)
                && self.run_locks[index].is_some()
                && let Err(error) = RunDirectory::new(self.project, self.missions[index].id).write_state(state)
            {
                self.show_event(index, None, RunEvent::Warning(error.into()));
            }
        }
        self.observer.show_states(&states);
        self.published_states = states;
    }
}
