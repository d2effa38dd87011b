//! Running a command with a timeout, and ending every process that it started.

#[cfg(unix)]
use std::collections::HashSet;
use std::{
    io::{self, PipeReader, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{EventId, cancellation};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The time between SIGTERM and SIGKILL.
pub const TERMINATION_GRACE_PERIOD: Duration = Duration::from_secs(2);
/// A surviving process can keep the output pipe open, so the wait for its end is limited.
pub const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// The limits of [`run_process_tree`].
#[derive(Debug, Clone, Copy, Default)]
pub struct ProcessLimits {
    /// The time after which the process tree is ended; `None` for no limit.
    pub timeout: Option<Duration>,
    /// Whether background processes survive a successful exit of the command.
    pub keeps_background_processes: bool,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProcessOutcome {
    /// It exited, or a signal from another process ended it.
    Exited(ExitStatus),
    /// It reached its timeout.
    TimedOut,
    /// The calling thread's [`cancellation`] check became true.
    Canceled,
}

/// Runs `command` with an empty standard input, and passes its standard output and error to `on_output`.
///
/// Its descendants are killed when it ends, and also if this process dies first.
pub fn run_process_tree(
    command: Command,
    limits: ProcessLimits,
    on_output: impl FnMut(&[u8]),
) -> io::Result<ProcessOutcome> {
    run_process_tree_with_input(command, Vec::new(), limits, on_output)
}

/// Like [`run_process_tree`], with `input` on standard input.
pub fn run_process_tree_with_input(
    mut command: Command,
    input: Vec<u8>,
    limits: ProcessLimits,
    mut on_output: impl FnMut(&[u8]),
) -> io::Result<ProcessOutcome> {
    let (reader, writer) = io::pipe()?;
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    command.stdout(writer.try_clone()?).stderr(writer);
    let mut tree = ProcessTree::new(EventId::generate().as_str(), &mut command)?;
    let mut child = command.spawn()?;
    tree.set_root(Some(child.id()));
    // The command has the write ends of the output pipe.
    drop(command);
    if let Some(mut stdin) = child.stdin.take() {
        // The command need not read its input, so the write may block or fail.
        thread::spawn(move || stdin.write_all(&input));
    }
    let chunks = read_in_background(reader);
    let started_at = Instant::now();
    let outcome = loop {
        if let Some(status) = child.try_wait()? {
            break ProcessOutcome::Exited(status);
        }
        if limits.timeout.is_some_and(|timeout| started_at.elapsed() >= timeout) {
            break ProcessOutcome::TimedOut;
        }
        if cancellation::require_not_canceled().is_err() {
            break ProcessOutcome::Canceled;
        }
        forward_chunk(&chunks, &mut on_output);
    };
    match outcome {
        ProcessOutcome::Exited(status) if status.success() && limits.keeps_background_processes => tree.detach(),
        ProcessOutcome::Exited(_) => {}
        ProcessOutcome::TimedOut | ProcessOutcome::Canceled => {
            tree.terminate();
            let deadline = Instant::now() + TERMINATION_GRACE_PERIOD;
            while child.try_wait()?.is_none() && Instant::now() < deadline {
                forward_chunk(&chunks, &mut on_output);
            }
            child.kill()?;
            child.wait()?;
        }
    }
    drop(tree);
    let deadline = Instant::now() + DRAIN_TIMEOUT;
    while let Some(remaining_time) = deadline.checked_duration_since(Instant::now())
        && let Ok(chunk) = chunks.recv_timeout(remaining_time)
    {
        on_output(&chunk);
    }
    Ok(outcome)
}

/// Waits at most [`POLL_INTERVAL`] for output.
fn forward_chunk(chunks: &Receiver<Vec<u8>>, on_output: &mut impl FnMut(&[u8])) {
    match chunks.recv_timeout(POLL_INTERVAL) {
        Ok(chunk) => on_output(&chunk),
        Err(RecvTimeoutError::Timeout) => {}
        Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL_INTERVAL),
    }
}

fn read_in_background(mut reader: PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            // Without a receiver the output is discarded, so that a surviving process does not block.
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    receiver
}

/// Builds the name of the environment variable that identifies the descendants which have left a process group.
#[cfg(unix)]
fn build_marker_variable(marker: &str) -> String {
    format!("KITTY_PROCESS_TREE_{marker}")
}

/// A process id, and the inode number of its directory in `/proc`, which differs when the id is reused.
#[cfg(unix)]
type ProcessIdentity = (Pid, u64);

/// Lists the running processes. Without Linux's `/proc`, it finds none.
#[cfg(unix)]
fn list_processes() -> HashSet<ProcessIdentity> {
    use std::os::unix::fs::DirEntryExt;
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?, entry.ino()))).collect()
}

/// Sends `signal` to the processes whose marker starts with `marker`, and returns whether there are any.
///
/// Reading an environment is slow, so `older_processes`, which were running before the marker existed, are skipped.
#[cfg(unix)]
fn signal_marked_processes(marker: &str, signal: Option<Signal>, older_processes: &HashSet<ProcessIdentity>) -> bool {
    let variable = build_marker_variable(marker);
    let finder = memchr::memmem::Finder::new(&variable);
    let mut has_process = false;
    // `std::fs::read` starts with small reads, because these files have no size.
    let mut environment = Vec::with_capacity(64 << 10);
    for (process_id, _) in list_processes().difference(older_processes) {
        environment.clear();
        if let Ok(file) = std::fs::File::open(format!("/proc/{process_id}/environ"))
            && file.take(u64::MAX).read_to_end(&mut environment).is_ok()
            && finder.find(&environment).is_some()
        {
            has_process = true;
            // An error means that the process has exited.
            let _ = signal.map(|signal| kill_process(*process_id, signal));
        }
    }
    has_process
}

/// Ends the processes of every [`ProcessTree`] whose marker starts with `marker`, and waits for them.
///
/// They get SIGTERM first, on which git deletes its lock files.
#[cfg_attr(windows, expect(unused_variables))]
pub fn end_marked_processes(marker: &str) {
    #[cfg(unix)]
    end_newer_marked_processes(marker, &HashSet::new());
}

#[cfg(unix)]
fn end_newer_marked_processes(marker: &str, older_processes: &HashSet<ProcessIdentity>) {
    let started_at = Instant::now();
    let mut signal = Some(Signal::TERM);
    // A process in an uninterruptible wait survives even SIGKILL.
    while signal_marked_processes(marker, signal, older_processes)
        && started_at.elapsed() < 2 * TERMINATION_GRACE_PERIOD
    {
        thread::sleep(POLL_INTERVAL);
        signal = (started_at.elapsed() >= TERMINATION_GRACE_PERIOD).then_some(Signal::KILL);
    }
}

/// A process group whose leader is a watchdog. Dropping it ends the group, and the descendants that have left it.
///
/// The watchdog kills them at the end of its standard input, which comes if this process is killed.
#[cfg(unix)]
pub struct ProcessTree {
    /// `None` after [`Self::detach`].
    watchdog: Option<Child>,
    marker: String,
    older_processes: HashSet<ProcessIdentity>,
}

#[cfg(unix)]
impl ProcessTree {
    const WATCHDOG_SCRIPT: &str = "trap '' HUP INT TERM; read -r line; \
        kill -s KILL $(grep -ls \"$0\" /proc/[0-9]*/environ | cut -d/ -f3) 0";

    /// Makes `command` start in a new tree. `marker` is unique, and valid in the name of a variable.
    pub fn new(marker: &str, command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let variable = build_marker_variable(marker);
        let mut watchdog_command = super::platform::build_shell_command(Self::WATCHDOG_SCRIPT);
        watchdog_command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = watchdog_command.arg(&variable).process_group(0).spawn()?;
        command.env(variable, "1").process_group(watchdog.id().cast_signed());
        Ok(Self { watchdog: Some(watchdog), marker: marker.into(), older_processes: list_processes() })
    }

    /// Records the id of the command's process, which only Windows needs.
    pub fn set_root(&mut self, _process_id: Option<u32>) {}

    /// Asks every process to exit.
    pub fn terminate(&mut self) {
        self.signal_group(Signal::TERM);
    }

    fn detach(&mut self) {
        if let Some(mut watchdog) = self.watchdog.take() {
            // An error means that the command has killed its own group.
            let _ = watchdog.kill();
            let _ = watchdog.wait();
        }
    }

    fn signal_group(&self, signal: Signal) {
        // The group's id cannot be reused until its leader has been waited for.
        let _ = self.watchdog.as_ref().map(|watchdog| kill_process_group(Pid::from_child(watchdog), signal));
    }
}

#[cfg(unix)]
impl Drop for ProcessTree {
    fn drop(&mut self) {
        if self.watchdog.is_some() {
            end_newer_marked_processes(&self.marker, &self.older_processes);
            self.signal_group(Signal::KILL);
            self.detach();
        }
    }
}

/// Windows finds the descendants only of a running process, so background processes survive a normal exit.
#[cfg(windows)]
pub struct ProcessTree {
    root_id: Option<u32>,
}

#[cfg(windows)]
impl ProcessTree {
    /// Creates a tree whose root is not known yet.
    pub fn new(_marker: &str, _command: &mut Command) -> io::Result<Self> {
        Ok(Self { root_id: None })
    }

    /// Records the id of the command's process.
    pub fn set_root(&mut self, process_id: Option<u32>) {
        self.root_id = process_id;
    }

    /// Kills every process.
    pub fn terminate(&mut self) {
        if let Some(root_id) = self.root_id {
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &root_id.to_string()]).output();
        }
    }

    fn detach(&mut self) {}
}
