//! `mcp`. Only its own binary runs it, so that `git-kitty` links no async runtime.

use super::{
    environment::current_dir,
    output::{ExitStatus, Output},
};

/// Serves until the client disconnects.
pub fn run_mcp_server() -> ExitStatus {
    match current_dir().and_then(crate::mcp::serve_stdio) {
        Ok(()) => ExitStatus::Success,
        // Standard output belongs to the protocol, so the error is never printed there as JSON.
        Err(error) => Output { is_json: false }.print_error(&error),
    }
}
