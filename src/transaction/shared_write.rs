//! Writing in shared mode: events enter the journal only after the remote has accepted them.
//!
//! The journal lock is released for every fetch and push. The remote's ref orders the writers of one clone, as it
//! orders those of different clones.

use std::time::{Duration, Instant};

use super::{AppendListener, Batch, Transaction};
use crate::{
    events::{Actor, Lane},
    git::{PushContent, PushFailureCause},
    remote::{BRANCH_PREFIX_KEY, EventCommit, PublicationScope, PushPlan, Remote, RemoteEventRef},
    store::Board,
    util::{Error, ErrorCode, Hint, Result},
};

/// The maximum number of push attempts. It limits retries under contention, not elapsed time.
const MAX_PUSH_ATTEMPTS: u32 = 200;
/// A push that fails this often while the remote's ref does not move is rejected for another cause than contention.
const MAX_UNCONTENDED_FAILURES: u32 = 3;
const MAX_BACKOFF: Duration = Duration::from_secs(3);
/// The backoff for each event that another clone pushed during a write, as a multiple of the duration of a push.
const BACKOFF_FACTOR_PER_EVENT: usize = 8;

/// The result of a write through the remote.
pub enum SharedWriteOutcome<T> {
    /// The remote and the journal have the events. The value is the guard's.
    Accepted(T),
    /// The remote is unreachable, or the push is refused. Nothing was written.
    Unavailable(Error),
}

/// Exchanges one mission's events with a remote.
pub struct SharedWriter<'r, 'p> {
    remote: &'r mut Remote<'p>,
    /// The mission's event ref, with the counts and problems of the exchange.
    pub event_ref: RemoteEventRef,
    on_append: AppendListener,
}

impl<'r, 'p> SharedWriter<'r, 'p> {
    /// Creates a writer for the mission of `board`.
    pub fn new(remote: &'r mut Remote<'p>, board: &Board<'_>, on_append: AppendListener) -> Self {
        Self { remote, event_ref: RemoteEventRef::new(board), on_append }
    }

    /// Appends the fetched events to the journal. If another fetch is necessary and fails, returns its error.
    pub fn import_remote_events(&mut self, board: &mut Board<'_>) -> Result<Option<Error>> {
        match self.run_after_import(board, |_, _| Ok(()))? {
            SharedWriteOutcome::Accepted(()) => Ok(None),
            SharedWriteOutcome::Unavailable(fetch_error) => Ok(Some(fetch_error)),
        }
    }

    /// Imports the fetched events and runs `action` in one transaction.
    fn run_after_import<T>(
        &mut self,
        board: &mut Board<'_>,
        action: impl FnOnce(&Self, &Transaction<'_, '_>) -> Result<T>,
    ) -> Result<SharedWriteOutcome<T>> {
        loop {
            let mut transaction = Transaction::begin(board, self.on_append)?;
            self.event_ref.load_state(self.remote);
            if self.event_ref.is_fetch_outdated(self.remote)? {
                drop(transaction);
                if let Err(fetch_error) = self.event_ref.fetch_again(self.remote, &board.mission) {
                    return Ok(SharedWriteOutcome::Unavailable(fetch_error));
                }
                continue;
            }
            if let Some(lines) = self.event_ref.read_new_lines(self.remote, transaction.board())? {
                transaction.import_lines(&lines)?;
                self.event_ref.confirm_import(self.remote)?;
            }
            return action(self, &transaction).map(SharedWriteOutcome::Accepted);
        }
    }

    /// Runs `guard` on the latest board and pushes its events. After a lost race, it fetches and runs `guard` again.
    pub fn write_events<T>(
        &mut self,
        board: &mut Board<'_>,
        actor: &Actor,
        scope: PublicationScope,
        mut guard: impl FnMut(&Board<'_>, &mut Batch) -> Result<T>,
    ) -> Result<SharedWriteOutcome<T>> {
        let mission_id = board.mission.meta.mission_id;
        let mut uncontended_failure_count = 0;
        let mut initial_received_count = None;
        // If a slow pre-push hook ran in every attempt, it would lose every race.
        let mut verified_commits = Vec::new();
        for attempt in 0..MAX_PUSH_ATTEMPTS {
            let prepared = self.run_after_import(board, |writer, transaction| {
                let board = transaction.board();
                let mut batch = Batch::for_shared_remote(actor);
                let value = guard(board, &mut batch)?;
                let lines = transaction.serialize_batch(&batch)?;
                let plan = writer.event_ref.plan_push(writer.remote, board, batch.events(), &lines, scope)?;
                Ok((value, batch, plan))
            })?;
            let (value, batch, commit) = match prepared {
                SharedWriteOutcome::Unavailable(fetch_error) => {
                    return Ok(SharedWriteOutcome::Unavailable(fetch_error));
                }
                SharedWriteOutcome::Accepted((value, batch, plan)) => match plan {
                    PushPlan::UpToDate => return Ok(SharedWriteOutcome::Accepted(value)),
                    PushPlan::Refused(error) => return refuse_code(&batch, error),
                    PushPlan::Push(commit) => (value, batch, commit),
                },
            };
            let content = if commit.code_commits.is_empty() {
                PushContent::Events
            } else if commit.code_commits == verified_commits {
                PushContent::VerifiedCode
            } else {
                PushContent::Code
            };
            let started_at = Instant::now();
            let Some(failure) = self.event_ref.push_commit(self.remote, &commit, content)? else {
                self.record_push(board, &commit)?;
                return Ok(SharedWriteOutcome::Accepted(value));
            };
            match failure.cause {
                PushFailureCause::Hook => return refuse_code(&batch, build_hook_error(&failure.error)),
                PushFailureCause::Remote => verified_commits.clone_from(&commit.code_commits),
                PushFailureCause::Other => {}
            }
            let received_count = self.event_ref.received_count;
            let competing_event_count = received_count - *initial_received_count.get_or_insert(received_count);
            let max_backoff = compute_max_backoff(started_at.elapsed(), attempt, competing_event_count);
            std::thread::sleep(max_backoff.mul_f64(0.5 + fastrand::f64() / 2.0));
            if let Err(fetch_error) = self.event_ref.fetch_again(self.remote, &board.mission) {
                return Ok(SharedWriteOutcome::Unavailable(fetch_error));
            }
            // The push may have succeeded, and only its response was lost.
            if board.project.repo.is_reachable(commit.id, self.remote.get_tip(mission_id).as_slice())? {
                return match self.import_remote_events(board)? {
                    Some(fetch_error) => Err(fetch_error),
                    None => Ok(SharedWriteOutcome::Accepted(value)),
                };
            }
            uncontended_failure_count += u32::from(self.event_ref.is_up_to_date(self.remote));
            if uncontended_failure_count == MAX_UNCONTENDED_FAILURES {
                let message = format!("{} rejected the events: {}", self.remote.name, failure.error);
                let hint = Hint::new(
                    "If the host rejects refs outside refs/heads/, set this in every clone",
                    format!("git config {BRANCH_PREFIX_KEY} kitty-sync"),
                );
                return Ok(SharedWriteOutcome::Unavailable(Error::new(ErrorCode::RemoteRefused, message, hint)));
            }
        }
        let message = format!(
            "the push of {} to {} was rejected {MAX_PUSH_ATTEMPTS} times by concurrent updates",
            self.remote.format_remote_ref(mission_id),
            self.remote.name
        );
        Ok(SharedWriteOutcome::Unavailable(Error::new(ErrorCode::RemoteRefused, message, "Run the command again.")))
    }

    /// Journals the lines of `commit`, which the remote has accepted. Another process may have imported them already.
    fn record_push(&mut self, board: &mut Board<'_>, commit: &EventCommit) -> Result<()> {
        let mut transaction = Transaction::begin(board, self.on_append)?;
        transaction.import_lines(&commit.lines)?;
        self.event_ref.confirm_push(self.remote, commit)
    }
}

/// Computes the longest delay after the zero-based `attempt` has failed.
///
/// The unit is `push_duration`, so that a slow or busy remote is asked less often. `competing_event_count` estimates
/// the number of writers: doubling alone needs so many failed attempts that they delay the successful ones.
fn compute_max_backoff(push_duration: Duration, attempt: u32, competing_event_count: usize) -> Duration {
    let factor = (1 << attempt.min(4)).max(BACKOFF_FACTOR_PER_EVENT * competing_event_count);
    push_duration.mul_f64(factor as f64).min(MAX_BACKOFF)
}

fn build_hook_error(push_error: &Error) -> Error {
    let message = format!("this clone's pre-push hook rejected the commits: {push_error}");
    Error::new(ErrorCode::PushFailed, message, "Fix what the hook reports, then run the command again.")
}

/// The outcome for `batch` when the commits of packages may not be pushed.
fn refuse_code<T>(batch: &Batch, error: Error) -> Result<SharedWriteOutcome<T>> {
    // A submission that was recorded locally would be part of every later push, and block those too.
    if batch.events().iter().any(|event| event.lane() == Some(Lane::ForReview)) {
        return Err(error);
    }
    Ok(SharedWriteOutcome::Unavailable(error))
}
