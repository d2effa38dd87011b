//! `context`.

use clap::Subcommand;
use serde_json::{Value, json};

use super::{
    environment::open_project,
    output::{DIM, ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{PackageRequest, resolve_context, show_context},
    context::Context,
    util::{Result, text},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ContextArgs {
    /// Create a token that identifies a package
    Resolve {
        /// The package
        #[arg(long)]
        wp: Option<String>,
        #[command(flatten)]
        selector: SelectorArgs,
    },
    /// Show the context of a token, or of this worktree
    Show {
        /// The token
        #[arg(conflicts_with = "context")]
        token: Option<String>,
        #[command(flatten)]
        selector: SelectorArgs,
    },
}

impl ContextArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let context = match self {
            Self::Resolve { wp, selector } => {
                resolve_context(&project, &PackageRequest { selector: selector.to_selector()?, package: wp })?
            }
            Self::Show { token, mut selector } => {
                selector.context = selector.context.or(token);
                show_context(&project, &selector.to_selector()?)?
            }
        };
        Ok(output.print_result(&context, render_context))
    }
}

fn render_context(page: &mut StyledText, context: &Context) {
    for (key, value) in json!(context).as_object().into_iter().flatten() {
        page.styled(DIM, format!("{key:19}")).line(format_value(value));
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => text::join(items.iter().map(format_value), ", "),
        other => other.to_string(),
    }
}
