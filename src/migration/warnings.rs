//! Warnings about problems that an upgrade cannot resolve. Each covers all cases of its kind, to keep the output short.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    layout, legacy_log::LegacyLog, legacy_meta::LegacyMeta, plan::UpgradePlan, repository_snapshot::RepositorySnapshot,
};
use crate::{
    git::{Branch, FileKind, Repo},
    project::{FileSource, SPECS_DIR},
    util::{ErrorCode, Hint, KittyCommand, Result, Slug, SuggestedCommand, WpCode, shell, text},
};

const MAX_COMMANDS_PER_ACTION: usize = 3;
/// The branch that hints create for an upgrade on a detached `HEAD`.
const UPGRADE_BRANCH: &str = "git-kitty-upgrade";

/// The problems that remain in a converted mission.
pub struct UnresolvedItems {
    pub slug: Slug,
    /// The target, if the mission is unfinished and the target is not the current branch.
    pub other_target: Option<Branch>,
    /// The packages in a review lane whose branch is not in this clone.
    pub branchless_packages: Vec<WpCode>,
    /// The planned packages, if every checkbox of the mission is checked.
    pub checked_packages: Vec<WpCode>,
}

fn build_hint(description: &str, commands: impl Iterator<Item = impl Into<SuggestedCommand>>) -> Hint {
    commands.take(MAX_COMMANDS_PER_ACTION).fold(Hint::from(description), Hint::with_command)
}

fn get_branch_name(snapshot: &RepositorySnapshot) -> &str {
    snapshot.branch.as_ref().map_or(UPGRADE_BRANCH, Branch::as_str)
}

/// Prepends the creation of the branch that `hint` names, if `HEAD` is detached.
fn prepend_branch_creation(snapshot: &RepositorySnapshot, hint: Hint) -> Hint {
    if snapshot.branch.is_some() {
        return hint;
    }
    Hint::new("HEAD is detached, so create a branch first", format!("git switch -c {UPGRADE_BRANCH}")).with_hint(hint)
}

/// Warns about unfinished missions whose target is missing or does not get the upgrade's commit.
pub fn warn_other_targets(snapshot: &RepositorySnapshot, missions: &[UnresolvedItems], plan: &mut UpgradePlan) {
    let current_branch = get_branch_name(snapshot);
    let (outdated_targets, missing_targets): (BTreeMap<_, _>, BTreeMap<_, _>) = missions
        .iter()
        .filter_map(|mission| Some((mission.slug.as_str(), mission.other_target.as_ref()?)))
        .partition(|(_, target)| snapshot.find_tip(target).is_some());
    let format_names = |targets: &BTreeMap<&str, &Branch>| {
        text::format_truncated_list(targets.iter().map(|(slug, target)| format!("{slug} ({target})")))
    };
    let build_retarget = |slug: &&str| KittyCommand::new("retarget").operand(current_branch).option("mission", slug);
    if !missing_targets.is_empty() {
        let message =
            format!("unfinished missions whose target is not in this clone: {}", format_names(&missing_targets));
        let hint = build_hint("To finish one on this branch", missing_targets.keys().map(build_retarget));
        plan.add_warning(ErrorCode::UnknownBranch, message, prepend_branch_creation(snapshot, hint));
    }
    if !outdated_targets.is_empty() {
        let message =
            format!("unfinished missions whose target lacks this upgrade: {}", format_names(&outdated_targets));
        let targets: BTreeSet<_> = outdated_targets.values().collect();
        let merge_commands = targets.iter().map(|target| format_merge_command(snapshot, target));
        let hint = build_hint("Merge the upgrade into the target", merge_commands)
            .with_hint(build_hint("Or finish a mission on this branch", outdated_targets.keys().map(build_retarget)));
        plan.add_warning(ErrorCode::OffTarget, message, prepend_branch_creation(snapshot, hint));
    }
}

/// Warns about packages in a review lane whose branch is not in this clone.
pub fn warn_branchless_packages(missions: &[UnresolvedItems], plan: &mut UpgradePlan) {
    let mut names = Vec::new();
    let mut commands = Vec::new();
    for mission in missions {
        for code in &mission.branchless_packages {
            names.push(format!("{} {code}", mission.slug));
            commands.push(build_done_command(&mission.slug, *code));
        }
    }
    if names.is_empty() {
        return;
    }
    let names = text::format_truncated_list(&names);
    let message = format!("packages in review or approved that have no branch in this clone: {names}");
    let description = "If the work is in another clone, undo this commit and upgrade there. If it is merged already";
    plan.add_warning(ErrorCode::MissingCommit, message, build_hint(description, commands.into_iter()));
}

/// Warns about missions whose checkboxes are all checked, but that have planned packages.
pub fn warn_checked_packages(missions: &[UnresolvedItems], plan: &mut UpgradePlan) {
    let mut names = Vec::new();
    let mut commands = Vec::new();
    for mission in missions.iter().filter(|mission| !mission.checked_packages.is_empty()) {
        names.push(format!("{} ({})", mission.slug, text::format_truncated_list(&mission.checked_packages)));
        commands.extend(mission.checked_packages.iter().map(|code| build_done_command(&mission.slug, *code)));
    }
    if names.is_empty() {
        return;
    }
    let names = text::format_truncated_list(&names);
    let message = format!("missions with planned packages, although every checkbox in tasks.md is checked: {names}");
    let hint = build_hint("If a package's work is merged already, mark it as done", commands.into_iter());
    plan.add_warning(ErrorCode::InvalidPlan, message, hint);
}

fn build_done_command(slug: &Slug, code: WpCode) -> KittyCommand {
    let command = KittyCommand::new("move").operand(code).option("to", "done").flag("force");
    command.option("reason", "Merged before the upgrade").option("mission", slug)
}

/// Warns about lines of the log at `path` that are preserved but have no effect.
pub fn warn_invalid_log_lines(path: &str, log: &LegacyLog, plan: &mut UpgradePlan) {
    if !log.damaged_line_numbers.is_empty() {
        let line_numbers = text::format_truncated_list(&log.damaged_line_numbers);
        let message = format!("{path} has damaged lines, which are preserved: {line_numbers}");
        let hint = Hint::new("Quarantine them", KittyCommand::new("doctor").flag("fix"));
        plan.add_warning(ErrorCode::DamagedLog, message, hint);
    }
    if !log.ambiguous_ids.is_empty() {
        let ids = text::format_truncated_list(&log.ambiguous_ids);
        let message = format!("{path} has different transitions with the same event id: {ids}");
        let description = "Both lines are preserved and one is applied. Check the lanes";
        let hint = Hint::new(description, KittyCommand::new("status").flag("all"));
        plan.add_warning(ErrorCode::DamagedLog, message, hint);
    }
}

/// Warns about legacy missions that exist only on other local branches. Early releases used one branch per mission.
pub fn warn_missions_on_other_branches(
    repo: &Repo,
    snapshot: &RepositorySnapshot,
    checkout_names: &BTreeSet<String>,
    plan: &mut UpgradePlan,
) -> Result<()> {
    let mut branch_by_mission = BTreeMap::new();
    for (branch, tip) in snapshot.local_tips.iter().filter(|(branch, _)| !layout::is_work_branch(branch)) {
        let source = FileSource::from_commit(repo, *tip)?;
        for (name, kind) in source.list_names(SPECS_DIR)? {
            if kind == FileKind::Directory
                && !checkout_names.contains(&name)
                && is_legacy_mission(&source, &name)?
                && !repo.is_ancestor(*tip, snapshot.head)?
            {
                branch_by_mission.entry(name).or_insert(branch);
            }
        }
    }
    if branch_by_mission.is_empty() {
        return Ok(());
    }
    let names =
        text::format_truncated_list(branch_by_mission.iter().map(|(name, branch)| format!("{name} ({branch})")));
    let message = format!("missions that exist only on other branches were not converted: {names}");
    let branches: BTreeSet<_> = branch_by_mission.into_values().collect();
    let commands =
        branches.into_iter().map(|branch| format!("{} && git kitty upgrade", format_merge_command(snapshot, branch)));
    let hint = build_hint("Upgrade each after it is merged, or now on its branch", commands);
    plan.add_warning(ErrorCode::MigrationRequired, message, prepend_branch_creation(snapshot, hint));
    Ok(())
}

/// A mission with an invalid `meta.json` does not count, because it could not be converted.
fn is_legacy_mission(source: &FileSource<'_>, name: &str) -> Result<bool> {
    match LegacyMeta::read(source, name) {
        Ok(meta) => Ok(!meta.is_converted()),
        Err(error) if error.code() == ErrorCode::Git => Err(error),
        Err(_) => Ok(false),
    }
}

/// Formats the command that merges the upgrade into `branch`, in the worktree that has it checked out.
fn format_merge_command(snapshot: &RepositorySnapshot, branch: &Branch) -> String {
    let switch_command = match snapshot.worktrees.iter().find(|worktree| worktree.branch.as_ref() == Some(branch)) {
        Some(worktree) => shell::format_cd(&worktree.path),
        None => format!("git switch {}", shell::quote(branch)),
    };
    format!("{switch_command} && git merge --no-edit {}", shell::quote(get_branch_name(snapshot)))
}
