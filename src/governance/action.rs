//! The workflow actions that rules are selected for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// A workflow action.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Action {
    /// Write the specification
    Specify,
    /// Write the technical plan
    Plan,
    /// Divide the plan into work packages
    Tasks,
    /// Implement a package
    Implement,
    /// Review a package
    Review,
    /// Research a question
    Research,
}

impl Action {
    /// The role that performs this action. It is also the id of a built-in profile.
    pub(super) fn default_role(self) -> &'static str {
        match self {
            Self::Specify | Self::Tasks => "planner",
            Self::Plan => "architect",
            Self::Implement => "implementer",
            Self::Review => "reviewer",
            Self::Research => "researcher",
        }
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        name.trim().parse().ok()
    }
}
