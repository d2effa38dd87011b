//! `pool list` and `pool warm`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_all_boards;
use crate::{
    project::Project,
    store::Board,
    util::{Error, ErrorCode, Result, Slug, WpCode},
    worktree::{CleanupReport, SavedFiles, Slot, SlotPurpose, read_slots, warm_slots},
};

/// Each slot is a full checkout, so a mistyped count could fill the disk.
const MAX_WARM_COUNT: usize = 64;

/// Whether a slot is in use.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SlotState {
    /// It can be leased.
    Idle,
    /// It is in use.
    Leased,
}

/// A worktree of the pool.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SlotSummary {
    /// Its `KITTY_SLOT` number.
    pub index: usize,
    /// Its root.
    pub path: PathBuf,
    /// Who may lease it.
    pub purpose: SlotPurpose,
    /// Whether it is in use.
    pub state: SlotState,
    /// The mission that it is leased for.
    pub mission: Option<Slug>,
    /// The package that it is leased for.
    pub work_package: Option<WpCode>,
}

/// The result of `pool list`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PoolListResult {
    /// This clone's slots.
    pub slots: Vec<SlotSummary>,
}

/// The request of `pool warm`.
#[derive(Debug, Clone)]
pub struct PoolWarmRequest {
    /// The number of agent slots that are idle afterwards.
    pub count: usize,
}

/// The result of `pool warm`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PoolWarmResult {
    /// The slots that were created.
    pub created: Vec<PathBuf>,
    /// This clone's slots.
    pub slots: Vec<SlotSummary>,
    /// The files that `kitty.setup` wrote outside caches.
    pub saved: Vec<SavedFiles>,
}

/// Lists the slots of this clone.
pub fn list_pool(project: &Project) -> Result<PoolListResult> {
    let slots = read_slots(project)?;
    let mut boards = Vec::new();
    if slots.iter().any(|slot| slot.lease.is_some()) {
        // `doctor` reports a mission that cannot be read; here its slots only lack their labels.
        (boards, _) = open_all_boards(project, &mut Vec::new())?;
    }
    Ok(PoolListResult { slots: slots.into_iter().map(|slot| summarize_slot(slot, &boards)).collect() })
}

fn summarize_slot(slot: Slot, boards: &[Board<'_>]) -> SlotSummary {
    let board = slot.lease.and_then(|lease| lease.find_board(boards));
    let package = slot.lease.and_then(|lease| lease.find_package(boards));
    SlotSummary {
        index: slot.index,
        path: slot.path,
        purpose: slot.purpose,
        state: if slot.lease.is_some() { SlotState::Leased } else { SlotState::Idle },
        mission: board.map(|board| board.mission.slug.clone()),
        work_package: package.map(|package| package.code()),
    }
}

/// Creates idle agent slots at the current commit, and runs `kitty.setup` in each.
pub fn warm_pool(project: &Project, request: &PoolWarmRequest) -> Result<PoolWarmResult> {
    if request.count > MAX_WARM_COUNT {
        let message = format!("the count is {}, and the limit is {MAX_WARM_COUNT} slots", request.count);
        return Err(Error::new(ErrorCode::LimitExceeded, message, "Give the number of agents that work at once."));
    }
    let mut report = CleanupReport::default();
    let created = warm_slots(project, request.count, project.repo.require_head()?, &mut report)?;
    Ok(PoolWarmResult { created, slots: list_pool(project)?.slots, saved: report.saved })
}
