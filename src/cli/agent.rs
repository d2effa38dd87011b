//! `agent`.

use clap::Subcommand;

use super::{
    checkout_changes::render_changes,
    enum_parser::build_enum_parser,
    environment::{current_dir, open_project, read_stdin},
    output::{BOLD, DIM, ExitStatus, Output, StyledText},
    shim::build_shim_arguments,
};
use crate::{
    commands::{self, AgentChangeRequest, AgentChangeResult, AgentListResult},
    harness::{self, Harness, HookResponse, ShimCommand},
    util::{KittyCommand, Result, catch_panic, text},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AgentArgs {
    /// Generate the commands, orientation and hooks of these agents
    Add {
        /// The agents, as `agent list` names them
        #[arg(required = true, value_name = "AGENT", value_delimiter = ',')]
        names: Vec<String>,
    },
    /// Remove the generated files of these agents
    Remove {
        /// The agents, as `agent list` names them
        #[arg(required = true, value_name = "AGENT", value_delimiter = ',')]
        names: Vec<String>,
    },
    /// List the supported agents, and which of them this project uses
    List,
    /// Run a command with arguments parsed from the user's input, as an agent's slash command does
    Shim {
        #[arg(value_name = "CMD", value_parser = build_enum_parser::<ShimCommand>(|_| None))]
        command: ShimCommand,
        /// The actor: tool[:model[:profile[:role]]]
        #[arg(long)]
        agent: Option<String>,
        /// The user's input; `-` reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        raw_args: Option<String>,
    },
    /// Deny a tool call, read from standard input, that writes outside the package (a pre-edit hook)
    Guard {
        /// The harness whose response format to use [default: exit code 2 and the reason on standard error]
        #[arg(long)]
        agent: Option<String>,
    },
}

impl AgentArgs {
    /// `build_cli` and `run_command_line` let a shim inspect and run the other commands.
    pub fn run(
        self,
        output: Output,
        build_cli: fn() -> clap::Command,
        run_command_line: fn(Vec<String>, Output) -> Result<ExitStatus>,
    ) -> Result<ExitStatus> {
        Ok(match self {
            Self::Add { names } => output.print_result(
                &commands::add_agents(&open_project()?, &AgentChangeRequest { names })?,
                render_agent_change,
            ),
            Self::Remove { names } => output.print_result(
                &commands::remove_agents(&open_project()?, &AgentChangeRequest { names })?,
                render_agent_change,
            ),
            Self::List => output.print_result(&commands::list_agents(&open_project()?)?, render_agent_list),
            Self::Shim { command, agent, raw_args } => {
                run_command_line(build_shim_arguments(build_cli(), command, agent, raw_args)?, output)?
            }
            Self::Guard { agent } => run_edit_guard(agent.as_deref().and_then(harness::find_harness), output),
        })
    }
}

fn render_agent_change(page: &mut StyledText, result: &AgentChangeResult) {
    render_changes(page, result);
    page.next_command(KittyCommand::new("next"));
}

fn render_agent_list(page: &mut StyledText, result: &AgentListResult) {
    for agent in &result.agents {
        let state = if !agent.missing_paths.is_empty() {
            format!("configured, {} missing", text::format_count(agent.missing_paths.len(), "file"))
        } else if agent.is_configured {
            "configured".into()
        } else if agent.is_detected {
            "detected, not configured".into()
        } else {
            String::new()
        };
        let row = format!("{:12} {:15} {state}", agent.key, agent.name);
        page.styled(if agent.is_configured { BOLD } else { DIM }, row.trim_end()).line("");
    }
    let incomplete_agent = result
        .agents
        .iter()
        .find(|agent| !agent.missing_paths.is_empty() || (agent.is_detected && !agent.is_configured));
    page.next_command(match incomplete_agent {
        Some(agent) => KittyCommand::new("agent add").operand(agent.key),
        None => KittyCommand::new("next"),
    });
}

fn run_edit_guard(harness: Option<&Harness>, output: Output) -> ExitStatus {
    // A failure of the guard itself must not block the agent's edit.
    let result = catch_panic(|| Ok(commands::check_tool_call(&read_stdin()?, &current_dir()?))).unwrap_or_default();
    if output.is_json {
        return output.print_result(&result, |_, _| {});
    }
    let violations = result.violations;
    if violations.is_empty() {
        return ExitStatus::Success;
    }
    let reasons = violations.iter().map(|violation| format!("git kitty: {}. {}", violation.message, violation.hint));
    match harness::build_denial_response(harness, text::join(reasons, "\n")) {
        HookResponse::Json(response) => Output { is_json: true }.print_result(&response, |_, _| {}),
        HookResponse::Plain(reason) => {
            StyledText::default().line(reason).print_to_stderr();
            // Harnesses treat exit code 2 as a denial.
            ExitStatus::Usage
        }
    }
}
