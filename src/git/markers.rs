//! Finding the conflict markers that a file has gained, at any `conflict-marker-size`.

use std::collections::BTreeSet;

use gix::bstr::ByteSlice;

use super::{Oid, Repo};
use crate::util::{ErrorCode, Result};

/// Git's default `conflict-marker-size`.
const DEFAULT_MARKER_SIZE: usize = 7;

/// A line that has the form of a conflict marker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Marker {
    character: u8,
    size: usize,
}

fn parse_marker(line: &[u8]) -> Option<Marker> {
    let character = *line.first().filter(|character| b"<|=>".contains(character))?;
    let size = line.iter().take_while(|byte| **byte == character).count();
    let is_marker = if character == b'=' { size == line.len() } else { line.get(size) == Some(&b' ') };
    is_marker.then_some(Marker { character, size })
}

fn list_markers(content: &[u8]) -> Vec<Marker> {
    // Git's test for a binary file, in which it writes no markers.
    if content.iter().take(8000).any(|byte| *byte == 0) {
        return Vec::new();
    }
    content.lines().filter_map(parse_marker).collect()
}

/// Lists the sizes at which `markers` form a whole conflict.
fn list_conflict_sizes(markers: &[Marker]) -> BTreeSet<usize> {
    let mut sizes: BTreeSet<_> = markers.iter().map(|marker| marker.size).collect();
    sizes.retain(|size| {
        let mut remaining = markers.iter().filter(|marker| marker.size == *size);
        b"<=>".iter().all(|character| remaining.any(|marker| marker.character == *character))
    });
    sizes
}

/// Whether `content` has a whole conflict.
pub fn has_conflict_hunks(content: &[u8]) -> bool {
    !list_conflict_sizes(&list_markers(content)).is_empty()
}

/// Returns the lines of `content` from each opening conflict marker to its closing one.
pub(super) fn extract_conflict_hunks(content: &[u8]) -> Vec<u8> {
    let sizes = list_conflict_sizes(&list_markers(content));
    let mut hunks = Vec::new();
    let mut depth = 0_usize;
    for line in content.lines() {
        let character = parse_marker(line).filter(|marker| sizes.contains(&marker.size)).map(|marker| marker.character);
        depth += usize::from(character == Some(b'<'));
        if depth > 0 {
            hunks.extend_from_slice(line);
            hunks.push(b'\n');
        }
        depth = depth.saturating_sub(usize::from(character == Some(b'>')));
    }
    hunks
}

/// The trees that a file was derived from. The markers that they have are content, as in a test fixture.
#[derive(Debug, Clone, Copy)]
pub struct MarkerBaseline {
    /// The base, ours and theirs.
    sides: [Oid; 3],
    /// The tree in which git wrote the markers of a conflict between the sides.
    conflicted_tree: Option<Oid>,
    /// Whether the file had a conflict whose tree is unknown.
    was_conflicted: bool,
}

impl MarkerBaseline {
    /// The baseline of a file that was edited from its version in `tree`.
    pub fn from_tree(tree: Oid, was_conflicted: bool) -> Self {
        Self { sides: [tree; 3], conflicted_tree: None, was_conflicted }
    }

    /// The baseline of a file in `conflicted_tree`, which is the merge of `sides`: the base, ours and theirs.
    pub fn from_merge(sides: [Oid; 3], conflicted_tree: Oid) -> Self {
        Self { sides, conflicted_tree: Some(conflicted_tree), was_conflicted: false }
    }
}

impl Repo {
    /// Returns the `paths` that have more conflict markers in `tree` than `baseline` explains.
    pub fn find_added_markers(&self, tree: Oid, paths: &[String], baseline: MarkerBaseline) -> Result<Vec<String>> {
        let mut marked_paths = Vec::new();
        for path in paths {
            if self.has_added_markers(path, &self.read_mergeable_file(tree, path)?, baseline)? {
                marked_paths.push(path.clone());
            }
        }
        Ok(marked_paths)
    }

    /// Whether `content`, a version of the file at `path`, has more conflict markers than `baseline` explains.
    ///
    /// A line of `=` also underlines a heading, so it counts only at the size of a conflict that the file has or had.
    pub fn has_added_markers(&self, path: &str, content: &[u8], baseline: MarkerBaseline) -> Result<bool> {
        let markers = list_markers(content);
        if markers.is_empty() {
            return Ok(false);
        }
        let read_markers = |tree| self.read_mergeable_file(tree, path).map(|content| list_markers(&content));
        let mut sizes = list_conflict_sizes(&markers);
        if let Some(tree) = baseline.conflicted_tree {
            sizes.extend(list_conflict_sizes(&read_markers(tree)?));
        }
        if baseline.was_conflicted {
            sizes.insert(DEFAULT_MARKER_SIZE);
        }
        let mut suspects: BTreeSet<_> = markers.iter().copied().collect();
        suspects.retain(|Marker { character, size }| {
            sizes.contains(size) || (b"<>".contains(character) && *size == DEFAULT_MARKER_SIZE)
        });
        if suspects.is_empty() {
            return Ok(false);
        }
        let [base, ours, theirs] = baseline.sides;
        let versions = [markers, read_markers(base)?, read_markers(ours)?, read_markers(theirs)?];
        Ok(suspects.into_iter().any(|suspect| {
            let [actual, base, ours, theirs] =
                versions.each_ref().map(|markers| markers.iter().filter(|marker| **marker == suspect).count());
            actual > (ours + theirs).saturating_sub(base).max(ours).max(theirs)
        }))
    }

    /// Reads the regular file at `path` in `tree`. It is empty if there is none, or if it exceeds the size limit.
    pub(super) fn read_mergeable_file(&self, tree: Oid, path: &str) -> Result<Vec<u8>> {
        let Some(entry) = self.find_regular_file(tree, path)? else { return Ok(Vec::new()) };
        match self.read_blob(path, entry.id) {
            Err(error) if error.code() == ErrorCode::LimitExceeded => Ok(Vec::new()),
            result => result,
        }
    }
}
