//! The requirement that a package's checkout has no work that its branch lacks.

use super::{PathAccess, PathPolicy};
use crate::{
    git::Checkout,
    store::PackageView,
    util::{Error, ErrorCode, Hint, Result, shell, text},
    worktree::is_in_place_checkout,
};

/// Fails if `checkout` is in a merge, is not on the branch of `package`, or has uncommitted files.
///
/// In the user's own checkout, only the files that the package may modify count.
pub fn require_clean_checkout(package: PackageView<'_>, checkout: &Checkout) -> Result<()> {
    let branch = package.get_branch()?;
    let git = shell::format_git_in(&checkout.root);
    let build_error = |cause: String, hint: Hint| {
        Error::new(ErrorCode::DirtyWorktree, format!("{} {cause}", checkout.root.display()), hint)
    };
    if !checkout.read_merge_heads()?.is_empty() {
        let hint =
            Hint::new("Resolve its conflicts, then conclude it", format!("{git} add -u && {git} commit --no-edit"));
        return Err(build_error("has an unfinished merge".into(), hint));
    }
    let (current_branch, mut dirty_paths) = checkout.read_status(&[])?;
    if current_branch.as_ref() != Some(&branch) {
        let hint = Hint::new(
            "Finish any rebase there. If HEAD has the package's work, move the branch to it",
            format!("{git} switch -C {}", shell::quote(&branch)),
        );
        return Err(build_error(format!("is not on {branch}"), hint));
    }
    let policy = PathPolicy::new(package);
    let writable_paths = policy.filter_paths(&dirty_paths, &[PathAccess::Owned, PathAccess::Shared])?;
    if is_in_place_checkout(package.project(), checkout)? {
        dirty_paths = writable_paths.clone();
    }
    if dirty_paths.is_empty() {
        return Ok(());
    }
    let mut hint = Hint::default();
    let committable_paths = if package.definition.is_ownership_guessed { &dirty_paths } else { &writable_paths };
    if !committable_paths.is_empty() {
        let commit = format!("commit -m {}", shell::quote(&package.definition.title));
        hint = hint.with_action(
            "Commit the files that belong to the package",
            format_command_on_paths(&git, &commit, committable_paths),
        );
    }
    // A lock file that a test run created is shared, and may still be unwanted.
    let unowned_paths =
        policy.filter_paths(&dirty_paths, &[PathAccess::Shared, PathAccess::Foreign, PathAccess::Protected])?;
    if !unowned_paths.is_empty() {
        let restore = format_command_on_paths(&git, "restore --staged --worktree", &unowned_paths);
        hint = hint.with_action("To discard the changes to files that it does not own", restore);
    }
    Err(build_error(format!("has uncommitted files: {}", text::format_truncated_list(&dirty_paths)), hint))
}

/// Formats a command line that stages `paths` and runs `subcommand` on them.
///
/// Unlike `git add`, `update-index` accepts a path whose deletion is already staged.
fn format_command_on_paths(git: &str, subcommand: &str, paths: &[String]) -> String {
    let pathspecs = paths
        .iter()
        .map(|path| if path.contains(['*', '?', '[', ':', '\\']) { format!(":(literal){path}") } else { path.clone() });
    format!(
        "{git} update-index --add --remove -- {} && {git} {subcommand} -- {}",
        shell::quote_all(paths),
        shell::quote_all(pathspecs)
    )
}
