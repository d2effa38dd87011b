//! The integration test binary. Its tests run the built binaries and real git in isolated temporary directories.

mod agents;
mod board;
mod checks;
mod commit_messages;
mod compatibility;
mod dashboard;
mod documentation;
mod encodings;
mod events;
mod git_configuration;
mod governance;
mod install;
mod landing;
mod layers;
mod layouts;
mod limits;
mod mcp;
mod model;
mod ownership;
mod people;
mod planning;
mod recovery;
mod reducer;
mod reference;
mod remotes;
mod repositories;
#[cfg(unix)]
mod runners;
mod sandbox;
mod shells;
mod snapshots;
mod steps;
mod supervisor;
mod teams;
mod upgrade;
mod worktrees;
