//! Giving a package's holder a checkout of its branch, and merging a new base into that branch.

use crate::{
    context::Context,
    events::{Lane, PackageBase, Payload, Refresh},
    git::{Branch, Checkout, Conflicts, MarkerBaseline, Oid, RefEdit, Repo},
    policy::{build_current_base, compute_effective_base, is_base_before_previous_landing},
    store::PackageView,
    transaction::Session,
    util::{Diagnostic, ErrorCode, Hint, PackageId, Result, shell},
    worktree::{
        can_regenerate_lock_files, create_package_worktree, find_newer_published_commit, find_package_checkout,
        regenerate_lock_files,
    },
};

/// The user's own checkout, for `implement --here`.
pub struct InPlaceCheckout {
    /// The checkout.
    pub checkout: Checkout,
    /// The branch to switch back to after the package has landed.
    pub original_branch: Branch,
}

/// A checkout of a package's branch.
pub struct OpenedWorkspace {
    /// The checkout.
    pub checkout: Checkout,
    /// The base of the branch.
    pub base: PackageBase,
    /// Whether the current base should be merged into the branch now.
    pub needs_refresh: bool,
    /// The warning that local commits were moved to a backup branch, or that the base has stored resolutions.
    pub warning: Option<Diagnostic>,
}

/// The commit at which work on a package starts or continues.
struct StartPoint {
    commit: Oid,
    base: PackageBase,
    needs_refresh: bool,
    reuse_warning: Option<Diagnostic>,
}

/// Finds or creates the checkout of `package`, and binds it to `context`.
pub fn open_workspace(
    package: PackageView<'_>,
    context: &mut Context,
    in_place: Option<InPlaceCheckout>,
) -> Result<OpenedWorkspace> {
    let repo = package.repo();
    let branch = context.authoritative_ref.clone();
    let local_tip = repo.find_branch_tip(&branch)?;
    let StartPoint { commit: start, base, needs_refresh, reuse_warning } =
        select_start_point(package, &branch, local_tip)?;
    let is_merge_commit = base.dependencies.last().is_some_and(|dependency| dependency.commit != base.commit);
    if local_tip.is_none() && is_merge_commit {
        repo.pin_commits([base.commit])?;
    }

    let existing_checkout = if local_tip.is_some() { find_package_checkout(package)? } else { None };
    let (checkout, original_branch) = match (existing_checkout, in_place) {
        (Some(checkout), _) => {
            repo.populate_worktree(&checkout)?;
            let original_branch = find_original_branch(package, &checkout)?;
            (checkout, original_branch)
        }
        (None, Some(InPlaceCheckout { checkout, original_branch })) => {
            if local_tip.is_none() {
                repo.update_refs("git kitty implement", &[RefEdit::Create(branch.to_ref_name(), start)])?;
            }
            checkout.switch_branch(&branch)?;
            (checkout, Some(original_branch))
        }
        (None, None) => (create_package_worktree(package, &branch, start)?, None),
    };
    let warning = match local_tip {
        Some(local_tip) if local_tip != start => move_branch_to_published(package, &checkout, local_tip, start)?,
        _ => reuse_warning,
    };
    context.original_branch = original_branch;
    context.store(package.project())?;
    context.bind_checkout(&checkout)?;
    let needs_refresh = needs_refresh && (local_tip.is_none() || checkout.list_dirty_paths(&[])?.is_empty());
    Ok(OpenedWorkspace { checkout, base, needs_refresh, warning })
}

fn select_start_point(package: PackageView<'_>, branch: &Branch, local_tip: Option<Oid>) -> Result<StartPoint> {
    let repo = package.repo();
    let published_commit = package.state.published_commit.filter(|commit| repo.has_object(*commit));
    let existing_tip = match local_tip.or(published_commit) {
        Some(tip) => Some(tip),
        None => repo.find_remote_tip(branch)?,
    };
    let Some(tip) = existing_tip else {
        let built = build_current_base(package, &[])?;
        if built.conflicts.is_none() {
            return Ok(StartPoint {
                commit: built.base.commit,
                base: built.base,
                needs_refresh: false,
                reuse_warning: built.reuse_warning,
            });
        }
        // A branch never has conflict markers: it starts at the target, and the holder merges the dependencies.
        let commit = built.base.target_commit;
        return Ok(StartPoint {
            commit,
            base: PackageBase::from_target_commit(commit),
            needs_refresh: true,
            reuse_warning: None,
        });
    };
    let commit = find_newer_published_commit(package, tip)?.unwrap_or(tip);
    let effective_base = compute_effective_base(package, &[commit])?;
    let needs_refresh = package.lane() == Lane::Claimed
        && (repo.read_tree_id(commit)? == repo.read_tree_id(effective_base.commit)?
            || is_base_before_previous_landing(package, &effective_base)?);
    let recorded_base = package.state.base.clone().filter(|base| repo.has_object(base.commit));
    Ok(StartPoint { commit, base: recorded_base.unwrap_or(effective_base), needs_refresh, reuse_warning: None })
}

/// Returns the branch to switch `checkout` back to, if it is the user's own.
fn find_original_branch(package: PackageView<'_>, checkout: &Checkout) -> Result<Option<Branch>> {
    let recorded_branch =
        Context::find_last_bound(package.project(), checkout)?.and_then(|context| context.original_branch);
    let is_main_checkout = checkout.git_dir == package.repo().common_dir();
    Ok(recorded_branch.or_else(|| is_main_checkout.then(|| package.mission().target.clone())))
}

/// Moves the branch from `local_tip` to the commit that another clone published. Local-only commits get a backup branch.
fn move_branch_to_published(
    package: PackageView<'_>,
    checkout: &Checkout,
    local_tip: Oid,
    published_commit: Oid,
) -> Result<Option<Diagnostic>> {
    let repo = package.repo();
    if repo.is_ancestor(local_tip, published_commit)? {
        checkout.fast_forward(published_commit, "git kitty implement")?;
        return Ok(None);
    }
    let branch = package.get_branch()?;
    let backup_branch: Branch = format!("{branch}-at-{}", local_tip.to_short_hex()).parse()?;
    repo.update_refs("git kitty implement", &[RefEdit::Set(backup_branch.to_ref_name(), local_tip)])?;
    if let Err(error) = checkout.reset_branch(&branch, published_commit) {
        repo.update_refs("git kitty implement", &[RefEdit::Delete(backup_branch.to_ref_name(), local_tip)])?;
        return Err(error);
    }
    let merge = format!("{} merge --no-edit {}", shell::format_git_in(&checkout.root), shell::quote(&backup_branch));
    Ok(Some(Diagnostic::new(
        ErrorCode::UnreviewedCommits,
        format!(
            "{} continues from another clone's commit; this clone's commits are on {backup_branch}",
            package.code()
        ),
        Hint::new("If they are still needed", merge),
    )))
}

/// Merges the current base into the clean `checkout`. Returns the conflicted paths, or `None` if the base is current.
///
/// The base gains `new_partner_ids`, and keeps the earlier partners that are still approved.
pub fn merge_current_base(
    session: &mut Session<'_>,
    package_id: PackageId,
    checkout: &Checkout,
    new_partner_ids: &[PackageId],
) -> Result<Option<Vec<String>>> {
    let package = session.board().get_package(package_id)?;
    let tip = checkout.read_head()?;
    let old_base = compute_effective_base(package, &[tip])?;
    let mut partner_ids: Vec<_> = old_base.partner_ids().chain(new_partner_ids.iter().copied()).collect();
    partner_ids.retain(|id| package.board.find_package(*id).is_some_and(|partner| partner.lane() == Lane::Approved));
    let built = build_current_base(package, &partner_ids)?;
    let mut conflicted_paths = Vec::new();
    let mut warnings = Vec::new();
    let refresh =
        if old_base.target_commit != built.base.target_commit || old_base.dependencies != built.base.dependencies {
            warnings.extend(built.reuse_warning);
            let mut conflict = merge_base_commit(package, checkout, tip, &old_base, &built.base, built.conflicts)?;
            if let Some(merge) =
                conflict.as_ref().filter(|merge| can_regenerate_lock_files(package.project(), &merge.paths))
            {
                match conclude_lock_conflict(package, checkout, &built.base, &merge.paths) {
                    Ok(()) => conflict = None,
                    Err(error) => warnings.push(error.into()),
                }
            }
            let mut refresh = Refresh { base: Some(built.base), is_pending: conflict.is_some(), ..Refresh::default() };
            if let Some(conflict) = conflict {
                refresh.marked_paths = conflict.marked_paths;
                conflicted_paths = conflict.paths;
            }
            refresh
        } else if package.state.base.as_ref() == Some(&old_base) && package.state.pending_base.is_none() {
            return Ok(None);
        } else {
            // The holder has merged the base with git, or aborted a refresh, and only the recorded base is outdated.
            package.repo().pin_commits([old_base.commit])?;
            Refresh { base: Some(old_base), ..Refresh::default() }
        };
    session.warnings.append(&mut warnings);
    session.write_events(|board, _, batch| {
        batch.add_holder_annotation(board.get_package(package_id)?, Payload::Refresh(refresh.clone()), None);
        Ok(())
    })?;
    Ok(Some(conflicted_paths))
}

/// Regenerates the lock files `paths`, the only conflicts of the merge of `base` in `checkout`, and commits that merge.
fn conclude_lock_conflict(
    package: PackageView<'_>,
    checkout: &Checkout,
    base: &PackageBase,
    paths: &[String],
) -> Result<()> {
    let source = if base.conflicts.is_empty() { base.commit } else { base.target_commit };
    regenerate_lock_files(package.project(), checkout, &package.code().to_string(), paths, source)?;
    // A refresh without conflicts runs no commit hook either.
    checkout.git(["commit", "--quiet", "--no-edit", "--no-verify"]).run()
}

/// A merge that was left unfinished in a checkout.
struct UnfinishedMerge {
    paths: Vec<String>,
    marked_paths: Vec<String>,
}

/// Applies the diff from `old_base` to `new_base` to the checkout at `tip`. `conflicts` are those within `new_base`.
fn merge_base_commit(
    package: PackageView<'_>,
    checkout: &Checkout,
    tip: Oid,
    old_base: &PackageBase,
    new_base: &PackageBase,
    mut conflicts: Option<Conflicts>,
) -> Result<Option<UnfinishedMerge>> {
    let repo = package.repo();
    if new_base.commit != new_base.target_commit {
        repo.pin_commits([new_base.commit])?;
    }
    let tip_tree = repo.read_tree_id(tip)?;
    let new_base_tree = repo.read_tree_id(new_base.commit)?;
    let merge = repo.merge_trees(repo.read_tree_id(old_base.commit)?, tip_tree, new_base_tree)?;
    // A base with conflict markers must not become part of the branch, so its input commits are merged instead.
    let candidate_heads = if conflicts.is_some() { new_base.input_commits().collect() } else { vec![new_base.commit] };
    let mut merge_heads = Vec::new();
    for head in candidate_heads {
        if !repo.is_ancestor(head, tip)? {
            merge_heads.push(head);
        }
    }
    let resolved_paths = list_resolved_base_conflicts(repo, old_base, new_base, merge.tree)?;
    conflicts = conflicts.and_then(|conflicts| conflicts.remove_paths(&resolved_paths));
    if let Some(new_conflicts) = merge.conflicts {
        conflicts.get_or_insert_default().extend(new_conflicts);
    }
    let message = package.render_commit_message(format!("move {} onto its new base", package.code()))?;
    let Some(conflicts) = conflicts else {
        let commit = if merge.tree == new_base_tree && repo.is_ancestor(tip, new_base.commit)? {
            new_base.commit
        } else {
            repo.write_commit(merge.tree, &[&[tip], &merge_heads[..]].concat(), message.as_bytes(), None)?
        };
        checkout.fast_forward(commit, "git kitty refresh")?;
        return Ok(None);
    };
    if merge_heads.is_empty() {
        merge_heads.push(new_base.target_commit);
    }
    checkout.start_conflicted_merge(merge.tree, &conflicts, &merge_heads, &message)?;
    let marked_paths =
        repo.find_added_markers(merge.tree, &conflicts.paths, MarkerBaseline::from_tree(tip_tree, false))?;
    Ok(Some(UnfinishedMerge { marked_paths, paths: conflicts.paths }))
}

/// Lists the conflicts within `new_base` that the branch has resolved for `old_base`. `merged_tree` combines all three.
fn list_resolved_base_conflicts(
    repo: &Repo,
    old_base: &PackageBase,
    new_base: &PackageBase,
    merged_tree: Oid,
) -> Result<Vec<String>> {
    let mut paths = new_base.conflicts.clone();
    paths.retain(|path| old_base.conflicts.contains(path));
    let (old_tree, new_tree) = (repo.read_tree_id(old_base.commit)?, repo.read_tree_id(new_base.commit)?);
    let baseline = MarkerBaseline::from_tree(repo.read_tree_id(new_base.target_commit)?, true);
    let text_paths = repo.find_added_markers(new_tree, &paths, baseline)?;
    let marked_paths = repo.find_added_markers(merged_tree, &paths, baseline)?;
    let mut resolved_paths = Vec::new();
    for path in paths.into_iter().filter(|path| !marked_paths.contains(path)) {
        // Without markers, the file shows only one side of the conflict.
        let is_same_conflict = old_base.dependencies == new_base.dependencies
            && repo.find_entry(old_tree, &path)? == repo.find_entry(new_tree, &path)?;
        if is_same_conflict || text_paths.contains(&path) {
            resolved_paths.push(path);
        }
    }
    Ok(resolved_paths)
}
