//! The boards that finished steps have loaded. The next step applies only the events that were written since.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{
    project::Project,
    store::{Board, DetachedBoard},
    util::{MissionId, Result},
};

/// Boards that no step is using.
pub struct BoardPool {
    /// The most recently used board is last.
    boards: Mutex<Vec<(MissionId, DetachedBoard)>>,
    capacity: usize,
}

impl BoardPool {
    pub fn new(capacity: usize) -> Self {
        Self { boards: Mutex::default(), capacity }
    }

    fn lock_boards(&self) -> MutexGuard<'_, Vec<(MissionId, DetachedBoard)>> {
        self.boards.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes a board of `mission_id`, if there is one, and brings it up to date.
    pub fn take_board<'p>(&self, project: &'p Project, mission_id: MissionId) -> Result<Option<Board<'p>>> {
        let mut boards = self.lock_boards();
        let Some(index) = boards.iter().rposition(|(id, _)| *id == mission_id) else { return Ok(None) };
        let (_, board) = boards.remove(index);
        drop(boards);
        board.attach(project).map(Some)
    }

    /// Adds `board`, unless it was not read from the local target: a reload would not notice a change of its source.
    pub fn return_board(&self, board: Board<'_>) {
        if board.require_local_target().is_err() {
            return;
        }
        let entry = (board.mission.meta.mission_id, board.detach());
        let mut boards = self.lock_boards();
        if boards.len() == self.capacity {
            boards.remove(0);
        }
        boards.push(entry);
    }

    /// Frees every board.
    pub fn clear(&self) {
        self.lock_boards().clear();
    }
}
