//! `demo`: runs a complete mission in a temporary repository, with the real commands.

mod command;
mod runner;
mod script;

pub use command::DemoArgs;
pub use runner::DemoResult;
