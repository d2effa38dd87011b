//! Running one agent's process: its input, its output, its time limits, and the end of its process tree.

use std::{
    io,
    process::{Command, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Child,
    sync::{oneshot, watch},
    time::{Instant, sleep_until, timeout_at},
};

use crate::util::process_tree::{DRAIN_TIMEOUT, ProcessTree, TERMINATION_GRACE_PERIOD};

/// The rest of a longer line is discarded.
const MAX_LINE_BYTES: usize = 8 << 20;
const CHUNK_BYTES: usize = 16 << 10;

/// The stream of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Why an agent's process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProcessEnd {
    /// It exited, with this status unless a signal ended it.
    Exited(Option<i32>),
    Timeout,
    IdleTimeout,
    OverBudget,
    Stopped,
}

impl ProcessEnd {
    pub fn describe(self) -> String {
        match self {
            Self::Exited(Some(status)) => format!("The agent exited with status {status}"),
            Self::Exited(None) => "A signal ended the agent".into(),
            Self::Timeout => "The agent was ended at --timeout".into(),
            Self::IdleTimeout => "The agent was ended at --idle-timeout".into(),
            Self::OverBudget => "The agent was ended at its share of --max-cost".into(),
            Self::Stopped => "The agent was stopped".into(),
        }
    }
}

/// An agent to run.
pub struct AgentProcess {
    pub command: Command,
    pub brief: String,
    /// Identifies its processes, also to a later supervisor.
    pub marker: String,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    /// It is stopped when this becomes true.
    pub stop_receiver: watch::Receiver<bool>,
    /// Likewise, for its cost.
    pub over_budget_receiver: watch::Receiver<bool>,
}

struct LineReader<R> {
    stream: Stream,
    /// `None` after the end of the stream.
    reader: Option<R>,
    chunk: Vec<u8>,
    line: Vec<u8>,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    fn new(stream: Stream, reader: Option<R>) -> Self {
        Self { stream, reader, chunk: Vec::with_capacity(CHUNK_BYTES), line: Vec::new() }
    }

    /// Waits for a chunk, or for the end of the stream. After that end it never returns. It is cancel-safe.
    async fn read_chunk(&mut self) {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
        if !matches!(reader.read_buf(&mut self.chunk).await, Ok(1..)) {
            self.reader = None;
        }
    }

    /// Passes the lines that the last chunk has completed to `on_line`.
    fn forward_lines(&mut self, on_line: &mut impl FnMut(Stream, &str)) {
        if self.reader.is_none() && !self.line.is_empty() {
            self.chunk.push(b'\n');
        }
        for part in self.chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() < MAX_LINE_BYTES {
                self.line.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                on_line(self.stream, String::from_utf8_lossy(&self.line).trim_end());
                self.line.clear();
            }
        }
        self.chunk.clear();
    }
}

struct OutputReader<F> {
    stdout: LineReader<tokio::process::ChildStdout>,
    stderr: LineReader<tokio::process::ChildStderr>,
    on_line: F,
}

impl<F: FnMut(Stream, &str)> OutputReader<F> {
    fn new(child: &mut Child, on_line: F) -> Self {
        let stdout = LineReader::new(Stream::Stdout, child.stdout.take());
        Self { stdout, stderr: LineReader::new(Stream::Stderr, child.stderr.take()), on_line }
    }

    fn is_open(&self) -> bool {
        self.stdout.reader.is_some() || self.stderr.reader.is_some()
    }

    async fn forward_chunk(&mut self) {
        tokio::select! {
            () = self.stdout.read_chunk() => self.stdout.forward_lines(&mut self.on_line),
            () = self.stderr.read_chunk() => self.stderr.forward_lines(&mut self.on_line),
        }
        // All agents share this thread, so one that floods its output must not keep it.
        tokio::task::yield_now().await;
    }
}

/// Ends `tree`, which waits for daemons that ignore SIGTERM.
///
/// It does not grow the runtime's pool: each thread there keeps the memory of the boards that it has loaded.
async fn end_tree(tree: ProcessTree) {
    let (sender, receiver) = oneshot::channel::<()>();
    std::thread::spawn(move || drop((tree, sender)));
    // The receiver wakes when the sender is dropped.
    let _ = receiver.await;
}

impl AgentProcess {
    /// Runs the agent until it exits or must end. When this returns, none of its descendants is left.
    pub async fn run(mut self, on_line: impl FnMut(Stream, &str)) -> io::Result<ProcessEnd> {
        if *self.stop_receiver.borrow() {
            return Ok(ProcessEnd::Stopped);
        }
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = ProcessTree::new(&self.marker, &mut self.command)?;
        let mut child = tokio::process::Command::from(self.command).kill_on_drop(true).spawn()?;
        tree.set_root(child.id());
        let mut output = OutputReader::new(&mut child, on_line);
        let stdin = child.stdin.take();
        // An agent may exit without reading its brief, or write before it reads.
        let brief_writer = tokio::spawn(async move { stdin?.write_all(self.brief.as_bytes()).await.ok() });
        let deadline = Instant::now() + self.timeout;
        let end = loop {
            tokio::select! {
                status = child.wait() => break ProcessEnd::Exited(status?.code()),
                () = sleep_until(deadline) => break ProcessEnd::Timeout,
                () = tokio::time::sleep(self.idle_timeout) => break ProcessEnd::IdleTimeout,
                _ = self.stop_receiver.wait_for(|is_stopped| *is_stopped) => break ProcessEnd::Stopped,
                _ = self.over_budget_receiver.wait_for(|is_over| *is_over) => break ProcessEnd::OverBudget,
                () = output.forward_chunk() => {}
            }
        };
        if !matches!(end, ProcessEnd::Exited(_)) {
            tree.terminate();
            let deadline = Instant::now() + TERMINATION_GRACE_PERIOD;
            loop {
                tokio::select! {
                    _ = child.wait() => break,
                    () = sleep_until(deadline) => child.kill().await?,
                    () = output.forward_chunk() => {}
                }
            }
        }
        end_tree(tree).await;
        brief_writer.abort();
        let deadline = Instant::now() + DRAIN_TIMEOUT;
        while output.is_open() && Instant::now() < deadline {
            let _ = timeout_at(deadline, output.forward_chunk()).await;
        }
        Ok(end)
    }
}
