//! Parsing patterns, and matching paths against them.

use std::{fmt, str::FromStr};

use super::{
    expansion::expand_alternatives,
    wildcard::{Token, matches_sequence},
};
use crate::util::{Error, ErrorCode, Result};

const MAX_PATTERN_BYTES: usize = 1_024;
/// The maximum total number of alternatives in the patterns of a mission.
const MAX_TOTAL_ALTERNATIVES: usize = 250_000;

/// The pattern for one path component. `None` matches any one character.
pub(super) type ComponentPattern = Vec<Token<Option<char>>>;

/// One alternative of a pattern, after brace expansion.
#[derive(Debug, Clone)]
pub(super) struct Glob {
    pub text: String,
    /// Ends in a star if the glob also matches the paths under it.
    pub components: Vec<Token<ComponentPattern>>,
    /// Whether the last component has no wildcard, so that it may name a file or a directory.
    pub ends_with_literal: bool,
}

impl Glob {
    fn new(text: String) -> Self {
        let mut components: Vec<_> =
            text.split('/').filter(|component| !component.is_empty()).map(parse_component).collect();
        let last_component = text.rsplit('/').next().unwrap_or_default();
        let ends_with_literal = !last_component.is_empty() && !last_component.contains(['*', '?']);
        if ends_with_literal {
            components.push(Token::Star);
        } else if matches!(last_component, "" | "**") {
            components.extend([Token::Star, parse_component("*")]);
        }
        Self { text, components, ends_with_literal }
    }

    /// The text before the first wildcard, which every matching path starts with.
    pub fn prefix(&self) -> &str {
        self.text.split(['*', '?']).next().unwrap_or_default()
    }

    fn matches(&self, path: &str) -> bool {
        let matches_char = |expected: &Option<char>, actual| expected.is_none_or(|expected| expected == actual);
        let matches_component =
            |pattern: &ComponentPattern, component: &str| matches_sequence(pattern, component.chars(), matches_char);
        path.starts_with(self.prefix()) && matches_sequence(&self.components, path.split('/'), matches_component)
    }
}

fn parse_component(component: &str) -> Token<ComponentPattern> {
    let parse_char = |c| match c {
        '*' => Token::Star,
        '?' => Token::Single(None),
        _ => Token::Single(Some(c)),
    };
    if component == "**" { Token::Star } else { Token::Single(component.chars().map(parse_char).collect()) }
}

/// A validated pattern, relative to the repository root.
#[derive(Debug, Clone)]
pub struct Pattern {
    text: String,
    pub(super) globs: Vec<Glob>,
}

impl Pattern {
    /// Whether it matches `path`, which is relative to the root and has `/` separators.
    pub fn matches(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(path))
    }

    /// The normalized text: with `/` separators, and without a leading `./`.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The whole text if it has no wildcard; otherwise its leading literal directories, with a trailing `/`.
    pub fn literal_prefix(&self) -> &str {
        match self.text.find(['*', '?', '{']) {
            Some(wildcard_index) => &self.text[..self.text[..wildcard_index].rfind('/').map_or(0, |slash| slash + 1)],
            None => &self.text,
        }
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        const RELATIVE_PATH_HINT: &str = "Use a path relative to the repository root, such as src/login/**";
        let build_error = |cause: &str, hint: &str| {
            let excerpt: String = input.chars().take(80).collect();
            Error::new(ErrorCode::InvalidPattern, format!("the pattern {excerpt:?} {cause}"), hint)
        };
        if input.len() > MAX_PATTERN_BYTES {
            return Err(build_error("is longer than 1,024 bytes", "Split it into several patterns."));
        }
        if input.trim().is_empty() || input.trim().contains(char::is_control) {
            return Err(build_error("is empty or has a control character", RELATIVE_PATH_HINT));
        }
        if input.starts_with('!') {
            let hint = "List the paths that the package owns.";
            return Err(build_error("starts with `!`, but patterns cannot exclude paths", hint));
        }
        let text = input.trim().replace('\\', "/");
        let alternatives =
            expand_alternatives(&text).map_err(|cause| build_error(cause, "Write it as several simpler patterns."))?;
        for alternative in &alternatives {
            check_repository_relative(alternative).map_err(|cause| build_error(cause, RELATIVE_PATH_HINT))?;
        }
        let globs = alternatives.iter().map(|alternative| Glob::new(normalize_pattern(alternative))).collect();
        Ok(Self { text: normalize_pattern(&text), globs })
    }
}

fn check_repository_relative(glob: &str) -> Result<(), &'static str> {
    if glob.starts_with('/') || glob.starts_with("~/") || glob.get(1..3) == Some(":/") {
        Err("is an absolute path")
    } else if glob.split('/').any(|component| component == "..") {
        Err("contains `..`, which can refer to a path outside the repository")
    } else if glob.split('/').any(|component| component.eq_ignore_ascii_case(".git")) {
        Err("contains a .git component")
    } else {
        Ok(())
    }
}

/// Removes `./` and repeated slashes. The root directory becomes `**`.
fn normalize_pattern(text: &str) -> String {
    let components: Vec<_> = text.split('/').filter(|component| !matches!(*component, "" | ".")).collect();
    if components.is_empty() {
        return "**".into();
    }
    components.join("/") + if text.ends_with('/') { "/" } else { "" }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The union of several patterns.
#[derive(Debug, Clone, Default)]
pub struct PatternSet(pub Vec<Pattern>);

impl PatternSet {
    /// Parses `texts`, and skips invalid patterns and those over the size limit. `finalize` reports both.
    pub fn parse_lenient<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        parse_with_running_total(texts)
            .take_while(|(_, total)| *total <= MAX_TOTAL_ALTERNATIVES)
            .map(|(pattern, _)| pattern)
            .collect()
    }

    /// Fails if `texts` expands to too many alternatives. It keeps only one pattern in memory at a time.
    pub fn check_size_limit<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<()> {
        if parse_with_running_total(texts).any(|(_, total)| total > MAX_TOTAL_ALTERNATIVES) {
            let message = "the owned_files of this mission expand to more than the limit of 250,000 alternatives";
            return Err(Error::new(ErrorCode::LimitExceeded, message, "Use patterns that match whole directories."));
        }
        Ok(())
    }

    /// Whether any pattern matches `path`.
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path))
    }
}

/// Parses the valid patterns of `texts`, each with the running total of alternatives.
fn parse_with_running_total<'a>(texts: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = (Pattern, usize)> {
    texts.into_iter().flat_map(|text| text.parse::<Pattern>()).scan(0, |total, pattern| {
        *total += pattern.globs.len();
        Some((pattern, *total))
    })
}

impl FromIterator<Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Self(patterns.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_documented() {
        for (pattern, matching_path, other_path) in [
            ("src/*.rs", "src/a.rs", "src/a/b.rs"),
            ("src/*", "src/a", "src/a/b"),
            ("src/**", "src/a/b.rs", "src"),
            ("src/**.rs", "src/a/b.rs", "src/a/b.md"),
            ("src", "src/a/b", "src2/a"),
            ("src/*/", "src/a/b/c", "src/a"),
            (".\\src\\a.rs", "src/a.rs", "a.rs"),
            ("{a,b/{c,d}}/x", "b/d/x", "b/x"),
            ("app/[id]/(x)/page.tsx", "app/[id]/(x)/page.tsx", "app/i/(x)/page.tsx"),
            ("**/é?.md", "éé.md", "é.md"),
        ] {
            let parsed: Pattern = pattern.parse().unwrap();
            assert!(parsed.matches(matching_path) && !parsed.matches(other_path), "{pattern}");
        }
    }

    #[test]
    fn unsafe_malformed_and_oversized_patterns_are_rejected() {
        for input in ["../x", "a/{b,..}/c", "{/etc,a}", "C:\\x", "a/.GIT/hooks", "", "a{b", &"{a,b}".repeat(9)] {
            assert!(input.parse::<Pattern>().is_err(), "{input}");
        }
    }
}
