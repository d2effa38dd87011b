//! Syntax highlighting. The page has the colors; this finds the class of each part of a line.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use serde::Serialize;
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet},
};

use super::file::{FileVersions, split_lines};

/// After this time, the remaining lines of a version stay plain.
const HIGHLIGHT_TIMEOUT: Duration = Duration::from_secs(3);
/// A grammar can take seconds for a longer line.
const MAX_LINE_BYTES: usize = 2000;

/// Scope prefixes with their CSS class. The first match applies.
const SCOPE_CLASSES: [(&str, &str); 18] = [
    ("comment", "comment"),
    ("string", "string"),
    ("markup.raw", "string"),
    ("keyword.operator.word", "keyword"),
    ("keyword.operator", ""),
    ("keyword", "keyword"),
    ("storage", "keyword"),
    ("constant", "constant"),
    ("variable.language", "constant"),
    ("entity.other.attribute-name", "constant"),
    ("support.type", "type"),
    ("support.class", "type"),
    ("entity.name.tag", "tag"),
    ("markup.heading", "tag"),
    ("entity.name.function", "function"),
    ("entity.name", "type"),
    ("support.function", "function"),
    ("variable.function", "function"),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static PARSED_SCOPE_CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    SCOPE_CLASSES.iter().filter_map(|(prefix, class)| Some((Scope::new(prefix).ok()?, *class))).collect()
});

/// The parts of a line: each one's end in UTF-16 code units, and its class.
type LineSpans = Vec<(usize, &'static str)>;

/// The spans of each version, by line index. Lines at the end may have no entry.
#[derive(Default, Serialize)]
pub struct HighlightResponse {
    old: Vec<LineSpans>,
    new: Vec<LineSpans>,
}

pub fn highlight_file(file: &FileVersions) -> HighlightResponse {
    let Some(syntax) = find_syntax(file) else { return HighlightResponse::default() };
    // The page shows only the removed lines of the old version.
    let old_line_count = file.hunks.iter().rfind(|hunk| !hunk.old.is_empty()).map_or(0, |hunk| hunk.old.end);
    HighlightResponse {
        old: highlight_lines(syntax, &file.old, old_line_count),
        new: highlight_lines(syntax, &file.new, usize::MAX),
    }
}

fn find_syntax(file: &FileVersions) -> Option<&'static SyntaxReference> {
    let file_name = file.path.rsplit('/').next()?;
    let first_line = file.new.split(|byte| *byte == b'\n').next().filter(|line| line.len() <= MAX_LINE_BYTES);
    SYNTAXES
        .find_syntax_by_extension(file_name)
        .or_else(|| SYNTAXES.find_syntax_by_extension(file_name.rsplit('.').next()?))
        .or_else(|| SYNTAXES.find_syntax_by_first_line(&String::from_utf8_lossy(first_line?)))
}

fn highlight_lines(syntax: &SyntaxReference, content: &[u8], max_line_count: usize) -> Vec<LineSpans> {
    let deadline = Instant::now() + HIGHLIGHT_TIMEOUT;
    let mut parser = ParseState::new(syntax);
    let mut scopes = ScopeStack::new();
    let lines = split_lines(content).into_iter().take(max_line_count).take_while(|_| Instant::now() < deadline);
    lines.map_while(|line| highlight_line(&mut parser, &mut scopes, &format!("{line}\n"))).collect()
}

/// Returns `None` if the grammar fails, after which the parser's state is unreliable.
fn highlight_line(parser: &mut ParseState, scopes: &mut ScopeStack, line: &str) -> Option<LineSpans> {
    let mut spans = LineSpans::new();
    if line.len() > MAX_LINE_BYTES {
        return Some(spans);
    }
    let operations = parser.parse_line(line, &SYNTAXES).ok()?;
    let mut end = 0;
    for (text, operation) in ScopeRegionIterator::new(&operations, line) {
        scopes.apply(operation).ok()?;
        let text = text.trim_end_matches('\n');
        if text.is_empty() {
            continue;
        }
        end += text.encode_utf16().count();
        let class = find_class(scopes);
        spans.pop_if(|(_, previous_class)| *previous_class == class);
        spans.push((end, class));
    }
    Some(spans)
}

/// Returns the class of the innermost scope that has one.
fn find_class(scopes: &ScopeStack) -> &'static str {
    let find_match = |scope: &Scope| PARSED_SCOPE_CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(find_match).map_or("", |(_, class)| class)
}
