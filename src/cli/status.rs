//! `status`.

use std::{io, io::Write, time::Duration};

use anstyle::Style;
use clap::Args;
use serde_json::json;

use super::{
    board_view::draw_board,
    environment::open_project,
    layout::{LayoutLimits, get_terminal_size},
    markdown::{ReportFormat, format_mission, format_overview},
    output::{DIM, ExitStatus, Output, StyledText},
    overview_view::draw_overview,
    selector_args::SelectorArgs,
};
use crate::{
    commands::{NextAction, StatusReport, StatusRequest, StatusResult, SyncStatus, get_status},
    project::Project,
    report::compute_change_token,
    store::{RunState, RunningAgent},
    util::text,
    util::{Error, ErrorCode, Hint, KittyCommand, Result, SuggestedCommand, platform, time},
};

const WATCH_POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct StatusArgs {
    /// Show every mission, one per line
    #[arg(long)]
    all: bool,
    /// With --all, list every mission of each group and not only the latest
    #[arg(long, requires = "all")]
    full: bool,
    /// Keep the board up to date until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// The output format; markdown suits a pull request description
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ReportFormat,
    /// Fetch from the remote first; nothing is pushed
    #[arg(long)]
    fetch: bool,
    #[command(flatten)]
    selector: SelectorArgs,
}

fn describe_supervisor(run: &RunState) -> String {
    let describe_agent = |agent: &RunningAgent| match agent.header.work_package {
        Some(code) => format!("{code} ({})", agent.header.role),
        None => agent.header.role.to_string(),
    };
    let checks = run.checking.iter().map(|code| format!("{code} (check)"));
    let jobs: Vec<_> =
        run.agents.iter().map(describe_agent).chain(checks).chain(run.merging.then(|| "the merge".into())).collect();
    let activity = if jobs.is_empty() { "waits".into() } else { format!("runs {}", text::format_truncated_list(jobs)) };
    format!("A supervisor (process {}) {activity}.", run.pid)
}

impl StatusArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let is_text = !output.is_json && self.format == ReportFormat::Text;
        if self.watch && !is_text {
            let hint = Hint::new(
                "Programs can follow the events instead",
                KittyCommand::new("log").flag("follow").flag("json"),
            );
            return Err(Error::new(ErrorCode::Usage, "--watch supports text only, not JSON or Markdown", hint));
        }
        let project = open_project()?;
        let request = StatusRequest {
            selector: self.selector.to_selector()?,
            is_overview: self.all,
            should_fetch: self.fetch,
            includes_next_step: is_text,
            includes_goal: self.format == ReportFormat::Markdown,
        };
        if self.watch {
            return self.watch_status(&project, request);
        }
        let mut result = get_status(&project, &request)?;
        if self.format == ReportFormat::Markdown {
            result.markdown = Some(match &result.report {
                StatusReport::Mission(report) => format_mission(report, result.goal.as_deref()),
                StatusReport::Overview(overview) => format_overview(overview),
            });
        }
        Ok(output.print_result(&result, |page, result| match &result.markdown {
            Some(markdown) => {
                page.plain(markdown);
            }
            None => *page = self.render_status(result, LayoutLimits::unlimited()),
        }))
    }

    fn render_status(&self, result: &StatusResult, limits: LayoutLimits) -> StyledText {
        let mut page = StyledText::default();
        let next_command: SuggestedCommand = match &result.report {
            StatusReport::Mission(report) => {
                draw_board(&mut page, report, limits);
                match &result.next {
                    Some(step) if step.action == NextAction::Done => KittyCommand::new("status").flag("all").into(),
                    Some(step) => step.command.clone(),
                    None => KittyCommand::new("next").into(),
                }
            }
            StatusReport::Overview(overview) => match draw_overview(&mut page, overview, self.full, limits) {
                Some(report) => KittyCommand::new("status").option("mission", &report.mission.slug).into(),
                None => {
                    page.line("No mission is open.");
                    KittyCommand::new("specify").operand("my feature").into()
                }
            },
        };
        if let Some(SyncStatus { remote, synced_at }) = &result.sync {
            let sync_line = match synced_at {
                Some(time) => format!("Synced with {remote} {} ago.", time::format_age(*time)),
                None => format!("Never synced with {remote}."),
            };
            page.wrapped(DIM, &sync_line, 0, limits.width);
        }
        if let Some(run) = &result.supervisor {
            page.wrapped(Style::new(), &describe_supervisor(run), 0, limits.width);
            page.next_command(KittyCommand::new("run logs").flag("follow").option("mission", &run.mission));
            return page;
        }
        // For these three actions, the board shows the reason.
        if let Some(step) = &result.next
            && !matches!(step.action, NextAction::Implement | NextAction::Review | NextAction::Wait)
        {
            page.wrapped(Style::new(), &step.reason, 0, limits.width);
        }
        page.next_command(next_command);
        page
    }

    /// Redraws a terminal in place, with no mode that Ctrl-C would leave set. A pipe gets one board per change.
    fn watch_status(&self, project: &Project, mut request: StatusRequest) -> Result<ExitStatus> {
        let mut change_token = compute_change_token(project)?;
        let first_result = get_status(project, &request)?;
        request.should_fetch = false;
        if let StatusReport::Mission(report) = &first_result.report {
            // A mission that starts later must not make the selection ambiguous.
            request.selector.mission = Some(report.mission.slug.to_string());
        }
        let is_dumb_terminal = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let mut result = Ok(first_result);
        let mut shown_content = None;
        let mut shown_size = None;
        loop {
            let terminal_size = if is_dumb_terminal { None } else { get_terminal_size() };
            let frame = match &result {
                Ok(result) => self.render_to_fit(result, terminal_size).format_for_stdout(),
                Err(error) => StyledText::default().error(error).format_for_stdout(),
            };
            // Ages change every second, which is no reason to write to a pipe.
            let content = Some(match &result {
                Ok(result) if terminal_size.is_none() => json!(result).to_string(),
                _ => frame.clone(),
            });
            let write_result = match terminal_size {
                _ if content == shown_content && terminal_size == shown_size => Ok(()),
                Some(_) => repaint_screen(&frame, terminal_size != shown_size),
                None => writeln!(io::stdout(), "{frame}"),
            };
            shown_content = content;
            shown_size = terminal_size;
            if write_result.is_err() || platform::sleep_unless_stdout_closed(WATCH_POLL_INTERVAL) {
                return Ok(ExitStatus::Success);
            }
            let new_token = compute_change_token(project)?;
            if new_token != change_token {
                change_token = new_token;
                result = open_project().and_then(|project| get_status(&project, &request));
            }
        }
    }

    /// Renders the fullest board that fits the terminal.
    fn render_to_fit(&self, result: &StatusResult, terminal_size: Option<(usize, usize)>) -> StyledText {
        let full_page = self.render_status(result, LayoutLimits::unlimited());
        let Some((column_count, row_count)) = terminal_size else { return full_page };
        let fits = |page: &StyledText| page.rows(column_count) < row_count;
        if fits(&full_page) {
            return full_page;
        }
        let render_dense = |max_entries| {
            self.render_status(result, LayoutLimits { max_entries, is_dense: true, ..LayoutLimits::unlimited() })
        };
        let entry_limits: Vec<_> = (1..row_count).collect();
        render_dense(entry_limits.partition_point(|max_entries| fits(&render_dense(*max_entries))).max(1))
    }
}

/// Draws `frame` from the top left and erases the rest, so that nothing flickers.
fn repaint_screen(frame: &str, should_clear: bool) -> io::Result<()> {
    let mut stdout = io::stdout();
    // Each line is erased before it is written: erasing after a full line would also erase its last column.
    let lines: String = frame.lines().map(|line| format!("\x1b[K{line}\n")).collect();
    let screen = format!("{}\x1b[H{lines}\x1b[J", if should_clear { "\x1b[2J" } else { "" });
    anstream::AutoStream::always(&mut stdout).write_all(screen.as_bytes())?;
    stdout.flush()
}
