//! Removes the agent files that Spec Kitty generated, and keeps those that the user wrote or modified.
//!
//! Newer releases record a hash of each file. For older ones, a command file counts as modified if it was last
//! written separately from the other commands in its directory. Unreadable files, such as symlinks, are not changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{plan::UpgradePlan, repository_snapshot::RepositorySnapshot};
use crate::{
    git::FileKind,
    harness::{self, ChangeSet},
    project::Project,
    util::{ErrorCode, Result, text},
};

const MANIFEST_FILES: [&str; 3] =
    [".kittify/skills-manifest.json", ".kittify/command-skills-manifest.json", ".kittify/agent_profiles_manifest.json"];
const COMMAND_DIRECTORIES: &str = ".agent/workflows .agents/skills .amazonq/prompts .augment/commands .claude/commands \
    .codex/prompts .cursor/commands .gemini/commands .github/prompts .kilocode/workflows .kiro/prompts \
    .opencode/command .opencode/commands .qwen/commands .roo/commands .windsurf/workflows";
const COMMAND_NAMES: &str = "accept analyze charter checklist clarify constitution dashboard implement merge plan \
    research review specify status tasks tasks-finalize tasks-outline tasks-packages";
const INSTRUCTION_FILES: &str = "AGENTS.md CLAUDE.md GEMINI.md QWEN.md .claude/CLAUDE.md \
    .github/copilot-instructions.md .cursor/rules/spec-kitty.mdc .kiro/steering/spec-kitty.md \
    .roo/rules/spec-kitty.md .windsurf/rules/spec-kitty.md";
const SECTION_MARKERS: [&str; 2] = ["<!-- spec-kitty:orientation -->", "<!-- /spec-kitty:orientation -->"];
const SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".cursor/hooks.json"];
const HOOK_COMMANDS: [&str; 3] = ["spec-kitty session-start", "spec-kitty session-stop", "spec-kitty lint"];
/// The maximum difference between the modification times of files that were generated together.
const MTIME_TOLERANCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum FileStatus {
    Generated,
    Modified,
}

/// Plans the removal of Spec Kitty's commands, skills, instruction sections and harness hooks.
pub fn remove_generated_content(
    project: &Project,
    snapshot: &RepositorySnapshot,
    change_set: &mut ChangeSet<'_>,
    plan: &mut UpgradePlan,
) -> Result<()> {
    let mut statuses = verify_and_remove_manifests(change_set)?;
    // After the first upgrade, a kept command has no siblings left to compare it with.
    if plan.is_first_upgrade {
        let mut command_paths = list_command_files(snapshot);
        command_paths.retain(|path| !statuses.contains_key(path));
        let modified_paths = find_modified_commands(project, snapshot, &command_paths)?;
        for path in &command_paths {
            let content = String::from_utf8_lossy_owned(change_set.read_file(path)?.unwrap_or_default());
            if !modified_paths.contains(path) && has_generated_content(&content) {
                plan.result.unverified_paths.push(path.clone());
                statuses.insert(path.clone(), FileStatus::Generated);
            } else {
                statuses.insert(path.clone(), FileStatus::Modified);
            }
        }
    }
    let mut kept_paths = Vec::new();
    for (path, status) in statuses {
        match status {
            FileStatus::Generated => change_set.set_file(&path, None)?,
            FileStatus::Modified => kept_paths.push(path),
        }
    }
    if !kept_paths.is_empty() {
        let message = format!("modified agent files were kept: {}", text::format_truncated_list(&kept_paths));
        let hint = "They may still call spec-kitty. Update them for git kitty, or delete them.";
        plan.add_warning(ErrorCode::InvalidFile, message, hint);
    }
    for path in INSTRUCTION_FILES.split_whitespace().chain(SETTINGS_FILES) {
        remove_generated_section(path, change_set, plan)?;
    }
    Ok(())
}

/// Removes Spec Kitty's part of a file that also has the user's content. Deletes the file if nothing remains.
fn remove_generated_section(path: &str, change_set: &mut ChangeSet<'_>, plan: &mut UpgradePlan) -> Result<()> {
    let Ok(Some(bytes)) = change_set.read_file(path) else { return Ok(()) };
    let Ok(content) = String::from_utf8(bytes) else { return Ok(()) };
    let old_text = content.trim_start_matches('\u{feff}');
    let result = if !SETTINGS_FILES.contains(&path) {
        harness::remove_marked_section(path, old_text, SECTION_MARKERS)
    } else if HOOK_COMMANDS.iter().any(|command| old_text.contains(command)) {
        harness::remove_hooks_by_command(path, old_text, &HOOK_COMMANDS)
    } else {
        return Ok(());
    };
    match result {
        Ok(new_text) if new_text == old_text => {}
        Ok(new_text) if new_text.trim().is_empty() => change_set.set_file(path, None)?,
        Ok(new_text) => change_set.set_file(path, Some(content.replacen(old_text, &new_text, 1).into()))?,
        Err(error) => plan.warn_skipped("Spec Kitty's section of an agent file", &error),
    }
    Ok(())
}

/// Compares the files in Spec Kitty's manifests with their hashes, and removes the manifests.
fn verify_and_remove_manifests(change_set: &mut ChangeSet<'_>) -> Result<BTreeMap<String, FileStatus>> {
    let mut statuses = BTreeMap::new();
    for manifest_path in MANIFEST_FILES {
        let Some(manifest) = read_manifest(change_set, manifest_path) else { continue };
        for entry in manifest["entries"].as_array().into_iter().flatten() {
            let get_string = |keys: &[&str]| keys.iter().find_map(|key| entry[key].as_str()).unwrap_or_default();
            let path = get_string(&["installed_path", "output_path", "path"]);
            let expected_hash = get_string(&["content_hash", "file_hash"]);
            // The manifest is untrusted input, so it may only name files in harness directories.
            if is_in_harness_directory(path)
                && let Ok(Some(bytes)) = change_set.read_file(path)
            {
                let status = if has_hash(&bytes, expected_hash) { FileStatus::Generated } else { FileStatus::Modified };
                statuses.insert(path.into(), status);
            }
        }
        change_set.set_file(manifest_path, None)?;
    }
    Ok(statuses)
}

/// Returns `None` for an absent or invalid manifest.
fn read_manifest(change_set: &ChangeSet<'_>, path: &str) -> Option<Value> {
    let bytes = change_set.read_file(path).ok()??;
    serde_json::from_str(&text::decode(path, &bytes).ok()?).ok()
}

fn is_in_harness_directory(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        [root, "skills" | "agents" | "agent" | "cli-agents" | "commands" | "prompts", _, ..] => {
            root.starts_with('.') && root != "." && !root.eq_ignore_ascii_case(".git")
        }
        _ => false,
    }
}

/// Also accepts `bytes` whose line endings were converted to CRLF.
fn has_hash(bytes: &[u8], expected_hash: &str) -> bool {
    let normalized_text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    [bytes, normalized_text.as_bytes()].iter().any(|content| {
        let hash: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
        expected_hash.ends_with(&hash)
    })
}

/// Returns the files that are named after one of Spec Kitty's commands.
fn list_command_files(snapshot: &RepositorySnapshot) -> Vec<String> {
    let source = snapshot.to_file_source();
    let mut paths = Vec::new();
    for directory in COMMAND_DIRECTORIES.split_whitespace() {
        for (name, kind) in source.list_names(directory).unwrap_or_default() {
            let command_name = name.strip_prefix("spec-kitty.").and_then(|suffix| suffix.split('.').next());
            let path = format!("{directory}/{name}{}", if kind == FileKind::Directory { "/SKILL.md" } else { "" });
            if COMMAND_NAMES.split_whitespace().any(|known_name| Some(known_name) == command_name)
                && matches!(source.read_bytes(&path), Ok(Some(_)))
            {
                paths.push(path);
            }
        }
    }
    paths
}

/// A generated shim ends with its command, and every generated template mentions Spec Kitty or its files.
fn has_generated_content(content: &str) -> bool {
    let has_text_after_shim = content
        .split_once("spec-kitty agent shim")
        .is_some_and(|(_, suffix)| suffix.lines().skip(1).any(|line| line.contains(char::is_alphanumeric)));
    !has_text_after_shim
        && ["spec-kitty", "Spec Kitty", ".kittify", "kitty-specs"].iter().any(|keyword| content.contains(keyword))
}

/// Returns those of `paths` that were last written separately from most others in their directory.
fn find_modified_commands<'a>(
    project: &Project,
    snapshot: &RepositorySnapshot,
    paths: &'a [String],
) -> Result<BTreeSet<&'a String>> {
    let commits = list_paths_by_commit(project, snapshot, paths)?;
    let get_directory = |path: &'a String| path.split("/spec-kitty.").next();
    let read_mtime = |path: &String| snapshot.root.join(path).metadata().and_then(|metadata| metadata.modified()).ok();
    let mut modified_paths = BTreeSet::new();
    for path in paths {
        let siblings: Vec<_> = paths.iter().filter(|other| get_directory(other) == get_directory(path)).collect();
        let path_commits: Vec<_> = commits.iter().filter(|commit| commit.contains(path)).collect();
        let is_modified = match path_commits[..] {
            [] => {
                let earliest_mtime = siblings.iter().filter_map(|sibling| read_mtime(sibling)).min();
                read_mtime(path) > earliest_mtime.map(|mtime| mtime + MTIME_TOLERANCE)
            }
            _ if snapshot.dirty_paths.contains(path) => true,
            [_] => false,
            [last_commit, ..] => {
                let changed_count = siblings.iter().filter(|sibling| last_commit.contains(sibling)).count();
                changed_count == 1 || changed_count * 2 <= siblings.len()
            }
        };
        if is_modified {
            modified_paths.insert(path);
        }
    }
    Ok(modified_paths)
}

/// Returns which of `paths` each commit changed, newest commit first.
fn list_paths_by_commit(
    project: &Project,
    snapshot: &RepositorySnapshot,
    paths: &[String],
) -> Result<Vec<Vec<String>>> {
    let tracked_paths: Vec<_> = paths.iter().filter(|path| snapshot.tracked_paths.contains(*path)).collect();
    if tracked_paths.is_empty() {
        return Ok(Vec::new());
    }
    let arguments =
        ["log", "--no-show-signature", "--no-follow", "--format=%x00", "--name-only", "--no-renames", "--root", "--"];
    let output = project.repo.git(arguments).args(&tracked_paths).read_text()?;
    Ok(output.split('\0').map(|commit| commit.lines().map(String::from).collect()).collect())
}
