//! `git kitty-status`, the same as `git kitty status`.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_status_binary()
}
