//! The parsers on the recorded output of the real programs, in `fixtures/runners/`.

use super::{Conversation, OutputParser, RunnerFailure, definition::BuiltinRunner, runner::BUILTIN_RUNNERS};
use crate::{
    events::Usage,
    store::{EntryKind, TranscriptEntry},
};

struct Replay {
    parser: OutputParser,
    entries: Vec<TranscriptEntry>,
    exit_code: Option<i32>,
}

impl Replay {
    fn new(runner: &'static BuiltinRunner, scenarios: &[&str], conversation: Option<Conversation>) -> Self {
        let mut replay =
            Self { parser: OutputParser::new(Some(runner), conversation), entries: Vec::new(), exit_code: None };
        for scenario in scenarios {
            let path = format!("{}/fixtures/runners/{}/{scenario}.txt", env!("CARGO_MANIFEST_DIR"), runner.name);
            for line in std::fs::read_to_string(path).unwrap().lines() {
                match line.split_once(' ').unwrap() {
                    ("stdout", text) => replay.entries.extend(replay.parser.parse_line(text)),
                    ("stderr", text) => replay.entries.extend(replay.parser.parse_error_line(text)),
                    (_, exit_code) => replay.exit_code = exit_code.parse().ok(),
                }
            }
        }
        replay
    }

    fn list_texts(&self, kind: EntryKind) -> Vec<&str> {
        self.entries.iter().filter(|entry| entry.kind == kind).map(|entry| entry.text.as_str()).collect()
    }

    fn get_failure(&self) -> Option<RunnerFailure> {
        self.parser.classify_failure(self.exit_code)
    }
}

/// Asserts the usage of `request_count` responses of the mock model.
#[track_caller]
fn assert_usage(runner: &BuiltinRunner, usage: Usage, request_count: u64) {
    let expected_cost = match runner.name {
        "claude" => Some(6 * request_count),
        "opencode" => Some(3 * request_count),
        _ => None,
    };
    let cost_in_thousandths = usage.cost_usd.map(|cost| (cost * 1000.0).round() as u64);
    let expected = (Some(1000 * request_count), Some(100 * request_count), expected_cost);
    assert_eq!((usage.input_tokens, usage.output_tokens, cost_in_thousandths), expected, "{}", runner.name);
    assert_eq!(runner.reports_cost, usage.cost_usd.is_some());
}

#[test]
fn success_has_tool_calls_output_message_and_usage() {
    for (runner, write_tool) in BUILTIN_RUNNERS.into_iter().zip(["Write", "apply_patch", "write_file", "write"]) {
        let replay = Replay::new(runner, &["success"], None);
        let command_line = "git add a.txt 2>&1 && git commit -q -m a && git ls-files a.txt";
        assert_eq!(replay.list_texts(EntryKind::ToolCall), [&format!("{write_tool} /checkout/a.txt"), command_line]);
        assert_eq!(replay.list_texts(EntryKind::Output).last(), Some(&"a.txt"), "{}", runner.name);
        assert_eq!(replay.list_texts(EntryKind::Message), ["Done."]);
        assert_eq!(replay.get_failure(), None);
        assert_usage(runner, replay.parser.compute_usage(), 3);
    }
}

#[test]
fn usage_after_a_resume_excludes_earlier_attempts() {
    for runner in BUILTIN_RUNNERS {
        let conversation = Replay::new(runner, &["success"], None).parser.build_conversation().unwrap();
        // An attempt that is killed before any output keeps the conversation and its totals.
        let killed_attempt = Replay::new(runner, &[], Some(conversation.clone()));
        assert_eq!(killed_attempt.parser.compute_usage(), Usage::default());
        let replay = Replay::new(runner, &["resume"], killed_attempt.parser.build_conversation());
        assert_usage(runner, replay.parser.compute_usage(), 2);
        assert_eq!(replay.parser.build_conversation().unwrap().id, conversation.id);
    }
}

#[test]
fn failed_resume_discards_the_conversation() {
    for runner in BUILTIN_RUNNERS {
        let conversation = Replay::new(runner, &["success"], None).parser.build_conversation();
        let replay = Replay::new(runner, &["unknown-conversation"], conversation);
        assert_eq!(replay.get_failure(), Some(RunnerFailure::UnknownConversation), "{}", runner.name);
        assert_eq!(replay.parser.build_conversation(), None);
    }
}

#[test]
fn denial_names_the_call_and_the_setting() {
    let format_denial =
        |call: &str, setting: &str| format!("{call}\nTo allow it:\n  git config --add kitty.runner.{setting}");
    let command_line = "touch /outside/b.txt";
    let expected_denials = [
        [
            format_denial(command_line, "claude.allowCommand touch"),
            format_denial("Write /outside/c.txt", "claude.allowTool 'Edit(//outside/c.txt)'"),
        ],
        [
            format_denial(command_line, "codex.allowDirectory /outside"),
            "patch rejected: writing outside of the project; rejected by user approval settings".into(),
        ],
        [
            format_denial(command_line, "gemini.allowCommand touch"),
            format_denial("write_file /outside/c.txt", "gemini.allowDirectory /outside"),
        ],
        [
            format_denial(command_line, "opencode.allowTool external_directory"),
            format_denial("write /outside/c.txt", "opencode.allowDirectory /outside"),
        ],
    ];
    for (runner, expected) in BUILTIN_RUNNERS.into_iter().zip(expected_denials) {
        assert_eq!(Replay::new(runner, &["denial"], None).list_texts(EntryKind::Denial), expected);
    }
}

#[test]
fn api_errors_are_classified() {
    for runner in BUILTIN_RUNNERS {
        let classify = |scenario| Replay::new(runner, &[scenario], None).get_failure();
        assert_eq!(classify("unauthenticated"), Some(RunnerFailure::Unauthenticated), "{}", runner.name);
        assert_eq!(classify("no-credentials"), Some(RunnerFailure::Unauthenticated), "{}", runner.name);
        assert_eq!(classify("rate-limit"), Some(RunnerFailure::RATE_LIMITED), "{}", runner.name);
        let Some(RunnerFailure::RateLimited { resets_at }) = classify("quota") else { panic!("{}", runner.name) };
        assert_eq!(resets_at.is_some(), ["claude", "codex"].contains(&runner.name), "{}", runner.name);
    }
    let replay = Replay::new(&super::claude::RUNNER, &["over-budget"], None);
    assert_eq!(replay.get_failure(), Some(RunnerFailure::OverBudget));
}

#[test]
fn timeout_after_a_successful_retry_is_not_a_rate_limit() {
    for runner in BUILTIN_RUNNERS {
        assert_eq!(
            Replay::new(runner, &["rate-limit", "success"], None).parser.classify_failure(None),
            None,
            "{}",
            runner.name
        );
    }
}

#[test]
fn invalid_json_is_output_and_unknown_records_are_ignored() {
    for runner in BUILTIN_RUNNERS {
        let mut parser = OutputParser::new(Some(runner), None);
        for line in ["{\"type\":", "[1]", "401 rate limit", &"[".repeat(10_000)] {
            assert_eq!(parser.parse_line(line), [TranscriptEntry::new(EntryKind::Output, line)]);
        }
        for line in ["{}", r#"{"type":"new"}"#, r#"{"type":"result","modelUsage":1,"stats":[],"sessionID":"-x"}"#] {
            assert_eq!(parser.parse_line(line), []);
        }
        assert_eq!(
            (parser.compute_usage(), parser.build_conversation(), parser.classify_failure(Some(1))),
            (Usage::default(), None, None)
        );
    }
}

#[test]
fn custom_command_is_classified_by_exit_code_only() {
    let mut parser = OutputParser::new(None, None);
    let line = r#"{"type":"result","total_cost_usd":1}"#;
    assert_eq!(parser.parse_line(line), [TranscriptEntry::new(EntryKind::Output, line)]);
    parser.parse_error_line("rate limit");
    let failures = [Some(0), Some(1), None, Some(75), Some(127)].map(|exit_code| parser.classify_failure(exit_code));
    assert_eq!(failures, [None, None, None, Some(RunnerFailure::RATE_LIMITED), Some(RunnerFailure::MissingProgram)]);
    assert_eq!(parser.compute_usage(), Usage::default());
}
