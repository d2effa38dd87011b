//! The text of one governance file, and diagnostics that point to a line in it.

use std::fmt;

use serde_json::Value;

use super::fields::{Fields, normalize_keys};
use crate::util::{Diagnostic, ErrorCode, Hint, Result, yaml};

pub(super) struct Document<'a> {
    /// The path that diagnostics show.
    pub display_path: &'a str,
    pub text: &'a str,
}

impl Document<'_> {
    /// Returns the `file:line` of the first line that is not a comment.
    pub fn locate_start(&self) -> String {
        self.locate_text("")
    }

    /// Returns the `file:line` of the first line that contains `needle`, ignoring case and `-` versus `_`.
    pub fn locate_text(&self, needle: &str) -> String {
        self.locate_text_after("", needle)
    }

    /// Like [`Self::locate_text`], but starts at the first line that contains `key`.
    pub fn locate_text_after(&self, key: &str, needle: &str) -> String {
        let [text, key, needle] = [self.text, key, needle].map(|text| text.to_lowercase().replace('-', "_"));
        let line_number = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.starts_with('#'))
            .skip_while(|(line, _)| !line.contains(&key))
            .find(|(line, _)| line.contains(&needle))
            .map_or(1, |(_, line_number)| line_number);
        format!("{}:{line_number}", self.display_path)
    }

    pub fn parse_fields(&self) -> Result<Fields, Diagnostic> {
        match yaml::parse::<Option<Value>>(self.display_path, self.text)?.map(normalize_keys) {
            None => Ok(Fields::new()),
            Some(Value::Object(fields)) => Ok(fields),
            Some(_) => Err(build_doctrine_diagnostic(
                &self.locate_start(),
                "the document is not a YAML mapping",
                "Write it as `key: value` lines.",
            )),
        }
    }
}

/// An `invalid_doctrine` diagnostic at `location`, which is `file:line`.
pub(super) fn build_doctrine_diagnostic(location: &str, cause: impl fmt::Display, hint: impl Into<Hint>) -> Diagnostic {
    Diagnostic::new(ErrorCode::InvalidDoctrine, format!("{location}: {cause}"), hint)
}
