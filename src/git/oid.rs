//! Object ids.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::util::{Error, ErrorCode, Result};

/// The id of a git object. It is always hexadecimal, so it is safe as an argument and in a ref name.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
)]
#[schemars(with = "String")]
pub struct Oid(pub(super) gix::ObjectId);

impl Oid {
    /// Returns the first ten digits, for display.
    pub fn to_short_hex(self) -> String {
        self.0.to_hex_with_len(10).to_string()
    }
}

impl FromStr for Oid {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self> {
        gix::ObjectId::from_hex(hex.as_bytes()).map(Self).map_err(|_| {
            Error::new(ErrorCode::InvalidName, format!("{hex:?} is not an object id"), "Use the full hexadecimal id.")
        })
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A full or abbreviated object id, as a user gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OidPrefix(String);

impl OidPrefix {
    /// Whether `id` starts with this prefix.
    pub fn matches(&self, id: Oid) -> bool {
        id.to_string().starts_with(&self.0)
    }
}

impl FromStr for OidPrefix {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self> {
        if hex.len() < 7 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let message = format!("{hex:?} is not an object id");
            return Err(Error::new(ErrorCode::InvalidName, message, "Use at least 7 hexadecimal digits of the id."));
        }
        Ok(Self(hex.to_ascii_lowercase()))
    }
}

impl fmt::Display for OidPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
