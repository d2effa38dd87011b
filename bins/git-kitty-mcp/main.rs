//! `git kitty mcp`: the MCP server, in a program of its own so that everyday commands do not load it.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_mcp_binary()
}
