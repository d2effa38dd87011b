//! Quoting for the shell commands that hints contain.

use std::{fmt::Display, path::Path};

/// Quotes `argument` as one shell word. Letters of any script stay unquoted, unlike with `shlex`.
pub fn quote(argument: impl Display) -> String {
    let argument = argument.to_string();
    let is_safe = !argument.is_empty() && argument.chars().all(|c| c.is_alphanumeric() || "-_./:@+,=".contains(c));
    if is_safe { argument } else { format!("'{}'", argument.replace('\'', r"'\''")) }
}

/// Quotes each of `arguments`, and joins them with spaces.
pub fn quote_all(arguments: impl IntoIterator<Item = impl Display>) -> String {
    arguments.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Quotes `path`, which is relative to the repository root, as a pathspec that works in any subdirectory.
pub fn quote_pathspec(path: impl Display) -> String {
    quote(format!(":(top,literal){path}"))
}

/// Applies [`quote_pathspec`] to each of `paths`, and joins them with spaces.
pub fn quote_pathspecs(paths: impl IntoIterator<Item = impl Display>) -> String {
    paths.into_iter().map(quote_pathspec).collect::<Vec<_>>().join(" ")
}

/// Returns `git -C DIRECTORY`.
pub fn format_git_in(directory: &Path) -> String {
    format!("git -C {}", quote(directory.display()))
}

/// Returns `cd DIRECTORY`.
pub fn format_cd(directory: &Path) -> String {
    format!("cd {}", quote(directory.display()))
}
