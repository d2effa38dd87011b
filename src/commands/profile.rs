//! `profile list` and `profile show`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    governance::{DoctrineCatalog, DoctrineLayer, ResolvedProfile},
    project::Project,
    util::{Diagnostic, Result},
};

/// The parameters of [`list_profiles`].
#[derive(Debug, Default)]
pub struct ProfileListRequest {
    /// Whether to include profiles that are not activated.
    pub include_inactive: bool,
}

/// The result of `profile list`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ProfileListResult {
    /// The profiles, ordered by id.
    pub profiles: Vec<ProfileSummary>,
    /// The diagnostics of the doctrine.
    pub warnings: Vec<Diagnostic>,
}

/// A profile in a listing.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ProfileSummary {
    /// The profile's id.
    pub profile_id: String,
    /// The profile's display name.
    pub name: String,
    /// The primary role.
    pub role: Option<String>,
    /// The last layer that defines the profile.
    #[serde(rename = "source")]
    pub source_layer: DoctrineLayer,
    /// Whether the profile is activated.
    pub state: ActivationState,
}

/// Whether a doctrine item is activated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ActivationState {
    /// The item is in use.
    Activated,
    /// The item exists, but is not activated.
    Available,
}

impl ActivationState {
    /// Converts an `is_active` flag.
    pub fn from_is_active(is_active: bool) -> Self {
        if is_active { Self::Activated } else { Self::Available }
    }
}

/// Lists the agent profiles.
pub fn list_profiles(project: &Project, request: &ProfileListRequest) -> Result<ProfileListResult> {
    let catalog = DoctrineCatalog::load(project, None);
    let profiles = catalog.list_profiles(request.include_inactive).into_iter().map(|profile| ProfileSummary {
        profile_id: profile.profile_id,
        name: profile.name,
        role: profile.role,
        source_layer: profile.source_layer,
        state: ActivationState::from_is_active(profile.is_active),
    });
    Ok(ProfileListResult { profiles: profiles.collect(), warnings: catalog.collect_diagnostics() })
}

/// The parameters of [`show_profile`].
#[derive(Debug)]
pub struct ProfileShowRequest {
    /// The profile's id.
    pub profile_id: String,
    /// Whether to accept a profile that is not activated.
    pub include_inactive: bool,
}

/// The result of `profile show`.
pub type ProfileShowResult = ResolvedProfile;

/// Returns a profile merged with its ancestors.
pub fn show_profile(project: &Project, request: &ProfileShowRequest) -> Result<ProfileShowResult> {
    DoctrineCatalog::load(project, None).get_profile(&request.profile_id, request.include_inactive)
}
