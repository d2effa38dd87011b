//! The rules for every commit, inside a package or not: no derived state, no lost events, no state in frontmatter.

use crate::{
    events::log_format,
    git::{FileChange, Oid, Repo, TreeEntry},
    mission::{LOG_FILE, META_FILE, MissionMeta, PackageFile, TASKS_DIR, format_file_path, frontmatter},
    project::{DERIVED_DIR, KITTIFY_DIR, Project, RUNTIME_DIR, SPECS_DIR, WORKTREES_DIR},
    util::{
        Diagnostic, ErrorCode, Hint, KittyCommand, MIN_FILES_PER_THREAD, Result, Slug, map_chunks_in_parallel, shell,
        text,
    },
};

/// Whether `path` is a derived view or other state that is never tracked.
pub fn is_derived_path(path: &str) -> bool {
    let is_parent = |directory: &&str| path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'));
    [DERIVED_DIR, RUNTIME_DIR, WORKTREES_DIR].iter().any(is_parent)
        || matches!(path.split('/').collect::<Vec<_>>()[..], [SPECS_DIR, _, "status.json"])
}

/// Reports the derived paths in the current checkout's index, and returns them too.
pub fn check_tracked_derived_paths(project: &Project) -> Result<Option<(Diagnostic, Vec<String>)>> {
    let Ok(checkout) = project.repo.require_checkout() else { return Ok(None) };
    let mut paths = checkout.git(["ls-files", "-z", "--", KITTIFY_DIR, SPECS_DIR, WORKTREES_DIR]).read_fields()?;
    paths.retain(|path| is_derived_path(path));
    if paths.is_empty() {
        return Ok(None);
    }
    let message = format!("derived or runtime state is tracked: {}", text::format_truncated_list(&paths));
    let hint = Hint::new("Untrack it, then commit", KittyCommand::new("doctor").flag("fix"));
    Ok(Some((Diagnostic::new(ErrorCode::ForbiddenChange, message, hint), paths)))
}

/// Checks `changes`, which lead to `new_tree`. Missions in a Spec Kitty layout may keep their state files.
pub(super) fn check_state_files(repo: &Repo, changes: &[FileChange], new_tree: Oid) -> Result<Vec<Diagnostic>> {
    let mut violations = Vec::new();
    let mut package_files = Vec::new();
    for change in changes {
        let path = &change.path;
        match path.split('/').collect::<Vec<_>>()[..] {
            [SPECS_DIR, slug, "status.json"] if !is_current_format(repo, new_tree, slug)? => {}
            _ if is_derived_path(path) && change.new.is_some() => violations.push(Diagnostic::new(
                ErrorCode::ForbiddenChange,
                format!("{path} is derived or runtime state, which is never tracked"),
                Hint::new("Untrack it", format!("git rm --cached -q -f -- {}", shell::quote_pathspec(path))),
            )),
            [SPECS_DIR, _, LOG_FILE] => violations.extend(check_log_change(repo, change, changes)?),
            [SPECS_DIR, slug, TASKS_DIR, file_name] if PackageFile::parse_code(file_name).is_some() => {
                package_files.push((slug, path, read_entry(repo, path, change.new)?));
            }
            _ => {}
        }
    }
    let package_violations = map_chunks_in_parallel(&package_files, MIN_FILES_PER_THREAD, |chunk| {
        chunk.iter().filter_map(|(slug, path, bytes)| Some((slug, check_package_file(path, bytes)?))).collect()
    });
    for (slug, violation) in package_violations {
        if is_current_format(repo, new_tree, slug)? {
            violations.push(violation);
        }
    }
    Ok(violations)
}

fn read_entry(repo: &Repo, path: &str, entry: Option<TreeEntry>) -> Result<Vec<u8>> {
    entry.map_or(Ok(Vec::new()), |entry| repo.read_blob(path, entry.id))
}

fn is_current_format(repo: &Repo, tree: Oid, directory_name: &str) -> Result<bool> {
    let Ok(slug) = directory_name.parse::<Slug>() else { return Ok(false) };
    let path = format_file_path(&slug, META_FILE);
    let bytes = read_entry(repo, &path, repo.find_entry(tree, &path)?)?;
    Ok(matches!(MissionMeta::parse(&slug, &bytes), Ok(Some(_))))
}

fn check_log_change(repo: &Repo, change: &FileChange, all_changes: &[FileChange]) -> Result<Option<Diagnostic>> {
    let FileChange { path, old: Some(old_entry), new } = change else { return Ok(None) };
    let is_renamed = new.is_none() && all_changes.iter().any(|other| other.old.is_none() && other.new == change.old);
    if is_renamed {
        return Ok(None);
    }
    let lost_events =
        log_format::find_lost_events(&repo.read_blob(path, old_entry.id)?, &read_entry(repo, path, *new)?);
    if lost_events.is_empty() {
        return Ok(None);
    }
    let event_count = text::format_count(lost_events.len(), "event");
    let restore = format!(
        "git cat-file blob {} >> \"$(git rev-parse --show-toplevel)\"/{} && git add -- {}",
        old_entry.id,
        shell::quote(path),
        shell::quote_pathspec(path)
    );
    Ok(Some(Diagnostic::new(
        ErrorCode::LostEvents,
        format!("{path} would lose {event_count}: {}", text::format_truncated_list(&lost_events)),
        Hint::new("A log is append-only. Restore them", restore),
    )))
}

/// A file that cannot be parsed may be committed as a draft; `finalize` reports it.
fn check_package_file(path: &str, bytes: &[u8]) -> Option<Diagnostic> {
    let text = text::decode(path, bytes).ok()?;
    frontmatter::Frontmatter::parse(path, &text).ok()??.check_state_keys(path)
}
