//! Truncating, padding and wrapping text by its display width in terminal columns.

use std::borrow::Cow;

use anstyle::Style;
use terminal_size::{Height, Width};
use textwrap::{WordSeparator, WordSplitter};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::output::StyledText;
use crate::util::text;

const DEFAULT_WIDTH: usize = 80;
const MIN_WIDTH: usize = 40;
/// Longer rows are hard to read.
const MAX_WIDTH: usize = 120;

/// The limits on the size of a board or an overview.
#[derive(Debug, Clone, Copy)]
pub struct LayoutLimits {
    /// The number of columns, at least 40.
    pub width: usize,
    /// The maximum number of entries in one list.
    pub max_entries: usize,
    /// Whether to save rows by printing a lane's name beside its packages instead of above them.
    pub is_dense: bool,
}

impl LayoutLimits {
    /// The output width, with no limit on rows.
    pub fn unlimited() -> Self {
        Self { width: get_output_width(), max_entries: usize::MAX, is_dense: false }
    }
}

/// Returns the columns and rows of standard output; `None` if it is not a terminal.
pub fn get_terminal_size() -> Option<(usize, usize)> {
    let (Width(columns), Height(rows)) = terminal_size::terminal_size_of(std::io::stdout())?;
    Some((columns.into(), rows.into()))
}

/// Returns the number of columns to use: `COLUMNS`, the terminal's width or 80, clamped to `40..=120`.
pub fn get_output_width() -> usize {
    let requested_width = std::env::var("COLUMNS").ok().and_then(|value| value.parse().ok()).filter(|width| *width > 0);
    requested_width.or_else(|| Some(get_terminal_size()?.0)).unwrap_or(DEFAULT_WIDTH).clamp(MIN_WIDTH, MAX_WIDTH)
}

fn measure_width(line: &str) -> usize {
    if line.is_ascii() { line.len() } else { line.width() }
}

/// Returns the longest prefix of whole graphemes that fits in `max_width` columns.
fn take_prefix(line: &str, max_width: usize) -> &str {
    if line.is_ascii() {
        return &line[..max_width.min(line.len())];
    }
    let mut width = 0;
    for (offset, grapheme) in line.grapheme_indices(true) {
        width += grapheme.width();
        if width > max_width {
            return &line[..offset];
        }
    }
    line
}

/// Converts `content` to one line of at most `max_width` columns, which ends in `…` if it was truncated.
pub fn truncate_to_width(content: &str, max_width: usize) -> Cow<'_, str> {
    let is_printable_ascii = content.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let line = if is_printable_ascii { content.into() } else { Cow::from(text::to_single_line(content)) };
    if measure_width(&line) <= max_width {
        line
    } else if max_width == 0 {
        "".into()
    } else {
        format!("{}…", take_prefix(&line, max_width - 1).trim_end()).into()
    }
}

/// Truncates or pads `content` to exactly `width` columns.
pub fn pad_to_width(content: &str, width: usize) -> String {
    let line = truncate_to_width(content, width);
    [&*line, &" ".repeat(width.saturating_sub(measure_width(&line)))].concat()
}

impl StyledText {
    /// The number of rows that the text occupies in a terminal with `columns` columns.
    pub fn rows(&self, columns: usize) -> usize {
        self.to_plain_text().lines().map(|line| line.width().div_ceil(columns.max(1)).max(1)).sum()
    }

    /// Appends `content` at column `indent`, wrapped at `width` with that hanging indent, and ends the line.
    ///
    /// Lines break only at spaces, so that a long path can still be copied.
    pub fn wrapped(&mut self, style: Style, content: &str, indent: usize, width: usize) -> &mut Self {
        let options = textwrap::Options::new(width.saturating_sub(indent).max(8))
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        for (index, line) in textwrap::wrap(&text::to_single_line(content), options).iter().enumerate() {
            if index > 0 {
                self.plain(" ".repeat(indent));
            }
            self.styled(style, line).line("");
        }
        self
    }
}
