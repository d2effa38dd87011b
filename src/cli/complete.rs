//! `complete`, which the completion scripts call.

use std::{
    ffi::{OsStr, OsString},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use clap::{Arg, Args, Command};
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate};
use serde_json::json;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
};
use crate::{
    context::{CommandScope, Selector},
    events::Lane,
    git::Branch,
    harness::HARNESSES,
    mission::MissionCatalog,
    store::PackageView,
    util::{Result, text},
};

#[derive(Args)]
pub struct CompleteArgs {
    /// The words after `git kitty`; the last one is the word to complete
    #[arg(last = true)]
    words: Vec<String>,
}

impl CompleteArgs {
    /// Prints one `value<TAB>description` line per candidate. Fails if there is none, so that the shell offers files.
    pub fn run(mut self, output: Output, cli: Command) -> Result<ExitStatus> {
        let current_word = self.words.pop().unwrap_or_default();
        let mut rows = Vec::new();
        for candidate in list_candidates(cli, self.words, &current_word) {
            let description = candidate.get_help().map_or_default(ToString::to_string);
            rows.push((candidate.get_value().display().to_string(), description));
        }
        output.print_result(&json!({ "candidates": rows }), |page, _| {
            for (value, description) in &rows {
                page.line(format!("{value}\t{}", text::to_single_line(description)));
            }
        });
        Ok(if rows.is_empty() { ExitStatus::Failure } else { ExitStatus::Success })
    }
}

/// The state that the value completers of one request share.
struct CompleterState {
    selector: Selector,
    /// Whether the engine called a completer, which means that the current word is an argument's value.
    is_value_expected: AtomicBool,
}

fn list_candidates(mut cli: Command, mut preceding_words: Vec<String>, current_word: &str) -> Vec<CompletionCandidate> {
    preceding_words.insert(0, cli.get_name().into());
    let selector = parse_selector(cli.clone(), &preceding_words);
    let state = Arc::new(CompleterState { selector, is_value_expected: AtomicBool::new(false) });
    // Building adds the arguments of deferred subcommands.
    cli.build();
    let mut cli = attach_completers(cli, &state);

    // The engine does not complete `--alias=value`, so the option is passed as a separate word.
    let (option, prefix) = match current_word.split_once('=') {
        Some((option, value)) if option.starts_with("--") => (Some(option), value),
        _ => (None, current_word),
    };
    let mut words: Vec<_> = preceding_words.into_iter().map(OsString::from).collect();
    words.extend(option.map(OsString::from));
    // The engine is case-sensitive, and all command and option names are lowercase.
    words.push(prefix.to_ascii_lowercase().into());
    let current_index = words.len() - 1;
    let candidates = engine::complete(&mut cli, words, current_index, None).unwrap_or_default();

    let (options, values): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .filter(|candidate| !candidate.is_hide_set())
        .partition(|candidate| candidate.get_value().as_encoded_bytes().starts_with(b"-"));
    // For an empty word the engine always adds the options, which would disable the shell's file completion.
    let is_option_expected = prefix.starts_with('-') || !state.is_value_expected.load(Ordering::Relaxed);
    match option {
        Some(option) => values.into_iter().map(|value| value.add_prefix(format!("{option}="))).collect(),
        None if values.is_empty() && is_option_expected => options,
        None => values,
    }
}

/// Reads `--mission` and `--context` from an incomplete command line.
fn parse_selector(cli: Command, words: &[String]) -> Selector {
    let root_matches = cli.ignore_errors(true).try_get_matches_from(words).unwrap_or_default();
    let mut matches = &root_matches;
    while let Some((_, subcommand_matches)) = matches.subcommand() {
        matches = subcommand_matches;
    }
    let get_value = |id| matches.try_get_one::<String>(id).ok().flatten().cloned();
    Selector { mission: get_value("mission"), context: get_value("context"), ..Selector::default() }
}

fn attach_completers(command: Command, state: &Arc<CompleterState>) -> Command {
    // The engine offers one name per command, and could select a visible alias.
    let aliases: Vec<_> = command.get_all_aliases().map(String::from).collect();
    command
        .alias(None)
        .aliases(aliases)
        .mut_args(|argument| attach_completer(argument, Arc::clone(state)))
        .mut_subcommands(|subcommand| attach_completers(subcommand, state))
}

fn attach_completer(argument: Arg, state: Arc<CompleterState>) -> Arg {
    if !argument.get_action().takes_values() {
        return argument;
    }
    // The engine does not parse hidden aliases of options.
    let aliases: Vec<_> = argument.get_aliases().into_iter().flatten().map(String::from).collect();
    let definition = argument.clone();
    argument.visible_aliases(aliases).add(ArgValueCompleter::new(move |prefix: &OsStr| {
        state.is_value_expected.store(true, Ordering::Relaxed);
        // An error, such as the absence of a project, only means that there are no candidates.
        let mut candidates = list_values(&definition, &state.selector).unwrap_or_default();
        candidates.retain(|candidate| {
            candidate.get_value().to_ascii_lowercase().as_encoded_bytes().starts_with(prefix.as_encoded_bytes())
        });
        candidates
    }))
}

/// Lists the values of `argument`, according to its value name.
fn list_values(argument: &Arg, selector: &Selector) -> Result<Vec<CompletionCandidate>> {
    Ok(match argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str()) {
        "MISSION" => build_candidates(MissionCatalog::new(&open_project()?).list_slugs()?),
        "WP" => {
            let project = open_project()?;
            CommandScope::resolve(&project, selector)?.board.packages().map(build_package_candidate).collect()
        }
        "BRANCH" | "BASE" | "REV" => {
            let refs = open_project()?.repo.list_refs("refs/heads/")?;
            build_candidates(refs.iter().filter_map(|(name, _)| Branch::from_ref_name(name)))
        }
        "LANE" => build_candidates(Lane::ALL),
        "AGENT" | "AGENTS" => build_candidates(HARNESSES.iter().map(|harness| harness.key)),
        _ => build_candidates(argument.get_possible_values().iter().map(|value| value.get_name())),
    })
}

fn build_candidates(values: impl IntoIterator<Item = impl ToString>) -> Vec<CompletionCandidate> {
    values.into_iter().map(|value| CompletionCandidate::new(value.to_string())).collect()
}

fn build_package_candidate(package: PackageView<'_>) -> CompletionCandidate {
    let description = format!("{} ({})", package.definition.title, package.state.lane);
    CompletionCandidate::new(package.definition.code.to_string()).help(Some(description.into()))
}
