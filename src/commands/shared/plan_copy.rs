//! Planning in a copy of a mission's directory, while no checkout has the mission's target.

use super::planning::build_off_target_error;
use crate::{
    context::Context,
    git::{Checkout, Oid, TreeEntry},
    mission::{LOG_FILE, META_FILE, TASKS_DIR},
    policy::is_derived_path,
    project::FileSource,
    store::Board,
    util::{Error, ErrorCode, Hint, Result, fs, shell, text},
};

/// The working files of a mission's directory, in a checkout of another branch than its target.
pub struct PlanCopy {
    target_tip: Oid,
    /// The target's tree with the edits of the copy.
    pub tree: Oid,
    /// The files of the copy that this checkout does not track.
    untracked_paths: Vec<String>,
}

/// The number of the target's latest versions of a mission that an untracked copy is compared with.
const MAX_COMPARED_VERSIONS: &str = "--max-count=50";

/// Returns the tree that the copy with `files` was made from, and that tree with the copy's edits.
///
/// A tracked copy is as old as the merge base. An untracked one comes from the version that it differs from least,
/// and among equals from the oldest, so that it cannot silently revert a later change.
fn find_base_of_copy(
    board: &Board<'_>,
    checkout: &Checkout,
    target_tip: Oid,
    files: &[(String, Option<TreeEntry>)],
) -> Result<(Oid, Oid)> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let merge_base_tree = repo.read_tree_id_or_empty(repo.find_merge_base(repo.require_head()?, target_tip)?)?;
    let mut base_trees = vec![merge_base_tree];
    if repo.find_entry(merge_base_tree, &mission.file_path(META_FILE))?.is_none() {
        let rev_list = checkout.git(["rev-list", "--first-parent", MAX_COMPARED_VERSIONS, &target_tip.to_string()]);
        let commits = rev_list.args(["--", &mission.file_path("")]).read_text()?;
        base_trees = commits.lines().rev().map(|hex| repo.read_tree_id(hex.parse()?)).collect::<Result<_>>()?;
        base_trees.push(repo.read_tree_id(target_tip)?);
    }
    let mut candidates = Vec::new();
    for base_tree in base_trees {
        let mut edits = files.to_vec();
        for (name, _) in FileSource::Tree(repo, base_tree).list_names(&mission.file_path(TASKS_DIR))? {
            let path = mission.file_path(&format!("{TASKS_DIR}/{name}"));
            if checkout.root.join(&path).symlink_metadata().is_err() {
                edits.push((path, None));
            }
        }
        let edited_tree = repo.edit_tree(base_tree, edits.iter().map(|(path, entry)| (path.as_str(), *entry)))?;
        candidates.push((repo.diff_trees(base_tree, edited_tree)?.len(), base_tree, edited_tree));
    }
    candidates.sort_by_key(|(change_count, ..)| *change_count);
    let (_, base_tree, edited_tree) = candidates[0];
    Ok((base_tree, edited_tree))
}

impl PlanCopy {
    /// Reads the copy in `checkout`, and applies its edits to the target's tree.
    pub fn read(board: &Board<'_>, checkout: &Checkout) -> Result<Self> {
        let repo = &board.project.repo;
        let mission = &board.mission;
        let meta_path = mission.file_path(META_FILE);
        // A package's holder must not widen its ownership by editing its own copy of the plan.
        let is_package_checkout = Context::find_bound(board.project)?.is_some()
            || repo.find_head_branch()?.is_some_and(|branch| branch.is_package_branch());
        let has_copy = FileSource::Directory(checkout.root.clone()).read_bytes(&meta_path)?.is_some();
        let is_usable = has_copy && !is_package_checkout && repo.find_branch_checkout(&mission.target)?.is_none();
        let Some(target_tip) = mission.target_tip.filter(|_| is_usable) else {
            return Err(build_off_target_error(board));
        };
        let target_tree = repo.read_tree_id(target_tip)?;
        let directory = mission.file_path("");
        let is_document = |path: &String| !is_derived_path(path) && *path != mission.file_path(LOG_FILE);

        let list_files =
            |options: &[&str]| checkout.git(["ls-files", "-z"]).args(options).args(["--", &directory]).read_fields();
        let mut untracked_paths = list_files(&["--others", "--exclude-standard"])?;
        let mut paths = [list_files(&["--cached"])?, untracked_paths.clone()].concat();
        paths.retain(|path| {
            is_document(path) && checkout.root.join(path).symlink_metadata().is_ok_and(|file| file.is_file())
        });
        // Git applies the filters and the conversion of line endings that a commit would.
        let blobs = checkout.git(["hash-object", "-w", "--"]).args(&paths).read_text()?;
        let mut files = Vec::new();
        for (path, blob) in paths.iter().zip(blobs.lines()) {
            files.push((path.clone(), Some(TreeEntry::file(blob.parse()?))));
        }
        let (base_tree, edited_tree) = find_base_of_copy(board, checkout, target_tip, &files)?;
        let merge = repo.merge_trees(base_tree, target_tree, edited_tree)?;
        if let Some(conflicts) = merge.conflicts {
            let paths = text::format_truncated_list(&conflicts.paths);
            let message = format!("the edits here conflict with later changes on {}: {paths}", mission.target);
            let switch =
                format!("{} switch --merge {}", shell::format_git_in(&checkout.root), shell::quote(&mission.target));
            return Err(Error::new(ErrorCode::OffTarget, message, Hint::new("Resolve that on the target", switch)));
        }
        // `git restore` also copies the log, which the target has unless it was edited here.
        let log_path = mission.file_path(LOG_FILE);
        let is_log_copy = FileSource::Directory(checkout.root.clone()).read_bytes(&log_path)?
            == FileSource::Tree(repo, target_tree).read_bytes(&log_path)?;
        untracked_paths.retain(|path| paths.contains(path) || (*path == log_path && is_log_copy));
        Ok(Self { target_tip, tree: merge.tree, untracked_paths })
    }

    /// Commits the tree with `filled_files` on the target. Returns `None` if the target has that tree already.
    ///
    /// The untracked files are then removed, because they would block a switch to the target and a merge of it.
    pub fn commit_on_target(
        &self,
        board: &Board<'_>,
        checkout: &Checkout,
        filled_files: &[(String, Vec<u8>)],
        message: &str,
    ) -> Result<Option<Oid>> {
        let repo = &board.project.repo;
        let tree = repo.write_tree_with_files(self.tree, filled_files)?;
        if tree == repo.read_tree_id(self.target_tip)? {
            return Ok(None);
        }
        let commit =
            repo.write_commit(tree, &[self.target_tip], format!("{}\n", message.trim_end()).as_bytes(), None)?;
        repo.fast_forward_branch(&board.mission.target, self.target_tip, commit, "git kitty finalize")?;
        for path in &self.untracked_paths {
            fs::remove_file_and_empty_parents(&checkout.root, path)?;
        }
        Ok(Some(commit))
    }
}
