//! The reference pages that are generated from the parser and from the result types.

mod command_page;
mod json_page;
mod man_page;
mod model;

use std::{env, fs, path::Path};

const REGENERATE_COMMAND: &str = "REGENERATE=1 cargo test --test suite reference";

/// Asserts that the file at `relative_path` contains `expected`. With `REGENERATE` set, writes it first.
fn assert_up_to_date(relative_path: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path);
    if env::var_os("REGENERATE").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let actual = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(actual == expected, "{relative_path} is out of date. Regenerate it:\n  {REGENERATE_COMMAND}");
}

/// Formats a Markdown table after a blank line. Returns an empty string if there are no `rows`.
fn format_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let format_row = |row: [String; N]| format!("| {} |\n", row.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let body: String = rows.into_iter().map(format_row).collect();
    if body.is_empty() { body } else { format!("\n| {} |\n|{}\n{body}", header.join(" | "), "---|".repeat(N)) }
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
