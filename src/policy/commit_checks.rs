//! The checks of the pre-commit and pre-push hooks. They warn early; `submit` and `merge` enforce the same rules.

use std::collections::HashSet;

use super::{check_committed_diff, compute_effective_base, package_diff::check_diff, tracked_state::check_state_files};
use crate::{
    context::Context,
    events::Submission,
    git::{Branch, Oid, Repo},
    project::{KITTIFY_DIR, Project, SPECS_DIR, WORKTREES_DIR},
    store::Board,
    util::{Diagnostic, ErrorCode, Hint, Result, fs, shell},
};

/// Checks the commit that is about to be made in the current checkout.
///
/// In a package, its whole diff is checked, so `--amend` and the conclusion of a merge need no special cases.
pub fn check_staged_commit(project: &Project) -> Result<Vec<Diagnostic>> {
    let repo = &project.repo;
    let checkout = repo.require_checkout()?;
    let parents: Vec<_> = repo.find_head()?.into_iter().chain(checkout.read_merge_heads()?).collect();
    let staged_tree = checkout.get_staged_tree(repo)?;
    if let Some(context) = Context::find_bound(project)? {
        let board = Board::open(project, &context.feature_slug)?;
        let package = board.get_package(context.work_package_id)?;
        let base = compute_effective_base(package, &parents)?;
        let build_revert_hint = |path: &str| {
            let source = base.commit.to_short_hex();
            Ok(Hint::new(
                "Unstage it",
                format!("git restore --staged --source={source} -- {}", shell::quote_pathspec(path)),
            ))
        };
        return Ok(check_diff(package, &base, staged_tree, build_revert_hint)?.violations);
    }
    let mut violations = check_project_directories(repo, parents.first().copied(), staged_tree)?;
    for other_parent in parents.iter().skip(1) {
        // A merge must keep the events of both sides, and is not responsible for what either side had already.
        let other_violations = check_project_directories(repo, Some(*other_parent), staged_tree)?;
        violations.retain(|violation| violation.code == ErrorCode::LostEvents || other_violations.contains(violation));
        violations.extend(other_violations.into_iter().filter(|violation| violation.code == ErrorCode::LostEvents));
    }
    Ok(violations)
}

/// Checks the changes to git kitty's own directories, from `old_commit` or from the empty tree to `new_tree`.
fn check_project_directories(repo: &Repo, old_commit: Option<Oid>, new_tree: Oid) -> Result<Vec<Diagnostic>> {
    let old_tree = repo.read_tree_id_or_empty(old_commit)?;
    check_state_files(
        repo,
        &repo.diff_subtrees(old_tree, new_tree, &[KITTIFY_DIR, SPECS_DIR, WORKTREES_DIR])?,
        new_tree,
    )
}

/// Checks the commits that are about to be pushed. `hook_input` is what git passes to the pre-push hook.
pub fn check_pushed_commits(project: &Project, hook_input: &str) -> Result<Vec<Diagnostic>> {
    let repo = &project.repo;
    let mut violations = Vec::new();
    for line in hook_input.lines() {
        // The local ref may be any revision, and contain spaces.
        let [remote_id, remote_ref, local_id, local_ref] = line.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let (Ok(tip), Some(remote_branch)) = (local_id.parse(), Branch::from_ref_name(remote_ref)) else { continue };
        if !repo.has_commit(tip)? {
            continue;
        }
        let local_branch =
            if local_ref.starts_with("HEAD") { repo.find_head_branch()? } else { Branch::from_ref_name(local_ref) };
        if let Some(context) = find_context_for_branches(project, &[Some(remote_branch), local_branch])? {
            let board = Board::open(project, &context.feature_slug)?;
            let package = board.get_package(context.work_package_id)?;
            let submission = Submission { base: compute_effective_base(package, &[tip])?, commit: tip };
            violations.extend(check_committed_diff(package, &submission)?.violations);
            continue;
        }
        let published_commit = match remote_id.parse() {
            Ok(remote_tip) if repo.has_object(remote_tip) => repo.find_merge_base(tip, remote_tip)?,
            _ => find_last_published_commit(repo, tip)?,
        };
        violations.extend(check_project_directories(repo, published_commit, repo.read_tree_id(tip)?)?);
    }
    Ok(violations)
}

/// Finds the latest context whose package has one of `branches`. A corrupt context is for `doctor` to report.
fn find_context_for_branches(project: &Project, branches: &[Option<Branch>]) -> Result<Option<Context>> {
    let mut contexts =
        Context::list_files(project)?.into_iter().filter_map(|path| fs::read_json::<Context>(&path).ok()?);
    Ok(contexts.rfind(|context| branches.iter().flatten().any(|branch| *branch == context.authoritative_ref)))
}

/// Finds the latest first-parent ancestor of `tip` that a remote-tracking ref contains.
fn find_last_published_commit(repo: &Repo, tip: Oid) -> Result<Option<Oid>> {
    let remote_tips: Vec<_> = repo.list_remote_branches()?.into_iter().map(|(_, tip)| tip).collect();
    if remote_tips.is_empty() {
        return Ok(None);
    }
    let unpublished_commits: HashSet<_> = repo.list_commits(tip, &remote_tips)?.into_iter().collect();
    let mut cursor = Some(tip);
    while let Some(commit) = cursor
        && unpublished_commits.contains(&commit)
    {
        cursor = repo.read_commit(commit)?.parents.first().copied();
    }
    Ok(cursor)
}
