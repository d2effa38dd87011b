//! `undo`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{UndoRequest, UndoResult, undo_landing},
    merge::UndoMethod,
    util::{Result, text},
};

#[derive(Args)]
pub struct UndoArgs {
    /// Report the packages, the files and the method, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl UndoArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = UndoRequest { selector: self.selector.to_selector()?, is_dry_run: self.dry_run };
        Ok(output.print_result(&undo_landing(&open_project()?, &request)?, render_result))
    }
}

fn render_result(page: &mut StyledText, UndoResult { outcome, next, warnings }: &UndoResult) {
    let target = &outcome.target;
    let codes = text::format_truncated_list(&outcome.undone);
    let method = match outcome.method {
        UndoMethod::Reset => format!("by moving {target} back"),
        UndoMethod::Revert => format!("with a revert commit on {target}"),
    };
    match outcome.commit {
        Some(commit) => {
            page.line(format!("Undid the landing of {codes} {method}; {target} is at {}", commit.to_short_hex()));
            page.line(format!("Approved again: {codes}. To rework one, reject it; otherwise the next merge lands it"));
        }
        None => {
            page.line(format!("Would undo the landing of {codes} {method}"));
            page.line(format!("Files: {}", text::format_truncated_list(&outcome.files)));
        }
    }
    if outcome.commit.is_some() && outcome.method == UndoMethod::Revert {
        page.line(format!("Nothing was pushed; other clones see the undo once they have pulled {target}"));
    }
    page.warnings(warnings).next_command(next);
}
