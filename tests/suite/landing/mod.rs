//! The merge engine lands exactly the approved changes, or nothing.

mod atomicity;
mod checkouts;
mod claims;
mod conflicts;
mod dependencies;
mod git_reader;
mod history;
mod lock_files;
mod markers;
mod partners;
mod reconciliation;
mod resolutions;
mod reverts;
mod strategies;
mod targets;
mod undo;
mod verdicts;
mod verify;
