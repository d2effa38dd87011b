//! What waits for a person on a board.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BoardReport, build_stale_takeover_command, check_stale_claim};
use crate::{
    events::{Discussion, Lane},
    merge::{check_early_conflicts, check_failed_merge, is_merge_in_progress, preview_merge},
    store::{Board, CachedValue, PackageView, RunDirectory},
    util::{Diagnostic, ErrorCode, Result, Slug, SuggestedCommand, WpCode, text, time, time::Timestamp},
};

/// The kind of an item. The variants are in order of urgency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboxKind {
    /// A question has no answer.
    Question,
    /// A package is blocked, and not by a question.
    Blocked,
    /// Nobody has started the review of a submitted package.
    Review,
    /// The check of a submitted commit, of a trial merge or of the last merge failed.
    FailedCheck,
    /// A merge is paused, or submitted packages conflict with each other or with the target.
    Conflict,
    /// A claim is stale.
    StaleClaim,
    /// Every package is approved, and the merge has no obstacle and no conflict.
    ReadyToLand,
    /// The other problems that `status` or `accept` reports.
    Problem,
    /// A mission has landed. Only `kitty.notify` gets this kind.
    Landed,
}

/// One thing that waits for a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    /// The kind.
    pub kind: InboxKind,
    /// The mission's slug.
    pub mission: Slug,
    /// The package that `command` is for; null if it is for the mission.
    pub work_package: Option<WpCode>,
    /// Every package that the item is about.
    pub work_packages: Vec<WpCode>,
    /// What waits, on one line. A question is complete, and may have several lines.
    pub summary: String,
    /// The command that deals with it.
    pub command: SuggestedCommand,
    /// Since when it waits; null if that is unknown.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
}

impl InboxItem {
    /// An item about the whole mission, which waits since its latest move.
    pub fn for_mission(
        kind: InboxKind,
        board: &Board<'_>,
        summary: String,
        command: impl Into<SuggestedCommand>,
    ) -> Self {
        Self {
            kind,
            mission: board.mission.slug.clone(),
            work_package: None,
            work_packages: Vec::new(),
            summary,
            command: command.into(),
            since: board.packages().filter_map(|package| package.state.moved_at).max().and_then(time::ignore_epoch),
        }
    }

    fn for_package(
        kind: InboxKind,
        package: PackageView<'_>,
        summary: String,
        command: impl Into<SuggestedCommand>,
    ) -> Self {
        Self {
            kind,
            mission: package.mission().slug.clone(),
            work_package: Some(package.code()),
            work_packages: vec![package.code()],
            summary,
            command: command.into(),
            since: package.state.moved_at.and_then(time::ignore_epoch),
        }
    }

    /// Whether `other` is the same problem of another package.
    fn is_repeated_by(&self, other: &Self) -> bool {
        self.kind == other.kind
            && (self.kind == InboxKind::StaleClaim
                || (self.kind == InboxKind::Blocked && self.summary == other.summary))
    }
}

/// The items of one mission, in no particular order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MissionInbox(pub Vec<InboxItem>);

impl CachedValue for MissionInbox {
    const CACHE_NAME: &str = "inbox";

    fn from_board(board: &Board<'_>) -> Result<Self> {
        let mut inbox = Self::default();
        if board.is_abandoned() {
            return Ok(inbox);
        }
        let report = BoardReport::new(board)?;
        inbox.add_questions(board, None, &board.build_planning_discussion());
        for (package, package_report) in board.packages().zip(&report.work_packages) {
            inbox.add_package_items(package)?;
            if package_report.stale {
                inbox.add_stale_claim(package);
            }
        }
        let mut problems = report.problems;
        problems.retain(|problem| !matches!(problem.code, ErrorCode::StaleClaim | ErrorCode::VerifyFailed));
        let conflicts: Vec<_> = problems.extract_if(.., |problem| problem.code == ErrorCode::Conflict).collect();
        let failed_merge = build_failed_merge_item(board)?;
        inbox.0.extend(failed_merge.or_else(|| build_failed_trial_merge_item(board)));
        if let Some(item) = build_paused_merge_item(board) {
            inbox.add_item(item);
        } else if is_fully_approved(board) && inbox.0.iter().all(|item| item.kind != InboxKind::FailedCheck) {
            inbox.add_landing_item(board, &mut problems);
        } else {
            inbox.add_early_conflicts(board, &conflicts);
        }
        inbox.add_problems(board, &problems);
        inbox.remove_supervised_items(board)?;
        Ok(inbox)
    }

    /// A claim becomes stale with time, and stays so unless its branch moves. A submitted commit can conflict with any
    /// commit of the target.
    fn is_volatile(board: &Board<'_>) -> bool {
        let stays_stale = |package: PackageView<'_>| {
            package.state.branch.is_none() && matches!(check_stale_claim(package), Ok(Some(_)))
        };
        board.packages().any(|package| {
            package.current_submission().is_some() || (package.lane().is_work() && !stays_stale(package))
        })
    }
}

impl MissionInbox {
    /// Removes the items that a running supervisor of this clone deals with.
    fn remove_supervised_items(&mut self, board: &Board<'_>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let Some(run) = RunDirectory::new(board.project, board.mission.meta.mission_id).read_state()? else {
            return Ok(());
        };
        self.0.retain(|item| match item.kind {
            InboxKind::Review => !run.reviews,
            InboxKind::FailedCheck => item.work_package.is_none(),
            InboxKind::Conflict | InboxKind::ReadyToLand => !run.lands || is_merge_in_progress(board),
            _ => true,
        });
        Ok(())
    }
    fn add_item(&mut self, item: InboxItem) {
        match self.0.iter_mut().find(|known| known.is_repeated_by(&item)) {
            Some(known) => {
                known.work_packages.extend(item.work_packages);
                known.since = known.since.into_iter().chain(item.since).min();
            }
            None => self.0.push(item),
        }
    }

    fn add_questions(&mut self, board: &Board<'_>, package: Option<PackageView<'_>>, discussion: &Discussion) {
        for question in discussion.open_questions() {
            let summary = format!("{} asks: {}", question.message.actor, question.message.text.trim());
            self.add_item(InboxItem {
                work_package: package.map(PackageView::code),
                work_packages: package.map(PackageView::code).into_iter().collect(),
                since: question.asked_at,
                ..InboxItem::for_mission(InboxKind::Question, board, summary, board.build_answer_command(package))
            });
        }
    }

    fn add_package_items(&mut self, package: PackageView<'_>) -> Result<()> {
        let title = text::to_excerpt(&package.definition.title);
        if package.has_open_question() {
            self.add_questions(package.board, Some(package), &package.state.discussion);
        } else if package.lane() == Lane::Blocked {
            let summary = package.state.reason.as_deref().map_or(title, text::to_excerpt);
            self.add_item(InboxItem::for_package(InboxKind::Blocked, package, summary, package.get_next_action()));
        } else if package.current_submission().is_some() {
            if let Some(check) = package.find_current_check()?.filter(|check| check.status.is_failure()) {
                let summary = format!("the {check}");
                self.add_item(InboxItem::for_package(
                    InboxKind::FailedCheck,
                    package,
                    summary,
                    package.command("check"),
                ));
            } else if package.lane() == Lane::ForReview {
                self.add_item(InboxItem::for_package(InboxKind::Review, package, title, package.get_next_action()));
            }
        }
        Ok(())
    }

    fn add_stale_claim(&mut self, package: PackageView<'_>) {
        let holder = package.state.claim.as_ref().map_or_default(|claim| claim.actor.to_string());
        let summary = format!("no event or commit by {holder}");
        self.add_item(InboxItem {
            since: package.state.last_event_at.and_then(time::ignore_epoch),
            ..InboxItem::for_package(InboxKind::StaleClaim, package, summary, build_stale_takeover_command(package))
        });
    }

    /// Adds one item for the `conflicts` of submitted packages, with the command for the first of them.
    fn add_early_conflicts(&mut self, board: &Board<'_>, conflicts: &[Diagnostic]) {
        let Some(conflict) = conflicts.first() else { return };
        let has_conflict = |package: &PackageView<'_>| {
            package.lane().is_review() && !check_early_conflicts(board, Some(package.code())).is_empty()
        };
        let packages: Vec<_> = board.packages().filter(has_conflict).collect();
        let Some(latest_package) = packages.iter().max_by_key(|package| package.state.moved_at) else { return };
        self.add_item(InboxItem {
            work_packages: packages.iter().map(|package| package.code()).collect(),
            ..InboxItem::for_package(
                InboxKind::Conflict,
                *latest_package,
                summarize_problems(conflicts),
                select_remedy(board, conflict),
            )
        });
    }

    /// Adds the item for a mission whose packages are all approved. An obstacle to its merge goes to `problems`.
    fn add_landing_item(&mut self, board: &Board<'_>, problems: &mut Vec<Diagnostic>) {
        let report = match board.require_local_target().and_then(|_| preview_merge(board, false)) {
            Ok((_, report)) => report,
            Err(error) => {
                let obstacle = error.diagnostics().and_then(|(_, obstacles)| obstacles.first().cloned());
                let obstacle = obstacle.unwrap_or_else(|| error.into());
                problems.retain(|problem| *problem != obstacle);
                problems.insert(0, obstacle);
                return;
            }
        };
        let merge = board.mission.command("merge");
        if report.conflicts.is_empty() {
            let work_packages = list_approved_codes(board);
            let package_count = text::format_count(work_packages.len(), "approved package");
            let summary = format!("{package_count} can land on {}", board.mission.target);
            self.add_item(InboxItem {
                work_packages,
                ..InboxItem::for_mission(InboxKind::ReadyToLand, board, summary, merge)
            });
        } else {
            let summary = text::to_single_line(&format!(
                "the merge has conflicts in {}",
                text::format_truncated_list(&report.conflicts)
            ));
            self.add_item(InboxItem {
                work_packages: report.conflicting,
                ..InboxItem::for_mission(InboxKind::Conflict, board, summary, merge)
            });
        }
    }

    /// Adds one item for all `problems`. Its command shows the remedies, unless there is only one.
    fn add_problems(&mut self, board: &Board<'_>, problems: &[Diagnostic]) {
        let blocks_landing = is_fully_approved(board);
        let command = match problems {
            [] => return,
            [problem] if problem.hint.actions().len() == 1 => select_remedy(board, problem),
            _ => board.mission.command(if blocks_landing { "accept" } else { "status" }).into(),
        };
        self.add_item(InboxItem {
            work_packages: if blocks_landing { list_approved_codes(board) } else { Vec::new() },
            ..InboxItem::for_mission(InboxKind::Problem, board, summarize_problems(problems), command)
        });
    }
}

fn summarize_problems(problems: &[Diagnostic]) -> String {
    match problems {
        [] => String::new(),
        [problem] => text::to_excerpt(&problem.message),
        [problem, others @ ..] => format!("{} (and {} more)", text::to_excerpt(&problem.message), others.len()),
    }
}

/// Selects the preferred remedy of `problem` if it is a single command, or else `status`, which shows every step.
fn select_remedy(board: &Board<'_>, problem: &Diagnostic) -> SuggestedCommand {
    match problem.hint.actions().first().map(|action| &action.commands[..]) {
        Some([command]) => command.clone(),
        _ => board.mission.command("status").into(),
    }
}

fn list_approved_codes(board: &Board<'_>) -> Vec<WpCode> {
    board.packages().filter(|package| package.lane() == Lane::Approved).map(PackageView::code).collect()
}

/// Builds the item for the latest check of a trial merge, if it failed and no package was approved after it.
fn build_failed_trial_merge_item(board: &Board<'_>) -> Option<InboxItem> {
    let (check, since) = board.find_merged_check().filter(|(check, _)| check.status.is_failure())?;
    let approved_packages = board.packages().filter(|package| package.lane() == Lane::Approved);
    if approved_packages.map(|package| package.state.moved_at).max()? > since {
        return None;
    }
    let summary = format!("the check of the trial merge {}", check.status.describe());
    let command = board.mission.command("check").flag("merged");
    let item = InboxItem::for_mission(InboxKind::FailedCheck, board, summary, command);
    Some(InboxItem { work_packages: list_approved_codes(board), since, ..item })
}

/// Builds the item for the mission's last merge, if its check failed and would fail again.
pub fn build_failed_merge_item(board: &Board<'_>) -> Result<Option<InboxItem>> {
    let Some(problem) = check_failed_merge(board)? else { return Ok(None) };
    let command = select_remedy(board, &problem);
    let item = InboxItem::for_mission(InboxKind::FailedCheck, board, summarize_problems(&[problem]), command);
    Ok(Some(InboxItem { work_packages: list_approved_codes(board), ..item }))
}

/// Whether the mission is unfinished, and each of its unfinished packages has an approved commit.
fn is_fully_approved(board: &Board<'_>) -> bool {
    let mut packages = board.unfinished_packages().peekable();
    packages.peek().is_some() && packages.all(|package| package.approved_submission().is_some())
}

/// Builds the item for the mission's merge, if it is paused.
pub fn build_paused_merge_item(board: &Board<'_>) -> Option<InboxItem> {
    let resume = board.mission.command("merge").flag("resume");
    is_merge_in_progress(board)
        .then(|| InboxItem::for_mission(InboxKind::Conflict, board, "a merge is paused".into(), resume))
}
