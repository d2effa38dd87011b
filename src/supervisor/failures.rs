//! What keeps a runner or a subject from starting another job: delays after failures, and failures that persist.

use std::{collections::HashMap, hash::Hash, time::Duration};

use super::{backoff::compute_delay, scheduler::Obstacle};
use crate::util::{Diagnostic, Error, ErrorCode, time::Timestamp};

/// The consecutive errors after which a job is not tried again.
const MAX_ERROR_COUNT: u32 = 3;
/// The same for errors that usually end by themselves. The delays add up to about ten minutes.
const MAX_TRANSIENT_ERROR_COUNT: u32 = 8;
/// A reset time further away than this is not trusted, and the runner is tried again.
const MAX_RATE_LIMIT_DELAY: Duration = Duration::from_hours(6);

#[derive(Default)]
struct FailureRecord {
    failure_count: u32,
    retry_at: Option<Timestamp>,
    /// The obstacle until `retry_at`, or for the rest of the run without it.
    obstacle: Option<Obstacle>,
    problem: Option<Diagnostic>,
}

/// The failures of each runner or subject.
pub struct FailureTracker<K>(HashMap<K, FailureRecord>);

impl<K> Default for FailureTracker<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

/// Whether `error` comes from another actor's concurrent write, or from the network.
fn is_transient(error: &Error) -> bool {
    use ErrorCode::{AlreadyClaimed, ContextVoid, DependenciesNotReady, IllegalTransition, RemoteUnreachable};
    matches!(error.code(), AlreadyClaimed | ContextVoid | DependenciesNotReady | IllegalTransition | RemoteUnreachable)
}

impl<K: Eq + Hash> FailureTracker<K> {
    pub fn find_obstacle(&self, key: &K, now: Timestamp) -> Option<Obstacle> {
        let record = self.0.get(key)?;
        record.obstacle.filter(|_| record.retry_at.is_none_or(|retry_at| retry_at > now))
    }

    /// Finds the first end of a delay after `now`.
    pub fn find_next_retry(&self, now: Timestamp) -> Option<Timestamp> {
        self.0.values().filter_map(|record| record.retry_at).filter(|retry_at| *retry_at > now).min()
    }

    /// Iterates over the failures that no success has followed.
    pub fn iter_problems(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.values().filter_map(|record| record.problem.as_ref())
    }

    /// Forgets the failures of `key`. A delay or a stop that another job has caused meanwhile stays.
    pub fn record_success(&mut self, key: &K) {
        if self.find_obstacle(key, Timestamp::now()).is_none() {
            self.0.remove(key);
        }
    }

    /// Forgets the failures of `key` whatever they are, unless it was stopped.
    pub fn clear_failures(&mut self, key: &K) {
        if self.0.get(key).is_some_and(|record| record.obstacle != Some(Obstacle::Stopped)) {
            self.0.remove(key);
        }
    }

    /// Starts nothing for `key` in the rest of the run.
    pub fn disable_key(&mut self, key: K, obstacle: Obstacle, problem: Option<Diagnostic>) {
        self.0.insert(key, FailureRecord { obstacle: Some(obstacle), problem, ..FailureRecord::default() });
    }

    /// Delays `key` until `resets_at`, and at least by the backoff. Returns `None` if it is delayed already.
    pub fn delay_key(&mut self, key: K, resets_at: Option<Timestamp>) -> Option<Timestamp> {
        let now = Timestamp::now();
        if self.find_obstacle(&key, now).is_some() {
            return None;
        }
        let record = self.0.entry(key).or_default();
        record.failure_count += 1;
        let earliest_retry = now + compute_delay(record.failure_count);
        record.retry_at = Some(resets_at.unwrap_or(now).clamp(earliest_retry, now + MAX_RATE_LIMIT_DELAY));
        record.obstacle = Some(Obstacle::Temporary);
        record.retry_at
    }

    /// Delays `key` after an error. Returns the error if a person should see it, because it is not a lost race.
    ///
    /// An error that persists becomes `final_obstacle`; without one, the job is tried for as long as the run lasts.
    pub fn record_error(&mut self, key: K, error: Error, final_obstacle: Option<Obstacle>) -> Option<Diagnostic>
    where
        K: Clone,
    {
        self.delay_key(key.clone(), None)?;
        let record = self.0.get_mut(&key)?;
        let is_transient = is_transient(&error);
        if is_transient && record.failure_count < MAX_ERROR_COUNT {
            return None;
        }
        let max_count = if is_transient { MAX_TRANSIENT_ERROR_COUNT } else { MAX_ERROR_COUNT };
        if record.failure_count >= max_count && final_obstacle.is_some() {
            record.obstacle = final_obstacle;
            record.retry_at = None;
        }
        let problem = Diagnostic::from(error);
        let previous_problem = record.problem.replace(problem.clone());
        (previous_problem.as_ref() != Some(&problem)).then_some(problem)
    }
}
