//! Runners: the command that starts an unattended agent, and the parser of its output.
//!
//! Each built-in runner is one file with a row of data. `tests/harnesses/` runs the real programs.

mod claude;
mod codex;
mod definition;
mod gemini;
mod opencode;
mod output_parser;
mod parser_state;
#[cfg(test)]
mod parser_tests;
mod permissions;
mod runner;

pub use definition::{Conversation, Launch};
pub use output_parser::OutputParser;
pub use parser_state::RunnerFailure;
pub use runner::{Runner, list_custom_runners, list_installed_runners};
