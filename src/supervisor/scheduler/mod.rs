//! The scheduler: a pure function from the boards and the running jobs to the jobs that start next.

mod input;
mod job;
mod rules;
#[cfg(test)]
mod simulation;

pub use input::{Holder, Limits, MissionSnapshot, Obstacle, PackageSnapshot, RunnerSnapshot, Snapshot};
pub use job::{Job, Subject, Task};
pub use rules::schedule_jobs;
