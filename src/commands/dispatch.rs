//! `dispatch`, `advise` and `ask`: route a request to a profile, and suggest the command that starts the work.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    governance::{self, Action, DoctrineCatalog, RequestText},
    project::{Project, SPECS_DIR},
    util::{KittyCommand, Result, text},
};

/// A request that starts with one of these verbs describes a feature, which gets its own mission.
const FEATURE_VERBS: [&str; 3] = ["build", "create", "implement"];
/// The words that are omitted from a suggested mission name.
const STOP_WORDS: [&str; 12] = ["a", "an", "the", "to", "for", "of", "and", "in", "with", "new", "please", "feature"];
const MAX_NAME_WORDS: usize = 4;

/// The parameters of [`dispatch_request`].
#[derive(Debug)]
pub struct DispatchRequest {
    /// The task, in natural language.
    pub text: String,
    /// The profile to use instead of selecting one.
    pub profile_id: Option<String>,
}

/// The result of `dispatch`, `advise` and `ask`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct DispatchResult {
    /// The selected profile.
    pub profile_id: String,
    /// The selected action.
    pub action: Action,
    /// Why the profile was selected.
    pub reason: String,
    /// The rules for the profile and action, as Markdown.
    #[serde(rename = "governance_context_text")]
    pub rules_text: String,
    /// The command that starts the work.
    pub command: KittyCommand,
}

/// Selects a profile and an action for a request. It changes nothing.
pub fn dispatch_request(project: &Project, request: &DispatchRequest) -> Result<DispatchResult> {
    let request_text = RequestText::parse(&request.text)?;
    let catalog = DoctrineCatalog::load(project, None);
    let route = catalog.route_request(&request_text, request.profile_id.as_deref())?;
    Ok(DispatchResult {
        rules_text: catalog.build_rules(route.action, Some(&route.profile_id), None).text,
        command: suggest_command(&catalog, route.action, &request_text),
        profile_id: route.profile_id,
        action: route.action,
        reason: route.reason,
    })
}

fn suggest_command(catalog: &DoctrineCatalog<'_>, action: Action, request: &RequestText) -> KittyCommand {
    let is_package_code = |word: &&String| word.strip_prefix("wp").is_some_and(|number| number.parse::<u32>().is_ok());
    let package_code = request.words.iter().find(is_package_code).map(|code| code.to_uppercase());
    let has_no_mission =
        || catalog.list_names(SPECS_DIR).is_ok_and(|names| names.iter().all(|name| name.starts_with('.')));
    match (action, package_code) {
        (Action::Implement | Action::Review, Some(code)) => KittyCommand::new(action.into()).operand(code),
        (Action::Implement, None) => suggest_change_command(catalog, request),
        (Action::Specify, _) => suggest_specify_command(request),
        // A plan needs a mission, and a mission starts with its spec.
        (Action::Plan | Action::Tasks, _) if has_no_mission() => suggest_specify_command(request),
        (Action::Plan | Action::Tasks | Action::Review, _) => KittyCommand::new(action.into()),
        (Action::Research, _) => KittyCommand::new("next"),
    }
}

/// Suggests `specify` for a feature, and otherwise `quick` with the existing paths that `request` names.
fn suggest_change_command(catalog: &DoctrineCatalog<'_>, request: &RequestText) -> KittyCommand {
    let mut paths: Vec<_> = request
        .line
        .split(' ')
        .map(|word| word.trim_matches(['`', '"', '\'', ',', ':', '(', ')']).trim_end_matches('.'))
        .filter(|word| word.contains(['/', '.']) && !word.starts_with('-') && catalog.contains_path(word))
        .collect();
    if paths.is_empty() {
        if is_feature_request(request) {
            return suggest_specify_command(request);
        }
        paths.push("**");
    }
    let command = KittyCommand::new("quick").operand(request.as_operand());
    paths.into_iter().fold(command, |command, path| command.option("own", path))
}

fn is_feature_request(request: &RequestText) -> bool {
    match request.words.first().map(String::as_str) {
        Some("add") => request.words.iter().any(|word| word == "feature"),
        Some(verb) => FEATURE_VERBS.contains(&verb),
        None => false,
    }
}

fn suggest_specify_command(request: &RequestText) -> KittyCommand {
    let name_words = request
        .words
        .iter()
        .filter(|word| !STOP_WORDS.contains(&word.as_str()))
        .skip_while(|word| governance::is_routing_verb(word))
        .take(MAX_NAME_WORDS);
    let name = text::join(name_words, "-");
    KittyCommand::new("specify").operand(if name.is_empty() { "feature" } else { &name })
}
