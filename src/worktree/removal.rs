//! The one path by which a worktree is removed or a slot is released: first an inventory, then its execution.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    cleanup_report::CleanupReport,
    inventory::{Classifier, Inventory, find_uncommitted_work},
    pool_directory::remove_empty_pool_directory,
    saved::SavedFiles,
    setup::{build_use_lock_name, run_teardown},
    slots::{Slot, forget_slot, store_slot},
};
use crate::{
    context::Context,
    git::{Checkout, Oid, Trash},
    project::Project,
    util::{
        Error, ErrorCode, FileLock, PackageId, Result, file_tree, map_chunks_in_parallel, progress::Progress,
        time::Timestamp,
    },
};

/// What happens to the directory.
pub(super) enum Disposal {
    /// A nested worktree is deleted.
    Delete,
    /// A slot becomes idle, and keeps its tracked files and its caches.
    Release(Slot),
    /// A slot is deleted, with its record.
    DeleteSlot(Slot),
}

/// The state in which git kitty left a detached worktree. It can be rebuilt, so it is not saved.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub head: Oid,
    /// The files, if they differ from those of `head`.
    pub tree: Option<Oid>,
}

/// A worktree to remove or to release.
pub(super) struct Removal {
    pub checkout: Checkout,
    pub disposal: Disposal,
    pub baseline: Option<Baseline>,
    /// The `KITTY_WP` of `kitty.teardown`; `None` if it does not run.
    pub teardown_label: Option<String>,
    /// Whether uncommitted work is saved. Otherwise a worktree that has any is kept.
    pub saves_work: bool,
    /// The package to whose worktree `abandon --undo` restores the saved files.
    pub restorable_for: Option<PackageId>,
}

impl Removal {
    /// A removal that keeps the worktree if it has uncommitted work.
    pub fn new(checkout: Checkout, disposal: Disposal) -> Self {
        let baseline = match &disposal {
            Disposal::Delete => None,
            Disposal::Release(slot) | Disposal::DeleteSlot(slot) => Some(Baseline { head: slot.head, tree: None }),
        };
        Self { checkout, disposal, baseline, teardown_label: None, saves_work: false, restorable_for: None }
    }

    fn take_inventory(&self, classifier: &Classifier) -> Result<Inventory> {
        classifier.take_inventory(&self.checkout, matches!(self.disposal, Disposal::Release(_)))
    }

    /// Whether `HEAD` is a commit that neither a ref nor the baseline has.
    fn has_unique_commit(&self, inventory: &Inventory) -> Result<bool> {
        let head = inventory.status.head;
        let is_baseline = self.baseline.is_some_and(|baseline| baseline.head == head);
        Ok(inventory.status.is_detached && !is_baseline && !self.checkout.is_reachable_from_refs(head)?)
    }

    /// Fails with the reason for which the worktree must stay as it is.
    fn require_removable(&self, inventory: &Inventory) -> Result<()> {
        if self.checkout.is_locked() {
            return Err(build_kept_error("it is locked by `git worktree lock`"));
        }
        if self.saves_work {
            return Ok(());
        }
        if let Some(reason) = find_uncommitted_work(&self.checkout, &inventory.status) {
            return Err(build_kept_error(reason));
        }
        if let Some(path) = &inventory.nested_repository {
            return Err(build_kept_error(format!("it contains the repository {}", path.display())));
        }
        if self.has_unique_commit(inventory)? {
            let commit = inventory.status.head.to_short_hex();
            return Err(build_kept_error(format!("its commit {commit} is on no branch")));
        }
        Ok(())
    }

    /// Saves the uncommitted files and the commit that the baseline does not have.
    fn save_work(&self, project: &Project, inventory: &Inventory, saved: &mut SavedFiles) -> Result<()> {
        let status = &inventory.status;
        let baseline_tree = self.baseline.and_then(|baseline| baseline.tree);
        let mut paths = status.modified_paths.clone();
        if let Some(tree) = baseline_tree {
            let diff = self.checkout.git(["diff", "--name-only", "-z", "--no-ext-diff", "--no-renames"]);
            let edited_paths: HashSet<_> = diff.args([&tree.to_string(), "--"]).read_fields()?.into_iter().collect();
            paths.retain(|path| path.to_str().is_none_or(|path| edited_paths.contains(path)));
        }
        paths.retain(|path| !status.submodule_paths.contains(path));
        paths.extend(status.untracked_paths.iter().cloned());
        if !matches!(self.disposal, Disposal::Release(_)) {
            paths.extend(status.submodule_paths.iter().cloned());
            saved.save_as(&self.checkout.git_dir.join("modules"), Path::new("SAVED_SUBMODULES"))?;
        }
        for path in paths {
            saved.save_path(&path)?;
        }
        if self.has_unique_commit(inventory)? && Some(project.repo.read_tree_id(status.head)?) != baseline_tree {
            saved.save_commit(project, status.head)?;
        }
        Ok(())
    }
}

fn build_kept_error(reason: impl Into<String>) -> Error {
    Error::new(ErrorCode::DirtyWorktree, reason, "Commit, move or delete that, then run the command again.")
}

struct Executor<'a> {
    project: &'a Project,
    classifier: Classifier,
    report: &'a mut CleanupReport,
    trash: Trash,
    /// For each deleted worktree, the directory that gets the files which are written during the deletion.
    late_files: Vec<SavedFiles>,
}

impl Executor<'_> {
    fn execute(&mut self, removal: &Removal, mut inventory: Inventory) -> Result<()> {
        let project = self.project;
        let checkout = &removal.checkout;
        let use_lock = FileLock::try_acquire(&project.repo.state_directory(), build_use_lock_name(&checkout.root))?;
        let _use_lock = use_lock.ok_or_else(|| build_kept_error("a git kitty command is running in it"))?;
        removal.require_removable(&inventory)?;
        if let Some(label) = &removal.teardown_label
            && run_teardown(project, checkout, label)?
        {
            inventory = removal.take_inventory(&self.classifier)?;
            removal.require_removable(&inventory)?;
        }
        let mut saved = SavedFiles::new(project, &checkout.root);
        let result = save_files(project, removal, &inventory, &mut saved);
        if let Some(saved) = saved.into_non_empty() {
            self.report.saved.push(saved.clone());
            if let Some(package_id) = removal.restorable_for {
                saved.mark_restorable(project, package_id)?;
            }
        }
        result?;
        match &removal.disposal {
            Disposal::Release(slot) => self.release_slot(checkout, slot, &inventory),
            Disposal::Delete => self.delete_worktree(checkout, &inventory),
            Disposal::DeleteSlot(slot) => {
                self.delete_worktree(checkout, &inventory)?;
                forget_slot(project, slot.index)?;
                remove_empty_pool_directory(slot)
            }
        }
    }

    fn release_slot(&mut self, checkout: &Checkout, slot: &Slot, inventory: &Inventory) -> Result<()> {
        let status = &inventory.status;
        if checkout.clear_index_flags(status)? || !status.modified_paths.is_empty() {
            // The modified files have been saved.
            checkout.git(["reset", "--quiet", "--hard", "--no-recurse-submodules"]).detach_process_group().run()?;
        }
        if !status.is_detached {
            self.project.repo.detach_head(checkout, status.head)?;
        }
        Context::unbind_checkout(checkout)?;
        store_slot(self.project, &Slot { lease: None, head: status.head, used_at: Timestamp::now(), ..slot.clone() })?;
        self.report.released.push(checkout.root.clone());
        Ok(())
    }

    fn delete_worktree(&mut self, checkout: &Checkout, inventory: &Inventory) -> Result<()> {
        let late_files = SavedFiles::new(self.project, &checkout.root);
        self.project.repo.trash_worktree(checkout, inventory.started_at, &late_files.path, &mut self.trash)?;
        self.late_files.push(late_files);
        self.report.removed.push(checkout.root.clone());
        Ok(())
    }
}

fn save_files(project: &Project, removal: &Removal, inventory: &Inventory, saved: &mut SavedFiles) -> Result<()> {
    for path in &inventory.copied_files {
        file_tree::remove_tree(&removal.checkout.root.join(path))?;
    }
    for path in &inventory.unique_paths {
        saved.save_path(path)?;
    }
    if removal.saves_work { removal.save_work(project, inventory, saved) } else { Ok(()) }
}

/// Executes `removals`, and adds what happened to `report`. Returns the worktrees that were kept, each with the cause.
pub(super) fn execute_removals(
    project: &Project,
    removals: &[Removal],
    report: &mut CleanupReport,
) -> Result<Vec<(PathBuf, Error)>> {
    if removals.is_empty() {
        return Ok(Vec::new());
    }
    let _progress = Progress::new("Removing worktrees", 0);
    let classifier = Classifier::new(project)?;
    let inventories = map_chunks_in_parallel(removals, 1, |removals| {
        removals.iter().map(|removal| removal.take_inventory(&classifier)).collect()
    });
    let mut executor = Executor { project, classifier, report, trash: Trash::default(), late_files: Vec::new() };
    let mut failures = Vec::new();
    for (removal, inventory) in removals.iter().zip(inventories) {
        if let Err(error) = inventory.and_then(|inventory| executor.execute(removal, inventory)) {
            failures.push((removal.checkout.root.clone(), error));
        }
    }
    executor.trash.delete_contents()?;
    for mut late_files in executor.late_files {
        late_files.read_late_files()?;
        report.saved.extend(late_files.into_non_empty());
    }
    Ok(failures)
}

/// Executes one removal. Fails if the worktree is kept.
pub(super) fn execute_removal(project: &Project, removal: Removal, report: &mut CleanupReport) -> Result<()> {
    execute_removals(project, &[removal], report)?.pop().map_or(Ok(()), |failure| Err(build_failure_error(failure)))
}

/// Builds the error for one result of [`execute_removals`].
pub(super) fn build_failure_error((path, cause): (PathBuf, Error)) -> Error {
    Error::new(cause.code(), format!("{} is kept: {cause}", path.display()), cause.hint())
}

/// Releases a slot in which only a command of ours has run. Whatever it wrote, other than caches, is saved.
pub(super) fn release_command_slot(
    project: &Project,
    slot: Slot,
    label: &str,
    report: &mut CleanupReport,
) -> Result<()> {
    prepare_command_slot_release(project, slot, label)?
        .map_or(Ok(()), |removal| execute_removal(project, removal, report))
}

/// Builds the removal of [`release_command_slot`]; `None` if the slot no longer exists.
pub(super) fn prepare_command_slot_release(project: &Project, slot: Slot, label: &str) -> Result<Option<Removal>> {
    let Some(checkout) = open_or_forget_slot(project, &slot)? else { return Ok(None) };
    project.repo.populate_worktree(&checkout)?;
    let removal = Removal::new(checkout, Disposal::Release(slot));
    Ok(Some(Removal { teardown_label: Some(label.into()), saves_work: true, ..removal }))
}

/// Returns the checkout of `slot`. If the directory is missing or is not this clone's, it deletes the record instead.
pub(super) fn open_or_forget_slot(project: &Project, slot: &Slot) -> Result<Option<Checkout>> {
    let checkout = project.repo.open_or_register_worktree(&slot.path, None, slot.head)?;
    if checkout.is_none() {
        if !slot.path.exists() {
            project.repo.prune_worktree(&slot.path)?;
        }
        forget_slot(project, slot.index)?;
        remove_empty_pool_directory(slot)?;
    }
    Ok(checkout)
}
