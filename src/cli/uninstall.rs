//! `uninstall`.

use clap::Args;

use super::{
    checkout_changes::render_commit_instructions,
    environment::discover_project,
    output::{COMMAND, ExitStatus, Output},
};
use crate::{
    commands,
    util::{KittyCommand, Result},
};

#[derive(Args)]
pub struct UninstallArgs {}

impl UninstallArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let result = commands::uninstall_project(&discover_project()?)?;
        Ok(output.print_result(&result, |page, result| {
            page.line(
                "Removed the hooks, the merge driver and the agent files. Specs, events, branches and worktrees stay.",
            );
            render_commit_instructions(page, result);
            page.plain("To undo this: ").styled(COMMAND, KittyCommand::new("init")).line("");
        }))
    }
}
