//! The arguments and the final output of `demo`.

use std::path::PathBuf;

use clap::Args;

use super::{runner::DemoRunner, script};
use crate::{
    cli::output::{BOLD, COMMAND, ExitStatus, Output},
    util::{Result, shell},
};

#[derive(Args)]
pub struct DemoArgs {
    /// A new or empty directory for the repository [default: a temporary one]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl DemoArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let mut runner = DemoRunner::new(self.directory, output)?;
        script::plan_mission(&mut runner)?;
        script::implement_package_by_hand(&mut runner)?;
        script::supervise_mission(&mut runner)?;
        Ok(output.print_result(&runner.result, |text, result| {
            text.line("")
                .styled(BOLD, "That was a whole mission.")
                .line(" You can inspect the repository, or delete it:");
            for command in
                [&shell::format_cd(&result.repository), "git kitty report", "git kitty run logs", "git kitty dashboard"]
            {
                text.plain("  ").styled(COMMAND, command).line("");
            }
            text.plain("To start in your own repository: ").styled(COMMAND, "git kitty init").line("");
        }))
    }
}
