//! The two ends of a package's diff: its base and its submitted commit.

use serde::{Deserialize, Serialize};

use crate::{git::Oid, util::PackageId};

/// A dependency's approved diff, as a base includes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseDependency {
    /// The dependency.
    #[serde(rename = "work_package_id")]
    pub package_id: PackageId,
    /// The dependency's own base.
    pub base: Oid,
    /// The dependency's approved commit.
    pub commit: Oid,
    /// Whether `refresh --with` added it, and not the plan.
    #[serde(default, rename = "partner", skip_serializing_if = "std::ops::Not::not")]
    pub is_partner: bool,
}

/// The commit that a package's diff starts from, and the commits that it was built from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageBase {
    /// The base commit.
    pub commit: Oid,
    /// The commit of the target that the base includes.
    pub target_commit: Oid,
    /// The dependencies that the base includes and `target_commit` does not.
    pub dependencies: Vec<BaseDependency>,
    /// The paths where those conflict. The base has markers there, and the resolution is part of the package's diff.
    pub conflicts: Vec<String>,
}

impl PackageBase {
    /// A base that is a commit of the target, with no dependencies.
    pub fn from_target_commit(commit: Oid) -> Self {
        Self { commit, target_commit: commit, dependencies: Vec::new(), conflicts: Vec::new() }
    }

    /// The commits that the base was built from.
    pub fn input_commits(&self) -> impl Iterator<Item = Oid> {
        [self.target_commit].into_iter().chain(self.dependencies.iter().map(|dependency| dependency.commit))
    }

    /// The packages that `refresh --with` added.
    pub fn partner_ids(&self) -> impl Iterator<Item = PackageId> {
        self.dependencies.iter().filter(|dependency| dependency.is_partner).map(|dependency| dependency.package_id)
    }

    /// Returns the version of the dependency `package_id` that the base includes.
    pub fn find_dependency(&self, package_id: PackageId) -> Option<BaseDependency> {
        self.dependencies.iter().find(|dependency| dependency.package_id == package_id).copied()
    }
}

/// A diff that was submitted for review.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submission {
    /// The start of the diff.
    pub base: PackageBase,
    /// The end of the diff.
    pub commit: Oid,
}
