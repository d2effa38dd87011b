//! Finds the branches of unfinished packages, and records their branch, base and commit in events.

use std::collections::BTreeMap;

use super::{
    commit_attribution::{self, BranchTip, PackageWork},
    legacy_mission::{LegacyMission, PackageConversion},
    package_base::{BaseResolver, ResolvedWork},
    plan::UpgradePlan,
    result::AdoptedPackage,
};
use crate::{
    events::{Lane, PackageBase, Payload, Refresh, Transition},
    git::{Branch, Oid},
    mission::TASKS_DIR,
    project::SPECS_DIR,
    util::{ErrorCode, Hint, KittyCommand, Result, WpCode},
};

/// The execution lane whose packages were committed directly to the target.
const PLANNING_LANE_ID: &str = "lane-planning";

/// Adopts the branches of `packages`. Returns the packages in a review lane whose branch is missing.
pub fn adopt_branches(
    mission: &LegacyMission<'_>,
    packages: &mut [PackageConversion],
    plan: &mut UpgradePlan,
) -> Result<Vec<WpCode>> {
    let target_tip = mission.snapshot.find_tip(&mission.target).unwrap_or(mission.snapshot.head);
    let has_lane_directories = packages.iter().any(|package| package.file.location.directory_lane.is_some());
    let mission_branch = if has_lane_directories { find_mission_branch(mission, target_tip, plan)? } else { None };
    let has_mission_branch = mission_branch.is_some();
    let mut indices_by_branch = BTreeMap::<_, Vec<_>>::new();
    for (index, package) in packages.iter().enumerate() {
        if let Some(branch) = find_package_branch(mission, package.code()).or_else(|| mission_branch.clone()) {
            indices_by_branch.entry(branch).or_default().push(index);
        }
    }
    let mut work_items = Vec::new();
    for (branch, indices) in &indices_by_branch {
        work_items.extend(commit_attribution::split_branch(mission, packages, indices, branch, target_tip, plan)?);
    }
    let mut resolver = BaseResolver::new(mission, target_tip);
    for work in resolver.sort_topologically(work_items, packages)? {
        let resolved = resolver.resolve_base(&work, packages)?;
        let package = &mut packages[work.package_index];
        let lane = match package.lane() {
            // Before Spec Kitty 2.0, `done` meant that the review had passed, not that the work was merged.
            Lane::Done if !mission.meta.is_merged() && resolver.is_missing_from_target(&resolved)? => {
                warn_not_landed(mission, work.code, plan);
                Lane::Approved
            }
            Lane::Done | Lane::Canceled => continue,
            // Landing an empty diff would mark it done while its code is still in another package's diff.
            lane if lane.is_review() && has_mission_branch && resolved.changed_paths.is_empty() => {
                let message = format!("no commit on branch {} can be attributed to {}", mission.slug, work.code);
                let hint = "Its work may be in another package's diff; `git kitty diff WP` shows each.";
                plan.add_warning(ErrorCode::MissingCommit, message, hint);
                continue;
            }
            lane => lane,
        };
        adopt_work(mission, package, lane, work, &resolved, plan);
        resolver.add_adopted_work(resolved);
    }
    adopt_branchless_packages(mission, packages, target_tip, has_mission_branch)
}

fn adopt_work(
    mission: &LegacyMission<'_>,
    package: &mut PackageConversion,
    lane: Lane,
    work: PackageWork,
    resolved: &ResolvedWork,
    plan: &mut UpgradePlan,
) {
    record_branch(package, lane, work.branch.clone(), resolved.base.clone(), work.commit);
    package.changed_paths.clone_from(&resolved.changed_paths);
    plan.branches.insert(work.branch.clone(), work.commit);
    plan.pinned_commits.extend([resolved.base.commit, work.commit]);
    let adopted = AdoptedPackage { mission: mission.slug.clone(), code: work.code, lane, branch: work.branch };
    plan.result.adopted_packages.push(adopted);
}

/// Gives an empty submission to each package in a review lane whose work is on the target. Returns the others.
fn adopt_branchless_packages(
    mission: &LegacyMission<'_>,
    packages: &mut [PackageConversion],
    target_tip: Oid,
    has_mission_branch: bool,
) -> Result<Vec<WpCode>> {
    let mut unresolved_codes = Vec::new();
    for package in packages {
        if !package.lane().is_review() || package.events.state.submission.is_some() {
            continue;
        }
        let code = package.code();
        let is_on_target = (package.file.location.directory_lane.is_some() && !has_mission_branch)
            || mission.find_lane_id(code) == Some(PLANNING_LANE_ID)
            || mission.meta.is_merged();
        if is_on_target {
            let base = PackageBase::from_target_commit(target_tip);
            record_branch(package, package.lane(), mission.format_package_branch(code)?, base, target_tip);
        } else {
            unresolved_codes.push(code);
        }
    }
    Ok(unresolved_codes)
}

/// Returns the branch that Spec Kitty created for package `code`, if this clone has it.
fn find_package_branch(mission: &LegacyMission<'_>, code: WpCode) -> Option<BranchTip> {
    let slug = mission.slug;
    let mut names = Vec::new();
    if let Some(lane_id) = mission.find_lane_id(code) {
        names.extend(mission.list_coordination_branches().iter().map(|branch| format!("{branch}-{lane_id}")));
        names.push(format!("kitty/mission-{slug}-{lane_id}"));
    }
    names.push(format!("{slug}-{code}"));
    for alias in ["slug", "feature_slug", "mission_slug"].iter().filter_map(|key| mission.meta.get_string(key)) {
        // A copied mission directory may still have the slug of the original.
        if !mission.snapshot.root.join(SPECS_DIR).join(alias).exists() {
            names.push(format!("{alias}-{code}"));
        }
    }
    names.iter().find_map(|name| find_branch(mission, name))
}

fn find_branch(mission: &LegacyMission<'_>, name: &str) -> Option<BranchTip> {
    let branch = name.parse().ok()?;
    let commit = mission.snapshot.find_tip(&branch)?;
    Some(BranchTip { branch, commit })
}

/// Returns the single branch that the lane-directory layout uses for a mission, if it has unmerged commits.
fn find_mission_branch(
    mission: &LegacyMission<'_>,
    target_tip: Oid,
    plan: &mut UpgradePlan,
) -> Result<Option<BranchTip>> {
    let repo = mission.repo;
    let head = mission.snapshot.head;
    let Some(tip) = find_branch(mission, mission.slug.as_str()) else { return Ok(None) };
    if mission.meta.is_merged() || repo.is_ancestor(tip.commit, target_tip)? || repo.is_ancestor(tip.commit, head)? {
        return Ok(None);
    }
    let find_tasks_entry = |commit| repo.find_entry(repo.read_tree_id(commit)?, &mission.format_path(TASKS_DIR));
    let branch_tasks = find_tasks_entry(tip.commit)?;
    let merge_base = repo.find_merge_base(head, tip.commit)?.unwrap_or(head);
    if branch_tasks != find_tasks_entry(merge_base)? && branch_tasks != find_tasks_entry(head)? {
        let message = format!(
            "branch {} has modified the packages of {}, but the files in this checkout are used",
            tip.branch, mission.slug
        );
        let hint = "To use its lanes, undo this commit, merge that branch and upgrade again.";
        plan.add_warning(ErrorCode::OffTarget, message, hint);
    }
    Ok(Some(tip))
}

fn warn_not_landed(mission: &LegacyMission<'_>, code: WpCode, plan: &mut UpgradePlan) {
    let message =
        format!("{} {code} was done, but {} lacks its work, so it is now approved", mission.slug, mission.target);
    let hint = Hint::new("Land it", KittyCommand::new("merge").flag("ready").option("mission", mission.slug));
    plan.add_warning(ErrorCode::NotApproved, message, hint);
}

fn record_branch(package: &mut PackageConversion, lane: Lane, branch: Branch, base: PackageBase, commit: Oid) {
    let base = Some(base);
    let branch = Some(branch);
    let events = &mut package.events;
    if lane.is_review() {
        let transition = Transition { to: lane, base, branch, commit: Some(commit), ..Transition::default() };
        let mut event = events.build_event(Payload::Transition(transition));
        event.actor = events.get_last_transition_actor();
        events.append_event(event);
    } else {
        events.append_event(events.build_event(Payload::Refresh(Refresh { base, branch, ..Refresh::default() })));
    }
}
