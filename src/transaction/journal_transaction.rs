//! Exclusive access to one mission's journal.

use std::{fs::File, io, io::Write, path::Path, time::Instant};

use super::Batch;
use crate::{
    events::{Lane, Payload, log_format},
    mission::MissionCatalog,
    store::Board,
    util::{Error, ErrorCode, FileLock, Hint, IoContext, LockName, Result, fs},
};

/// Called under the lock after each append, so that a higher module can update data derived from the board.
pub type AppendListener = fn(&Board<'_>);

/// Holds the journal lock, and a board that has every event written before the lock was acquired.
pub struct Transaction<'b, 'p> {
    board: &'b mut Board<'p>,
    on_append: AppendListener,
    started_at: Instant,
    appended_byte_count: usize,
    /// Whether a merge has checked the approvals, and may not have moved the target yet.
    is_landing: bool,
    _journal_lock: FileLock,
}

impl<'b, 'p> Transaction<'b, 'p> {
    /// Acquires the journal lock, and reloads `board` under it.
    pub fn begin(board: &'b mut Board<'p>, on_append: AppendListener) -> Result<Self> {
        let mission_id = board.mission.meta.mission_id;
        let journal_lock = board.project.acquire_lock(LockName::Journal(mission_id))?;
        let started_at = Instant::now();
        // This precedes the reload, so that the board has every landing that is no longer in progress.
        let is_landing = FileLock::is_held(&board.project.repo.state_directory(), LockName::Landing(mission_id))?;
        board.reload_events()?;
        Ok(Self { board, on_append, started_at, appended_byte_count: 0, is_landing, _journal_lock: journal_lock })
    }

    /// Ends the transaction, and keeps the mission's approvals valid until the returned lock is dropped.
    ///
    /// Other events can be written meanwhile, also by the hooks that run when the target moves.
    pub fn begin_landing(self) -> Result<FileLock> {
        self.board.project.acquire_lock(LockName::Landing(self.board.mission.meta.mission_id))
    }

    /// Returns the lines of `batch`. Fails if it withdraws an approval that a merge is landing.
    pub(super) fn serialize_batch(&self, batch: &Batch) -> Result<String> {
        let mission = &self.board.mission;
        for event in batch.events().iter().filter(|_| self.is_landing) {
            if let Payload::Transition(transition) = &event.payload
                && transition.from == Some(Lane::Approved)
                && transition.to != Lane::Done
            {
                let message = format!("a merge is landing the approved packages of {}", mission.slug);
                let hint = Hint::new("When it has finished, see what landed", mission.command("status"));
                return Err(Error::new(ErrorCode::MergeInProgress, message, hint));
            }
        }
        batch.to_lines(mission)
    }

    /// The board.
    pub fn board(&self) -> &Board<'p> {
        self.board
    }

    /// Appends complete `lines` to the journal. On success they are on disk; on failure none of them is.
    ///
    /// The lines that only the target's log has are appended too, so that they survive a reset of the target.
    pub fn append_lines(&mut self, lines: &[u8]) -> Result<()> {
        if lines.is_empty() { Ok(()) } else { self.write_lines(lines) }
    }

    /// Like [`Self::append_lines`], for `lines` of a remote, some of which the journal may have.
    pub fn import_lines(&mut self, lines: &[u8]) -> Result<()> {
        let mut missing_lines = Vec::new();
        for line in log_format::split_lines(lines).filter(|line| !self.board.has_stored_line(line)) {
            missing_lines.extend_from_slice(line);
            missing_lines.push(b'\n');
        }
        if missing_lines.is_empty() && self.board.iter_unjournaled_lines().next().is_none() {
            return Ok(());
        }
        self.write_lines(&missing_lines)
    }

    fn write_lines(&mut self, lines: &[u8]) -> Result<()> {
        let board = &mut *self.board;
        let mut bytes = Vec::new();
        if board.has_unterminated_journal() {
            bytes.push(b'\n');
        }
        for line in board.iter_unjournaled_lines() {
            bytes.extend_from_slice(line);
            bytes.push(b'\n');
        }
        bytes.extend_from_slice(lines);
        board.check_journal_size(&bytes)?;
        if board.journal_length() == 0 && board.mission.plan_commit().is_some() {
            MissionCatalog::register_mission(board.project, &board.mission.slug, &board.mission.meta, None)?;
        }
        append_durably(&board.journal().path, board.journal_length() as u64, &bytes)?;
        self.appended_byte_count += bytes.len();
        board.apply_journal_lines(&bytes)?;
        (self.on_append)(board);
        Ok(())
    }

    /// Replaces the whole journal with `lines`, to remove damaged ones. The board must be reloaded afterwards.
    pub fn replace_journal(self, lines: &[u8]) -> Result<()> {
        fs::write_durably(&self.board.journal().path, lines)
    }
}

impl Drop for Transaction<'_, '_> {
    fn drop(&mut self) {
        log::debug!(
            "transaction on {}: appended {} bytes, {:.1?}",
            self.board.mission.slug,
            self.appended_byte_count,
            self.started_at.elapsed()
        );
    }
}

/// Writes `bytes` after the first `valid_length` bytes of the file, replacing any torn line, and flushes them.
fn append_durably(path: &Path, valid_length: u64, bytes: &[u8]) -> Result<()> {
    let mut file = fs::open_for_append(path)?;
    let result =
        truncate_file(&file, path, valid_length).and_then(|()| file.write_all(bytes)).and_then(|()| file.sync_data());
    if result.is_err() {
        // The write error is the one to report. If this fails too, readers skip the torn line.
        let _ = truncate_file(&file, path, valid_length);
    }
    result.with_path_context("write", path)
}

/// Windows cannot truncate through a handle that was opened for appending, so the file is opened again.
fn truncate_file(file: &File, path: &Path, length: u64) -> io::Result<()> {
    if file.metadata()?.len() > length {
        File::options().write(true).open(path)?.set_len(length)?;
    }
    Ok(())
}
