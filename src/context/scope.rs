//! The scope of a command: its mission, its caller and its package. Ambiguous input is an error.

use super::{Caller, Context, RoleLimit, mission_selection::select_mission_with_errors};
use crate::{
    events::{Actor, Role},
    project::Project,
    store::{Board, PackageView},
    util::{Diagnostic, Error, ErrorCode, Hint, Result, text},
};

/// The environment variable with the default of `--context`.
pub const CONTEXT_VARIABLE: &str = "KITTY_CONTEXT";
/// The environment variable with the default of `--agent`.
pub const AGENT_VARIABLE: &str = "KITTY_AGENT";
/// The environment variable with the role of a supervised agent.
pub const ROLE_VARIABLE: &str = "KITTY_ROLE";
/// The environment variable with the mission of a supervised agent.
pub const MISSION_VARIABLE: &str = "KITTY_MISSION";

/// The options that select a command's mission and actor.
#[derive(Debug, Clone, Default)]
pub struct Selector {
    /// A context token.
    pub context: Option<String>,
    /// A mission's id, slug, number or unique prefix.
    pub mission: Option<String>,
    /// The parts of the actor that were given.
    pub actor: Option<Actor>,
    /// Whether to skip the shared remote, even for a claim.
    pub is_offline: bool,
}

impl Selector {
    /// Returns the given token, or else the one in `KITTY_CONTEXT`.
    fn get_token(&self) -> Option<String> {
        self.context.clone().filter(|token| !token.is_empty()).or_else(|| read_variable(CONTEXT_VARIABLE))
    }

    /// Loads the context of the given token, or else the one that this checkout is bound to.
    pub fn find_context(&self, project: &Project) -> Result<Option<Context>> {
        match self.get_token() {
            Some(token) => Context::resolve_token(project, &token).map(Some),
            None => Context::find_bound(project),
        }
    }

    /// Returns the given actor, or else the actor of `context`, or else the git user.
    pub fn resolve_actor(&self, project: &Project, context: Option<&Context>) -> Actor {
        let get_default =
            || context.map_or_else(|| Actor::new([project.repo.get_user_name().as_deref()]), Context::actor);
        match &self.actor {
            Some(actor) if actor.parts()[0].is_some() => actor.clone(),
            Some(partial_actor) => get_default().with_overrides(partial_actor),
            None => get_default(),
        }
    }
}

/// The board and the caller of a command.
pub struct CommandScope<'p> {
    /// The selected mission's board.
    pub board: Board<'p>,
    /// The caller.
    pub caller: Caller,
    /// The errors of missions that could not be candidates, if the mission was selected among all.
    pub unreadable_missions: Vec<Diagnostic>,
}

impl<'p> CommandScope<'p> {
    /// Selects the mission by token, then by name, then by the checkout's binding, then as the only candidate.
    pub fn resolve(project: &'p Project, selector: &Selector) -> Result<Self> {
        let context = selector.find_context(project)?;
        let (board, unreadable_missions) = match &context {
            Some(context) if selector.get_token().is_some() || selector.mission.is_none() => {
                (Board::open(project, &context.feature_slug)?, Vec::new())
            }
            _ => {
                select_mission_with_errors(project, selector.mission.clone().or_else(read_planner_mission).as_deref())?
            }
        };
        let caller = resolve_caller(&board, selector, context)?;
        Ok(Self { board, caller, unreadable_missions })
    }

    /// Like [`Self::resolve`], for the mission of `board`.
    pub fn from_board(board: Board<'p>, selector: &Selector) -> Result<Self> {
        let caller = resolve_caller(&board, selector, selector.find_context(board.project)?)?;
        Ok(Self { board, caller, unreadable_missions: Vec::new() })
    }

    /// The scope of the git user on `board`, whatever the current checkout is bound to.
    pub fn for_git_user(board: Board<'p>) -> Self {
        let caller = Caller { actor: Selector::default().resolve_actor(board.project, None), ..Caller::default() };
        Self { board, caller, unreadable_missions: Vec::new() }
    }

    /// Selects the package `name`, or else the context's, or else the only one that satisfies `is_candidate`.
    ///
    /// `candidate_description`, such as "is claimed or in_progress", completes the error messages.
    pub fn select_package(
        &self,
        name: Option<&str>,
        candidate_description: &str,
        is_candidate: impl Fn(PackageView<'_>) -> bool,
    ) -> Result<PackageView<'_>> {
        let mission = &self.board.mission;
        if let Some(name) = name {
            return self.board.resolve_package(name);
        }
        if let Some(context) = &self.caller.context {
            return self.board.get_package(context.work_package_id);
        }
        mission.require_plan_commit()?;
        let candidates: Vec<_> = self.board.packages().filter(|package| is_candidate(*package)).collect();
        // A worktree that `upgrade` adopted has no binding yet, but its package's events name its branch.
        if let Some(branch) = self.board.project.repo.find_head_branch()?
            && branch != mission.target
            && let Some(package) = candidates.iter().find(|package| package.state.branch.as_ref() == Some(&branch))
        {
            return Ok(*package);
        }
        match candidates[..] {
            [package] => Ok(package),
            [] => {
                let message = format!("no package of {} {candidate_description}", mission.slug);
                Err(Error::new(ErrorCode::UnknownPackage, message, mission.next_step_hint()))
            }
            _ => {
                let codes: Vec<_> = candidates.iter().map(|package| package.code()).collect();
                let message =
                    format!("more than one package {candidate_description}: {}", text::format_truncated_list(&codes));
                let hint = Hint::new("Name one. To list them", mission.command("status"));
                Err(Error::new(ErrorCode::AmbiguousPackage, message, hint).with_detail("candidates", codes))
            }
        }
    }
}

fn resolve_caller(board: &Board<'_>, selector: &Selector, context: Option<Context>) -> Result<Caller> {
    let role_limit = find_role_limit(board.project, context.as_ref())?;
    let context = context.filter(|context| context.mission_id == board.mission.meta.mission_id);
    let actor = selector.resolve_actor(board.project, context.as_ref());
    Ok(Caller { actor, is_explicit: selector.actor.is_some(), context, role_limit })
}

/// A blank value counts as unset.
fn read_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Reads the actor from `KITTY_AGENT`.
pub fn read_environment_actor() -> Result<Option<Actor>> {
    read_variable(AGENT_VARIABLE).map(|name| name.parse()).transpose()
}

/// A token names a package, so a planner has none, and its environment names its mission instead.
fn read_planner_mission() -> Option<String> {
    read_variable(MISSION_VARIABLE).filter(|_| read_variable(ROLE_VARIABLE) == Some(Role::Planner.to_string()))
}

/// Whether this process descends from an agent that a supervisor started.
pub fn is_supervised_environment() -> bool {
    read_variable(ROLE_VARIABLE).is_some()
}

/// Fails in the environment of a supervised agent. `operation` completes "cannot".
pub fn require_unsupervised_environment(operation: &str) -> Result<()> {
    if !is_supervised_environment() {
        return Ok(());
    }
    let message = format!("cannot {operation} while {ROLE_VARIABLE} is set, as it is for an agent");
    Err(Error::new(ErrorCode::WrongRole, message, "Run this command in a terminal of your own."))
}

/// Finds the role of a supervised agent. It also applies if the agent passes another token than its own.
fn find_role_limit(project: &Project, context: Option<&Context>) -> Result<Option<RoleLimit>> {
    if read_planner_mission().is_some() {
        return Ok(Some(RoleLimit { role: Role::Planner, package_id: None }));
    }
    let inherited_context =
        read_variable(CONTEXT_VARIABLE).map(|token| Context::resolve_token(project, &token)).transpose()?;
    let mut contexts = inherited_context.iter().chain(context);
    Ok(contexts.find_map(|context| Some(RoleLimit { role: context.role?, package_id: Some(context.work_package_id) })))
}
