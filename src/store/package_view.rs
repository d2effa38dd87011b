//! One package of a board: its definition in the plan together with its state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Board;
use crate::{
    events::{CausalHistory, CheckRecord, Event, Lane, PackageState, Submission},
    git::{Branch, Oid, Repo},
    mission::{Mission, Package},
    ownership::{Pattern, PatternSet},
    project::{CommitMessage, Project},
    util::{Error, ErrorCode, Hint, KittyCommand, PackageId, Result, WpCode, text},
};

/// A package of a board.
#[derive(Clone, Copy)]
pub struct PackageView<'b> {
    /// The board.
    pub board: &'b Board<'b>,
    /// The package's index in the plan.
    pub index: usize,
    /// The package as the plan defines it.
    pub definition: &'b Package,
    /// The state that its events reduce to.
    pub state: &'b PackageState,
}

/// The package that a result is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PackageRef {
    /// The package's label.
    pub code: WpCode,
    /// The package's id.
    pub id: PackageId,
}

impl Board<'_> {
    /// Returns the package at `index` in the plan.
    pub fn package_at(&self, index: usize) -> PackageView<'_> {
        PackageView { board: self, index, definition: &self.mission.plan.packages[index], state: self.get_state(index) }
    }

    /// Every package, sorted by label.
    pub fn packages(&self) -> impl Iterator<Item = PackageView<'_>> + Clone {
        (0..self.mission.plan.packages.len()).map(|index| self.package_at(index))
    }

    /// The packages that are neither done nor canceled.
    pub fn unfinished_packages(&self) -> impl Iterator<Item = PackageView<'_>> + Clone {
        self.packages().filter(|package| !package.lane().is_finished())
    }

    /// Finds the package with this id. A later plan may have removed it.
    pub fn find_package(&self, id: PackageId) -> Option<PackageView<'_>> {
        self.mission.plan.find_by_id(id).map(|index| self.package_at(index))
    }

    /// Like [`Self::find_package`], for a package that must exist.
    pub fn get_package(&self, id: PackageId) -> Result<PackageView<'_>> {
        self.find_package(id).map_or_else(|| self.resolve_package(&id.to_string()), Ok)
    }

    /// Finds the package that a user's `name` refers to: a label, a number or an id.
    pub fn resolve_package(&self, name: &str) -> Result<PackageView<'_>> {
        self.mission.require_plan_commit()?;
        let plan = &self.mission.plan;
        let code = name.parse().ok().or_else(|| name.parse().ok().map(WpCode::new));
        let index = code.and_then(|code| plan.find_by_code(code)).or_else(|| plan.find_by_id(name.parse().ok()?));
        index.map(|index| self.package_at(index)).ok_or_else(|| {
            let labels = text::format_truncated_list(plan.packages.iter().map(|package| package.code));
            let message = format!("{} has no package {name:?}; it has {labels}", self.mission.slug);
            Error::new(ErrorCode::UnknownPackage, message, Hint::new("Show the board", self.mission.command("status")))
        })
    }
}

impl<'b> PackageView<'b> {
    /// The package's id.
    pub fn id(self) -> PackageId {
        self.definition.id
    }

    /// The package's label.
    pub fn code(self) -> WpCode {
        self.definition.code
    }

    /// The package's lane.
    pub fn lane(self) -> Lane {
        self.state.lane
    }

    /// The package's mission.
    pub fn mission(self) -> &'b Mission {
        &self.board.mission
    }

    /// The project.
    pub fn project(self) -> &'b Project {
        self.board.project
    }

    /// The repository.
    pub fn repo(self) -> &'b Repo {
        &self.board.project.repo
    }

    /// Returns the package's label and id.
    pub fn to_ref(self) -> PackageRef {
        PackageRef { code: self.code(), id: self.id() }
    }

    /// Starts the command `name` for this package. It works anywhere in the repository.
    pub fn command(self, name: &'static str) -> KittyCommand {
        self.mission().command(name).operand(self.code())
    }

    /// Builds the command that moves the package to `lane`.
    pub fn build_move_command(self, lane: Lane, reason: &str) -> KittyCommand {
        self.command("move").option("to", lane).option("reason", reason)
    }

    /// The direct dependencies.
    pub fn dependencies(self) -> impl Iterator<Item = PackageView<'b>> + Clone {
        self.definition.dependencies.iter().map(|index| self.board.package_at(*index))
    }

    /// The direct dependencies that are neither approved nor done.
    pub fn unmet_dependencies(self) -> impl Iterator<Item = PackageView<'b>> {
        self.dependencies().filter(|dependency| !dependency.lane().is_approved_or_done())
    }

    /// Whether anyone may claim the package now, by its events.
    pub fn is_ready(self) -> bool {
        match self.lane() {
            Lane::Planned => self.unmet_dependencies().next().is_none(),
            Lane::InProgress => self.state.needs_rework,
            _ => false,
        }
    }

    /// Whether the package awaits rework by its events, but its local branch has commits beyond the rejected one.
    pub fn has_commits_since_rejection(self) -> Result<bool> {
        let state = self.state;
        let (Some(rejected), Some(branch)) = (&state.rejected_submission, &state.branch) else { return Ok(false) };
        if !state.needs_rework || state.claim.is_none() || !self.repo().has_object(rejected.commit) {
            return Ok(false);
        }
        match self.repo().find_branch_tip(branch)? {
            Some(tip) => Ok(!self.repo().is_ancestor(tip, rejected.commit)?),
            None => Ok(false),
        }
    }

    /// Lists the patterns that the package owns now: those of the plan that it has not released, and acquired ones.
    pub fn list_owned_files(self) -> Vec<String> {
        let acquired_patterns: Vec<_> =
            self.state.acquired_patterns.iter().map(|(pattern, _)| pattern.clone()).collect();
        let normalize = |text: &String| text.parse::<Pattern>().map_or(text.clone(), |pattern| pattern.to_string());
        let mut patterns: Vec<_> = self.definition.owned_files.iter().map(normalize).collect();
        patterns
            .retain(|pattern| !self.state.released_patterns.contains(pattern) && !acquired_patterns.contains(pattern));
        patterns.extend(acquired_patterns);
        patterns
    }

    /// Returns [`Self::list_owned_files`] as compiled patterns. Invalid patterns are skipped.
    pub fn compile_patterns(self) -> PatternSet {
        PatternSet::parse_lenient(&self.list_owned_files())
    }

    /// Lists the ids of the subtasks that are not done.
    pub fn list_open_subtasks(self) -> Vec<&'b str> {
        self.definition
            .subtask_ids()
            .filter(|id| !self.state.finished_subtasks.iter().any(|finished| finished == id))
            .collect()
    }

    /// The submission, if the package is approved or done.
    pub fn approved_submission(self) -> Option<&'b Submission> {
        if self.lane().is_approved_or_done() { self.state.submission.as_ref() } else { None }
    }

    /// The submission, if the package is in a review lane.
    pub fn current_submission(self) -> Option<&'b Submission> {
        if self.lane().is_review() { self.state.submission.as_ref() } else { None }
    }

    /// Finds the commit that stands for the package: the submitted one, or during its implementation the branch's tip.
    pub fn find_current_commit(self) -> Result<Option<Oid>> {
        if let Some(submission) = self.current_submission().or(self.approved_submission()) {
            return Ok(Some(submission.commit));
        }
        let Some(branch) = &self.state.branch else { return Ok(None) };
        Ok(self.repo().find_branch_tip(branch)?.or(self.state.published_commit))
    }

    /// Finds the latest check, if it ran on [`Self::find_current_commit`].
    pub fn find_current_check(self) -> Result<Option<CheckRecord>> {
        let Some(check) = self.state.check else { return Ok(None) };
        Ok((self.find_current_commit()? == Some(check.commit)).then_some(check))
    }

    /// Formats the message of a commit that git kitty writes for this package.
    pub fn render_commit_message(self, summary: String) -> Result<String> {
        CommitMessage::new(&self.mission().slug, summary).render(self.repo(), &self.mission().settings)
    }

    /// Returns the branch that the package's events name, or else `kitty/<slug>/<WP>`.
    ///
    /// After a relabeling, that name may belong to another package; the id is then appended.
    pub fn get_branch(self) -> Result<Branch> {
        let mission = self.mission();
        if let Some(branch) = &self.state.branch
            && *branch != mission.target
        {
            return Ok(branch.clone());
        }
        let default_branch: Branch = format!("kitty/{}/{}", mission.slug, self.code()).parse()?;
        let is_taken = self
            .board
            .search_events(default_branch.as_str())
            .any(|event| event.branch() == Some(&default_branch) && event.package_id != Some(self.id()));
        if is_taken { format!("{default_branch}-{}", self.id()).parse() } else { Ok(default_branch) }
    }

    /// Lists the unfinished packages that can run at the same time as this one, and so may not overlap it.
    pub fn list_concurrent_packages(self) -> Vec<PackageView<'b>> {
        let graph = self.board.build_landing_graph();
        let is_concurrent = graph.find_concurrent_nodes(&graph.reversed(), self.index);
        let is_strict = self.mission().settings.strict_ownership;
        let candidates = self
            .board
            .unfinished_packages()
            .filter(|other| other.index != self.index && !other.definition.is_ownership_guessed);
        candidates.filter(|other| is_strict || is_concurrent[other.index]).collect()
    }

    /// Iterates over the package's events, in no particular order.
    pub fn iter_events(self) -> impl Iterator<Item = &'b Event> {
        self.board.iter_events(self.index)
    }

    /// Lists the package's events, each after its parents.
    pub fn list_history(self) -> Vec<&'b Event> {
        CausalHistory::new(self.iter_events()).events
    }
}
