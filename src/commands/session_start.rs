//! `session-start`: what an agent should know when its session starts.

use schemars::JsonSchema;
use serde::Serialize;

use super::{NextRequest, get_next_step};
use crate::{
    context::{Context, Selector},
    harness::{Health, check_health},
    project::{Project, schema},
    util::{ContextToken, Error, PackageId, Result, Slug, SuggestedCommand, VERSION, WpCode},
};

/// The result of `session-start`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SessionStartResult {
    /// The version of git kitty.
    pub version: &'static str,
    /// Whether the project needs `upgrade`, or a newer git kitty is available.
    #[schemars(with = "String")]
    pub health: Health,
    /// The newer version, if one is known.
    pub available_version: Option<String>,
    /// The package that the checkout is bound to.
    pub work_package: Option<BoundPackage>,
    /// The next step, or the remedy for the error that hides it.
    pub next: SuggestedStep,
}

/// The package that a checkout is bound to.
#[derive(Debug, Serialize, JsonSchema)]
pub struct BoundPackage {
    /// The package's label.
    pub code: WpCode,
    /// The package's id.
    pub id: PackageId,
    /// The mission's slug.
    pub mission: Slug,
    /// The token of the binding.
    pub context: ContextToken,
}

/// A step for the agent.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SuggestedStep {
    /// The command, if there is one.
    pub command: Option<SuggestedCommand>,
    /// Why.
    pub reason: String,
}

impl From<Error> for SuggestedStep {
    fn from(error: Error) -> Self {
        match error.hint().first_command() {
            Some(command) => Self { command: Some(command.clone()), reason: error.to_string() },
            None => Self { command: None, reason: format!("{error}. {}", error.hint()) },
        }
    }
}

/// Describes the project to the harness `agent`. It never waits for the network, and works under any schema version.
pub fn start_session(project: &Project, agent: Option<&str>) -> Result<SessionStartResult> {
    // The step is only advice, and the command that it names scans the branches again.
    let project = &Project { reuses_branch_scan: true, ..project.clone() };
    let (health, available_version) = check_health(project)?;
    // `next` reports a binding that cannot be read.
    let work_package = Context::find_bound(project).ok().flatten().map(|context| BoundPackage {
        code: context.wp_code,
        id: context.work_package_id,
        mission: context.feature_slug,
        context: context.token,
    });
    // A binding names the actor more precisely than a harness's name does.
    let actor = if work_package.is_some() { None } else { agent.and_then(|name| name.parse().ok()) };
    let request =
        NextRequest { selector: Selector { actor, is_offline: true, ..Selector::default() }, ..NextRequest::default() };
    let next = match schema::require_current_schema(project).and_then(|_| get_next_step(project, &request)) {
        Ok(step) => SuggestedStep { command: Some(step.command), reason: step.reason },
        Err(error) => error.into(),
    };
    Ok(SessionStartResult { version: VERSION, health, available_version, work_package, next })
}
