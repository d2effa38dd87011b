//! What a job gets from the event loop, and what it reports back.

use std::{path::PathBuf, sync::Arc, time::Instant};

use tokio::sync::{Notify, Semaphore, mpsc, watch};

use super::{
    AttemptSummary, RunEvent, RunRequest, board_pool::BoardPool, runner_selection::RoleRunners, scheduler::Job,
};
use crate::{
    commands::open_session_without_views,
    context::Selector,
    events::Actor,
    git::Oid,
    project::Project,
    store::{RunDirectory, RunningAgent},
    transaction::{FetchPolicy, Session},
    util::{
        CloneId, Diagnostic, MissionId, Result, Slug, WpCode, build_panic_error, cancellation, catch_panic,
        time::Timestamp,
    },
    worktree::{CleanupReport, SavedFiles},
};

/// What is the same for every job of a run.
pub struct RunSettings {
    /// The main checkout.
    pub root: PathBuf,
    pub state_directory: PathBuf,
    /// Limits the steps that run at a time. Each loads a board, so this bounds the supervisor's memory.
    pub step_permits: Semaphore,
    pub board_pool: BoardPool,
    pub clone_id: CloneId,
    pub request: RunRequest,
    pub runners: RoleRunners,
}

/// A mission of the run.
#[derive(Debug, Clone)]
pub struct MissionKey {
    pub id: MissionId,
    pub slug: Slug,
}

impl MissionKey {
    fn build_selector(&self, actor: Actor) -> Selector {
        Selector { mission: Some(self.slug.to_string()), actor: Some(actor), ..Selector::default() }
    }

    pub fn build_supervisor_selector(&self) -> Selector {
        self.build_selector(Actor::for_supervisor())
    }

    /// The event loop refreshes the view files, once for many writes.
    pub fn open_session<'p>(&self, project: &'p Project, fetch_policy: FetchPolicy) -> Result<Session<'p>> {
        open_session_without_views(project, &self.build_supervisor_selector(), None, fetch_policy)
    }

    /// Builds the text that identifies the agents of this mission and clone among all processes.
    pub fn build_process_marker(&self, clone_id: CloneId) -> String {
        format!("{clone_id}_{}", self.id)
    }
}

/// What wakes the event loop.
pub enum Message {
    /// A journal or a request to stop has changed.
    FilesChanged,
    /// A job reports an event about this package, or about its mission.
    Event(usize, Option<WpCode>, Box<RunEvent>),
    JobEnded(Job, Box<Result<JobReport>>),
    FetchEnded(Result<()>),
}

/// The result of a job.
pub enum JobReport {
    /// The board has all of it.
    Done,
    /// An agent has ended. The time is when its rate limit resets.
    Attempt(AttemptSummary, Option<Timestamp>),
    /// The check of this commit gave no reason to reject it.
    Checked(Oid),
}

/// The inputs of one job.
pub struct JobContext {
    pub settings: Arc<RunSettings>,
    pub mission: MissionKey,
    pub job: Job,
    pub code: Option<WpCode>,
    /// The package's submitted commit when the job was scheduled.
    pub commit: Option<Oid>,
    pub messages: mpsc::UnboundedSender<Message>,
    pub stop_receiver: watch::Receiver<bool>,
    /// The live state of the job's agent. It is not a message, so that a flood of output cannot fill the queue.
    pub agent: watch::Sender<Option<RunningAgent>>,
    pub state_changed: Arc<Notify>,
}

impl JobContext {
    /// Runs a blocking `step` on another thread, when a permit is free.
    ///
    /// `kitty.setup` and `kitty.teardown` are ended at `--timeout`. A stop also cancels a step that precedes the agent.
    pub async fn run_step<T: Send + 'static>(
        self: &Arc<Self>,
        step: impl FnOnce(&Project, &Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _permit = self.settings.step_permits.acquire().await;
        let deadline = Instant::now() + self.settings.request.timeout;
        let stop_receiver = self.agent.borrow().is_none().then(|| self.stop_receiver.clone());
        let is_canceled =
            move || Instant::now() > deadline || stop_receiver.as_ref().is_some_and(|stop| *stop.borrow());
        self.run_blocking(is_canceled, step).await
    }

    /// Runs a blocking `step` on another thread, at once. It is canceled if the job is stopped.
    pub async fn run_long_step<T: Send + 'static>(
        self: &Arc<Self>,
        step: impl FnOnce(&Project, &Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stop_receiver = self.stop_receiver.clone();
        self.run_blocking(move || *stop_receiver.borrow(), step).await
    }

    async fn run_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        is_canceled: impl Fn() -> bool + Send + 'static,
        step: impl FnOnce(&Project, &Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = self.clone();
        // Each step reads the configuration again, so that a fix applies to a run that is waiting.
        let run = move || step(&Project::discover(&context.settings.root)?, &context);
        let task =
            tokio::task::spawn_blocking(|| catch_panic(|| cancellation::with_cancellation_check(is_canceled, run)));
        task.await.unwrap_or_else(|_| Err(build_panic_error()))
    }

    /// Calls `operation` in a session of `actor`. Its board comes from the pool, and returns to it after a success.
    pub fn with_session<T>(
        &self,
        project: &Project,
        actor: Actor,
        fetch_policy: FetchPolicy,
        operation: impl FnOnce(&mut Session<'_>) -> Result<T>,
    ) -> Result<T> {
        let board_pool = &self.settings.board_pool;
        let loaded_board = board_pool.take_board(project, self.mission.id)?;
        let selector = self.mission.build_selector(actor);
        let mut session = open_session_without_views(project, &selector, loaded_board, fetch_policy)?;
        let value = operation(&mut session)?;
        board_pool.return_board(session.scope.board);
        Ok(value)
    }

    /// Calls `operation`, and reports the files that it has saved, also if it fails.
    pub fn report_cleanup<T>(&self, operation: impl FnOnce(&mut CleanupReport) -> T) -> T {
        let mut cleanup = CleanupReport::default();
        let result = operation(&mut cleanup);
        self.send_saved_files(cleanup.saved);
        result
    }

    pub fn get_run_directory(&self, project: &Project) -> RunDirectory {
        RunDirectory::new(project, self.mission.id)
    }

    pub fn send_package_event(&self, code: Option<WpCode>, event: RunEvent) {
        // An error means that the event loop has ended.
        let _ = self.messages.send(Message::Event(self.job.subject.mission_index, code, Box::new(event)));
    }

    pub fn send_event(&self, event: RunEvent) {
        self.send_package_event(self.code, event);
    }

    pub fn send_warnings(&self, warnings: Vec<Diagnostic>) {
        for warning in warnings {
            self.send_event(RunEvent::Warning(warning));
        }
    }

    pub fn send_saved_files(&self, saved_files: Vec<SavedFiles>) {
        for saved in saved_files {
            self.send_event(RunEvent::Saved(saved));
        }
    }
}
