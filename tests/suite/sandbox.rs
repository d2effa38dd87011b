//! Isolated test repositories, and the commands that run in them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use assert_fs::{TempDir, fixture::ChildPath, prelude::*};
use serde_json::Value;

const GLOBAL_GIT_CONFIG: &str =
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n";

/// A working directory under a temporary `HOME`, isolated from the machine's git configuration and environment.
///
/// Clones share the `HOME`, which is deleted when the last of them is dropped.
#[derive(Clone)]
pub struct TestRepo {
    pub path: PathBuf,
    home: Arc<TempDir>,
    env: Vec<(String, String)>,
}

/// The exit code and the output of a finished command.
#[derive(Debug)]
pub struct CommandOutput {
    /// -1 if a signal terminated the command.
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// Asserts exit code 0, and returns stdout without trailing whitespace.
    #[track_caller]
    pub fn assert_success(self) -> String {
        assert_eq!(self.exit_code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout.trim_end().to_owned()
    }

    /// Asserts a nonzero exit code, and returns stdout followed by stderr.
    #[track_caller]
    pub fn assert_failure(self) -> String {
        assert_ne!(self.exit_code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }

    /// Asserts `expected_exit_code`, and parses stdout as exactly one JSON value.
    #[track_caller]
    pub fn parse_json(self, expected_exit_code: i32) -> Value {
        assert_eq!(self.exit_code, expected_exit_code, "{}{}", self.stdout, self.stderr);
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {}{}", self.stdout, self.stderr),
        }
    }
}

/// Returns the directory that contains the binaries under test.
pub fn get_binary_directory() -> &'static Path {
    assert_cmd::cargo::cargo_bin!("git-kitty").parent().unwrap()
}

impl TestRepo {
    /// Creates a repository with one commit on `main`.
    pub fn new() -> Self {
        let repo = Self::empty();
        repo.run_git("init -q");
        repo.commit_files(&[("README.md", "hello\n")]);
        repo
    }

    /// Creates the empty directory `~/repo`, without running `git init`.
    pub fn empty() -> Self {
        let home = TempDir::new().unwrap();
        home.child(".gitconfig").write_str(GLOBAL_GIT_CONFIG).unwrap();
        home.child("repo").create_dir_all().unwrap();
        let path = home.child("repo").canonicalize().unwrap();
        Self { path, home: Arc::new(home), env: Vec::new() }
    }

    /// Returns a handle with the same `HOME` for `path`, which is absolute or relative to this directory.
    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path), ..self.clone() }
    }

    /// Returns a handle whose commands have the environment variable `name` set to `value`.
    pub fn with_env(&self, name: &str, value: &str) -> Self {
        let mut repo = self.clone();
        repo.env.push((name.into(), value.into()));
        repo
    }

    /// Returns the path of `HOME`, with symlinks resolved.
    pub fn get_home(&self) -> PathBuf {
        self.home.canonicalize().unwrap()
    }

    /// Builds an isolated command in this directory, with the binaries under test first on `PATH`.
    pub fn build_command(&self, program: &str) -> Command {
        let mut search_path = vec![get_binary_directory().to_owned()];
        search_path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let home = self.get_home();

        let mut command = Command::new(program);
        command
            .current_dir(&self.path)
            .env_clear()
            .env("PATH", std::env::join_paths(search_path).unwrap())
            .env("HOME", &home)
            .env("TMPDIR", &home)
            .env("GIT_CEILING_DIRECTORIES", &home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_EDITOR", "true")
            .envs(self.env.iter().cloned());
        if let Some(coverage_file) = std::env::var_os("LLVM_PROFILE_FILE") {
            command.env("LLVM_PROFILE_FILE", coverage_file);
        }
        command
    }

    /// Runs `script` with `sh -c`, with `stdin` on its standard input.
    pub fn run_shell_with_stdin(&self, script: &str, stdin: &str) -> CommandOutput {
        let mut command = assert_cmd::Command::from_std(self.build_command("sh"));
        let output = command.args(["-c", script]).write_stdin(stdin).output().unwrap();
        CommandOutput {
            exit_code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }

    /// Runs `script` with `sh -c`, with an empty standard input.
    pub fn run_shell(&self, script: &str) -> CommandOutput {
        self.run_shell_with_stdin(script, "")
    }

    /// Runs `git ARGS`, asserts success and returns stdout.
    #[track_caller]
    pub fn run_git(&self, args: &str) -> String {
        self.run_shell(&format!("git {args}")).assert_success()
    }

    /// Runs `git kitty ARGS`.
    pub fn run_kitty(&self, args: &str) -> CommandOutput {
        self.run_shell(&format!("git kitty {args}"))
    }

    /// Runs `git kitty ARGS --json`, asserts success and returns the parsed output.
    #[track_caller]
    pub fn run_json(&self, args: &str) -> Value {
        self.run_kitty(&format!("{args} --json")).parse_json(0)
    }

    /// Runs `git kitty ARGS --json`, asserts that it fails with `expected_code` and a hint, and returns the error.
    #[track_caller]
    pub fn expect_error(&self, args: &str, expected_code: &str) -> Value {
        let error = self.run_kitty(&format!("{args} --json")).parse_json(1)["error"].take();
        assert_eq!(error["code"], expected_code, "{error:#}");
        assert!(!error["hint"].as_str().unwrap().is_empty(), "{error:#}");
        error
    }

    /// Writes `content` to `path`, creating its parent directories.
    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        ChildPath::new(self.path.join(path)).write_binary(content.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, path: &str) -> String {
        match fs::read_to_string(self.path.join(path)) {
            Ok(content) => content,
            Err(error) => panic!("cannot read {path}: {error}"),
        }
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.path.join(path).exists()
    }

    /// Writes each `(path, content)` of `files`, commits all changes and returns the commit id.
    #[track_caller]
    pub fn commit_files(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write_file(path, content);
        }
        self.run_shell("git add -A && git commit -q --allow-empty -m change && git rev-parse HEAD").assert_success()
    }
}
