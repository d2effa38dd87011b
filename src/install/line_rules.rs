//! Edits files that have one rule per line, such as `.gitignore` and `.gitattributes`.

/// Appends the lines of `rules` that `text` lacks. Returns `None` if it lacks only comments.
pub fn append_missing_rules(text: &str, rules: &str) -> Option<String> {
    let missing_lines: Vec<_> = rules.lines().filter(|rule| !text.lines().any(|line| line.trim() == *rule)).collect();
    if missing_lines.iter().all(|line| line.starts_with('#')) {
        return None;
    }
    let line_ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { line_ending };
    Some(format!("{text}{separator}{}{line_ending}", missing_lines.join(line_ending)))
}
