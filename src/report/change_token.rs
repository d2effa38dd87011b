//! A cheap value that changes whenever a board may have changed. Live views poll it several times a second.

use std::path::Path;

use crate::{
    mission::{LOG_FILE, META_FILE},
    project::{Fingerprint, Project, SPECS_DIR},
    util::{Result, fs, time::Timestamp},
};

/// Computes a value that changes with every event, every commit and every edit of a mission's documents.
///
/// It also changes every minute, because a claim becomes stale with time alone.
pub fn compute_change_token(project: &Project) -> Result<String> {
    let repo = &project.repo;
    let mut paths = Vec::new();
    for directory in ["journal", "missions"] {
        paths.extend(fs::list_directory(&project.state_path(directory))?.iter().map(std::fs::DirEntry::path));
    }
    for mission_entry in fs::list_directory(&fs::join_within_root(repo.root().unwrap_or(repo.git_dir()), SPECS_DIR)?)? {
        paths.extend(
            [LOG_FILE, META_FILE, "spec.md", "plan.md", "tasks.md"].map(|file| mission_entry.path().join(file)),
        );
    }
    let read_size_and_time =
        |path: &Path| path.symlink_metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
    let file_states: Vec<_> = paths.iter().map(|path| (path, read_size_and_time(path))).collect();
    let refs = (repo.find_head()?, repo.list_refs("refs/heads/")?, repo.list_remote_branches()?);
    Ok(Fingerprint::new((file_states, refs, Timestamp::now().as_second() / 60)).to_string())
}
