//! The steps of a merge that need files on disk: a conflict in the merge worktree, and `--verify` in a check slot.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    commit_builder::LandingHistory,
    state::{MergeInput, PendingConflict},
    tree_builder::ConflictedInput,
};
use crate::{
    check::{CheckConfig, CheckRun, run_in_checkout},
    events::CheckStatus,
    git::{Checkout, ConflictKeys, MarkerBaseline, Oid, Repo},
    mission::TASKS_DIR,
    policy::{compile_marker_fixtures, is_protected_path},
    store::Board,
    util::{Error, ErrorCode, Hint, Result, fs, shell, text},
    worktree::{
        CHECK_LABEL, CleanupReport, create_merge_worktree, find_check_checkout, find_merge_checkout, lease_check_slot,
        record_merge_baseline, restore_tracked_files,
    },
};

/// The file in the check slot's git directory that names the commit whose check failed.
const FAILED_COMMIT_FILE: &str = "kitty-failed";

/// Runs the user's check on the files of `commit`, in a check slot that stays leased.
///
/// Also returns the slot's path. After a failure, its tracked files are those of `commit` again.
pub(super) fn verify_commit(
    board: &Board<'_>,
    commit: Oid,
    config: &CheckConfig,
    report: &mut CleanupReport,
) -> Result<(CheckRun, PathBuf)> {
    let project = board.project;
    let checkout = lease_check_slot(board, commit, report)?;
    let failed_commit_path = checkout.git_dir.join(FAILED_COMMIT_FILE);
    fs::remove_file(&failed_commit_path)?;
    let run = run_in_checkout(project, &checkout, CHECK_LABEL, commit, config)?;
    if run.status != CheckStatus::Passed {
        restore_tracked_files(project, &checkout, report)?;
        fs::write_file(&failed_commit_path, commit.to_string())?;
    }
    Ok((run, checkout.root))
}

/// After a failed check of `history`, lets the user amend their resolutions as a resolution of the last input.
pub(super) fn reopen_last_input(
    board: &Board<'_>,
    history: &LandingHistory,
    report: &mut CleanupReport,
) -> Result<PendingConflict> {
    create_merge_worktree(board, history.tip, report)?;
    Ok(PendingConflict {
        input_index: history.landings.len() - 1,
        onto: history.landings.iter().rev().nth(1).copied().unwrap_or(history.start),
        tree: board.project.repo.read_tree_id(history.tip)?,
        paths: Vec::new(),
        marked_paths: Vec::new(),
        check_artifacts: Vec::new(),
        keys: ConflictKeys::new(),
    })
}

/// Fails if the user has edited the check slot after a failed check, and may expect those edits to land.
pub(super) fn require_no_edits_after_failed_check(board: &Board<'_>) -> Result<()> {
    let Some(checkout) = find_check_checkout(board)? else { return Ok(()) };
    let Some(bytes) = fs::read_file(&checkout.git_dir.join(FAILED_COMMIT_FILE))? else { return Ok(()) };
    let commit: Oid = String::from_utf8_lossy(&bytes).parse()?;
    let edited_paths =
        checkout.git(["diff", "--name-only", "-z", "--no-ext-diff", &commit.to_string(), "--"]).read_fields()?;
    if edited_paths.is_empty() {
        return Ok(());
    }
    let message =
        format!("{} has unreviewed edits: {}", checkout.root.display(), text::format_truncated_list(edited_paths));
    let hint = Hint::new(
        "Make them in a package instead. Then move them out of there",
        board.mission.command("merge").flag("abort"),
    );
    Err(Error::new(ErrorCode::DirtyWorktree, message, hint))
}

fn list_untracked_paths(checkout: &Checkout) -> Result<Vec<String>> {
    checkout.git(["ls-files", "-z", "--others", "--exclude-standard"]).read_fields()
}

/// Checks out an ordinary git conflict, which any editor or mergetool can resolve.
pub(super) fn check_out_conflict(
    board: &Board<'_>,
    onto: Oid,
    input: &MergeInput,
    conflicted: &ConflictedInput,
    report: &mut CleanupReport,
) -> Result<PendingConflict> {
    let ConflictedInput { input_index, tree, conflicts } = conflicted;
    let repo = &board.project.repo;
    let checkout = create_merge_worktree(board, onto, report)?;
    record_merge_baseline(&checkout, onto, *tree)?;
    checkout.start_conflicted_merge(*tree, conflicts, &[input.commit], &format!("Merge {}\n", input.code))?;
    Ok(PendingConflict {
        input_index: *input_index,
        onto,
        tree: *tree,
        paths: conflicts.paths.clone(),
        marked_paths: repo.find_added_markers(
            *tree,
            &conflicts.paths,
            build_marker_baseline(repo, input, onto, *tree)?,
        )?,
        check_artifacts: Vec::new(),
        keys: repo.compute_conflict_keys(*tree, conflicts)?,
    })
}

/// `conflicted_tree` is the result of applying `input` to the commit `onto`.
fn build_marker_baseline(repo: &Repo, input: &MergeInput, onto: Oid, conflicted_tree: Oid) -> Result<MarkerBaseline> {
    let (base_tree, input_tree) = input.read_trees(repo)?;
    Ok(MarkerBaseline::from_merge([base_tree, repo.read_tree_id(onto)?, input_tree], conflicted_tree))
}

/// The user's resolution of a conflict.
pub(super) struct Resolution {
    pub tree: Oid,
    /// The modified paths that were never in conflict.
    pub extra_paths: Vec<String>,
    /// The conflicted paths that have none of the approved change.
    pub dropped_paths: Vec<String>,
}

/// Validates and reads the resolution of `conflict`. Returns `None` if the worktree no longer has the conflict.
pub(super) fn read_resolution(
    board: &Board<'_>,
    input: &MergeInput,
    conflict: &PendingConflict,
    conflicted_paths: &BTreeSet<String>,
) -> Result<Option<Resolution>> {
    let Some(checkout) = find_merge_checkout(board)? else { return Ok(None) };
    // After `git merge --abort` there, the tree is the target's, and using it would drop the package.
    if checkout.read_merge_heads()?.is_empty() && checkout.read_head()? == conflict.onto {
        return Ok(None);
    }
    let repo = &board.project.repo;
    let validator = ResolutionValidator {
        board,
        git: shell::format_git_in(&checkout.root),
        checkout: &checkout,
        conflict,
        conflicted_paths,
        baseline: build_marker_baseline(repo, input, conflict.onto, conflict.tree)?,
    };
    validator.require_no_markers()?;
    validator.require_no_unmerged_paths()?;
    validator.require_no_untracked_files()?;
    validator.require_no_unstaged_edits()?;
    checkout.git(["add", "--update"]).run()?;
    let tree = checkout.git(["write-tree"]).read_text()?.parse()?;
    let changed_paths: Vec<_> = repo.diff_trees(conflict.tree, tree)?.into_iter().map(|change| change.path).collect();
    let extra_paths: Vec<_> = changed_paths.iter().filter(|path| !conflicted_paths.contains(*path)).cloned().collect();
    validator.require_no_protected_paths(&extra_paths)?;
    validator.require_no_staged_markers(tree, &changed_paths)?;
    let dropped_paths = validator.list_dropped_paths(input, tree, &changed_paths)?;
    validator.require_no_reverted_files(&dropped_paths)?;
    record_merge_baseline(&checkout, checkout.read_head()?, tree)?;
    Ok(Some(Resolution { tree, extra_paths, dropped_paths }))
}

struct ResolutionValidator<'a> {
    board: &'a Board<'a>,
    checkout: &'a Checkout,
    /// `git -C` for the worktree.
    git: String,
    conflict: &'a PendingConflict,
    conflicted_paths: &'a BTreeSet<String>,
    baseline: MarkerBaseline,
}

impl ResolutionValidator<'_> {
    /// Fails unless `paths` is empty.
    fn require_empty(&self, problem: &str, paths: &[String], hint: Hint) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let root = &self.checkout.root;
        let message = format!("{problem} in {}: {}", root.display(), text::format_truncated_list(paths));
        let hint = hint.with_action("Then resume the merge", self.board.mission.command("merge").flag("resume"));
        Err(Error::new(ErrorCode::Conflict, message, hint)
            .with_detail("conflicts", paths)
            .with_detail("workspace", root))
    }

    fn require_no_markers(&self) -> Result<()> {
        let mut paths = Vec::new();
        for path in &self.conflict.marked_paths {
            let file = self.checkout.root.join(path);
            if file.is_file()
                && let Some(bytes) = fs::read_file(&file)?
                && self.board.project.repo.has_added_markers(path, &bytes, self.baseline)?
            {
                paths.push(path.clone());
            }
        }
        self.require_empty("conflict markers remain", &paths, "Edit those files.".into())
    }

    fn require_no_staged_markers(&self, tree: Oid, changed_paths: &[String]) -> Result<()> {
        let fixtures = compile_marker_fixtures(&self.board.mission);
        let mut paths = self.board.project.repo.find_added_markers(tree, changed_paths, self.baseline)?;
        paths.retain(|path| !fixtures.matches(path));
        self.require_empty("conflict markers were added", &paths, "Edit those files, and stage them.".into())
    }

    /// Lists the paths in which `tree` has none of the change of `input`, or of an earlier package of this merge.
    fn list_dropped_paths(&self, input: &MergeInput, tree: Oid, changed_paths: &[String]) -> Result<Vec<String>> {
        let repo = &self.board.project.repo;
        let onto_tree = repo.read_tree_id(self.conflict.onto)?;
        let target_tree = repo.read_tree_id(self.board.mission.require_plan_commit()?)?;
        let approved_tree = repo.read_tree_id(input.commit)?;
        let mut dropped_paths = Vec::new();
        for path in changed_paths.iter().chain(&self.conflict.paths).collect::<BTreeSet<_>>() {
            let entry = repo.find_entry(tree, path)?;
            let is_reverted =
                entry == repo.find_entry(onto_tree, path)? || entry == repo.find_entry(target_tree, path)?;
            let is_approved = self.conflict.paths.contains(path) && entry == repo.find_entry(approved_tree, path)?;
            if is_reverted && !is_approved {
                dropped_paths.push(path.clone());
            }
        }
        Ok(dropped_paths)
    }

    /// Taking one side of a conflict is the user's choice. Reverting any other file discards approved work.
    fn require_no_reverted_files(&self, dropped_paths: &[String]) -> Result<()> {
        let mut paths = dropped_paths.to_vec();
        paths.retain(|path| !self.conflicted_paths.iter().any(|conflicted| Path::new(path).starts_with(conflicted)));
        self.require_empty(
            "reverted approved changes to files that had no conflict",
            &paths,
            self.build_restore_hint(&paths),
        )
    }

    /// A file that had markers has been edited. Any other has one side's content, which only the user may choose.
    fn require_no_unmerged_paths(&self) -> Result<()> {
        let mut paths = self.checkout.list_unmerged_paths()?;
        paths.retain(|path| !self.conflict.marked_paths.contains(path));
        let add = format!("{} add -A -- {}", self.git, shell::quote_all(&paths));
        self.require_empty(
            "unmerged paths",
            &paths,
            Hint::new("Give each the content that should land, or delete it; then", add),
        )
    }

    fn require_no_untracked_files(&self) -> Result<()> {
        let mut paths = list_untracked_paths(self.checkout)?;
        paths.retain(|path| !path.ends_with(".orig") && !self.conflict.check_artifacts.contains(path));
        let add = format!("{} add -- {}", self.git, shell::quote_all(&paths));
        self.require_empty("untracked files", &paths, Hint::new("Delete them, or add them so that they land", add))
    }

    /// Nobody reviews these edits, so those of a formatter or a build must not land by accident.
    fn require_no_unstaged_edits(&self) -> Result<()> {
        let mut paths =
            self.checkout.git(["diff", "--name-only", "-z", "--no-ext-diff", "--no-renames"]).read_fields()?;
        paths.retain(|path| !self.conflicted_paths.contains(path));
        let pathspecs = shell::quote_pathspecs(&paths);
        let hint = Hint::new("Discard those edits", format!("{} restore -- {pathspecs}", self.git))
            .with_action("Or stage them so that they land", format!("{} add -- {pathspecs}", self.git));
        self.require_empty("unstaged edits to files that had no conflict", &paths, hint)
    }

    fn require_no_protected_paths(&self, extra_paths: &[String]) -> Result<()> {
        let tasks_prefix = self.board.mission.file_path(TASKS_DIR) + "/";
        let mut paths = extra_paths.to_vec();
        paths.retain(|path| is_protected_path(self.board.packages(), path) || path.starts_with(&tasks_prefix));
        self.require_empty("changes to files that no merge may modify", &paths, self.build_restore_hint(&paths))
    }

    fn build_restore_hint(&self, paths: &[String]) -> Hint {
        let restore = format!(
            "{} restore --staged --worktree --source={} -- {}",
            self.git,
            self.conflict.tree,
            shell::quote_pathspecs(paths)
        );
        Hint::new("Restore them", restore)
    }
}
