//! Finding a path that the patterns of two owners both match. The path need not exist.

use std::collections::HashSet;

use super::{
    Pattern, PatternSet,
    pattern::{ComponentPattern, Glob},
    wildcard::{Token, are_ends_compatible, find_common_sequence},
};
use crate::util::{Error, ErrorCode, Result};

/// The search stops after this many overlaps.
const MAX_OVERLAPS: usize = 200;
/// The work limit of a search. A pair of globs costs 1, or the size of its product automaton if it is intersected.
const MAX_SEARCH_COST: usize = 500_000_000;
const MIN_INTERSECTION_COST: usize = 100;
/// The character that an example path has where both globs have a wildcard.
const PLACEHOLDER_CHAR: char = 'x';

/// Two owners whose patterns match the same path.
#[derive(Debug)]
pub struct Overlap<'a> {
    /// Each owner's index and pattern, with the lower index first.
    pub owners: [(usize, &'a Pattern); 2],
    /// A path that both patterns match.
    pub witness: String,
}

/// The heuristic for a path that does not exist: `login.rs` is a file, but `login` and `.github` may be directories.
pub fn has_file_extension(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'))
}

/// Finds one overlap outside `shared` for each pair of owner indexes that satisfies `should_compare`.
/// That predicate must be cheap, because it runs for each pair of globs with a common prefix.
///
/// A path that satisfies `is_file` has no paths under it, unless the other pattern names it as a directory.
/// Otherwise `src/a.rs` and `**/*.md` would overlap in `src/a.rs/x.md`.
pub fn find_overlaps<'a>(
    owners: &'a [PatternSet],
    shared: &PatternSet,
    should_compare: impl Fn(usize, usize) -> bool,
    is_file: impl Fn(&str) -> bool,
) -> Result<Vec<Overlap<'a>>> {
    let mut globs = Vec::new();
    for (owner, patterns) in owners.iter().enumerate() {
        for pattern in &patterns.0 {
            globs.extend(pattern.globs.iter().map(|glob| {
                let is_file = glob.ends_with_literal && is_file(&glob.text);
                OwnedGlob { owner, pattern, glob, is_file, prefix: glob.prefix() }
            }));
        }
    }
    // Two globs can overlap only if one's prefix starts with the other's, and sorting makes those adjacent.
    globs.sort_by_key(|glob| glob.prefix);
    let mut overlaps = Vec::new();
    let mut reported_pairs = HashSet::new();
    let mut total_cost = 0;
    for (index, a) in globs.iter().enumerate() {
        for b in globs[index + 1..].iter().take_while(|b| b.prefix.starts_with(a.prefix)) {
            let cost = (a.glob.text.len() - a.prefix.len() + 1) * (b.glob.text.len() - a.prefix.len() + 1);
            let [a, b] = if a.owner < b.owner { [a, b] } else { [b, a] };
            let should_intersect = a.owner != b.owner
                && should_compare(a.owner, b.owner)
                && a.may_overlap(b)
                && !reported_pairs.contains(&(a.owner, b.owner));
            total_cost += if should_intersect { cost.max(MIN_INTERSECTION_COST) } else { 1 };
            if total_cost > MAX_SEARCH_COST {
                return Err(Error::new(
                    ErrorCode::LimitExceeded,
                    format!(
                        "the overlap check exceeded its work limit at the patterns {} and {}",
                        a.pattern, b.pattern
                    ),
                    "Use fewer wildcards, and start each pattern with a directory.",
                ));
            }
            if should_intersect && let Some(witness) = a.find_common_path(b).filter(|path| !shared.matches(path)) {
                reported_pairs.insert((a.owner, b.owner));
                overlaps.push(Overlap { owners: [(a.owner, a.pattern), (b.owner, b.pattern)], witness });
                if overlaps.len() == MAX_OVERLAPS {
                    return Ok(overlaps);
                }
            }
        }
    }
    overlaps.sort_by_key(|overlap| overlap.owners.map(|(owner, _)| owner));
    Ok(overlaps)
}

/// A glob, with the pattern and the owner that it belongs to.
struct OwnedGlob<'a> {
    owner: usize,
    pattern: &'a Pattern,
    glob: &'a Glob,
    is_file: bool,
    prefix: &'a str,
}

impl OwnedGlob<'_> {
    fn is_directory_in(&self, other: &Self) -> bool {
        other.prefix.strip_prefix(&self.glob.text).is_some_and(|suffix| suffix.starts_with('/'))
    }

    /// Returns the components to intersect with `other`. For a file, it omits the trailing star.
    fn get_components(&self, other: &Self) -> &[Token<ComponentPattern>] {
        let components = &self.glob.components;
        if self.is_file && !self.is_directory_in(other) { &components[..components.len() - 1] } else { components }
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let are_chars_compatible = |a: &Option<char>, b: &Option<char>| a.zip(*b).is_none_or(|(a, b)| a == b);
        are_ends_compatible(self.get_components(other), other.get_components(self), |a, b| {
            are_ends_compatible(a, b, are_chars_compatible)
        })
    }

    fn find_common_path(&self, other: &Self) -> Option<String> {
        find_common_sequence(self.get_components(other), other.get_components(self), None, find_common_component)
            .map(|components| components.join("/"))
    }
}

fn find_common_component(a: Option<&ComponentPattern>, b: Option<&ComponentPattern>) -> Option<String> {
    let [a, b] = [a, b].map(|pattern| pattern.map_or(&[Token::Star][..], Vec::as_slice));
    find_common_sequence(a, b, Some(PLACEHOLDER_CHAR), find_common_char).map(String::from_iter)
}

fn find_common_char(a: Option<&Option<char>>, b: Option<&Option<char>>) -> Option<char> {
    match (a.copied().flatten(), b.copied().flatten()) {
        (Some(a), Some(b)) if a != b => None,
        (a, b) => a.or(b).or(Some(PLACEHOLDER_CHAR)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn find_witness(a: &str, b: &str, is_file: fn(&str) -> bool) -> Option<String> {
        let owners = [a, b].map(|text| PatternSet(vec![text.parse().unwrap()]));
        find_overlaps(&owners, &crate::ownership::build_shared_patterns(&[]).unwrap(), |_, _| true, is_file)
            .unwrap()
            .pop()
            .map(|overlap| overlap.witness)
    }

    #[test]
    fn overlap_requires_a_common_path_not_a_common_prefix() {
        for (a, b, expected) in [
            ("src/auth", "src/authz", None),
            ("src/*.rs", "src/*.md", None),
            ("src/a.rs", "**/*.md", None),
            ("Cargo.toml", "**", None),
            ("docs", "**/*.md", Some("docs/x.md")),
            ("src/**/test_*", "**/*.py", Some("src/test_x.py")),
            ("conf.d", "conf.d/a.conf", Some("conf.d/a.conf")),
        ] {
            assert_eq!(find_witness(a, b, has_file_extension).as_deref(), expected, "{a} and {b}");
        }
    }

    /// Translates `pattern` for globset, an independent matcher.
    fn build_reference_matcher(pattern: &str) -> globset::GlobSet {
        let mut globs = vec![pattern.to_owned()];
        if !pattern.rsplit('/').next().unwrap().contains(['*', '?']) {
            globs.push(format!("{pattern}/**"));
        }
        let compile_glob = |glob: &String| globset::GlobBuilder::new(glob).literal_separator(true).build().unwrap();
        globset::GlobSet::new(globs.iter().map(compile_glob)).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(400) })]

        #[test]
        fn overlap_matches_exhaustive_search(pair in [generate_pattern(), generate_pattern()]) {
            let names = ["a", "b", "aa", "ab", "ba", "bb"];
            let mut paths: Vec<String> = names.map(String::from).into();
            for index in 0..6 + 36 + 216 {
                paths.extend(names.map(|name| format!("{}/{name}", paths[index])));
            }
            let [a, b] = pair.each_ref().map(|pattern| build_reference_matcher(pattern));
            let pattern: Pattern = pair[0].parse().unwrap();
            for path in &paths {
                prop_assert_eq!(pattern.matches(path), a.is_match(path), "{}", path);
            }
            match find_witness(&pair[0], &pair[1], |_| false) {
                Some(witness) => prop_assert!(a.is_match(&witness) && b.is_match(&witness), "{}", witness),
                None => prop_assert_eq!(paths.iter().find(|path| a.is_match(path) && b.is_match(path)), None),
            }
        }
    }

    fn generate_pattern() -> impl Strategy<Value = String> {
        let name = prop::sample::select(&["a", "b", "ab", "*", "**", "a*", "*b", "?", "?a", "*a*", "{a,bb}"][..]);
        prop::collection::vec(name, 1..4).prop_map(|names| names.join("/"))
    }
}
