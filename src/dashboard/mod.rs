//! A page that shows every mission and reviews its packages. It is served on loopback, or exported as a file.

mod access;
mod actions;
mod changes;
mod diff;
mod export;
mod local_paths;
mod markdown;
mod page;
mod resources;
mod responses;
mod server;

pub use access::AccessLevel;
pub use export::export_page;
pub use server::DashboardServer;
