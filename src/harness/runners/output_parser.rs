//! Turning an agent's output into transcript entries, usage and a failure.

use std::ops::Sub;

use serde_json::Value;

use super::{
    definition::{BuiltinRunner, Conversation},
    parser_state::{ParserState, RunnerFailure},
};
use crate::{
    events::Usage,
    store::{EntryKind, TranscriptEntry},
};

/// `EX_TEMPFAIL` of `sysexits.h`.
const TEMPORARY_FAILURE_STATUS: i32 = 75;

/// The parser of one attempt's output. No input is an error.
#[derive(Debug)]
pub struct OutputParser {
    /// `None` for a custom command, whose output is plain text.
    builtin: Option<&'static BuiltinRunner>,
    resumed_conversation: Option<Conversation>,
    state: ParserState,
}

impl OutputParser {
    pub(super) fn new(builtin: Option<&'static BuiltinRunner>, resumed_conversation: Option<Conversation>) -> Self {
        let state = ParserState { runner_name: builtin.map_or("", |builtin| builtin.name), ..ParserState::default() };
        Self { builtin, resumed_conversation, state }
    }

    /// Parses one line of standard output.
    pub fn parse_line(&mut self, line: &str) -> Vec<TranscriptEntry> {
        if let Some(builtin) = self.builtin
            && let Ok(record @ Value::Object(_)) = serde_json::from_str(line)
        {
            (builtin.parse_record)(&mut self.state, &record);
        } else {
            self.state.add_entry(EntryKind::Output, line);
        }
        std::mem::take(&mut self.state.entries)
    }

    /// Parses one line of standard error.
    pub fn parse_error_line(&mut self, line: &str) -> Vec<TranscriptEntry> {
        if let Some(builtin) = self.builtin {
            self.state.record_failure(RunnerFailure::from_message(line, builtin.failures_by_error_text));
        }
        match self.builtin.and_then(|builtin| builtin.denial_error_texts.iter().find_map(|text| line.find(text))) {
            Some(start_index) => self.state.add_denial(&line[start_index..], &[]),
            None => self.state.add_entry(EntryKind::Output, line),
        }
        std::mem::take(&mut self.state.entries)
    }

    /// What this attempt has consumed so far. Only OpenCode reports it before the attempt ends.
    pub fn compute_usage(&self) -> Usage {
        let reported = self.state.reported_usage;
        let is_cumulative = self.builtin.is_some_and(|builtin| builtin.is_usage_cumulative);
        match &self.resumed_conversation {
            Some(Conversation { reported_usage: earlier, .. }) if is_cumulative => Usage {
                input_tokens: subtract_earlier(reported.input_tokens, earlier.input_tokens),
                output_tokens: subtract_earlier(reported.output_tokens, earlier.output_tokens),
                cost_usd: subtract_earlier(reported.cost_usd, earlier.cost_usd),
            },
            _ => reported,
        }
    }

    /// The conversation that the next attempt can resume.
    pub fn build_conversation(&self) -> Option<Conversation> {
        if self.state.failure == Some(RunnerFailure::UnknownConversation) {
            return None;
        }
        let resumed = self.resumed_conversation.as_ref();
        let id = self.state.conversation_id.as_ref().or(resumed.map(|conversation| &conversation.id))?;
        let reported_usage = match resumed {
            Some(conversation) if self.state.reported_usage == Usage::default() => conversation.reported_usage,
            _ => self.state.reported_usage,
        };
        Some(Conversation { runner_name: self.state.runner_name.into(), id: id.clone(), reported_usage })
    }

    /// Classifies the end of the process. `exit_code` is `None` if a signal or a timeout ended it.
    pub fn classify_failure(&self, exit_code: Option<i32>) -> Option<RunnerFailure> {
        match (exit_code, self.builtin) {
            (Some(0), _) => None,
            (Some(TEMPORARY_FAILURE_STATUS), _) => Some(RunnerFailure::RATE_LIMITED),
            // A built-in runner's program can be a script whose interpreter is missing.
            (Some(126 | 127), _) => Some(RunnerFailure::MissingProgram),
            (_, None) => None,
            (_, Some(builtin)) => {
                let entry = builtin.failures_by_exit_code.iter().find(|(code, _)| Some(*code) == exit_code);
                self.state.failure.or(entry.map(|(_, failure)| *failure))
            }
        }
    }
}

/// A `total` below `earlier` means that the harness has restarted its count.
fn subtract_earlier<T: Copy + PartialOrd + Sub<Output = T>>(total: Option<T>, earlier: Option<T>) -> Option<T> {
    match (total, earlier) {
        (Some(total), Some(earlier)) if total >= earlier => Some(total - earlier),
        _ => total,
    }
}
