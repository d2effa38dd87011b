//! The messages of the commits that land a package.

use crate::{
    git::{Commit, Oid},
    project::{CommitMessage, is_trailer},
    store::PackageView,
    util::text,
};

/// The start of the trailer that every commit of a landing has.
pub(super) const MISSION_TRAILER: &str = "Kitty-Mission: ";
/// The start of the trailer that names the package of a commit.
pub(super) const PACKAGE_TRAILER: &str = "Kitty-Package: ";
/// The Conventional Commits types, the most significant first.
const CHANGE_TYPES: [&str; 11] =
    ["feat", "fix", "perf", "refactor", "revert", "docs", "test", "build", "ci", "style", "chore"];

/// Lists the trailers that name the package, its implementers and its reviewer.
pub(super) fn list_package_trailers(package: PackageView<'_>) -> Vec<String> {
    let state = package.state;
    let mut trailers =
        vec![format!("{MISSION_TRAILER}{}", package.mission().slug), format!("{PACKAGE_TRAILER}{}", package.code())];
    trailers.extend(state.authors.iter().map(|author| format!("Kitty-Implementer: {author}")));
    trailers.extend(state.approval.iter().map(|approval| format!("Kitty-Reviewer: {}", approval.actor)));
    trailers.iter().map(|trailer| text::to_single_line(trailer)).collect()
}

/// The message of the merge commit of `package`.
pub(super) fn build_merge_message(package: PackageView<'_>) -> CommitMessage {
    let summary = format!("merge {}, {}", package.code(), package.definition.title);
    CommitMessage { trailers: list_package_trailers(package), ..CommitMessage::new(&package.mission().slug, summary) }
}

/// The message of one commit that replaces `commits`. It keeps their subjects, issue references, trailers and authors.
///
/// The subjects of `rejected_commits` are omitted, because they may describe a change that does not land.
pub(super) fn build_squash_message(
    package: PackageView<'_>,
    commits: &[Commit],
    rejected_commits: &[Oid],
) -> CommitMessage {
    let summary = format!("land {}, {}", package.code(), package.definition.title);
    let mut message = CommitMessage::new(&package.mission().slug, summary);
    let mut subjects = Vec::new();
    let mut references = Vec::new();
    for commit in commits {
        let original_text = String::from_utf8_lossy(&commit.message);
        let mut paragraphs: Vec<_> = original_text.trim().split("\n\n").collect();
        let subject = text::to_single_line(paragraphs.remove(0).lines().next().unwrap_or_default());
        if !rejected_commits.contains(&commit.id) {
            message.body += &format!("* {subject}\n");
        }
        subjects.push(subject);
        let trailer_block = paragraphs.pop_if(|paragraph| paragraph.lines().all(is_trailer));
        // Our own trailers would describe another landing.
        let trailers = trailer_block.unwrap_or_default().lines().filter(|line| !line.starts_with("Kitty-"));
        message.trailers.extend(trailers.map(text::to_single_line));
        for line in paragraphs.iter().flat_map(|paragraph| paragraph.lines()).map(text::to_single_line) {
            if (has_issue_reference(&line) || line.starts_with("BREAKING CHANGE: ")) && !references.contains(&line) {
                references.push(line);
            }
        }
        if commit.author.identity() != commits[0].author.identity() {
            message.trailers.push(format!("Co-authored-by: {}", commit.author.identity()));
        }
    }
    if !references.is_empty() {
        message.body = format!("{}\n{}", message.body, references.join("\n")).trim_start().into();
    }
    if let Some(change_type) = select_change_type(&subjects) {
        message.change_type = change_type.into();
    }
    message.trailers.extend(list_package_trailers(package));
    message
}

fn select_change_type(subjects: &[String]) -> Option<&'static str> {
    CHANGE_TYPES.into_iter().find(|change_type| {
        subjects
            .iter()
            .any(|subject| subject.strip_prefix(change_type).is_some_and(|rest| rest.starts_with([':', '(', '!'])))
    })
}

/// Whether `line` has a word such as `#12`, `owner/repo#12`, `SHOP-12`, or the URL of an issue.
fn has_issue_reference(line: &str) -> bool {
    line.split_whitespace().any(|word| {
        let word = word.trim_matches(['(', ')', '[', ']', ',', '.', ':']);
        let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_project_key = |key: &str| key.len() > 1 && key.chars().all(|c| c.is_ascii_uppercase());
        prefix != word
            && (prefix.ends_with('#')
                || prefix.ends_with("/issues/")
                || prefix.strip_suffix('-').is_some_and(is_project_key))
    })
}
