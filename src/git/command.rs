//! Spawning the `git` program.

use std::{
    ffi::OsStr,
    io::{IsTerminal, Write},
    path::Path,
    process::{Command, ExitStatus, Output, Stdio},
    time::Instant,
};

use crate::util::{Error, ErrorCode, FileLock, IoContext, Result, platform, redact_credentials, shell};

/// Variables that bind git to one checkout. Hooks inherit them, and they would override the working directory.
const CHECKOUT_VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
/// Variables that `git --literal-pathspecs` and similar options set. They would change the meaning of our pathspecs.
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];
const MIN_VERSION: (u32, u32) = (2, 39);

/// One invocation of git. Its standard input is empty unless [`Self::stdin`] sets it.
#[must_use]
pub struct GitCommand {
    command: Command,
    input: Option<Vec<u8>>,
}

impl GitCommand {
    /// Builds `git ARGS` with `directory` as its working directory.
    pub fn new<S: AsRef<OsStr>>(directory: &Path, args: impl IntoIterator<Item = S>) -> Self {
        let mut command = Command::new("git");
        command.args(args);
        for name in PATHSPEC_VARIABLES {
            command.env_remove(name);
        }
        Self::set_checkout_directory(&mut command, directory);
        Self { command, input: None }
    }

    /// Makes `command`, and any git process that it spawns, use the checkout at `directory`.
    pub fn set_checkout_directory(command: &mut Command, directory: &Path) {
        command.current_dir(directory);
        for name in CHECKOUT_VARIABLES {
            command.env_remove(name);
        }
        FileLock::declare_held_locks(command);
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    /// Adds arguments.
    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the standard input.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Lets git finish if a harness kills our process group at a timeout. A killed git leaves lock files and
    /// partly written files. It has no effect on a terminal, where a hook may prompt for input.
    pub fn detach_process_group(mut self) -> Self {
        if !std::io::stdin().is_terminal() && !std::io::stderr().is_terminal() {
            platform::detach_process_group(&mut self.command);
        }
        self
    }

    /// Runs git and captures its output. A nonzero exit status is not an error.
    pub fn output(&mut self) -> Result<Output> {
        let started_at = Instant::now();
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        let spawn_result = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawn_result.with_path_context("start git in", self.working_directory())?;
        let pending_input = child.stdin.take().zip(self.input.as_deref());
        std::thread::scope(|scope| {
            // Without a thread, a git that writes while it reads would deadlock on a full pipe.
            // If git closes its input early, its exit status reports the cause.
            if let Some((mut stdin, bytes)) = pending_input {
                scope.spawn(move || drop(stdin.write_all(bytes)));
            }
            child.wait_with_output()
        })
        .inspect(|output| self.log_invocation(output.status, started_at))
        .with_path_context("run git in", self.working_directory())
    }

    fn log_invocation(&self, status: ExitStatus, started_at: Instant) {
        log::debug!(
            "git {} in {}: {status}, {:.1?}",
            redact_credentials(&shell::quote_all(self.command.get_args().map(OsStr::display))),
            self.working_directory().display(),
            started_at.elapsed()
        );
    }

    /// Runs git with inherited standard streams, so that its pager and colors apply.
    pub fn run_attached(mut self) -> Result<ExitStatus> {
        let started_at = Instant::now();
        self.command
            .status()
            .inspect(|status| self.log_invocation(*status, started_at))
            .with_path_context("start git in", self.working_directory())
    }

    /// Returns the standard output. A nonzero exit status is an error.
    pub fn read_bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.build_error(&output)) }
    }

    /// Returns the standard output as text, without trailing line endings.
    pub fn read_text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read_bytes()?).trim_end_matches(['\n', '\r']).into())
    }

    /// Returns the NUL-terminated fields of `-z` output.
    pub fn read_fields(self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.read_bytes()?).split_terminator('\0').map(String::from).collect())
    }

    /// Runs git and discards its output. A nonzero exit status is an error.
    pub fn run(self) -> Result<()> {
        self.read_bytes().map(drop)
    }

    /// Returns the standard output, or `None` for exit status 1, which git's queries use for "not found".
    pub fn read_optional_text(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().into())),
            Some(1) => Ok(None),
            _ => Err(self.build_error(&output)),
        }
    }

    /// Builds the error for a failed invocation. The message includes git's output, which some callers search.
    pub fn build_error(&self, output: &Output) -> Error {
        // An unsupported version is the most likely cause.
        if let Err(error) = require_version() {
            return error;
        }
        let mut args = self.command.get_args().map(OsStr::to_string_lossy);
        let subcommand = args.find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or_default();
        let termination = match output.status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was terminated ({})", output.status),
        };
        let mut message = format!("git {subcommand} {termination} in {}", self.working_directory().display());
        let streams = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
        if streams.iter().any(|text| !text.is_empty()) {
            message += &format!(": {}", streams.join("\n").trim());
        }
        Error::new(ErrorCode::Git, message, "Fix the error that git reports, then run the command again.")
    }

    fn working_directory(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new("."))
    }
}

/// Fails if git is older than 2.39.
pub fn require_version() -> Result<()> {
    let stdout = GitCommand::new(Path::new("."), ["version"]).output()?.stdout;
    let version = String::from_utf8_lossy(&stdout);
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    if numbers.next().zip(numbers.next()) < Some(MIN_VERSION) {
        let (major, minor) = MIN_VERSION;
        let message = format!("git kitty requires git {major}.{minor} or later, found {}", version.trim());
        return Err(Error::new(ErrorCode::GitTooOld, message, "Install a newer git: https://git-scm.com/downloads"));
    }
    Ok(())
}

/// Terminates each of `fields` with NUL, as input for a `-z` option.
pub(super) fn join_with_nul(fields: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut input = String::new();
    for field in fields {
        input.extend([field.as_ref(), "\0"]);
    }
    input
}
