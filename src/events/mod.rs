//! The event schema, the lanes, the log format and the reducer. No code here does I/O.
//!
//! A log is a grow-only set of lines, so any two copies merge by union. Each event names the events that its
//! writer had read; that causal order, and never a timestamp, decides the state.

mod actor;
mod attempt;
mod attempt_state;
mod check_record;
mod concurrency;
mod discussion;
mod event;
mod history;
mod lane;
pub mod log_format;
mod package_base;
mod reducer;
mod state;
mod wire_format;

pub use actor::Actor;
pub use attempt::{Attempt, AttemptOutcome, AttemptStart, Role, Usage};
pub use attempt_state::{AttemptState, RoleAttempts};
pub use check_record::{CheckRecord, CheckStatus};
pub use discussion::{Comment, Discussion, Feedback, Question};
pub use event::{CodeLocation, Event, EventKind, Payload, Refresh, Transition};
pub use history::CausalHistory;
pub use lane::Lane;
pub use log_format::LogLine;
pub use package_base::{BaseDependency, PackageBase, Submission};
pub use reducer::reduce;
pub use state::PackageState;
