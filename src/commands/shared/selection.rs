//! Opening a session, and selecting the package that a command is about.

use std::{cmp::Reverse, collections::HashSet};

use super::notification::Notifier;
use crate::{
    context::Selector,
    events::{Actor, Lane},
    mission::MissionCatalog,
    project::Project,
    report::views,
    store::{Board, PackageView},
    transaction::{FetchPolicy, Session},
    util::{Diagnostic, Error, ErrorCode, PackageId, Result, Slug},
};

/// The part of a request that selects a package.
#[derive(Debug, Clone, Default)]
pub struct PackageRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// A label or an id. The default is the context's package, or the only one that fits the command.
    pub package: Option<String>,
}

/// Opens a session whose writes refresh the view files and run `kitty.notify`.
pub fn open_session<'p>(project: &'p Project, selector: &Selector, fetch_policy: FetchPolicy) -> Result<Session<'p>> {
    Session::open(project, selector, None, fetch_policy, views::refresh_views).map(add_notifier)
}

/// Like [`open_session`], for a caller that refreshes the view files itself, and may have a `loaded_board`.
pub fn open_session_without_views<'p>(
    project: &'p Project,
    selector: &Selector,
    loaded_board: Option<Board<'p>>,
    fetch_policy: FetchPolicy,
) -> Result<Session<'p>> {
    Session::open(project, selector, loaded_board, fetch_policy, |_| {}).map(add_notifier)
}

fn add_notifier(mut session: Session<'_>) -> Session<'_> {
    let project = session.project();
    // A supervised agent may be in a sandbox, so its supervisor notifies for it.
    if let Some(notifier) = Notifier::from_config(project).filter(|_| session.caller().role_limit.is_none()) {
        session.observer = Some(Box::new(notifier));
    }
    session
}

/// Opens the board of every mission. Also returns the missions that cannot be read, whose errors go to `problems`.
pub fn open_all_boards<'p>(
    project: &'p Project,
    problems: &mut Vec<Diagnostic>,
) -> Result<(Vec<Board<'p>>, HashSet<Slug>)> {
    let catalog = MissionCatalog::new(project);
    let mut boards = Vec::new();
    let mut unreadable_missions = HashSet::new();
    for slug in catalog.list_slugs()? {
        match Board::find(&catalog, &slug) {
            Ok(board) => boards.extend(board),
            Err(error) => {
                problems.push(error.into());
                unreadable_missions.insert(slug);
            }
        }
    }
    Ok((boards, unreadable_missions))
}

/// Fails if `text` is blank. `description`, such as "the reason", names it in the message.
pub fn require_text(text: &str, description: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::new(
            ErrorCode::ReasonRequired,
            format!("{description} cannot be empty"),
            "Give it in a few words.",
        ));
    }
    Ok(())
}

/// Selects a package as `CommandScope::select_package` does, and adds the caller's warnings about it to `session`.
pub fn select_package_with_warnings(
    session: &mut Session<'_>,
    name: Option<&str>,
    candidate_description: &str,
    is_candidate: impl Fn(PackageView<'_>) -> bool,
) -> Result<PackageId> {
    let package = session.scope.select_package(name, candidate_description, is_candidate)?;
    session.warnings.extend(session.scope.caller.list_warnings(package));
    Ok(package.id())
}

/// Selects a package that the caller may be implementing, and that satisfies `is_candidate`.
pub fn select_held_package(
    session: &mut Session<'_>,
    name: Option<&str>,
    is_candidate: impl Fn(PackageView<'_>) -> bool,
) -> Result<PackageId> {
    let caller = session.caller().clone();
    select_package_with_warnings(session, name, "is claimed or in_progress and fits this command", |package| {
        package.lane().is_work()
            && package.state.claim.as_ref().is_none_or(|claim| caller.may_be(&claim.actor))
            && is_candidate(package)
    })
}

/// Selects the package of a verdict: the named or bound one, one that the caller is reviewing, or the only candidate.
pub fn select_review_package(session: &mut Session<'_>, name: Option<&str>) -> Result<PackageId> {
    let actor = session.caller().actor.clone();
    let is_reviewed_by_caller = |package: PackageView<'_>| {
        package.lane() == Lane::InReview && package.state.reviews.iter().any(|(reviewer, _)| reviewer.matches(&actor))
    };
    let has_started_review = session.board().packages().any(is_reviewed_by_caller);
    select_package_with_warnings(session, name, "is for_review or in_review", |package| {
        if has_started_review { is_reviewed_by_caller(package) } else { package.lane().is_awaiting_verdict() }
    })
}

/// Finds the most urgent candidate: rework first, then the package with the longest chain of dependents.
pub fn find_most_urgent<'b>(
    board: &'b Board<'_>,
    is_candidate: impl Fn(PackageView<'b>) -> bool,
) -> Option<PackageView<'b>> {
    let chain_lengths = board.mission.plan.build_graph().compute_chain_lengths();
    let candidates = board.packages().filter(|package| is_candidate(*package));
    candidates.min_by_key(|package| (!package.state.needs_rework, Reverse(chain_lengths[package.index])))
}

/// Finds the most urgent package in `for_review` that `actor` may review: its own work, or else the work of others.
pub fn find_reviewable_package<'b>(board: &'b Board<'_>, actor: &Actor, is_own_work: bool) -> Option<PackageView<'b>> {
    if is_own_work && board.mission.settings.independent_review {
        return None;
    }
    find_most_urgent(board, |package| {
        package.lane() == Lane::ForReview && package.state.has_author(actor) == is_own_work
    })
}

/// Finds the package in `in_review` whose latest reviewer is `actor`.
pub fn find_started_review<'b>(board: &'b Board<'_>, actor: &Actor) -> Option<PackageView<'b>> {
    board.packages().find(|package| {
        package.lane() == Lane::InReview
            && package.state.reviews.last().is_some_and(|(reviewer, _)| reviewer.matches(actor))
    })
}
