//! The entry point of each binary. A binary links only the commands that its entry point can reach.

use std::{ffi::OsString, io, io::IsTerminal, process::ExitCode};

use clap::{CommandFactory, Parser};

use super::{
    Cli,
    environment::current_dir,
    external::run_external_command,
    help::print_help,
    mcp::run_mcp_server,
    output::{ExitStatus, Output, find_write_error},
    parser::{CliCommand, print_parse_error},
    progress::create_progress_line,
};
use crate::{
    context::AGENT_VARIABLE,
    harness::add_sandbox_hint,
    util::{Error, Result, catch_panic, progress},
};

/// Runs `git-kitty`.
pub fn run_main_binary() -> ExitCode {
    run_binary(None, CliCommand::run)
}

/// Runs `git-kitty-status`.
pub fn run_status_binary() -> ExitCode {
    run_binary(Some("status"), |command, output| match command {
        CliCommand::Status(arguments) => Some(arguments.run(output)),
        _ => None,
    })
}

/// Runs `git-kitty-context`.
pub fn run_context_binary() -> ExitCode {
    run_binary(Some("context"), |command, output| match command {
        CliCommand::Context(arguments) => Some(arguments.run(output)),
        _ => None,
    })
}

/// Runs `git-kitty-merge`.
pub fn run_merge_binary() -> ExitCode {
    run_binary(Some("merge"), |command, output| match command {
        CliCommand::Merge(arguments) => Some(arguments.run(output)),
        _ => None,
    })
}

/// Runs `git-kitty-dashboard`.
pub fn run_dashboard_binary() -> ExitCode {
    run_binary(Some("dashboard"), |command, output| match command {
        CliCommand::Dashboard(arguments) => Some(arguments.run(output)),
        _ => None,
    })
}

/// Runs `git-kitty-run`.
pub fn run_supervisor_binary() -> ExitCode {
    run_binary(Some("run"), |command, output| match command {
        CliCommand::Run(arguments) => Some(arguments.run(output)),
        _ => None,
    })
}

/// Runs `git-kitty-mcp`.
pub fn run_mcp_binary() -> ExitCode {
    run_binary(Some("mcp"), |_, _| Some(Ok(run_mcp_server())))
}

/// Parses the arguments, with `subcommand` inserted before them. If `run` returns `None`, another binary runs.
fn run_binary(
    subcommand: Option<&str>,
    run: impl FnOnce(CliCommand, Output) -> Option<Result<ExitStatus>>,
) -> ExitCode {
    let mut arguments: Vec<OsString> = ["git-kitty"].into_iter().chain(subcommand).map(OsString::from).collect();
    arguments.extend(std::env::args_os().skip(1));
    let output = Output {
        is_json: arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == "--json"),
    };
    if std::env::var_os("KITTY_LOG").is_some() {
        env_logger::init_from_env(env_logger::Env::new().filter("KITTY_LOG"));
    }
    if io::stderr().is_terminal() {
        progress::set_display_factory(Some(create_progress_line));
    }
    let to_exit_code = |status: ExitStatus| ExitCode::from(status as u8);
    let result = catch_panic(|| match Cli::try_parse_from(&arguments) {
        Ok(cli) => match run(cli.command, Output { is_json: cli.json }) {
            Some(result) => result.map(to_exit_code).map_err(|error| explain_sandbox_error(error, &arguments)),
            None => run_external_command(&arguments[1..], Cli::command),
        },
        Err(error) => handle_parse_error(&error, &arguments[1..], output).map(to_exit_code),
    });
    let exit_code = result.unwrap_or_else(|error| to_exit_code(output.print_error(&error)));
    match find_write_error() {
        Some(error) => to_exit_code(Output { is_json: false }.print_error(&error)),
        None => exit_code,
    }
}

fn handle_parse_error(error: &clap::Error, arguments: &[OsString], output: Output) -> Result<ExitStatus> {
    let words: Vec<_> = arguments
        .iter()
        .map(|argument| argument.to_str().unwrap_or_default())
        .filter(|word| *word != "--json")
        .collect();
    match words[..] {
        [] => Ok(print_help(&Cli::command(), false, output)),
        ["help" | "-h" | "--help"] => Ok(print_help(&Cli::command(), true, output)),
        // A harness treats a failing hook as a denial, and a newer version may have written the hook's arguments.
        ["session-start", ..] | ["agent", "guard", ..] => {
            if let Err(error) = print_parse_error(error, output) {
                output.print_error(&error);
            }
            Ok(ExitStatus::Success)
        }
        _ => print_parse_error(error, output),
    }
}

/// If a sandbox caused `error`, gives it the hint for the caller's harness.
fn explain_sandbox_error(error: Error, arguments: &[OsString]) -> Error {
    let mut words =
        arguments.iter().filter_map(|argument| argument.to_str()).flat_map(|argument| argument.splitn(2, '='));
    let explicit_agent = words.find(|word| matches!(*word, "--agent" | "--tool")).and_then(|_| words.next());
    let agent = explicit_agent.map(String::from).or_else(|| std::env::var(AGENT_VARIABLE).ok());
    add_sandbox_hint(error, &current_dir().unwrap_or_default(), agent.as_deref())
}
