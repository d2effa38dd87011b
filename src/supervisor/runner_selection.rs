//! Selecting the runner of each role.

use super::RunRequest;
use crate::{
    events::Role,
    harness::{Runner, list_custom_runners, list_installed_runners},
    project::Project,
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result},
};

/// The value of `--reviewer` that leaves reviews to people.
pub const HUMAN_REVIEWER: &str = "human";

/// The runner of each role.
#[derive(Clone)]
pub struct RoleRunners {
    pub planner: Runner,
    pub implementer: Runner,
    /// `None` if people review.
    pub reviewer: Option<Runner>,
}

impl RoleRunners {
    /// Resolves the runners that `request` names. The defaults are the project's harnesses that are installed.
    pub fn select(project: &Project, request: &RunRequest) -> Result<Self> {
        let resolve = |spec: &String| Runner::resolve(&project.repo, spec.trim());
        let installed_runners = list_installed_runners(project)?;
        let implementer = match &request.implementer {
            Some(spec) => resolve(spec)?,
            None => installed_runners.first().cloned().ok_or_else(|| build_no_runner_error(project))?,
        };
        let reviewer = match &request.reviewer {
            Some(spec) if spec.trim().eq_ignore_ascii_case(HUMAN_REVIEWER) => None,
            Some(spec) => Some(resolve(spec)?),
            None => {
                let other_runner = installed_runners.iter().find(|runner| runner.name() != implementer.name());
                Some(other_runner.unwrap_or(&implementer).clone())
            }
        };
        let planner = request.planner.as_ref().map(resolve).transpose()?.unwrap_or_else(|| implementer.clone());
        Ok(Self { planner, implementer, reviewer })
    }

    pub fn get_runner(&self, role: Role) -> Option<&Runner> {
        match role {
            Role::Planner => Some(&self.planner),
            Role::Implementer => Some(&self.implementer),
            Role::Reviewer => self.reviewer.as_ref(),
        }
    }

    /// Reports each runner whose attempts `--max-cost` cannot limit.
    pub fn check_cost_reporting(&self, request: &RunRequest, needs_planner: bool) -> Vec<Diagnostic> {
        let runners = [needs_planner.then_some(&self.planner), Some(&self.implementer), self.reviewer.as_ref()];
        let unlimited_runners =
            runners.into_iter().flatten().filter(|runner| request.max_cost_usd.is_some() && !runner.reports_cost());
        let names: std::collections::BTreeSet<_> = unlimited_runners.map(Runner::name).collect();
        let build_warning = |name| {
            let message = format!("{name} reports no cost, so --max-cost does not limit what it spends");
            Diagnostic::new(ErrorCode::UnknownCost, message, "Limit it with --timeout and --max-attempts.")
        };
        names.into_iter().map(build_warning).collect()
    }
}

fn build_no_runner_error(project: &Project) -> Error {
    let custom_name = list_custom_runners(&project.repo).into_iter().next().map(|(name, _)| name);
    let hint = Hint::new(
        "Name one of claude, codex, gemini and opencode, or a runner that kitty.runner.NAME.command defines",
        KittyCommand::new("run").option("implementer", custom_name.as_deref().unwrap_or("claude")),
    );
    let message = "none of this project's configured harnesses is installed and can run unattended";
    Error::new(ErrorCode::NoRunner, message, hint)
}
