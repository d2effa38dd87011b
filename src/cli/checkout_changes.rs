//! Renders the files that `init`, `uninstall` and `agent` changed.

use super::output::{COMMAND, StyledText};
use crate::{install::CheckoutChanges, util::text};

/// Renders the project's agents and the file counts, followed by [`render_commit_instructions`].
pub fn render_changes(page: &mut StyledText, changes: &CheckoutChanges) {
    if !changes.agents.is_empty() {
        page.line(format!("Agents: {}", changes.agents.join(", ")));
    }
    for (verb, paths) in [("Wrote", &changes.written_paths), ("Removed", &changes.removed_paths)] {
        if !paths.is_empty() {
            page.line(format!("{verb} {}.", text::format_count(paths.len(), "file")));
        }
    }
    render_commit_instructions(page, changes);
}

/// Renders the warnings, and the command that commits the changes.
pub fn render_commit_instructions(page: &mut StyledText, changes: &CheckoutChanges) {
    page.warnings(&changes.warnings);
    if let Some(command) = &changes.commit_command {
        page.line("Nothing is committed. To commit now:").plain("  ").styled(COMMAND, command).line("");
    }
}
