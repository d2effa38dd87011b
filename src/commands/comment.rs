//! `comment`: review comments on a line or a file of a package's commit.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    diff::select_shown_submission,
    shared::{
        PackageRequest, narrow_selector, open_session, require_current_review, require_text, select_review_package,
    },
};
use crate::{
    context::{Caller, Selector},
    events::{CodeLocation, Comment, Feedback, Payload},
    git::{FileKind, Oid, OidPrefix},
    project::Project,
    store::{Board, PackageRef, PackageView},
    transaction::{FetchPolicy, Session},
    util::{Diagnostic, Error, ErrorCode, EventId, Hint, KittyCommand, PackageId, Result, shell, text},
};

/// The request of `comment add`.
#[derive(Debug, Clone, Default)]
pub struct CommentAddRequest {
    /// The package.
    pub subject: PackageRequest,
    /// The commit that was read. The default is the one that `diff` shows.
    pub commit: Option<OidPrefix>,
    /// The file, relative to the repository root.
    pub path: String,
    /// The line in the commit's version of the file. Without one, the comment is about the whole file.
    pub line: Option<NonZeroU32>,
    /// The comment. It is stored verbatim.
    pub text: String,
}

/// The request of `comment resolve`.
#[derive(Debug, Clone, Default)]
pub struct CommentResolveRequest {
    /// The mission and the actor.
    pub selector: Selector,
    /// The comment's id.
    pub id: String,
    /// A reply for the next reviewer. It is stored verbatim.
    pub reply: Option<String>,
}

/// The result of each `comment` subcommand.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CommentResult {
    /// The comment that was added or resolved; for `list`, all of them, oldest first.
    pub comments: Vec<CommentReport>,
    /// The next command.
    pub next: KittyCommand,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// One comment.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CommentReport {
    /// The id for `comment resolve`.
    pub id: String,
    /// The package.
    pub work_package: PackageRef,
    /// The commit that it is about.
    pub commit: Oid,
    /// The file, relative to the repository root.
    pub path: String,
    /// The line in that commit, from 1; null for the whole file.
    pub line: Option<NonZeroU32>,
    /// The actor that wrote it.
    pub author: String,
    /// The text, as it was written.
    pub text: String,
    /// Whether it is resolved.
    pub resolved: bool,
    /// The replies that its resolutions gave.
    pub replies: Vec<Reply>,
}

/// A reply to a comment.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Reply {
    /// The actor that wrote it.
    pub author: String,
    /// The text, as it was written.
    pub text: String,
}

impl CommentReport {
    /// Builds the report of `comment`, which belongs to `package`.
    pub fn new(package: PackageView<'_>, comment: &Comment) -> Self {
        let to_reply = |reply: &Feedback| Reply { author: reply.actor.to_string(), text: reply.text.clone() };
        Self {
            id: comment.to_short_id(),
            work_package: package.to_ref(),
            commit: comment.location.commit,
            path: comment.location.path.clone(),
            line: comment.location.line,
            author: comment.message.actor.to_string(),
            text: comment.message.text.clone(),
            resolved: !comment.is_open(),
            replies: comment.iter_replies().map(to_reply).collect(),
        }
    }
}

/// Adds a comment. Fails if the commit lacks the path or the line.
pub fn add_comment(project: &Project, request: &CommentAddRequest) -> Result<CommentResult> {
    require_text(&request.text, "a comment")?;
    let mut session = open_session(project, &request.subject.selector, FetchPolicy::FetchFirst)?;
    let package_id = select_review_package(&mut session, request.subject.package.as_deref())?;
    let initial_commit = session.board().get_package(package_id)?.state.submitted_commit();
    let event_id = session.write_events(|board, caller, batch| {
        let package = board.get_package(package_id)?;
        board.require_active()?;
        let commit = select_commented_commit(package, caller, request.commit.as_ref(), initial_commit)?;
        let location = CodeLocation { commit, path: normalize_path(&request.path), line: request.line };
        require_existing_location(package, &location)?;
        Ok(batch.add_message(board, Some(package), Payload::Comment(location), &request.text))
    })?;
    build_comment_result(&mut session, package_id, &event_id)
}

fn normalize_path(path: &str) -> String {
    text::join(path.split('/').filter(|component| !matches!(*component, "" | ".")), "/")
}

/// Selects the submitted commit; during rework, the branch's tip, or the rejected commit if `stated_commit` names it.
fn select_commented_commit(
    package: PackageView<'_>,
    caller: &Caller,
    stated_commit: Option<&OidPrefix>,
    initial_commit: Option<Oid>,
) -> Result<Oid> {
    if package.lane().is_finished() {
        return Err(package.build_wrong_lane_error("be commented on"));
    }
    let shown_commit = select_shown_submission(package)?.commit;
    let names_shown_commit = stated_commit.is_none_or(|commit| commit.matches(shown_commit));
    if names_shown_commit && !package.state.last_active_lane.is_review() {
        return Ok(shown_commit);
    }
    require_current_review(package, caller, stated_commit, initial_commit)?;
    package.state.submitted_commit().ok_or_else(|| {
        let message =
            format!("--commit is not the tip of {}, which is {}", package.code(), shown_commit.to_short_hex());
        Error::new(ErrorCode::StaleReview, message, Hint::new("Read the current diff", package.command("diff")))
    })
}

fn require_existing_location(package: PackageView<'_>, location: &CodeLocation) -> Result<()> {
    let repo = package.repo();
    let path = &location.path;
    let commit = location.commit.to_short_hex();
    let entry = repo.find_entry(repo.read_tree_id(location.commit)?, path)?;
    let Some(entry) = entry.filter(|entry| entry.kind != FileKind::Directory) else {
        let message = format!("commit {commit} of {} has no file {path:?}", package.code());
        let hint = Hint::new("List the files that it changes", package.command("diff").flag("name-only"))
            .with_hint("Put feedback on a deleted or missing file in the reason of the rejection.");
        return Err(Error::new(ErrorCode::UnknownLocation, message, hint));
    };
    let Some(line) = location.line else { return Ok(()) };
    let line_count = repo.read_lines(location.commit, path)?.len();
    if line.get() as usize > line_count {
        let line_count = text::format_count(line_count, "line");
        let message = format!("{path} has {line_count} in commit {commit}, so it has no line {line}");
        let mut hint = Hint::from("Omit --line to comment on the whole file.");
        if entry.kind != FileKind::Submodule {
            let show = format!("git show {}", shell::quote(format!("{commit}:{path}")));
            hint = Hint::new("Lines are those of this version", show).with_hint(hint);
        }
        return Err(Error::new(ErrorCode::UnknownLocation, message, hint));
    }
    Ok(())
}

/// Resolves a comment. A resolved one takes further replies.
pub fn resolve_comment(project: &Project, request: &CommentResolveRequest) -> Result<CommentResult> {
    if let Some(reply) = &request.reply {
        require_text(reply, "a reply")?;
    }
    let selector = narrow_selector(project, &request.selector, |board| find_comment(board, &request.id).is_ok())?;
    let mut session = open_session(project, &selector, FetchPolicy::FetchFirst)?;
    let (package_id, event_id) = session.write_events(|board, caller, batch| {
        board.require_active()?;
        let (package, comment) = find_comment(board, &request.id)?;
        caller.require_valid_token(package)?;
        if comment.is_open() || request.reply.is_some() {
            let payload = Payload::Resolve(vec![comment.event_id.clone()]);
            batch.add_message(board, Some(package), payload, request.reply.as_deref().unwrap_or_default());
        }
        Ok((package.id(), comment.event_id.clone()))
    })?;
    build_comment_result(&mut session, package_id, &event_id)
}

fn iter_comments<'b>(package: PackageView<'b>) -> impl Iterator<Item = (PackageView<'b>, &'b Comment)> {
    package.state.discussion.comments.iter().map(move |comment| (package, comment))
}

/// Finds the comment whose short id or event id is `id`.
fn find_comment<'b>(board: &'b Board<'_>, id: &str) -> Result<(PackageView<'b>, &'b Comment)> {
    let id = id.trim();
    let has_id = |comment: &Comment| {
        [&comment.to_short_id(), comment.event_id.as_str()].iter().any(|own| own.eq_ignore_ascii_case(id))
    };
    board.packages().flat_map(iter_comments).find(|(_, comment)| has_id(comment)).ok_or_else(|| {
        let hint = Hint::new("List the comments", board.mission.command("comment list"));
        Error::new(ErrorCode::UnknownComment, format!("{} has no comment {id:?}", board.mission.slug), hint)
    })
}

/// Lists the comments of the named or bound package, or else of the whole mission.
pub fn list_comments(project: &Project, request: &PackageRequest) -> Result<CommentResult> {
    let session = open_session(project, &request.selector, FetchPolicy::Cached)?;
    let board = session.board();
    let package = match &request.package {
        Some(name) => Some(board.resolve_package(name)?),
        None => session.caller().find_bound_package(board),
    };
    let packages = board.packages().filter(|other| package.is_none_or(|package| package.index == other.index));
    Ok(CommentResult {
        comments: packages
            .flat_map(iter_comments)
            .map(|(package, comment)| CommentReport::new(package, comment))
            .collect(),
        next: package
            .map_or_else(|| board.mission.command("next"), |package| select_next_command(package, session.caller())),
        warnings: Vec::new(),
    })
}

fn build_comment_result(session: &mut Session<'_>, package_id: PackageId, event_id: &EventId) -> Result<CommentResult> {
    let warnings = session.take_warnings();
    let package = session.board().get_package(package_id)?;
    let (_, comment) = find_comment(package.board, event_id.as_str())?;
    Ok(CommentResult {
        comments: vec![CommentReport::new(package, comment)],
        next: select_next_command(package, session.caller()),
        warnings,
    })
}

fn select_next_command(package: PackageView<'_>, caller: &Caller) -> KittyCommand {
    match package.state.discussion.open_comments().next() {
        Some(_) if package.lane().is_review() => {
            let commit = package.state.submitted_commit().map(Oid::to_short_hex);
            package
                .command("reject")
                .option_if("commit", commit)
                .option_if("agent", caller.is_explicit.then_some(&caller.actor))
        }
        Some(comment) if package.lane().is_work() && !package.state.needs_rework => {
            package.build_resolve_command(comment)
        }
        _ => package.get_next_action(),
    }
}
