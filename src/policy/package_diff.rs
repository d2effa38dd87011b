//! A package's own diff, from its base to a tree: reading it, pinning it and checking it.

use std::collections::BTreeSet;

use super::{PathPolicy, compute_effective_base, tracked_state::check_state_files};
use crate::{
    events::{PackageBase, Submission},
    git::{FileChange, Oid, Repo},
    store::PackageView,
    util::{Diagnostic, Hint, Result, shell},
    worktree::find_package_checkout,
};

/// A package's changes, and the rules that they violate.
pub struct DiffCheck {
    /// The changed files.
    pub changes: Vec<FileChange>,
    /// The violations.
    pub violations: Vec<Diagnostic>,
}

/// Returns the tip of the package's branch, with its effective base.
pub fn read_branch_submission(package: PackageView<'_>) -> Result<Option<Submission>> {
    let Some(commit) = package.repo().find_branch_tip(&package.get_branch()?)? else { return Ok(None) };
    Ok(Some(Submission { base: compute_effective_base(package, &[commit])?, commit }))
}

/// Protects both ends of `submission` from garbage collection, whatever happens to the branch.
pub fn pin_submission(repo: &Repo, submission: &Submission) -> Result<()> {
    repo.pin_commits(BTreeSet::from([submission.commit, submission.base.commit]))
}

/// Checks the diff from `base` to `tree`. `build_revert_hint` says how to revert a path to the base.
pub(super) fn check_diff(
    package: PackageView<'_>,
    base: &PackageBase,
    tree: Oid,
    build_revert_hint: impl Fn(&str) -> Result<Hint>,
) -> Result<DiffCheck> {
    let repo = package.repo();
    let changes = repo.diff_trees(repo.read_tree_id(base.commit)?, tree)?;
    let policy = PathPolicy::new(package);
    let mut violations = Vec::new();
    // A conflict between dependencies must be resolved here, whoever owns the file.
    for change in changes.iter().filter(|change| !base.conflicts.contains(&change.path)) {
        violations.extend(policy.check_path(&change.path, || build_revert_hint(&change.path))?);
    }
    if violations.is_empty() {
        violations = check_state_files(repo, &changes, tree)?;
    }
    Ok(DiffCheck { changes, violations })
}

/// Checks a diff that is committed on the package's branch.
pub fn check_committed_diff(package: PackageView<'_>, submission: &Submission) -> Result<DiffCheck> {
    let build_revert_hint = |path: &str| {
        let git = find_package_checkout(package)?.map_or("git".into(), |checkout| shell::format_git_in(&checkout.root));
        let source = submission.base.commit.to_short_hex();
        let restore = format!("{git} restore --staged --worktree --source={source} -- {}", shell::quote_pathspec(path));
        Ok(Hint::new(
            "Revert the change on the package's branch",
            format!("{restore} && {git} commit -q --no-verify -m 'Revert a change'"),
        ))
    };
    check_diff(package, &submission.base, package.repo().read_tree_id(submission.commit)?, build_revert_hint)
}
