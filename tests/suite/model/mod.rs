//! A model-based test: random commands of git kitty and of git in one to three clones, with invariants after each.
//!
//! Every edit adds a line with a unique marker, so the model can describe any tree or diff as a set of markers.

mod actions;
mod invariants;
mod simulation;

use std::panic::catch_unwind;

use self::simulation::{Coverage, Simulation};
use crate::steps::{get_seeds, run_concurrently};

const DEFAULT_SEED_COUNT: u64 = 4;
const STEP_COUNT: usize = 45;
const THREAD_COUNT: usize = 2;

fn run_seed(seed: u64) -> Coverage {
    let mut simulation = Simulation::new(seed);
    for _ in 0..STEP_COUNT {
        simulation.run_random_step();
    }
    simulation.align_targets();
    simulation.sync_all_clones();
    println!("seed {seed}: {:?}", simulation.coverage);
    simulation.coverage
}

#[test]
fn random_commands_preserve_the_invariants() {
    let seeds = get_seeds(DEFAULT_SEED_COUNT);
    let results = run_concurrently(THREAD_COUNT, |thread_index| {
        let thread_seeds = seeds.clone().skip(thread_index).step_by(THREAD_COUNT);
        Vec::from_iter(thread_seeds.map(|seed| (seed, catch_unwind(|| run_seed(seed)))))
    });
    let mut failed_seeds = Vec::new();
    let mut total = Coverage::default();
    for (seed, result) in results.into_iter().flatten() {
        match result {
            Ok(coverage) => {
                total.landing_count += coverage.landing_count;
                total.comparison_count += coverage.comparison_count;
            }
            Err(_) => failed_seeds.push(seed),
        }
    }
    assert!(failed_seeds.is_empty(), "seeds {failed_seeds:?} failed");

    // The invariants hold trivially if nothing lands. A few seeds, selected to reproduce a failure, may land nothing.
    let seed_count = seeds.end - seeds.start;
    if seed_count >= DEFAULT_SEED_COUNT {
        assert!(total.landing_count >= seed_count && total.comparison_count > 0, "{total:?} in {seed_count} seeds");
    }
}
