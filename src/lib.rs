//! Several coding agents on one git repository.
//!
//! Each agent gets a work package, a worktree and owned files. One append-only event log holds their state, and
//! exactly the reviewed code lands. `docs/architecture.md` describes the modules.

// Each module imports only those above it; `tests/suite/layers.rs` enforces that.
pub mod util;

mod git;

pub mod project;

mod ownership;

pub mod mission;

pub mod events;

mod store;

pub mod context;

mod remote;

mod transaction;

mod worktree;

mod policy;

pub mod check;

mod merge;

pub mod governance;

mod report;

pub mod harness;

mod install;

mod migration;

pub mod doctor;

pub mod commands;

pub mod supervisor;

pub mod mcp;

pub mod dashboard;

pub mod cli;
