//! The reports of all missions.

use schemars::JsonSchema;
use serde::Serialize;

use super::BoardReport;
use crate::{
    project::Project,
    store::{Board, CachedValue, MappedBoards, map_all_boards},
    util::{Diagnostic, Result},
};

/// The reports of all missions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Overview {
    /// One report for each mission, sorted by slug.
    pub missions: Vec<BoardReport>,
    /// The errors of the missions that cannot be read.
    pub problems: Vec<Diagnostic>,
}

impl Overview {
    /// Reads every mission. An unreadable one does not hide the others.
    pub fn read_all(project: &Project) -> Result<Self> {
        let MappedBoards { values, errors } = map_all_boards(project)?;
        Ok(Self { missions: values, problems: errors })
    }
}

impl CachedValue for BoardReport {
    const CACHE_NAME: &str = "boards";

    fn from_board(board: &Board<'_>) -> Result<Self> {
        Self::new(board)
    }

    /// A claim becomes stale with time, and a submission can conflict with any commit of the target.
    fn is_volatile(board: &Board<'_>) -> bool {
        board.packages().any(|package| package.lane().is_work() || package.current_submission().is_some())
    }
}
