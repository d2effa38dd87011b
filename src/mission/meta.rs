//! `meta.json`: a mission's id and target branch.

use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnError, DeserializeAs, Same};

use super::{META_FILE, format_file_path};
use crate::{
    git::Branch,
    project::schema,
    util::{Error, ErrorCode, Hint, MissionId, Result, Slug, shell, text, time::Timestamp},
};

/// The `kitty_format` that this version supports: the version of the mission directory's layout.
pub const FORMAT_VERSION: u32 = 1;

/// The keys of `meta.json` that git kitty reads. Other keys are allowed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionMeta {
    /// The layout version. Spec Kitty's missions do not have this key.
    pub kitty_format: u32,
    /// The immutable id.
    pub mission_id: MissionId,
    /// The name that was passed to `specify`.
    #[serde(default)]
    pub friendly_name: Option<String>,
    /// The mission type; `software-dev` by default.
    #[serde(default)]
    pub mission_type: Option<String>,
    /// The branch that the mission lands on, unless a `retarget` event overrides it.
    pub target_branch: Branch,
    /// The branch from which the target was created. It is searched if the target has been deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_from: Option<Branch>,
    /// `--any-mission` prefers a higher value; the default is 0. Other tools write text here, which is ignored.
    #[serde(
        default,
        deserialize_with = "DefaultOnError::<Same>::deserialize_as",
        skip_serializing_if = "Option::is_none"
    )]
    pub priority: Option<i32>,
    /// When the mission was created.
    #[serde(
        default,
        deserialize_with = "DefaultOnError::<Same>::deserialize_as",
        skip_serializing_if = "Option::is_none"
    )]
    pub created_at: Option<Timestamp>,
}

impl MissionMeta {
    /// Parses the `meta.json` of the mission `slug`; `None` if it has no `kitty_format`.
    pub fn parse(slug: &Slug, bytes: &[u8]) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct FormatHeader {
            kitty_format: Option<u32>,
        }
        let path = format_file_path(slug, META_FILE);
        let json = text::decode(&path, bytes)?;
        let build_parse_error = |cause| {
            let command = format!("git log -p -- {}", shell::quote(format!(":/{path}")));
            let hint = Hint::new("Fix the file and commit it. To see its history", command);
            Error::new(ErrorCode::InvalidFile, format!("cannot parse {path}: {cause}"), hint)
        };
        match serde_json::from_str::<FormatHeader>(&json).map_err(build_parse_error)?.kitty_format {
            None => Ok(None),
            Some(FORMAT_VERSION) => serde_json::from_str(&json).map_err(build_parse_error),
            Some(version) => {
                Err(schema::build_unsupported_version_error(&path, "kitty_format", version, FORMAT_VERSION))
            }
        }
    }
}
