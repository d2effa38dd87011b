//! `diff`: a package's own changes. Ownership, review and landing all use this diff.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{PackageRequest, open_session};
use crate::{
    events::{Lane, Submission},
    git::{GitCommand, Oid, Repo},
    policy::read_branch_submission,
    project::Project,
    store::{PackageRef, PackageView},
    transaction::FetchPolicy,
    util::{Error, ErrorCode, Hint, Result},
    worktree::build_no_workspace_error,
};

/// The request of `diff`.
#[derive(Debug, Clone, Default)]
pub struct DiffRequest {
    /// The package.
    pub subject: PackageRequest,
    /// Whether to show only the changes since the last rejection, without those of a new base.
    pub is_since_rejection: bool,
    /// Whether the result has the patch.
    pub includes_patch: bool,
}

/// The result of `diff`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DiffResult {
    /// The package.
    pub work_package: PackageRef,
    /// The start of the diff: a commit, or with `--since-rejection` a tree.
    pub base: Oid,
    /// The end of the diff.
    pub commit: Oid,
    /// The changed paths.
    pub files: Vec<String>,
    /// The patch.
    pub diff: Option<String>,
    /// The tree of `base`.
    #[serde(skip)]
    base_tree: Oid,
}

/// Returns the submitted diff; while the package is being implemented, the diff of its branch.
pub fn diff_package(project: &Project, request: &DiffRequest) -> Result<DiffResult> {
    let session = open_session(project, &request.subject.selector, FetchPolicy::Cached)?;
    let package = session.scope.select_package(request.subject.package.as_deref(), "has been started", |package| {
        package.state.base.is_some()
    })?;
    let mut result = compute_package_diff(package, request.is_since_rejection)?;
    package.record_shown_commit(&session.caller().actor, result.commit)?;
    if request.includes_patch {
        result.diff = Some(result.render_patch(&project.repo)?);
    }
    Ok(result)
}

/// Like [`diff_package`], for a board that is loaded already. The result has no patch.
pub fn compute_package_diff(package: PackageView<'_>, is_since_rejection: bool) -> Result<DiffResult> {
    let repo = package.repo();
    let Submission { base, commit } = select_shown_submission(package)?;
    let mut start = base.commit;
    let mut start_tree = repo.read_tree_id(start)?;
    if is_since_rejection {
        let rejected = package.state.rejected_submission.as_ref().ok_or_else(|| {
            let hint = Hint::new("Show all its changes", package.command("diff"));
            Error::new(ErrorCode::NoChanges, format!("{} has not been rejected", package.code()), hint)
        })?;
        start_tree = repo
            .merge_trees(repo.read_tree_id(rejected.base.commit)?, start_tree, repo.read_tree_id(rejected.commit)?)?
            .tree;
        start = start_tree;
    }
    let files =
        repo.diff_trees(start_tree, repo.read_tree_id(commit)?)?.into_iter().map(|change| change.path).collect();
    Ok(DiffResult { work_package: package.to_ref(), base: start, commit, files, diff: None, base_tree: start_tree })
}

/// Selects the submission that a diff shows: the submitted one, or during the implementation the tip of the branch.
pub fn select_shown_submission(package: PackageView<'_>) -> Result<Submission> {
    let state = package.state;
    if let Some(submission) = &state.submission
        && (state.last_active_lane.is_review() || state.last_active_lane == Lane::Done)
    {
        return Ok(submission.clone());
    }
    let published = state.base.clone().zip(state.published_commit).map(|(base, commit)| Submission { base, commit });
    read_branch_submission(package)?.or(published).ok_or_else(|| build_no_workspace_error(package))
}

impl DiffResult {
    /// Starts a git command in which no tracked attribute and no NUL byte hides the text of a change.
    fn start_git_command(&self, repo: &Repo) -> Result<GitCommand> {
        let changes = repo.diff_trees(self.base_tree, repo.read_tree_id(self.commit)?)?;
        let git = repo.git_without_tracked_attributes(["-c", "core.quotepath=false"]);
        Ok(git.args(repo.build_text_diff_options(&changes)?))
    }

    /// Builds `git diff` with `options`. No setting can omit a change from it.
    pub fn build_git_command(&self, repo: &Repo, options: &[&str]) -> Result<GitCommand> {
        // A relative `diff.orderFile` does not resolve outside the checkout.
        let fixed_options = ["diff", "--no-relative", "--ignore-submodules=none", "--no-ext-diff", "-O/dev/null"];
        let git = self.start_git_command(repo)?.args(fixed_options).args(options);
        Ok(git.args([self.base.to_string(), self.commit.to_string(), "--".into()]))
    }

    /// Renders the patch. It is the same under any settings.
    pub fn render_patch(&self, repo: &Repo) -> Result<String> {
        let git = self.start_git_command(repo)?.args(["diff-tree", "-p", "-M", "--no-color"]);
        Ok(String::from_utf8_lossy_owned(git.args([self.base.to_string(), self.commit.to_string()]).read_bytes()?))
    }
}
