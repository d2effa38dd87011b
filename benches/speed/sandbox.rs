//! Runs and times commands in an isolated environment.

use std::{
    env,
    ffi::OsString,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use serde_json::Value;

/// The directory of [`Sandbox::install_script`], relative to the home directory.
const SCRIPT_DIR: &str = "bin";

/// A working directory with a temporary home. Commands inherit no git config, and no variable except `PATH`.
#[derive(Clone)]
pub struct Sandbox {
    pub path: PathBuf,
    home: PathBuf,
    search_path: OsString,
}

/// The result and duration of a finished command.
pub struct CommandOutput {
    pub seconds: f64,
    pub succeeded: bool,
    pub stdout: String,
    stderr: String,
    command_line: String,
}

impl CommandOutput {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.succeeded, "command failed: {}", self.format_details());
        self
    }

    /// Asserts that standard output contains `expected`.
    #[track_caller]
    pub fn assert_contains(&self, expected: &str) -> &Self {
        assert!(self.stdout.contains(expected), "stdout does not contain {expected:?}: {}", self.format_details());
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("stdout is not JSON ({error}): {}", self.format_details()))
    }

    fn format_details(&self) -> String {
        format!("{}\n{}{:.4000}", self.command_line, self.stderr, self.stdout)
    }
}

impl Sandbox {
    /// Sets up `home` as the home directory, with `bin_dir` first on `PATH`.
    pub fn new(home: &Path, bin_dir: &Path) -> Self {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = dunce::canonicalize(home).unwrap();
        let directories = [bin_dir.into(), path.join(SCRIPT_DIR)].into_iter().chain(env::split_paths(&inherited));
        let search_path = env::join_paths(directories).unwrap();
        let sandbox = Self { home: path.clone(), path, search_path };
        // Automatic maintenance would run in the background and slow down the next timed command.
        let config = "[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n\
                      [gc]\nauto = 0\n[maintenance]\nauto = false\n[receive]\nautogc = false\n";
        sandbox.write_file(".gitconfig", config);
        sandbox
    }

    /// Returns a sandbox with the same home and the working directory `path`, absolute or relative to `self.path`.
    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path), ..self.clone() }
    }

    /// Creates an empty directory `<prefix>-<number>` in the home directory.
    pub fn create_unique_dir(&self, prefix: &str) -> Self {
        let mut paths = (1..).map(|number| self.home.join(format!("{prefix}-{number}")));
        let directory = self.join(paths.find(|path| !path.exists()).unwrap());
        fs::create_dir(&directory.path).unwrap();
        directory
    }

    pub fn find_program(&self, program: &str) -> Option<PathBuf> {
        let file_name = format!("{program}{}", env::consts::EXE_SUFFIX);
        env::split_paths(&self.search_path).map(|directory| directory.join(&file_name)).find(|path| path.is_file())
    }

    /// Splits `command_line` by shell quoting rules, without running a shell.
    pub fn build_command(&self, command_line: &str) -> Command {
        let args = shlex::split(command_line).unwrap();
        // Given a bare program name and a changed PATH, std forks instead of spawning, which takes as long as a fast
        // command does.
        let program = self.find_program(&args[0]).unwrap_or_else(|| panic!("{} is not on PATH", args[0]));
        let mut command = Command::new(program);
        command.args(&args[1..]).current_dir(&self.path).env_clear().env("PATH", &self.search_path);
        command.env("HOME", &self.home).env("TMPDIR", &self.home).env("GIT_CEILING_DIRECTORIES", &self.home);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("LANG", "C.UTF-8");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    /// Runs a command that may fail. Deadlocks if the command fills an output pipe before it has read `stdin`.
    pub fn run_unchecked(&self, command_line: &str, stdin: &str) -> CommandOutput {
        let mut command = self.build_command(command_line);
        let start = Instant::now();
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        // A command may exit without reading its input.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        let output = child.wait_with_output().unwrap();
        CommandOutput {
            seconds: start.elapsed().as_secs_f64(),
            succeeded: output.status.success(),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
            command_line: command_line.into(),
        }
    }

    /// Runs a command and asserts that it succeeds.
    #[track_caller]
    pub fn run(&self, command_line: &str) -> CommandOutput {
        self.run_unchecked(command_line, "").assert_success()
    }

    #[track_caller]
    pub fn run_kitty(&self, args: &str) -> CommandOutput {
        self.run(&format!("git kitty {args}"))
    }

    #[track_caller]
    pub fn run_kitty_json(&self, args: &str) -> Value {
        self.run_kitty(&format!("{args} --json")).parse_json()
    }

    /// Returns the peak resident memory, in MB, of the command's largest process, or `None` without GNU time.
    pub fn measure_peak_memory(&self, command_line: &str) -> Option<f64> {
        self.run_with_peak_memory(command_line).1
    }

    /// Like [`Self::run`], and also returns the result of [`Self::measure_peak_memory`].
    ///
    /// Calling `wait4` here would overstate the peak: a child's peak starts at that of the process that spawned it.
    pub fn run_with_peak_memory(&self, command_line: &str) -> (CommandOutput, Option<f64>) {
        if self.find_program("time").is_none() || !self.run_unchecked("time -f %M true", "").succeeded {
            return (self.run(command_line), None);
        }
        let output = self.run(&format!("time -f %M {command_line}"));
        let kilobytes = output.stderr.lines().last().and_then(|line| line.parse::<f64>().ok());
        (output, kilobytes.map(|kilobytes| kilobytes / 1024.0))
    }

    /// Installs the shell script `body` as the program `name`. It precedes any installed program of that name.
    pub fn install_script(&self, name: &str, body: &str) {
        let script_dir = self.join(self.home.join(SCRIPT_DIR));
        script_dir.write_file(name, format!("#!/bin/sh\n{body}\n"));
        script_dir.run(&format!("chmod +x {name}"));
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.path.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    /// Removes the directory `path` recursively, if it exists.
    pub fn remove_dir(&self, path: &str) {
        let path = self.path.join(path);
        if path.exists() {
            fs::remove_dir_all(path).unwrap();
        }
    }

    /// Commits every file that is not ignored.
    #[track_caller]
    pub fn commit_all(&self) {
        self.run("git add -A");
        self.run("git commit -q --allow-empty -m Change");
    }

    pub fn resolve_head(&self) -> String {
        self.run("git rev-parse HEAD").stdout.trim().into()
    }
}

/// Quotes `path` as one argument of a command line.
pub fn quote_path(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into()
}
