//! `inbox`: what waits for a person, in all missions.

use schemars::JsonSchema;
use serde::Serialize;

use super::sync::fetch_missions;
use crate::{
    context::select_mission,
    project::Project,
    remote::Remote,
    report::{InboxItem, MissionInbox},
    store::{CachedValue, MappedBoards, map_all_boards},
    util::{Diagnostic, Result},
};

/// The request of `inbox`.
#[derive(Debug, Clone, Default)]
pub struct InboxRequest {
    /// The only mission to list: its id, slug, number or a unique prefix. The default is every mission.
    pub mission: Option<String>,
    /// Whether to fetch first, in shared mode. Nothing is pushed.
    pub should_fetch: bool,
}

/// The result of `inbox`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct InboxResult {
    /// The items, by the urgency of their kind, and then the oldest first.
    pub items: Vec<InboxItem>,
    /// The errors of the missions that cannot be read, and of the fetch.
    pub warnings: Vec<Diagnostic>,
}

/// Lists what waits for a person. An unreadable mission does not hide the others.
pub fn list_inbox(project: &Project, request: &InboxRequest) -> Result<InboxResult> {
    let mut warnings = Vec::new();
    if request.should_fetch && Remote::find_shared(project)?.is_some() {
        warnings = fetch_missions(project).unwrap_or_else(|error| vec![error.into()]);
    }
    let mut items = match &request.mission {
        Some(name) => MissionInbox::from_board(&select_mission(project, Some(name))?)?.0,
        None => {
            let MappedBoards { values, errors } = map_all_boards::<MissionInbox>(project)?;
            warnings.extend(errors);
            values.into_iter().flat_map(|inbox| inbox.0).collect()
        }
    };
    items.sort_by_key(|item| (item.kind, item.since));
    Ok(InboxResult { items, warnings })
}
