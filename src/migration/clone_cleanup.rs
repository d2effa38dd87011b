//! Removes Spec Kitty's git hooks, merge drivers and merge state from the clone.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::plan::UpgradePlan;
use crate::{
    project::{FileSource, Project, RUNTIME_DIR},
    util::{ErrorCode, Hint, KittyCommand, Result, fs, shell},
};

/// The hooks of releases before 2.0, each with a text that only Spec Kitty's version contains.
const LEGACY_HOOK_SIGNATURES: [(&str, &str); 8] = [
    ("pre-commit", "SPEC_KITTY_MANAGED_HOOK_SHIM"),
    ("commit-msg", "SPEC_KITTY_MANAGED_HOOK_SHIM"),
    ("pre-commit", "pre-commit-encoding-check"),
    ("pre-commit", "hook to validate UTF-8 encoding in markdown files"),
    ("commit-msg", "feat(doctrine): add markdown and commit quality gates"),
    ("pre-commit-agent-check", "prevent committing agent directories"),
    ("pre-commit-encoding-check", "spec-kitty validate-encoding"),
    ("pre-commit-markdown-check", "SPEC_KITTY_TEST_MODE"),
];
const COMMIT_GUARD_MODULE: &str = "specify_cli.policy.commit_guard";

/// Plans the removal of Spec Kitty's git hooks.
pub fn plan_hook_removal(project: &Project, plan: &mut UpgradePlan) -> Result<()> {
    // If our hooks are installed already, the previous ones are in `hooks.user`.
    for name in ["hooks", "hooks.user"] {
        // A symlinked directory may be shared with other repositories.
        let Ok(directory) = fs::join_within_root(project.repo.common_dir(), name) else { continue };
        for entry in fs::list_directory(&directory)? {
            if !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                continue;
            }
            let path = entry.path();
            let script = String::from_utf8_lossy_owned(fs::read_file(&path)?.unwrap_or_default());
            if is_generated_hook(entry.file_name().to_string_lossy().trim_end_matches(".legacy"), &script) {
                plan.result.removed_hooks.push(path);
            } else if script.contains(COMMIT_GUARD_MODULE) {
                let message =
                    format!("{} was kept: it runs other commands besides Spec Kitty's commit guard", path.display());
                plan.add_warning(ErrorCode::NotWired, message, "Delete the line that contains specify_cli.");
            }
        }
    }
    Ok(())
}

fn is_generated_hook(hook_name: &str, script: &str) -> bool {
    let mut commands = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_only_commit_guard = script.contains(COMMIT_GUARD_MODULE)
        && commands.all(|command| command == "set -e" || command.contains(COMMIT_GUARD_MODULE));
    is_only_commit_guard
        || LEGACY_HOOK_SIGNATURES.iter().any(|(name, signature)| *name == hook_name && script.contains(signature))
}

/// Plans the removal of the state files of Spec Kitty's unfinished merges, with a warning for each.
pub fn plan_merge_state_removal(project: &Project, plan: &mut UpgradePlan) -> Result<()> {
    let source = project.current_source()?;
    let merges_directory = format!("{RUNTIME_DIR}/merge");
    // Unreadable state, such as behind a symlink, is left unchanged.
    let merge_entries = source.list_names(&merges_directory).unwrap_or_default();
    let state_paths = merge_entries.into_iter().map(|(id, _)| format!("{merges_directory}/{id}/state.json"));
    for path in state_paths.chain([".kittify/merge-state.json".into()]) {
        let Ok(Some(bytes)) = source.read_bytes(&path) else { continue };
        let state: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let slug = state["mission_slug"].as_str().or(state["feature_slug"].as_str());
        let mut hint = match &source {
            FileSource::Directory(root) => build_workspace_hint(&root.join(path.replace("state.json", "workspace"))),
            _ => Hint::default(),
        };
        let merge_command = KittyCommand::new("merge").option_if("mission", slug);
        hint = hint.with_action("The merged packages stay merged. Land the rest", merge_command);
        let message =
            format!("Spec Kitty's merge of {} is unfinished, and is not resumed ({path})", slug.unwrap_or("a mission"));
        plan.add_warning(ErrorCode::MergeInProgress, message, hint);
        plan.change_file(path, Some(bytes), None);
    }
    Ok(())
}

/// Returns an empty hint if `workspace` is not a worktree.
fn build_workspace_hint(workspace: &Path) -> Hint {
    if !workspace.join(".git").exists() {
        return Hint::default();
    }
    let command = format!("git worktree remove --force {}", shell::quote(workspace.display()));
    Hint::new("Save any resolved conflicts from its workspace, then remove it", command)
}

/// Removes Spec Kitty's merge drivers from the clone's git configuration.
pub fn remove_legacy_merge_drivers(project: &Project) -> Result<()> {
    let arguments = ["config", "--local", "--name-only", "--get-regexp", r"^merge\.spec-kitty-"];
    let keys = project.repo.git(arguments).read_optional_text()?.unwrap_or_default();
    let sections: BTreeSet<_> = keys.lines().filter_map(|key| Some(key.rsplit_once('.')?.0)).collect();
    for section in sections {
        project.repo.git(["config", "--local", "--remove-section", section]).run()?;
    }
    Ok(())
}
