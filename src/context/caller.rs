//! The caller of a command, and whether it may act as a package's holder.

use super::{Context, RoleLimit};
use crate::{
    events::{Actor, Lane},
    store::{Board, PackageView},
    util::{Diagnostic, Error, ErrorCode, Hint, Result, shell},
};

/// The actor of a command, with its context.
#[derive(Debug, Clone, Default)]
pub struct Caller {
    /// The actor.
    pub actor: Actor,
    /// Whether the actor was given explicitly, instead of taken from the context or the git user.
    pub is_explicit: bool,
    /// The context of the given token, or else the one that the checkout is bound to.
    pub context: Option<Context>,
    /// The role, if the caller is an agent that a supervisor started.
    pub role_limit: Option<RoleLimit>,
}

impl From<Context> for Caller {
    fn from(context: Context) -> Self {
        Self { actor: context.actor(), is_explicit: false, context: Some(context), role_limit: None }
    }
}

impl Caller {
    /// Returns the caller's context if it is for `package`.
    pub fn get_context_for(&self, package: PackageView<'_>) -> Option<&Context> {
        self.context.as_ref().filter(|context| context.work_package_id == package.id())
    }

    /// Fails if the caller is a supervised agent. `operation` completes "cannot".
    pub fn require_unsupervised(&self, operation: &str) -> Result<()> {
        self.role_limit.map_or(Ok(()), |limit| Err(limit.build_error(operation)))
    }

    /// Finds the package of the caller's context.
    pub fn find_bound_package<'b>(&self, board: &'b Board<'_>) -> Option<PackageView<'b>> {
        board.find_package(self.context.as_ref()?.work_package_id)
    }

    /// Whether the caller has the token that holds `package`.
    pub fn has_token(&self, package: PackageView<'_>) -> bool {
        let claim_id = self.get_context_for(package).and_then(Context::claim_id);
        claim_id.is_some() && claim_id.as_ref() == package.state.claim_id()
    }

    /// Whether the caller could be `actor`: it has given no actor, or a matching one.
    pub fn may_be(&self, actor: &Actor) -> bool {
        !self.is_explicit || actor.matches(&self.actor)
    }

    /// Reports a token that was created to hold `package` and no longer does.
    pub fn check_token_revoked(&self, package: PackageView<'_>) -> Option<Diagnostic> {
        let context = self.get_context_for(package)?;
        let claim_id = context.claim_id()?;
        if self.has_token(package) {
            return None;
        }
        let is_lost = package.state.lost_claims.iter().any(|claim| claim.id == claim_id);
        let cause = match &package.state.claim {
            Some(claim) if is_lost => format!("a concurrent claim by {} won", claim.actor),
            Some(claim) => format!("{} has taken it over", claim.actor),
            None => format!("it is {} now", package.lane()),
        };
        let description = format!(
            "Your commits are still on {}, and your files are unchanged. See the next step",
            context.authoritative_ref
        );
        Some(Diagnostic::new(
            if is_lost { ErrorCode::ClaimLost } else { ErrorCode::ContextVoid },
            format!("{} no longer holds {}: {cause}", context.token, package.code()),
            Hint::new(description, package.mission().command("next")),
        ))
    }

    /// Fails if [`Self::check_token_revoked`] reports the token.
    pub fn require_valid_token(&self, package: PackageView<'_>) -> Result<()> {
        self.check_token_revoked(package).map_or(Ok(()), |diagnostic| Err(diagnostic.into()))
    }

    /// Fails unless the caller may act as the holder of `package`.
    ///
    /// A token decides. Without one, a claim of this clone is open to its own actor and to a caller who names none.
    pub fn require_holder(&self, package: PackageView<'_>) -> Result<()> {
        package.board.require_active()?;
        self.require_valid_token(package)?;
        let Some(claim) = &package.state.claim else { return Ok(()) };
        if !claim.has_token
            || self.has_token(package)
            || (self.may_be(&claim.actor) && Context::find_for_holder(package)?.is_some())
        {
            return Ok(());
        }
        Err(build_already_claimed_error(package))
    }

    /// Lists the warnings that concern the holder of `package`: a revoked token, and changes on the target.
    pub fn list_warnings(&self, package: PackageView<'_>) -> Vec<Diagnostic> {
        // The commands that need an unreadable commit report it.
        let target_changes = package.check_target_changes().unwrap_or_default();
        [self.check_token_revoked(package), check_package_rewritten(package), target_changes]
            .into_iter()
            .flatten()
            .collect()
    }

    /// [`Self::list_warnings`] for the package of the caller's context, if it is unfinished.
    pub fn list_bound_package_warnings(&self, board: &Board<'_>) -> Vec<Diagnostic> {
        match self.find_bound_package(board) {
            Some(package) if !package.lane().is_finished() => self.list_warnings(package),
            _ => Vec::new(),
        }
    }
}

fn check_package_rewritten(package: PackageView<'_>) -> Option<Diagnostic> {
    let is_held = package.state.claim.is_some() && package.lane() < Lane::Approved;
    if !is_held || *package.state.plan_digest.as_ref()? == package.definition.digest {
        return None;
    }
    let mission = package.mission();
    let revision = format!("{}:{}", mission.target, mission.file_path(&package.definition.file));
    Some(Diagnostic::new(
        ErrorCode::PackageRewritten,
        format!("{} was rewritten since its holder last read it", package.code()),
        Hint::new("Read it again", format!("git show {}", shell::quote(revision))),
    ))
}

/// The error for a package that another caller holds.
pub fn build_already_claimed_error(package: PackageView<'_>) -> Error {
    let resume_hint = match Context::find_for_holder(package) {
        Ok(Some(context)) => Hint::new("If that is you, resume with its token", context.command("implement")),
        Ok(None) => Hint::default(),
        Err(error) => return error,
    };
    let takeover = package.command("implement").flag("takeover").option("reason", "Its holder is gone");
    let holder = package.state.claim.as_ref().map_or_default(|claim| claim.actor.to_string());
    Error::new(
        ErrorCode::AlreadyClaimed,
        format!("{} is held by {holder}", package.code()),
        resume_hint.with_action("If its holder is gone, take it over", takeover),
    )
}
