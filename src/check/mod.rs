//! Running `kitty.verify` in a check slot, the cache of its results, and the search for the cause of a failure.

mod bisection;
mod cache;
mod config;
mod output_log;
mod runner;

pub(crate) use bisection::{BisectionResult, bisect_failure};
pub use cache::{CheckRun, list_expired_check_files};
pub use config::{CheckConfig, VERIFY_KEY};
pub use output_log::read_log_tail;
pub use runner::{check_commit, run_in_checkout};
