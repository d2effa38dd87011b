//! `charter`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use clap::{ArgGroup, Args, Subcommand};
use strum::EnumMessage;

use super::{
    enum_parser::build_enum_parser,
    environment::open_project,
    output::{BOLD, DIM, ExitStatus, Output, StyledText},
};
use crate::{
    commands::{
        self, ActivationRequest, ActivationResult, ActivationState, CharterContextRequest, CharterContextResult,
        CharterGenerateResult, DoctrineListRequest, DoctrineListResult, InterviewRequest,
    },
    governance::{Action, ActivationMode, InterviewQuestion},
    util::{IoContext, KittyCommand, Result, text},
};

/// A longer id does not widen the id column.
pub const MAX_ID_WIDTH: usize = 40;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CharterArgs {
    /// Answer a few questions about the project
    Interview {
        /// Read the answers from a YAML file
        #[arg(long, value_name = "FILE")]
        answers: Option<PathBuf>,
        /// Use the default for each unanswered question
        #[arg(long)]
        defaults: bool,
    },
    /// Generate a charter from the answers and the doctrine, unless a user wrote one
    Generate,
    /// Print the rules for an action, or one item
    #[command(group(ArgGroup::new("selection").required(true).multiple(true)))]
    Context {
        /// The action to select rules for
        #[arg(long, group = "selection", ignore_case = true, value_parser = build_enum_parser(Action::get_documentation))]
        action: Option<Action>,
        /// Print this item instead
        #[arg(long, group = "selection", value_name = "KIND:ID")]
        include: Option<String>,
        /// Select the rules for this profile
        #[arg(long, value_name = "ID", conflicts_with = "include")]
        profile: Option<String>,
        /// Select the rules for this role
        #[arg(long, conflicts_with = "include")]
        role: Option<String>,
    },
    /// List the doctrine and its activation state
    List {
        /// Only this kind
        kind: Option<String>,
    },
    /// Activate items
    Activate(ActivationArgs),
    /// Deactivate items
    Deactivate(ActivationArgs),
}

#[derive(Args)]
pub struct ActivationArgs {
    /// directive, tactic, styleguide, toolguide, procedure, paradigm or agent-profile; or KIND:ID
    kind: String,
    /// The items' ids
    ids: Vec<String>,
    /// Every item of the kind, including those added later
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

impl From<ActivationArgs> for ActivationRequest {
    fn from(args: ActivationArgs) -> Self {
        Self { kind: args.kind, ids: args.ids, is_entire_kind: args.all }
    }
}

impl CharterArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = &open_project()?;
        Ok(match self {
            Self::Interview { answers, defaults } => {
                let is_interactive = !output.is_json && io::stdin().is_terminal();
                let request = InterviewRequest {
                    answers_file: answers,
                    use_defaults: defaults,
                    prompt: is_interactive.then_some(prompt_for_answer),
                };
                output.print_result(&commands::run_interview(project, &request)?, |page, result| {
                    page.line(format!("The answers are in {}.", result.path));
                    page.next_command(KittyCommand::new("charter generate"));
                })
            }
            Self::Generate => output.print_result(&commands::generate_charter(project)?, render_generated_charter),
            Self::Context { action, include, profile, role } => {
                let request = CharterContextRequest { action, include, profile_id: profile, role };
                output.print_result(&commands::get_charter_context(project, &request)?, render_context)
            }
            Self::List { kind } => output
                .print_result(&commands::list_doctrine(project, &DoctrineListRequest { kind })?, render_doctrine_list),
            Self::Activate(args) => {
                output.print_result(&commands::activate_doctrine(project, &args.into())?, render_activation)
            }
            Self::Deactivate(args) => {
                output.print_result(&commands::deactivate_doctrine(project, &args.into())?, render_activation)
            }
        })
    }
}

/// Returns the command that shows the effect of a change to the rules.
pub fn build_show_rules_command() -> KittyCommand {
    KittyCommand::new("charter context").option("action", Action::Implement)
}

fn prompt_for_answer(question: &InterviewQuestion, current_answer: &str) -> Result<String> {
    StyledText::default()
        .styled(BOLD, question.prompt)
        .styled(DIM, format!(" [{current_answer}]"))
        .plain("\n> ")
        .print_to_stderr();
    let mut line = String::new();
    io::stdin().read_line(&mut line).with_path_context("read", "the terminal".as_ref())?;
    Ok(line)
}

fn render_generated_charter(page: &mut StyledText, charter: &CharterGenerateResult) {
    if charter.is_written {
        page.line(format!(
            "Wrote {}, with {} of doctrine.",
            charter.path,
            text::format_count(charter.resolved.len(), "item")
        ));
    } else {
        page.line(format!("Kept {}: a user wrote or edited it, so briefs use it unchanged.", charter.path));
    }
    page.warnings(&charter.warnings).next_command(build_show_rules_command());
}

fn render_context(page: &mut StyledText, result: &CharterContextResult) {
    page.plain(match result {
        CharterContextResult::Rules(rules) if rules.text.is_empty() => "No rules apply to this action.\n",
        CharterContextResult::Rules(rules) => &rules.text,
        CharterContextResult::Item { text, .. } => text,
    });
}

fn render_doctrine_list(page: &mut StyledText, result: &DoctrineListResult) {
    let items = result.kinds.iter().flat_map(|listing| &listing.items);
    let id_width = items.map(|item| item.id.len()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    for listing in &result.kinds {
        page.styled(BOLD, listing.kind).line(match listing.activation {
            ActivationMode::All => ": all are activated",
            ActivationMode::None => ": none is activated",
            ActivationMode::Explicit => ": those listed are activated",
        });
        for item in &listing.items {
            let state = ActivationState::from_is_active(item.is_active);
            page.line(format!("  {:id_width$}  {:8}  {state}  {}", item.id, item.layer, item.title));
        }
        if !listing.unresolved.is_empty() {
            page.line(format!("  listed, but not found: {}", text::format_truncated_list(&listing.unresolved)));
        }
    }
    page.warnings(&result.warnings).next_command(build_show_rules_command());
}

fn render_activation(page: &mut StyledText, result: &ActivationResult) {
    let kind = result.kind;
    page.plain(if result.is_modified { format!("Changed {}. ", result.file) } else { "Nothing changed. ".into() });
    page.line(match result.active_ids.as_deref() {
        None => format!("Every {kind} is activated."),
        Some([]) => format!("No {kind} is activated."),
        Some(ids) => {
            format!("Activated: {}.\nAny {kind} added later must be activated too.", text::format_truncated_list(ids))
        }
    });
    page.next_command(kind.list_command());
}
