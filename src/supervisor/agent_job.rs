//! Running one agent, from its command to its outcome: environment, transcript, live state and conversation.

use std::{path::PathBuf, process::Command, time::Instant};

use tempfile::TempDir;
use tokio::sync::watch;

use super::{
    AttemptSummary, RunEvent,
    agent_process::{AgentProcess, ProcessEnd, Stream},
    jobs::{JobContext, JobReport},
};
use crate::{
    context::{AGENT_VARIABLE, CONTEXT_VARIABLE, MISSION_VARIABLE, ROLE_VARIABLE},
    events::{Attempt, AttemptOutcome, AttemptStart, Role, Usage},
    git::Checkout,
    harness::{Conversation, Launch, OutputParser, Runner, RunnerFailure},
    project::Project,
    store::{EntryKind, RunningAgent, TranscriptEntry, TranscriptHeader, TranscriptWriter},
    util::{ContextToken, EventId, IoContext, Result, fs, text, time::Timestamp},
    worktree::{lock_worktree, set_worktree_environment},
};

const MAX_DENIAL_COUNT: usize = 20;

/// An agent whose start is recorded.
pub struct AgentLaunch<'a> {
    pub runner: &'a Runner,
    pub start: AttemptStart,
    pub actor: String,
    /// `None` for a planner.
    pub token: Option<ContextToken>,
    pub checkout: Checkout,
    pub brief: String,
}

/// An agent that has ended.
pub struct AgentEnd {
    /// Its outcome is the one that applies if the log has no result.
    pub attempt: Attempt,
    resets_at: Option<Timestamp>,
    denials: Vec<String>,
}

impl AgentEnd {
    /// Builds the job's report, with the outcome of the attempt as it was recorded.
    pub fn into_report(self, context: &JobContext, outcome: Option<AttemptOutcome>) -> JobReport {
        let Attempt { start, duration_ms, usage, .. } = self.attempt;
        let summary = AttemptSummary {
            mission: context.mission.slug.clone(),
            work_package: context.code,
            role: start.role,
            runner: start.runner,
            attempt: start.number,
            outcome: outcome.unwrap_or(AttemptOutcome::Interrupted),
            duration_ms: duration_ms.unwrap_or_default(),
            usage,
            denials: self.denials,
        };
        JobReport::Attempt(summary, self.resets_at)
    }
}

/// Sends an agent's output to its transcript and to the live state.
struct OutputRecorder<'a> {
    context: &'a JobContext,
    parser: OutputParser,
    transcript: TranscriptWriter,
    denials: Vec<String>,

    over_budget_sender: watch::Sender<bool>,
}

impl OutputRecorder<'_> {
    fn record_line(&mut self, stream: Stream, line: &str) {
        let entries = match stream {
            Stream::Stdout => self.parser.parse_line(line),
            Stream::Stderr => self.parser.parse_error_line(line),
        };
        for entry in entries {
            self.record_entry(entry);
        }
        let usage = self.parser.compute_usage();
        if self.context.agent.borrow().as_ref().is_some_and(|agent| agent.usage != usage) {
            self.update_agent(|agent| agent.usage = usage);
            let is_over_budget = usage.cost_usd.zip(self.context.job.cost_limit).is_some_and(|(cost, max)| cost >= max);
            self.over_budget_sender.send_replace(is_over_budget);
        }
    }

    fn record_entry(&mut self, entry: TranscriptEntry) {
        if entry.kind == EntryKind::Denial
            && self.denials.len() < MAX_DENIAL_COUNT
            && !self.denials.contains(&entry.text)
        {
            self.denials.push(entry.text.clone());
            self.context.send_event(RunEvent::Denial(entry.text.clone()));
        }
        if entry.kind != EntryKind::Brief {
            self.update_agent(|agent| agent.latest_action = text::to_excerpt(&entry.text));
        }
        // A full disk must not end the agent's work.
        if let Err(error) = self.transcript.append_entry(entry) {
            log::debug!("{error}");
        }
    }

    fn update_agent(&mut self, update: impl FnOnce(&mut RunningAgent)) {
        self.context.agent.send_modify(|agent| agent.as_mut().map_or((), update));
        self.context.state_changed.notify_one();
    }
}

/// An agent that is ready to start.
pub struct PreparedAgent {
    start: AttemptStart,
    worktree_root: PathBuf,
    command: Command,
    brief: String,
    parser: OutputParser,
    transcript: TranscriptWriter,
    header: TranscriptHeader,
    conversation_path: Option<PathBuf>,
    _temp_directory: TempDir,
}

impl AgentLaunch<'_> {
    /// Builds the agent's command, and creates its transcript.
    pub fn prepare_agent(self, project: &Project, context: &JobContext) -> Result<PreparedAgent> {
        let AttemptStart { role, runner, number, .. } = self.start.clone();
        let conversation_path = get_conversation_path(project, context, role);
        // An unreadable file only costs the resumption.
        let conversation = conversation_path.as_ref().and_then(|path| fs::read_json::<Conversation>(path).ok()?);
        let temp_directory = tempfile::tempdir().with_path_context("create a directory in", &std::env::temp_dir())?;
        let mut command = self.runner.build_command(&Launch {
            role,
            checkout: &self.checkout,
            repo: &project.repo,
            temp_directory: temp_directory.path(),
            conversation: conversation.as_ref(),
            max_cost_usd: context.job.cost_limit,
        })?;
        set_agent_environment(&mut command, project, context, &self)?;
        let started_at = Timestamp::now();
        let header = TranscriptHeader { work_package: context.code, role, runner, attempt: number, started_at };
        Ok(PreparedAgent {
            start: self.start,
            worktree_root: self.checkout.root,
            command,
            brief: self.brief,
            parser: self.runner.create_parser(conversation.as_ref()),
            transcript: TranscriptWriter::create(&context.get_run_directory(project).transcript_directory(), &header)?,
            header,
            conversation_path,
            _temp_directory: temp_directory,
        })
    }
}

impl PreparedAgent {
    /// Runs the agent until its process tree has ended.
    pub async fn run_agent(self, context: &JobContext) -> Result<AgentEnd> {
        let Self { start, command, brief, parser, transcript, header, .. } = self;
        // Several planners may share the main checkout, which no command removes.
        let lock_slot = || lock_worktree(&context.settings.state_directory, &self.worktree_root);
        let _worktree_lock = (start.role != Role::Planner).then(lock_slot).transpose()?;
        let (over_budget_sender, over_budget_receiver) = watch::channel(false);
        let mut recorder = OutputRecorder { context, parser, transcript, denials: Vec::new(), over_budget_sender };
        recorder.record_entry(TranscriptEntry::new(EntryKind::Brief, &brief));
        context.agent.send_replace(Some(RunningAgent {
            header,
            usage: Usage::default(),
            latest_action: String::new(),
        }));
        context.send_event(RunEvent::AgentStarted(start.role, start.runner.clone(), start.number));

        let request = &context.settings.request;
        let marker = context.mission.build_process_marker(context.settings.clone_id);
        let process = AgentProcess {
            command,
            brief,
            marker: format!("{marker}_{}", EventId::generate()),
            timeout: request.timeout,
            idle_timeout: request.idle_timeout,
            stop_receiver: context.stop_receiver.clone(),
            over_budget_receiver,
        };
        let started_at = Instant::now();
        let result = process.run(|stream, line| recorder.record_line(stream, line)).await;
        let duration_ms = Some(started_at.elapsed().as_millis() as u64);
        let (outcome, resets_at) = match &result {
            Ok(end) => classify_end(*end, &recorder.parser),
            Err(_) => (AttemptOutcome::MissingProgram, None),
        };
        let notice = result.map_or_else(|error| format!("The agent cannot be started: {error}"), ProcessEnd::describe);
        recorder.record_entry(TranscriptEntry::new(EntryKind::Notice, notice));

        let OutputRecorder { parser, transcript, denials, .. } = recorder;
        let stored =
            transcript.write_tail().and_then(|()| match (self.conversation_path, parser.build_conversation()) {
                (Some(path), Some(conversation)) => fs::write_file(&path, fs::to_pretty_json(&conversation)),
                (Some(path), None) => fs::remove_file(&path),
                (None, _) => Ok(()),
            });
        context.send_warnings(stored.err().map(Into::into).into_iter().collect());
        let attempt = Attempt { start, outcome: Some(outcome), duration_ms, usage: parser.compute_usage() };
        Ok(AgentEnd { attempt, resets_at, denials })
    }
}

/// Every review starts a new conversation, so that it judges the commit and not its own earlier verdict.
fn get_conversation_path(project: &Project, context: &JobContext, role: Role) -> Option<PathBuf> {
    let name = context.job.subject.package_id.map_or("plan".into(), |id| id.to_string());
    (role != Role::Reviewer)
        .then(|| context.get_run_directory(project).conversation_directory().join(format!("{name}.json")))
}

fn set_agent_environment(
    command: &mut Command,
    project: &Project,
    context: &JobContext,
    launch: &AgentLaunch<'_>,
) -> Result<()> {
    let label = context.code.map_or_default(|code| code.to_string());
    set_worktree_environment(command, project, &launch.checkout, &label)?;
    command.env(CONTEXT_VARIABLE, launch.token.map_or_default(|token| token.to_string()));
    command.env(ROLE_VARIABLE, launch.start.role.to_string());
    command.env(MISSION_VARIABLE, context.mission.slug.as_str());
    command.env(AGENT_VARIABLE, &launch.actor);
    command.env("KITTY_ATTEMPT", launch.start.number.to_string());
    Ok(())
}

/// Returns the outcome of an attempt without a result, and the time at which its rate limit resets.
fn classify_end(end: ProcessEnd, parser: &OutputParser) -> (AttemptOutcome, Option<Timestamp>) {
    let (exit_code, default_outcome) = match end {
        ProcessEnd::Stopped => return (AttemptOutcome::Interrupted, None),
        ProcessEnd::OverBudget => return (AttemptOutcome::OverBudget, None),
        ProcessEnd::Exited(exit_code) => (exit_code, AttemptOutcome::NoResult),
        ProcessEnd::Timeout => (None, AttemptOutcome::Timeout),
        ProcessEnd::IdleTimeout => (None, AttemptOutcome::IdleTimeout),
    };
    let outcome = match parser.classify_failure(exit_code) {
        Some(RunnerFailure::RateLimited { resets_at }) => return (AttemptOutcome::RateLimited, resets_at),
        Some(RunnerFailure::Unauthenticated) => AttemptOutcome::Unauthenticated,
        Some(RunnerFailure::MissingProgram) => AttemptOutcome::MissingProgram,
        Some(RunnerFailure::OverBudget) => AttemptOutcome::OverBudget,
        Some(RunnerFailure::UnknownConversation) => AttemptOutcome::Interrupted,
        None => default_outcome,
    };
    (outcome, None)
}
