//! Runs and prints the demo's commands, isolated from the user's git configuration.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempDir;

use crate::{
    cli::{
        color, layout,
        output::{BOLD, COMMAND, DIM, Output, StyledText},
    },
    util::{Error, ErrorCode, Hint, IoContext, KittyCommand, Result, fs, platform, text},
};

/// Inherited variables with these prefixes could change the behavior of git or git kitty.
const REMOVED_VARIABLE_PREFIXES: [&str; 3] = ["GIT_", "KITTY_", "XDG_"];

/// The result of `demo`.
#[derive(Serialize, JsonSchema)]
pub struct DemoResult {
    /// The root of the demo repository, which is not deleted.
    pub repository: PathBuf,
    /// The commands that the demo showed, in order.
    #[serde(rename = "steps")]
    commands: Vec<DemoCommand>,
}

/// One command that the demo ran.
#[derive(Serialize, JsonSchema)]
struct DemoCommand {
    /// The shell command line.
    command: String,
    /// Its working directory.
    #[serde(rename = "dir")]
    directory: PathBuf,
    /// Whether it exited with status 0.
    succeeded: bool,
    /// Its standard output and standard error, interleaved.
    output: String,
}

/// Runs commands in the demo repository, and records them in `result`.
pub struct DemoRunner {
    pub result: DemoResult,
    /// `HOME` of the child processes, which contains their only global git configuration.
    home_directory: TempDir,
    /// `PATH` of the child processes, which starts with this executable's directory.
    search_path: OsString,
    output: Output,
}

impl DemoRunner {
    pub fn new(directory: Option<PathBuf>, output: Output) -> Result<Self> {
        let directory = match directory {
            Some(directory) => directory,
            None => create_temp_directory()?.keep(),
        };
        if !fs::list_directory(&directory)?.is_empty() {
            let hint = Hint::new("Pass a new directory, or omit the argument", KittyCommand::new("demo"));
            return Err(Error::new(ErrorCode::UnsafePath, format!("{} is not empty", directory.display()), hint));
        }
        let repository = std::fs::create_dir_all(&directory)
            .and_then(|()| dunce::canonicalize(&directory))
            .with_path_context("create", &directory)?;
        let search_path = build_search_path()?;
        let home_directory = create_temp_directory()?;
        let color_mode = if !output.is_json && color::is_color_enabled(&io::stdout()) { "always" } else { "never" };
        fs::write_file(&home_directory.path().join(".gitconfig"), format!("[color]\nui = {color_mode}\n"))?;
        Ok(Self { result: DemoResult { repository, commands: Vec::new() }, home_directory, search_path, output })
    }

    fn print_text(&self, text: &StyledText) {
        if !self.output.is_json {
            text.print_to_stdout();
        }
    }

    pub fn print_heading(&self, title: &str) {
        let separator = if self.result.commands.is_empty() { "" } else { "\n" };
        self.print_text(StyledText::default().plain(separator).styled(BOLD, format_args!("━━ {title}")).line(""));
    }

    /// Describes a change that no printed command shows.
    pub fn print_note(&self, note: &str) {
        self.print_text(StyledText::default().line("").styled(DIM, note).line(""));
    }

    /// Runs a setup command without printing or recording it.
    pub fn run_silently(&self, directory: &Path, command_line: &str) -> Result<()> {
        self.capture_output(directory, command_line, true).map(drop)
    }

    /// Runs a command, and prints it with its output.
    pub fn run_command(&mut self, directory: &Path, command_line: &str) -> Result<()> {
        self.run_and_print(directory, command_line, true, usize::MAX)
    }

    /// Like [`Self::run_command`], but prints only the first line of output, as the rest is for an agent.
    pub fn run_truncated(&mut self, directory: &Path, command_line: &str) -> Result<()> {
        self.run_and_print(directory, command_line, true, 1)
    }

    /// Like [`Self::run_command`], for a command that must fail.
    pub fn run_expecting_failure(&mut self, directory: &Path, command_line: &str) -> Result<()> {
        self.run_and_print(directory, command_line, false, usize::MAX)
    }

    fn run_and_print(
        &mut self,
        directory: &Path,
        command_line: &str,
        expects_success: bool,
        max_lines: usize,
    ) -> Result<()> {
        let prompt = match directory.file_name() {
            Some(name) if directory != self.result.repository => format!("{} $ ", name.display()),
            _ => "$ ".into(),
        };
        self.print_text(
            StyledText::default().line("").styled(DIM, prompt).styled(COMMAND.bold(), command_line).line(""),
        );
        let output = self.capture_output(directory, command_line, expects_success)?;
        if !self.output.is_json {
            // The output derives only from the demo's own files, so its escape sequences need no sanitizing.
            let indented_output: String =
                output.lines().take(max_lines).map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
            let _ = color::write_styled(io::stdout(), &indented_output);
        }
        let omitted_count = output.lines().count().saturating_sub(max_lines);
        if omitted_count > 0 {
            let summary = format!("  … and {}", text::format_count(omitted_count, "more line"));
            self.print_text(StyledText::default().styled(DIM, summary).line(""));
        }
        self.result.commands.push(DemoCommand {
            command: command_line.into(),
            directory: directory.into(),
            succeeded: expects_success,
            output,
        });
        Ok(())
    }

    fn capture_output(&self, directory: &Path, command_line: &str, expects_success: bool) -> Result<String> {
        let mut command = platform::build_shell_command(&format!("exec 2>&1; {command_line}"));
        for (name, _) in std::env::vars_os() {
            if REMOVED_VARIABLE_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("HOME", self.home_directory.path()).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
        command.env("PATH", &self.search_path).env("COLUMNS", (layout::get_output_width() - 2).to_string());
        let result =
            command.current_dir(directory).stdin(Stdio::null()).output().with_path_context("start sh in", directory)?;
        let output = String::from_utf8_lossy_owned(result.stdout);
        if result.status.success() == expects_success {
            return Ok(output);
        }
        let message = format!(
            "the demo command `{command_line}` {} unexpectedly in {}:\n{}",
            if expects_success { "failed" } else { "succeeded" },
            directory.display(),
            anstream::adapter::strip_str(output.trim_end())
        );
        let hint = "The demo requires git 2.39 or later, sh and awk. If they are installed, please report this bug.";
        Err(Error::new(ErrorCode::Internal, message, hint))
    }
}

fn create_temp_directory() -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("kitty-demo-")
        .tempdir()
        .with_path_context("create a directory in", &std::env::temp_dir())
}

fn build_search_path() -> Result<OsString> {
    let executable = std::env::current_exe().with_path_context("find", "the current executable".as_ref())?;
    let inherited_path = std::env::var_os("PATH").unwrap_or_default();
    let directories = executable.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&inherited_path));
    std::env::join_paths(directories).map_err(io::Error::other).with_path_context("add to PATH", &executable)
}
