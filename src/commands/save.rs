//! `save`: committing the board's events to the tracked log.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_session;
use crate::{
    context::Selector,
    events::log_format,
    git::{Branch, Oid},
    mission::{LOG_FILE, META_FILE},
    project::{CommitMessage, FileSource, Project},
    store::Board,
    transaction::FetchPolicy,
    util::{EventId, FileLock, KittyCommand, LockName, Result, text},
};

/// The request of `save`.
#[derive(Debug, Clone, Default)]
pub struct SaveRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The commit message, instead of the default.
    pub message: Option<String>,
}

/// The result of `save`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SaveResult {
    /// The new commit; null if the log had every event.
    pub commit: Option<Oid>,
    /// The branch that has the log.
    pub branch: Branch,
    /// The events that were added.
    pub event_ids: Vec<EventId>,
    /// The next command.
    #[serde(skip)]
    pub next: KittyCommand,
}

/// Commits the log and nothing else, if it lacks any event.
pub fn save_events(project: &Project, request: &SaveRequest) -> Result<SaveResult> {
    let mut session = open_session(project, &request.selector, FetchPolicy::Cached)?;
    let next = session.board().mission.command("next");
    let _commit_lock = match FileLock::try_acquire(&project.repo.state_directory(), LockName::Commit)? {
        Some(lock) => lock,
        None => {
            // The hooks of a merge or of another `save` run under the lock, and usually find nothing to commit.
            let LogUpdate { branch, event_ids, .. } = build_log_update(session.board())?;
            if event_ids.is_empty() {
                return Ok(SaveResult { commit: None, branch, event_ids, next });
            }
            project.acquire_lock(LockName::Commit)?
        }
    };
    session.reload_board()?;
    let mission = &session.board().mission;
    let LogUpdate { branch, tip, bytes, event_ids } = build_log_update(session.board())?;
    let mut commit = None;
    if !event_ids.is_empty() {
        let summary = format!("record {}", text::format_count(event_ids.len(), "event"));
        let message =
            CommitMessage { custom_text: request.message.clone(), ..CommitMessage::new(&mission.slug, summary) };
        let message = message.render(&project.repo, &mission.settings)?;
        let files = [(mission.file_path(LOG_FILE), bytes)];
        commit = Some(project.repo.commit_files_on_branch(&branch, tip, &files, &message)?);
    }
    Ok(SaveResult { commit, branch, event_ids, next })
}

/// The log that `save` commits on `branch`, which is at `tip`.
struct LogUpdate {
    branch: Branch,
    tip: Oid,
    bytes: Vec<u8>,
    /// The events that the log at `tip` lacks.
    event_ids: Vec<EventId>,
}

fn build_log_update(board: &Board<'_>) -> Result<LogUpdate> {
    let (branch, tip) = select_branch(board)?;
    let path = board.mission.file_path(LOG_FILE);
    // The working file is about to be replaced, so the lines that only it has are kept, damaged ones too.
    let working_log = match board.project.repo.find_branch_checkout(&branch)? {
        Some(checkout) => FileSource::Directory(checkout.root).read_bytes(&path)?.unwrap_or_default(),
        None => Vec::new(),
    };
    let log = board.build_updated_log(tip, &log_format::decode_log(&working_log))?;
    Ok(LogUpdate { branch, tip, bytes: log.bytes, event_ids: log.added_event_ids })
}

/// Selects the current branch if it has the mission and is no package's branch; otherwise the target.
fn select_branch(board: &Board<'_>) -> Result<(Branch, Oid)> {
    let repo = &board.project.repo;
    let belongs_to_package = |branch: &Branch| {
        branch.is_package_branch() || board.packages().any(|package| package.state.branch.as_ref() == Some(branch))
    };
    let current_branch = repo.find_head_branch()?.filter(|branch| !belongs_to_package(branch));
    for branch in current_branch.into_iter().chain([board.mission.target.clone()]) {
        if let Some(tip) = repo.find_branch_tip(&branch)?
            && repo.find_entry(repo.read_tree_id(tip)?, &board.mission.file_path(META_FILE))?.is_some()
        {
            return Ok((branch, tip));
        }
    }
    board.mission.require_plan_commit()?;
    Err(board.build_missing_target_error())
}
