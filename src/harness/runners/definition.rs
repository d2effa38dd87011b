//! The properties in which built-in runners differ, and the parameters of one launch.

use std::{path::Path, process::Command};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    parser_state::{ParserState, RunnerFailure},
    permissions::Permissions,
};
use crate::{
    events::{Role, Usage},
    git::{Checkout, Repo},
    util::Result,
};

/// The parameters of one attempt's process.
pub struct Launch<'a> {
    /// The role, which selects the permissions.
    pub role: Role,
    /// The working directory: a slot of the pool, or the main checkout for a planner.
    pub checkout: &'a Checkout,
    /// The repository.
    pub repo: &'a Repo,
    /// A directory for policy files, which must exist until the process exits.
    pub temp_directory: &'a Path,
    /// The conversation to resume. One of another runner is ignored.
    pub conversation: Option<&'a Conversation>,
    /// The amount that this attempt may spend. Only Claude Code enforces it by itself.
    pub max_cost_usd: Option<f64>,
}

/// A harness's conversation that a later attempt can resume.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub(super) runner_name: String,
    pub(super) id: String,
    /// The last usage that the harness reported.
    pub(super) reported_usage: Usage,
}

/// A harness that git kitty can run without configuration.
#[derive(Debug)]
pub(super) struct BuiltinRunner {
    /// The name of the runner and of its program, and the key of its harness.
    pub name: &'static str,
    pub npm_package: &'static str,
    pub login_command: &'static str,
    /// The arguments for unattended operation, with the prompt on standard input and JSON lines on standard output.
    pub arguments: &'static [&'static str],
    /// The arguments before a conversation's id.
    pub resume_arguments: &'static [&'static str],
    pub reports_cost: bool,
    /// Whether the usage that is reported after a resume includes the earlier attempts.
    pub is_usage_cumulative: bool,
    pub failures_by_exit_code: &'static [(i32, RunnerFailure)],
    /// The failures that lines of standard error indicate, by a lowercase substring.
    pub failures_by_error_text: &'static [(&'static str, RunnerFailure)],
    /// The substrings of standard error that indicate a denial that standard output lacks.
    pub denial_error_texts: &'static [&'static str],
    /// Adds the arguments and variables that enforce the permissions and limits.
    pub apply_limits: fn(&mut Command, &Launch<'_>, &Permissions) -> Result<()>,
    /// Interprets one JSON object of standard output.
    pub parse_record: fn(&mut ParserState, &Value),
}
