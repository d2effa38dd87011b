//! The state of one agent's output, which each runner's parser updates.

use std::{collections::HashMap, path::Path};

use serde_json::Value;

use super::permissions::{Grant, list_command_grants};
use crate::{
    events::Usage,
    store::{EntryKind, TranscriptEntry},
    util::time::Timestamp,
};

/// A cause of a failed attempt that is not the agent's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunnerFailure {
    /// The API's rate limit or the account's quota was reached.
    RateLimited {
        /// When the limit resets, if the harness reported it.
        resets_at: Option<Timestamp>,
    },
    /// The harness has no credentials, or the API rejected them.
    Unauthenticated,
    /// The shell could not find or execute a custom command.
    MissingProgram,
    /// The harness stopped at `Launch::max_cost_usd`.
    OverBudget,
    /// The harness no longer has the conversation to resume.
    UnknownConversation,
}

impl RunnerFailure {
    pub(super) const RATE_LIMITED: Self = Self::RateLimited { resets_at: None };

    pub(super) fn from_http_status(status: &Value) -> Option<Self> {
        match status.as_u64()? {
            401 => Some(Self::Unauthenticated),
            // 402 is an exhausted balance, and 529 an overloaded API.
            402 | 429 | 529 => Some(Self::RATE_LIMITED),
            _ => None,
        }
    }

    /// Finds the failure of the first lowercase substring of `table` that `message` contains.
    pub(super) fn from_message(message: &str, table: &[(&str, Self)]) -> Option<Self> {
        let message = message.to_lowercase();
        table.iter().find(|(substring, _)| message.contains(substring)).map(|(_, failure)| *failure)
    }
}

/// A call of one of the harness's tools.
#[derive(Debug, Clone, Default)]
pub(super) struct ToolCall {
    pub tool_name: String,
    pub input: Value,
}

impl ToolCall {
    pub fn new(tool_name: &Value, input: &Value) -> Self {
        Self { tool_name: get_text(tool_name).into(), input: input.clone() }
    }

    /// Returns the command line of a shell call. Otherwise returns the tool's name with its main argument.
    pub fn describe(&self) -> String {
        const MAIN_ARGUMENTS: [&str; 8] =
            ["file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description"];
        if let Some(command_line) = self.input["command"].as_str() {
            return command_line.into();
        }
        match MAIN_ARGUMENTS.iter().find_map(|key| self.input[key].as_str()) {
            Some(argument) => format!("{} {argument}", self.tool_name),
            None => self.tool_name.clone(),
        }
    }

    pub fn get_file_path(&self) -> Option<&Path> {
        self.input["file_path"].as_str().or(self.input["filePath"].as_str()).map(Path::new)
    }

    pub fn list_grants(&self) -> Vec<Grant> {
        match self.input["command"].as_str() {
            Some(command_line) => list_command_grants(command_line),
            None => vec![Grant::Tool(self.tool_name.clone())],
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct ParserState {
    pub runner_name: &'static str,
    pub conversation_id: Option<String>,
    pub reported_usage: Usage,
    /// The last failure, unless the model has responded since.
    pub failure: Option<RunnerFailure>,
    /// The calls that have no result yet, by id.
    pub pending_calls: HashMap<String, ToolCall>,
    /// The fragments of a message that is not complete yet.
    pub pending_text: String,
    /// The entries of the current line.
    pub entries: Vec<TranscriptEntry>,
}

impl ParserState {
    /// Records `id` if it is a string that cannot be parsed as an option.
    pub fn set_conversation_id(&mut self, id: &Value) {
        if let Some(id) = id.as_str().filter(|id| id.starts_with(char::is_alphanumeric)) {
            self.conversation_id = Some(id.into());
        }
    }

    /// Records `failure`, if any. A reset time that is already known is kept.
    pub fn record_failure(&mut self, failure: Option<RunnerFailure>) {
        let is_rate_limited = matches!(self.failure, Some(RunnerFailure::RateLimited { .. }));
        if !(is_rate_limited && failure == Some(RunnerFailure::RATE_LIMITED)) {
            self.failure = failure.or(self.failure);
        }
    }

    /// Adds an entry, unless `text` is blank.
    pub fn add_entry(&mut self, kind: EntryKind, text: &str) {
        if matches!(kind, EntryKind::Message | EntryKind::ToolCall) {
            self.failure = None;
        }
        if !text.trim().is_empty() {
            self.entries.push(TranscriptEntry::new(kind, text.trim_end()));
        }
    }

    pub fn start_call(&mut self, id: &Value, call: ToolCall) {
        self.add_entry(EntryKind::ToolCall, &call.describe());
        self.pending_calls.insert(get_text(id).into(), call);
    }

    pub fn finish_call(&mut self, id: &Value) -> Option<ToolCall> {
        self.pending_calls.remove(get_text(id))
    }

    /// Adds an entry with `description`, and then the command of each grant on a line of its own.
    pub fn add_denial(&mut self, description: &str, grants: &[Grant]) {
        let mut text = description.to_owned();
        if !grants.is_empty() {
            text += "\nTo allow it:";
        }
        for grant in grants {
            text += &format!("\n  {}", grant.format_command(self.runner_name));
        }
        self.add_entry(EntryKind::Denial, &text);
    }
}

/// Returns the empty string if `value` is not a string.
pub(super) fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns no items if `value` is not an array.
pub(super) fn get_items(value: &Value) -> &[Value] {
    value.as_array().map_or_default(Vec::as_slice)
}

/// Returns `None` if none of `values` is a count.
pub(super) fn sum_counts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    values.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}
