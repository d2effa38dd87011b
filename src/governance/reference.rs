//! The kinds and layers of doctrine, and `KIND:ID` references to items.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::util::{Error, ErrorCode, Hint, KittyCommand, Result, text};

/// The kind of a doctrine item.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "the names are the documentation")]
pub enum DoctrineKind {
    Directive,
    Tactic,
    Styleguide,
    Toolguide,
    Procedure,
    Paradigm,
    AgentProfile,
}

impl DoctrineKind {
    pub(super) fn iter() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub(super) fn as_str(self) -> &'static str {
        self.into()
    }

    /// Parses a file suffix, directory name, key or argument, in the singular or plural.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        let name = text::normalize_keyword(name);
        match name.trim_suffix('s') {
            "agent" | "profile" | "agent_profile" => Some(Self::AgentProfile),
            singular => Self::iter().find(|kind| kind.as_str() == singular),
        }
    }

    /// The configuration key that lists the active items of this kind.
    pub(super) fn activation_key(self) -> String {
        format!("activated_{}s", text::normalize_keyword(self.as_str()))
    }

    /// The command that lists the items of this kind.
    pub fn list_command(self) -> KittyCommand {
        KittyCommand::new("charter list").operand(self)
    }
}

impl FromStr for DoctrineKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_name(name).ok_or_else(|| {
            let hint = format!("The kinds are {}.", text::join(Self::iter(), ", "));
            Error::new(ErrorCode::Usage, format!("unknown doctrine kind {name:?}"), hint)
        })
    }
}

/// The origin of an item. A later layer overrides an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DoctrineLayer {
    /// Compiled into this program.
    BuiltIn,
    /// An organisation directory that `config.yaml` names.
    Org,
    /// `.kittify/doctrine/`
    Project,
}

/// A reference to an item, written `KIND:ID`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct DoctrineRef {
    /// The item's kind.
    pub kind: DoctrineKind,
    /// The item's id, as written.
    pub id: String,
}

impl FromStr for DoctrineRef {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        let Some((kind, id)) = input.split_once(':') else {
            let hint = Hint::new("List the kinds and ids", KittyCommand::new("charter list"));
            return Err(Error::new(ErrorCode::Usage, format!("{input:?} is not of the form KIND:ID"), hint));
        };
        Ok(Self { kind: kind.parse()?, id: id.trim().into() })
    }
}

impl fmt::Display for DoctrineRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.id)
    }
}
