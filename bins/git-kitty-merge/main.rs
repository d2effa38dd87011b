//! `git kitty-merge`, the same as `git kitty merge`.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_merge_binary()
}
