//! Infers the ownership keys of a package that declares none.

use std::collections::BTreeSet;

use super::frontmatter_editor::FrontmatterEditor;
use crate::{
    mission::{ExecutionMode, Package},
    ownership::{self, Pattern},
    project::{KITTIFY_DIR, SPECS_DIR},
};

/// Sets the missing ownership keys. `changed_paths` are the files that the package's branch has changed.
pub fn fill_ownership_keys(editor: &mut FrontmatterEditor, changed_paths: &[String]) {
    let mut owned_files = editor.original.owned_files.clone();
    if owned_files.is_empty() {
        owned_files = changed_paths.iter().filter(|path| path.parse::<Pattern>().is_ok()).cloned().collect();
        if owned_files.is_empty() {
            owned_files = extract_paths(&editor.body);
        }
        editor.set("owned_files", owned_files.clone());
        editor.set("owned_files_guess", Package::compute_guess_digest(&owned_files));
    }
    if editor.original.execution_mode.is_none() {
        editor.set("execution_mode", serde_json::json!(ExecutionMode::infer(&owned_files)));
    }
    if editor.original.authoritative_surface.is_none()
        && let Some(surface) = infer_authoritative_surface(&owned_files)
    {
        editor.set("authoritative_surface", surface);
    }
}

/// Returns the paths that `body` mentions. Mission documents are included only if there is no other path.
fn extract_paths(body: &str) -> Vec<String> {
    let tokens = body.split(|c: char| c.is_whitespace() || "`\"'(),;|".contains(c)).map(strip_markup);
    let paths: BTreeSet<_> = tokens.filter(|token| is_relative_path(token)).collect();
    let (document_paths, code_paths): (Vec<_>, Vec<_>) =
        paths.into_iter().map(String::from).partition(|path| path.starts_with(SPECS_DIR));
    if code_paths.is_empty() { document_paths } else { code_paths }
}

/// Removes a line number, emphasis, a leading `./` and a final period.
fn strip_markup(token: &str) -> &str {
    let token = token.split(':').next().unwrap_or(token).trim_start_matches("**").trim_start_matches("./");
    if token.ends_with("/**") { token } else { token.trim_end_matches(['.', '*']) }
}

fn is_relative_path(token: &str) -> bool {
    let Some((first_component, _)) = token.split_once('/') else { return false };
    let is_host_name = first_component.trim_start_matches('.').contains(['.', '@', '[']);
    token.chars().all(|c| c.is_alphanumeric() || "/._-*[]@".contains(c))
        && first_component.contains(char::is_alphabetic)
        && !is_host_name
        && first_component != KITTIFY_DIR
        && (ownership::has_file_extension(token) || token.ends_with(['/', '*']))
        && token.parse::<Pattern>().is_ok()
}

/// Returns the deepest directory that contains all `patterns`, or else the literal prefix of the first.
fn infer_authoritative_surface(patterns: &[String]) -> Option<String> {
    let prefix = patterns.first()?.split(['*', '{', '?']).next()?;
    let mut directories = prefix.rmatch_indices('/').map(|(index, _)| &prefix[..=index]);
    let common_directory = directories.find(|directory| patterns.iter().all(|pattern| pattern.starts_with(directory)));
    let surface = common_directory.unwrap_or(prefix);
    (!surface.is_empty()).then(|| surface.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn extract_paths_ignores_prose_and_urls() {
        let body = "Edit `src/a.py:12`, **src/b.rs** and/or `web/**` (see kitty-specs/1/spec.md, \
            https://example.com/x.md, example.com/y.md, /etc/z.conf, ../up.md, 1/2.5).";
        assert_eq!(super::extract_paths(body), ["src/a.py", "src/b.rs", "web/**"]);
    }
}
