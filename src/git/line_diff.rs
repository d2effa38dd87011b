//! Comparing the lines of two texts, with git's default algorithm and heuristics.

use std::ops::Range;

use gix::diff::blob::{Algorithm, InternedInput, diff_with_slider_heuristics};

/// A run of changed lines, without context. The ranges are line indexes from 0.
pub struct LineHunk {
    /// The removed lines.
    pub old: Range<usize>,
    /// The added lines.
    pub new: Range<usize>,
}

/// Lists the hunks that change `old` into `new`. A line includes its terminator.
pub fn diff_lines(old: &[u8], new: &[u8]) -> Vec<LineHunk> {
    let convert_range = |range: Range<u32>| range.start as usize..range.end as usize;
    let diff = diff_with_slider_heuristics(Algorithm::Myers, &InternedInput::new(old, new));
    diff.hunks().map(|hunk| LineHunk { old: convert_range(hunk.before), new: convert_range(hunk.after) }).collect()
}
