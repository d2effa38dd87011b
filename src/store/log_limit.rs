//! The size limit of a mission's logs. Loading a board takes up to four times the size of its logs in memory.

use std::fmt::Display;

use crate::{
    git::Repo,
    util::{Error, ErrorCode, Hint, Result, fs},
};

const MAX_LOG_SIZE_KEY: &str = "kitty.maxLogSize";
const DEFAULT_MAX_BYTES: u64 = 128 << 20;
/// A parsed event has a fixed size, so a log of short lines is limited as if each had this length.
const MIN_BYTES_PER_LINE: u64 = 256;

/// The value of `kitty.maxLogSize`.
#[derive(Debug, Clone, Copy)]
pub struct LogLimit {
    max_bytes: u64,
}

impl LogLimit {
    /// Reads the limit from the git config of `repo`.
    pub fn read(repo: &Repo) -> Result<Self> {
        Ok(Self { max_bytes: repo.get_config_size(MAX_LOG_SIZE_KEY)?.unwrap_or(DEFAULT_MAX_BYTES) })
    }

    /// Fails if `byte_count` exceeds the limit, or the limit of every file.
    pub fn check_size(self, file_name: impl Display, byte_count: u64) -> Result<()> {
        fs::check_size(&file_name, byte_count)?;
        if byte_count > self.max_bytes {
            let message = format!("{file_name} has {byte_count} bytes, and the limit is {}", self.max_bytes);
            return Err(build_limit_error(message, byte_count));
        }
        Ok(())
    }

    /// Like [`Self::check_size`] for the concatenation of `parts`, and also fails if it has too many lines.
    pub fn check_content(self, file_name: impl Display, parts: &[&[u8]]) -> Result<()> {
        let byte_count = parts.iter().map(|part| part.len() as u64).sum();
        self.check_size(&file_name, byte_count)?;
        let max_line_count = self.max_bytes / MIN_BYTES_PER_LINE;
        if byte_count <= max_line_count {
            return Ok(());
        }
        let line_count: u64 = parts.iter().map(|part| memchr::memchr_iter(b'\n', part).count() as u64).sum();
        if line_count > max_line_count {
            let message = format!("{file_name} has {line_count} lines, and the limit is {max_line_count}");
            return Err(build_limit_error(message, line_count * MIN_BYTES_PER_LINE));
        }
        Ok(())
    }
}

/// The hint doubles `required_bytes`, so that the log can grow.
fn build_limit_error(message: String, required_bytes: u64) -> Error {
    let required_mebibytes = required_bytes.div_ceil(1 << 20);
    let hint = Hint::new(
        format!("If commands may use {} MiB of memory, raise the limit", 4 * required_mebibytes),
        format!("git config {MAX_LOG_SIZE_KEY} {}m", 2 * required_mebibytes),
    );
    Error::new(ErrorCode::LimitExceeded, message, hint)
}
