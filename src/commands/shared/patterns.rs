//! The patterns that a user types on the command line.

use crate::{
    ownership::Pattern,
    project::Project,
    util::{Error, ErrorCode, Result, shell},
};

/// Fails if one of `pattern_texts` matches a file from the working directory, but none from the repository root.
pub fn require_root_relative_patterns(project: &Project, pattern_texts: &[String]) -> Result<()> {
    let Some(cwd_prefix) = project.find_cwd_prefix() else { return Ok(()) };
    let checkout = project.repo.require_checkout()?;
    let tracked_paths = checkout.list_tracked_paths()?;
    for text in pattern_texts {
        let pattern: Pattern = text.parse()?;
        let matches_from = |prefix: &str| {
            let mut relative_paths = tracked_paths.iter().filter_map(|path| path.strip_prefix(prefix));
            checkout.root.join(prefix).join(pattern.as_str()).exists()
                || relative_paths.any(|path| pattern.matches(path))
        };
        if !matches_from("") && matches_from(&cwd_prefix) {
            let message = format!(
                "the pattern {pattern} matches only from {cwd_prefix}, but patterns are relative to the repository root"
            );
            let hint = format!(
                "Write it as {}. For a new path at the root, run the command there.",
                shell::quote(format!("{cwd_prefix}{pattern}"))
            );
            return Err(Error::new(ErrorCode::InvalidPattern, message, hint));
        }
    }
    Ok(())
}
