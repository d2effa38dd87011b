//! The arguments that select a command's mission, package and actor.

use clap::Args;

use crate::{
    commands::PackageRequest,
    context::{Selector, read_environment_actor},
    events::Actor,
    util::{Result, WpCode},
};

// A doc comment on these types would replace the description of each command that flattens them.
#[derive(Args, Debug, Clone, Default)]
#[command(next_help_heading = "Mission and actor")]
pub struct SelectorArgs {
    /// The token from `implement`, `review` or `context resolve`
    #[arg(long, value_name = "TOKEN")]
    pub context: Option<String>,
    /// The mission: its id, slug, number or a unique prefix
    #[arg(long, alias = "feature")]
    pub mission: Option<String>,
    /// The actor: tool[:model[:profile[:role]]] [default: $KITTY_AGENT]
    #[arg(long)]
    agent: Option<String>,
    /// The actor's tool
    #[arg(long, hide_short_help = true)]
    tool: Option<String>,
    /// The actor's model
    #[arg(long, hide_short_help = true)]
    model: Option<String>,
    /// The actor's profile
    #[arg(long, hide_short_help = true)]
    profile: Option<String>,
    /// The actor's role
    #[arg(long, hide_short_help = true)]
    role: Option<String>,
    /// In shared mode, do not contact the remote, not even for a claim
    #[arg(long, hide_short_help = true)]
    offline: bool,
}

impl SelectorArgs {
    pub fn to_selector(&self) -> Result<Selector> {
        let parts = [&self.tool, &self.model, &self.profile, &self.role].map(Option::as_deref);
        let mut actor = match &self.agent {
            Some(agent) => Some(agent.parse::<Actor>()?),
            None if self.tool.is_none() => read_environment_actor()?,
            None => None,
        };
        if parts.iter().any(Option::is_some) {
            actor = Some(actor.unwrap_or_default().with_overrides(&Actor::new(parts)));
        }
        Ok(Selector { context: self.context.clone(), mission: self.mission.clone(), actor, is_offline: self.offline })
    }
}

#[derive(Args)]
pub struct PackageArgs {
    /// The package [default: the token's, this worktree's, or the only one that fits]
    #[arg(value_name = "WP")]
    wp: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl PackageArgs {
    pub fn to_request(&self) -> Result<PackageRequest> {
        Ok(PackageRequest { selector: self.selector.to_selector()?, package: self.wp.clone() })
    }
}

// For commands whose positional arguments are something else.
#[derive(Args)]
pub struct PackageOptionArgs {
    /// The package, which may also be the first positional argument
    #[arg(long, value_name = "WP")]
    wp: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl PackageOptionArgs {
    /// Without `--wp`, removes a package label from the front of `operands`, if other operands follow it.
    pub fn to_request(&self, operands: &mut Vec<String>) -> Result<PackageRequest> {
        let mut package = self.wp.clone();
        if package.is_none() && operands.len() > 1 && operands[0].parse::<WpCode>().is_ok() {
            package = Some(operands.remove(0));
        }
        Ok(PackageRequest { selector: self.selector.to_selector()?, package })
    }
}
