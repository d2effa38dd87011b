//! `merge`.

use clap::Args;
use strum::EnumMessage;

use super::{
    enum_parser::build_enum_parser,
    environment::open_project,
    output::{ExitStatus, Output, StyledText},
    result_views::{render_cleanup, render_saved_files},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{MergeOperation, MergeReport, MergeRequest, MergeResult, merge_mission},
    merge::{MergeOptions, MergeOutcome},
    ownership::is_lock_file,
    project::MergeStrategy,
    util::{KittyCommand, Result, Slug, text},
};

#[derive(Args)]
pub struct MergeArgs {
    /// The shape of the history [default: merge.strategy, else merge]
    #[arg(long, ignore_case = true, value_parser = build_enum_parser::<MergeStrategy>(MergeStrategy::get_documentation))]
    strategy: Option<MergeStrategy>,
    /// Land the approved packages whose dependencies land or have landed, and leave the others
    #[arg(long)]
    ready: bool,
    /// Merge in memory, and report the order and the conflicts
    #[arg(long)]
    dry_run: bool,
    /// Run this on the merged files before the target moves [default: kitty.verify]
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// Fast-forward the target from its upstream first, and push it afterwards
    #[arg(long)]
    push: bool,
    /// Keep the worktrees and branches
    #[arg(long)]
    keep: bool,
    /// At a conflict, report it and exit with 1 instead of pausing
    #[arg(long)]
    no_pause: bool,
    /// Resume after a conflict, with the same strategy and commits
    #[arg(long, alias = "continue", group = "operation", conflicts_with_all = ["strategy", "ready", "dry_run", "verify", "push", "keep", "no_pause"])]
    resume: bool,
    /// Discard a paused merge
    #[arg(long, group = "operation", conflicts_with = "dry_run")]
    abort: bool,
    /// Only mark as done the packages that reached the target in another way
    #[arg(long, group = "operation", conflicts_with = "dry_run")]
    reconcile: bool,
    /// Delete a stored resolution, by its id or its path, so that its conflict is shown again
    #[arg(long, value_name = "ID|PATH", group = "operation", conflicts_with = "dry_run")]
    drop_resolution: Option<String>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl MergeArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let Self { strategy, ready, dry_run, verify, push, keep, no_pause, .. } = self;
        let operation = if self.abort {
            MergeOperation::Abort
        } else if let Some(name) = self.drop_resolution {
            MergeOperation::DropResolution(name)
        } else if self.reconcile {
            MergeOperation::Reconcile
        } else if self.resume {
            MergeOperation::Resume
        } else {
            MergeOperation::Start(MergeOptions { strategy, ready, dry_run, verify, push, keep, no_pause })
        };
        let result =
            merge_mission(&open_project()?, &MergeRequest { selector: self.selector.to_selector()?, operation })?;
        output.print_result(&result, render_result);
        let has_conflicts =
            matches!(&result.report, MergeReport::Outcome(outcome) if outcome.get_conflicts().is_some());
        Ok(match (has_conflicts, dry_run || no_pause) {
            (false, _) => ExitStatus::Success,
            (true, true) => ExitStatus::Failure,
            (true, false) => ExitStatus::Paused,
        })
    }
}

fn render_result(page: &mut StyledText, result: &MergeResult) {
    match &result.report {
        MergeReport::Outcome(outcome) => {
            render_resolutions(page, outcome);
            render_landing(page, outcome, &result.mission.slug);
            render_cleanup(page, &outcome.cleanup);
            render_conflicts(page, outcome, &result.mission.slug);
            if let Some(hint) = &result.rework_hint {
                page.line(hint);
            }
            page.warnings(&outcome.warnings);
        }
        MergeReport::Dropped { dropped_resolutions } => {
            page.line(format!("Dropped the stored resolution {}", text::format_truncated_list(dropped_resolutions)));
        }
        MergeReport::Aborted { saved, .. } => {
            render_saved_files(page, saved);
            page.line(format!("Aborted the merge; {} has not moved", result.mission.target_branch));
        }
    }
    page.next_command(&result.next);
}

fn render_resolutions(page: &mut StyledText, outcome: &MergeOutcome) {
    let (reused, regenerated) =
        if outcome.dry_run { ("Would reuse", "Would regenerate") } else { ("Reused", "Regenerated") };
    for resolution in &outcome.reused_resolutions {
        let paths = text::format_truncated_list(resolution.paths.iter().chain(&resolution.extra_paths));
        if let Some(code) = resolution.resolved_in {
            page.line(format!("{reused} the resolution in {code} for {paths}"));
        } else if let Some(id) = &resolution.id {
            page.line(format!("{reused} the stored resolution of {paths} (to delete it: --drop-resolution {id})"));
        }
    }
    if !outcome.regenerated.is_empty() {
        page.line(format!(
            "{regenerated} {} with kitty.lockCommand",
            text::format_truncated_list(&outcome.regenerated)
        ));
    }
}

fn render_landing(page: &mut StyledText, outcome: &MergeOutcome, slug: &Slug) {
    let target = &outcome.target;
    if !outcome.reconciled.is_empty() {
        let effect = if outcome.dry_run { "" } else { ", and now done" };
        page.line(format!("Found in {target} already{effect}: {}", text::format_truncated_list(&outcome.reconciled)));
    }
    if let Some((commit, previous_tip)) = outcome.commit.zip(outcome.previous) {
        page.line(format!(
            "Landed {} on {target} as {}",
            text::format_truncated_list(&outcome.landed),
            commit.to_short_hex()
        ));
        let undo = KittyCommand::new("undo").option("mission", slug);
        page.line(format!("{target} was at {previous_tip}; to reverse this landing: {undo}"));
    } else if outcome.order.is_empty() {
        page.line(format!("Nothing to land on {target}"));
    } else if outcome.dry_run {
        page.line(format!("Would land on {target}, in this order: {}", text::join(&outcome.order, ", ")));
    }
    if !outcome.squashed.is_empty() {
        let codes = text::format_truncated_list(&outcome.squashed);
        page.line(format!(
            "Landed as one commit each, because their commits have unapproved content or do not replay: {codes}"
        ));
    }
    if let Some(remote) = &outcome.pushed {
        page.line(format!("Pushed {target} to {remote}"));
    }
}

fn render_conflicts(page: &mut StyledText, outcome: &MergeOutcome, slug: &Slug) {
    let Some(report) = outcome.get_conflicts() else { return };
    let target = &outcome.target;
    for cause in &report.causes {
        page.line(format!(
            "{} conflicts with {}; {target} has not moved:",
            cause.work_package,
            cause.format_other_side(target)
        ));
        for path in &cause.paths {
            let advice =
                if is_lock_file(path) { " (a lock file: resolve its manifest, then regenerate it)" } else { "" };
            page.line(format!("  {}{advice}", text::to_single_line(path)));
        }
    }
    if let Some(workspace) = &report.workspace {
        page.line(format!("Resolve them in {}", workspace.display()));
        page.line(format!("There, ours is {target} with the earlier packages, and theirs is the package"));
        page.line(format!(
            "To abort the merge, which any rework requires: {}",
            KittyCommand::new("merge").flag("abort").option("mission", slug)
        ));
    }
}
