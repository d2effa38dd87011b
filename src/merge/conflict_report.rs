//! Which package conflicts, in which paths, and with what.

use std::{collections::BTreeSet, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{state::MergeInput, tree_builder::ConflictedInput};
use crate::{
    git::{Oid, Repo},
    store::Board,
    util::{Hint, Result, WpCode, text},
};

/// The conflict of one package.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PackageConflict {
    /// The package whose diff does not apply.
    pub work_package: WpCode,
    /// The conflicted paths.
    pub paths: Vec<String>,
    /// The earlier packages of the merge that change those paths, and that its base lacks. They are the arguments of
    /// `refresh --with`.
    pub partners: Vec<WpCode>,
    /// Whether the target has changed those paths since the package's base was built.
    pub with_target: bool,
}

/// The conflicts at which a merge stopped, or that a dry run found.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ConflictReport {
    /// The conflicted paths; present if the merge stopped at a conflict, and in a dry run.
    pub conflicts: Vec<String>,
    /// The packages whose diffs do not apply.
    pub conflicting: Vec<WpCode>,
    /// The conflict of each of those packages, in the order of the merge. Resolving the first may change the others.
    pub causes: Vec<PackageConflict>,
    /// The worktree in which to resolve the conflicts; null unless the merge is paused.
    pub workspace: Option<PathBuf>,
}

impl ConflictReport {
    /// Describes the `conflicted_inputs` among `inputs`.
    pub(super) fn new(board: &Board<'_>, inputs: &[MergeInput], conflicted_inputs: &[ConflictedInput]) -> Result<Self> {
        let causes = conflicted_inputs.iter().map(|conflicted| find_cause(board, inputs, conflicted));
        let causes = causes.collect::<Result<Vec<_>>>()?;
        let paths: BTreeSet<_> = causes.iter().flat_map(|cause| cause.paths.clone()).collect();
        Ok(Self {
            conflicts: paths.into_iter().collect(),
            conflicting: causes.iter().map(|cause| cause.work_package).collect(),
            causes,
            workspace: None,
        })
    }
}

impl PackageConflict {
    /// Names the other side of the conflict, as in "WP01, main".
    pub fn format_other_side(&self, target: impl ToString) -> String {
        let partners = self.partners.iter().map(ToString::to_string);
        text::format_truncated_list(partners.chain(self.with_target.then(|| target.to_string())))
    }

    /// Builds the feedback for the package's rejection.
    pub fn build_rejection_reason(&self, target: impl ToString) -> String {
        format!("Conflicts with {}", self.format_other_side(target))
    }

    /// Builds the commands that move the conflict to the package's own worktree, where its resolution is reviewed.
    pub fn build_rework_hint(&self, board: &Board<'_>) -> Result<Hint> {
        let package = board.resolve_package(&self.work_package.to_string())?;
        let reason = self.build_rejection_reason(&board.mission.target);
        Ok(package.build_rework_hint(&reason, &self.partners))
    }
}

fn find_cause(board: &Board<'_>, inputs: &[MergeInput], conflicted: &ConflictedInput) -> Result<PackageConflict> {
    let repo = &board.project.repo;
    let input = &inputs[conflicted.input_index];
    let paths = &conflicted.conflicts.paths;
    let base = board.get_package(input.id)?.state.submission.as_ref().map(|submission| &submission.base);
    let mut candidates = inputs[..conflicted.input_index].iter().collect::<Vec<_>>();
    candidates.retain(|other| {
        base.and_then(|base| base.find_dependency(other.id)).is_none_or(|included| included.commit != other.commit)
    });
    let mut partners = Vec::new();
    for other in &candidates {
        if has_changed_path(repo, other.base, other.commit, paths)? {
            partners.push(other.code);
        }
    }
    let old_target = base.map_or(input.base, |base| base.target_commit);
    let mut with_target = has_changed_path(repo, old_target, board.mission.require_plan_commit()?, paths)?;
    // The other side of a directory rename has changed other paths.
    if partners.is_empty() && !with_target {
        partners = candidates.iter().map(|other| other.code).collect();
        with_target = true;
    }
    Ok(PackageConflict { work_package: input.code, paths: paths.clone(), partners, with_target })
}

fn has_changed_path(repo: &Repo, old_commit: Oid, new_commit: Oid, paths: &[String]) -> Result<bool> {
    let (old_tree, new_tree) = (repo.read_tree_id(old_commit)?, repo.read_tree_id(new_commit)?);
    for path in paths {
        if repo.find_entry(old_tree, path)? != repo.find_entry(new_tree, path)? {
            return Ok(true);
        }
    }
    Ok(false)
}
