//! Applies a plan so that an error or a crash loses no data.
//!
//! An undo journal is written before the first file changes. The git commit is the commit point: recovery rolls
//! back if it is absent, and completes the remaining steps if it exists.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::{PlannedFile, UpgradePlan};
use crate::{
    git::{Branch, Checkout, Oid, RefEdit},
    project::{Project, WORKTREES_DIR},
    util::{Error, ErrorCode, Hint, IoContext, KittyCommand, Result, fs, platform, shell, write_files_in_parallel},
};

const JOURNAL_FILE: &str = "upgrade/record.json";
/// The concatenated old contents of all files.
const ORIGINALS_FILE: &str = "upgrade/originals";
/// It is in the git directory, so that it can replace the real index by a rename.
const TEMP_INDEX_FILE: &str = "kitty-upgrade-index";

#[derive(Serialize, Deserialize)]
struct UndoJournal {
    root: PathBuf,
    head: Oid,
    /// The subject of the commit, or `None` if there is nothing to commit.
    subject: Option<String>,
    files: Vec<UndoEntry>,
    /// Pairs of a hook's path and its backup path.
    hooks: Vec<(PathBuf, PathBuf)>,
    branches: BTreeMap<Branch, Oid>,
    #[serde(rename = "pins")]
    pinned_commits: BTreeSet<Oid>,
}

#[derive(Serialize, Deserialize)]
struct UndoEntry {
    path: String,
    /// The byte range of the old content in [`ORIGINALS_FILE`].
    #[serde(rename = "old")]
    old_range: Option<Range<usize>>,
    #[serde(rename = "executable")]
    is_executable: bool,
    /// The hash of the content that the upgrade writes.
    #[serde(rename = "new")]
    new_hash: Option<u64>,
}

/// Applies `plan`, and records the commit and the backup directory in its result.
pub fn apply_plan(project: &Project, plan: &mut UpgradePlan, custom_message: Option<&str>) -> Result<()> {
    if !plan.result.has_changes() {
        return Ok(());
    }
    let checkout = project.repo.require_checkout()?;
    // Fails before any file changes if the index is locked.
    checkout.with_index_lock(|_| Ok(()))?;
    let message = plan.render_commit_message(project, custom_message)?;
    let journal = write_backup_and_journal(project, &checkout, plan, &message)?;
    if let Err(error) = write_and_commit(&checkout, plan, &journal, &message)
        && find_upgrade_commit(project, &checkout, &journal)?.is_none()
    {
        roll_back(project, &journal)?;
        let hint = Hint::from("The project is unchanged.").with_hint(error.hint());
        return Err(error.with_hint(hint));
    }
    let commit = if journal.subject.is_some() { Some(project.repo.require_head()?) } else { None };
    plan.result.commit = commit.or(plan.result.commit);
    complete_upgrade(project, &checkout, &journal, commit)
}

/// Fails if the journal of another upgrade exists.
pub fn require_no_interrupted_upgrade(project: &Project) -> Result<()> {
    let Some(journal) = read_journal(project)? else { return Ok(()) };
    let message = format!("an upgrade in {} was interrupted, or is still running", journal.root.display());
    Err(Error::new(ErrorCode::MigrationRequired, message, Hint::new("Complete it", KittyCommand::new("upgrade"))))
}

/// Completes or rolls back an interrupted upgrade. Returns its commit, if it created one.
pub fn recover_interrupted_upgrade(project: &Project) -> Result<Option<Oid>> {
    let Some(journal) = read_journal(project)? else { return Ok(None) };
    let Some(checkout) = Checkout::open(&journal.root) else {
        remove_journal(project)?;
        return Ok(None);
    };
    let commit = find_upgrade_commit(project, &checkout, &journal)?;
    match commit {
        Some(_) => complete_upgrade(project, &checkout, &journal, commit)?,
        None => roll_back(project, &journal)?,
    }
    Ok(commit)
}

fn write_backup_and_journal(
    project: &Project,
    checkout: &Checkout,
    plan: &mut UpgradePlan,
    message: &str,
) -> Result<UndoJournal> {
    let mut backup_candidates = (1..).map(|number| project.state_path(format!("backup/{number}")));
    let backup_directory = backup_candidates.find(|directory| !directory.exists()).unwrap_or_default();
    let mut originals = Vec::new();
    let mut files = Vec::new();
    for file in &plan.files {
        let start = originals.len();
        if let Some(old_content) = &file.old_content {
            originals.extend_from_slice(old_content);
            if file.is_backed_up {
                fs::write_file(&backup_directory.join("files").join(&file.path), old_content)?;
            }
        }
        files.push(UndoEntry {
            path: file.path.clone(),
            old_range: file.old_content.is_some().then_some(start..originals.len()),
            is_executable: file.new_content.is_none() && platform::is_executable(&checkout.root.join(&file.path)),
            new_hash: file.new_content.as_deref().map(xxh3_64),
        });
    }
    let hooks = plan.result.removed_hooks.iter().map(|hook| {
        let relative_path = hook.strip_prefix(project.repo.common_dir()).unwrap_or(Path::new("hook"));
        (hook.clone(), backup_directory.join(relative_path))
    });
    let has_commit = plan.files.iter().any(|file| file.is_committed) || !plan.result.untracked_paths.is_empty();
    let journal = UndoJournal {
        root: checkout.root.clone(),
        head: project.repo.require_head()?,
        subject: if has_commit { message.lines().next().map(String::from) } else { None },
        files,
        hooks: hooks.collect(),
        branches: plan.branches.clone(),
        pinned_commits: plan.pinned_commits.clone(),
    };
    plan.result.backup_directory = (backup_directory.exists() || !journal.hooks.is_empty()).then_some(backup_directory);
    fs::write_file(&project.state_path(ORIGINALS_FILE), originals)?;
    fs::write_file(&project.state_path(JOURNAL_FILE), fs::to_pretty_json(&journal))?;
    Ok(journal)
}

fn write_and_commit(checkout: &Checkout, plan: &UpgradePlan, journal: &UndoJournal, message: &str) -> Result<()> {
    write_files(&checkout.root, &plan.files)?;
    // Spec Kitty's hooks would run for this commit, and may need a program that is no longer installed.
    for (hook, backup_path) in &journal.hooks {
        std::fs::create_dir_all(backup_path.parent().unwrap_or(backup_path))
            .and_then(|()| std::fs::rename(hook, backup_path))
            .with_path_context("move", hook)?;
    }
    if journal.subject.is_none() {
        return Ok(());
    }
    let paths: Vec<_> = plan.files.iter().filter(|file| file.is_committed).map(|file| file.path.as_str()).collect();
    let untracked_paths: Vec<_> = plan.result.untracked_paths.iter().map(String::as_str).collect();
    let temp_index = checkout.git_dir.join(TEMP_INDEX_FILE);
    checkout.commit_with_temp_index(&temp_index, &paths, &untracked_paths, message)
}

fn write_files(root: &Path, files: &[PlannedFile]) -> Result<()> {
    let write_file = |file: &PlannedFile| {
        let Some(content) = &file.new_content else { return Ok(()) };
        let path = fs::join_within_root(root, &file.path)?;
        fs::write_file(&path, content)?;
        if file.is_executable {
            platform::make_executable(&path).with_path_context("write", &path)?;
        }
        Ok(())
    };
    write_files_in_parallel(files, write_file).into_iter().collect::<Result<()>>()?;
    for file in files.iter().filter(|file| file.new_content.is_none()) {
        fs::remove_file_and_empty_parents(root, &file.path)?;
    }
    Ok(())
}

/// Searches by subject, because the user may have added commits since the upgrade.
fn find_upgrade_commit(project: &Project, checkout: &Checkout, journal: &UndoJournal) -> Result<Option<Oid>> {
    let Some(subject) = &journal.subject else { return Ok(None) };
    for commit in project.repo.list_commits(checkout.read_head()?, &[journal.head])? {
        if String::from_utf8_lossy(&project.repo.read_commit(commit)?.message).contains(subject) {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

fn complete_upgrade(project: &Project, checkout: &Checkout, journal: &UndoJournal, commit: Option<Oid>) -> Result<()> {
    run_post_commit_steps(project, checkout, journal, commit).map_err(|error| {
        let command = format!("{} kitty upgrade", shell::format_git_in(&checkout.root));
        let hint = Hint::from(error.hint()).with_action("The files are converted. Complete the upgrade", command);
        error.with_hint(hint)
    })
}

fn run_post_commit_steps(
    project: &Project,
    checkout: &Checkout,
    journal: &UndoJournal,
    commit: Option<Oid>,
) -> Result<()> {
    if let Some(commit) = commit {
        checkout.update_index_to_commit(&checkout.git_dir.join(TEMP_INDEX_FILE), commit)?;
    }
    let mut ref_edits: Vec<_> = journal.pinned_commits.iter().copied().map(RefEdit::pin).collect();
    for (branch, tip) in &journal.branches {
        if project.repo.find_branch_tip(branch)?.is_none() {
            ref_edits.push(RefEdit::Create(branch.to_ref_name(), *tip));
        }
    }
    project.repo.update_refs("kitty upgrade", &ref_edits)?;
    if project.main_worktree_root().join(WORKTREES_DIR).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        project.create_untracked_directory(WORKTREES_DIR)?;
    }
    remove_journal(project)
}

fn roll_back(project: &Project, journal: &UndoJournal) -> Result<()> {
    let originals = fs::read_file(&project.state_path(ORIGINALS_FILE))?.unwrap_or_default();
    let directories: BTreeSet<_> = journal.files.iter().filter_map(|file| Path::new(&file.path).parent()).collect();
    for directory in directories {
        fs::remove_temp_files(&fs::join_within_root(&journal.root, directory)?)?;
    }
    for entry in &journal.files {
        restore_file(&journal.root, entry, &originals)?;
    }
    for (hook, backup_path) in &journal.hooks {
        if backup_path.exists() && !hook.exists() {
            std::fs::rename(backup_path, hook).with_path_context("move", backup_path)?;
        }
    }
    if let Some(checkout) = Checkout::open(&journal.root) {
        fs::remove_file(&checkout.git_dir.join(TEMP_INDEX_FILE))?;
    }
    remove_journal(project)
}

/// Skips a file that the user has modified since the upgrade wrote it.
fn restore_file(root: &Path, entry: &UndoEntry, originals: &[u8]) -> Result<()> {
    let path = fs::join_within_root(root, &entry.path)?;
    if fs::read_file(&path)?.as_deref().map(xxh3_64) != entry.new_hash {
        return Ok(());
    }
    match &entry.old_range {
        Some(range) => originals.get(range.clone()).map_or(Ok(()), |content| fs::write_file(&path, content))?,
        None => fs::remove_file_and_empty_parents(root, &entry.path)?,
    }
    if entry.is_executable {
        platform::make_executable(&path).with_path_context("write", &path)?;
    }
    Ok(())
}

fn read_journal(project: &Project) -> Result<Option<UndoJournal>> {
    fs::read_json(&project.state_path(JOURNAL_FILE))
}

fn remove_journal(project: &Project) -> Result<()> {
    fs::remove_file(&project.state_path(JOURNAL_FILE))?;
    fs::remove_file(&project.state_path(ORIGINALS_FILE))
}
