//! `pool list` and `pool warm`.

use clap::Subcommand;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    result_views::render_saved_files,
};
use crate::{
    commands::{PoolWarmRequest, SlotSummary, list_pool, warm_pool},
    util::{Result, text},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PoolArgs {
    /// List this clone's slots
    List,
    /// Create idle slots and run kitty.setup in them, so that the next claims start with warm caches
    Warm {
        /// The number of agent slots that are idle afterwards
        count: usize,
    },
}

impl PoolArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        Ok(match self {
            Self::List => output.print_result(&list_pool(&project)?, |page, result| render_slots(page, &result.slots)),
            Self::Warm { count } => {
                output.print_result(&warm_pool(&project, &PoolWarmRequest { count })?, |page, result| {
                    page.line(format!("Created {}", text::format_count(result.created.len(), "slot")));
                    render_slots(page, &result.slots);
                    render_saved_files(page, &result.saved);
                })
            }
        })
    }
}

fn render_slots(page: &mut StyledText, slots: &[SlotSummary]) {
    if slots.is_empty() {
        page.line("The pool has no slots");
    }
    for slot in slots {
        let package = slot.work_package.map_or_default(|code| format!("{code} of "));
        let holder = slot.mission.as_ref().map_or_default(|slug| format!(" ({package}{slug})"));
        page.line(format!("{:>2}  {}  {:<6}  {}{holder}", slot.index, slot.purpose, slot.state, slot.path.display()));
    }
}
