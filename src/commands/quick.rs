//! `quick`: planning and starting a mission of one package.

use serde_json::json;

use super::{
    ImplementRequest,
    implement::implement_in_session,
    shared::{
        NewMission, WorkspaceResult, apply_frontmatter_changes, build_plan_message, build_publish_command,
        list_frontmatter_changes, list_uncommitted_setup_files, open_session, require_current_branch,
        require_existing_branch, require_new_branch, require_root_relative_patterns,
    },
};
use crate::{
    context::{Selector, require_unsupervised_environment},
    git::{Branch, Oid, RefEdit, Repo},
    mission::{MissionCatalog, PackageFile, TASKS_DIR, format_file_path, frontmatter, templates},
    ownership::Pattern,
    policy::plan_checks::check_cross_mission_overlaps,
    project::{Delivery, FileSource, Project, Settings},
    transaction::FetchPolicy,
    util::{Diagnostic, Error, ErrorCode, Hint, LockName, PackageId, Result, Slug, WpCode, text},
};

const PACKAGE_FILE_NAME: &str = "WP01.md";

/// The request of `quick`.
#[derive(Debug, Clone, Default)]
pub struct QuickRequest {
    /// The actor.
    pub selector: Selector,
    /// What is to be done.
    pub title: String,
    /// The patterns of the files that the package may modify.
    pub owned_files: Vec<String>,
    /// A new branch to land on.
    pub new_branch: Option<Branch>,
    /// The branch to start from, instead of the current one. Without `new_branch`, it is also the target.
    pub start_branch: Option<Branch>,
    /// The mission's priority, for `--any-mission`.
    pub priority: Option<i32>,
    /// The message of the plan's commit, instead of the default.
    pub message: Option<String>,
}

/// Commits the plan on its target, whatever is checked out, and claims the package.
pub fn start_quick_mission(project: &Project, request: &QuickRequest) -> Result<WorkspaceResult> {
    require_unsupervised_environment("start a mission")?;
    let slug = commit_new_mission(project, request)?;
    let selector = Selector { context: None, mission: Some(slug.to_string()), ..request.selector.clone() };
    let mut session = open_session(project, &selector, FetchPolicy::FetchFirst)?;
    if let Some(push_command) = build_publish_command(session.board())? {
        let message = format!("other clones cannot see {slug} yet");
        session.warnings.push(Diagnostic::new(
            ErrorCode::NotPublished,
            message,
            Hint::new("Publish its plan", push_command),
        ));
    }
    session.warnings.extend(check_cross_mission_overlaps(session.board()).unwrap_or_else(|error| vec![error.into()]));
    implement_in_session(&mut session, &ImplementRequest::default())
}

fn commit_new_mission(project: &Project, request: &QuickRequest) -> Result<Slug> {
    let repo = &project.repo;
    let patterns =
        request.owned_files.iter().map(|text| Ok(text.parse::<Pattern>()?.to_string())).collect::<Result<Vec<_>>>()?;
    if patterns.is_empty() {
        return Err(Error::new(
            ErrorCode::Usage,
            "a package needs at least one owned pattern",
            "Name its files with --own.",
        ));
    }
    require_root_relative_patterns(project, &patterns)?;
    let start_branch = match &request.start_branch {
        Some(branch) => branch.clone(),
        None => require_current_branch(project, "--from")?,
    };
    let _missions_lock = project.acquire_lock(LockName::Missions)?;
    let _commit_lock = project.acquire_lock(LockName::Commit)?;
    let slug = NewMission::allocate_slug(project, &request.title)?;
    let settings = Settings::read(&project.current_source()?)?;
    let new_branch = match &request.new_branch {
        None if settings.delivery == Delivery::PullRequest => Some(slug.as_str().parse()?),
        new_branch => new_branch.clone(),
    };
    let (start, target, cut_from) = match (new_branch, find_start_commit(repo, &start_branch)?) {
        (Some(branch), Some(start)) => {
            require_new_branch(project, &branch)?;
            (start, branch, Some(start_branch))
        }
        (_, start) => {
            require_existing_branch(project, &start_branch)?;
            (start.map_or_else(|| repo.require_head(), Ok)?, start_branch, None)
        }
    };
    let mut mission = NewMission::new(slug, &request.title, templates::DEFAULT_TYPE.into(), target, cut_from);
    mission.meta.priority = request.priority;
    let target = &mission.meta.target_branch;
    let mut files = vec![mission.render_meta_file(), render_package_file(&mission, &request.title, &patterns)?];
    files.extend(read_setup_files(project, target, start)?);
    let message = build_plan_message(&mission.slug, 1, false, request.message.as_deref()).render(repo, &settings)?;
    if mission.meta.cut_from.is_some() {
        let commit = repo.write_commit_with_files(start, &files, &message)?;
        repo.update_refs("git kitty quick", &[RefEdit::Create(target.to_ref_name(), commit)])?;
    } else {
        repo.commit_files_on_branch(target, start, &files, &message)?;
    }
    MissionCatalog::register_mission(project, &mission.slug, &mission.meta, None)?;
    Ok(mission.slug)
}

/// `branch` may be a local branch, `REMOTE/BRANCH`, or a branch that only a remote has.
fn find_start_commit(repo: &Repo, branch: &Branch) -> Result<Option<Oid>> {
    if let Some(tip) = repo.find_branch_tip(branch)? {
        return Ok(Some(tip));
    }
    Ok(repo.find_ref(&format!("refs/remotes/{branch}"))?.or(repo.find_remote_tip(branch)?))
}

fn render_package_file(mission: &NewMission, title: &str, patterns: &[String]) -> Result<(String, Vec<u8>)> {
    let path = format_file_path(&mission.slug, &format!("{TASKS_DIR}/{PACKAGE_FILE_NAME}"));
    let edits =
        [(&["title"][..], Some(json!(text::to_single_line(title)))), (&["owned_files"][..], Some(json!(patterns)))];
    let draft_bytes =
        frontmatter::edit_frontmatter(&path, format!("---\n---\n\n{}\n", title.trim()).as_bytes(), &edits)?;
    let file = PackageFile::parse(&mission.slug, WpCode::new(1), PACKAGE_FILE_NAME, &draft_bytes)?;
    let changes = list_frontmatter_changes(PackageId::generate(), &file, &mission.meta, None);
    let bytes = apply_frontmatter_changes(&path, &draft_bytes, &changes)?;
    Ok((path, bytes))
}

/// Reads the files of `init` that the commit `start` of `target` lacks.
fn read_setup_files(project: &Project, target: &Branch, start: Oid) -> Result<Vec<(String, Vec<u8>)>> {
    let repo = &project.repo;
    let Ok(checkout) = repo.require_checkout() else { return Ok(Vec::new()) };
    let is_on_target = repo.find_head_branch()?.as_ref() == Some(target);
    let head_tree = repo.read_tree_id_or_empty(repo.find_head()?)?;
    let source = FileSource::Directory(checkout.root.clone());
    let mut files = Vec::new();
    for path in list_uncommitted_setup_files(project, &checkout, start)? {
        // A file that is untracked here and tracked on the target would block a later `git switch`.
        if (is_on_target || repo.find_entry(head_tree, &path)?.is_some())
            && let Some(bytes) = source.read_bytes(&path)?
        {
            files.push((path, bytes));
        }
    }
    Ok(files)
}
