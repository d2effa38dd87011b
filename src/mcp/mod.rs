//! The MCP server, whose tools call `commands`.
//!
//! A harness starts it outside its sandbox, so it also commits for an agent that cannot write `.git`.
//! For the same reason, no tool takes a command to run.

mod arguments;
mod hints;
mod server;
mod tools;

pub use server::serve_stdio;
