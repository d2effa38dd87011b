//! A command's access to one mission, in a single clone or in shared mode.

use super::{AppendListener, Batch, SharedWriteOutcome, SharedWriter, Transaction};
use crate::{
    context::{Caller, CommandScope, Selector},
    events::Event,
    git::Branch,
    mission::Mission,
    project::Project,
    remote::{PublicationScope, Remote},
    store::Board,
    util::{Diagnostic, Error, ErrorCode, Hint, Result},
};

/// Whether a command fetches from the shared remote before it reads the board.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FetchPolicy {
    /// Use the events that this clone has. A write still fetches if its push is rejected.
    Cached,
    /// Fetch first, because the command decides something on the basis of the board.
    FetchFirst,
    /// Like `FetchFirst`, for a command that needs other branches than the target.
    FetchAllBranches,
}

/// Lets a higher module act on the events that a session writes.
pub trait WriteObserver {
    /// Called after `events` are written and the journal lock is released. The command may hold other locks.
    fn record_write(&mut self, board: &Board<'_>, events: &[Event]);

    /// Acts on the recorded writes, and returns warnings.
    fn flush(&mut self) -> Vec<Diagnostic>;
}

/// The context of a command's transactions: the loaded board, the caller and the shared remote, if any.
pub struct Session<'p> {
    /// The board and the caller.
    pub scope: CommandScope<'p>,
    /// The warnings to return with the command's result.
    pub warnings: Vec<Diagnostic>,
    /// The observer of [`Self::write_events`].
    pub observer: Option<Box<dyn WriteObserver + 'p>>,
    remote: Option<Remote<'p>>,
    /// The error after which the remote is not contacted again.
    remote_error: Option<Error>,
    on_append: AppendListener,
}

impl<'p> Session<'p> {
    /// Selects the mission and loads its board. Outside shared mode, nothing uses the network.
    ///
    /// `loaded_board` is the current board of the selected mission, if the caller has it.
    pub fn open(
        project: &'p Project,
        selector: &Selector,
        mut loaded_board: Option<Board<'p>>,
        fetch_policy: FetchPolicy,
        on_append: AppendListener,
    ) -> Result<Self> {
        let mut remote = Remote::find_shared(project)?;
        if selector.is_offline {
            remote = None;
        }
        let mut remote_error = None;
        let mut fetched_target = None;
        let mut resolve_scope = || match loaded_board.take() {
            Some(board) => CommandScope::from_board(board, selector),
            None => CommandScope::resolve(project, selector),
        };
        if let Some(remote) = remote.as_mut().filter(|_| fetch_policy != FetchPolicy::Cached) {
            // Unless this clone has an active mission for `selector`, the plan may be on any branch of the remote.
            remote_error = match resolve_scope() {
                Ok(CommandScope { board, .. }) if fetch_policy == FetchPolicy::FetchFirst && !board.is_finished() => {
                    fetched_target = Some(board.mission.target.clone());
                    remote.fetch_mission(&board.mission).err()
                }
                _ => remote.fetch_all_missions().err(),
            };
        }
        let scope = resolve_scope()?;
        let mut session = Self { scope, warnings: Vec::new(), observer: None, remote, remote_error, on_append };
        session.import_fetched_events()?;
        if let Some(fetched_target) = fetched_target {
            session.follow_retarget(&fetched_target)?;
        }
        Ok(session)
    }

    /// Fetches the mission's target, if the imported events changed it from `fetched_target`.
    fn follow_retarget(&mut self, fetched_target: &Branch) -> Result<()> {
        let Some(remote) = self.remote.as_mut().filter(|remote| remote.has_fetched()) else { return Ok(()) };
        let board = &mut self.scope.board;
        board.reload_events()?;
        if board.mission.target == *fetched_target {
            return Ok(());
        }
        if let Err(fetch_error) = remote.fetch_mission(&board.mission) {
            self.remote_error = Some(fetch_error);
            return Ok(());
        }
        *board = Board::open(board.project, &board.mission.slug)?;
        self.import_fetched_events()
    }

    /// The board.
    pub fn board(&self) -> &Board<'p> {
        &self.scope.board
    }

    /// The caller.
    pub fn caller(&self) -> &Caller {
        &self.scope.caller
    }

    /// The project.
    pub fn project(&self) -> &'p Project {
        self.scope.board.project
    }

    /// Whether writes go through a shared remote.
    pub fn is_shared(&self) -> bool {
        self.remote.is_some()
    }

    /// Removes and returns the warnings collected so far.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// Passes to the observer those of `events` that the caller's actor wrote in another process, which had no observer.
    pub fn observe_agent_events(&mut self, mut events: Vec<Event>) {
        events.retain(|event| event.actor == self.scope.caller.actor);
        if let Some(observer) = &mut self.observer {
            observer.record_write(&self.scope.board, &events);
        }
    }

    /// Flushes the observer, and returns the warnings for the command's result. The caller must hold no lock.
    pub fn finish_writes(&mut self) -> Vec<Diagnostic> {
        self.warnings.extend(self.observer.as_mut().map_or_default(|observer| observer.flush()));
        self.take_warnings()
    }

    /// Applies the events that other processes have written.
    pub fn reload_board(&mut self) -> Result<()> {
        self.scope.board.reload_events()
    }

    /// Begins a transaction that does not involve the remote. [`Self::publish_events`] pushes its events.
    pub fn begin_local_transaction(&mut self) -> Result<Transaction<'_, 'p>> {
        Transaction::begin(&mut self.scope.board, self.on_append)
    }

    fn import_fetched_events(&mut self) -> Result<()> {
        let Some(remote) = self.remote.as_mut().filter(|remote| remote.has_fetched()) else { return Ok(()) };
        let board = &mut self.scope.board;
        let mut writer = SharedWriter::new(remote, board, self.on_append);
        self.remote_error = writer.import_remote_events(board)?;
        self.warnings.append(&mut writer.event_ref.problems);
        Ok(())
    }

    /// Runs `guard` under the journal lock, and writes the events that it adds to the batch.
    ///
    /// In shared mode, `guard` runs again if another clone wrote first. If the remote does not accept the events, a
    /// claim fails; any other event is recorded locally and is pushed by a later command.
    pub fn write_events<T>(
        &mut self,
        mut guard: impl FnMut(&Board<'_>, &Caller, &mut Batch) -> Result<T>,
    ) -> Result<T> {
        let is_observed = self.observer.is_some();
        let (value, events) = self.write_batch(|board, caller, batch| {
            let value = guard(board, caller, batch)?;
            Ok((value, if is_observed { batch.events().to_vec() } else { Vec::new() }))
        })?;
        if let Some(observer) = self.observer.as_mut().filter(|_| !events.is_empty()) {
            observer.record_write(&self.scope.board, &events);
        }
        Ok(value)
    }

    fn write_batch<T>(&mut self, mut guard: impl FnMut(&Board<'_>, &Caller, &mut Batch) -> Result<T>) -> Result<T> {
        let CommandScope { board, caller, .. } = &mut self.scope;
        let mut guard = |board: &Board<'_>, batch: &mut Batch| {
            let value = guard(board, caller, batch)?;
            caller.role_limit.map(|limit| limit.require_allowed_events(batch.events())).transpose()?;
            Ok(value)
        };
        if self.remote_error.is_none()
            && let Some(remote) = &mut self.remote
        {
            let mut writer = SharedWriter::new(remote, board, self.on_append);
            let outcome = writer.write_events(board, &caller.actor, PublicationScope::NamedCommits, &mut guard);
            self.warnings.append(&mut writer.event_ref.problems);
            match outcome? {
                SharedWriteOutcome::Accepted(value) => return Ok(value),
                SharedWriteOutcome::Unavailable(error) => self.remote_error = Some(error),
            }
        }
        let mut transaction = Transaction::begin(board, self.on_append)?;
        let mut batch = Batch::new(&caller.actor);
        let value = guard(transaction.board(), &mut batch)?;
        let mission = &transaction.board().mission;
        if let Some(error) = &self.remote_error {
            if let Some(claim) = batch.events().iter().find(|event| event.creates_claim()) {
                return Err(build_unconfirmed_claim_error(mission, caller, claim, error));
            }
            if self.warnings.iter().all(|warning| warning.code != error.code()) {
                self.warnings.push(Diagnostic::new(
                    error.code(),
                    format!("recorded in this clone only: {error}"),
                    error.hint(),
                ));
            }
        }
        let lines = transaction.serialize_batch(&batch)?;
        transaction.append_lines(lines.as_bytes())?;
        Ok(value)
    }

    /// In shared mode, pushes the events that the remote lacks.
    pub fn publish_events(&mut self) -> Result<()> {
        if self.remote.is_some() { self.write_events(|_, _, _| Ok(())) } else { Ok(()) }
    }
}

/// The error for a claim that the shared remote did not accept. Its last command claims the package offline.
fn build_unconfirmed_claim_error(mission: &Mission, caller: &Caller, claim: &Event, remote_error: &Error) -> Error {
    let code = claim.package_code.map_or_default(|code| code.to_string());
    let claim_offline = mission
        .command("implement")
        .operand(&code)
        .flag("offline")
        .option_if("agent", caller.is_explicit.then_some(&caller.actor))
        .flag_if("takeover", claim.reason.is_some())
        .option_if("reason", claim.reason.as_ref());
    let remote_hint = match remote_error.code() {
        ErrorCode::RemoteRefused | ErrorCode::NotPublished => remote_error.hint().clone(),
        _ => Hint::default(),
    };
    let hint =
        remote_hint.with_action("To claim it anyway, at the risk that a concurrent claim wins later", claim_offline);
    Error::new(remote_error.code(), format!("{code} was not claimed: {remote_error}"), hint)
}
