//! `sync`: exchanging every mission's events with a remote.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    context::{Caller, Context, Selector},
    events::{Actor, Payload},
    mission::MissionCatalog,
    project::Project,
    remote::{PublicationScope, Remote, RemoteEventRef},
    report::views,
    store::Board,
    transaction::{Batch, SharedWriteOutcome, SharedWriter},
    util::{Diagnostic, Result, Slug},
    worktree::find_newer_published_commit,
};

/// The request of `sync`.
#[derive(Debug, Clone, Default)]
pub struct SyncRequest {
    /// The actor.
    pub selector: Selector,
    /// The remote. The default is `kitty.remote`, then `origin`, then the only remote.
    pub remote: Option<String>,
}

/// The result of `sync`.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct SyncResult {
    /// The remote's name.
    pub remote: String,
    /// The number of events fetched.
    pub received: usize,
    /// The number of events pushed.
    pub sent: usize,
    /// The finished missions whose refs were deleted from the remote.
    pub pruned: Vec<Slug>,
    /// The problems that need a person.
    pub problems: Vec<Diagnostic>,
}

/// Fetches and pushes events, and publishes the unfinished commits of the packages that this clone holds.
pub fn sync_missions(project: &Project, request: &SyncRequest) -> Result<SyncResult> {
    let actor = request.selector.resolve_actor(project, None);
    let mut remote = Remote::new(project, request.remote.as_deref())?;
    let mut result = SyncResult { remote: remote.name.clone(), ..SyncResult::default() };
    let mut first_error = None;
    for_each_fetched_board(project, &mut remote, |remote, board| {
        // A mission that cannot be pushed does not hold back the others.
        if let Err(error) = sync_mission(remote, board, &actor, &mut result) {
            first_error.get_or_insert(error);
        }
        Ok(())
    })?;
    result.problems.dedup();
    first_error.map_or(Ok(result), Err)
}

/// Imports every mission's events, and pushes nothing. Returns the problems that `sync` would.
pub fn fetch_missions(project: &Project) -> Result<Vec<Diagnostic>> {
    let mut problems = Vec::new();
    for_each_fetched_board(project, &mut Remote::new(project, None)?, |remote, board| {
        let mut writer = SharedWriter::new(remote, board, views::refresh_views);
        if let Some(fetch_error) = writer.import_remote_events(board)? {
            return Err(fetch_error);
        }
        problems.extend(list_problems(board, writer.event_ref)?);
        Ok(())
    })?;
    problems.dedup();
    Ok(problems)
}

/// In shared mode, fetches every mission. A failure is ignored, because the write that follows reports it.
pub(super) fn fetch_shared_missions(project: &Project, selector: &Selector) -> Result<()> {
    if !selector.is_offline
        && Remote::find_shared(project)?.is_some()
        && let Err(error) = fetch_missions(project)
    {
        log::debug!("fetch of all missions: {error}");
    }
    Ok(())
}

/// Fetches, and calls `visit` for each mission whose events may differ from the remote's.
fn for_each_fetched_board<'p>(
    project: &'p Project,
    remote: &mut Remote<'p>,
    mut visit: impl FnMut(&mut Remote<'p>, &mut Board<'p>) -> Result<()>,
) -> Result<()> {
    remote.fetch_all_missions()?;
    let catalog = MissionCatalog::new(project);
    for slug in catalog.list_slugs()? {
        // `status` reports a mission that cannot be read.
        if let Ok(Some(mission)) = catalog.find_mission(&slug, None)
            && remote.needs_sync(&mission)?
            && let Ok(Some(mut board)) = Board::find(&catalog, &slug)
        {
            visit(remote, &mut board)?;
        }
    }
    Ok(())
}

fn sync_mission(remote: &mut Remote<'_>, board: &mut Board<'_>, actor: &Actor, result: &mut SyncResult) -> Result<()> {
    let mut writer = SharedWriter::new(remote, board, views::refresh_views);
    let outcome = writer.write_events(board, actor, PublicationScope::AllCommits, record_local_changes)?;
    if let SharedWriteOutcome::Unavailable(error) = outcome {
        return Err(error);
    }
    let mut event_ref = writer.event_ref;
    if event_ref.prune_if_finished(remote, board)? {
        result.pruned.push(board.mission.slug.clone());
    }
    result.received += event_ref.received_count;
    result.sent += event_ref.sent_count;
    result.problems.extend(list_problems(board, event_ref)?);
    Ok(())
}

fn list_problems(board: &Board<'_>, event_ref: RemoteEventRef) -> Result<Vec<Diagnostic>> {
    let mut problems = Vec::new();
    for package in board.unfinished_packages() {
        for token in package.state.lost_claims.iter().filter_map(|claim| claim.id.to_token()) {
            if let Some(context) = Context::find_by_token(board.project, token)? {
                problems.extend(Caller::from(context).check_token_revoked(package));
            }
        }
    }
    problems.extend(event_ref.problems);
    for package in board.packages() {
        problems.extend(package.check_unpulled_landing()?);
    }
    Ok(problems)
}

/// Records the landings that were reset in this clone, and the new commits of the packages that it holds.
fn record_local_changes(board: &Board<'_>, batch: &mut Batch) -> Result<()> {
    let repo = &board.project.repo;
    for package in board.unfinished_packages() {
        let state = package.state;
        if let Some(landing) = state.missing_landing
            && !state.is_landing_withdrawn
            && package.check_unpulled_landing()?.is_none()
            && repo.reflog_contains_commit(&board.mission.target, landing)? == Some(true)
        {
            batch.add_annotation(package, Payload::Withdrawal, None);
        }
        if state.lane.is_work()
            && let Some(holder) = Context::find_for_holder(package)?
            && let Some(tip) = repo.find_branch_tip(&package.get_branch()?)?
            && state.published_commit != Some(tip)
            && state.base.as_ref().is_none_or(|base| base.commit != tip)
            && find_newer_published_commit(package, tip)?.is_none()
        {
            batch.add_progress(package, &holder, tip);
        }
    }
    Ok(())
}
