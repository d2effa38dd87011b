//! The check that a verdict is about the commit that its reviewer was shown.

use crate::{
    context::{Caller, Context, ContextPurpose},
    git::{Oid, OidPrefix},
    store::PackageView,
    util::{Error, ErrorCode, Hint, Result},
};

/// Fails unless the caller's verdict on `package` is about the submitted commit.
///
/// `stated_commit` is the value of `--commit`. `initial_commit` was submitted when the command started: a caller
/// who was shown no commit cannot have seen one that was submitted while the command waited for the lock.
pub fn require_current_review(
    package: PackageView<'_>,
    caller: &Caller,
    stated_commit: Option<&OidPrefix>,
    initial_commit: Option<Oid>,
) -> Result<()> {
    let Some(submitted_commit) = package.state.submitted_commit() else { return Ok(()) };
    let reviewed_commit = match stated_commit {
        Some(commit) if commit.matches(submitted_commit) => return Ok(()),
        Some(commit) => commit.to_string(),
        None => match find_reviewed_commit(package, caller, submitted_commit)?.or(initial_commit) {
            Some(commit) if commit != submitted_commit => commit.to_short_hex(),
            _ => return Ok(()),
        },
    };
    let message = format!(
        "you last reviewed {reviewed_commit} of {}, but {} is submitted now",
        package.code(),
        submitted_commit.to_short_hex()
    );
    let hint = Hint::new("Review that commit", package.command("review").option("agent", &caller.actor));
    Err(Error::new(ErrorCode::StaleReview, message, hint))
}

/// Finds the commit that `review` showed to the caller's token, or else the one that its actor was last shown.
fn find_reviewed_commit(package: PackageView<'_>, caller: &Caller, submitted_commit: Oid) -> Result<Option<Oid>> {
    if let Some(Context { purpose: ContextPurpose::Review(commit), .. }) = caller.get_context_for(package) {
        return Ok(Some(*commit));
    }
    let review = package.state.reviews.iter().rfind(|(reviewer, _)| reviewer.matches(&caller.actor));
    let review_commit = review.map(|(_, commit)| *commit);
    if review_commit == Some(submitted_commit) {
        return Ok(review_commit);
    }
    Ok(package.find_shown_commit(&caller.actor)?.or(review_commit))
}
