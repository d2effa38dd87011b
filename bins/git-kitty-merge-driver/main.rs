//! The merge driver for event logs.

fn main() -> std::process::ExitCode {
    git_kitty::cli::run_merge_driver()
}
