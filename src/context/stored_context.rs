//! A context: the mission, package and actor that a command resolved, stored under a token for later commands.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    events::{Actor, Role},
    git::{Branch, Checkout, Oid},
    mission::ExecutionMode,
    project::{Project, schema},
    store::PackageView,
    util::{
        ClaimId, ContextToken, Error, ErrorCode, Hint, KittyCommand, MissionId, PackageId, ProjectId, Result, Slug,
        WpCode, fs, time, time::Timestamp,
    },
};

/// The file in a checkout's own git directory that has the token which the checkout is bound to.
const BINDING_FILE: &str = "kitty-context";

/// Whether a package has dependencies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DependencyMode {
    /// It has none.
    Independent,
    /// It has at least one.
    Chained,
}

/// What a token was created for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ContextPurpose {
    /// To identify the package.
    Name,
    /// To hold the claim that has the token's ULID.
    Claim,
    /// To review this commit.
    Review(Oid),
}

/// A package, its mission and its actor, as they were when the token was created.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    /// The token.
    pub token: ContextToken,
    /// The project's id.
    pub project_uuid: ProjectId,
    /// The mission's id.
    pub mission_id: MissionId,
    /// The package's id.
    pub work_package_id: PackageId,
    /// The package's label.
    pub wp_code: WpCode,
    /// The mission's slug.
    pub feature_slug: Slug,
    /// The branch that the mission lands on.
    pub target_branch: Branch,
    /// The root of the main checkout.
    pub authoritative_repo: PathBuf,
    /// The package's branch.
    pub authoritative_ref: Branch,
    /// The package's patterns, for information only: the guards read the plan.
    pub owned_files: Vec<String>,
    /// `code_change` or `planning_artifact`.
    #[schemars(with = "String")]
    pub execution_mode: ExecutionMode,
    /// `independent`, or `chained` if the package has dependencies.
    pub dependency_mode: DependencyMode,
    /// When the token was created.
    pub created_at: String,
    /// The actor that the token was created for.
    pub created_by: String,
    /// `name`, `claim`, or `{"review": COMMIT}`.
    pub purpose: ContextPurpose,
    /// The branch that the user's checkout was on before `implement --here`.
    #[serde(rename = "came_from", default, skip_serializing_if = "Option::is_none")]
    pub original_branch: Option<Branch>,
    /// The role that the token is limited to, if `run` issued it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
}

impl Context {
    /// Creates a context with a new token. It is not stored yet.
    pub fn new(package: PackageView<'_>, actor: &Actor, purpose: ContextPurpose) -> Result<Self> {
        let mission = package.mission();
        let has_dependencies = !package.definition.dependencies.is_empty();
        Ok(Self {
            token: ContextToken::generate(),
            project_uuid: schema::require_current_schema(package.project())?,
            mission_id: mission.meta.mission_id,
            work_package_id: package.id(),
            wp_code: package.code(),
            feature_slug: mission.slug.clone(),
            target_branch: mission.target.clone(),
            authoritative_repo: package.project().main_worktree_root(),
            authoritative_ref: package.get_branch()?,
            owned_files: package.list_owned_files(),
            execution_mode: package.definition.execution_mode,
            dependency_mode: if has_dependencies { DependencyMode::Chained } else { DependencyMode::Independent },
            created_at: time::format_timestamp(Timestamp::now()),
            created_by: actor.to_string(),
            purpose,
            original_branch: None,
            role: None,
        })
    }

    fn get_path(project: &Project, token: ContextToken) -> PathBuf {
        project.state_path(format!("contexts/{token}.json"))
    }

    /// Lists the files of all stored contexts, the oldest first.
    pub fn list_files(project: &Project) -> Result<Vec<PathBuf>> {
        let paths = fs::list_directory(&project.state_path("contexts"))?.into_iter().map(|entry| entry.path());
        Ok(paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect())
    }

    /// Stores the context under its token.
    pub fn store(&self, project: &Project) -> Result<()> {
        fs::write_if_changed(&Self::get_path(project, self.token), fs::to_pretty_json(self)).map(drop)
    }

    /// Loads the context of `token`, if this clone has it.
    pub fn find_by_token(project: &Project, token: ContextToken) -> Result<Option<Self>> {
        fs::read_json(&Self::get_path(project, token))
    }

    fn find_by_text(project: &Project, token: &str) -> Result<Option<Self>> {
        token.trim().parse().map_or(Ok(None), |token| Self::find_by_token(project, token))
    }

    /// Loads the context of a `token` that the user gave.
    pub fn resolve_token(project: &Project, token: &str) -> Result<Self> {
        Self::find_by_text(project, token)?.ok_or_else(|| {
            let hint = Hint::new(
                "A token works only in the clone that created it. See the next step",
                KittyCommand::new("next"),
            );
            Error::new(ErrorCode::UnknownContext, format!("this clone has no context {token:?}"), hint)
        })
    }

    /// Loads the context that holds the claim on `package`, if the claim was made in this clone.
    pub fn find_for_holder(package: PackageView<'_>) -> Result<Option<Self>> {
        match package.state.claim_id().and_then(ClaimId::to_token) {
            Some(token) => Self::find_by_token(package.project(), token),
            None => Ok(None),
        }
    }

    /// Loads the context that `checkout` was last bound to, whatever branch it is on now.
    pub fn find_last_bound(project: &Project, checkout: &Checkout) -> Result<Option<Self>> {
        let bytes = fs::read_file(&checkout.git_dir.join(BINDING_FILE))?.unwrap_or_default();
        Self::find_by_text(project, &String::from_utf8_lossy(&bytes))
    }

    /// Loads the context of the current checkout.
    ///
    /// A package's worktree stays bound during a rebase or on another branch. The user's own checkout is bound only
    /// while it is on the package's branch.
    pub fn find_bound(project: &Project) -> Result<Option<Self>> {
        let Ok(checkout) = project.repo.require_checkout() else { return Ok(None) };
        let Some(context) = Self::find_last_bound(project, &checkout)? else { return Ok(None) };
        let is_bound =
            !context.is_in_place() || project.repo.find_head_branch()?.as_ref() == Some(&context.authoritative_ref);
        Ok(is_bound.then_some(context))
    }

    /// Binds `checkout` to this context.
    pub fn bind_checkout(&self, checkout: &Checkout) -> Result<()> {
        fs::write_file(&checkout.git_dir.join(BINDING_FILE), format!("{}\n", self.token))
    }

    /// Removes the binding of `checkout`.
    pub fn unbind_checkout(checkout: &Checkout) -> Result<()> {
        fs::remove_file(&checkout.git_dir.join(BINDING_FILE))
    }

    /// Whether the package is implemented in the user's own checkout, as with `implement --here`.
    pub fn is_in_place(&self) -> bool {
        self.original_branch.is_some()
    }

    /// The claim that the token was created to hold.
    pub fn claim_id(&self) -> Option<ClaimId> {
        (self.purpose == ContextPurpose::Claim).then(|| self.token.into())
    }

    /// The actor that the token was created for.
    pub fn actor(&self) -> Actor {
        self.created_by.parse().unwrap_or_default()
    }

    /// Starts the command `name` with this token.
    pub fn command(&self, name: &'static str) -> KittyCommand {
        KittyCommand::new(name).option("context", self.token)
    }
}
