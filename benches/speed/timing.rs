//! Interleaved runs and their medians.

use crate::{
    sandbox::{CommandOutput, Sandbox},
    table::{Goal, Row},
};

pub const REV_PARSE: &str = "git rev-parse HEAD";

/// One side of a comparison. The constructors return `Some`, because [`measure_medians`] takes `None` for a peer that
/// is not installed.
pub struct Trial<'a> {
    run_count: usize,
    run: Box<dyn FnMut(usize) -> f64 + 'a>,
}

impl<'a> Trial<'a> {
    /// `run` takes the zero-based run index. It sets up, runs and verifies the operation, and returns the measurement.
    pub fn new(run_count: usize, run: impl FnMut(usize) -> f64 + 'a) -> Option<Self> {
        Some(Self { run_count, run: Box::new(run) })
    }

    /// Times a command that needs no setup between runs, and asserts that it prints `expected`.
    pub fn from_command(
        run_count: usize,
        sandbox: &'a Sandbox,
        command_line: &'a str,
        expected: &'a str,
    ) -> Option<Self> {
        Self::new(run_count, move |_| sandbox.run(command_line).assert_contains(expected).seconds)
    }

    /// Times `git rev-parse HEAD`, the baseline for the cost of starting git.
    pub fn from_rev_parse(run_count: usize, sandbox: &'a Sandbox) -> Option<Self> {
        Self::from_command(run_count, sandbox, REV_PARSE, "\n")
    }
}

/// Runs the trials and returns the median of each, or `None` for a trial that is `None`.
///
/// Runs are interleaved, so that background load affects all trials equally. A trial with fewer runs is spread evenly
/// over the rounds. The order is reversed each round, because a command's time depends on the preceding command.
pub fn measure_medians<const N: usize>(mut trials: [Option<Trial>; N]) -> [Option<f64>; N] {
    let round_count = trials.iter().flatten().map(|trial| trial.run_count).max().unwrap_or(0);
    let mut samples = [const { Vec::new() }; N];
    for round in 0..round_count {
        for position in 0..N {
            let index = if round % 2 == 0 { position } else { N - 1 - position };
            let completed_runs = samples[index].len();
            if let Some(trial) = &mut trials[index]
                && completed_runs * round_count <= round * trial.run_count
            {
                samples[index].push((trial.run)(completed_runs));
            }
        }
    }
    samples.map(compute_median)
}

fn compute_median(mut samples: Vec<f64>) -> Option<f64> {
    samples.sort_by(f64::total_cmp);
    let upper = samples.get(samples.len() / 2)?;
    Some((samples[(samples.len() - 1) / 2] + upper) / 2.0)
}

/// The durations of each operation of a sequence that is not repeatable, in order of first use.
#[derive(Default)]
pub struct CommandTimings(Vec<(String, Vec<f64>)>);

impl CommandTimings {
    /// A slower operation has its own row in the summary.
    const MAX_SUMMARIZED_SECONDS: f64 = 0.1;

    /// Runs `git kitty SUBCOMMAND ARGS` and records its duration under `subcommand`.
    #[track_caller]
    pub fn record(&mut self, sandbox: &Sandbox, subcommand: &str, args: &str) -> CommandOutput {
        let output = sandbox.run_kitty(&format!("{subcommand} {args}"));
        self.add_sample(&format!("`{subcommand}`"), output.seconds);
        output
    }

    pub fn add_sample(&mut self, label: &str, seconds: f64) {
        match self.0.iter_mut().find(|(existing_label, _)| existing_label == label) {
            Some((_, samples)) => samples.push(seconds),
            None => self.0.push((label.into(), vec![seconds])),
        }
    }

    /// Prints the median of each operation. In the summary, the fast ones are one row named `summary_name`.
    pub fn print_rows(self, size: &str, summary_name: &str) {
        for (label, samples) in self.0 {
            let seconds = compute_median(samples);
            let is_fast = seconds < Some(Self::MAX_SUMMARIZED_SECONDS);
            Row::from_seconds(format!("{label}; {size}"), seconds)
                .with_summary_label(format!("{}; {size}", if is_fast { summary_name } else { &label }))
                .print(Goal::ReportOnly);
        }
    }
}

/// Calls `task(index)` on `thread_count` threads that start together, and returns the results in index order.
pub fn run_concurrently<T: Send>(thread_count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let barrier = std::sync::Barrier::new(thread_count);
    let run_task = &|index| {
        barrier.wait();
        task(index)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..thread_count).map(|index| scope.spawn(move || run_task(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
