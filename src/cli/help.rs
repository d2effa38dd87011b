//! The grouped list of commands, for `git kitty` without arguments, `git kitty help` and the manual.

use anstyle::Style;
use clap::Command;

use super::{
    layout::{self, pad_to_width},
    output::{BOLD, COMMAND, DIM, ExitStatus, Output, StyledText},
};

/// A section of the help.
struct CommandGroup {
    title: &'static str,
    /// The commands that the short help describes.
    primary: &'static [&'static str],
    /// The commands that the short help only names.
    secondary: &'static [&'static str],
}

impl CommandGroup {
    fn list_names(&self) -> impl Iterator<Item = &'static str> {
        self.primary.iter().chain(self.secondary).copied()
    }
}

const COMMAND_GROUPS: [CommandGroup; 8] = [
    CommandGroup { title: "Start", primary: &["demo", "init", "run", "next"], secondary: &[] },
    CommandGroup { title: "Plan", primary: &["specify", "finalize", "quick"], secondary: &["plan", "tasks"] },
    CommandGroup {
        title: "Work",
        primary: &["implement", "submit"],
        secondary: &["subtask", "note", "question", "answer", "own", "refresh", "check"],
    },
    CommandGroup {
        title: "Review and land",
        primary: &["review", "merge"],
        secondary: &["comment", "approve", "reject", "accept", "undo"],
    },
    CommandGroup {
        title: "Inspect",
        primary: &["status", "dashboard"],
        secondary: &["inbox", "report", "log", "diff", "owner", "context"],
    },
    CommandGroup { title: "Change state", primary: &[], secondary: &["move", "reopen", "abandon", "retarget"] },
    CommandGroup {
        title: "Agents and rules",
        primary: &[],
        secondary: &["agent", "mcp", "session-start", "charter", "profile", "dispatch", "ask", "advise"],
    },
    CommandGroup {
        title: "Maintenance",
        primary: &[],
        secondary: &[
            "save",
            "sync",
            "doctor",
            "gc",
            "pool",
            "validate",
            "materialize",
            "upgrade",
            "uninstall",
            "completions",
            "man",
        ],
    },
];

/// Returns each group's title and its visible commands in `cli`. An unlisted command is in the last group.
pub fn group_commands(cli: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let visible_commands =
        cli.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let mut ungrouped_commands: Vec<_> = visible_commands.collect();
    let mut take_command = |name| ungrouped_commands.extract_if(.., |command| command.get_name() == name).next();
    let mut groups: Vec<(_, Vec<_>)> = COMMAND_GROUPS
        .iter()
        .map(|group| (group.title, group.list_names().filter_map(&mut take_command).collect()))
        .collect();
    if let Some((_, last_group)) = groups.last_mut() {
        last_group.extend(ungrouped_commands);
    }
    groups
}

/// Prints the top-level help. It fits one screen, unless `is_full` requests a description of every command.
pub(super) fn print_help(cli: &Command, is_full: bool, output: Output) -> ExitStatus {
    let help = format_help(cli, is_full);
    output.print_result(&serde_json::json!({ "help": help.to_plain_text() }), |text, _| *text = help)
}

fn format_help(cli: &Command, is_full: bool) -> StyledText {
    let width = layout::get_output_width();
    let name_width = if is_full { 15 } else { 11 };
    let mut help = StyledText::default();
    help.line("Several coding agents on one repository, each with its own worktree and files.\n");
    help.styled(BOLD, "Usage: ").line("git kitty COMMAND [--json]");
    for ((title, commands), group) in group_commands(cli).into_iter().zip(&COMMAND_GROUPS) {
        let (described_commands, other_commands): (Vec<_>, Vec<_>) =
            commands.into_iter().partition(|command| is_full || group.primary.contains(&command.get_name()));
        help.line("").styled(BOLD, title).line("");
        for command in described_commands {
            let description = command.get_about().map_or_default(ToString::to_string);
            help.plain("  ").styled(COMMAND, pad_to_width(command.get_name(), name_width));
            help.wrapped(Style::new(), &description, name_width + 2, width);
        }
        if !other_commands.is_empty() {
            let names: Vec<_> = other_commands.into_iter().map(Command::get_name).collect();
            help.plain("  ").wrapped(COMMAND, &names.join(", "), 2, width);
        }
    }
    help.line("").styled(DIM, "One command: ").plain("git kitty COMMAND -h   ");
    if is_full {
        help.styled(DIM, "Version: ").line("git kitty --version");
    } else {
        help.styled(DIM, "All commands: ").line("git kitty help");
    }
    help
}
