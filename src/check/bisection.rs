//! The search for the package that makes the check of a merge fail. It does no I/O.
//!
//! Packages are indexes in the order of the merge, so every prefix contains its own dependencies.

use std::collections::{BTreeSet, HashMap};

use crate::{events::CheckStatus, mission::Graph, util::Result};

/// The number of runs up to which a failure is repeated a second time. It includes the run that started the search.
const RUN_BUDGET: usize = 8;

/// The indexes of the packages that are merged into the target.
pub type Subset = BTreeSet<usize>;

/// Why the check of a merge fails.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BisectionResult {
    /// The first package that makes the check fail. Without `partners`, it fails with only its dependencies.
    Culprit { index: usize, partners: Vec<usize> },
    /// The check fails with no package.
    BrokenTarget,
    /// One subset has both failed and passed.
    Flaky,
    /// The setup failed, which ended the search.
    SetupFailed,
}

/// Finds why the check fails on all packages of `dependencies`, which has at least one.
///
/// `run_check` returns `None` for a subset that does not merge cleanly. The last failed subset is the evidence for
/// the result.
pub fn bisect_failure(
    dependencies: &Graph,
    run_check: impl FnMut(&Subset) -> Result<Option<CheckStatus>>,
) -> Result<BisectionResult> {
    let package_count = dependencies.0.len();
    let failures = HashMap::from([((0..package_count).collect(), true)]);
    let mut search = Search { dependencies, run_check, failures, run_count: 1, has_setup_failed: false };
    let result = search.find_cause(package_count)?;
    Ok(if search.has_setup_failed { BisectionResult::SetupFailed } else { result })
}

struct Search<'g, F> {
    dependencies: &'g Graph,
    run_check: F,
    /// Whether each subset failed in its first run.
    failures: HashMap<Subset, bool>,
    run_count: usize,
    has_setup_failed: bool,
}

impl<F: FnMut(&Subset) -> Result<Option<CheckStatus>>> Search<'_, F> {
    fn find_cause(&mut self, package_count: usize) -> Result<BisectionResult> {
        let index = self.find_first_failing(&Subset::new(), package_count)?;
        // Any passing prefix shows that the target is not the cause, which saves a run.
        if index == 0 && self.is_failing(&Subset::new())? {
            return Ok(if self.repeats_failure(&Subset::new())? {
                BisectionResult::BrokenTarget
            } else {
                BisectionResult::Flaky
            });
        }
        let mut subset = self.list_with_dependencies(index);
        let mut partners = Vec::new();
        if !self.is_failing(&subset)? {
            // A flaky check is detected here, before the longer search.
            if !self.repeats_failure(&(0..=index).collect())? {
                return Ok(BisectionResult::Flaky);
            }
            let mut candidate_count = index;
            while candidate_count > 0 && !self.is_failing(&subset)? {
                candidate_count = self.find_first_failing(&subset, candidate_count)?;
                partners.insert(0, candidate_count);
                subset.extend(self.list_with_dependencies(candidate_count));
            }
        }
        let is_confirmed = !partners.is_empty() && subset.len() == index + 1;
        Ok(if is_confirmed || self.repeats_failure(&subset)? {
            BisectionResult::Culprit { index, partners }
        } else {
            BisectionResult::Flaky
        })
    }

    /// Finds the last index of the shortest prefix with which `subset` fails. It must fail with `failing_length`.
    fn find_first_failing(&mut self, subset: &Subset, mut failing_length: usize) -> Result<usize> {
        let mut passing_length = 0;
        while passing_length + 1 < failing_length {
            let length = passing_length.midpoint(failing_length);
            if self.is_failing(&(0..length).chain(subset.iter().copied()).collect())? {
                failing_length = length;
            } else {
                passing_length = length;
            }
        }
        Ok(passing_length)
    }

    fn list_with_dependencies(&self, index: usize) -> Subset {
        let is_dependency = self.dependencies.find_ancestors([index]);
        (0..index).filter(|other| is_dependency[*other]).chain([index]).collect()
    }

    /// Runs the check on a failed `subset` once more, or twice within [`RUN_BUDGET`].
    fn repeats_failure(&mut self, subset: &Subset) -> Result<bool> {
        Ok(self.run_subset(subset)? && (self.run_count >= RUN_BUDGET || self.run_subset(subset)?))
    }

    fn is_failing(&mut self, subset: &Subset) -> Result<bool> {
        if let Some(is_failing) = self.failures.get(subset) {
            return Ok(*is_failing);
        }
        let is_failing = self.run_subset(subset)?;
        self.failures.insert(subset.clone(), is_failing);
        Ok(is_failing)
    }

    /// Returns whether the check fails. After a failed setup, nothing runs any more.
    fn run_subset(&mut self, subset: &Subset) -> Result<bool> {
        if self.has_setup_failed {
            return Ok(false);
        }
        let Some(status) = (self.run_check)(subset)? else { return Ok(false) };
        self.run_count += 1;
        self.has_setup_failed = status == CheckStatus::SetupFailed;
        Ok(status.is_failure())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the result, and the number of runs including the first. `is_failing` gets the number of its run.
    fn run_bisection(graph: &Graph, is_failing: impl Fn(&Subset, usize) -> bool) -> (BisectionResult, usize) {
        let mut run_count = 1;
        let result = bisect_failure(graph, |subset| {
            assert!(subset.iter().flat_map(|index| &graph.0[*index]).all(|dependency| subset.contains(dependency)));
            run_count += 1;
            Ok(Some(if is_failing(subset, run_count) { CheckStatus::Failed } else { CheckStatus::Passed }))
        });
        (result.unwrap(), run_count)
    }

    #[test]
    fn one_culprit_or_a_broken_target_among_32_packages_takes_at_most_8_runs() {
        let binary_tree = Graph((0..32).map(|index| if index == 0 { vec![] } else { vec![(index - 1) / 2] }).collect());
        for graph in [Graph(vec![Vec::new(); 32]), binary_tree] {
            for index in 0..32 {
                let (result, run_count) = run_bisection(&graph, |subset, _| subset.contains(&index));
                assert_eq!(result, BisectionResult::Culprit { index, partners: Vec::new() });
                assert!(run_count <= 8, "{run_count} runs for index {index}");
            }
            assert_eq!(run_bisection(&graph, |_, _| true), (BisectionResult::BrokenTarget, 8));
        }
    }

    #[test]
    fn partners_are_exactly_the_other_packages_that_the_failure_needs() {
        let graph = Graph(vec![Vec::new(); 7]);
        for mask in 1..1 << 7 {
            let required: Subset = (0..7).filter(|index| mask & (1 << index) != 0).collect();
            let mut partners = Vec::from_iter(required.clone());
            let index = partners.pop().unwrap();
            let (result, _) = run_bisection(&graph, |subset, _| subset.is_superset(&required));
            assert_eq!(result, BisectionResult::Culprit { index, partners });
        }
    }

    #[test]
    fn check_that_fails_once_or_on_every_second_run_is_flaky() {
        for package_count in 1..=8 {
            let graph = Graph(vec![Vec::new(); package_count]);
            assert_eq!(run_bisection(&graph, |_, _| false).0, BisectionResult::Flaky);
            assert_eq!(run_bisection(&graph, |_, run_number| run_number % 2 == 1).0, BisectionResult::Flaky);
        }
    }
}
