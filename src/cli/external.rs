//! `git kitty foo` runs `git-kitty-foo`. That keeps heavy dependencies out of `git-kitty`, and lets users add commands.

use std::{
    ffi::OsString,
    io,
    process::{Command, ExitCode},
};

use crate::util::{Error, ErrorCode, Hint, IoContext, KittyCommand, Result, platform, text};

/// Command names from other tools, each with the equivalent command.
const SYNONYMS: [(&str, &str); 12] = [
    ("board", "status"),
    ("list", "status --all"),
    ("ls", "status --all"),
    ("new", "specify"),
    ("claim", "implement"),
    ("start", "implement"),
    ("done", "submit"),
    ("land", "merge"),
    ("history", "log"),
    ("migrate", "upgrade"),
    ("web", "dashboard"),
    ("version", "--version"),
];

/// Runs the program for the command in `arguments`, from this program's directory or from `PATH`.
pub fn run_external_command(arguments: &[OsString], build_cli: fn() -> clap::Command) -> Result<ExitCode> {
    let (leading_flags, arguments) =
        arguments.split_at(arguments.iter().take_while(|argument| *argument == "--json").count());
    let name = arguments.first().map_or_default(|name| name.to_string_lossy());
    if name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
        let file_name = format!("git-kitty-{name}{}", std::env::consts::EXE_SUFFIX);
        let sibling_path = std::env::current_exe().map(|path| path.with_file_name(&file_name));
        let program = sibling_path.ok().filter(|path| path.is_file()).unwrap_or(file_name.into());
        match platform::exec_command(Command::new(&program).args(arguments.iter().skip(1).chain(leading_flags))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            result => return result.with_path_context("run", &program),
        }
    }
    let mut cli = build_cli();
    cli.build();
    if cli.find_subcommand(&*name).is_some() {
        let hint = "Install git kitty again, with all its programs in one directory.";
        return Err(Error::new(
            ErrorCode::Io,
            format!("git-kitty-{name} is neither beside git-kitty nor on PATH"),
            hint,
        ));
    }
    let format_command = |command: &&str| format!("git kitty {command}");
    let hint = match &suggest_commands(&name, &cli)[..] {
        [] => Hint::new("List the commands", KittyCommand::new("help")),
        [command] => Hint::new("The most similar command is", format_command(command)),
        [first, others @ ..] => others
            .iter()
            .map(format_command)
            .fold(Hint::new("The most similar commands are", format_command(first)), Hint::with_command),
    };
    Err(Error::new(ErrorCode::Usage, format!("{name:?} is not a git kitty command"), hint))
}

/// Finds the command that `input` is a synonym or a misspelling of, or else the commands that it is a prefix of.
fn suggest_commands<'c>(input: &str, cli: &'c clap::Command) -> Vec<&'c str> {
    let input = input.to_lowercase();
    let list_names = || cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name);
    let synonym = SYNONYMS.iter().find(|(name, _)| *name == input).map(|(_, command)| *command);
    match synonym.or_else(|| text::find_closest_match(&input, list_names())) {
        Some(command) => vec![command],
        None => list_names().filter(|name| input.len() > 1 && name.starts_with(&input)).collect(),
    }
}
