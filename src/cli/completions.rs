//! `completions`.

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::Serialize;

use super::output::{ExitStatus, Output};
use crate::util::Result;

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Args)]
#[command(after_help = "To enable completion, add the line for your shell to its startup file:
  bash  eval \"$(git kitty completions bash)\"
  zsh   source <(git kitty completions zsh)
  fish  git kitty completions fish | source")]
pub struct CompletionsArgs {
    /// The shell to print the script for
    shell: Shell,
}

/// The result of `completions`.
#[derive(Serialize, JsonSchema)]
pub struct CompletionsResult {
    /// The completion script.
    script: &'static str,
}

impl CompletionsArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let script = match self.shell {
            Shell::Bash => include_str!("../../packaging/completions/git-kitty.bash"),
            Shell::Zsh => include_str!("../../packaging/completions/git-kitty.zsh"),
            Shell::Fish => include_str!("../../packaging/completions/git-kitty.fish"),
        };
        Ok(output.print_result(&CompletionsResult { script }, |page, result| {
            page.plain(result.script);
        }))
    }
}
