//! Snapshots of the text and JSON output of every command, error code and MCP tool.
//!
//! Each scenario writes its transcripts to `expected/`. To accept a change of output, run
//! `INSTA_UPDATE=always cargo test --test suite snapshots::` and review the diff of that directory.

mod commands;
mod coverage;
mod errors;
mod mcp;
mod people;
mod transcript;
