//! The git settings that define a check.

use std::time::Duration;

use crate::{
    git::Repo,
    util::{Error, ErrorCode, Hint, KittyCommand, Result, time},
    worktree::SETUP_KEY,
};

/// The git setting that has the command of a check.
pub const VERIFY_KEY: &str = "kitty.verify";
const TIMEOUT_KEY: &str = "kitty.verifyTimeout";
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

/// The commands of a check, and their timeout.
#[derive(Debug, Clone)]
pub struct CheckConfig {
    /// The command line that decides the result.
    pub command_line: String,
    /// `kitty.setup`
    pub(super) setup_command_line: Option<String>,
    /// The limit for each of the two commands.
    pub(super) timeout: Option<Duration>,
}

impl CheckConfig {
    /// Reads the settings for a check that runs `command_line`.
    pub fn new(repo: &Repo, command_line: &str) -> Result<Self> {
        let timeout = match repo.get_config(TIMEOUT_KEY) {
            Some(value) => parse_timeout(&value)?,
            None => DEFAULT_TIMEOUT,
        };
        Ok(Self {
            command_line: command_line.into(),
            setup_command_line: repo.get_config(SETUP_KEY),
            timeout: (!timeout.is_zero()).then_some(timeout),
        })
    }

    /// Reads the settings for `kitty.verify`. Fails if it is not set.
    pub fn read(repo: &Repo) -> Result<Self> {
        let Some(command_line) = repo.get_config(VERIFY_KEY) else {
            let init = KittyCommand::new("init").option("verify", "make test");
            let hint = Hint::new("Set the command that tests this project, as in", init);
            return Err(Error::new(ErrorCode::InvalidSetting, format!("{VERIFY_KEY} is not set in this clone"), hint));
        };
        Self::new(repo, &command_line)
    }
}

fn parse_timeout(value: &str) -> Result<Duration> {
    let duration = time::parse_duration(value).map_err(|cause| {
        let hint = Hint::new("Set a duration, or 0 for no limit", format!("git config {TIMEOUT_KEY} 30m"));
        Error::new(ErrorCode::InvalidSetting, format!("{TIMEOUT_KEY} is invalid: {cause}"), hint)
    })?;
    Ok(duration.unsigned_abs())
}
