//! Sharing events between clones through a git remote.
//!
//! Each mission has one ref on the remote: a chain of commits, each with only the lines that it adds. A push that
//! is not a fast-forward fails, which makes it a compare-and-swap. The current commits of packages are additional
//! parents, so they arrive together with their events.

mod connection;
mod event_ref;
mod publication;

pub use connection::{BRANCH_PREFIX_KEY, Remote};
pub use event_ref::{EventCommit, PushPlan, RemoteEventRef};
pub use publication::PublicationScope;
