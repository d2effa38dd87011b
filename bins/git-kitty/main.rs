//! `git kitty`.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_main_binary()
}
