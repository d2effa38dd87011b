//! Whether a mission can land. Every obstacle is reported in one pass.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::state::MergeInput;
use crate::{
    events::Lane,
    mission::LOG_FILE,
    policy::{check_added_markers, check_committed_diff},
    store::{Board, PackageView},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, WpCode, text},
};

/// The packages that would land, and what prevents that.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Preflight {
    /// The packages that would land, in order.
    pub order: Vec<WpCode>,
    /// The packages whose changes the target has already, which `merge` marks as done.
    pub reconciled: Vec<WpCode>,
    /// Empty on success. Obstacles are reported as the `faults` of an error.
    pub obstacles: Vec<Diagnostic>,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
    #[serde(skip)]
    pub(super) inputs: Vec<MergeInput>,
}

/// Checks the whole mission, or with `only_ready` the approved packages whose dependencies land or have landed.
///
/// The `reconciled` packages count as done. Fails with one error that lists every obstacle.
pub(super) fn run_preflight(board: &Board<'_>, only_ready: bool, reconciled: Vec<WpCode>) -> Result<Preflight> {
    board.mission.require_plan_commit()?;
    let mut preflight = Preflight { reconciled, ..Preflight::default() };
    preflight.check_mission(board, only_ready);
    let changed_paths = preflight.check_packages(board, only_ready)?;
    if !preflight.order.is_empty()
        && let Err(error) =
            board.require_local_target().and_then(|_| require_no_blocking_changes(board, &changed_paths))
    {
        preflight.obstacles.push(error.into());
    }
    let Some(first_obstacle) = preflight.obstacles.first() else { return Ok(preflight) };
    let has_one_code = preflight.obstacles.iter().all(|obstacle| obstacle.code == first_obstacle.code);
    let code = if has_one_code { first_obstacle.code } else { ErrorCode::NotAcceptable };
    let diagnostics = [preflight.obstacles, preflight.warnings].concat();
    Err(Error::from_diagnostics(code, format_args!("{} cannot land yet", board.mission.slug), &diagnostics))
}

impl Preflight {
    fn check_mission(&mut self, board: &Board<'_>, only_ready: bool) {
        self.obstacles.extend_from_slice(&board.damaged_lines);
        if let Err(error) = board.require_active() {
            self.obstacles.push(error.into());
        }
        for error in &board.mission.plan.errors {
            if error.code == ErrorCode::UnknownDependency || (only_ready && error.code == ErrorCode::NotFinalized) {
                self.warnings.push(error.clone());
            } else {
                self.obstacles.push(error.clone());
            }
        }
    }

    /// Selects and checks the packages that land. Returns the paths that the landing changes.
    fn check_packages(&mut self, board: &Board<'_>, only_ready: bool) -> Result<BTreeSet<String>> {
        let mission = &board.mission;
        let mut is_selected = vec![false; mission.plan.packages.len()];
        let mut changed_paths = BTreeSet::from([mission.file_path(LOG_FILE)]);
        let mut unselected = Vec::new();
        let graph = board.build_landing_graph();
        for index in graph.topological_order() {
            let package = board.package_at(index);
            let has_dependencies = graph.0[index].iter().map(|other| board.package_at(*other)).all(|dependency| {
                is_selected[dependency.index]
                    || dependency.lane() == Lane::Done
                    || self.reconciled.contains(&dependency.code())
            });
            if self.reconciled.contains(&package.code()) {
                continue;
            }
            if package.lane() == Lane::Approved && has_dependencies {
                is_selected[index] = true;
                self.order.push(package.code());
                changed_paths.extend(self.check_approved_package(package)?);
            } else if !package.lane().is_finished() {
                let canceled_dependency = package.check_canceled_dependencies().next();
                if only_ready {
                    self.warnings.extend(canceled_dependency);
                } else {
                    unselected.extend(canceled_dependency.or_else(|| check_approval(package)));
                }
            }
        }
        if let Some(last_obstacle) = unselected.last_mut()
            && !self.order.is_empty()
        {
            let description = format!("Or land only {}", text::format_truncated_list(&self.order));
            last_obstacle.hint =
                last_obstacle.hint.clone().with_action(description, mission.command("merge").flag("ready"));
        }
        self.obstacles.extend(unselected);
        Ok(changed_paths)
    }

    /// Returns the paths that `package` changes.
    fn check_approved_package(&mut self, package: PackageView<'_>) -> Result<Vec<String>> {
        let Some(submission) = package.approved_submission() else {
            self.obstacles.push(package.build_missing_submission_diagnostic());
            return Ok(Vec::new());
        };
        if let Some(diagnostic) = package.check_missing_commits(submission) {
            self.obstacles.push(diagnostic);
            return Ok(Vec::new());
        }
        let diff_check = check_committed_diff(package, submission)?;
        self.obstacles.extend(diff_check.violations);
        self.obstacles.extend(check_added_markers(package, submission, &diff_check.changes)?);
        self.obstacles.extend(package.check_unpulled_landing()?);
        self.warnings.extend(collect_merge_warnings(package)?);
        self.inputs.push(MergeInput::new(package, submission));
        Ok(diff_check.changes.into_iter().map(|change| change.path).collect())
    }
}

/// An approved package that does not land waits for a dependency, which is reported itself.
fn check_approval(package: PackageView<'_>) -> Option<Diagnostic> {
    if package.lane() == Lane::Approved {
        return None;
    }
    let message = format!("{} is {}, not approved", package.code(), package.lane());
    Some(Diagnostic::new(ErrorCode::NotApproved, message, Hint::new("Its next step is", package.get_next_action())))
}

/// Collects the warnings for a package that is about to land or has just landed. The hints differ between the two.
pub(super) fn collect_merge_warnings(package: PackageView<'_>) -> Result<Vec<Diagnostic>> {
    let Some(submission) = package.approved_submission() else { return Ok(Vec::new()) };
    let repo = package.repo();
    let code = package.code();
    let select_command = |command_before_landing: KittyCommand, reason: &str| {
        if package.lane() == Lane::Done {
            package.command("reopen").option("reason", reason)
        } else {
            command_before_landing
        }
    };
    let mut warnings = Vec::new();
    if let Some(tip) = repo.find_branch_tip(&package.get_branch()?)?
        && !repo.is_ancestor(tip, submission.commit)?
    {
        warnings.push(Diagnostic::new(
            ErrorCode::UnreviewedCommits,
            format!(
                "{code} has unreviewed commits; only the approved commit {} lands",
                submission.commit.to_short_hex()
            ),
            Hint::new("To have them reviewed", select_command(package.command("submit"), "It has later commits")),
        ));
    }
    let approved_digest = package.state.approval.as_ref().and_then(|approval| approval.plan_digest.as_ref());
    if approved_digest.is_some_and(|digest| *digest != package.definition.digest) {
        let reason = "The package was rewritten";
        warnings.push(Diagnostic::new(
            ErrorCode::PackageRewritten,
            format!("{code} was rewritten since its approval"),
            Hint::new("If it now requires more work", select_command(package.build_reject_command(reason), reason)),
        ));
    }
    warnings.extend(package.check_changed_dependencies());
    Ok(warnings)
}

/// Fails if the checkout of the target has uncommitted or ignored files at any of `changed_paths`.
pub(super) fn require_no_blocking_changes(board: &Board<'_>, changed_paths: &BTreeSet<String>) -> Result<()> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let Some(checkout) = repo.find_branch_checkout(&mission.target)? else { return Ok(()) };
    let dirty_paths = checkout.list_dirty_paths(&changed_paths.iter().map(String::as_str).collect::<Vec<_>>())?;
    let dirty_paths: HashSet<_> = dirty_paths.into_iter().collect();
    let tree = repo.read_tree_id(mission.require_plan_commit()?)?;
    let mut blocking_paths = Vec::new();
    for path in changed_paths {
        // A file that exists, and is neither tracked nor reported by `git status`, is ignored.
        if dirty_paths.contains(path) || (checkout.root.join(path).is_file() && repo.find_entry(tree, path)?.is_none())
        {
            blocking_paths.push(path);
        }
    }
    let hint = match blocking_paths[..] {
        [] => return Ok(()),
        [path] if *path == mission.file_path(LOG_FILE) => Hint::new("Commit the log", mission.command("save")),
        _ => "Commit, stash or move those files, then run the command again.".into(),
    };
    let paths = text::format_truncated_list(blocking_paths);
    let message =
        format!("{} has uncommitted changes to files that would be updated: {paths}", checkout.root.display());
    Err(Error::new(ErrorCode::CheckoutInTheWay, message, hint))
}
