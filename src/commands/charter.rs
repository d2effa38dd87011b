//! The subcommands of `charter`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    governance::{
        self, Action, ActionRules, ActivationChange, ActivationUpdate, DoctrineCatalog, DoctrineKind, DoctrineRef,
        GeneratedCharter, INTERVIEW_QUESTIONS, InterviewAnswers, InterviewQuestion, KindListing,
    },
    project::Project,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result},
};

/// Asks the user a question, given its current answer. A blank response keeps that answer.
pub type InterviewPrompt = fn(&InterviewQuestion, &str) -> Result<String>;

/// The parameters of [`run_interview`].
#[derive(Debug, Default)]
pub struct InterviewRequest {
    /// A YAML file to import the answers from.
    pub answers_file: Option<PathBuf>,
    /// Whether to use the default for each unanswered question instead of prompting.
    pub use_defaults: bool,
    /// `None` if the caller is not interactive.
    pub prompt: Option<InterviewPrompt>,
}

/// The result of `charter interview`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct InterviewResult {
    /// The saved answers.
    #[serde(flatten)]
    pub answers: InterviewAnswers,
    /// The file that holds the answers.
    pub path: &'static str,
}

/// Collects the interview answers and saves them.
pub fn run_interview(project: &Project, request: &InterviewRequest) -> Result<InterviewResult> {
    let mut answers = InterviewAnswers::load(project)?;
    if let Some(path) = &request.answers_file {
        answers.import_file(path)?;
    } else if !request.use_defaults {
        let Some(prompt) = request.prompt else {
            let command = KittyCommand::new("charter interview").flag("defaults");
            let hint = Hint::new("Pass --answers FILE, or use the defaults", command);
            return Err(Error::new(ErrorCode::Usage, "cannot prompt for answers without a terminal", hint));
        };
        for question in &INTERVIEW_QUESTIONS {
            let response = prompt(question, &answers.get_answer(question.key))?;
            if !response.trim().is_empty() {
                answers.set_answer(question.key, response.trim());
            }
        }
    }
    let path = answers.save(project)?;
    Ok(InterviewResult { answers, path })
}

/// The result of `charter generate`.
pub type CharterGenerateResult = GeneratedCharter;

/// Generates the charter, unless a user wrote or edited the existing one.
pub fn generate_charter(project: &Project) -> Result<CharterGenerateResult> {
    governance::generate_charter(project)
}

/// The parameters of [`get_charter_context`].
#[derive(Debug, Default)]
pub struct CharterContextRequest {
    /// The action to select rules for.
    pub action: Option<Action>,
    /// The `KIND:ID` of one item to render. It takes precedence over `action`.
    pub include: Option<String>,
    /// The profile to select rules for.
    pub profile_id: Option<String>,
    /// The role to select rules for.
    pub role: Option<String>,
}

/// The result of `charter context`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum CharterContextResult {
    /// The rules for `--action`.
    Rules(ActionRules),
    /// The item that `--include` names.
    Item {
        /// The item's `KIND:ID`.
        include: String,
        /// The item as Markdown.
        text: String,
    },
}

/// Renders the rules for an action, or one item.
pub fn get_charter_context(project: &Project, request: &CharterContextRequest) -> Result<CharterContextResult> {
    let catalog = DoctrineCatalog::load(project, None);
    if request.include.is_none()
        && let Some(action) = request.action
    {
        // A brief falls back to a default profile, but an explicit request for an unusable one fails.
        if let Some(id) = &request.profile_id {
            catalog.get_profile(id, false)?;
        }
        let rules = catalog.build_rules(action, request.profile_id.as_deref(), request.role.as_deref());
        return Ok(CharterContextResult::Rules(rules));
    }
    let reference: DoctrineRef = request.include.as_deref().unwrap_or_default().parse()?;
    Ok(CharterContextResult::Item { include: reference.to_string(), text: catalog.render_item(&reference)? })
}

/// The parameters of [`list_doctrine`].
#[derive(Debug, Default)]
pub struct DoctrineListRequest {
    /// The name of the kind to list, or `None` for every kind.
    pub kind: Option<String>,
}

/// The result of `charter list`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct DoctrineListResult {
    /// The items, grouped by kind.
    pub kinds: Vec<KindListing>,
    /// The diagnostics of the doctrine.
    pub warnings: Vec<Diagnostic>,
}

/// Lists the doctrine with its activation state.
pub fn list_doctrine(project: &Project, request: &DoctrineListRequest) -> Result<DoctrineListResult> {
    let kind = request.kind.as_deref().map(str::parse).transpose()?;
    let catalog = DoctrineCatalog::load(project, None);
    Ok(DoctrineListResult { kinds: catalog.list_items(kind), warnings: catalog.collect_diagnostics() })
}

/// The parameters of [`activate_doctrine`] and [`deactivate_doctrine`].
#[derive(Debug)]
pub struct ActivationRequest {
    /// The name of a kind, or `KIND:ID`.
    pub kind: String,
    /// The ids of the items.
    pub ids: Vec<String>,
    /// Whether to change every item of the kind. It excludes ids.
    pub is_entire_kind: bool,
}

/// The result of `charter activate` and `charter deactivate`.
pub type ActivationResult = ActivationUpdate;

/// Activates doctrine items.
pub fn activate_doctrine(project: &Project, request: &ActivationRequest) -> Result<ActivationResult> {
    change_activation(project, request, ActivationChange::Activate)
}

/// Deactivates doctrine items.
pub fn deactivate_doctrine(project: &Project, request: &ActivationRequest) -> Result<ActivationResult> {
    change_activation(project, request, ActivationChange::Deactivate)
}

fn change_activation(
    project: &Project,
    request: &ActivationRequest,
    change: ActivationChange,
) -> Result<ActivationResult> {
    let mut kind_name = request.kind.as_str();
    let mut ids = request.ids.clone();
    if let Some((prefix, id)) = kind_name.split_once(':') {
        kind_name = prefix;
        ids.insert(0, id.into());
    }
    let kind: DoctrineKind = kind_name.parse()?;
    if ids.is_empty() != request.is_entire_kind {
        let hint = Hint::new("List the ids", kind.list_command());
        return Err(Error::new(ErrorCode::Usage, format!("pass either {kind} ids or --all"), hint));
    }
    governance::update_activation(project, kind, (!request.is_entire_kind).then_some(&ids), change)
}
