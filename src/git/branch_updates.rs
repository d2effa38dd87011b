//! Advancing a branch together with the checkout that has it, if there is one.

use super::{Branch, Oid, RefEdit, Repo, TreeEntry};
use crate::util::{Error, ErrorCode, Result};

impl Repo {
    /// Fast-forwards `branch` from `old_tip` to `new_tip`, and updates the files of its checkout.
    pub fn fast_forward_branch(&self, branch: &Branch, old_tip: Oid, new_tip: Oid, reflog_message: &str) -> Result<()> {
        let checkout = self.find_branch_checkout(branch)?;
        // `merge --ff-only` is not a compare-and-swap: it would restore commits that a reset removed.
        self.require_branch_tip(branch, old_tip)?;
        match checkout {
            Some(checkout) => checkout.fast_forward(new_tip, reflog_message)?,
            None => self.update_refs(reflog_message, &[RefEdit::Move(branch.to_ref_name(), new_tip, old_tip)])?,
        }
        // Git also exits with 0 if a hook moved the branch again, or if the checkout had switched to another branch.
        if !self.is_reachable(new_tip, self.find_branch_tip(branch)?.as_slice())? {
            let message = format!("{branch} does not contain {} after its update", new_tip.to_short_hex());
            let hint = "Check whether a hook or another process moves the branch, then run the command again.";
            return Err(Error::new(ErrorCode::TargetMoved, message, hint));
        }
        Ok(())
    }

    /// Moves `branch` from `old_tip` back to its ancestor `new_tip`. Its checkout keeps staged and unstaged changes.
    pub fn rewind_branch(&self, branch: &Branch, old_tip: Oid, new_tip: Oid, reflog_message: &str) -> Result<()> {
        let checkout = self.find_branch_checkout(branch)?;
        self.require_branch_tip(branch, old_tip)?;
        match checkout {
            Some(checkout) => checkout.reset_branch(branch, new_tip),
            None => self.update_refs(reflog_message, &[RefEdit::Move(branch.to_ref_name(), new_tip, old_tip)]),
        }
    }

    fn require_branch_tip(&self, branch: &Branch, old_tip: Oid) -> Result<()> {
        let actual_tip = self.find_branch_tip(branch)?;
        if actual_tip != Some(old_tip) {
            let message = format!(
                "{branch} moved concurrently: expected {}, found {}",
                old_tip.to_short_hex(),
                actual_tip.map_or_else(|| "no such branch".into(), |tip| tip.to_short_hex())
            );
            return Err(Error::new(ErrorCode::TargetMoved, message, "Run the command again."));
        }
        Ok(())
    }

    /// Commits `files` on `branch`, which is at `tip`. If `branch` is checked out, the user's hooks run.
    pub fn commit_files_on_branch(
        &self,
        branch: &Branch,
        tip: Oid,
        files: &[(String, Vec<u8>)],
        message: &str,
    ) -> Result<Oid> {
        if let Some(checkout) = self.find_branch_checkout(branch)? {
            return checkout.write_and_commit(files, &[], message);
        }
        let commit = self.write_commit_with_files(tip, files, message)?;
        self.fast_forward_branch(branch, tip, commit, message.lines().next().unwrap_or_default())?;
        Ok(commit)
    }

    /// Writes a copy of `tree` that adds or replaces `files`.
    pub fn write_tree_with_files(&self, tree: Oid, files: &[(String, Vec<u8>)]) -> Result<Oid> {
        let edits = files.iter().map(|(path, bytes)| Ok((&**path, Some(TreeEntry::file(self.write_blob(bytes)?)))));
        self.edit_tree(tree, edits.collect::<Result<Vec<_>>>()?)
    }

    /// Writes a child of `parent` that adds or replaces `files`. It updates no ref.
    pub fn write_commit_with_files(&self, parent: Oid, files: &[(String, Vec<u8>)], message: &str) -> Result<Oid> {
        let tree = self.write_tree_with_files(self.read_tree_id(parent)?, files)?;
        self.write_commit(tree, &[parent], format!("{}\n", message.trim_end()).as_bytes(), None)
    }
}
