//! The diagnosis of a merge whose check failed. It is stored, so that `next` and the culprit's brief can use it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    check::VERIFY_KEY,
    events::Lane,
    git::Oid,
    project::{Fingerprint, SPECS_DIR},
    store::{Board, PackageView},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, WpCode, fs, text},
    worktree::SETUP_KEY,
};

/// The key of a [`CheckFailure`] among the details of an error.
const DETAIL_KEY: &str = "diagnosis";

/// Why the check of a merge failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    /// The culprit fails with only its dependencies.
    FailsAlone,
    /// The culprit fails only together with its partners.
    FailsWithOthers,
    /// The target fails without any package.
    BrokenTarget,
    /// The same files have both passed and failed.
    Flaky,
    /// `kitty.setup` failed.
    SetupFailed,
}

/// The result of the bisection of a failed check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckFailure {
    /// The kind of cause.
    pub cause: FailureCause,
    /// The first package that makes the check fail; `None` unless a package is the cause.
    pub culprit: Option<WpCode>,
    /// The earlier packages without which the culprit passes. They are the arguments of `refresh --with`.
    pub partners: Vec<WpCode>,
    /// The output of the smallest failing set of packages, or of the failed setup.
    pub log_path: PathBuf,
    /// How often the check ran, including the first run.
    pub run_count: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredFailure {
    failure: CheckFailure,
    target_tip: Oid,
    /// The result of [`CheckFailure::compute_fingerprint`].
    fingerprint: String,
    retry: RetryOptions,
}

/// The options that a repeated merge needs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RetryOptions {
    pub is_partial: bool,
    /// The value of `--verify`, if it is not `kitty.verify`.
    pub command_line: Option<String>,
}

fn get_failure_path(board: &Board<'_>) -> PathBuf {
    board.project.state_path(format!("merge/{}/failure.json", board.mission.meta.mission_id))
}

/// Forgets the stored failure, because the check runs again.
pub(super) fn remove_stored_failure(board: &Board<'_>) -> Result<()> {
    fs::remove_file(&get_failure_path(board))
}

/// Finds the failure of the last merge, with its message and remedy, unless something that it depends on has changed.
pub fn find_check_failure(board: &Board<'_>) -> Result<Option<(CheckFailure, Diagnostic)>> {
    // A damaged file only loses a hint.
    let Ok(Some(stored)) = fs::read_json::<StoredFailure>(&get_failure_path(board)) else { return Ok(None) };
    let repo = &board.project.repo;
    if stored.fingerprint != stored.failure.compute_fingerprint(board)? || !repo.has_object(stored.target_tip) {
        return Ok(None);
    }
    // `save` and other missions' plans move the target without changing its code.
    let changes = repo.diff_commits(stored.target_tip, board.mission.require_plan_commit()?)?;
    if changes.iter().any(|change| !change.path.starts_with(SPECS_DIR)) {
        return Ok(None);
    }
    let diagnostic = stored.failure.build_diagnostic(board, &stored.retry);
    Ok(Some((stored.failure, diagnostic)))
}

/// Reports the failure of the last merge, as long as another merge would repeat it.
pub fn check_failed_merge(board: &Board<'_>) -> Result<Option<Diagnostic>> {
    let is_approved = |package: PackageView<'_>| package.lane() == Lane::Approved;
    let is_pending = |failure: &CheckFailure| match failure.find_culprit(board) {
        Some(culprit) => is_approved(culprit),
        None => board.packages().any(is_approved),
    };
    Ok(find_check_failure(board)?.filter(|(failure, _)| is_pending(failure)).map(|(_, diagnostic)| diagnostic))
}

impl CheckFailure {
    /// Returns the diagnosis that an error of `merge` has, if its check failed.
    pub fn from_error(error: &Error) -> Option<Self> {
        Self::deserialize(error.get_detail(DETAIL_KEY)?).ok()
    }

    /// Stores the failure, and builds the error of `merge`.
    pub(super) fn store(self, board: &Board<'_>, retry: RetryOptions) -> Result<Error> {
        let error = Error::from(self.build_diagnostic(board, &retry))
            .with_detail("culprits", self.culprit.as_slice())
            .with_detail(DETAIL_KEY, &self);
        let target_tip = board.mission.require_plan_commit()?;
        let stored = StoredFailure { fingerprint: self.compute_fingerprint(board)?, failure: self, target_tip, retry };
        fs::write_file(&get_failure_path(board), fs::to_pretty_json(&stored))?;
        Ok(error)
    }

    /// Hashes the commits of the culprit and its partners, the settings of the check, and the stored resolutions.
    fn compute_fingerprint(&self, board: &Board<'_>) -> Result<String> {
        let find_package = |code: &WpCode| board.packages().find(|package| package.code() == *code);
        let culprit_commit = self.culprit.as_ref().and_then(|code| find_package(code)?.state.submitted_commit());
        let partner_commits: Vec<_> =
            self.partners.iter().map(|code| Some(find_package(code)?.approved_submission()?.commit)).collect();
        let settings = [VERIFY_KEY, SETUP_KEY].map(|key| board.project.repo.get_config(key));
        let resolutions = board.project.repo.list_resolution_refs()?;
        Ok(Fingerprint::new((culprit_commit, partner_commits, settings, resolutions)).to_string())
    }

    /// Finds the culprit on `board`.
    pub fn find_culprit<'b>(&self, board: &'b Board<'_>) -> Option<PackageView<'b>> {
        board.packages().find(|package| Some(package.code()) == self.culprit)
    }

    /// Whether `package` is the culprit, and its base lacks the target's tip or a partner.
    pub fn needs_refresh(&self, package: PackageView<'_>) -> bool {
        let Some(base) = package.state.pending_base.as_ref().or(package.state.base.as_ref()) else { return false };
        let is_missing_partner = |other: PackageView<'_>| {
            self.partners.contains(&other.code()) && base.find_dependency(other.id()).is_none()
        };
        self.culprit == Some(package.code())
            && (package.mission().plan_commit() != Some(base.target_commit)
                || package.board.packages().any(is_missing_partner))
    }

    /// Builds the feedback for the culprit's rejection. It has no output and no local path, so it can be published.
    pub fn build_rejection_reason(&self, board: &Board<'_>) -> String {
        if self.partners.is_empty() {
            return format!(
                "The check fails when it is merged into {}. Reproduce it with: refresh",
                board.mission.target
            );
        }
        let partners = text::format_truncated_list(&self.partners);
        format!(
            "The check fails when it is merged with {partners}. Reproduce it with: refresh --with {}",
            text::join(&self.partners, ",")
        )
    }

    fn build_diagnostic(&self, board: &Board<'_>, retry: &RetryOptions) -> Diagnostic {
        let target = &board.mission.target;
        let merge = board.mission.command("merge").flag_if("ready", retry.is_partial);
        let merge = merge.option_if("verify", retry.command_line.as_ref());
        let (message, hint) = match (self.find_culprit(board), self.cause) {
            (Some(culprit), _) => {
                let message = match &self.partners[..] {
                    [] => format!("{} fails the check when it is merged into {target}", culprit.code()),
                    partners => {
                        let partners = text::format_truncated_list(partners);
                        format!("{} fails the check only together with {partners}", culprit.code())
                    }
                };
                (message, culprit.build_rework_hint(&self.build_rejection_reason(board), &self.partners))
            }
            (None, FailureCause::SetupFailed) => (
                "kitty.setup failed, so the check did not run".into(),
                Hint::new("Fix the setup, then merge again", merge),
            ),
            (None, FailureCause::BrokenTarget) => {
                let quick = KittyCommand::new("quick").operand("Fix the failing check").option("own", "**");
                let mut hint = Hint::new(format!("Fix {target} first, as in"), quick.option("from", target));
                if board.project.repo.get_config(SETUP_KEY).is_none() {
                    hint = hint.with_action(
                        "The check cannot use the dependencies of this checkout. If it needs any, set the command that installs them, as in",
                        KittyCommand::new("init").option("setup", "npm ci"),
                    );
                }
                (format!("{target} fails the check without any package"), hint.with_action("Then merge again", merge))
            }
            (None, _) => (
                "the check is flaky: it has both failed and passed on the same files".into(),
                Hint::new("Fix the unreliable test, or try again", merge),
            ),
        };
        let code =
            if self.cause == FailureCause::SetupFailed { ErrorCode::SetupFailed } else { ErrorCode::VerifyFailed };
        Diagnostic::new(code, message, hint)
    }
}
