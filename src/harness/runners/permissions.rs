//! What an agent may do in each role, and the settings that allow more.
//!
//! No allowed command has an option that runs another program. That excludes `git grep` (`-O`) and
//! `git kitty merge` (`--verify`).

use std::path::{Path, PathBuf};

use crate::{events::Role, git::Repo, project::SPECS_DIR, util::shell};

const READING_GIT_COMMANDS: [&str; 7] = ["status", "diff", "log", "show", "blame", "ls-files", "rev-parse"];
const WRITING_GIT_COMMANDS: [&str; 5] = ["add", "rm", "mv", "restore", "commit"];

const COMMAND_SETTING: &str = "allowCommand";
const TOOL_SETTING: &str = "allowTool";
const DIRECTORY_SETTING: &str = "allowDirectory";

/// The files of its checkout that an agent may edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EditScope {
    Nothing,
    Directory(&'static str),
    Checkout,
}

/// The permissions of one role under one runner.
#[derive(Debug)]
pub(super) struct Permissions {
    pub edit_scope: EditScope,
    /// The first words of the allowed shell commands.
    pub command_prefixes: Vec<String>,
    /// The harness's names of the tools that the user has allowed.
    pub tool_names: Vec<String>,
    /// The directories outside the checkout that the user has allowed.
    pub directories: Vec<PathBuf>,
}

impl Permissions {
    /// Returns the defaults of `role` with the user's additions.
    pub fn read(repo: &Repo, runner_name: &str, role: Role, root: &Path) -> Self {
        let read_values = |setting| {
            let values = repo.get_config_values(&format_key(runner_name, setting));
            values.iter().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()).collect()
        };
        let edit_scope = match role {
            Role::Planner => EditScope::Directory(SPECS_DIR),
            Role::Implementer => EditScope::Checkout,
            Role::Reviewer => EditScope::Nothing,
        };
        // Briefs start with this command.
        let cd_prefix = vec![shell::format_cd(root)];
        let command_prefixes = [list_default_prefixes(role), cd_prefix, read_values(COMMAND_SETTING)].concat();
        let mut directories = repo.get_config_paths(&format_key(runner_name, DIRECTORY_SETTING));
        directories.retain(|directory| !directory.is_empty());
        let directories = directories.iter().map(|directory| root.join(directory).components().collect()).collect();
        Self { edit_scope, command_prefixes, tool_names: read_values(TOOL_SETTING), directories }
    }
}

fn list_default_prefixes(role: Role) -> Vec<String> {
    let kitty_commands: &[&str] = match role {
        Role::Planner => &["status", "plan", "tasks", "validate", "question", "finalize"],
        Role::Implementer => &[
            "status", "diff", "log", "owner", "own", "note", "subtask", "refresh", "check", "comment", "question",
            "submit",
        ],
        Role::Reviewer => &["status", "diff", "log", "check", "comment", "note", "question", "approve", "reject"],
    };
    let mut git_commands = READING_GIT_COMMANDS.to_vec();
    if role == Role::Implementer {
        git_commands.extend(WRITING_GIT_COMMANDS);
    }
    let git_prefixes = git_commands.iter().map(|name| format!("git {name}"));
    // Every brief names the command that prints its guidance.
    git_prefixes
        .chain(kitty_commands.iter().chain(&["charter context"]).map(|name| format!("git kitty {name}")))
        .collect()
}

pub(super) fn format_key(runner_name: &str, setting: &str) -> String {
    format!("kitty.runner.{runner_name}.{setting}")
}

/// A value of a setting that allows a denied call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Grant {
    CommandPrefix(String),
    Tool(String),
    Directory(PathBuf),
}

impl Grant {
    /// Builds the grant of the directory that contains `path`, if that is absolute.
    pub fn for_parent_directory(path: &Path) -> Option<Self> {
        path.parent().filter(|directory| directory.is_absolute()).map(|directory| Self::Directory(directory.into()))
    }

    /// Returns the `git config` command that adds the value.
    pub fn format_command(&self, runner_name: &str) -> String {
        let (setting, value) = match self {
            Self::CommandPrefix(prefix) => (COMMAND_SETTING, prefix.clone()),
            Self::Tool(name) => (TOOL_SETTING, name.clone()),
            Self::Directory(directory) => (DIRECTORY_SETTING, directory.display().to_string()),
        };
        format!("git config --add {} {}", format_key(runner_name, setting), shell::quote(value))
    }
}

/// Lists a grant for each command of `command_line` that is not one of the defaults.
///
/// If all are defaults, the cause is a redirection or a substitution, which no setting allows, or else the role.
pub(super) fn list_command_grants(command_line: &str) -> Vec<Grant> {
    let mut prefixes = Vec::new();
    // Gemini CLI also checks the commands that a shell is given.
    let script = extract_shell_script(command_line).unwrap_or_default();
    for prefix in [command_line, &script].into_iter().flat_map(split_commands).filter_map(extract_prefix) {
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
    }
    let default_prefixes = list_default_prefixes(Role::Implementer);
    if !prefixes.iter().all(|prefix| default_prefixes.contains(prefix)) {
        prefixes.retain(|prefix| !default_prefixes.contains(prefix));
    } else if command_line.contains(['>', '<', '$', '`']) {
        prefixes.clear();
    }
    // Most `cd` commands enter the checkout, which is allowed.
    if prefixes.len() > 1 {
        prefixes.retain(|prefix| prefix != "cd");
    }
    prefixes.into_iter().map(Grant::CommandPrefix).collect()
}

/// Returns the script of a command line such as `bash -c SCRIPT`.
pub(super) fn extract_shell_script(command_line: &str) -> Option<String> {
    let [program, flag, script] = shlex::split(command_line)?.try_into().ok()?;
    (program.ends_with("sh") && (flag == "-c" || flag == "-lc")).then_some(script)
}

/// Splits `command_line` at its unquoted control operators, up to the body of a here-document.
fn split_commands(command_line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start_index = 0;
    let mut open_quote = None;
    let mut characters = command_line.char_indices();
    while let Some((index, character)) = characters.next() {
        match (open_quote, character) {
            (None | Some('"'), '\\') => drop(characters.next()),
            (Some(quote), _) if character == quote => open_quote = None,
            (None, '\'' | '"') => open_quote = Some(character),
            (None, '&') if command_line[..index].ends_with('>') => {}
            (None, '\n') if command_line[..index].contains("<<") => break,
            (None, '&' | '|' | ';' | '\n') => {
                commands.push(&command_line[start_index..index]);
                start_index = index + 1;
            }
            _ => {}
        }
    }
    commands.push(&command_line[start_index..]);
    commands
}

/// Returns the program of `command` with its subcommand, such as `cargo test` or `git kitty merge`.
fn extract_prefix(command: &str) -> Option<String> {
    let mut words = command.split_whitespace();
    let program = words.next()?;
    let max_subcommand_count = if command.trim_start().starts_with("git kitty ") { 2 } else { 1 };
    let is_subcommand =
        |word: &&str| !word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let subcommands = words.take(max_subcommand_count).take_while(is_subcommand);
    Some([program].into_iter().chain(subcommands).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grants_name_the_commands_that_are_not_defaults() {
        let cases: [(&str, &[&str]); 8] = [
            ("cd /a && cargo test --all 2>&1 | tail -5", &["cargo test", "tail"]),
            ("git add a && git commit -m 'a; b \"' && git push origin", &["git push"]),
            ("git kitty merge --verify \"a \\\" | b\"", &["git kitty merge"]),
            ("python3 - <<EOF\nimport os; os.sync()\nEOF", &["python3"]),
            ("git add a; git add b; git commit", &["git add", "git commit"]),
            ("git log > file", &[]),
            ("sh -c 'make all'", &["sh", "make all"]),
            (" ", &[]),
        ];
        for (command_line, prefixes) in cases {
            let expected: Vec<_> = prefixes.iter().map(|prefix| Grant::CommandPrefix(prefix.to_string())).collect();
            assert_eq!(list_command_grants(command_line), expected, "{command_line}");
        }
    }
}
