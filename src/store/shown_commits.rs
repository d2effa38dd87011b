//! This clone's record of the commit whose diff each actor was last shown.

use std::{io::Write, path::PathBuf};

use super::PackageView;
use crate::{
    events::Actor,
    git::Oid,
    util::{IoContext, Result, fs},
};

impl PackageView<'_> {
    /// The file has one `COMMIT ACTOR` line for each record. It is only appended to, so it needs no lock.
    fn get_shown_commits_path(self) -> PathBuf {
        self.project().state_path(format!("shown/{}/{}", self.mission().meta.mission_id, self.id()))
    }

    /// Finds the commit of this package that `diff` or the dashboard last showed to `actor`.
    pub fn find_shown_commit(self, actor: &Actor) -> Result<Option<Oid>> {
        let bytes = fs::read_file(&self.get_shown_commits_path())?.unwrap_or_default();
        // A line that an interrupted write truncated does not parse.
        let parse_line = |line: &str| {
            let (commit, viewer) = line.split_once(' ')?;
            Some((commit.parse::<Oid>().ok()?, viewer.parse::<Actor>().ok()?))
        };
        let content = String::from_utf8_lossy(&bytes);
        let record = content.lines().filter_map(parse_line).rfind(|(_, viewer)| viewer.matches(actor));
        Ok(record.map(|(commit, _)| commit))
    }

    /// Records that `actor` was shown `commit`, unless the git directory is read-only, as in a sandbox.
    pub fn record_shown_commit(self, actor: &Actor, commit: Oid) -> Result<()> {
        // A holder who reads its own unsubmitted work is not reviewing it.
        let is_own_draft = self.lane().is_work() && self.state.is_held_by(actor);
        if is_own_draft || self.lane().is_finished() || self.find_shown_commit(actor)? == Some(commit) {
            return Ok(());
        }
        let path = self.get_shown_commits_path();
        match fs::open_for_append(&path) {
            Ok(mut file) => file.write_all(format!("{commit} {actor}\n").as_bytes()).with_path_context("write", &path),
            Err(error) if error.get_detail("denied").is_some() => Ok(()),
            Err(error) => Err(error),
        }
    }
}
