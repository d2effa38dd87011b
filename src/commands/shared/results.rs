//! The result types of several commands.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    context::Context,
    events::Lane,
    git::{Branch, Checkout, Oid},
    mission::Mission,
    project::SPECS_DIR,
    store::{PackageRef, PackageView},
    transaction::Session,
    util::{ContextToken, Diagnostic, KittyCommand, MissionId, PackageId, Result, Slug},
};

/// The state of a package after a command.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TransitionResult {
    /// The package.
    pub work_package: PackageRef,
    /// Its lane.
    pub lane: Lane,
    /// The commit that is in review, or that the command made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
    /// The token that holds the package, if the command claimed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextToken>,
    /// Whether one of its authors approved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_approved: bool,
    /// The next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

impl TransitionResult {
    /// Builds the result for `package_id`, and moves the session's warnings into it.
    pub fn from_session(session: &mut Session<'_>, package_id: PackageId) -> Result<Self> {
        let warnings = session.finish_writes();
        let package = session.board().get_package(package_id)?;
        let next = match package.lane() {
            _ if session.caller().role_limit.is_none() && package.is_left_to_supervisor()? => {
                package.command("run logs").flag("follow")
            }
            Lane::Approved | Lane::Done | Lane::Canceled | Lane::Blocked => package.mission().command("next"),
            _ => package.get_next_action(),
        };
        Ok(Self {
            work_package: package.to_ref(),
            lane: package.lane(),
            commit: package.current_submission().map(|submission| submission.commit),
            context: None,
            self_approved: package.state.is_self_approved(),
            next,
            warnings,
        })
    }
}

/// A mission and its directory.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissionLocation {
    /// The mission's id.
    pub id: MissionId,
    /// The name of the mission's directory.
    pub slug: Slug,
    /// The absolute path of the mission's directory.
    pub dir: PathBuf,
    /// The branch that the mission lands on.
    pub target_branch: Branch,
}

impl MissionLocation {
    /// The location of `mission` in the checkout at `root`.
    pub fn new(mission: &Mission, root: &Path) -> Self {
        Self {
            id: mission.meta.mission_id,
            slug: mission.slug.clone(),
            dir: root.join(SPECS_DIR).join(mission.slug.as_str()),
            target_branch: mission.target.clone(),
        }
    }
}

/// A planning document that is ready to be written.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PlanningResult {
    /// The mission.
    pub mission: MissionLocation,
    /// The absolute path of the document.
    pub file: PathBuf,
    /// The instructions for its author.
    pub brief: String,
}

/// A package that is checked out for its implementer or its reviewer.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct WorkspaceResult {
    /// The mission.
    pub mission: MissionLocation,
    /// The package.
    pub work_package: PackageRef,
    /// The token for later commands.
    pub context: ContextToken,
    /// The absolute path of the checkout.
    pub workspace: PathBuf,
    /// The package's branch.
    pub branch: Branch,
    /// The commit that the package's diff starts from.
    pub base: Option<Oid>,
    /// In a review, the commit that is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
    /// The conflicted paths of a merge that must be concluded in the checkout first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    /// The instructions.
    pub brief: String,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
    /// In a review through MCP, the patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl WorkspaceResult {
    /// Builds the result for `package` in `checkout`.
    pub fn new(
        package: PackageView<'_>,
        context: &Context,
        checkout: Checkout,
        brief: String,
        warnings: Vec<Diagnostic>,
    ) -> Self {
        Self {
            mission: MissionLocation::new(package.mission(), &checkout.root),
            work_package: package.to_ref(),
            context: context.token,
            workspace: checkout.root,
            branch: context.authoritative_ref.clone(),
            base: package.state.base.as_ref().map(|base| base.commit),
            commit: None,
            conflicts: Vec::new(),
            brief,
            warnings,
            diff: None,
        }
    }
}
