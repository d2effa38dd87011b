//! `gc`: deleting the local state that nothing needs any more.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_all_boards;
use crate::{
    check::list_expired_check_files,
    context::require_unsupervised_environment,
    doctor::{list_bound_tokens, list_dead_contexts, list_unneeded_pins},
    merge::list_expired_merge_logs,
    project::Project,
    store::RunDirectory,
    util::{
        Diagnostic, Result, fs,
        time::{SignedDuration, Timestamp},
    },
    worktree::{
        CleanupReport, KeptItem, SavedFiles, delete_idle_slots, delete_saved_files, list_expired_saved_files,
        list_idle_slots,
    },
};

const RETENTION_PERIOD: SignedDuration = SignedDuration::from_hours(30 * 24);

/// The request of `gc`.
#[derive(Debug, Clone, Default)]
pub struct GcRequest {
    /// Whether to only report what would be deleted.
    pub is_dry_run: bool,
    /// Whether to delete saved files, idle slots and logs of any age.
    pub ignores_age: bool,
}

/// The result of `gc`. After `--dry-run`, it lists what would be deleted.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct GcResult {
    /// Whether nothing was deleted.
    pub dry_run: bool,
    /// The directories of saved files that were deleted.
    pub deleted_saved: Vec<PathBuf>,
    /// The idle slots that were deleted.
    pub deleted_slots: Vec<PathBuf>,
    /// The logs of earlier merges and checks that were deleted.
    pub deleted_logs: Vec<PathBuf>,
    /// The number of dead contexts that were deleted.
    pub context_count: usize,
    /// The number of pins that were deleted.
    pub pin_count: usize,
    /// The idle slots that were kept because they have been edited.
    pub kept: Vec<KeptItem>,
    /// The files of deleted slots that were saved. A later `gc` deletes them.
    pub saved: Vec<SavedFiles>,
    /// The missions that could not be read. Their contexts and every pin are kept.
    pub warnings: Vec<Diagnostic>,
}

/// Deletes expired saved files, idle slots and merge logs, dead contexts, and the pins of superseded commits.
pub fn collect_garbage(project: &Project, request: &GcRequest) -> Result<GcResult> {
    require_unsupervised_environment("delete saved files")?;
    let cutoff = if request.ignores_age { Timestamp::now() } else { Timestamp::now() - RETENTION_PERIOD };
    let mut result = GcResult { dry_run: request.is_dry_run, ..GcResult::default() };
    let (boards, unreadable_missions) = open_all_boards(project, &mut result.warnings)?;
    let bound_tokens = list_bound_tokens(project)?;
    let context_paths =
        list_dead_contexts(project, &boards, &unreadable_missions, &bound_tokens, &mut result.warnings)?;
    let pin_deletions = if unreadable_missions.is_empty() { list_unneeded_pins(project, &boards)? } else { Vec::new() };
    result.context_count = context_paths.len();
    result.pin_count = pin_deletions.len();
    result.deleted_saved = list_expired_saved_files(project, cutoff)?;
    result.deleted_logs = list_expired_merge_logs(&boards, cutoff);
    result.deleted_logs.extend(list_expired_check_files(project, cutoff)?);
    for board in &boards {
        result
            .deleted_logs
            .extend(RunDirectory::new(project, board.mission.meta.mission_id).list_expired_files(cutoff)?);
    }
    if request.is_dry_run {
        result.deleted_slots = list_idle_slots(project, cutoff)?.into_iter().map(|slot| slot.path).collect();
        return Ok(result);
    }
    for directory in &result.deleted_saved {
        delete_saved_files(project, directory)?;
    }
    for path in context_paths.iter().chain(&result.deleted_logs) {
        fs::remove_file(path)?;
    }
    project.repo.update_refs("git kitty gc", &pin_deletions)?;
    let mut report = CleanupReport::default();
    delete_idle_slots(project, cutoff, &mut report)?;
    Ok(GcResult { deleted_slots: report.removed, kept: report.kept, saved: report.saved, ..result })
}
