//! The slug, id and target of a new mission.

use serde_json::json;

use crate::{
    git::Branch,
    mission::{FORMAT_VERSION, META_FILE, MissionCatalog, MissionMeta, format_file_path},
    project::{CommitMessage, Project},
    util::{Error, ErrorCode, Hint, MissionId, Result, Slug, fs, shell, text, time, time::Timestamp},
};

/// A mission that is not stored yet. Hold `LockName::Missions` from [`Self::allocate_slug`] until it is registered.
pub struct NewMission {
    /// Its directory name.
    pub slug: Slug,
    /// Its metadata.
    pub meta: MissionMeta,
}

impl NewMission {
    /// Returns the slug of the next mission, which is called `name`.
    pub fn allocate_slug(project: &Project, name: &str) -> Result<Slug> {
        let last_number = MissionCatalog::new(project).list_slugs()?.iter().filter_map(Slug::number).max().unwrap_or(0);
        Slug::new(last_number.saturating_add(1), name)
    }

    /// Creates the metadata. `cut_from` is the branch that a new `target_branch` is created from.
    pub fn new(slug: Slug, name: &str, mission_type: String, target_branch: Branch, cut_from: Option<Branch>) -> Self {
        let meta = MissionMeta {
            kitty_format: FORMAT_VERSION,
            mission_id: MissionId::generate(),
            friendly_name: Some(text::to_single_line(name)),
            mission_type: Some(mission_type),
            target_branch,
            cut_from,
            priority: None,
            created_at: Some(Timestamp::now()),
        };
        Self { slug, meta }
    }

    /// Returns the path and the content of its `meta.json`.
    pub fn render_meta_file(&self) -> (String, Vec<u8>) {
        let mut document = json!(self.meta);
        document["slug"] = self.slug.as_str().into();
        document["created_at"] = self.meta.created_at.map(time::format_timestamp).into();
        (format_file_path(&self.slug, META_FILE), fs::to_pretty_json(&document).into_bytes())
    }
}

/// Formats the subject of the commit that adds or changes a plan.
pub fn build_plan_message(
    slug: &Slug,
    package_count: usize,
    is_replan: bool,
    custom_text: Option<&str>,
) -> CommitMessage {
    let verb = if is_replan { "replan" } else { "plan" };
    let summary = format!("{verb} {}", text::format_count(package_count, "work package"));
    CommitMessage {
        change_type: "docs".into(),
        custom_text: custom_text.map(String::from),
        ..CommitMessage::new(slug, summary)
    }
}

/// Returns the current branch, if it can be a target. `option_name` is the option that names another.
pub fn require_current_branch(project: &Project, option_name: &str) -> Result<Branch> {
    project.repo.require_head()?;
    project.repo.find_head_branch()?.filter(|branch| !branch.is_package_branch()).ok_or_else(|| {
        let message = "HEAD is detached or on a package's branch, so there is no default target for the mission";
        let hint = Hint::new(format!("Name the branch with {option_name}. To list the branches"), "git branch");
        Error::new(ErrorCode::UnknownBranch, message, hint)
    })
}

/// Returns whether `branch` exists. Fails if its name is reserved for packages.
fn check_target_candidate(project: &Project, branch: &Branch) -> Result<bool> {
    if branch.is_package_branch() {
        let message = format!("the branch {branch} is under kitty/, which is reserved for packages");
        return Err(Error::new(ErrorCode::UnknownBranch, message, "Choose another name."));
    }
    Ok(project.repo.find_branch_tip(branch)?.is_some())
}

/// Fails unless `branch` exists and can be a target.
pub fn require_existing_branch(project: &Project, branch: &Branch) -> Result<()> {
    if !check_target_candidate(project, branch)? {
        let hint = Hint::new("Create it first", format!("git branch {}", shell::quote(branch)));
        return Err(Error::new(ErrorCode::UnknownBranch, format!("the branch {branch} does not exist"), hint));
    }
    Ok(())
}

/// Fails unless `branch` can be created as a target.
pub fn require_new_branch(project: &Project, branch: &Branch) -> Result<()> {
    if check_target_candidate(project, branch)? {
        let hint = "Choose another name, or name the branch as the target instead.";
        return Err(Error::new(ErrorCode::UnknownBranch, format!("the branch {branch} exists already"), hint));
    }
    Ok(())
}
