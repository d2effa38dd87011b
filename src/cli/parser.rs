//! The argument parser, and the dispatch to each command.

use std::{ffi::OsString, io};

use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;

use super::{
    abandon::AbandonArgs,
    accept::AcceptArgs,
    agent::AgentArgs,
    approve::ApproveArgs,
    charter::CharterArgs,
    check::CheckArgs,
    color,
    comment::CommentArgs,
    complete::CompleteArgs,
    completions::CompletionsArgs,
    context::ContextArgs,
    dashboard::DashboardArgs,
    demo::DemoArgs,
    diff::DiffArgs,
    dispatch::{AskArgs, DispatchArgs},
    doctor::DoctorArgs,
    finalize::FinalizeArgs,
    gc::GcArgs,
    git_callbacks::HookArgs,
    implement::ImplementArgs,
    inbox::InboxArgs,
    init::InitArgs,
    log::LogArgs,
    man::ManArgs,
    materialize::MaterializeArgs,
    merge::MergeArgs,
    move_package::MoveArgs,
    next::NextArgs,
    note::NoteArgs,
    output::{ExitStatus, Output, record_write_result},
    own::OwnArgs,
    owner::OwnerArgs,
    plan::run_plan,
    pool::PoolArgs,
    profile::ProfileArgs,
    question::QuestionArgs,
    quick::QuickArgs,
    refresh::RefreshArgs,
    reject::RejectArgs,
    reopen::ReopenArgs,
    report::ReportArgs,
    retarget::RetargetArgs,
    review::ReviewArgs,
    run::RunArgs,
    save::SaveArgs,
    selector_args::SelectorArgs,
    session_start::SessionStartArgs,
    specify::SpecifyArgs,
    status::StatusArgs,
    submit::SubmitArgs,
    subtask::SubtaskArgs,
    sync::SyncArgs,
    tasks::run_tasks,
    undo::UndoArgs,
    uninstall::UninstallArgs,
    upgrade::UpgradeArgs,
    validate::ValidateArgs,
};
use crate::util::{Error, ErrorCode, Result};

/// Several coding agents on one repository: a work package, a worktree and owned files for each
#[derive(Parser)]
#[command(name = "git-kitty", bin_name = "git kitty", version)]
pub struct Cli {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub(super) json: bool,

    #[command(subcommand)]
    pub(super) command: CliCommand,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum CliCommand {
    /// Set up the project, or install the hooks in a new clone
    Init(InitArgs),
    /// Start agents that implement, review and land a mission, unattended
    Run(RunArgs),
    /// Create a mission, with a spec to write
    Specify(SpecifyArgs),
    /// Plan and start a mission of one package, without switching this checkout
    Quick(QuickArgs),
    /// Scaffold the plan, and print its author's brief
    Plan(SelectorArgs),
    /// Print the brief for writing the work packages
    Tasks(SelectorArgs),
    /// Check the packages, give them ids and commit the plan
    Finalize(FinalizeArgs),
    /// Move the rest of a mission to another branch
    Retarget(RetargetArgs),
    /// Cancel a mission's unfinished packages; their branches are kept
    Abandon(AbandonArgs),
    /// Show the board
    Status(StatusArgs),
    /// List what waits for a person, in all missions
    Inbox(InboxArgs),
    /// Show who implemented and reviewed each package, and where the time went
    Report(ReportArgs),
    /// Print the next command to run
    Next(NextArgs),
    /// Show the events of a mission or a package
    Log(LogArgs),
    /// Show a package's own changes
    Diff(DiffArgs),
    /// Show the packages that own a path
    Owner(OwnerArgs),
    /// Create or show a context token
    #[command(subcommand)]
    Context(ContextArgs),
    /// Claim a package, create its worktree and print its brief
    Implement(ImplementArgs),
    /// Mark subtasks as done
    #[command(subcommand)]
    Subtask(SubtaskArgs),
    /// Add a note for later holders, the reviewer and dependents
    Note(NoteArgs),
    /// Add files to those that a package owns, or release some
    Own(OwnArgs),
    /// Merge the current target and approved dependencies into a package
    Refresh(RefreshArgs),
    /// Run the project's tests on a package's commit, or on all approved packages
    Check(CheckArgs),
    /// Submit a package's branch for review
    Submit(SubmitArgs),
    /// Start the review of a package and print the reviewer's brief
    Review(ReviewArgs),
    /// Add, list and resolve review comments
    #[command(subcommand)]
    Comment(CommentArgs),
    /// Ask a person, and block the package until the answer
    Question(QuestionArgs),
    /// Answer a package's question, and return the package to its lane
    Answer(QuestionArgs),
    /// Approve the submitted commit
    Approve(ApproveArgs),
    /// Return a package for rework, with feedback
    Reject(RejectArgs),
    /// Return a done or canceled package to planned
    Reopen(ReopenArgs),
    /// Move a package to any lane, under the same guards
    Move(MoveArgs),
    /// Check whether the mission can land, and list the obstacles
    Accept(AcceptArgs),
    /// Land exactly what was approved, or nothing
    Merge(MergeArgs),
    /// Reverse a mission's last landing, and return its packages to approved
    Undo(UndoArgs),
    /// Commit the board's events to the tracked log
    Save(SaveArgs),
    /// Exchange events with other clones, through a remote
    Sync(SyncArgs),
    /// Rebuild the views in .kittify/derived, of one mission or of all
    Materialize(MaterializeArgs),
    /// Check logs, plans and ownership, of one mission or of all
    Validate(ValidateArgs),
    /// Find and repair the problems of this clone
    Doctor(DoctorArgs),
    /// List or prepare the reusable worktrees outside the checkout
    #[command(subcommand)]
    Pool(PoolArgs),
    /// Delete old saved files, idle slots, and other state that nothing needs
    Gc(GcArgs),
    /// Run the check of a git hook
    #[command(subcommand, hide = true)]
    Hook(HookArgs),
    /// Convert a Spec Kitty project in one commit, or update the agent files and hooks
    Upgrade(UpgradeArgs),
    /// Remove the hooks, the merge driver and the agent files; keep all work
    Uninstall(UninstallArgs),
    /// Select the coding agents that this project is set up for
    #[command(subcommand)]
    Agent(AgentArgs),
    /// Print the project's state for an agent whose session starts
    SessionStart(SessionStartArgs),
    /// Generate, activate and read the project's rules
    #[command(subcommand)]
    Charter(CharterArgs),
    /// List and show agent profiles
    #[command(subcommand, alias = "profiles")]
    Profile(ProfileArgs),
    /// Select a profile and an action for a request, and print their rules
    #[command(visible_alias = "advise")]
    Dispatch(DispatchArgs),
    /// Dispatch a request to one profile
    Ask(AskArgs),
    /// Serve these commands to an agent as MCP tools, on standard input and output
    Mcp,
    /// Review packages and watch every mission in a browser
    Dashboard(DashboardArgs),
    /// Run a whole mission in a temporary repository
    Demo(DemoArgs),
    /// Print the script that completes `git kitty` in a shell
    Completions(CompletionsArgs),
    /// Install the man pages, so that `git kitty --help` works
    Man(ManArgs),
    #[command(hide = true)]
    Complete(CompleteArgs),
    #[command(external_subcommand)]
    External(#[expect(dead_code, reason = "clap requires a field for the arguments")] Vec<OsString>),
}

impl CliCommand {
    /// Runs the command. Returns `None` if it belongs to another binary.
    pub fn run(self, output: Output) -> Option<Result<ExitStatus>> {
        Some(match self {
            Self::Init(arguments) => arguments.run(output),
            Self::Specify(arguments) => arguments.run(output),
            Self::Quick(arguments) => arguments.run(output),
            Self::Plan(arguments) => run_plan(arguments, output),
            Self::Tasks(arguments) => run_tasks(arguments, output),
            Self::Finalize(arguments) => arguments.run(output),
            Self::Retarget(arguments) => arguments.run(output),
            Self::Abandon(arguments) => arguments.run(output),
            Self::Status(arguments) => arguments.run(output),
            Self::Next(arguments) => arguments.run(output),
            Self::Log(arguments) => arguments.run(output),
            Self::Diff(arguments) => arguments.run(output),
            Self::Owner(arguments) => arguments.run(output),
            Self::Context(arguments) => arguments.run(output),
            Self::Implement(arguments) => arguments.run(output),
            Self::Subtask(arguments) => arguments.run(output),
            Self::Note(arguments) => arguments.run(output),
            Self::Own(arguments) => arguments.run(output),
            Self::Refresh(arguments) => arguments.run(output),
            Self::Check(arguments) => arguments.run(output),
            Self::Submit(arguments) => arguments.run(output),
            Self::Review(arguments) => arguments.run(output),
            Self::Comment(arguments) => arguments.run(output),
            Self::Question(arguments) => arguments.run_question(output),
            Self::Answer(arguments) => arguments.run_answer(output),
            Self::Inbox(arguments) => arguments.run(output),
            Self::Report(arguments) => arguments.run(output),
            Self::Approve(arguments) => arguments.run(output),
            Self::Reject(arguments) => arguments.run(output),
            Self::Reopen(arguments) => arguments.run(output),
            Self::Move(arguments) => arguments.run(output),
            Self::Accept(arguments) => arguments.run(output),
            Self::Merge(arguments) => arguments.run(output),
            Self::Undo(arguments) => arguments.run(output),
            Self::Save(arguments) => arguments.run(output),
            Self::Sync(arguments) => arguments.run(output),
            Self::Materialize(arguments) => arguments.run(output),
            Self::Validate(arguments) => arguments.run(output),
            Self::Doctor(arguments) => arguments.run(output),
            Self::Pool(arguments) => arguments.run(output),
            Self::Gc(arguments) => arguments.run(output),
            Self::Hook(arguments) => Ok(arguments.run()),
            Self::Upgrade(arguments) => arguments.run(output),
            Self::Uninstall(arguments) => arguments.run(output),
            Self::Agent(arguments) => arguments.run(output, Cli::command, run_shim_command_line),
            Self::SessionStart(arguments) => Ok(arguments.run(output)),
            Self::Charter(arguments) => arguments.run(output),
            Self::Profile(arguments) => arguments.run(output),
            Self::Dispatch(arguments) => arguments.run(output),
            Self::Ask(arguments) => arguments.run(output),
            Self::Demo(arguments) => arguments.run(output),
            Self::Completions(arguments) => arguments.run(output),
            Self::Man(arguments) => arguments.run(output),
            Self::Complete(arguments) => arguments.run(output, Cli::command()),
            Self::Run(_) | Self::Dashboard(_) | Self::Mcp | Self::External(_) => return None,
        })
    }
}

fn run_shim_command_line(command_line: Vec<String>, output: Output) -> Result<ExitStatus> {
    match Cli::try_parse_from(command_line) {
        Ok(cli) => cli.command.run(Output { is_json: output.is_json || cli.json }).unwrap_or(Ok(ExitStatus::Usage)),
        Err(error) => print_parse_error(&error, output),
    }
}

/// Prints clap's help or usage error. Under `--json`, it is wrapped in an object.
pub(super) fn print_parse_error(error: &clap::Error, output: Output) -> Result<ExitStatus> {
    let message = error.render();
    let is_failure = error.use_stderr();
    if output.is_json {
        let message = message.to_string();
        if !is_failure {
            return Ok(output.print_result(&json!({ "help": message }), |_, _| {}));
        }
        let (cause, usage) = message.split_once("\n\n").unwrap_or((&message, ""));
        return Err(Error::new(ErrorCode::Usage, cause.trim_start_matches("error: "), usage.trim()));
    }
    // A reader that closes the pipe has seen enough.
    if is_failure {
        let _ = color::write_styled(io::stderr(), &message.ansi().to_string());
        Ok(ExitStatus::Usage)
    } else {
        record_write_result(color::write_styled(io::stdout(), &message.ansi().to_string()));
        Ok(ExitStatus::Success)
    }
}
