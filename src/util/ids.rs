//! Ids and labels. Every value that can become part of a path or a ref name is validated on construction.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use ulid::Ulid;

use super::{Error, ErrorCode, Hint, KittyCommand, Result};

macro_rules! define_ulid_type {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(SerializeDisplay, DeserializeFromStr, JsonSchema)]
        #[schemars(with = "String")]
        pub struct $name(Ulid);

        impl $name {
            /// Generates a random id.
            pub fn generate() -> Self {
                Self(Ulid::generate())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($prefix)?;
                f.write_str(self.0.array_to_str(&mut [0; ulid::ULID_LEN]))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                parse_ulid(text, $prefix).map(Self)
            }
        }
    };
}

macro_rules! impl_from_seed {
    ($($name:ident),*) => {$(
        impl $name {
            /// Derives the id from `seed`, with the same result on every machine.
            pub fn from_seed(seed: &str) -> Self {
                Self(derive_ulid(seed).into())
            }
        }
    )*};
}

fn parse_ulid(text: &str, prefix: &str) -> Result<Ulid> {
    // A first digit above 7 overflows 128 bits, and the decoder would wrap it to another id.
    let digits = text.strip_prefix(prefix).filter(|digits| *digits < "8");
    digits.and_then(|digits| Ulid::from_string(digits).ok()).ok_or_else(|| {
        let message = format!("{text:?} is not an id of the form {prefix}<ULID>");
        Error::new(ErrorCode::InvalidName, message, "Copy the whole id, as git kitty printed it.")
    })
}

/// The top bits are cleared so that a derived id starts with `0`, as a generated one does.
fn derive_ulid(seed: &str) -> Ulid {
    Ulid::from(xxhash_rust::xxh3::xxh3_128(seed.as_bytes()) >> 3)
}

define_ulid_type!(
    /// A project's id, `project_uuid`.
    ProjectId,
    ""
);
define_ulid_type!(
    /// A mission's id, `mission_id`.
    MissionId,
    ""
);
define_ulid_type!(
    /// A work package's id, `work_package_id`. It does not change with the label.
    PackageId,
    ""
);
define_ulid_type!(
    /// The key of a stored context.
    ContextToken,
    "ctx-"
);
define_ulid_type!(
    /// The random id by which supervisors tell their own clone from others.
    CloneId,
    ""
);
impl_from_seed!(ProjectId, MissionId, PackageId, EventId);

/// An event's id. Ours are ULIDs, but other writers' may be any text, so it never becomes a path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct EventId(String);

impl EventId {
    /// Generates a random id.
    pub fn generate() -> Self {
        Self(Ulid::generate().to_string())
    }

    /// The id as it is written in the log.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for EventId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The id of a claim on a package. It has the same ULID as the token that holds the claim.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ClaimId(String);

impl ClaimId {
    /// Returns the token that holds this claim, or `None` if the id is not a ULID.
    pub fn to_token(&self) -> Option<ContextToken> {
        Ulid::from_string(&self.0).ok().map(ContextToken)
    }
}

impl From<ContextToken> for ClaimId {
    fn from(token: ContextToken) -> Self {
        Self(token.0.to_string())
    }
}

impl From<&EventId> for ClaimId {
    fn from(id: &EventId) -> Self {
        Self(id.0.clone())
    }
}

/// A mission's directory name. It is valid as one component of a path or a ref name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Slug(String);

impl Slug {
    /// A package's label must still fit within the 255 bytes that file systems allow for a name.
    const MAX_BYTES: usize = 200;
    const MAX_NAME_CHARS: usize = 40;

    /// Builds the slug of mission `number` from a `name` in any script.
    pub fn new(number: u32, name: &str) -> Result<Self> {
        let name = name.to_lowercase();
        let full_name = join_words(&name);
        let mut short_name: String = full_name.chars().take(Self::MAX_NAME_CHARS).collect();
        let is_cut_inside_word = full_name[short_name.len()..].starts_with(|next| next != '-');
        if is_cut_inside_word {
            short_name.truncate(short_name.rfind('-').unwrap_or(short_name.len()));
        }
        if short_name.is_empty() {
            let hint = Hint::new("Name the mission in a few words", KittyCommand::new("specify").operand("user login"));
            return Err(Error::new(
                ErrorCode::InvalidName,
                format!("the name {name:?} has no letters or digits"),
                hint,
            ));
        }
        format!("{number:03}-{}", short_name.trim_end_matches('-')).parse()
    }

    /// Builds a slug from a directory `name` that is not valid as one. `is_taken` rejects candidates.
    pub fn from_directory_name(name: &str, is_taken: impl Fn(&str) -> bool) -> Result<Self> {
        let words = join_words(name);
        // The remaining bytes are for the suffix.
        let stem = words[..words.floor_char_boundary(Self::MAX_BYTES - 10)].trim_end_matches('-');
        let stem = if stem.is_empty() { "mission" } else { stem };
        let mut candidate = stem.to_owned();
        let mut suffix = 1;
        while is_taken(&candidate) {
            suffix += 1;
            candidate = format!("{stem}-{suffix}");
        }
        candidate.parse()
    }

    /// The number before the first hyphen, if there is one.
    pub fn number(&self) -> Option<u32> {
        self.0.split('-').next()?.parse().ok()
    }

    /// The slug as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Joins the words of `name` with hyphens, in lower case.
fn join_words(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c| !is_word_character(c)).filter(|word| !word.is_empty()).collect();
    words.join("-")
}

/// Letters and digits of any script, and the combining marks that many scripts require.
fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{eff}' | '\u{3099}'..='\u{309a}')
}

impl FromStr for Slug {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_valid = text.len() <= Self::MAX_BYTES
            && text.starts_with(is_word_character)
            && text.chars().all(|c| is_word_character(c) || "-_.".contains(c))
            && !(text.contains("..") || text.ends_with('.') || text.ends_with(".lock"));
        if !is_valid {
            let hint = "Use letters, digits, `-`, `_` and single dots, starting with a letter or digit.";
            return Err(Error::new(ErrorCode::InvalidName, format!("{text:?} is not a valid mission name"), hint));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A package's label, such as `WP03`. `wp3` and `WP-03` are the same label; `WP03b` is another.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
)]
#[schemars(with = "String")]
pub struct WpCode {
    number: u32,
    suffix: Option<char>,
}

impl WpCode {
    /// The label with this number and no suffix.
    pub fn new(number: u32) -> Self {
        Self { number, suffix: None }
    }

    /// Parses the label at the start of `text`, as in `WP03-login.md`.
    pub fn parse_prefix(text: &str) -> Option<Self> {
        let (prefix, rest) = text.split_at_checked(2)?;
        if !prefix.eq_ignore_ascii_case("wp") {
            return None;
        }
        let word = rest.trim_prefix(['-', '_', ' ']).split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        let (digits, letters) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
        let suffix = match letters.as_bytes() {
            [letter] => Some(char::from(letter.to_ascii_lowercase())),
            _ => None,
        };
        Some(Self { number: digits.parse().ok()?, suffix })
    }
}

impl FromStr for WpCode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let covers_text = |code: &Self| match code.suffix {
            Some(suffix) => text.to_ascii_lowercase().ends_with(suffix),
            None => text.ends_with(|c: char| c.is_ascii_digit()),
        };
        let is_single_word = text.get(3..).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        Self::parse_prefix(text).filter(|code| is_single_word && covers_text(code)).ok_or_else(|| {
            Error::new(ErrorCode::UnknownPackage, format!("{text:?} is not a package label"), "Labels look like WP01.")
        })
    }
}

impl fmt::Display for WpCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WP{:02}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_parsing_ignores_case_padding_and_separator() {
        for input in ["WP03", "wp3", "Wp-03", " WP003 "] {
            assert_eq!(input.parse::<WpCode>().unwrap().to_string(), "WP03");
        }
        assert_eq!(WpCode::parse_prefix("WP12B-login.md").unwrap().to_string(), "WP12b");
        for invalid in ["WP", "3", "WP03-login", "WP03xyz", "wé3"] {
            assert!(invalid.parse::<WpCode>().is_err(), "{invalid}");
        }
    }

    #[test]
    fn slug_is_one_safe_path_component_in_any_script() {
        assert_eq!(Slug::new(7, "Add: Login/SSO!").unwrap().as_str(), "007-add-login-sso");
        assert_eq!(Slug::new(1, "हिन्दी 登录").unwrap().as_str(), "001-हिन्दी-登录");
        for invalid in ["", "..", "a/b", "-x", "a..b", "a.lock", "a b", "a\\b", "a\u{202e}b", "@{u}"] {
            assert!(invalid.parse::<Slug>().is_err(), "{invalid}");
        }
    }
}
