//! Removing the worktrees and the landed branches of finished packages.

use std::path::{Path, PathBuf};

use super::{
    cleanup_report::CleanupReport,
    lookup::repair_package_worktree,
    paths::{get_package_worktree_path, get_review_worktree_path, is_reserved_path},
    removal::{Disposal, Removal, execute_removals, open_or_forget_slot},
    slots::{Slot, read_slots},
};
use crate::{
    context::Context,
    git::{Branch, Checkout, Oid, RefEdit, Worktree},
    project::Project,
    store::PackageView,
    util::Result,
};

/// A user's checkout that returns from a package's branch to its original branch.
struct BranchSwitch {
    checkout: Checkout,
    original_branch: Branch,
}

/// A landed branch to delete.
struct BranchDeletion {
    branch: Branch,
    tip: Oid,
    /// The checkout that must be removed or switched first.
    worktree_path: Option<PathBuf>,
}

struct RemovalPlan<'a> {
    project: &'a Project,
    worktrees: Vec<Worktree>,
    slots: Vec<Slot>,
    removals: Vec<Removal>,
    switches: Vec<BranchSwitch>,
    deletions: Vec<BranchDeletion>,
    report: &'a mut CleanupReport,
}

/// Removes the worktrees and releases the slots of `packages`, except those that have uncommitted work.
///
/// A package that comes with its landed commit also loses its branch, unless the branch has later commits.
pub fn remove_package_worktrees(
    project: &Project,
    packages: &[(PackageView<'_>, Option<Oid>)],
    report: &mut CleanupReport,
) -> Result<()> {
    for (package, _) in packages {
        // Git lists a moved or pruned worktree only once it is repaired.
        repair_package_worktree(*package)?;
    }
    let mut plan = RemovalPlan {
        project,
        worktrees: project.repo.list_worktrees()?,
        slots: read_slots(project)?,
        removals: Vec::new(),
        switches: Vec::new(),
        deletions: Vec::new(),
        report,
    };
    for (package, landed_commit) in packages {
        plan.add_package(*package, *landed_commit)?;
    }
    plan.execute()
}

impl RemovalPlan<'_> {
    fn add_package(&mut self, package: PackageView<'_>, landed_commit: Option<Oid>) -> Result<()> {
        let repo = &self.project.repo;
        let branch = package.get_branch()?;
        let review_path = get_review_worktree_path(package)?;
        if self.is_registered(&review_path) {
            self.add_removal(package, &review_path, false)?;
        }
        let branch_worktree = self.worktrees.iter().find(|worktree| worktree.branch.as_ref() == Some(&branch)).cloned();
        let package_path = get_package_worktree_path(package)?;
        if self.is_registered(&package_path)
            && branch_worktree.as_ref().is_none_or(|worktree| worktree.path != package_path)
        {
            if package_path.exists() {
                self.report.add_kept_item(package_path.display(), "it is not on its branch");
            } else {
                self.add_removal(package, &package_path, false)?;
            }
        }
        let Some(tip) = repo.find_branch_tip(&branch)? else { return Ok(()) };
        let worktree_path = branch_worktree.as_ref().map(|worktree| worktree.path.clone());
        if let Some(landed_commit) = landed_commit
            && !repo.is_ancestor(tip, landed_commit)?
        {
            let location = worktree_path.map_or_default(|path| format!(", in {}", path.display()));
            self.report.add_kept_item(&branch, format!("it has commits that have not landed{location}"));
            return Ok(());
        }
        let is_branch_free = match &branch_worktree {
            Some(worktree) => self.add_branch_worktree(package, worktree, landed_commit.is_none())?,
            None => true,
        };
        if is_branch_free && landed_commit.is_some() {
            self.deletions.push(BranchDeletion { branch, tip, worktree_path });
        }
        Ok(())
    }

    fn is_registered(&self, path: &Path) -> bool {
        self.worktrees.iter().any(|worktree| worktree.path == path) || self.slots.iter().any(|slot| slot.path == path)
    }

    /// Plans to get `worktree` off the package's branch. Returns `false` if it stays there.
    fn add_branch_worktree(
        &mut self,
        package: PackageView<'_>,
        worktree: &Worktree,
        is_restorable: bool,
    ) -> Result<bool> {
        if let Some(checkout) = worktree.open_checkout()
            && let Some(context) = Context::find_last_bound(self.project, &checkout)?
            && let Some(original_branch) = context.original_branch
        {
            self.switches.push(BranchSwitch { checkout, original_branch });
            return Ok(true);
        }
        if !is_reserved_path(package, &worktree.path)? {
            self.report.add_kept_item(worktree.path.display(), "git kitty did not create it");
            return Ok(false);
        }
        self.add_removal(package, &worktree.path, is_restorable)
    }

    /// Plans the removal of a worktree that git kitty created. Returns `false` if it is kept.
    fn add_removal(&mut self, package: PackageView<'_>, path: &Path, is_restorable: bool) -> Result<bool> {
        let repo = &self.project.repo;
        if self.project.cwd.starts_with(path) {
            self.report.add_kept_item(path.display(), "it is the current directory");
            return Ok(false);
        }
        let (checkout, disposal) = match self.slots.iter().find(|slot| slot.path == path) {
            Some(slot) => (open_or_forget_slot(self.project, slot)?, Disposal::Release(slot.clone())),
            None if path.exists() => (repo.open_or_repair_worktree(path), Disposal::Delete),
            None => {
                if let Err(error) = repo.prune_worktree(path) {
                    self.report.add_kept_item(path.display(), error);
                    return Ok(false);
                }
                self.report.removed.push(path.into());
                return Ok(true);
            }
        };
        match checkout {
            Some(checkout) => self.removals.push(Removal {
                teardown_label: Some(package.code().to_string()),
                restorable_for: is_restorable.then(|| package.id()),
                ..Removal::new(checkout, disposal)
            }),
            None if path.exists() => {
                self.report.add_kept_item(path.display(), "it is not a worktree of this repository");
                return Ok(false);
            }
            None => {}
        }
        Ok(true)
    }

    fn execute(mut self) -> Result<()> {
        let mut kept_paths = Vec::new();
        for BranchSwitch { checkout, original_branch } in &self.switches {
            let result = checkout.switch_branch(original_branch).and_then(|()| Context::unbind_checkout(checkout));
            if let Err(error) = result {
                let reason = format!("it could not be switched back to {original_branch}: {error}");
                self.report.add_kept_item(checkout.root.display(), reason);
                kept_paths.push(checkout.root.clone());
            }
        }
        for (path, error) in execute_removals(self.project, &self.removals, self.report)? {
            self.report.add_kept_item(path.display(), error);
            kept_paths.push(path);
        }
        self.deletions.retain(|deletion| deletion.worktree_path.as_ref().is_none_or(|path| !kept_paths.contains(path)));
        let edits: Vec<_> = self
            .deletions
            .iter()
            .map(|deletion| RefEdit::Delete(deletion.branch.to_ref_name(), deletion.tip))
            .collect();
        self.project.repo.update_refs("git kitty: landed", &edits)
    }
}
