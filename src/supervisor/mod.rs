//! `run`: starting agents for a mission until it has landed.
//!
//! The scheduler decides, the event loop tracks the jobs, and each job is a task that calls `commands` on other threads.

mod agent_job;
mod agent_process;
mod backoff;
mod board_pool;
mod dispatch;
mod event_loop;
mod failures;
mod integration;
mod jobs;
mod launch;
mod package_jobs;
mod planning;
mod remote_poll;
mod run_record;
mod runner_selection;
mod scheduler;

mod snapshot;
mod types;
mod wakeups;

pub use launch::{preview_run, run_missions};
pub use scheduler::Task;
pub use types::{
    AttemptSummary, LandPolicy, Landing, MissionChoice, PlannedJob, RunEvent, RunObserver, RunOutcome, RunPreview,
    RunReport, RunRequest, RunResult,
};
