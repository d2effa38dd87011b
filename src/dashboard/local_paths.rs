//! Keeping the clone's location out of an exported page.

use std::cmp::Reverse;

use super::responses::to_json_string;
use crate::project::Project;

/// The directories of a clone as they appear in JSON text, each with its replacement; the longest first.
pub struct LocalPaths(Vec<(String, &'static str)>);

impl LocalPaths {
    /// Collects the git directory, the main and current checkouts, and the home directory.
    pub fn new(project: &Project) -> Self {
        let repo = &project.repo;
        let directories = [
            (Some(repo.common_dir().to_owned()), ".git"),
            (repo.find_main_root(), "."),
            (repo.root().filter(|root| !root.starts_with(project.main_worktree_root())).map(Into::into), "."),
            (std::env::home_dir().filter(|home| home.parent().is_some()), "~"),
        ];
        let mut replacements = Vec::new();
        for (directory, replacement) in directories {
            if let Some(directory) = directory {
                let json = to_json_string(directory.display().to_string());
                replacements.push((json[1..json.len() - 1].to_owned(), replacement));
            }
        }
        replacements.sort_by_key(|(directory, _)| Reverse(directory.len()));
        Self(replacements)
    }

    /// Makes the paths in `json` relative.
    pub fn redact_paths(&self, json: String) -> String {
        self.0.iter().fold(json, |json, (directory, replacement)| replace_directory(&json, directory, replacement))
    }
}

/// Replaces `directory` where it starts a path, so that a clone at `/app` leaves `src/app` and `/apple` intact.
fn replace_directory(json: &str, directory: &str, replacement: &str) -> String {
    let is_name_character = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let mut output = String::new();
    let mut copied_length = 0;
    for (index, _) in json.match_indices(directory) {
        let end = index + directory.len();
        let starts_path = !json[..index].ends_with(is_name_character) || json[..index].ends_with("\\n");
        if starts_path && !json[end..].starts_with(is_name_character) {
            output.extend([&json[copied_length..index], replacement]);
            copied_length = end;
        }
    }
    output + &json[copied_length..]
}
