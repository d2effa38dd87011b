//! The renames in a branch's history, as git detects them.

use serde::{Deserialize, Serialize};

use super::{Oid, Repo};
use crate::util::Result;

/// A file that one commit has renamed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rename {
    /// The path in the commit's first parent.
    pub old_path: String,
    /// The path in the commit.
    pub new_path: String,
}

impl Repo {
    /// Lists the renames in the first-parent history of `tip` after the last change of `path`, the latest first.
    pub fn list_renames_since_change(&self, tip: Oid, path: &str) -> Result<Vec<Rename>> {
        let pathspec = format!(":(top,literal){path}");
        let start = self.git(["rev-list", "-1", "--first-parent", &tip.to_string(), "--", &pathspec]).read_text()?;
        let commits = self.git(["rev-list", "--first-parent", "--parents", &format!("{start}..{tip}")]).read_text()?;
        // `diff-tree` compares a commit with the parents on its line.
        let lines = commits.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ") + "\n");
        let diff_tree =
            self.git(["diff-tree", "--stdin", "-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id"]);
        let fields = diff_tree.stdin(lines.collect::<String>()).read_fields()?;
        let to_rename =
            |[_, old_path, new_path]: &[String; 3]| Rename { old_path: old_path.clone(), new_path: new_path.clone() };
        Ok(fields.as_chunks().0.iter().map(to_rename).collect())
    }
}
