//! The causal order of one package's events.

use std::collections::HashMap;

use super::Event;
use crate::mission::Graph;

/// Events in topological order.
pub struct CausalHistory<'e> {
    /// Each event follows its parents.
    pub events: Vec<&'e Event>,
    /// The parents of each event, as indexes into `events`.
    pub(super) parents: Graph,
}

impl<'e> CausalHistory<'e> {
    /// Orders `events`, whose ids must be distinct. The result does not depend on their input order.
    ///
    /// Moves without `parents` form a chain by timestamp, then id. Other events without `parents` are dropped.
    pub fn new(events: impl IntoIterator<Item = &'e Event>) -> Self {
        let mut events: Vec<_> =
            events.into_iter().filter(|event| event.parents.is_some() || event.lane().is_some()).collect();
        events.sort_by_key(|event| match event.parents {
            None => (false, event.at, &event.id),
            Some(_) => (true, None, &event.id),
        });
        let index_by_id: HashMap<_, _> = events.iter().enumerate().map(|(index, event)| (&event.id, index)).collect();
        let parent_indexes = events.iter().enumerate().map(|(index, event)| match &event.parents {
            Some(parents) => parents.iter().filter_map(|parent| index_by_id.get(parent).copied()).collect(),
            None => index.checked_sub(1).into_iter().collect(),
        });
        let unsorted_graph = Graph(parent_indexes.collect());
        let order = unsorted_graph.topological_order();
        let mut ranks = vec![0; order.len()];
        for (rank, index) in order.iter().enumerate() {
            ranks[*index] = rank;
        }
        // Forged parents can form a cycle. Its forward edges are dropped.
        let sorted_parents = order.iter().map(|index| {
            unsorted_graph.0[*index].iter().map(|parent| ranks[*parent]).filter(|rank| *rank < ranks[*index]).collect()
        });
        Self { parents: Graph(sorted_parents.collect()), events: order.iter().map(|index| events[*index]).collect() }
    }

    /// Returns the indexes of the events that are no other event's parent.
    pub fn find_heads(&self) -> Vec<usize> {
        let mut has_child = vec![false; self.events.len()];
        for parent in self.parents.0.iter().flatten() {
            has_child[*parent] = true;
        }
        self.indexes().filter(|index| !has_child[*index]).collect()
    }

    pub(super) fn indexes(&self) -> std::ops::Range<usize> {
        0..self.events.len()
    }

    /// Whether no two events are concurrent.
    pub(super) fn is_linear(&self) -> bool {
        self.indexes().skip(1).all(|index| self.parents.0[index].contains(&(index - 1)))
    }

    /// For each event, whether it is an ancestor of an event that satisfies `predicate`.
    pub(super) fn find_ancestors_of(&self, predicate: impl Fn(&Event) -> bool) -> Vec<bool> {
        self.parents.find_ancestors(self.indexes().filter(|index| predicate(self.events[*index])))
    }
}
