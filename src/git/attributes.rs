//! Selects the `.gitattributes` that apply: those of `ours` in a tree merge, as in `git merge`, and none in a diff.
//!
//! gix and git read attributes from the current checkout, which may be on any branch.

use std::{collections::BTreeSet, path::PathBuf};

use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use super::{FileChange, GitCommand, Oid, Repo};
use crate::util::{ErrorCode, IoContext, Result, fs};

/// The merge driver that `init` configures. It reads no file of the project.
const EVENT_LOG_DRIVER: &str = "kitty-events";

/// Whether at least three quarters of `content` are printable UTF-8. About half of random bytes are.
fn is_mostly_text(content: &[u8]) -> bool {
    let characters = content.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    let printable = characters.filter(|character| !character.is_control() || character.is_whitespace());
    !content.is_empty() && printable.map(char::len_utf8).sum::<usize>() * 4 >= content.len() * 3
}

/// An unregistered checkout of one tree, which is deleted on drop.
pub(super) struct TempWorktree {
    directory: TempDir,
    git_dir: PathBuf,
}

impl TempWorktree {
    fn create(repo: &Repo, tree: Oid) -> Result<Self> {
        let directory = TempDir::new().with_path_context("create a directory in", &std::env::temp_dir())?;
        let worktree = Self { directory, git_dir: repo.git_dir().into() };
        std::fs::create_dir(worktree.root()).with_path_context("create", &worktree.root())?;
        worktree.git(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &tree.to_string()]).run()?;
        Ok(worktree)
    }

    fn root(&self) -> PathBuf {
        self.directory.path().join("files")
    }

    /// Builds `git ARGS` for this worktree.
    pub fn git(&self, args: &[&str]) -> GitCommand {
        GitCommand::new(&self.root(), ["-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false"])
            .args(args)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", self.root())
            .env("GIT_INDEX_FILE", self.directory.path().join("index"))
    }
}

impl Repo {
    /// Builds `git ARGS` so that no `.gitattributes` file applies. The user's own attribute files still do.
    pub fn git_without_tracked_attributes<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> GitCommand {
        // Git 2.39 has no `GIT_ATTR_SOURCE`, so it gets a working tree and an index that have no such file.
        GitCommand::new(self.git_dir(), args)
            .env("GIT_DIR", self.git_dir())
            .env("GIT_WORK_TREE", self.git_dir())
            .env("GIT_INDEX_FILE", self.git_dir().join("kitty-no-index"))
            .env("GIT_ATTR_SOURCE", self.empty_tree().to_string())
    }

    /// Returns the options that make git show the files of `changes` in which only a NUL byte would hide text.
    pub fn build_text_diff_options(&self, changes: &[FileChange]) -> Result<Vec<String>> {
        let mut rules = String::new();
        for change in changes {
            if self.has_hidden_text(change)? {
                // A wildcard for each special byte needs no quoting.
                let to_pattern = |byte: u8| {
                    if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) { char::from(byte) } else { '?' }
                };
                rules += &format!("/{} diff\n", change.path.bytes().map(to_pattern).collect::<String>());
            }
        }
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let path = self.state_directory().join(format!("cache/attributes/{:016x}", xxh3_64(rules.as_bytes())));
        fs::write_file(&path, rules)?;
        Ok(vec!["-c".into(), format!("core.attributesFile={}", path.display())])
    }

    /// Whether git takes a version of the file for binary, although one of them is mostly text.
    fn has_hidden_text(&self, change: &FileChange) -> Result<bool> {
        let (mut has_nul, mut has_text) = (false, false);
        for entry in [change.old, change.new].into_iter().flatten().filter(|entry| entry.kind.is_regular_file()) {
            let content = match self.read_blob(&change.path, entry.id) {
                Err(error) if error.code() == ErrorCode::LimitExceeded => return Ok(false),
                result => result?,
            };
            has_nul |= content.contains(&0);
            has_text |= is_mostly_text(&content);
        }
        Ok(has_nul && has_text)
    }

    /// Creates a worktree with the attributes of `ours`; `None` if the current checkout has the same attributes.
    pub(super) fn create_attribute_worktree(&self, base: Oid, ours: Oid, theirs: Oid) -> Result<Option<TempWorktree>> {
        let mut attribute_paths = BTreeSet::from([".gitattributes".to_owned()]);
        for change in self.diff_trees(base, theirs)? {
            let directories = change.path.match_indices('/').map(|(index, _)| &change.path[..index]);
            attribute_paths.extend(directories.map(|directory| format!("{directory}/.gitattributes")));
        }
        let checked_out_commit = if self.root().is_some() { self.find_head()? } else { None };
        let checked_out_tree = self.read_tree_id_or_empty(checked_out_commit)?;
        let mut attribute_files = Vec::new();
        let mut has_same_attributes = true;
        for path in &attribute_paths {
            let entry = self.find_entry(ours, path)?;
            has_same_attributes &= entry == self.find_entry(checked_out_tree, path)?;
            if entry.is_some() {
                attribute_files.push((path.as_str(), entry));
            }
        }
        if has_same_attributes {
            return Ok(None);
        }
        // A custom merge driver may be a script in the tree.
        let tree = if self.list_custom_merge_drivers().is_empty() {
            self.edit_tree(self.empty_tree(), attribute_files)?
        } else {
            ours
        };
        TempWorktree::create(self, tree).map(Some)
    }

    /// Lists the config key and the command of each merge driver of the user's.
    pub(super) fn list_custom_merge_drivers(&self) -> Vec<(String, String)> {
        let config = self.inner.config_snapshot();
        let sections = config.plumbing().sections_by_name("merge").into_iter().flatten();
        let names = sections.filter_map(|section| section.header().subsection_name());
        let keys = names.filter(|name| *name != EVENT_LOG_DRIVER).map(|name| format!("merge.{name}.driver"));
        keys.filter_map(|key| Some((key.clone(), self.get_config(&key)?))).collect()
    }
}
