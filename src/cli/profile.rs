//! `profile`.

use clap::Subcommand;

use super::{
    charter::{MAX_ID_WIDTH, build_show_rules_command},
    environment::open_project,
    output::{BOLD, ExitStatus, Output, StyledText},
};
use crate::{
    commands::{self, ActivationState, ProfileListRequest, ProfileListResult, ProfileShowRequest, ProfileShowResult},
    governance::build_activate_profile_command,
    util::{KittyCommand, Result},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ProfileArgs {
    /// List the activated profiles
    List {
        /// Include profiles that are not activated
        #[arg(long, visible_alias = "show-available")]
        all: bool,
    },
    /// Show a profile with its inherited fields
    Show {
        /// The profile's id
        id: String,
        /// Show it even if it is not activated
        #[arg(long)]
        all: bool,
    },
}

impl ProfileArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = &open_project()?;
        Ok(match self {
            Self::List { all } => {
                let result = commands::list_profiles(project, &ProfileListRequest { include_inactive: all })?;
                output.print_result(&result, |page, result| render_profile_list(page, result, all))
            }
            Self::Show { id, all } => {
                let request = ProfileShowRequest { profile_id: id, include_inactive: all };
                output.print_result(&commands::show_profile(project, &request)?, render_profile)
            }
        })
    }
}

fn render_profile_list(page: &mut StyledText, result: &ProfileListResult, show_state: bool) {
    let id_width = result.profiles.iter().map(|profile| profile.profile_id.len()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    for profile in &result.profiles {
        page.styled(BOLD, format!("{:id_width$}  ", profile.profile_id));
        if show_state {
            page.plain(format!("{:8}  {}  ", profile.source_layer, profile.state));
        }
        page.line(format!("{} ({})", profile.name, profile.role.as_deref().unwrap_or("no role")));
    }
    page.warnings(&result.warnings);
    match result.profiles.iter().find(|profile| profile.state == ActivationState::Activated) {
        Some(profile) => page.next_command(KittyCommand::new("profile show").operand(&profile.profile_id)),
        None => page.line("No profile is activated.").next_command(build_activate_profile_command().flag("all")),
    };
}

fn render_profile(page: &mut StyledText, profile: &ProfileShowResult) {
    page.plain(&profile.markdown).line(format!("Layer: {}", profile.source_layer));
    if !profile.lineage.is_empty() {
        page.line(format!("Inherits from: {}", profile.lineage.join(", ")));
    }
    let next_command = if profile.is_active {
        build_show_rules_command().option("profile", &profile.profile_id)
    } else {
        build_activate_profile_command().operand(&profile.profile_id)
    };
    page.warnings(&profile.warnings).next_command(next_command);
}
