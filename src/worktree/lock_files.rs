//! Resolving conflicts in lock files with `kitty.lockCommand`.

use super::setup::run_user_command;
use crate::{
    git::{Checkout, MarkerBaseline, Oid},
    ownership::is_lock_file,
    project::Project,
    util::{Error, ErrorCode, Result, fs, text},
};

const LOCK_COMMAND_KEY: &str = "kitty.lockCommand";

/// Whether `kitty.lockCommand` is set, and every one of the conflicted `paths` is a lock file.
pub fn can_regenerate_lock_files(project: &Project, paths: &[String]) -> bool {
    !paths.is_empty()
        && paths.iter().all(|path| is_lock_file(path))
        && project.repo.get_config(LOCK_COMMAND_KEY).is_some()
}

/// Resolves the conflicted lock files `paths` of `checkout`, and stages them. On failure, they keep their conflicts.
///
/// Few tools parse conflict markers, so the command starts from the versions in the commit `source`.
pub fn regenerate_lock_files(
    project: &Project,
    checkout: &Checkout,
    label: &str,
    paths: &[String],
    source: Oid,
) -> Result<()> {
    let mut conflicted_files = Vec::new();
    for path in paths {
        let file = fs::join_within_root(&checkout.root, path)?;
        conflicted_files.push((fs::read_file(&file)?, file));
    }
    let result = run_lock_command(project, checkout, label, paths, source);
    if result.is_err() {
        for (bytes, file) in conflicted_files {
            bytes.map_or_else(|| fs::remove_file(&file), |bytes| fs::write_file(&file, bytes))?;
        }
    }
    result.map_err(|error| error.with_hint(format!("Resolve the conflict yourself, or correct {LOCK_COMMAND_KEY}.")))
}

fn run_lock_command(project: &Project, checkout: &Checkout, label: &str, paths: &[String], source: Oid) -> Result<()> {
    let repo = &project.repo;
    let command_line = repo.get_config(LOCK_COMMAND_KEY).unwrap_or_default();
    let source_tree = repo.read_tree_id(source)?;
    let read_file = |path: &String| fs::read_file(&checkout.root.join(path));
    for path in paths {
        match repo.find_entry(source_tree, path)? {
            // `--filters` converts line endings, as a checkout does.
            Some(_) => {
                let bytes = checkout.git(["cat-file", "--filters", &format!("{source}:{path}")]).read_bytes()?;
                fs::write_file(&checkout.root.join(path), bytes)?;
            }
            None => fs::remove_file(&checkout.root.join(path))?,
        }
    }
    let initial_contents = paths.iter().map(read_file).collect::<Result<Vec<_>>>()?;
    run_user_command(project, checkout, label, &command_line, ErrorCode::Conflict)?;
    // An unchanged file may be another tool's. Staging it would discard one side of its conflict.
    let mut stale_paths = Vec::new();
    for (path, initial_content) in paths.iter().zip(initial_contents) {
        let content = read_file(path)?.filter(|content| Some(content) != initial_content.as_ref());
        let baseline = MarkerBaseline::from_tree(source_tree, false);
        if content.map_or(Ok(true), |content| repo.has_added_markers(path, &content, baseline))? {
            stale_paths.push(path);
        }
    }
    if !stale_paths.is_empty() {
        let message = format!("`{command_line}` did not regenerate {}", text::format_truncated_list(stale_paths));
        return Err(Error::new(ErrorCode::Conflict, message, ""));
    }
    checkout.git(["--literal-pathspecs", "add", "--force", "--"]).args(paths).run()
}
