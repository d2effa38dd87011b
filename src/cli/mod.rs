//! The command line: arguments and wording. The rules are in the other modules.

mod agent;
mod board_view;
mod color;
mod completions;
pub mod dashboard;
mod demo;
mod dispatch;
mod enum_parser;
mod external;
mod from_git;
mod help;
mod init;
mod landing;
mod layout;
mod markdown;
pub mod mcp;
mod output;
mod overview_view;
mod planning;
mod profile;
mod progress;
mod reading;
mod sandbox;
mod session_start;
mod shim;
mod status;
mod uninstall;
mod upgrade;
mod upkeep;
mod which;
mod work;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
pub use from_git::merge_driver;
pub use help::group_commands;
use output::{ExitStatus, Output};
use which::SelectorArgs;

use crate::{
    project::{Project, schema},
    util::{Error, ErrorCode, IoContext, Result},
};

/// Several coding agents on one repository: a work package, a worktree and files of its own for each
#[derive(Parser)]
#[command(name = "git-kitty", bin_name = "git kitty", version)]
pub struct Cli {
    /// Answer with one JSON object
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Set up the project, or wire a fresh clone
    Init(init::InitArgs),
    #[command(flatten)]
    Planning(planning::Command),
    /// Show the board
    Status(status::Status),
    #[command(flatten)]
    Reading(reading::Command),
    #[command(flatten)]
    Work(work::Command),
    /// Say whether the mission may land, and what is missing
    Accept(landing::Accept),
    /// Land exactly what was approved, or nothing
    Merge(landing::Merge),
    #[command(flatten)]
    Upkeep(upkeep::Command),
    /// What the git hooks run
    #[command(subcommand, hide = true)]
    Hook(from_git::Hook),
    /// Bring a Spec Kitty project across in one commit, or refresh the agent files and hooks
    Upgrade(upgrade::Upgrade),
    /// Take out the hooks, the merge driver and the agent files; keep all work
    Uninstall(uninstall::UninstallArgs),
    /// Choose the coding agents that this project is set up for
    #[command(subcommand)]
    Agent(agent::AgentArgs),
    /// Tell an agent how things stand here, as its session starts
    SessionStart(session_start::SessionStart),
    /// Generate, activate and read the project's rules
    #[command(subcommand)]
    Charter(charter::CharterArgs),
    /// List and show agent profiles
    #[command(subcommand, alias = "profiles")]
    Profile(profile::ProfileArgs),
    /// Select a profile and an action for a request, and print their rules
    #[command(visible_alias = "advise")]
    Dispatch(dispatch::DispatchArgs),
    /// Dispatch a request to one profile
    Ask(dispatch::AskArgs),
    /// Serve these commands to an agent as MCP tools, on standard input and output
    Mcp,
    /// Show every mission in a browser, live
    Dashboard(dashboard::Dashboard),
    /// Watch a whole mission run in a scratch repository
    Demo(demo::DemoArgs),
    /// Print the script that completes `git kitty` in a shell
    Completions(completions::Completions),
    /// Install the man pages, so that `git kitty --help` works
    Man(completions::Man),
    #[command(hide = true)]
    Complete(completions::Complete),
    #[command(external_subcommand)]
    External(#[expect(dead_code, reason = "clap needs a place for the arguments")] Vec<OsString>),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    main_with(&[], |command, out| match command {
        Command::Dashboard(_) | Command::Mcp | Command::External(_) => None,
        command => Some(run(command, out)),
    })
}

/// Runs `git kitty-status`.
pub fn status() -> ExitCode {
    main_with(
        &["status"],
        |command, out| if let Command::Status(status) = command { Some(status.run(out)) } else { None },
    )
}

/// Runs `git kitty-context`.
pub fn context() -> ExitCode {
    main_with(&["context"], |command, out| {
        if let Command::Reading(command) = command { Some(reading::run(command, out)) } else { None }
    })
}

/// Runs `git kitty-merge`.
pub fn merge() -> ExitCode {
    main_with(&["merge"], |command, out| if let Command::Merge(merge) = command { Some(merge.run(out)) } else { None })
}

/// Parses the arguments with `command` put before them. What `run` does not take goes to the binary of its name.
///
/// A binary links only what its `run` reaches, which keeps it small and quick to build.
fn main_with(command: &[&str], run: impl FnOnce(Command, Output) -> Option<Result<ExitStatus>>) -> ExitCode {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    args.splice(..args.len().min(1), ["git-kitty"].iter().chain(command).map(OsString::from));
    let out = Output { is_json: args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") };
    std::panic::set_hook(Box::new(move |panic| {
        let hint = "This is a fault in git kitty; please report it. Your work and the log are as they were.";
        out.print_error(&Error::new(ErrorCode::Internal, format!("internal error: {panic}"), hint));
        std::process::exit(ExitStatus::Failure as i32);
    }));
    if std::env::var_os("KITTY_LOG").is_some() {
        env_logger::init_from_env(env_logger::Env::new().filter("KITTY_LOG"));
    }
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        crate::util::progress::set_display_factory(progress::create_progress_line);
    }
    let ran = match Cli::try_parse_from(&args) {
        Ok(cli) => match run(cli.command, Output { is_json: cli.json }).ok_or_else(|| external::run(&args[1..])) {
            Ok(ran) => ran.map_err(sandbox::with_sandbox_remedy),
            Err(Ok(code)) => return code,
            Err(Err(error)) => Err(error),
        },
        Err(wrong) => match args.iter().skip(1).filter(|arg| *arg != "--json").collect::<Vec<_>>()[..] {
            [] => Ok(help::print_help(&Cli::command(), false, out)),
            [only] if ["help", "-h", "--help"].iter().any(|word| only == word) => {
                Ok(help::print_help(&Cli::command(), true, out))
            }
            // A harness takes a failing hook for an objection, and a newer version may have written the call.
            [first, ref rest @ ..]
                if first == "session-start"
                    || (first == "agent" && rest.first().is_some_and(|word| *word == "guard")) =>
            {
                let _ = usage(&wrong, out).map_err(|error| out.print_error(&error));
                Ok(ExitStatus::Success)
            }
            _ => usage(&wrong, out),
        },
    };
    ExitCode::from(ran.unwrap_or_else(|error| out.print_error(&error)) as u8)
}

fn run(command: Command, out: Output) -> Result<ExitStatus> {
    match command {
        Command::Init(init) => init.run(out),
        Command::Planning(command) => planning::run(command, out),
        Command::Status(status) => status.run(out),
        Command::Reading(command) => reading::run(command, out),
        Command::Work(command) => work::run(command, out),
        Command::Accept(accept) => accept.run(out),
        Command::Merge(merge) => merge.run(out),
        Command::Upkeep(command) => upkeep::run(command, out),
        Command::Hook(hook) => Ok(hook.run()),
        Command::Upgrade(upgrade) => upgrade.run(out),
        Command::Uninstall(args) => args.run(out),
        Command::Agent(agent) => agent.run(out),
        Command::SessionStart(start) => Ok(start.run(out)),
        Command::Charter(args) => args.run(out),
        Command::Profile(args) => args.run(out),
        Command::Dispatch(args) => args.run(out),
        Command::Ask(args) => args.run(out),

        Command::Completions(completions) => completions.run(out),
        Command::Demo(demo) => demo.run(out),
        Command::Man(man) => man.run(out),
        Command::Complete(complete) => complete.run(out),
        Command::Dashboard(_) | Command::Mcp | Command::External(_) => Ok(ExitStatus::Usage),
    }
}

/// Help and wrong usage are worded by clap, and wrapped in an object for callers that asked for JSON.
fn usage(wrong: &clap::Error, out: Output) -> Result<ExitStatus> {
    let said = wrong.render().to_string();
    match (out.is_json, wrong.use_stderr()) {
        (true, true) => {
            let (cause, usage) = said.split_once("\n\n").unwrap_or((&said, ""));
            Err(Error::new(ErrorCode::Usage, cause.trim_start_matches("error: "), usage.trim()))
        }
        (true, false) => Ok(out.print_result(&serde_json::json!({ "help": said }), |_, _| {})),
        (false, failed) => {
            let _ = match failed {
                true => color::write_styled(std::io::stderr(), &wrong.render().ansi().to_string()),
                false => color::write_styled(std::io::stdout(), &wrong.render().ansi().to_string()),
            };
            Ok(if failed { ExitStatus::Usage } else { ExitStatus::Success })
        }
    }
}

fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().with_path_context("find", "the current folder".as_ref())
}

/// The project that the user stands in, through the schema gate.
fn open_project() -> Result<Project> {
    let project = discover_project()?;
    schema::require_current_schema(&project)?;
    Ok(project)
}

/// The project that the user stands in, whatever its schema.
fn discover_project() -> Result<Project> {
    Project::discover(&current_dir()?).inspect(|project| color::use_repository_setting(&project.repo))
}
