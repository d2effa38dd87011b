//! The reducer: a pure function from one package's events to its state.

use super::{
    CausalHistory, Discussion, Event, EventKind, Lane, PackageState,
    concurrency::{discard_late_approvals, resolve_concurrent_events},
};
use crate::util::EventId;

/// Reduces one package's `events`, whose ids must be distinct.
///
/// `has_landed` says whether a `done` or an undo that names a commit counts: whether the target contains that commit, or the
/// target's own log has the event.
pub fn reduce<'e>(events: impl IntoIterator<Item = &'e Event>, has_landed: impl Fn(&Event) -> bool) -> PackageState {
    let history = CausalHistory::new(events);
    let mut state = PackageState::default();
    let mut is_effective: Vec<_> =
        history.events.iter().map(|event| event.required_commit().is_none() || has_landed(event)).collect();
    discard_late_approvals(&history, &mut is_effective);
    let reverted_landings = list_reverted_landings(&history, &is_effective);
    for index in &reverted_landings {
        is_effective[*index] = false;
    }

    let applied_indexes = if history.is_linear() {
        history.indexes().filter(|index| is_effective[*index]).collect()
    } else {
        let losses = resolve_concurrent_events(&history, &mut is_effective);
        state.lost_claims = losses.claims;
        state.overridden = losses.overridden;
        select_applied_events(&history, &is_effective)
    };
    for index in applied_indexes {
        state.apply_event(history.events[index]);
    }

    state.discussion = Discussion::from_history(&history);
    if state.lane != Lane::Blocked {
        state.discussion.close_questions();
    }
    if state.lane != Lane::Done
        && let Some(index) = find_missing_landing(&history, &is_effective)
        && !reverted_landings.contains(&index)
    {
        state.missing_landing = history.events[index].landing_commit();
        state.is_landing_withdrawn = history.find_ancestors_of(|event| event.kind() == EventKind::Withdrawal)[index];
    }
    let heads = history.find_heads();
    state.is_forked = heads.len() > 1;
    state.parents = list_next_parents(&history, &heads);
    state
}

/// Lists the `done` events that record a landing again after an effective undo has reverted it.
///
/// A clone whose target has the landing but not the revert writes such an event.
fn list_reverted_landings(history: &CausalHistory<'_>, is_effective: &[bool]) -> Vec<usize> {
    let get_landing = |index: usize| history.events[index].landing_commit().filter(|_| is_effective[index]);
    let mut indexes = Vec::new();
    for undo in history.indexes().filter(|index| is_effective[*index] && history.events[*index].undo_commit().is_some())
    {
        let precedes_undo = history.parents.find_ancestors([undo]);
        let (earlier, others): (Vec<_>, Vec<_>) = history.indexes().partition(|index| precedes_undo[*index]);
        let reverted_commits: Vec<_> = earlier.into_iter().filter_map(get_landing).collect();
        let is_reverted = |index: &usize| get_landing(*index).is_some_and(|commit| reverted_commits.contains(&commit));
        indexes.extend(others.into_iter().filter(is_reverted));
    }
    indexes
}

/// Rule 4: among the `moves` that no other has seen, `canceled` wins, then `blocked`, then the earliest lane, then
/// the lowest id.
fn find_deciding_move(history: &CausalHistory<'_>, moves: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let is_superseded = history.parents.find_ancestors(moves.clone());
    moves.filter(|index| !is_superseded[*index]).min_by_key(|index| {
        let event = history.events[*index];
        let lane = event.lane();
        (lane != Some(Lane::Canceled), lane != Some(Lane::Blocked), lane, &event.id)
    })
}

/// Selects the events of a forked history to apply, in order.
///
/// The submission and the claim come from the deciding move outside `blocked` and `canceled`, so of the other
/// moves only its ancestors are applied. The move that decides the lane is applied last.
fn select_applied_events(history: &CausalHistory<'_>, is_effective: &[bool]) -> Vec<usize> {
    let get_lane = |index: usize| history.events[index].lane();
    let effective_indexes = history.indexes().filter(|index| is_effective[*index]);
    let moves = effective_indexes.clone().filter(|index| get_lane(*index).is_some());
    let lane_move = find_deciding_move(history, moves.clone());
    let work_move = find_deciding_move(history, moves.filter(|index| get_lane(*index) < Some(Lane::Blocked)));
    let precedes_work_move = history.parents.find_ancestors(work_move);
    let mut indexes: Vec<_> = effective_indexes
        .filter(|index| precedes_work_move[*index] || work_move == Some(*index) || get_lane(*index).is_none())
        .collect();
    sort_losing_moves_first(history, &mut indexes);
    if lane_move != work_move {
        indexes.extend(lane_move);
    }
    indexes
}

/// Sorts `indexes` so that at each join, the moves that had lost precede those that had decided the state.
///
/// Otherwise an event that joins two approvals would replace the submission that its writer saw with the other one.
fn sort_losing_moves_first(history: &CausalHistory<'_>, indexes: &mut [usize]) {
    let mut work_moves = indexes.to_vec();
    work_moves.retain(|index| history.events[*index].lane().is_some_and(|lane| lane < Lane::Blocked));
    for join in history.indexes().filter(|index| history.parents.0[*index].len() > 1) {
        let precedes_join = history.parents.find_ancestors([join]);
        let joined_moves = work_moves.iter().copied().filter(|index| precedes_join[*index]);
        let deciding_move = find_deciding_move(history, joined_moves.clone());
        let precedes_decision = history.parents.find_ancestors(deciding_move);
        let losing_moves: Vec<_> =
            joined_moves.filter(|index| Some(*index) != deciding_move && !precedes_decision[*index]).collect();
        let mut is_first = history.parents.find_ancestors(losing_moves.iter().copied());
        losing_moves.into_iter().for_each(|index| is_first[index] = true);
        indexes.sort_by_key(|index| !is_first[*index]);
    }
}

/// Finds the latest `done` whose commit the target lacks, and that no later event has superseded.
fn find_missing_landing(history: &CausalHistory<'_>, is_effective: &[bool]) -> Option<usize> {
    if !is_effective.contains(&false) {
        return None;
    }
    let precedes_move = history.find_ancestors_of(|event| event.lane().is_some());
    // Whoever reopened the package had its code, so the moves that follow do not contradict the landing.
    let precedes_reopening = history.find_ancestors_of(|event| event.source_lane() == Some(Lane::Done));
    let is_superseded = history.find_ancestors_of(|event| event.is_forced() || event.landing_commit().is_some());
    history.indexes().rev().find(|&index| {
        !is_effective[index]
            && history.events[index].landing_commit().is_some()
            && !is_superseded[index]
            && (precedes_reopening[index] || !precedes_move[index])
    })
}

/// Lists the `parents` of the package's next event. A `done` or an undo disappears from the log when the target is
/// reset, so its own parents are included.
fn list_next_parents(history: &CausalHistory<'_>, heads: &[usize]) -> Vec<EventId> {
    let done_heads = heads.iter().filter(|head| {
        let event = history.events[**head];
        event.lane() == Some(Lane::Done) || event.undo_commit().is_some()
    });
    let indexes = heads.iter().chain(done_heads.flat_map(|head| &history.parents.0[*head]));
    let mut parents: Vec<_> = indexes.map(|index| history.events[*index].id.clone()).collect();
    parents.sort();
    parents.dedup();
    parents
}
