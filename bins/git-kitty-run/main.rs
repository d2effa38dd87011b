//! `git kitty run`: the supervisor, in a program of its own so that everyday commands do not load it.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_supervisor_binary()
}
