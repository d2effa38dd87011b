//! Benchmarks the binaries against peer tools and prints a Markdown table. `docs/performance.md` has the method.

mod groups;
mod inputs;
mod peers;
mod sandbox;
mod summary;
mod table;
mod timing;

use std::{
    env,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use clap::Parser;
use groups::{Group, iter_groups};
use sandbox::Sandbox;
use table::Row;

#[derive(Parser)]
#[command(bin_name = "cargo bench --", after_help = groups::format_help())]
struct Options {
    /// Run only the groups whose name contains one of these strings
    filter: Vec<String>,
    /// Seed for the generated inputs
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Multiply every input size by this factor
    #[arg(long, default_value_t = 1.0, value_name = "X")]
    scale: f64,
    /// Number of runs of a fast command; slower commands get a sixth or a tenth as many
    #[arg(long, default_value_t = 31, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Benchmark the binaries in this directory [default: the binaries that cargo built]
    #[arg(long, value_name = "DIR", value_parser = parse_directory)]
    bin_dir: Option<PathBuf>,
    /// Use a copy of this Spec Kitty project instead of the 412 generated missions
    #[arg(long, value_name = "DIR", value_parser = parse_directory)]
    corpus: Option<PathBuf>,
    /// Use this doctrine directory instead of the generated one
    #[arg(long, value_name = "DIR", value_parser = parse_directory)]
    library: Option<PathBuf>,
    /// Keep the generated repositories, for profiling
    #[arg(long)]
    keep: bool,
    /// Store the results in this directory; a group's results replace its earlier ones
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Run nothing, and print the tables of docs/performance.md from the results in this directory
    #[arg(long, value_name = "DIR", value_parser = parse_directory)]
    summarize: Option<PathBuf>,
    /// Passed by `cargo bench`, but not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
    /// Run this group in the current process.
    #[arg(long, hide = true)]
    inner: Option<String>,
}

fn parse_directory(path: &str) -> Result<PathBuf, String> {
    let directory = dunce::canonicalize(path).map_err(|error| error.to_string())?;
    if directory.is_dir() { Ok(directory) } else { Err("not a directory".into()) }
}

impl Options {
    fn bin_dir(&self) -> &Path {
        self.bin_dir.as_deref().unwrap_or(Path::new(env!("CARGO_BIN_EXE_git-kitty")).parent().unwrap())
    }

    fn selects_group(&self, group: &Group) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|filter| group.name.contains(filter))
    }
}

/// The options and sandbox of one benchmark group.
struct BenchContext {
    options: Options,
    /// A temporary home directory that contains all of the group's repositories.
    home: Sandbox,
}

impl BenchContext {
    /// Applies `--scale` to `size`. The minimum is 5, because some steps need that many packages.
    fn scale_size(&self, size: usize) -> usize {
        ((size as f64 * self.options.scale).round() as usize).max(5)
    }

    /// Returns a new generator for `--seed`, so that inputs do not depend on which groups run.
    fn create_rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.options.seed)
    }

    /// The number of runs for an operation that takes milliseconds.
    fn fast_run_count(&self) -> usize {
        self.options.runs.into()
    }

    /// The number of runs for an operation that takes up to a second.
    fn medium_run_count(&self) -> usize {
        (self.fast_run_count() / 6).max(1)
    }

    /// The number of runs for an operation that takes seconds.
    fn slow_run_count(&self) -> usize {
        (self.fast_run_count() / 10).max(1)
    }
}

fn main() -> ExitCode {
    if !env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let options = Options::parse();
    if let Some(group) = iter_groups().find(|group| Some(group.name) == options.inner.as_deref()) {
        let temp_dir = tempfile::Builder::new().prefix("kitty-bench-").disable_cleanup(options.keep).tempdir().unwrap();
        if options.keep {
            eprintln!("{}: kept in {}", group.name, temp_dir.path().display());
        }
        (group.run)(&BenchContext { home: Sandbox::new(temp_dir.path(), options.bin_dir()), options });
        return ExitCode::SUCCESS;
    }
    match options.summarize.as_deref().map_or_else(|| run_groups(&options), summary::print_summary) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

/// Runs each selected group in its own process. The process enters the network namespace once, so no timed command
/// includes that cost, and a failed assertion ends only that group.
fn run_groups(options: &Options) -> Result<(), String> {
    for filter in &options.filter {
        if !iter_groups().any(|group| group.name.contains(filter)) {
            return Err(format!("no group name contains {filter:?}\n{}", groups::format_help()));
        }
    }
    let binary = options.bin_dir().join(format!("git-kitty{}", env::consts::EXE_SUFFIX));
    if !binary.is_file() {
        return Err(format!("{} does not exist; build it, or omit --bin-dir", binary.display()));
    }
    let unshare_flags = detect_unshare_flags();
    println!(
        "Seed {}, scale {}, up to {} runs, {} cores. Network isolation is {}.\n\n{}",
        options.seed,
        options.scale,
        options.runs,
        std::thread::available_parallelism().map_or(1, usize::from),
        if unshare_flags.is_some() { "on" } else { "unavailable" },
        table::HEADER
    );
    let start = Instant::now();
    let current_exe = env::current_exe().unwrap();
    let mut failed_groups = Vec::new();
    let mut durations = Vec::new();
    for group in iter_groups().filter(|group| options.selects_group(group)) {
        let mut command = Command::new(&current_exe);
        if let Some(flags) = unshare_flags
            && !group.needs_loopback
        {
            command = Command::new("unshare");
            command.arg(flags).arg(&current_exe);
        }
        let group_start = Instant::now();
        let rows = collect_rows(command.args(["--inner", group.name]).args(env::args_os().skip(1)));
        durations.push(format!("{} {:.0} s", group.name, group_start.elapsed().as_secs_f64()));
        match (rows, &options.save) {
            (None, _) => failed_groups.push(group.name),
            (Some(rows), Some(results_dir)) => summary::save_rows(results_dir, group, &rows)?,
            (Some(_), None) => {}
        }
    }
    println!("\nThe run took {:.0} s: {}.", start.elapsed().as_secs_f64(), durations.join(", "));
    if !failed_groups.is_empty() {
        return Err(format!("a command or an assertion failed in these groups: {}", failed_groups.join(", ")));
    }
    Ok(())
}

/// Runs a group's process, and prints each row as soon as it is measured. Returns `None` if the process fails.
fn collect_rows(command: &mut Command) -> Option<Vec<Row>> {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut rows = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let row: Row = serde_json::from_str(&line.unwrap()).unwrap();
        println!("{}", row.format_line());
        rows.push(row);
    }
    child.wait().unwrap().success().then_some(rows)
}

/// Returns the `unshare` flags that create a network namespace, or `None` if this user cannot create one.
fn detect_unshare_flags() -> Option<&'static str> {
    ["-n", "-rn"].into_iter().find(|flags| {
        let status = Command::new("unshare").args([flags, "true"]).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    })
}
