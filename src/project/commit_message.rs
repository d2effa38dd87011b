//! The messages of the commits that git kitty writes. By default they follow Conventional Commits.

use std::fmt::Display;

use super::Settings;
use crate::{
    git::Repo,
    util::{Error, ErrorCode, Result, text},
};

/// The default of `commits.subject_format`.
pub(super) const DEFAULT_SUBJECT_FORMAT: &str = "{type}({mission}): {summary}";
/// The scope of a commit that belongs to no mission.
pub const PROJECT_SCOPE: &str = "kitty";
/// Commitlint's conventional limit, for the subject and for every other line.
const MAX_LINE_WIDTH: usize = 100;

/// The parts of a commit message.
#[derive(Debug, Clone, Default)]
pub struct CommitMessage {
    /// The Conventional Commits type, such as `chore`.
    pub change_type: String,
    /// The mission's slug, or [`PROJECT_SCOPE`].
    pub scope: String,
    /// What the commit does. It starts with a lowercase verb.
    pub summary: String,
    /// The paragraphs between the subject and the trailers.
    pub body: String,
    /// The trailers, each as `Key: value`.
    pub trailers: Vec<String>,
    /// The user's text, which replaces the subject and the body.
    pub custom_text: Option<String>,
}

impl CommitMessage {
    /// A `chore` that has only a subject.
    pub fn new(scope: impl Display, summary: impl Into<String>) -> Self {
        Self { change_type: "chore".into(), scope: scope.to_string(), summary: summary.into(), ..Self::default() }
    }

    /// Formats the whole message, with a final newline.
    pub fn render(&self, repo: &Repo, settings: &Settings) -> Result<String> {
        let mut message = match self.custom_text.as_deref().map(str::trim) {
            Some("") => return Err(Error::new(ErrorCode::Usage, "--message is empty", "Give a text, or omit it.")),
            Some(custom_text) => custom_text.to_owned(),
            None => self.format_subject(settings),
        };
        if self.custom_text.is_none() && !self.body.is_empty() {
            message += "\n\n";
            message += &textwrap::fill(self.body.trim_end(), MAX_LINE_WIDTH);
        }
        Ok(String::from_utf8_lossy_owned(append_trailers(message.as_bytes(), &self.trailers, repo, settings)?))
    }

    /// Formats the subject. The summary is shortened if the subject would exceed [`MAX_LINE_WIDTH`].
    pub fn format_subject(&self, settings: &Settings) -> String {
        let template = settings.subject_format.as_deref().unwrap_or(DEFAULT_SUBJECT_FORMAT);
        let template = template.replace("{type}", &self.change_type).replace("{mission}", &self.scope);
        let max_width = MAX_LINE_WIDTH.saturating_sub(template.replace("{summary}", "").chars().count());
        let summary = text::to_single_line(&self.summary);
        let lines = textwrap::wrap(&summary, max_width.max(20));
        template.replace("{summary}", lines[0].trim_end_matches(['.', ',', ' ']))
    }
}

/// Whether `line` has the form `Key: value`.
pub fn is_trailer(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(key, _)| key == "BREAKING CHANGE" || !key.contains(' '))
}

/// Adds those of `trailers` that `message` lacks, and the committer's sign-off if `commits.signoff` is set.
///
/// Git reads trailers from the last paragraph only, so they join any that `message` has.
pub fn append_trailers(message: &[u8], trailers: &[String], repo: &Repo, settings: &Settings) -> Result<Vec<u8>> {
    let mut message = message.trim_ascii_end().to_vec();
    let original_text = String::from_utf8_lossy(&message).into_owned();
    let last_paragraph = original_text.rsplit_once("\n\n").map(|(_, paragraph)| paragraph);
    let trailer_block = last_paragraph.filter(|paragraph| paragraph.lines().all(is_trailer));
    let mut lines: Vec<_> = trailer_block.unwrap_or_default().lines().map(String::from).collect();
    let signoff = settings.signoff.then(|| repo.get_committer_identity()).transpose()?;
    for trailer in trailers.iter().cloned().chain(signoff.map(|identity| format!("Signed-off-by: {identity}"))) {
        if !lines.contains(&trailer) {
            message.extend_from_slice(if lines.is_empty() { b"\n\n" } else { b"\n" });
            message.extend_from_slice(trailer.as_bytes());
            lines.push(trailer);
        }
    }
    message.push(b'\n');
    Ok(message)
}
