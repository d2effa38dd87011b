//! People in the loop: comments, questions, the inbox, notifications, several missions and the report.

mod comments;
mod inbox;
mod missions;
mod notifications;
mod questions;
mod report;

use serde_json::Value;

/// Text with an escape sequence, Markdown, shell syntax and indentation.
const SPECIAL_TEXT: &str = "  indented $(touch injected) `x` 'q' \"d\" | <b> @ann #1\n# heading\n\u{1b}[31mred";

fn get_brief(output: &Value) -> &str {
    output["brief"].as_str().unwrap()
}
