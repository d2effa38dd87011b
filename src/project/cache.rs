//! Cache files, keyed by a fingerprint of all inputs so that no entry can be stale.
//!
//! Read and write errors are ignored: they only cause a recomputation.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3Default;

use super::Project;
use crate::util::{Result, fs};

/// A digest of a computation's inputs: object ids or file content, never an mtime or a size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u128);

impl Fingerprint {
    /// Hashes `inputs` and this build's source digest, because another build may compute another value.
    pub fn new(inputs: impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        hasher.write(env!("SOURCE_DIGEST").as_bytes());
        inputs.hash(&mut hasher);
        Self(hasher.digest128())
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Project {
    /// Returns the value in the cache file `name` if its fingerprint matches; otherwise computes and stores it.
    pub fn get_or_compute_cached<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.read_cache(name, fingerprint)
            .map_or_else(|| compute().inspect(|value| self.write_cache(name, fingerprint, value)), Ok)
    }

    /// Reads the cache file `name`; `None` unless it was written with `fingerprint`.
    pub fn read_cache<T: DeserializeOwned>(&self, name: &str, fingerprint: Fingerprint) -> Option<T> {
        rmp_serde::from_slice(&self.read_cache_bytes(name, fingerprint)?).ok()
    }

    /// Replaces the cache file `name`. MessagePack is parsed three times faster than JSON.
    pub fn write_cache(&self, name: &str, fingerprint: Fingerprint, value: &impl Serialize) {
        if let Ok(body) = rmp_serde::to_vec_named(value) {
            self.write_cache_bytes(name, fingerprint, &body);
        }
    }

    /// Like [`Self::read_cache`], for raw bytes.
    pub fn read_cache_bytes(&self, name: &str, fingerprint: Fingerprint) -> Option<Vec<u8>> {
        let mut bytes = fs::read_file(&self.state_path("cache").join(name)).ok()??;
        bytes.truncate(bytes.strip_suffix(&fingerprint.0.to_le_bytes())?.len());
        Some(bytes)
    }

    /// Like [`Self::write_cache`], for raw bytes. The fingerprint is last, so a truncated file never matches.
    pub fn write_cache_bytes(&self, name: &str, fingerprint: Fingerprint, body: &[u8]) {
        let _ = fs::write_file(&self.state_path("cache").join(name), [body, &fingerprint.0.to_le_bytes()].concat());
    }
}
