//! Errors that several files of this module return.

use std::fmt::Display;

use crate::util::{Error, ErrorCode, Hint};

/// Wraps an error from gix.
pub(super) fn build_repository_error(cause: impl Display) -> Error {
    let message = format!("cannot access the repository: {cause:#}");
    Error::new(ErrorCode::Git, message, Hint::new("Check the repository", "git fsck"))
}
