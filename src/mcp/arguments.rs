//! What the arguments of all tools have in common.

use serde_json::Value;

use crate::{
    commands::PackageRequest,
    context::{Selector, read_environment_actor},
    project::Project,
    util::Result,
};

/// The arguments of one tool.
pub trait ToolCall: Send + 'static {
    /// Runs the command, and returns the object that the CLI prints with `--json`.
    fn run(self, project: &Project) -> Result<Value>;
}

/// Defines a tool's arguments, with those that select the mission and the actor. An unknown argument is an error.
macro_rules! define_arguments {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $field_type:ty,)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* $field: $field_type,)*
            /// Your name: tool[:model[:profile[:role]]].
            agent: Option<String>,
            /// The token from implement or review.
            context: Option<String>,
            /// The mission's slug or number, if there are several.
            mission: Option<String>,
        }

        impl $name {
            fn to_selector(&self) -> Result<Selector> {
                build_selector(&self.agent, &self.context, &self.mission)
            }
        }
    };
}
pub(super) use define_arguments;

/// Models often fill an optional argument with an empty string.
pub(super) fn ignore_blank(argument: &Option<String>) -> Option<String> {
    argument.clone().filter(|text| !text.trim().is_empty())
}

pub(super) fn build_selector(
    agent: &Option<String>,
    context: &Option<String>,
    mission: &Option<String>,
) -> Result<Selector> {
    let actor = match ignore_blank(agent) {
        Some(agent) => Some(agent.parse()?),
        None => read_environment_actor()?,
    };
    Ok(Selector { context: ignore_blank(context), mission: ignore_blank(mission), actor, is_offline: false })
}

pub(super) fn build_package_request(selector: Selector, package: &Option<String>) -> PackageRequest {
    PackageRequest { selector, package: ignore_blank(package) }
}
