//! The visible commands and their arguments, read from the parser.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use git_kitty::cli::{Cli, group_commands};

use super::collapse_whitespace;

pub const OUTPUT_SUMMARY: &str = "Every command takes --json, and then prints exactly one JSON object. \
    The exit code is 0 for success, 1 for an error or a failed check, 2 for a usage error, \
    and 3 for a merge that is paused on a conflict.";

/// An option that at least this many commands take is described only once.
const SHARED_OPTION_THRESHOLD: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Argument {
    pub syntax: String,
    pub description: String,
}

pub struct CommandEntry {
    /// The name without `git kitty`.
    pub name: String,
    pub usage: String,
    pub description: String,
    /// The arguments other than the shared options.
    pub arguments: Vec<Argument>,
    pub shared_option_names: Vec<String>,
    pub notes: Option<String>,
}

pub struct Reference {
    /// The commands, under the titles of the help's groups.
    pub groups: Vec<(&'static str, Vec<CommandEntry>)>,
    pub shared_options: Vec<Argument>,
}

impl Reference {
    pub fn from_parser() -> Self {
        let mut cli = Cli::command();
        cli.build();
        let mut groups: Vec<(_, Vec<_>)> = group_commands(&cli)
            .into_iter()
            .map(|(title, commands)| (title, commands.into_iter().flat_map(list_entries).collect()))
            .collect();
        let shared_options = find_shared_options(groups.iter().flat_map(|(_, entries)| entries));
        for entry in groups.iter_mut().flat_map(|(_, entries)| entries) {
            entry.shared_option_names = entry
                .arguments
                .extract_if(.., |argument| shared_options.contains(argument))
                .map(|option| option.syntax.split(' ').next().unwrap().into())
                .collect();
        }
        Self { groups, shared_options }
    }
}

fn find_shared_options<'a>(entries: impl Iterator<Item = &'a CommandEntry>) -> Vec<Argument> {
    let arguments: Vec<_> = entries.flat_map(|entry| &entry.arguments).collect();
    let mut shared_options = Vec::new();
    for &option in arguments.iter().filter(|argument| argument.syntax.starts_with("--")) {
        let use_count = arguments.iter().filter(|other| **other == option).count();
        if use_count >= SHARED_OPTION_THRESHOLD && !shared_options.contains(option) {
            shared_options.push(option.clone());
        }
    }
    shared_options
}

/// Lists `command`, unless it requires a subcommand, and its visible subcommands.
fn list_entries(command: &Command) -> Vec<CommandEntry> {
    let entry = (!command.is_subcommand_required_set()).then(|| build_entry(command));
    let subcommands = command.get_subcommands().filter(|child| !child.is_hide_set() && child.get_name() != "help");
    entry.into_iter().chain(subcommands.flat_map(list_entries)).collect()
}

fn build_entry(command: &Command) -> CommandEntry {
    let is_listed =
        |argument: &&Arg| !argument.is_hide_set() && !["help", "json"].contains(&argument.get_id().as_str());
    let usage = command.clone().render_usage().to_string();
    let about = command.get_long_about().or(command.get_about()).map_or_default(ToString::to_string);
    CommandEntry {
        name: command.get_bin_name().unwrap().trim_start_matches("git kitty ").into(),
        usage: usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n"),
        description: format!("{}.", about.trim_end_matches('.')),
        arguments: command.get_arguments().filter(is_listed).map(describe_argument).collect(),
        shared_option_names: Vec::new(),
        notes: command.get_after_help().map(ToString::to_string),
    }
}

fn describe_argument(argument: &Arg) -> Argument {
    let mut description = argument.get_long_help().or(argument.get_help()).map_or_default(ToString::to_string);
    if argument.get_action().takes_values() {
        let choices: Vec<_> = argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        let defaults = argument.get_default_values().iter().map(|value| value.display().to_string()).collect();
        let variables = argument.get_env().iter().map(|name| name.display().to_string()).collect();
        for (label, values) in [("one of", choices), ("default", defaults), ("env", variables)] {
            if !values.is_empty() {
                write!(description, " [{label}: {}]", values.join(", ")).unwrap();
            }
        }
    }
    let syntax = match (argument.get_short(), argument.get_long()) {
        (Some(short_name), Some(_)) => format!("-{short_name}, {argument}"),
        _ => argument.to_string(),
    };
    Argument { syntax, description: collapse_whitespace(&description) }
}
