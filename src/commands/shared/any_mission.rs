//! `--any-mission`: choosing among all unfinished missions, by priority and then by age.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::{
    context::{CommandScope, Selector},
    project::Project,
    store::{Board, CachedValue, map_all_boards},
    util::{Error, ErrorCode, Hint, KittyCommand, Result, Slug, time::Timestamp},
};

/// What orders a mission among the others.
#[derive(Serialize, Deserialize)]
struct MissionRank {
    slug: Slug,
    is_finished: bool,
    priority: i32,
    created_at: Option<Timestamp>,
}

impl CachedValue for MissionRank {
    const CACHE_NAME: &str = "ranks";

    fn from_board(board: &Board<'_>) -> Result<Self> {
        let meta = &board.mission.meta;
        Ok(Self {
            slug: board.mission.slug.clone(),
            is_finished: board.is_finished(),
            priority: meta.priority.unwrap_or(0),
            created_at: meta.created_at,
        })
    }

    fn is_volatile(_: &Board<'_>) -> bool {
        false
    }
}

/// Lists the readable, unfinished missions: the highest priority first, and then the oldest.
pub fn list_unfinished_missions(project: &Project) -> Result<Vec<Slug>> {
    let mut ranks = map_all_boards::<MissionRank>(project)?.values;
    ranks.retain(|rank| !rank.is_finished);
    ranks.sort_by_key(|rank| (Reverse(rank.priority), rank.created_at));
    Ok(ranks.into_iter().map(|rank| rank.slug).collect())
}

/// Resolves `selector` in each of [`list_unfinished_missions`]. The actor is the same in all of them.
pub fn resolve_unfinished_missions<'p>(
    project: &'p Project,
    selector: &Selector,
) -> Result<Vec<(Selector, CommandScope<'p>)>> {
    let context = selector.find_context(project)?;
    let actor =
        (context.is_some() || selector.actor.is_some()).then(|| selector.resolve_actor(project, context.as_ref()));
    let mut scopes = Vec::new();
    for slug in list_unfinished_missions(project)? {
        let selector = Selector { mission: Some(slug.to_string()), actor: actor.clone(), ..selector.clone() };
        let scope = CommandScope::resolve(project, &selector)?;
        scopes.push((selector, scope));
    }
    Ok(scopes)
}

/// If `selector` leaves the mission ambiguous and only one mission satisfies `predicate`, adds that mission to it.
pub fn narrow_selector(
    project: &Project,
    selector: &Selector,
    predicate: impl Fn(&Board<'_>) -> bool,
) -> Result<Selector> {
    let is_ambiguous = |error: Error| error.code() == ErrorCode::AmbiguousMission;
    if selector.mission.is_some() || !CommandScope::resolve(project, selector).is_err_and(is_ambiguous) {
        return Ok(selector.clone());
    }
    let mut slugs = Vec::new();
    for slug in list_unfinished_missions(project)? {
        if predicate(&Board::open(project, &slug)?) {
            slugs.push(slug.to_string());
        }
    }
    Ok(Selector { mission: if slugs.len() == 1 { slugs.pop() } else { None }, ..selector.clone() })
}

/// Runs `command` in the first mission that satisfies the first of `predicates`, or else the second, and so on.
///
/// If another actor was faster, the next mission is tried. `failure_message` is the error's if none is left.
pub fn run_in_first_mission<T>(
    scopes: &[(Selector, CommandScope<'_>)],
    predicates: &[fn(&CommandScope<'_>) -> bool],
    failure_message: &str,
    mut command: impl FnMut(Selector) -> Result<T>,
) -> Result<T> {
    for predicate in predicates {
        for (selector, _) in scopes.iter().filter(|(_, scope)| predicate(scope)) {
            match command(selector.clone()) {
                Err(error) if error.code() == ErrorCode::NothingReady => {}
                result => return result,
            }
        }
    }
    let hint = Hint::new("See the next step", KittyCommand::new("next").flag("any-mission"));
    Err(Error::new(ErrorCode::NothingReady, failure_message, hint))
}
