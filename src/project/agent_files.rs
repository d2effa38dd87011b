//! The files that `init` wrote for coding agents.

use serde_json::Value;

use super::{AGENT_MANIFEST_FILE, FileSource};
use crate::util::Result;

/// A file in the manifest of agent files.
pub struct AgentFile {
    /// The path from the repository root.
    pub path: String,
    /// Whether `init` created it, instead of adding to a file of the user's.
    pub is_generated: bool,
}

/// Lists the agent files of `source`. `init` reports a manifest that cannot be parsed.
pub fn list_agent_files(source: &FileSource<'_>) -> Result<Vec<AgentFile>> {
    let bytes = source.read_bytes(AGENT_MANIFEST_FILE)?.unwrap_or_default();
    let manifest: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
    let Some(entries) = manifest["files"].as_object() else { return Ok(Vec::new()) };
    let files = entries.iter().map(|(path, entry)| AgentFile {
        path: path.clone(),
        is_generated: entry.get("hash").is_some() || entry["created"] == true,
    });
    Ok(files.chain([AgentFile { path: AGENT_MANIFEST_FILE.into(), is_generated: true }]).collect())
}
