//! Validated branch names.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::util::{Error, ErrorCode, Result};

/// A branch's short name. It forms a valid ref name, and cannot be parsed as an option.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Branch(String);

impl Branch {
    /// The prefix of package branches.
    pub const PACKAGE_PREFIX: &str = "kitty/";

    /// The name without `refs/heads/`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name with `refs/heads/`.
    pub fn to_ref_name(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    /// Whether the name starts with `kitty/`, the prefix of package branches.
    pub fn is_package_branch(&self) -> bool {
        self.0.starts_with(Self::PACKAGE_PREFIX)
    }

    /// Parses a full ref name; `None` if it is not a local branch.
    pub fn from_ref_name(ref_name: &str) -> Option<Self> {
        ref_name.strip_prefix("refs/heads/")?.parse().ok()
    }
}

impl FromStr for Branch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let branch = Self(name.into());
        let is_valid_ref = gix::validate::reference::branch_name(branch.to_ref_name().as_str().into()).is_ok();
        if !is_valid_ref || name.starts_with('-') || name == "@" {
            let hint = "Use letters, digits, `-`, `_` and `/`, as in feature/login.";
            return Err(Error::new(ErrorCode::InvalidName, format!("{name:?} is not a valid branch name"), hint));
        }
        Ok(branch)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
