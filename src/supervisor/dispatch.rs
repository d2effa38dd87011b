//! Starting a job as a task of the event loop's thread.

use std::sync::Arc;

use super::{
    integration::land_mission,
    jobs::{JobContext, JobReport, Message},
    package_jobs::{block_package, check_package, release_package, run_package_agent},
    planning::run_planner,
    scheduler::Task,
};
use crate::{
    events::Role,
    util::{Result, build_panic_error},
};

/// Runs the job of `context`, and sends its result to the event loop.
pub fn spawn_job(context: JobContext) {
    let context = Arc::new(context);
    let job = tokio::task::spawn_local(run_job(context.clone()));
    tokio::task::spawn_local(async move {
        let result = job.await.unwrap_or_else(|_| Err(build_panic_error()));
        // An error means that the event loop has ended.
        let _ = context.messages.send(Message::JobEnded(context.job, Box::new(result)));
    });
}

async fn run_job(context: Arc<JobContext>) -> Result<JobReport> {
    let Some(id) = context.job.subject.package_id else {
        return match context.job.task {
            Task::Plan => run_planner(&context).await,
            _ => context.run_long_step(land_mission).await,
        };
    };
    match context.job.task {
        Task::Implement => run_package_agent(&context, id, Role::Implementer).await,
        Task::Review => run_package_agent(&context, id, Role::Reviewer).await,
        Task::Check => context.run_long_step(move |project, context| check_package(project, context, id)).await,
        Task::Block => context.run_step(move |project, context| block_package(project, context, id)).await,
        _ => context.run_step(move |project, context| release_package(project, context, id)).await,
    }
}
