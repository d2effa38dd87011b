//! Command output: one JSON object for programs, or styled text for people.

use std::{
    borrow::Cow,
    fmt::{Display, Write as _},
    io::{self, IsTerminal, Write},
    process::{Child, Stdio},
    sync::OnceLock,
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::color;
use crate::{
    git::Repo,
    util::{Diagnostic, Error, ErrorCode, Hint, SuggestedAction, platform, text},
};

/// Headings and names.
pub const BOLD: Style = Style::new().bold();
/// Secondary information.
pub const DIM: Style = Style::new().dimmed();
/// Commands to run.
pub const COMMAND: Style = AnsiColor::Cyan.on_default();
/// Warnings.
pub const WARNING: Style = AnsiColor::Yellow.on_default();
/// Errors.
pub const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Text for a terminal. Appended content is sanitized, so only styles produce escape sequences.
#[derive(Debug, Default)]
pub struct StyledText(String);

impl Display for StyledText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl StyledText {
    /// Appends `content` without a style.
    pub fn plain(&mut self, content: impl Display) -> &mut Self {
        let start = self.0.len();
        let _ = write!(self.0, "{content}");
        if let Cow::Owned(sanitized) = text::sanitize_for_terminal(&self.0[start..]) {
            self.0.replace_range(start.., &sanitized);
        }
        self
    }

    /// Appends `content` in `style`.
    pub fn styled(&mut self, style: Style, content: impl Display) -> &mut Self {
        let _ = write!(self.0, "{style}");
        let _ = write!(self.plain(content).0, "{style:#}");
        self
    }

    /// Appends `content` and a newline.
    pub fn line(&mut self, content: impl Display) -> &mut Self {
        self.plain(content).plain('\n')
    }

    /// Appends each line of `content` after `indent` spaces.
    pub fn indented(&mut self, content: &str, indent: usize) -> &mut Self {
        for line in content.lines() {
            self.line(format_args!("{:indent$}{line}", ""));
        }
        self
    }

    /// Appends the suggested next command.
    pub fn next_command(&mut self, command: impl Display) -> &mut Self {
        self.plain("Next: ").styled(COMMAND, command).line("")
    }

    /// Appends each of `diagnostics` as a warning, with its hint.
    pub fn warnings(&mut self, diagnostics: &[Diagnostic]) -> &mut Self {
        for diagnostic in diagnostics {
            self.styled(WARNING, "warning: ").line(&diagnostic.message).append_hint(&diagnostic.hint);
        }
        self
    }

    /// Appends `error` and its hint. Consecutive causes with the same hint share it.
    pub fn error(&mut self, error: &Error) -> &mut Self {
        self.styled(ERROR, "error: ");
        let Some((headline, diagnostics)) = error.diagnostics() else {
            return self.line(error).append_hint(error.hint());
        };
        self.plain(headline).line(":");
        for (index, group) in diagnostics.chunk_by(|a, b| a.hint == b.hint).enumerate() {
            for diagnostic in group {
                self.plain("- ").line(diagnostic.message.replace('\n', "\n  "));
            }
            if index < Error::MAX_HINTS {
                self.append_hint(&group[0].hint);
            }
        }
        self
    }

    /// Appends the actions of `hint`.
    pub fn append_hint(&mut self, hint: &Hint) -> &mut Self {
        for action in hint.actions() {
            for line in format_action_description(action).lines() {
                self.styled(DIM, "hint: ").line(line);
            }
            for command in &action.commands {
                self.plain("  ").styled(COMMAND, command).line("");
            }
        }
        self
    }

    /// Appends a unified diff in git's default colors.
    pub fn patch(&mut self, patch: &str) -> &mut Self {
        let mut is_header = false;
        for line in patch.lines() {
            is_header = line.starts_with("diff ") || (is_header && !line.starts_with('@'));
            let style = match line.chars().next() {
                _ if is_header => BOLD,
                Some('@') => COMMAND,
                Some('+') => AnsiColor::Green.on_default(),
                Some('-') => AnsiColor::Red.on_default(),
                _ => Style::new(),
            };
            self.styled(style, line).line("");
        }
        self
    }

    /// Returns the text without styles.
    pub fn to_plain_text(&self) -> String {
        anstream::adapter::strip_str(&self.0).collect()
    }

    /// Returns the text, with styles only if standard output has color.
    pub fn format_for_stdout(&self) -> String {
        if color::is_color_enabled(&io::stdout()) { self.0.clone() } else { self.to_plain_text() }
    }

    /// Writes the text to standard output. A write error is ignored: it usually means that the reader has exited.
    pub fn print_to_stdout(&self) {
        record_write_result(color::write_styled(io::stdout(), &self.0));
    }

    /// Writes the text through git's pager if standard output is a terminal.
    pub fn print_with_pager(&self, repo: &Repo) {
        let Some(mut pager) = spawn_pager(repo) else { return self.print_to_stdout() };
        // The user may quit the pager before it has read all input.
        if let Some(mut stdin) = pager.stdin.take() {
            let _ = stdin.write_all(self.format_for_stdout().as_bytes());
        }
        let _ = pager.wait();
    }

    /// Writes the text to standard error.
    pub fn print_to_stderr(&self) {
        let _ = color::write_styled(io::stderr(), &self.0);
    }
}

/// Returns the description of `action`, with a colon if commands follow it.
pub fn format_action_description(action: &SuggestedAction) -> String {
    if action.commands.is_empty() { action.description.clone() } else { format!("{}:", action.description) }
}

/// Returns `None` if standard output is not a terminal, or if no pager can be started.
fn spawn_pager(repo: &Repo) -> Option<Child> {
    if !io::stdout().is_terminal() {
        return None;
    }
    let command_line = repo.git(["var", "GIT_PAGER"]).read_text().ok().filter(|pager| !pager.is_empty())?;
    let less_options = std::env::var_os("LESS").unwrap_or("FRX".into());
    platform::build_shell_command(&command_line).env("LESS", less_options).stdin(Stdio::piped()).spawn().ok()
}

/// Prints `json` and a newline, escaping the terminal control characters that JSON allows unescaped.
pub fn print_json(json: &str) -> io::Result<()> {
    let mut line = String::with_capacity(json.len() + 1);
    for c in json.chars().filter(|c| *c != '\r') {
        let _ = if text::is_terminal_control(c) { write!(line, "\\u{:04x}", u32::from(c)) } else { line.write_char(c) };
    }
    writeln!(io::stdout(), "{line}")
}

/// The exit status of a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    /// The command succeeded.
    Success = 0,
    /// The command or one of its checks failed.
    Failure = 1,
    /// The arguments are invalid.
    Usage = 2,
    /// A merge is paused until a conflict is resolved.
    Paused = 3,
}

/// The output format of a command.
#[derive(Debug, Clone, Copy)]
pub struct Output {
    /// Whether `--json` was passed.
    pub is_json: bool,
}

impl Output {
    /// Prints `value` as JSON, or as the text that `format_text` builds.
    pub fn print_result<T: Serialize>(self, value: &T, format_text: impl FnOnce(&mut StyledText, &T)) -> ExitStatus {
        if self.is_json && io::stdout().is_terminal() {
            record_write_result(print_json(&serde_json::to_string(value).unwrap_or_default()));
        } else if self.is_json {
            let mut stdout = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
            let result = serde_json::to_writer(&mut stdout, value).map_err(io::Error::from);
            record_write_result(result.and_then(|()| writeln!(stdout)).and_then(|()| stdout.flush()));
        } else {
            let mut text = StyledText::default();
            format_text(&mut text, value);
            text.print_to_stdout();
        }
        ExitStatus::Success
    }

    /// Prints `error`: as JSON on standard output, or as text on standard error.
    pub fn print_error(self, error: &Error) -> ExitStatus {
        if self.is_json {
            self.print_result(&error.to_json(), |_, _| {});
        } else {
            StyledText::default().error(error).print_to_stderr();
        }
        if error.code() == ErrorCode::Usage { ExitStatus::Usage } else { ExitStatus::Failure }
    }
}

/// The cause of the first failed write to standard output.
static WRITE_FAILURE: OnceLock<String> = OnceLock::new();

/// Records a failed write to standard output. A reader that closes the pipe has seen enough, which is no failure.
pub fn record_write_result(result: io::Result<()>) {
    if let Err(cause) = result
        && cause.kind() != io::ErrorKind::BrokenPipe
    {
        WRITE_FAILURE.get_or_init(|| cause.to_string());
    }
}

/// Flushes standard output, and returns the error of the first write that failed.
pub fn find_write_error() -> Option<Error> {
    record_write_result(io::stdout().flush());
    let message = format!("cannot write to standard output: {}", WRITE_FAILURE.get()?);
    Some(Error::new(ErrorCode::Io, message, "The command has run, but its output is lost. Redirect it elsewhere."))
}
