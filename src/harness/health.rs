//! Compares this program's version with the project's and with the latest release, without blocking on the network.

use std::process::{Command, Stdio};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    project::{
        Project,
        schema::{self, Metadata, SchemaStatus},
    },
    util::{
        FileLock, LockName, Result, VERSION, fs, text,
        time::{SignedDuration, Timestamp},
    },
};

/// The git setting that names a repository whose tags are releases of git kitty.
const UPDATE_URL_KEY: &str = "kitty.updateUrl";
const UPDATE_CHECK_FILE: &str = "update-check.json";
const UPDATE_CHECK_INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const HTTP_TIMEOUT_ARGS: [&str; 4] = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30"];
/// Disables credential prompts, because the check runs in the background.
const NON_INTERACTIVE_ENVIRONMENT: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// The compatibility of this program with the project.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// No action is needed.
    Healthy,
    /// A newer version of git kitty exists.
    UpgradeAvailable,
    /// The project needs `upgrade`.
    MigrationRequired,
}

#[derive(Serialize, Deserialize)]
struct UpdateCheck {
    url: String,
    #[serde(rename = "at")]
    checked_at: Timestamp,
    #[serde(rename = "latest")]
    latest_version: Option<String>,
}

/// Returns the project's health, and the newer version if one is known. May start a background update check.
pub fn check_health(project: &Project) -> Result<(Health, Option<String>)> {
    let project_version = Metadata::read(&project.current_source()?)?.and_then(|metadata| metadata.git_kitty_version);
    let newer_version = project_version
        .into_iter()
        .chain(poll_latest_release(project))
        .max_by_key(|version| text::parse_version(version))
        .filter(|version| text::parse_version(version) > text::parse_version(VERSION));
    let health = match schema::detect_schema(project)? {
        SchemaStatus::Older => Health::MigrationRequired,
        SchemaStatus::Newer(_) => Health::UpgradeAvailable,
        _ if newer_version.is_some() => Health::UpgradeAvailable,
        _ => Health::Healthy,
    };
    Ok((health, newer_version))
}

/// An unreadable record counts as absent, so the next check replaces it.
fn read_update_check(project: &Project, url: &str) -> Option<UpdateCheck> {
    fs::read_json::<UpdateCheck>(&project.state_path(UPDATE_CHECK_FILE)).ok()?.filter(|check| check.url == url)
}

fn write_update_check(project: &Project, url: String, latest_version: Option<String>) -> Result<()> {
    let check = UpdateCheck { url, checked_at: Timestamp::now(), latest_version };
    fs::write_file(&project.state_path(UPDATE_CHECK_FILE), fs::to_pretty_json(&check))
}

/// Returns the recorded latest release, and starts a background check if the record has expired.
fn poll_latest_release(project: &Project) -> Option<String> {
    let url = project.repo.get_config(UPDATE_URL_KEY)?;
    let last_check = read_update_check(project, &url);
    let is_expired = last_check
        .as_ref()
        .is_none_or(|check| Timestamp::now().duration_since(check.checked_at).abs() >= UPDATE_CHECK_INTERVAL);
    let latest_version = last_check.and_then(|check| check.latest_version);
    // The attempt is recorded first, so that an unreachable remote is also queried only once per interval.
    if is_expired
        && write_update_check(project, url, latest_version.clone()).is_ok()
        && let Err(error) = spawn_update_check(project)
    {
        log::debug!("cannot start the update check: {error}");
    }
    latest_version
}

fn spawn_update_check(project: &Project) -> std::io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["session-start", "--check-updates"]).current_dir(&project.cwd);
    // The child inherits no pipe, or the harness would wait for it to exit.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Lists the tags of `kitty.updateUrl` and records the latest release. Blocks on the network.
pub fn check_updates(project: &Project) -> Result<()> {
    let Some(url) = project.repo.get_config(UPDATE_URL_KEY) else { return Ok(()) };
    let Some(_lock_guard) = FileLock::try_acquire(&project.repo.state_directory(), LockName::UpdateCheck)? else {
        return Ok(());
    };
    let mut command = project.repo.git(HTTP_TIMEOUT_ARGS).args(["ls-remote", "--tags", "--refs", "--", &url]);
    for (name, value) in NON_INTERACTIVE_ENVIRONMENT {
        command = command.env(name, value);
    }
    let output = command.read_text()?;
    let tags = output.lines().filter_map(|line| line.split_once("refs/tags/")).map(|(_, tag)| tag);
    let latest_release = tags.filter_map(|tag| Some((text::parse_version(tag)?, tag))).max();
    write_update_check(project, url, latest_release.map(|(_, tag)| tag.trim_start_matches('v').into()))
}
