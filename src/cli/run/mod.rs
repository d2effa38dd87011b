//! `run`, `run logs` and `run stop`. Only their own binary runs them, so that `git-kitty` links no async runtime.

mod live_view;
mod logs;
mod summary;

use std::num::{NonZeroU32, NonZeroUsize};

use clap::{Args, Subcommand};
use strum::EnumMessage;

use self::{live_view::LiveView, logs::LogsArgs};
use super::{
    enum_parser::build_enum_parser,
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{PackageRequest, stop_run},
    supervisor::{LandPolicy, MissionChoice, RunOutcome, RunReport, RunRequest, preview_run, run_missions},
    util::{Result, progress, time, time::SignedDuration},
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct RunArgs {
    #[command(subcommand)]
    command: Option<RunCommand>,
    /// The mission: its id, slug, number or a unique prefix
    #[arg(long, group = "subject")]
    mission: Option<String>,
    /// Run every unfinished mission that has a plan
    #[arg(long, group = "subject")]
    all: bool,
    /// Have a planner write a new mission for this request
    #[arg(long, group = "subject", value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
    /// The maximum number of agents and checks at a time
    #[arg(long, short, value_name = "N", default_value = RunRequest::DEFAULT_JOB_COUNT)]
    jobs: NonZeroUsize,
    /// The runner of implementers, as in claude or codex:MODEL [default: a configured harness]
    #[arg(long, value_name = "RUNNER")]
    implementer: Option<String>,
    /// The runner of reviewers, or `human` [default: another configured harness, or else the same]
    #[arg(long, value_name = "RUNNER")]
    reviewer: Option<String>,
    /// The runner of the planner [default: the implementers']
    #[arg(long, value_name = "RUNNER")]
    planner: Option<String>,
    /// When to merge; nothing is ever pushed
    #[arg(long, value_name = "WHEN", default_value = "mission", ignore_case = true)]
    #[arg(value_parser = build_enum_parser(LandPolicy::get_documentation))]
    land: LandPolicy,
    /// Block a package after this many attempts
    #[arg(long, value_name = "N", default_value = RunRequest::DEFAULT_MAX_ATTEMPTS)]
    max_attempts: NonZeroU32,
    /// End an attempt after this long, as in 90s, 30m or 2h
    #[arg(long, value_name = "DURATION", default_value = RunRequest::DEFAULT_TIMEOUT, value_parser = parse_timeout)]
    timeout: SignedDuration,
    /// End an attempt that prints nothing for this long
    #[arg(long, value_name = "DURATION", default_value = RunRequest::DEFAULT_IDLE_TIMEOUT, value_parser = parse_timeout)]
    idle_timeout: SignedDuration,
    /// Stop when the attempts of this run have cost this much
    #[arg(long, value_name = "USD", value_parser = parse_cost)]
    max_cost: Option<f64>,
    /// Start no new package while this many wait for a verdict
    #[arg(long, value_name = "N")]
    max_pending_reviews: Option<NonZeroUsize>,
    /// Keep running while only a person can advance the mission
    #[arg(long)]
    wait: bool,
    /// Implement the planner's plan without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the runners and the first steps, and start nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Subcommand)]
enum RunCommand {
    /// Show the transcripts of the agents
    Logs(LogsArgs),
    /// Stop the supervisor, or the agent of one package; their files are kept
    Stop {
        /// Stop only the agent of this package
        wp: Option<String>,
        #[command(flatten)]
        selector: SelectorArgs,
    },
}

fn parse_timeout(text: &str) -> Result<SignedDuration, String> {
    const MAX_TIMEOUT: SignedDuration = SignedDuration::from_hours(365 * 24);
    let timeout = time::parse_duration(text)?;
    if timeout.is_zero() { Err("it must be longer than zero".into()) } else { Ok(timeout.min(MAX_TIMEOUT)) }
}

fn parse_cost(text: &str) -> Result<f64, String> {
    let cost = text.trim().trim_start_matches('$').parse::<f64>().ok();
    cost.filter(|cost| cost.is_finite() && *cost >= 0.0).ok_or_else(|| "expected US dollars, such as 5 or 0.50".into())
}

impl RunArgs {
    pub fn run(mut self, output: Output) -> Result<ExitStatus> {
        match self.command.take() {
            Some(RunCommand::Logs(arguments)) => arguments.run(output),
            Some(RunCommand::Stop { wp, selector }) => {
                let request = PackageRequest { selector: selector.to_selector()?, package: wp };
                Ok(output.print_result(&stop_run(&open_project()?, &request)?, summary::render_stop))
            }
            None if self.dry_run => {
                let preview = preview_run(&open_project()?, &self.into_request())?;
                Ok(output.print_result(&RunReport::Preview(preview), summary::render_report))
            }
            None => supervise_missions(&self.into_request(), output),
        }
    }

    fn into_request(self) -> RunRequest {
        RunRequest {
            missions: match self.request {
                Some(text) => MissionChoice::Request(text),
                None if self.all => MissionChoice::All,
                None => MissionChoice::One(self.mission),
            },
            job_count: self.jobs.get(),
            implementer: self.implementer,
            reviewer: self.reviewer,
            planner: self.planner,
            land_policy: self.land,
            max_attempts: self.max_attempts.get(),
            timeout: self.timeout.unsigned_abs(),
            idle_timeout: self.idle_timeout.unsigned_abs(),
            max_cost_usd: self.max_cost,
            max_pending_reviews: self.max_pending_reviews.map(NonZeroUsize::get),
            waits_for_people: self.wait,
            is_plan_confirmed: self.yes,
        }
    }
}

fn supervise_missions(request: &RunRequest, output: Output) -> Result<ExitStatus> {
    let project = open_project()?;
    // The progress lines of parallel jobs would overwrite the live view.
    progress::set_display_factory(None);
    let result = run_missions(&project, request, &mut LiveView::new(&project, request, output))?;
    let is_success = matches!(result.outcome, RunOutcome::Landed | RunOutcome::Approved);
    output.print_result(&RunReport::Result(result), summary::render_report);
    Ok(if is_success { ExitStatus::Success } else { ExitStatus::Failure })
}
