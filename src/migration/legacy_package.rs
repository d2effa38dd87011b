//! Reads the state in a legacy package file, and plans the converted file.

use std::cmp::Reverse;

use super::{
    frontmatter_editor::FrontmatterEditor,
    history::{self, HistoryEntry},
    layout::PackageLocation,
    plan::UpgradePlan,
};
use crate::{
    events::Lane,
    mission::{self, TASKS_DIR, frontmatter::STATE_KEYS},
    project::FileSource,
    util::{Error, ErrorCode, MissionId, PackageId, Result, Slug, WpCode, time::Timestamp},
};

/// The keys that hold state in addition to [`STATE_KEYS`].
const LEGACY_STATE_KEYS: [&str; 8] = [
    "agent",
    "assignee",
    "approved_by",
    "reviewer",
    "reviewer_agent",
    "reviewer_shell_pid",
    "review_feedback_file",
    "shell_pid_created_at",
];

/// A package file whose state has been extracted from its frontmatter.
pub struct LegacyPackage {
    pub code: WpCode,
    pub location: PackageLocation,
    pub editor: FrontmatterEditor,
    original_bytes: Vec<u8>,
    /// The frontmatter's `lane`, if it is valid.
    pub lane: Option<Lane>,
    /// The history in the frontmatter.
    pub history: Vec<HistoryEntry>,
    /// The transitions listed in the body, which is not modified.
    pub activity_log: Vec<HistoryEntry>,
    /// The remaining state keys with their values.
    pub state_fields: Vec<(&'static str, String)>,
}

impl LegacyPackage {
    fn read(source: &FileSource<'_>, code: WpCode, location: PackageLocation) -> Result<Self> {
        let original_bytes = source.read_bytes(&location.path)?.unwrap_or_default();
        let mut editor = FrontmatterEditor::parse(&location.path, &original_bytes)?;
        let history = ["history", "activity_log"]
            .iter()
            .filter_map(|key| editor.remove(key))
            .flat_map(|value| history::parse_history(&value))
            .collect();
        let mut lane = None;
        let mut state_fields = Vec::new();
        for key in STATE_KEYS.into_iter().chain(LEGACY_STATE_KEYS) {
            let value = editor.remove(key).map_or_default(|value| history::format_value(&value));
            if value.is_empty() {
                continue;
            }
            match value.parse() {
                Ok(parsed_lane) if key == "lane" => lane = Some(parsed_lane),
                _ => state_fields.push((key, value)),
            }
        }
        let activity_log = history::parse_activity_log(&editor.body);
        Ok(Self { code, location, editor, original_bytes, lane, history, activity_log, state_fields })
    }

    /// Reads the preferred file of package `code`, and warns about the other `locations`.
    pub fn read_preferred(
        source: &FileSource<'_>,
        code: WpCode,
        locations: Vec<PackageLocation>,
        plan: &mut UpgradePlan,
    ) -> Result<Option<Self>> {
        let mut candidates =
            locations.into_iter().map(|location| Self::read(source, code, location)).collect::<Result<Vec<_>>>()?;
        candidates.sort_by_key(|package| {
            let has_frontmatter = !package.editor.original.keys.is_empty();
            // A file in `tasks/` is preferred, because another file of the same name could not move there.
            let is_top_level = package.location.directory_lane.is_none();
            let last_activity = package.history.iter().chain(&package.activity_log).filter_map(|entry| entry.at).max();
            let lane = package.location.directory_lane.or(package.lane);
            (has_frontmatter, is_top_level, last_activity, lane, Reverse(package.location.path.clone()))
        });
        let Some(preferred) = candidates.pop() else { return Ok(None) };
        for other in candidates {
            let message = format!("{} was skipped: {} is used as {code}", other.location.path, preferred.location.path);
            let hint = "Delete it if it is a stale copy. Otherwise give it an unused code in tasks/, and finalize.";
            plan.add_warning(ErrorCode::InvalidPlan, message, hint);
        }
        Ok(Some(preferred))
    }

    /// Returns the value of the first of `keys` that is set.
    pub fn find_state_value(&self, keys: &[&str]) -> Option<&str> {
        let (_, value) = keys.iter().find_map(|key| self.state_fields.iter().find(|(name, _)| name == key))?;
        Some(value)
    }

    pub fn find_reviewer(&self) -> Option<&str> {
        self.find_state_value(&["reviewed_by", "approved_by", "reviewer"])
    }

    /// Returns `work_package_id` if it is an id and not a package code.
    pub fn find_declared_id(&self) -> Option<PackageId> {
        self.editor.original.work_package_id.as_ref()?.trim().parse().ok()
    }

    /// Returns the time of the file's latest transition, if that transition is to `lane`.
    pub fn find_transition_time(&self, lane: Lane) -> Option<Timestamp> {
        let transitions = self.history.iter().chain(&self.activity_log).filter(|entry| entry.lane.is_some());
        transitions.max_by_key(|entry| entry.at).filter(|entry| entry.lane == Some(lane))?.at
    }

    /// Returns the path of the converted file, which is in `tasks/`.
    pub fn format_new_path(&self, slug: &Slug) -> String {
        mission::format_file_path(slug, &format!("{TASKS_DIR}/{}", self.location.file_name))
    }

    /// Adds the converted file to `plan`.
    pub fn plan_conversion(
        mut self,
        source: &FileSource<'_>,
        slug: &Slug,
        mission_id: MissionId,
        package_id: PackageId,
        plan: &mut UpgradePlan,
    ) -> Result<()> {
        self.set_identity_keys(mission_id, package_id);
        let new_path = self.format_new_path(slug);
        let old_path = self.location.path;
        let new_bytes = self.editor.render(&old_path)?;
        if self.editor.is_repaired {
            plan.result.repaired_paths.push(new_path.clone());
        }
        if new_path == old_path {
            plan.change_file(old_path, Some(self.original_bytes), Some(new_bytes));
        } else if source.read_bytes(&new_path)?.is_some() {
            let message = format!("cannot move {old_path} to {new_path}, which exists");
            return Err(Error::new(ErrorCode::InvalidPlan, message, "Delete or rename one of the two files."));
        } else {
            plan.change_file(old_path, Some(self.original_bytes), None);
            plan.change_file(new_path, None, Some(new_bytes));
        }
        Ok(())
    }

    fn set_identity_keys(&mut self, mission_id: MissionId, package_id: PackageId) {
        if self.find_declared_id() != Some(package_id) {
            self.editor.set("work_package_id", package_id.to_string());
        }
        for (key, value) in [("wp_code", self.code.to_string()), ("mission_id", mission_id.to_string())] {
            if self.editor.get(key).is_none_or(|old_value| old_value != value) {
                self.editor.set(key, value);
            }
        }
        if self.editor.original.title.is_none() {
            let heading = self.editor.body.lines().find_map(|line| line.strip_prefix("# ")).map(str::trim);
            let title = heading.unwrap_or(self.location.file_name.trim_end_matches(".md")).to_owned();
            self.editor.set("title", title);
        }
    }
}
