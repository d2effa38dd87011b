//! Fixtures for the peer tools that need their own project.

pub mod backlog;
pub mod ralph;
pub mod spec_kitty;
