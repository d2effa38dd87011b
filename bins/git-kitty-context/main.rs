//! `git kitty-context`, the same as `git kitty context`.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_context_binary()
}
