//! The manifest: the record of the generated agent files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{ChangeSet, content::ManagedScope};
use crate::{
    project::AGENT_MANIFEST_FILE,
    util::{Error, ErrorCode, Hint, Result, text},
};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub files: BTreeMap<String, ManifestEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ManifestEntry {
    #[serde(rename = "share")]
    pub scope: ManagedScope,
    /// The hash of the generated text, if the entire file is managed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// Whether git kitty created this shared file. `finalize` commits only those: a user's file may hold secrets.
    #[serde(rename = "created", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_created: bool,
}

impl Manifest {
    pub fn read(change_set: &ChangeSet<'_>) -> Result<Option<Self>> {
        let Some(bytes) = change_set.read_file(AGENT_MANIFEST_FILE)? else { return Ok(None) };
        serde_json::from_str(&text::decode(AGENT_MANIFEST_FILE, &bytes)?).map_err(|cause| {
            let hint = Hint::new("Delete and regenerate it", format!("rm {AGENT_MANIFEST_FILE} && git kitty init"));
            Error::new(ErrorCode::InvalidFile, format!("cannot parse {AGENT_MANIFEST_FILE}: {cause}"), hint)
        })
    }
}

/// Ignores line endings, which git may convert on checkout.
pub(super) fn compute_hash(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.replace("\r\n", "\n").as_bytes()))
}

/// Returns every path in the manifest, and the manifest's own path.
pub fn list_generated_paths(change_set: &ChangeSet<'_>) -> Result<Vec<String>> {
    let manifest = Manifest::read(change_set)?;
    Ok(manifest.map_or_default(|manifest| manifest.files.into_keys().chain([AGENT_MANIFEST_FILE.into()]).collect()))
}
