//! The discussion of a package, or of a mission that is being planned, and the commands that continue it.

use super::{Board, PackageView};
use crate::{
    events::{Comment, Discussion},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, text},
};

impl Board<'_> {
    /// Reduces the questions of the mission's planner. They are closed once the mission has packages.
    pub fn build_planning_discussion(&self) -> Discussion {
        let mut discussion = Discussion::from_history(&self.build_mission_history());
        if !self.mission.plan.packages.is_empty() {
            discussion.close_questions();
        }
        discussion
    }

    /// Builds the command that answers the questions of `package`, or without one those of the planner.
    pub fn build_answer_command(&self, package: Option<PackageView<'_>>) -> KittyCommand {
        let command = package.map_or_else(|| self.mission.command("answer"), |package| package.command("answer"));
        command.operand("Your answer")
    }
}

impl PackageView<'_> {
    /// Whether the package is blocked by a question.
    pub fn has_open_question(self) -> bool {
        self.state.discussion.open_questions().next().is_some()
    }

    /// Fails if a comment is open.
    pub fn require_resolved_comments(self) -> Result<()> {
        let build_diagnostic = |comment: &Comment| {
            let message = format!("{}: {}", comment.location, text::to_excerpt(&comment.message.text));
            let hint = Hint::new("Resolve it, with --reply TEXT if you disagree", self.build_resolve_command(comment));
            Diagnostic::new(ErrorCode::CommentsOpen, message, hint)
        };
        let diagnostics: Vec<_> = self.state.discussion.open_comments().map(build_diagnostic).collect();
        if diagnostics.is_empty() {
            return Ok(());
        }
        let headline = format!("{} has {}", self.code(), text::format_count(diagnostics.len(), "open comment"));
        Err(Error::from_diagnostics(ErrorCode::CommentsOpen, headline, &diagnostics))
    }

    /// Builds the command that resolves `comment`.
    pub fn build_resolve_command(self, comment: &Comment) -> KittyCommand {
        self.mission().command("comment resolve").operand(comment.to_short_id())
    }
}
