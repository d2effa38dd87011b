//! Detects which harnesses a checkout uses, and which of their files are missing.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    ChangeSet, HARNESSES, Harness, config::read_agent_names, content::render_files, list_configured_harnesses,
};
use crate::{project::AGENT_MANIFEST_FILE, util::Result};

/// The state of one harness in a checkout.
#[derive(Debug, Serialize, JsonSchema)]
pub struct HarnessStatus {
    /// The identifier in `--agents` and `config.yaml`.
    pub key: &'static str,
    /// The display name.
    pub name: &'static str,
    /// Whether `agents.available` lists the harness.
    #[serde(rename = "configured")]
    pub is_configured: bool,
    /// Whether the checkout has a file or directory of the harness.
    #[serde(rename = "detected")]
    pub is_detected: bool,
    /// The generated files that do not exist. Empty unless the harness is configured.
    #[serde(rename = "missing")]
    pub missing_paths: Vec<String>,
}

fn is_detected(harness: &Harness, root: &Path) -> bool {
    harness.marker_paths.iter().any(|path| root.join(path).symlink_metadata().is_ok())
}

/// Returns the harnesses whose files exist under `root`, or none if the project has already selected its harnesses.
pub fn detect_harnesses(change_set: &ChangeSet<'_>, root: &Path) -> Result<Vec<&'static Harness>> {
    if read_agent_names(change_set)?.is_some() || change_set.read_file(AGENT_MANIFEST_FILE)?.is_some() {
        return Ok(Vec::new());
    }
    Ok(HARNESSES.iter().filter(|harness| is_detected(harness, root)).collect())
}

/// Returns the state of every harness in the checkout at `root`.
pub fn list_harness_statuses(change_set: &ChangeSet<'_>, root: &Path) -> Result<Vec<HarnessStatus>> {
    let configured_harnesses = list_configured_harnesses(change_set)?;
    let get_status = |harness: &'static Harness| {
        let is_configured = configured_harnesses.contains(&harness);
        let mut missing_paths = Vec::new();
        if is_configured {
            missing_paths.extend(render_files(harness).into_keys());
            missing_paths.retain(|path| !root.join(path).exists());
        }
        HarnessStatus {
            key: harness.key,
            name: harness.name,
            is_configured,
            is_detected: is_detected(harness, root),
            missing_paths,
        }
    };
    Ok(HARNESSES.iter().map(get_status).collect())
}
