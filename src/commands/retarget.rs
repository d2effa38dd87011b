//! `retarget`: moving the rest of a mission to another branch.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::shared::open_session;
use crate::{
    context::Selector,
    events::Payload,
    git::{Branch, FileChange, Oid, RefEdit, Repo, TreeEntry},
    merge::is_merge_in_progress,
    mission::{LOG_FILE, META_FILE, Mission, MissionCatalog, MissionMeta, MissionOrigin},
    project::{CommitMessage, PROJECT_FILES, Project},
    store::Board,
    transaction::FetchPolicy,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, LockName, Result, Slug, fs, shell, text},
};

/// The request of `retarget`.
#[derive(Debug, Clone)]
pub struct RetargetRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The new target.
    pub branch: Branch,
}

/// The result of `retarget`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RetargetResult {
    /// The new target.
    pub target_branch: Branch,
    /// The commit that copied the plan to it; null if it had the plan.
    pub commit: Option<Oid>,
    /// The mission's slug.
    #[serde(skip)]
    pub slug: Slug,
    /// The next command.
    #[serde(skip)]
    pub next: KittyCommand,
    /// The warnings.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// Makes the branch the mission's target. A landed package that it lacks becomes `approved` again.
pub fn retarget_mission(project: &Project, request: &RetargetRequest) -> Result<RetargetResult> {
    let mut session = open_session(project, &request.selector, FetchPolicy::FetchAllBranches)?;
    let mission = session.board().mission.clone();
    let branch = &request.branch;
    if is_merge_in_progress(session.board()) {
        let hint = Hint::new("Abort it first", mission.command("merge").flag("abort"));
        return Err(Error::new(ErrorCode::MergeInProgress, format!("a merge of {} is paused", mission.slug), hint));
    }
    let tip = find_or_create_local_branch(&project.repo, branch)?;
    let mut commit = None;
    match &mission.origin {
        MissionOrigin::Draft(root) => retarget_draft(project, &mission, root, branch)?,
        MissionOrigin::Commit { commit: source_commit, tree } => {
            let commit_lock = project.acquire_lock(LockName::Commit)?;
            commit = copy_plan_to_branch(session.board(), *source_commit, *tree, branch, tip)?;
            drop(commit_lock);
            session.write_events(|board, _, batch| {
                batch.add_mission_event(board, Payload::Retarget(Some(branch.clone())), None);
                Ok(())
            })?;
        }
    }
    Ok(RetargetResult {
        target_branch: branch.clone(),
        commit,
        next: mission.command("next"),
        slug: mission.slug,
        warnings: session.take_warnings(),
    })
}

/// Returns the tip of `branch`. If only a remote has the branch, it is created locally.
fn find_or_create_local_branch(repo: &Repo, branch: &Branch) -> Result<Oid> {
    if branch.is_package_branch() {
        return Err(Error::new(
            ErrorCode::InvalidName,
            format!("{branch} is a package's branch"),
            "Name another branch.",
        ));
    }
    if let Some(tip) = repo.find_branch_tip(branch)? {
        return Ok(tip);
    }
    let tip = repo.find_remote_tip(branch)?.ok_or_else(|| {
        let hint = Hint::new("Create it first", format!("git branch {}", shell::quote(branch)));
        Error::new(ErrorCode::UnknownBranch, format!("there is no branch {branch}"), hint)
    })?;
    repo.update_refs("git kitty retarget", &[RefEdit::Create(branch.to_ref_name(), tip)])?;
    Ok(tip)
}

/// A draft has no log yet, so its `meta.json` is edited.
fn retarget_draft(project: &Project, mission: &Mission, root: &Path, branch: &Branch) -> Result<()> {
    let path = fs::join_within_root(root, mission.file_path(META_FILE))?;
    let bytes = fs::read_file(&path)?.unwrap_or_default();
    let mut document: serde_json::Map<String, Value> = serde_json::from_str(&text::decode(META_FILE, &bytes)?)
        .map_err(|cause| {
            Error::new(ErrorCode::InvalidFile, format!("{} cannot be parsed: {cause}", path.display()), "Fix the file.")
        })?;
    document.insert("target_branch".into(), branch.as_str().into());
    fs::write_file(&path, fs::to_pretty_json(&document))?;
    let meta = MissionMeta { target_branch: branch.clone(), ..mission.meta.clone() };
    MissionCatalog::register_mission(project, &mission.slug, &meta, Some(root.into()))
}

/// Commits the newer files of `mission_tree` on `branch`, which is at `tip`, with any project files that it lacks.
fn copy_plan_to_branch(
    board: &Board<'_>,
    source_commit: Oid,
    mission_tree: Oid,
    branch: &Branch,
    tip: Oid,
) -> Result<Option<Oid>> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let mut edits = select_newer_files(board, source_commit, mission_tree, branch, tip)?;
    if edits.is_empty() {
        return Ok(None);
    }
    let branch_tree = repo.read_tree_id(tip)?;
    let source_tree = repo.read_tree_id(source_commit)?;
    for path in PROJECT_FILES {
        if repo.find_entry(branch_tree, path)?.is_none() {
            edits.push((path.into(), repo.find_entry(source_tree, path)?));
        }
    }
    // The old target's log may have `done` events for commits that this branch lacks, so it is not copied.
    let log = board.build_updated_log(tip, b"")?.bytes;
    let log_entry = if log.is_empty() { None } else { Some(TreeEntry::file(repo.write_blob(&log)?)) };
    edits.push((mission.file_path(LOG_FILE), log_entry));
    let tree = repo.edit_tree(branch_tree, edits.iter().map(|(path, entry)| (&**path, *entry)))?;
    let commit = repo.write_commit(
        tree,
        &[tip],
        CommitMessage::new(&mission.slug, "move the plan to this branch").render(repo, &mission.settings)?.as_bytes(),
        None,
    )?;
    repo.fast_forward_branch(branch, tip, commit, "git kitty retarget")?;
    Ok(Some(commit))
}

/// Selects the files of `mission_tree` that are newer than those of `branch`. Fails if both sides changed a file.
///
/// After a squash the branches have no useful merge base, so the newer side is the one whose history has the other's file.
fn select_newer_files(
    board: &Board<'_>,
    source_commit: Oid,
    mission_tree: Oid,
    branch: &Branch,
    tip: Oid,
) -> Result<Vec<(String, Option<TreeEntry>)>> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let existing_tree = repo.find_subtree(repo.read_tree_id(tip)?, &mission.file_path(""))?;
    let changes = repo.diff_trees(existing_tree.unwrap_or(repo.empty_tree()), mission_tree)?;
    let mut newer_files = Vec::new();
    let mut diverged_paths = Vec::new();
    for FileChange { path, old, new } in changes.into_iter().filter(|change| change.path != LOG_FILE) {
        let path = mission.file_path(&path);
        let is_in_history = |commit, entry: Option<TreeEntry>| {
            entry.map_or(Ok(false), |entry| repo.history_contains_blob(commit, &path, entry.id))
        };
        if existing_tree.is_none() || is_in_history(source_commit, old)? {
            newer_files.push((path, new));
        } else if new.is_some() && !is_in_history(tip, new)? {
            match old {
                None => newer_files.push((path, new)),
                Some(_) => diverged_paths.push(path),
            }
        }
    }
    if diverged_paths.is_empty() {
        return Ok(newer_files);
    }
    let message =
        format!("{} and {branch} have both changed {}", mission.target, text::format_truncated_list(&diverged_paths));
    let diff = format!(
        "git diff {} {} -- {}",
        tip.to_short_hex(),
        source_commit.to_short_hex(),
        shell::quote_pathspecs(&diverged_paths)
    );
    let hint = Hint::new("Commit the same text on both, then retarget again. To compare them", diff);
    Err(Error::new(ErrorCode::Conflict, message, hint).with_detail("conflicts", diverged_paths))
}
