//! Worktrees and slots of ours that are damaged, or that no unfinished package or merge needs.

use std::{collections::HashSet, path::Path};

use super::{Diagnosis, diagnosis::build_fix_hint};
use crate::{
    context::Context,
    git::{Branch, Worktree, is_pruned_worktree},
    merge::is_merge_in_progress,
    project::{Project, RUNTIME_DIR, WORKTREES_DIR},
    store::{Board, PackageView},
    util::{
        ContextToken, Diagnostic, Error, ErrorCode, FileLock, Hint, KittyCommand, LockName, Result, fs, shell, text,
    },
    worktree::{
        CHECK_LABEL, CleanupReport, Lease, Slot, get_merge_worktree_path, get_package_worktree_path,
        list_orphaned_slots, read_slots, release_leased_slot, remove_orphaned_worktree, remove_package_worktrees,
        repair_package_worktree,
    },
};

/// Lists the tokens that a worktree is bound to.
pub fn list_bound_tokens(project: &Project) -> Result<HashSet<ContextToken>> {
    let worktrees = project.repo.list_worktrees()?;
    Ok(worktrees.iter().filter_map(|worktree| find_context(project, worktree)).map(|context| context.token).collect())
}

/// `check_contexts` reports a context that cannot be read.
fn find_context(project: &Project, worktree: &Worktree) -> Option<Context> {
    Context::find_last_bound(project, &worktree.open_checkout()?).ok()?
}

/// Finds the worktrees that git has pruned, and the orphaned worktrees and slots.
pub fn check_worktrees(project: &Project, boards: &[Board<'_>], diagnosis: &mut Diagnosis) -> Result<()> {
    for entry in fs::list_directory(&project.main_worktree_root().join(WORKTREES_DIR))? {
        project.repo.open_or_repair_worktree(&entry.path());
    }
    for path in list_orphaned_slots(project)? {
        let hint = Hint::new(
            "If that repository was moved, run `git kitty doctor` in it. Otherwise copy what you need, then",
            format!("rm -r {}", shell::quote(path.display())),
        );
        let message = format!("the slot {} belongs to a repository that no longer exists", path.display());
        diagnosis.warnings.push(Diagnostic::new(ErrorCode::NoWorkspace, message, hint));
    }
    for package in boards.iter().flat_map(Board::packages).filter(|package| package.state.branch.is_some()) {
        let path = get_package_worktree_path(package)?;
        if is_pruned_worktree(&path) && project.repo.open_or_repair_worktree(&path).is_none() {
            diagnosis.handle_problem(build_problem(&path, "is no longer registered with git"), || {
                repair_package_worktree(package).map(|_| format!("registered {} again", path.display()))
            });
        }
    }
    let slots = read_slots(project)?;
    for slot in &slots {
        check_slot(project, boards, slot, diagnosis)?;
    }
    for worktree in project.repo.list_worktrees()? {
        if slots.iter().all(|slot| slot.path != worktree.path) {
            check_nested_worktree(project, boards, &worktree, diagnosis)?;
        }
    }
    Ok(())
}

fn build_problem(path: &Path, cause: &str) -> Diagnostic {
    Diagnostic::new(ErrorCode::NoWorkspace, format!("the worktree {} {cause}", path.display()), build_fix_hint())
}

fn check_slot(project: &Project, boards: &[Board<'_>], slot: &Slot, diagnosis: &mut Diagnosis) -> Result<()> {
    let path = &slot.path;
    if let Some(lease @ Lease::Check(_)) = slot.lease {
        return check_merge_worktree(project, lease.find_board(boards), path, diagnosis);
    }
    if let Some(Lease::Trial(mission_id, package_id)) = slot.lease {
        let lock_name = LockName::Check(mission_id, package_id);
        if let Some(_check_lock) = FileLock::try_acquire(&project.repo.state_directory(), lock_name)? {
            diagnosis.handle_problem(build_problem(path, "is left over from a check"), || {
                let mut report = CleanupReport::default();
                release_leased_slot(project, Lease::Trial(mission_id, package_id), CHECK_LABEL, &mut report)?;
                Ok(describe_removal(path, &report))
            });
        }
        return Ok(());
    }
    match slot.lease.and_then(|lease| lease.find_package(boards)) {
        _ if !path.exists() => check_deleted_worktree(project, path, diagnosis),
        Some(package) => check_package_worktree(package, path, diagnosis),
        None => {}
    }
    Ok(())
}

fn check_nested_worktree(
    project: &Project,
    boards: &[Board<'_>],
    worktree: &Worktree,
    diagnosis: &mut Diagnosis,
) -> Result<()> {
    let path = &worktree.path;
    let root = project.main_worktree_root();
    let context = find_context(project, worktree);
    let is_merge_worktree = path.starts_with(root.join(RUNTIME_DIR));
    let is_package_worktree = path.starts_with(root.join(WORKTREES_DIR))
        && (context.is_some() || worktree.branch.as_ref().is_some_and(Branch::is_package_branch));
    if (is_package_worktree || is_merge_worktree) && !path.exists() {
        check_deleted_worktree(project, path, diagnosis);
    } else if is_merge_worktree {
        let is_owner = |board: &&Board<'_>| get_merge_worktree_path(board).is_ok_and(|merge_path| merge_path == *path);
        check_merge_worktree(project, boards.iter().find(is_owner), path, diagnosis)?;
    } else if is_package_worktree
        && let Some(context) = context
        && let Some(board) = boards.iter().find(|board| board.mission.meta.mission_id == context.mission_id)
        && let Some(package) = board.find_package(context.work_package_id)
    {
        check_package_worktree(package, path, diagnosis);
    }
    Ok(())
}

fn check_deleted_worktree(project: &Project, path: &Path, diagnosis: &mut Diagnosis) {
    diagnosis.handle_problem(build_problem(path, "was deleted, and git still lists it"), || {
        remove_orphaned_worktree(project, path, &mut CleanupReport::default())?;
        Ok(format!("pruned {}", path.display()))
    });
}

/// Checks the merge worktree or the check slot of `board`.
fn check_merge_worktree(
    project: &Project,
    board: Option<&Board<'_>>,
    path: &Path,
    diagnosis: &mut Diagnosis,
) -> Result<()> {
    let merge_lock = match board {
        Some(board) => {
            FileLock::try_acquire(&project.repo.state_directory(), LockName::Merge(board.mission.meta.mission_id))?
        }
        None => None,
    };
    if board.is_some_and(|board| merge_lock.is_none() || is_merge_in_progress(board)) {
        return Ok(());
    }
    diagnosis.handle_problem(build_problem(path, "is left over from a merge"), || {
        let mut report = CleanupReport::default();
        remove_orphaned_worktree(project, path, &mut report).map_err(|error| match board {
            Some(board) => {
                error.with_hint(Hint::new("Save its edits and remove it", board.mission.command("merge").flag("abort")))
            }
            None => error,
        })?;
        Ok(describe_removal(path, &report))
    });
    Ok(())
}

fn check_package_worktree(package: PackageView<'_>, path: &Path, diagnosis: &mut Diagnosis) {
    if !package.lane().is_finished() {
        return;
    }
    let problem = build_problem(path, &format!("belongs to {}, which is {}", package.code(), package.lane()));
    diagnosis.handle_problem(problem, || {
        let landed_commit = package.state.landing.and(package.state.submitted_commit());
        let mut report = CleanupReport::default();
        remove_package_worktrees(package.project(), &[(package, landed_commit)], &mut report)?;
        let is_removed = !path.exists() || report.released.iter().any(|released_path| released_path == path);
        let Some(kept) = report.kept.first().filter(|_| !is_removed) else {
            return Ok(describe_removal(path, &report));
        };
        let hint = Hint::new("Resolve that, then try again", KittyCommand::new("doctor").flag("fix"));
        Err(Error::new(ErrorCode::DirtyWorktree, format!("it is kept, because {}", kept.reason), hint))
    });
}

fn describe_removal(path: &Path, report: &CleanupReport) -> String {
    let verb = if path.exists() { "released" } else { "removed" };
    let saved_directories = report.saved.iter().map(|saved| format!(", and saved files in {}", saved.path.display()));
    format!("{verb} {}{}", path.display(), text::join(saved_directories, ""))
}
