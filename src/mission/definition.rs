//! A loaded mission: its metadata, plan and settings.

use std::{path::PathBuf, sync::Arc};

use super::{MissionMeta, Package, Plan, format_file_path, frontmatter};
use crate::{
    git::{Branch, Oid, Repo},
    project::{FileSource, Settings},
    util::{Error, ErrorCode, Hint, KittyCommand, Result, Slug, text},
};

/// The location from which a mission's files were read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MissionOrigin {
    /// A commit: the target's tip, or a fallback if the target lacks the mission.
    Commit {
        /// The commit id.
        commit: Oid,
        /// The tree of the mission directory.
        tree: Oid,
    },
    /// The checkout with this root. The mission is not finalized.
    Draft(PathBuf),
}

/// A mission, with the plan and settings that apply in every checkout.
#[derive(Debug, Clone)]
pub struct Mission {
    /// The name of the mission directory.
    pub slug: Slug,
    /// The content of `meta.json`.
    pub meta: MissionMeta,
    /// The branch that the mission lands on.
    pub target: Branch,
    /// The tip of the local branch `target` at load time, if that branch exists.
    pub target_tip: Option<Oid>,
    /// The location from which it was read.
    pub origin: MissionOrigin,
    /// The finalized packages.
    pub plan: Plan,
    /// The project's settings, read from the same commit or checkout.
    pub settings: Arc<Settings>,
}

impl Mission {
    /// The path of `file` in the mission directory, relative to the repository root.
    pub fn file_path(&self, file: &str) -> String {
        format_file_path(&self.slug, file)
    }

    /// The commit that the plan was read from.
    pub fn plan_commit(&self) -> Option<Oid> {
        match self.origin {
            MissionOrigin::Commit { commit, .. } => Some(commit),
            MissionOrigin::Draft(_) => None,
        }
    }

    /// Returns the commit that packages start from. Fails unless the plan is finalized.
    pub fn require_plan_commit(&self) -> Result<Oid> {
        match self.plan_commit() {
            Some(commit) if !self.plan.packages.is_empty() => Ok(commit),
            _ => Err(Error::new(
                ErrorCode::NotFinalized,
                format!("{} has no finalized packages yet", self.slug),
                Hint::new("See the next planning step", self.command("next")),
            )),
        }
    }

    /// Reads `file` in the mission directory from [`Self::origin`].
    pub fn read_file(&self, repo: &Repo, file: &str) -> Result<Option<Vec<u8>>> {
        match &self.origin {
            MissionOrigin::Commit { tree, .. } => FileSource::Tree(repo, *tree).read_bytes(file),
            MissionOrigin::Draft(root) => FileSource::Directory(root.clone()).read_bytes(&self.file_path(file)),
        }
    }

    /// Reads the Markdown of `package`, without its frontmatter.
    pub fn read_package_body(&self, repo: &Repo, package: &Package) -> Result<String> {
        let bytes = self.read_file(repo, &package.file)?.unwrap_or_default();
        let document = text::decode(self.file_path(&package.file), &bytes)?;
        Ok(frontmatter::split_document(&document).body.trim().into())
    }

    /// The name that was passed to `specify`, on one line; the slug if there is none.
    pub fn display_name(&self) -> String {
        let friendly_name = self.meta.friendly_name.as_deref().filter(|name| !name.trim().is_empty());
        text::to_single_line(friendly_name.unwrap_or(self.slug.as_str()))
    }

    /// Starts the command `name` for this mission. It works anywhere in the repository.
    pub fn command(&self, name: &'static str) -> KittyCommand {
        KittyCommand::new(name).option("mission", &self.slug)
    }

    /// The hint that suggests `next`.
    pub fn next_step_hint(&self) -> Hint {
        Hint::new("See the next step", self.command("next"))
    }
}
