//! Reading refs, and updating them atomically.

use gix::{
    actor::SignatureRef,
    refs::transaction::{self, PreviousValue},
};

use super::{Branch, Checkout, Oid, Repo, error::build_repository_error};
use crate::util::{Error, ErrorCode, Hint, Result};

/// The namespace of the refs that keep submitted commits and their bases.
pub const PIN_PREFIX: &str = "refs/kitty/pins/";

/// One operation of a ref transaction. The string is the full ref name.
#[derive(Debug, Clone)]
pub enum RefEdit {
    /// Sets the ref unconditionally.
    Set(String, Oid),
    /// Creates the ref, which must not exist.
    Create(String, Oid),
    /// Sets the ref to the first commit if it still points to the second.
    Move(String, Oid, Oid),
    /// Deletes the ref if it still points to the commit.
    Delete(String, Oid),
}

impl RefEdit {
    /// Protects `commit` from garbage collection with a ref that is named after it.
    pub fn pin(commit: Oid) -> Self {
        Self::Set(format_pin_name(commit), commit)
    }
}

fn format_pin_name(commit: Oid) -> String {
    format!("{PIN_PREFIX}{commit}")
}

impl Repo {
    /// Reads the current value of the ref with the full name `name`.
    pub fn find_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.uses_reftable {
            return self.resolve_revision(name);
        }
        let Some(mut reference) = self.inner.try_find_reference(name).map_err(build_repository_error)? else {
            return Ok(None);
        };
        // A dangling symbolic ref is an unborn branch.
        Ok(reference.follow_to_object().ok().map(|id| Oid(id.detach())))
    }

    /// Finds the tip of the local branch `branch`.
    pub fn find_branch_tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.find_ref(&branch.to_ref_name())
    }

    /// Finds the `HEAD` commit; `None` on an unborn branch.
    pub fn find_head(&self) -> Result<Option<Oid>> {
        self.find_ref("HEAD")
    }

    /// Returns the `HEAD` commit. Fails on an unborn branch.
    pub fn require_head(&self) -> Result<Oid> {
        self.find_head()?.ok_or_else(|| {
            let hint = Hint::new("Create the first commit", "git commit --allow-empty -m \"Start\"");
            Error::new(ErrorCode::NoCommits, "this repository has no commits", hint)
        })
    }

    /// Finds the current branch; `None` if `HEAD` is detached.
    pub fn find_head_branch(&self) -> Result<Option<Branch>> {
        let name = if self.uses_reftable {
            self.git(["symbolic-ref", "-q", "HEAD"]).read_optional_text()?
        } else {
            self.inner.head_name().map_err(build_repository_error)?.map(|name| name.to_string())
        };
        Ok(name.as_deref().and_then(Branch::from_ref_name))
    }

    /// Resolves `revision`, in git's revision syntax, to a commit.
    pub fn resolve_revision(&self, revision: &str) -> Result<Option<Oid>> {
        let git = self.git(["rev-parse", "-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
        git.read_optional_text()?.map(|hex| hex.parse()).transpose()
    }

    /// Lists the full names and values of the refs under `prefix`, which ends in `/`.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if self.uses_reftable {
            let output = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).read_text()?;
            let pairs = output.lines().filter_map(|line| line.split_once(' '));
            return pairs.map(|(hex, name)| Ok((name.into(), hex.parse()?))).collect();
        }
        let platform = self.inner.references().map_err(build_repository_error)?;
        let references = platform.prefixed(prefix).map_err(build_repository_error)?.flatten();
        Ok(references
            .filter_map(|reference| Some((reference.name().to_string(), Oid(reference.try_id()?.detach()))))
            .collect())
    }

    /// Whether any reflog entry of `branch` contains `commit`; `None` if `branch` has no reflog.
    pub fn reflog_contains_commit(&self, branch: &Branch, commit: Oid) -> Result<Option<bool>> {
        if self.find_branch_tip(branch)?.is_none() {
            return Ok(None);
        }
        let output = self.git(["rev-list", "--walk-reflogs", &branch.to_ref_name(), "--"]).read_text()?;
        let tips = output.lines().map(str::parse).collect::<Result<Vec<Oid>>>()?;
        if tips.is_empty() { Ok(None) } else { self.is_reachable(commit, &tips).map(Some) }
    }

    /// Lists the commits that were in the first-parent history of `branch`, by its reflog, and that it has lost.
    pub fn list_dropped_commits(&self, branch: &Branch) -> Result<Vec<Oid>> {
        let ref_name = branch.to_ref_name();
        let former_tips = self.git(["rev-list", "--walk-reflogs", &ref_name, "--"]).read_text()?;
        let revisions = format!("^{ref_name}\n{former_tips}\n");
        let output = self.git(["rev-list", "--first-parent", "--stdin"]).stdin(revisions).read_text()?;
        output.lines().map(str::parse).collect()
    }

    /// Protects `commits` from garbage collection.
    pub fn pin_commits(&self, commits: impl IntoIterator<Item = Oid>) -> Result<()> {
        let mut edits = Vec::new();
        for commit in commits {
            let name = format_pin_name(commit);
            if !self.try_set_ref(&name, commit, None) {
                edits.push(RefEdit::Set(name, commit));
            }
        }
        self.update_refs("git kitty: pin", &edits)
    }

    /// Detaches `HEAD` of the linked worktree `checkout` at `commit`, which it has checked out.
    pub fn detach_head(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        let name = format!("worktrees/{}/HEAD", checkout.git_dir.file_name().unwrap_or_default().display());
        if self.try_set_ref(&name, commit, self.inner.committer().and_then(std::result::Result::ok)) {
            return Ok(());
        }
        checkout.git(["update-ref", "--no-deref", "HEAD", &commit.to_string()]).detach_process_group().run()
    }

    /// Sets a ref of git kitty's own without starting git, and so without hooks. A reflog needs a `committer`.
    ///
    /// After `false` the caller runs git, which explains a failure, and supports reftable, `core.fsync` and
    /// `core.sharedRepository`.
    fn try_set_ref(&self, name: &str, commit: Oid, committer: Option<SignatureRef<'_>>) -> bool {
        let Ok(name) = name.try_into() else { return false };
        let edit = transaction::RefEdit::update(name, commit.0, PreviousValue::Any, "git kitty");
        let requires_git =
            self.uses_reftable || self.get_config("core.fsync").is_some() || self.get_shared_mode().is_some();
        !requires_git && self.has_object(commit) && self.inner.edit_references_as([edit], committer).is_ok()
    }

    /// Applies `edits` in one transaction.
    pub fn update_refs(&self, reflog_message: &str, edits: &[RefEdit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let script = edits.iter().map(|edit| match edit {
            RefEdit::Set(name, new) => format!("update {name}\0{new}\0\0"),
            RefEdit::Create(name, new) => format!("create {name}\0{new}\0"),
            RefEdit::Move(name, new, old) => format!("update {name}\0{new}\0{old}\0"),
            RefEdit::Delete(name, old) => format!("delete {name}\0{old}\0"),
        });
        // If this process is killed before it writes `commit`, git aborts the transaction.
        let script = format!("start\0{}commit\0", script.collect::<String>());
        self.git(["-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", reflog_message, "-z", "--stdin"])
            .stdin(script)
            .detach_process_group()
            .run()
    }
}
