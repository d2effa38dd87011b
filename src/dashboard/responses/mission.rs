//! One mission's board.

use std::collections::BTreeSet;

use serde::Serialize;

use super::MissionDocuments;
use crate::{
    commands::{NextResult, get_next_step_in_scope},
    context::CommandScope,
    report::BoardReport,
    store::Board,
    util::Result,
};

#[derive(Serialize)]
pub struct MissionResponse {
    #[serde(flatten)]
    report: BoardReport,
    pub documents: BTreeSet<String>,
    next: NextResult,
}

pub fn get_mission(board: Board<'_>) -> Result<MissionResponse> {
    Ok(MissionResponse {
        report: BoardReport::new(&board)?,
        documents: MissionDocuments::new(board.project, &board.mission).list_names()?,
        next: get_next_step_in_scope(&CommandScope::for_git_user(board))?,
    })
}
