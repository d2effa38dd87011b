//! Directed graphs over `0..n`, for dependencies and for events. Every algorithm is iterative.

use std::{cmp::Reverse, collections::BinaryHeap};

/// An adjacency list with the direct predecessors of each node.
#[derive(Debug, Clone, Default)]
pub struct Graph(pub Vec<Vec<usize>>);

impl Graph {
    /// Returns the graph with every edge reversed.
    pub fn reversed(&self) -> Self {
        let mut successors = vec![Vec::new(); self.0.len()];
        for (node, predecessors) in self.0.iter().enumerate() {
            for &predecessor in predecessors {
                successors[predecessor].push(node);
            }
        }
        Self(successors)
    }

    /// Sorts the nodes topologically, with ties in index order. A cycle is broken at its lowest index.
    pub fn topological_order(&self) -> Vec<usize> {
        let node_count = self.0.len();
        if self.0.iter().enumerate().all(|(node, predecessors)| predecessors.iter().all(|other| *other < node)) {
            return (0..node_count).collect();
        }
        let successors = self.reversed();
        let mut in_degrees: Vec<_> = self.0.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> = (0..node_count).filter(|node| in_degrees[*node] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        let mut visited = vec![false; node_count];
        let mut fallback_nodes = 0..node_count;
        while let Some(node) = ready.pop().map(|node| node.0).or_else(|| fallback_nodes.find(|node| !visited[*node])) {
            visited[node] = true;
            order.push(node);
            for &successor in &successors.0[node] {
                in_degrees[successor] -= 1;
                if in_degrees[successor] == 0 && !visited[successor] {
                    ready.push(Reverse(successor));
                }
            }
        }
        order
    }

    /// Finds a cycle, as a path whose first and last node are equal.
    pub fn find_cycle(&self) -> Option<Vec<usize>> {
        // A node is acyclic if all its predecessors are. Following the other nodes must revisit one of them.
        let mut is_acyclic = vec![false; self.0.len()];
        for node in self.topological_order() {
            is_acyclic[node] = self.0[node].iter().all(|predecessor| is_acyclic[*predecessor]);
        }
        let mut path = Vec::new();
        let mut index_in_path = vec![None; self.0.len()];
        let mut node = is_acyclic.iter().position(|is_acyclic| !is_acyclic)?;
        while index_in_path[node].is_none() {
            index_in_path[node] = Some(path.len());
            path.push(node);
            node = *self.0[node].iter().find(|predecessor| !is_acyclic[**predecessor])?;
        }
        path.push(node);
        Some(path.split_off(index_in_path[node]?))
    }

    /// Returns, for each node, whether it is a direct or transitive predecessor of one of `nodes`.
    pub fn find_ancestors(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.0.len()];
        let mut stack: Vec<_> = nodes.into_iter().collect();
        while let Some(node) = stack.pop() {
            for &predecessor in &self.0[node] {
                if !is_ancestor[predecessor] {
                    is_ancestor[predecessor] = true;
                    stack.push(predecessor);
                }
            }
        }
        is_ancestor
    }

    /// Returns, for each other node, whether it is neither an ancestor nor a descendant of `node`.
    pub fn find_concurrent_nodes(&self, reversed: &Self, node: usize) -> Vec<bool> {
        let is_ancestor = self.find_ancestors([node]);
        let is_descendant = reversed.find_ancestors([node]);
        (0..self.0.len()).map(|other| other != node && !is_ancestor[other] && !is_descendant[other]).collect()
    }

    /// Returns, for each node, the length of its longest chain of descendants.
    pub fn compute_chain_lengths(&self) -> Vec<usize> {
        let mut lengths = vec![0; self.0.len()];
        for node in self.topological_order().into_iter().rev() {
            for &predecessor in &self.0[node] {
                lengths[predecessor] = lengths[predecessor].max(lengths[node] + 1);
            }
        }
        lengths
    }

    /// Finds the path with the largest sum of `weights`, and then with the most nodes. It starts at an ancestor.
    pub fn find_heaviest_path(&self, weights: &[u64]) -> Vec<usize> {
        // The weight and the length of the heaviest path that ends at each node, and the node before that end.
        let mut paths: Vec<Option<(u64, usize, Option<usize>)>> = vec![None; self.0.len()];
        for node in self.topological_order() {
            let candidates = self.0[node]
                .iter()
                .filter_map(|&other| paths[other].map(|(weight, length, _)| (weight, length, Some(other))));
            let (weight, length, predecessor) = candidates.max().unwrap_or_default();
            paths[node] = Some((weight + weights[node], length + 1, predecessor));
        }
        let last_node = (0..self.0.len()).rev().max_by_key(|node| paths[*node]);
        let mut path: Vec<_> = std::iter::successors(last_node, |node| paths[*node]?.2).collect();
        path.reverse();
        path
    }

    /// Computes the transitive closure, which takes one bit for each pair of nodes.
    pub fn compute_reachability(&self) -> Reachability {
        let mut rows = vec![Vec::new(); self.0.len()];
        for node in self.topological_order() {
            let mut row = vec![0_u64; self.0.len().div_ceil(64)];
            for &predecessor in &self.0[node] {
                row[predecessor / 64] |= 1 << (predecessor % 64);
                row.iter_mut().zip(&rows[predecessor]).for_each(|(bits, inherited_bits)| *bits |= inherited_bits);
            }
            rows[node] = row;
        }
        Reachability(rows)
    }
}

/// The transitive closure of a [`Graph`]: a bit set of ancestors for each node.
#[derive(Debug)]
pub struct Reachability(Vec<Vec<u64>>);

impl Reachability {
    /// Whether `a` is an ancestor or a descendant of `b`.
    pub fn is_ordered(&self, a: usize, b: usize) -> bool {
        let is_ancestor = |ancestor: usize, node: usize| self.0[node][ancestor / 64] >> (ancestor % 64) & 1 == 1;
        is_ancestor(a, b) || is_ancestor(b, a)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heaviest_path_is_chosen_by_weight_and_then_by_length() {
        let graph = Graph(vec![vec![], vec![0], vec![], vec![1, 2]]);
        assert_eq!(graph.find_heaviest_path(&[1, 1, 5, 1]), [2, 3]);
        assert_eq!(graph.find_heaviest_path(&[0, 0, 0, 0]), [0, 1, 3]);
        assert_eq!(Graph(vec![vec![1], vec![0]]).find_heaviest_path(&[1, 1]), [0, 1]);
    }

    #[test]
    fn find_cycle_omits_the_path_that_leads_to_the_cycle() {
        assert_eq!(Graph(vec![vec![1], vec![2], vec![3], vec![1]]).find_cycle(), Some(vec![1, 2, 3, 1]));
        assert_eq!(Graph(vec![vec![1, 2], vec![2], vec![]]).find_cycle(), None);
    }

    #[test]
    fn algorithms_handle_a_chain_of_ten_thousand_nodes() {
        let chain = Graph((0..10_000).map(|node| if node < 9_999 { vec![node + 1] } else { vec![] }).collect());
        assert_eq!(chain.topological_order()[0], 9_999);
        assert_eq!(chain.compute_chain_lengths()[9_999], 9_999);
        assert!(chain.compute_reachability().is_ordered(0, 9_999));
    }
}
