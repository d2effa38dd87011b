//! `git kitty run`, with shell scripts as agents.

mod faulty_agents;
mod integration;
mod interruption;
mod limits;
mod missions;
mod planning;
mod roles;

use std::{
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::sandbox::TestRepo;

/// Appends the number of its attempt to the package's file, and submits that.
pub const IMPLEMENTER: &str =
    r#"echo $KITTY_ATTEMPT >>$KITTY_WP && git add $KITTY_WP && git commit -qm "$KITTY_WP" && git kitty submit"#;
pub const REVIEWER: &str = "git kitty approve";
pub const RUN: &str = "run --implementer coder --reviewer judge";

/// Creates a mission whose packages each own the file that is named like them, with `dependencies[index]`.
pub fn create_mission(dependencies: &[&str]) -> TestRepo {
    let files: Vec<_> = (1..=dependencies.len()).map(|number| format!("WP{number:02}")).collect();
    let packages: Vec<_> = files.iter().map(String::as_str).zip(dependencies.iter().copied()).collect();
    let repo = TestRepo::with_mission(&packages);
    repo.define_agents(IMPLEMENTER, REVIEWER);
    repo
}

impl TestRepo {
    /// Defines the runner `name`. It first saves its brief as `~/brief-WP-ROLE-ATTEMPT`.
    pub fn define_runner(&self, name: &str, script: &str) {
        let script = format!("cat >~/brief-$KITTY_WP-$KITTY_ROLE-$KITTY_ATTEMPT\n{script}");
        let mut command = self.build_command("git");
        assert!(command.args(["config", &format!("kitty.runner.{name}.command"), &script]).status().unwrap().success());
    }

    pub fn define_agents(&self, implementer: &str, reviewer: &str) {
        self.define_runner("coder", implementer);
        self.define_runner("judge", reviewer);
    }

    #[track_caller]
    fn read_home_file(&self, name: &str) -> String {
        self.join(self.get_home()).read_file(name)
    }

    /// Runs the supervisor with `args`, and asserts its outcome and the matching exit code.
    #[track_caller]
    pub fn supervise(&self, args: &str, expected_outcome: &str) -> Value {
        let output = self.run_kitty(&format!("{RUN} {args} --json"));
        let events = output.stderr.clone();
        let result = output.parse_json(i32::from(!["landed", "approved"].contains(&expected_outcome)));
        assert_eq!(result["outcome"], expected_outcome, "{events}{result:#}");
        result
    }

    /// Starts the supervisor in the background. The child's id is that of the supervisor itself.
    fn spawn_supervisor(&self, args: &str) -> Child {
        let mut command = self.build_command("sh");
        command.args(["-c", &format!("exec git-kitty {RUN} {args} --json 2>>~/events")]);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    fn wait_for_home_file(&self, name: &str) {
        wait_until(name, || self.get_home().join(name).exists());
    }

    /// Lists the command lines of the processes that have this repository's `HOME`.
    fn list_processes(&self) -> Vec<String> {
        let variable = format!("\0HOME={}\0", self.get_home().display());
        let read = |path| String::from_utf8_lossy_owned(std::fs::read(path).unwrap_or_default());
        let directories = std::fs::read_dir("/proc").into_iter().flatten().map(|entry| entry.unwrap().path());
        let matches = directories.filter(|path| format!("\0{}", read(path.join("environ"))).contains(&variable));
        matches.map(|path| read(path.join("cmdline"))).collect()
    }
}

#[track_caller]
fn wait_until(description: &str, condition: impl Fn() -> bool) {
    let started_at = Instant::now();
    while !condition() {
        assert!(started_at.elapsed() < Duration::from_mins(2), "timed out waiting for {description}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn read_result(supervisor: Child) -> Value {
    serde_json::from_slice(&supervisor.wait_with_output().unwrap().stdout).unwrap()
}

/// Returns the outcomes of the attempts at `code`, in order and separated by spaces.
fn list_outcomes(result: &Value, code: &str) -> String {
    let attempts = result["attempts"].as_array().unwrap().iter().filter(|attempt| attempt["work_package"] == code);
    attempts.map(|attempt| attempt["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Returns a script that runs `first_script` in the first attempt at WP01, and `script` otherwise.
fn run_once(first_script: &str, script: &str) -> String {
    format!("if [ $KITTY_WP$KITTY_ATTEMPT = WP011 ]; then\n{first_script}\nelse\n{script}\nfi")
}
