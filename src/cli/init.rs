//! `init`.

use clap::Args;
use strum::EnumMessage;

use super::{
    checkout_changes::render_changes,
    enum_parser::build_enum_parser,
    environment::discover_project,
    output::{ExitStatus, Output},
};
use crate::{
    commands::{self, InitRequest},
    util::{KittyCommand, Result},
    worktree::WorktreeMode,
};

#[derive(Args)]
pub struct InitArgs {
    /// The coding agents to generate files for, such as claude,codex [default: those whose files exist]
    #[arg(long, value_name = "AGENTS", value_delimiter = ',')]
    agents: Option<Vec<String>>,
    /// The command that prepares a new worktree, such as `npm ci`
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The command that releases what the setup allocated, before a worktree is removed
    #[arg(long, value_name = "CMD")]
    teardown: Option<String>,
    /// Where packages get their worktrees [default: nested]
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = build_enum_parser::<WorktreeMode>(WorktreeMode::get_documentation))]
    worktree_mode: Option<WorktreeMode>,
    /// The command that must pass on the merged result before it lands
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// The remote through which clones share the board
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
}

impl InitArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = InitRequest {
            agents: self.agents,
            setup_command: self.setup,
            teardown_command: self.teardown,
            worktree_mode: self.worktree_mode,
            verify_command: self.verify,
            remote: self.remote,
        };
        let result = commands::init_project(&discover_project()?, &request)?;
        Ok(output.print_result(&result, |page, result| {
            let summary =
                if result.is_created { "Set up git kitty in" } else { "Hooks and merge driver are installed in" };
            page.line(format!("{summary} {}", result.root.display()));
            if let Some(directory) = &result.hooks_path {
                page.line(format!(
                    "{} was not modified; on package branches our hooks run first.",
                    directory.display()
                ));
            }
            render_changes(page, &result.changes);
            page.next_command(KittyCommand::new("next"));
        }))
    }
}
