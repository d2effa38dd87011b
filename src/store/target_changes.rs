//! What the target has done to the files of packages since they were planned or started.

use super::{Board, PackageView};
use crate::{
    git::Rename,
    mission::META_FILE,
    project::Fingerprint,
    util::{Diagnostic, ErrorCode, Hint, Result, text},
};

impl Board<'_> {
    /// Lists the paths that the target's file `path` has had since the plan was first committed, the latest first.
    pub fn list_former_paths(&self, path: &str) -> Result<Vec<String>> {
        let repo = &self.project.repo;
        let target_tip = self.mission.require_plan_commit()?;
        // A new file is the usual case, and needs no git process.
        if repo.find_entry(repo.read_tree_id(target_tip)?, path)?.is_none() {
            return Ok(Vec::new());
        }
        let cache_name = format!("renames/{}", self.mission.slug);
        let renames: Vec<Rename> =
            self.project.get_or_compute_cached(&cache_name, Fingerprint::new(target_tip), || {
                repo.list_renames_since_change(target_tip, &self.mission.file_path(META_FILE))
            })?;
        let mut former_paths: Vec<String> = Vec::new();
        for rename in renames {
            if rename.new_path == former_paths.last().map_or(path, String::as_str) {
                former_paths.push(rename.old_path);
            }
        }
        Ok(former_paths)
    }
}

impl PackageView<'_> {
    /// Reports the owned files that the target has changed, and whose change the package's branch lacks.
    pub fn check_target_changes(self) -> Result<Option<Diagnostic>> {
        let repo = self.repo();
        let (Some(base), Some(target_tip)) = (self.get_active_base(), self.mission().plan_commit()) else {
            return Ok(None);
        };
        if !self.lane().is_work() || base.target_commit == target_tip {
            return Ok(None);
        }
        let Some(tip) = self.find_current_commit()? else { return Ok(None) };
        let Some(merge_base) = repo.find_merge_base(tip, target_tip)? else { return Ok(None) };
        let owned_patterns = self.compile_patterns();
        let base_tree = repo.read_tree_id(base.commit)?;
        let mut paths = Vec::new();
        for change in repo.diff_commits(merge_base, target_tip)? {
            // The base has the change already if it is that of a dependency which has landed since.
            if owned_patterns.matches(&change.path)
                && !change.path.starts_with(&self.mission().file_path(""))
                && repo.find_entry(base_tree, &change.path)? != change.new
            {
                paths.push(change.path);
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        let target = &self.mission().target;
        let message = format!("{target} has changed files of {}: {}", self.code(), text::format_truncated_list(paths));
        let hint = Hint::new("Commit your work, then merge those changes", self.command("refresh"));
        Ok(Some(Diagnostic::new(ErrorCode::TargetChanged, message, hint)))
    }
}
