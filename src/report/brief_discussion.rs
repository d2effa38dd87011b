//! The comments, questions and unblockings in a brief. Each function returns the items of a Markdown list.

use std::collections::HashMap;

use crate::{
    context::Context,
    events::{CodeLocation, Comment, Discussion, Event, Feedback, Lane},
    git::{Hunk, Oid, Repo},
    store::PackageView,
    util::{Result, text},
};

/// The maximum number of lines of a diff under one comment.
const MAX_DIFF_LINES: usize = 24;
/// A longer line of code is probably generated.
const MAX_CODE_LINE_BYTES: usize = 240;

/// Formats `feedback` as the start of a list item. Its further lines are indented, so they stay in that item.
pub(super) fn format_feedback(feedback: &Feedback) -> String {
    format!("{}: {}", feedback.actor, feedback.text.trim_end().replace('\n', "\n  "))
}

fn format_code_block<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let format_line = |line: &String| format!("\n      {}", &line[..line.floor_char_boundary(MAX_CODE_LINE_BYTES)]);
    lines.into_iter().map(format_line).collect()
}

/// Formats each question with its answers.
pub(super) fn list_questions(discussion: &Discussion) -> Vec<String> {
    let mut items = Vec::new();
    for question in &discussion.questions {
        let mut item = format!("Question by {}", format_feedback(&question.message));
        for answer in &question.answers {
            item += &format!("\n  Answer by {}", format_feedback(answer));
        }
        items.push(item);
    }
    items
}

/// Formats each reason that was given for returning the package from `blocked`.
pub(super) fn list_unblockings(history: &[&Event]) -> Vec<String> {
    let mut items = Vec::new();
    let mut blocking_reason = None;
    for event in history {
        match event.lane() {
            Some(Lane::Blocked) => blocking_reason = event.reason.as_deref(),
            Some(_) if event.source_lane() == Some(Lane::Blocked) && event.reason.is_some() => {
                let cause =
                    blocking_reason.map_or_default(|reason| format!("Blocked: {}\n  ", text::to_excerpt(reason)));
                items.push(format!("{cause}Unblocked by {}", format_feedback(&Feedback::from(*event))));
            }
            _ => {}
        }
    }
    items
}

/// Formats comments, and reads each of their files once.
struct CommentFormatter<'b> {
    repo: &'b Repo,
    lines_by_file: HashMap<(Oid, &'b str), Vec<String>>,
    hunks_by_file: HashMap<(Oid, &'b str), Vec<Hunk>>,
}

impl<'b> CommentFormatter<'b> {
    fn new(repo: &'b Repo) -> Self {
        Self { repo, lines_by_file: HashMap::new(), hunks_by_file: HashMap::new() }
    }

    /// Formats the location, the line of code and the text. The code is omitted if this clone lacks the commit.
    fn format_comment(&mut self, comment: &'b Comment) -> Result<String> {
        let CodeLocation { commit, path, line } = &comment.location;
        let mut item =
            format!("{} (in {})", text::to_single_line(&comment.location.to_string()), commit.to_short_hex());
        if let Some(line) = line.filter(|_| self.repo.has_object(*commit)) {
            let key = (*commit, path.as_str());
            if !self.lines_by_file.contains_key(&key) {
                self.lines_by_file.insert(key, self.repo.read_lines(*commit, path)?);
            }
            item += &format_code_block(self.lines_by_file[&key].get(line.get() as usize - 1));
        }
        Ok(format!("{item}\n  {}", format_feedback(&comment.message)))
    }

    /// Formats what has changed at `location` up to `new_commit`.
    fn format_change(&mut self, location: &'b CodeLocation, new_commit: Oid) -> Result<String> {
        if !self.repo.has_object(location.commit) {
            return Ok("This clone lacks that commit.".into());
        }
        let key = (location.commit, location.path.as_str());
        if !self.hunks_by_file.contains_key(&key) {
            self.hunks_by_file.insert(key, self.repo.list_hunks(location.commit, new_commit, &location.path)?);
        }
        let hunks = &self.hunks_by_file[&key];
        let lines: Vec<_> = match location.line {
            _ if hunks.is_empty() => return Ok("No line of the file has changed since.".into()),
            None => hunks.iter().flat_map(|hunk| &hunk.lines).collect(),
            Some(line) => match hunks.iter().find_map(|hunk| Some((hunk, hunk.find_old_line(line.get() as usize)?))) {
                Some((hunk, index)) => hunk.lines[index.saturating_sub(MAX_DIFF_LINES / 3)..].iter().collect(),
                None => return Ok("The file has changed since, but not near this line.".into()),
            },
        };
        let omission = if lines.len() > MAX_DIFF_LINES { "\n      ..." } else { "" };
        Ok(format!("Changed since:{}{omission}", format_code_block(lines.into_iter().take(MAX_DIFF_LINES))))
    }
}

/// Formats each open comment, with the command that resolves it.
pub(super) fn list_open_comments(package: PackageView<'_>, context: &Context) -> Result<Vec<String>> {
    let mut formatter = CommentFormatter::new(package.repo());
    let mut items = Vec::new();
    for comment in package.state.discussion.open_comments() {
        let resolve = context.command("comment resolve").operand(comment.to_short_id());
        items.push(format!("{}\n  {resolve}", formatter.format_comment(comment)?));
    }
    Ok(items)
}

/// Formats each comment, with its resolution and the changes at its location up to `submitted_commit`.
pub(super) fn list_reviewed_comments(package: PackageView<'_>, submitted_commit: Oid) -> Result<Vec<String>> {
    let mut formatter = CommentFormatter::new(package.repo());
    let mut items = Vec::new();
    for comment in &package.state.discussion.comments {
        let mut item = formatter.format_comment(comment)?;
        if comment.is_open() {
            item += &format!("\n  Open, with the id {}.", comment.to_short_id());
        }
        for resolution in &comment.resolutions {
            if !resolution.text.is_empty() {
                item += &format!("\n  Reply by {}", format_feedback(resolution));
            } else if comment.iter_replies().next().is_none() {
                item += &format!("\n  Resolved by {}, without a reply.", resolution.actor);
            }
        }
        if comment.location.commit != submitted_commit || !comment.is_open() {
            item += &format!("\n  {}", formatter.format_change(&comment.location, submitted_commit)?);
        }
        items.push(item);
    }
    Ok(items)
}
