//! `agent shim`: converting the text after a slash command to the arguments of the ordinary command.
//!
//! The text never reaches a shell. It may have flags, a label, a mission, prose, or a mixture of them.

use std::{
    io,
    io::{BufRead, IsTerminal},
    sync::mpsc,
    time::Duration,
};

use super::environment::{open_project, read_stdin};
use crate::{
    context::select_mission,
    harness::{ShimCommand, USER_TEXT},
    project::Project,
    util::{ContextToken, Error, ErrorCode, Hint, KittyCommand, Result, WpCode, text},
};

/// Harnesses leave standard input open without writing to it, so the wait for data is short.
const STDIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns the command line, with the program name, that the shim of `command` stands for.
pub fn build_shim_arguments(
    mut cli: clap::Command,
    command: ShimCommand,
    agent: Option<String>,
    raw_args: Option<String>,
) -> Result<Vec<String>> {
    let input = match raw_args {
        Some(input) if input != "-" => input,
        None if !has_stdin_data() => String::new(),
        _ => read_stdin()?,
    };
    // A harness that does not substitute its placeholder passes it on literally.
    let input = match input.trim() {
        "$ARGUMENTS" | "{{args}}" | USER_TEXT => "",
        input => input,
    };
    let name = command.to_string();
    cli.build();
    let definition = cli.find_subcommand(&name).unwrap_or(&cli);
    let project = open_project()?;
    let arguments = match command {
        ShimCommand::Specify => parse_feature_request(definition, input)?,
        _ => parse_selection(&project, command, definition, input)?,
    };
    let mut command_line = vec!["git-kitty".into(), name];
    let has_agent = arguments
        .iter()
        .take_while(|argument| *argument != "--")
        .any(|argument| argument.split('=').next() == Some("--agent"));
    if let Some(agent) = agent
        && !has_agent
        && option_takes_next_word(definition, "--agent").is_some()
    {
        command_line.push(format!("--agent={agent}"));
    }
    command_line.extend(arguments);
    Ok(command_line)
}

fn has_stdin_data() -> bool {
    if io::stdin().is_terminal() {
        return false;
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok()));
    receiver.recv_timeout(STDIN_TIMEOUT) == Ok(true)
}

/// Whether the option `word` takes the next word as its value; `None` if `definition` has no such option.
fn option_takes_next_word(definition: &clap::Command, word: &str) -> Option<bool> {
    let option = word.strip_prefix("--")?;
    let name = option.split('=').next()?;
    let has_name = |arg: &&clap::Arg| {
        arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
    };
    definition.get_arguments().find(has_name).map(|arg| arg.get_action().takes_values() && name == option)
}

/// The request is preserved as it was typed. Only options at its start or end are ours: others may be its subject.
fn parse_feature_request(definition: &clap::Command, input: &str) -> Result<Vec<String>> {
    let words: Vec<_> = input.split_whitespace().collect();
    let mut remaining_words = &words[..];
    let mut arguments = Vec::new();
    let is_option = |word: &str, takes_value| {
        option_takes_next_word(definition, word) == Some(takes_value) && !matches!(word, "--help" | "--json")
    };
    loop {
        let (option_words, other_words) = match remaining_words {
            [option, _, ..] if is_option(option, true) => remaining_words.split_at(2),
            [option, ..] if is_option(option, false) => remaining_words.split_at(1),
            [others @ .., option, _] if is_option(option, true) => (&remaining_words[others.len()..], others),
            [others @ .., option] if is_option(option, false) => (&remaining_words[others.len()..], others),
            _ => break,
        };
        arguments.extend(option_words.iter().map(|word| word.trim_matches(['"', '\'']).to_owned()));
        remaining_words = other_words;
    }
    let find_range = |word: Option<&&str>| input.substr_range(word?);
    let (Some(first_range), Some(last_range)) =
        (find_range(remaining_words.first()), find_range(remaining_words.last()))
    else {
        let hint = Hint::new(
            "Ask the user what they want, and give it a short name",
            KittyCommand::new("specify").operand("short name"),
        );
        return Err(Error::new(ErrorCode::Usage, "there is nothing to specify", hint));
    };
    let request = &input[first_range.start..last_range.end];
    let unquoted_request = ['"', '\'']
        .into_iter()
        .find_map(|quote| request.strip_circumfix(quote, quote).filter(|inner| !inner.contains(quote)));
    arguments.extend(["--".into(), unquoted_request.unwrap_or(request).into()]);
    Ok(arguments)
}

/// Extracts options, a package, a token and a mission. Other words are addressed to the agent, and are dropped.
fn parse_selection(
    project: &Project,
    command: ShimCommand,
    definition: &clap::Command,
    input: &str,
) -> Result<Vec<String>> {
    // Prose may have an unmatched apostrophe, and a `#` that starts no comment.
    let shell_words = if input.contains('#') { None } else { shlex::split(input) };
    let mut words = shell_words.unwrap_or_else(|| input.split_whitespace().map(String::from).collect()).into_iter();
    let mut arguments = Vec::new();
    let mut prose_words = Vec::new();
    while let Some(word) = words.next() {
        let bare_word = word.trim_matches(|c: char| !c.is_alphanumeric());
        if bare_word.is_empty() {
            continue;
        }
        if word.starts_with("--") {
            let value = if option_takes_next_word(definition, &word) == Some(true) { words.next() } else { None };
            arguments.extend([word].into_iter().chain(value));
        } else if bare_word.parse::<WpCode>().is_ok() && definition.get_positionals().next().is_some() {
            arguments.push(bare_word.into());
        } else if bare_word.parse::<ContextToken>().is_ok() {
            arguments.push(format!("--context={bare_word}"));
        } else {
            prose_words.push(bare_word.to_owned());
        }
    }
    let has_mission =
        arguments.iter().any(|argument| argument.starts_with("--mission") || argument.starts_with("--feature"));
    if !has_mission
        && let Some(index) = prose_words.iter().position(|word| is_mission_name(project, word, prose_words.len() == 1))
    {
        arguments.push(format!("--mission={}", prose_words.remove(index)));
    }
    // "only WP01" or "but do not --push" must not be dropped from the one command that moves a branch.
    if command == ShimCommand::Merge && !prose_words.is_empty() {
        let message =
            format!("`merge` takes a mission and flags, and cannot interpret {:?}", text::to_single_line(input));
        return Err(Error::new(
            ErrorCode::Usage,
            message,
            Hint::new("Choose the flags that the user means", KittyCommand::new("merge").flag("help")),
        ));
    }
    Ok(arguments)
}

fn is_mission_name(project: &Project, word: &str, is_only_word: bool) -> bool {
    let has_number = word.len() >= 3 && word.bytes().take(3).all(|byte| byte.is_ascii_digit());
    let is_known =
        || select_mission(project, Some(word)).err().is_none_or(|error| error.code() != ErrorCode::UnknownMission);
    (is_only_word && has_number) || ((is_only_word || has_number || word.contains('/')) && is_known())
}
