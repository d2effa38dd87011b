//! Commits and their ancestry.

use gix::bstr::BString;

use super::{Oid, Repo, error::build_repository_error};
use crate::util::{Error, ErrorCode, Result, time::Timestamp};

/// The author or committer of a commit, with a timestamp.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature(gix::actor::Signature);

impl Signature {
    /// `Name <address>`.
    pub fn identity(&self) -> String {
        format!("{} <{}>", self.0.name, self.0.email)
    }

    /// The timestamp. A rebase preserves the author's timestamp.
    pub fn time(&self) -> Timestamp {
        Timestamp::from_second(self.0.time.seconds).unwrap_or_default()
    }
}

/// A parsed commit.
#[derive(Debug, Clone)]
pub struct Commit {
    /// The commit's id.
    pub id: Oid,
    /// The root tree.
    pub tree: Oid,
    /// The parent commits.
    pub parents: Vec<Oid>,
    /// The author.
    pub author: Signature,
    /// The committer's timestamp.
    pub committed_at: Timestamp,
    /// The message, in its original encoding.
    pub message: Vec<u8>,
}

impl Repo {
    /// Reads a commit.
    pub fn read_commit(&self, id: Oid) -> Result<Commit> {
        let data = self.read_object(id, gix::objs::Kind::Commit)?;
        let commit =
            gix::objs::CommitRef::from_bytes(&data, self.inner.object_hash()).map_err(build_repository_error)?;
        Ok(Commit {
            id,
            tree: Oid(commit.tree()),
            parents: commit.parents().map(Oid).collect(),
            author: Signature(commit.author().map_err(build_repository_error)?.into()),
            committed_at: commit
                .time()
                .ok()
                .and_then(|time| Timestamp::from_second(time.seconds).ok())
                .unwrap_or_default(),
            message: commit.message.to_vec(),
        })
    }

    /// Reads the tree id of `commit`.
    pub fn read_tree_id(&self, commit: Oid) -> Result<Oid> {
        let data = self.read_object(commit, gix::objs::Kind::Commit)?;
        gix::objs::CommitRefIter::from_bytes(&data, self.inner.object_hash())
            .tree_id()
            .map(Oid)
            .map_err(build_repository_error)
    }

    /// Reads the tree id of `commit`; the empty tree for `None`.
    pub fn read_tree_id_or_empty(&self, commit: Option<Oid>) -> Result<Oid> {
        commit.map_or(Ok(self.empty_tree()), |commit| self.read_tree_id(commit))
    }

    /// Whether `ancestor` is `descendant` or is reachable from it. It is `false` if this clone lacks either commit.
    pub fn is_ancestor(&self, ancestor: Oid, descendant: Oid) -> Result<bool> {
        if ancestor == descendant {
            return Ok(true);
        }
        if !self.has_commit(ancestor)? || !self.has_commit(descendant)? {
            return Ok(false);
        }
        self.inner.is_ancestor(ancestor.0, descendant.0).map_err(build_repository_error)
    }

    /// Whether every one of `ancestors` is reachable from at least one of `descendants`.
    pub fn are_all_reachable(&self, ancestors: impl IntoIterator<Item = Oid>, descendants: &[Oid]) -> Result<bool> {
        for ancestor in ancestors {
            if !self.is_reachable(ancestor, descendants)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `ancestor` is reachable from at least one of `descendants`.
    pub fn is_reachable(&self, ancestor: Oid, descendants: &[Oid]) -> Result<bool> {
        for descendant in descendants {
            if self.is_ancestor(ancestor, *descendant)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this clone has `id` as a commit. An event of another writer may name any kind of object.
    pub fn has_commit(&self, id: Oid) -> Result<bool> {
        if !self.matches_object_format(id) {
            return Ok(false);
        }
        let header = self.inner.try_find_header(id.0).map_err(build_repository_error)?;
        Ok(header.is_some_and(|header| header.kind() == gix::objs::Kind::Commit))
    }

    /// Finds a best common ancestor of two commits.
    pub fn find_merge_base(&self, first: Oid, second: Oid) -> Result<Option<Oid>> {
        Ok(self.inner.merge_base(first.0, second.0).map_err(build_repository_error)?.map(|id| Oid(id.detach())))
    }

    /// Finds all best common ancestors of two commits.
    pub fn find_merge_bases(&self, first: Oid, second: Oid) -> Result<Vec<Oid>> {
        Ok(self
            .inner
            .merge_bases_many(first.0, &[second.0])
            .map_err(build_repository_error)?
            .iter()
            .map(|id| Oid(id.detach()))
            .collect())
    }

    /// Lists the commits that are reachable from `tip` and not from `excluded`, newest first.
    pub fn list_commits(&self, tip: Oid, excluded: &[Oid]) -> Result<Vec<Oid>> {
        self.list_commits_of_tips(&[tip], excluded)
    }

    /// Like [`Self::list_commits`], for the commits that are reachable from any of `tips`.
    pub fn list_commits_of_tips(&self, tips: &[Oid], excluded: &[Oid]) -> Result<Vec<Oid>> {
        let hidden = excluded.iter().filter(|id| self.has_object(**id)).map(|id| id.0);
        let walk = self
            .inner
            .rev_walk(tips.iter().map(|tip| tip.0))
            .with_hidden(hidden)
            .all()
            .map_err(build_repository_error)?;
        walk.map(|info| info.map(|info| Oid(info.id)).map_err(build_repository_error)).collect()
    }

    /// Whether `path` has the content `blob` in any commit that is reachable from `tip`.
    pub fn history_contains_blob(&self, tip: Oid, path: &str, blob: Oid) -> Result<bool> {
        let log = self.git(["log", "-1", "--format=%H", "--no-show-signature", "--full-history", "-m", "-s", "--root"]);
        let log = log.args([format!("--find-object={blob}"), tip.to_string(), "--".into()]);
        Ok(!log.arg(format!(":(top,literal){path}")).read_text()?.is_empty())
    }

    /// Writes a commit with the user as committer, signed if `commit.gpgsign` is set. It updates no ref.
    pub fn write_commit(&self, tree: Oid, parents: &[Oid], message: &[u8], author: Option<&Signature>) -> Result<Oid> {
        let should_sign = self.get_config_bool("commit.gpgsign") == Some(true);
        let to_owned = |signature: Option<gix::Result<gix::actor::SignatureRef<'_>>>| Some(signature?.ok()?.into());
        let author = author.map(|author| author.0.clone()).or_else(|| to_owned(self.inner.author()));
        if !should_sign
            && let Some(author) = &author
            && let Some(committer) = to_owned(self.inner.committer())
        {
            return self.write_commit_object(tree, parents, message, author.clone(), committer);
        }
        // Only git can sign. Without a configured identity, it detects one or explains how to set one.
        let mut git = self.git(["commit-tree", &tree.to_string()]).stdin(message);
        if should_sign {
            git = git.arg("-S");
        }
        git = git.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        if let Some(author) = author {
            git = git.env("GIT_AUTHOR_NAME", author.name.to_string()).env("GIT_AUTHOR_EMAIL", author.email.to_string());
            git = git.env("GIT_AUTHOR_DATE", format!("@{}", author.time));
        }
        let hint = "Set user.name, user.email and, if commits are signed, the signing key; then try again.";
        git.read_text().map_err(|error| Error::new(ErrorCode::CommitRefused, error.to_string(), hint))?.parse()
    }

    /// Writes an unsigned commit that is never part of a branch, and so needs no user identity.
    pub fn write_scratch_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        self.write_scratch_commit_at(tree, parents, message, Timestamp::now())
    }

    /// Like [`Self::write_scratch_commit`], with a fixed `time`, so that every clone computes the same id.
    pub fn write_scratch_commit_at(&self, tree: Oid, parents: &[Oid], message: &str, time: Timestamp) -> Result<Oid> {
        let signature = gix::actor::Signature {
            name: "git kitty".into(),
            email: BString::default(),
            time: gix::date::Time::new(time.as_second(), 0),
        };
        self.write_commit_object(tree, parents, message.as_bytes(), signature.clone(), signature)
    }

    fn write_commit_object(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &[u8],
        author: gix::actor::Signature,
        committer: gix::actor::Signature,
    ) -> Result<Oid> {
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: parents.iter().map(|parent| parent.0).collect(),
            author,
            committer,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        self.inner.write_object(&commit).map(|id| Oid(id.detach())).map_err(build_repository_error)
    }
}
