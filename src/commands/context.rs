//! `context resolve` and `context show`.

use super::shared::PackageRequest;
use crate::{
    context::{CommandScope, Context, ContextPurpose, Selector},
    project::Project,
    util::{Error, ErrorCode, Hint, KittyCommand, Result},
};

/// Creates a token that identifies a package, and holds no claim.
pub fn resolve_context(project: &Project, request: &PackageRequest) -> Result<Context> {
    // A session would link the write path and the merge engine into `git-kitty-context`.
    let scope = CommandScope::resolve(project, &request.selector)?;
    let package =
        scope.select_package(request.package.as_deref(), "is unfinished", |package| !package.lane().is_finished())?;
    let context = Context::new(package, &scope.caller.actor, ContextPurpose::Name)?;
    context.store(project)?;
    Ok(context)
}

/// Returns the context of the selector's token, or else of the current checkout.
pub fn show_context(project: &Project, selector: &Selector) -> Result<Context> {
    selector.find_context(project)?.ok_or_else(|| {
        let hint = Hint::new("Name a token with --context, or see the next step", KittyCommand::new("next"));
        Error::new(ErrorCode::UnknownContext, "this checkout is bound to no package", hint)
    })
}
