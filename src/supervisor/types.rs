//! The request, the events and the result of a run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::Task;
use crate::{
    events::{AttemptOutcome, Role, Usage},
    mission::Mission,
    report::InboxItem,
    store::RunState,
    util::{
        Diagnostic, KittyCommand, Slug, WpCode,
        time::{SignedDuration, Timestamp},
    },
    worktree::SavedFiles,
};

/// When the supervisor merges.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum LandPolicy {
    /// When every package is approved
    #[default]
    Mission,
    /// Whenever approved packages can land
    Ready,
    /// Leave the packages approved
    Never,
}

/// The missions of a run.
#[derive(Debug, Clone)]
pub enum MissionChoice {
    /// The mission with this name, or else the only unfinished one.
    One(Option<String>),
    /// Every unfinished mission that has a plan.
    All,
    /// A new mission, which a planner writes for this request.
    Request(String),
}

/// The request of `run`.
#[derive(Debug, Clone)]
pub struct RunRequest {
    /// The missions.
    pub missions: MissionChoice,
    /// The maximum number of agents and checks at a time.
    pub job_count: usize,
    /// The implementers' runner, as `RUNNER[:MODEL]`.
    pub implementer: Option<String>,
    /// The reviewers' runner, or `human`.
    pub reviewer: Option<String>,
    /// The planner's runner.
    pub planner: Option<String>,
    /// When to merge.
    pub land_policy: LandPolicy,
    /// The attempts after which a package is blocked.
    pub max_attempts: u32,
    /// The longest duration of an attempt.
    pub timeout: Duration,
    /// The longest time without output from an agent.
    pub idle_timeout: Duration,
    /// The limit on the cost of all attempts of this run, in US dollars.
    pub max_cost_usd: Option<f64>,
    /// No new package starts while this many wait for a verdict.
    pub max_pending_reviews: Option<usize>,
    /// Whether to keep running while only a person can advance the mission.
    pub waits_for_people: bool,
    /// Whether a planner's plan needs no confirmation.
    pub is_plan_confirmed: bool,
}

impl RunRequest {
    /// The default of `--jobs`.
    pub const DEFAULT_JOB_COUNT: &str = "4";
    /// The default of `--max-attempts`.
    pub const DEFAULT_MAX_ATTEMPTS: &str = "3";
    /// The default of `--timeout`.
    pub const DEFAULT_TIMEOUT: &str = "1h";
    /// The default of `--idle-timeout`.
    pub const DEFAULT_IDLE_TIMEOUT: &str = "10m";

    /// Adds the runners and the limits to `command`, so that it continues this run as it was started.
    pub(super) fn add_options(&self, command: KittyCommand) -> KittyCommand {
        let format_duration = |duration| format!("{:#}", SignedDuration::try_from(duration).unwrap_or_default());
        let limits = [
            ("jobs", self.job_count.to_string(), Self::DEFAULT_JOB_COUNT),
            ("land", <&str>::from(self.land_policy).into(), LandPolicy::default().into()),
            ("max-attempts", self.max_attempts.to_string(), Self::DEFAULT_MAX_ATTEMPTS),
            ("timeout", format_duration(self.timeout), Self::DEFAULT_TIMEOUT),
            ("idle-timeout", format_duration(self.idle_timeout), Self::DEFAULT_IDLE_TIMEOUT),
        ];
        let mut command = command
            .option_if("implementer", self.implementer.as_ref())
            .option_if("reviewer", self.reviewer.as_ref())
            .option_if("planner", self.planner.as_ref())
            .option_if("max-cost", self.max_cost_usd)
            .option_if("max-pending-reviews", self.max_pending_reviews)
            .flag_if("wait", self.waits_for_people);
        for (name, value, default_value) in limits {
            command = command.option_if(name, (value != default_value).then_some(value));
        }
        command
    }
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    /// Every package has landed or is canceled.
    Landed,
    /// Every package is approved, under `--land never`.
    Approved,
    /// Only a person can advance the mission.
    NeedsInput,
    /// `--max-cost` is spent.
    BudgetExhausted,
    /// A signal or `run stop` ended it.
    Interrupted,
    /// A runner cannot be used, or a step keeps failing. `problems` has the cause.
    Failed,
}

/// An attempt that has ended.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AttemptSummary {
    /// The mission's slug.
    pub mission: Slug,
    /// The package's label; null for a planner.
    pub work_package: Option<WpCode>,
    /// The agent's role.
    pub role: Role,
    /// The runner, as `name` or `name:model`.
    pub runner: String,
    /// The number of the attempt.
    pub attempt: u32,
    /// How it ended.
    pub outcome: AttemptOutcome,
    /// How long the agent ran.
    pub duration_ms: u64,
    /// What it consumed.
    #[serde(flatten)]
    pub usage: Usage,
    /// The tool calls that the harness denied, each with the setting that allows it.
    pub denials: Vec<String>,
}

/// One merge of a run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Landing {
    /// The mission's slug.
    pub mission: Slug,
    /// The packages that landed.
    pub work_packages: Vec<WpCode>,
}

/// The result of `run`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunResult {
    /// How the run ended.
    pub outcome: RunOutcome,
    /// The slugs of its missions.
    pub missions: Vec<Slug>,
    /// The packages that this run landed.
    pub landed: Vec<WpCode>,
    /// The same packages, by mission and merge.
    pub landings: Vec<Landing>,
    /// Whether a planner's plan is not confirmed. Running `next` confirms it.
    pub awaits_confirmation: bool,
    /// The sum of the costs that runners reported; null if none did.
    pub cost_usd: Option<f64>,
    /// The attempts of this run, in the order of their end.
    pub attempts: Vec<AttemptSummary>,
    /// What stopped a runner, a package or a merge.
    pub problems: Vec<Diagnostic>,
    /// What waits for a person in these missions.
    pub inbox: Vec<InboxItem>,
    /// The files that were moved out of slots.
    pub saved: Vec<SavedFiles>,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
    /// The next command.
    pub next: KittyCommand,
}

/// A step that a run would start with.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PlannedJob {
    /// The mission's slug; null if `--request` would create it.
    pub mission: Option<Slug>,
    /// The package's label; null for a step of the mission itself.
    pub work_package: Option<WpCode>,
    /// The step.
    pub task: Task,
}

/// The result of `run --dry-run`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunPreview {
    /// `true`.
    pub dry_run: bool,
    /// The planner's runner.
    pub planner: String,
    /// The implementers' runner.
    pub implementer: String,
    /// The reviewers' runner, or `human`.
    pub reviewer: String,
    /// The steps that would start now.
    pub jobs: Vec<PlannedJob>,
    /// The warnings.
    pub warnings: Vec<Diagnostic>,
}

/// What `run` prints.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RunReport {
    /// Without `--dry-run`.
    Result(RunResult),
    /// With `--dry-run`.
    Preview(RunPreview),
}

/// Something that happened during a run.
#[derive(Debug, Clone)]
pub enum RunEvent {
    /// An agent has started.
    AgentStarted(Role, String, u32),
    /// An agent has ended.
    AttemptEnded(AttemptSummary),
    /// A harness has denied a tool call.
    Denial(String),
    /// A runner has reached a limit, and starts no agent until this time.
    RunnerPaused(String, Timestamp),
    /// A check has passed.
    CheckPassed,
    /// The supervisor has rejected a package, for this reason.
    Rejected(String),
    /// The supervisor has blocked a package, for this reason.
    Blocked(String),
    /// These packages have landed.
    Landed(Vec<WpCode>),
    /// Files were moved out of a slot.
    Saved(SavedFiles),
    /// Nothing runs until a person has dealt with these items.
    Waiting(Vec<InboxItem>),
    /// Something went wrong.
    Warning(Diagnostic),
}

/// The interface that shows a run.
pub trait RunObserver {
    /// Shows an event of a mission, or of one of its packages.
    fn show_event(&mut self, mission: &Slug, package: Option<WpCode>, event: &RunEvent);

    /// Shows the current state of each mission.
    fn show_states(&mut self, states: &[RunState]);

    /// Shows a plan that a planner has finalized.
    fn show_plan(&mut self, mission: &Mission);

    /// Returns a blocking function that asks whether to implement the plan; `None` if nobody can be asked.
    fn create_confirmation_prompt(&mut self) -> Option<fn() -> bool>;
}
