//! A mission's `meta.json`, in the format of any Spec Kitty release.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstRootNode},
};
use serde_json::Value;

use super::layout;
use crate::{
    git::Branch,
    mission::{self, FORMAT_VERSION, META_FILE, MissionMeta},
    project::FileSource,
    util::{
        Error, ErrorCode, Hint, KittyCommand, MissionId, Result, Slug, text,
        time::{self, Timestamp},
    },
};

/// A `meta.json` before the upgrade. An absent or blank file has no keys.
pub struct LegacyMeta {
    pub bytes: Option<Vec<u8>>,
    text: String,
    json: Value,
}

impl LegacyMeta {
    pub fn read(source: &FileSource<'_>, directory_name: &str) -> Result<Self> {
        let path = layout::format_legacy_path(directory_name, META_FILE);
        let bytes = source.read_bytes(&path)?;
        let text = text::decode(&path, bytes.as_deref().unwrap_or_default())?;
        let text = if text.trim().is_empty() { "{\n}\n".into() } else { text.into_owned() };
        let json = Value::Object(serde_json::from_str(&text).map_err(|cause| build_parse_error(&path, cause))?);
        Ok(Self { bytes, text, json })
    }

    /// Whether it has a `kitty_format` of any version.
    pub fn is_converted(&self) -> bool {
        !self.json["kitty_format"].is_null()
    }

    /// Returns the trimmed value of `key` if it is a non-blank string.
    pub fn get_string(&self, key: &str) -> Option<&str> {
        self.json[key].as_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn get_branch(&self, key: &str) -> Option<Branch> {
        self.get_string(key)?.parse().ok()
    }

    pub fn find_mission_id(&self) -> Option<MissionId> {
        self.get_string("mission_id")?.parse().ok()
    }

    /// Returns `created_at`, or the Unix epoch if that is absent or invalid.
    pub fn get_creation_time(&self) -> Timestamp {
        self.get_string("created_at").and_then(time::parse_timestamp).unwrap_or_default()
    }

    /// Whether Spec Kitty recorded that it merged the mission.
    pub fn is_merged(&self) -> bool {
        ["merged_at", "merged_commit", "baseline_merge_commit"].iter().any(|key| self.get_string(key).is_some())
    }

    /// Renders the file with the current format's keys, preserving its formatting and its other keys.
    ///
    /// A replaced value is kept under `previous_<key>`.
    pub fn render_converted(
        &self,
        slug: &Slug,
        mission_id: MissionId,
        target: &Branch,
        cut_from: Option<&Branch>,
    ) -> Result<Vec<u8>> {
        let path = mission::format_file_path(slug, META_FILE);
        let root = CstRootNode::parse(&self.text, &ParseOptions::default())
            .map_err(|cause| build_parse_error(&path, cause))?;
        let object = root.object_value_or_set();
        object.append("kitty_format", CstInputValue::Number(FORMAT_VERSION.to_string()));
        let new_values = [
            ("mission_id", Some(mission_id.to_string())),
            ("target_branch", Some(target.to_string())),
            ("cut_from", cut_from.map(Branch::to_string)),
            ("mission_type", self.get_string("mission_type").or(self.get_string("mission")).map(String::from)),
        ];
        for (key, value) in new_values {
            let Some(value) = value else { continue };
            match object.get(key) {
                Some(_) if self.json[key] == value => {}
                Some(property) => {
                    property.set_value(value.into());
                    if let Some(old_value) = self.get_string(key) {
                        object.append(&format!("previous_{key}"), old_value.into());
                    }
                }
                None => {
                    object.append(key, value.into());
                }
            }
        }
        let bytes = root.to_string().into_bytes();
        MissionMeta::parse(slug, &bytes)?;
        Ok(bytes)
    }
}

fn build_parse_error(path: &str, cause: impl std::fmt::Display) -> Error {
    let description = "Fix the file, or delete it to have it regenerated. Commit that, then run";
    let hint = Hint::new(description, KittyCommand::new("upgrade"));
    Error::new(ErrorCode::InvalidFile, format!("cannot parse {path}: {cause}"), hint)
}
