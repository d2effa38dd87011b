//! `git kitty dashboard`.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_dashboard_binary()
}
