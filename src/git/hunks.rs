//! The changed regions of one file between two commits.

use super::{Oid, Repo};
use crate::util::Result;

/// One region of a unified diff, with three lines of context.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// The number of its first line in the old file.
    old_start: usize,
    /// Its lines, each with a leading space, `-` or `+`.
    pub lines: Vec<String>,
}

impl Hunk {
    /// Finds the index in `lines` of the old file's line `line_number`.
    pub fn find_old_line(&self, line_number: usize) -> Option<usize> {
        let mut old_lines = self.lines.iter().enumerate().filter(|(_, line)| !line.starts_with('+'));
        old_lines.nth(line_number.checked_sub(self.old_start)?).map(|(index, _)| index)
    }
}

impl Repo {
    /// Lists the hunks of `path` between the commits `old` and `new`. A binary file has none.
    pub fn list_hunks(&self, old: Oid, new: Oid, path: &str) -> Result<Vec<Hunk>> {
        let git = self.git_without_tracked_attributes(["diff-tree", "-p", "-U3", "--no-color"]);
        let patch =
            git.args([old.to_string(), new.to_string(), "--".into(), format!(":(top,literal){path}")]).read_bytes()?;
        let mut hunks: Vec<Hunk> = Vec::new();
        for line in String::from_utf8_lossy(&patch).lines() {
            if let Some(ranges) = line.strip_prefix("@@ -") {
                let old_start = ranges.split([',', ' ']).next().and_then(|number| number.parse().ok());
                hunks.push(Hunk { old_start: old_start.unwrap_or(1), lines: Vec::new() });
            } else if let Some(hunk) = hunks.last_mut().filter(|_| !line.starts_with('\\')) {
                hunk.lines.push(line.into());
            }
        }
        Ok(hunks)
    }
}
