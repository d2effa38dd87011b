//! Errors and diagnostics: a code, a message and a hint.

use std::{fmt, io, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{ErrorCode, Hint, redact_credentials};

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A warning, or one of several problems that an error reports together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    /// The error code.
    pub code: ErrorCode,
    /// The cause, with the file or package involved.
    pub message: String,
    /// The remedy. Each command is on a line of its own, after two spaces.
    pub hint: Hint,
}

impl Diagnostic {
    /// Creates a diagnostic. A `hint` without a command can be a plain sentence.
    pub fn new(code: ErrorCode, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { code, message: redact_credentials(&message.into()).into_owned(), hint: hint.into() }
    }
}

/// The reason why a command failed, with its remedy.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.diagnostic.message)]
pub struct Error(Box<ErrorData>);

#[derive(Debug, Clone)]
struct ErrorData {
    diagnostic: Diagnostic,
    /// Additional JSON keys.
    details: Map<String, Value>,
    /// The problems that the message lists, if there are several.
    causes: Vec<Diagnostic>,
    /// The first line of the message, while the hint is still the combination of the hints of `causes`.
    headline: Option<String>,
}

impl Error {
    /// The maximum number of hints shown for a list of diagnostics.
    pub const MAX_HINTS: usize = 12;

    /// Creates an error. A `hint` without a command can be a plain sentence.
    pub fn new(code: ErrorCode, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Diagnostic::new(code, message, hint).into()
    }

    /// Creates one error that lists `diagnostics` under `headline`. JSON output has them as `faults`.
    pub fn from_diagnostics(code: ErrorCode, headline: impl fmt::Display, diagnostics: &[Diagnostic]) -> Self {
        let mut message = format!("{headline}:");
        let mut distinct_hints: Vec<&Hint> = Vec::new();
        for diagnostic in diagnostics {
            message += &format!("\n- {}", diagnostic.message.replace('\n', "\n  "));
            if distinct_hints.len() < Self::MAX_HINTS && !distinct_hints.contains(&&diagnostic.hint) {
                distinct_hints.push(&diagnostic.hint);
            }
        }
        let mut error = Self::new(code, message, distinct_hints.into_iter().fold(Hint::default(), Hint::with_hint));
        error.0.causes = diagnostics.into();
        error.0.headline = Some(headline.to_string());
        error
    }

    /// Returns the headline and the diagnostics of an error from [`Self::from_diagnostics`].
    pub fn diagnostics(&self) -> Option<(&str, &[Diagnostic])> {
        Some((self.0.headline.as_deref()?, &self.0.causes))
    }

    /// Adds a JSON key beside `code`, `message` and `hint`.
    pub fn with_detail(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.details.insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Returns a value that [`Self::with_detail`] added.
    pub fn get_detail(&self, key: &str) -> Option<&Value> {
        self.0.details.get(key)
    }

    /// Replaces the hint.
    pub fn with_hint(mut self, hint: impl Into<Hint>) -> Self {
        self.0.diagnostic.hint = hint.into();
        self.0.headline = None;
        self
    }

    /// Appends actions to the hint.
    pub fn with_extra_hint(self, hint: impl Into<Hint>) -> Self {
        let combined_hint = self.hint().clone().with_hint(hint);
        self.with_hint(combined_hint)
    }

    /// The error code.
    pub fn code(&self) -> ErrorCode {
        self.0.diagnostic.code
    }

    /// The remedy.
    pub fn hint(&self) -> &Hint {
        &self.0.diagnostic.hint
    }

    /// Returns the `{"error": {…}}` object of JSON output.
    pub fn to_json(&self) -> Value {
        let mut body = json!(self.0.diagnostic);
        if !self.0.causes.is_empty() {
            body["faults"] = json!(self.0.causes);
        }
        for (key, value) in &self.0.details {
            body[key] = value.clone();
        }
        json!({ "error": body })
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(ErrorData { diagnostic, details: Map::new(), causes: Vec::new(), headline: None }))
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.0.diagnostic
    }
}

/// Converts an I/O error to an [`Error`] that names the path.
pub trait IoContext<T> {
    /// The message is "cannot `operation` `path`: cause".
    fn with_path_context(self, operation: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn with_path_context(self, operation: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let message = format!("cannot {operation} {}: {cause}", path.display());
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Error::new(ErrorCode::Io, message, "Free some disk space and try again.")
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    Error::new(ErrorCode::Io, message, "Give this user access to that path and try again.")
                        .with_detail("denied", path)
                }
                _ => Error::new(ErrorCode::Io, message, "Check that path and try again."),
            }
        })
    }
}
