//! `upgrade`.

use std::fmt::Display;

use clap::Args;

use super::{
    environment::discover_project,
    message_args::MessageArgs,
    output::{BOLD, ExitStatus, Output, StyledText},
};
use crate::{
    commands::{self, UpgradeRequest, UpgradeResult},
    util::{KittyCommand, Result, text},
};

/// The maximum number of items printed per list. `--json` has all of them.
const MAX_LIST_ITEMS: usize = 8;

#[derive(Args)]
pub struct UpgradeArgs {
    /// Print the diff and the report, and change nothing
    #[arg(long = "dry-run")]
    is_dry_run: bool,
    #[command(flatten)]
    commit: MessageArgs,
}

impl UpgradeArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let request = UpgradeRequest { is_dry_run: self.is_dry_run, message: self.commit.message };
        let result = commands::upgrade_project(&discover_project()?, &request)?;
        Ok(output.print_result(&result, |page, result| render_result(page, result, self.is_dry_run)))
    }
}

fn render_result(page: &mut StyledText, result: &UpgradeResult, is_dry_run: bool) {
    page.plain(result.diff.as_deref().unwrap_or_default());
    render_summary(page, result, is_dry_run);
    let adopted_packages = result
        .adopted_packages
        .iter()
        .map(|package| format!("{} {} is {} on {}", package.mission, package.code, package.lane, package.branch));
    render_list(page, "Adopted branches", adopted_packages);
    render_list(page, "Conflicting lanes, resolved by the most recent source", result.lane_conflicts.iter());
    render_list(page, "Frontmatter repaired; invalid lines are now comments", result.repaired_paths.iter());
    render_list(
        page,
        "owned_files guessed; not enforced until you edit them or run finalize",
        result.guessed_ownership_paths.iter(),
    );
    let next_command = if is_dry_run && result.has_changes() {
        KittyCommand::new("upgrade")
    } else {
        KittyCommand::new("status").flag("all")
    };
    page.warnings(&result.warnings).next_command(next_command);
}

fn render_summary(page: &mut StyledText, result: &UpgradeResult, is_dry_run: bool) {
    if !result.has_changes() && result.commit.is_none() {
        page.line("Nothing to upgrade.");
        return;
    }
    if !result.missions.is_empty() {
        let verb = if is_dry_run { "Would convert" } else { "Converted" };
        let events = text::format_count(result.event_count, "event");
        page.line(format!("{verb} {}, adding {events}.", result.format_totals()));
    }
    if result.has_changes() {
        let prefix = if is_dry_run { "Planned: " } else { "" };
        page.line(format!("{prefix}{}.", format_change_counts(result)));
    }
    if let Some(commit) = result.commit {
        page.line(format!("Committed as {}.", commit.to_short_hex()));
    }
    if let Some(directory) = &result.backup_directory {
        page.line(format!("Untracked files are backed up in {}", directory.display()));
        if !result.unverified_paths.is_empty() {
            let commands = text::format_count(result.unverified_paths.len(), "Spec Kitty command");
            page.line(format!("The backup also has {commands} that appeared unmodified."));
        }
    }
}

fn format_change_counts(result: &UpgradeResult) -> String {
    let format_part = |count, noun, verb| (count > 0).then(|| format!("{} {verb}", text::format_count(count, noun)));
    let parts = [
        format_part(result.written_paths.len(), "file", "written"),
        format_part(result.removed_paths.len(), "file", "removed"),
        format_part(result.untracked_paths.len(), "file", "untracked"),
        format_part(result.removed_hooks.len(), "Spec Kitty hook", "removed"),
    ];
    text::join(parts.into_iter().flatten(), ", ")
}

fn render_list(page: &mut StyledText, heading: &str, items: impl ExactSizeIterator<Item = impl Display>) {
    let item_count = items.len();
    if item_count > 0 {
        page.styled(BOLD, format!("{heading}:")).line("");
    }
    for item in items.take(MAX_LIST_ITEMS) {
        page.line(format!("- {item}"));
    }
    if item_count > MAX_LIST_ITEMS {
        page.line(format!("- and {} more", item_count - MAX_LIST_ITEMS));
    }
}
