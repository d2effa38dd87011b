//! The rules that discard concurrent events, numbered as in `docs/events.md`. Every copy of a log gives the same result.

use std::collections::{BTreeMap, HashSet};

use super::{CausalHistory, EventKind, Feedback, Lane, state::Claim};
use crate::{mission::Graph, util::ClaimId};

/// The events that lost to a concurrent event, and that their authors should know about.
#[derive(Default)]
pub(super) struct ConcurrencyLosses {
    /// The claims that lost to a concurrent claim.
    pub claims: Vec<Claim>,
    /// The rejections and cancellations that lost to a landing.
    pub overridden: Vec<(Lane, Feedback)>,
}

/// Among events without `parents`, an unforced approval from a review lane that directly follows a rejection
/// cannot have seen the rejection, and is discarded.
pub(super) fn discard_late_approvals(history: &CausalHistory<'_>, is_effective: &mut [bool]) {
    let mut follows_rejection = false;
    for (index, event) in history.events.iter().enumerate().take_while(|(_, event)| event.parents.is_none()) {
        let is_approval =
            event.lane().is_some_and(Lane::is_approved_or_done) && event.source_lane().is_some_and(Lane::is_review);
        if follows_rejection && is_approval && !event.is_forced() {
            is_effective[index] = false;
        } else {
            follows_rejection = event.is_rejection();
        }
    }
}

/// Applies rules 1 to 3: clears `is_effective` for each event that loses to a concurrent one.
pub(super) fn resolve_concurrent_events(history: &CausalHistory<'_>, is_effective: &mut [bool]) -> ConcurrencyLosses {
    let claims = assign_claims(history);
    let mut resolver = ConcurrencyResolver {
        history,
        children: history.parents.reversed(),
        is_landing: history
            .indexes()
            .map(|index| is_effective[index] && history.events[index].landing_commit().is_some())
            .collect(),
        first_event_by_claim: claims
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, claim)| Some((claim.as_ref()?, index)))
            .collect(),
        claims: &claims,
        is_effective,
    };
    let overridden = resolver.discard_moves_concurrent_with_landings();
    resolver.discard_approvals_concurrent_with_rejections();
    ConcurrencyLosses { claims: resolver.discard_losing_claims(), overridden }
}

/// Each slice is indexed like the events of `history`.
struct ConcurrencyResolver<'a> {
    history: &'a CausalHistory<'a>,
    children: Graph,
    /// Whether the event is a `done` whose commit is in the target.
    is_landing: Vec<bool>,
    /// The claim that each event is made under.
    claims: &'a [Option<ClaimId>],
    first_event_by_claim: BTreeMap<&'a ClaimId, usize>,
    is_effective: &'a mut [bool],
}

impl ConcurrencyResolver<'_> {
    fn list_concurrent_events(&self, index: usize) -> Vec<usize> {
        let is_concurrent = self.history.parents.find_concurrent_nodes(&self.children, index);
        self.history.indexes().filter(|other| is_concurrent[*other]).collect()
    }

    /// For each event, whether it is an ancestor of one of the landings among `indexes`.
    fn find_ancestors_of_landings(&self, indexes: impl Iterator<Item = usize>) -> Vec<bool> {
        self.history.parents.find_ancestors(indexes.filter(|index| self.is_landing[*index]))
    }

    /// Rule 1. Returns the rejections and cancellations among the discarded moves, until an event follows the landing.
    fn discard_moves_concurrent_with_landings(&mut self) -> Vec<(Lane, Feedback)> {
        let mut overridden = Vec::new();
        // Of two concurrent landings, each must keep its submission and its approval.
        let precedes_landing = self.find_ancestors_of_landings(self.history.indexes());
        for landing in self.history.indexes().filter(|index| self.is_landing[*index]) {
            let is_acknowledged = !self.children.0[landing].is_empty();
            for index in self.list_concurrent_events(landing) {
                let event = self.history.events[index];
                let Some(lane) = event.lane() else { continue };
                if self.is_landing[index] || precedes_landing[index] || !self.is_effective[index] {
                    continue;
                }
                self.is_effective[index] = false;
                if !is_acknowledged && (lane == Lane::Canceled || event.is_rejection()) {
                    overridden.push((lane, Feedback::from(event)));
                }
            }
        }
        overridden
    }

    /// Rule 2. It does not apply to an approval of the work of a concurrent claim.
    fn discard_approvals_concurrent_with_rejections(&mut self) {
        let events = &self.history.events;
        let rejections: Vec<_> =
            self.history.indexes().filter(|index| self.is_effective[*index] && events[*index].is_rejection()).collect();
        for rejection in rejections {
            for index in self.list_concurrent_events(rejection) {
                let is_approval = events[index].lane().is_some_and(Lane::is_approved_or_done);
                if is_approval && !self.is_landing[index] && !self.have_concurrent_claims(rejection, index) {
                    self.is_effective[index] = false;
                }
            }
        }
    }

    fn have_concurrent_claims(&self, first_index: usize, second_index: usize) -> bool {
        let (Some(first_claim), Some(second_claim)) = (&self.claims[first_index], &self.claims[second_index]) else {
            return false;
        };
        first_claim != second_claim
            && self
                .list_concurrent_events(self.first_event_by_claim[first_claim])
                .contains(&self.first_event_by_claim[second_claim])
    }

    fn list_events_under(&self, claim: &ClaimId) -> Vec<usize> {
        self.history.indexes().filter(|index| self.claims[*index].as_ref() == Some(claim)).collect()
    }

    /// Rule 3. Returns the claims that lost.
    fn discard_losing_claims(&mut self) -> Vec<Claim> {
        let events = &self.history.events;
        let mut ranked_claims: Vec<_> =
            self.first_event_by_claim.iter().map(|(claim, index)| (*claim, *index)).collect();
        ranked_claims.sort_by_cached_key(|(claim, first_index)| {
            let mut indexes = self.list_events_under(claim);
            indexes.retain(|index| self.is_effective[*index]);
            let has_landed = indexes.iter().any(|index| self.is_landing[*index]);
            let is_approved = indexes.iter().any(|index| events[*index].lane() == Some(Lane::Approved));
            (!has_landed, !is_approved, !events[*first_index].is_accepted(), *claim)
        });
        let mut concurrent_with_winner = HashSet::new();
        let mut losing_claims = Vec::new();
        for (claim, first_index) in ranked_claims {
            if !concurrent_with_winner.contains(&first_index) {
                concurrent_with_winner.extend(self.list_concurrent_events(first_index));
                continue;
            }
            losing_claims.push(Claim::new(claim.clone(), events[first_index]));
            let indexes = self.list_events_under(claim);
            let precedes_own_landing = self.find_ancestors_of_landings(indexes.iter().copied());
            for index in indexes {
                if !self.is_landing[index] && !precedes_own_landing[index] && events[index].kind() != EventKind::Note {
                    self.is_effective[index] = false;
                }
            }
        }
        losing_claims
    }
}

/// Returns the claim that each event is made under. A move that names none inherits the claim of its parents.
fn assign_claims(history: &CausalHistory<'_>) -> Vec<Option<ClaimId>> {
    let mut event_claims = Vec::new();
    // The claim that holds the package after each event.
    let mut active_claims: Vec<Option<ClaimId>> = Vec::new();
    for (event, parents) in history.events.iter().zip(&history.parents.0) {
        let first_parent_claim = parents.first().and_then(|parent| active_claims[*parent].clone());
        let is_unanimous = parents.iter().all(|parent| active_claims[*parent] == first_parent_claim);
        let inherited_claim = if is_unanimous { first_parent_claim } else { None };
        let event_claim = match event.lane() {
            Some(Lane::Canceled) => None,
            _ if event.claim.is_some() => event.claim.clone(),
            Some(Lane::Claimed) => Some(ClaimId::from(&event.id)),
            Some(Lane::Blocked) | None => None,
            Some(_) => inherited_claim.clone(),
        };
        active_claims.push(match event.lane() {
            Some(Lane::Planned | Lane::Canceled) => None,
            _ => event_claim.clone().or(inherited_claim),
        });
        event_claims.push(event_claim);
    }
    event_claims
}
