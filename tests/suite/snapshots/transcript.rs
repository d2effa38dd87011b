//! Records commands with their output, and normalizes the values that differ between runs.

use std::{fmt::Write, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::sandbox::{CommandOutput, TestRepo};

/// Patterns of nondeterministic values and their placeholders, in the order in which they apply.
static REDACTIONS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let redactions = [
        (TOKEN_PATTERN, "[TOKEN]"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[UUID]"),
        (r"\b[0-9A-HJKMNP-TV-Z]{26}\b", "[ULID]"),
        (
            r#"(resolve |with the id |"id": ?"|\\"id\\":\\"|(?m:^))[0-9a-z]{8}( WP| --|\\",|"\}|",\s+"work_package"|\.\n)"#,
            "$1[COMMENT_ID]$2",
        ),
        (r#"(?s)"lane_durations_ms": \{.*?\}"#, r#""lane_durations_ms": "[DURATIONS]""#),
        (r"(Critical path: [^(]*)\([^)]*\)", "$1([DURATION])"),
        (r"\b(\d\.\ds|\d+m \d+s)\b", "0s"),
        (r"\b[0-9a-f]{40}\b", "[OID]"),
        (r"token=[0-9a-f]{32}\b", "token=[SECRET]"),
        (r"\b[0-9a-f]{16}\b", "[HASH]"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?", "[TIME]"),
        (r"\b\d\d:\d\d:\d\d\b", "[TIME]"),
        (r"\bprocess \d+", "process [NUMBER]"),
        (r"/repo-[0-9a-f]{8}/", "/repo-[HASH]/"),
        (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
        (r#""(port|pid)": \d+"#, r#""$1": "[NUMBER]""#),
        (r#""(\w*duration_ms|critical_path_ms)": \d+"#, r#""$1": "[DURATION]""#),
        (r"\(\d+\.\d s\)", "([DURATION])"),
        (r"\b\d{7,} bytes", "[SIZE] bytes"),
        (r"\b[0-9a-f]{7,12}\b", "[SHORT_OID]"),
        // The board pads its columns to the width of an age, so the padding is redacted with the age.
        (r" +\d+[sm]\b", " [AGE]"),
    ];
    redactions.into_iter().map(|(pattern, placeholder)| (Regex::new(pattern).unwrap(), placeholder)).collect()
});

const TOKEN_PATTERN: &str = r"\bctx-[0-9A-Za-z]{8,}";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

/// The commands of one scenario in one output format, each with its exit code, stdout and stderr.
pub struct Transcript {
    pub format: Format,
    content: String,
}

/// Runs `scenario` once for each format, and compares the transcripts with `NAME.text.snap` and `NAME.json.snap`.
pub fn assert_transcripts(name: &str, scenario: impl Fn(&mut Transcript)) {
    for (format, suffix) in [(Format::Json, "json"), (Format::Text, "text")] {
        let mut transcript = Transcript { format, content: String::new() };
        scenario(&mut transcript);
        assert_snapshot(&format!("{name}.{suffix}"), &transcript.content);
    }
}

/// Compares `content` with `expected/NAME.snap`.
pub fn assert_snapshot(name: &str, content: &str) {
    insta::with_settings!({ snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, content);
    });
}

/// Replaces the `HOME` of `repo`, the package version and each match of [`REDACTIONS`] in `text` with placeholders.
pub fn normalize_output(repo: &TestRepo, text: &str) -> String {
    let mut text = text.replace(repo.get_home().to_str().unwrap(), "[HOME]");
    text = text.replace(env!("CARGO_PKG_VERSION"), "[VERSION]");
    // In a JSON string, the `n` of an escaped newline would hide the word boundary before a value.
    text = text.replace(r"\n", "\\n\0");
    for (pattern, placeholder) in REDACTIONS.iter() {
        text = pattern.replace_all(&text, *placeholder).into_owned();
    }
    text.replace('\0', "")
}

/// Returns the first context token in the stdout of `output`.
pub fn extract_token(output: &CommandOutput) -> String {
    Regex::new(TOKEN_PATTERN).unwrap().find(&output.stdout).unwrap().as_str().to_owned()
}

impl Transcript {
    /// Returns the command line `git kitty ARGS` for this transcript's format.
    pub fn format_command(&self, args: &str) -> String {
        match self.format {
            Format::Text => format!("git kitty {args}"),
            Format::Json => format!("git kitty {args} --json"),
        }
    }

    /// Runs and records `git kitty ARGS`.
    pub fn record(&mut self, repo: &TestRepo, args: &str) -> CommandOutput {
        self.record_shell(repo, &self.format_command(args))
    }

    /// Runs and records `script` unchanged in both formats.
    pub fn record_shell(&mut self, repo: &TestRepo, script: &str) -> CommandOutput {
        let output = repo.run_shell(script);
        self.append_output(repo, script, &output);
        output
    }

    /// Records `git kitty ARGS` under the heading `code`, and asserts that the JSON output reports that code.
    #[track_caller]
    pub fn record_code(&mut self, repo: &TestRepo, code: &str, args: &str) {
        self.record_shell_code(repo, code, &self.format_command(args));
    }

    /// Like [`Self::record_code`], for a complete command line.
    #[track_caller]
    pub fn record_shell_code(&mut self, repo: &TestRepo, code: &str, script: &str) {
        writeln!(self.content, "# {code}").unwrap();
        let output = self.record_shell(repo, script);
        if self.format == Format::Json {
            assert!(output.stdout.contains(&format!(r#""code":"{code}""#)), "`{script}` lacks {code}: {output:?}");
        }
    }

    /// Appends `output` as the result of `script`. JSON is pretty-printed, so that a diff shows single keys.
    pub fn append_output(&mut self, repo: &TestRepo, script: &str, output: &CommandOutput) {
        let stdout = match serde_json::from_str::<Value>(&output.stdout) {
            Ok(value) => format!("{value:#}\n"),
            Err(_) => output.stdout.clone(),
        };
        let directory = repo.path.strip_prefix(repo.get_home()).unwrap().display();
        let mut entry = format!("{directory}$ {script}\nexit code: {}\n", output.exit_code);
        for (stream, text) in [("stdout", &stdout), ("stderr", &output.stderr)] {
            if !text.is_empty() {
                write!(entry, "--- {stream}\n{text}").unwrap();
            }
        }
        writeln!(self.content, "{}", normalize_output(repo, &entry)).unwrap();
    }
}
