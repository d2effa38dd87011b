//! The write path. Every change to a journal is made here, under the mission's journal lock.

mod batch;
mod journal_transaction;
mod session;
mod shared_write;

pub use batch::{Batch, TransitionDraft};
pub use journal_transaction::{AppendListener, Transaction};
pub use session::{FetchPolicy, Session, WriteObserver};
pub use shared_write::{SharedWriteOutcome, SharedWriter};
