//! Showing a run: one line for each event, and on a terminal a table of the agents below those lines.

use std::{
    fmt::Write,
    io::{self, IsTerminal},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anstyle::Style;
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::{
    cli::{
        color,
        inbox::render_inbox_items,
        layout::{get_output_width, get_terminal_size, pad_to_width, truncate_to_width},
        output::{BOLD, DIM, Output, StyledText, WARNING},
    },
    commands::{InboxRequest, list_inbox},
    mission::Mission,
    project::Project,
    report::InboxItem,
    store::RunState,
    supervisor::{AttemptSummary, MissionChoice, RunEvent, RunObserver, RunRequest},
    util::{Slug, WpCode, text, time, time::Timestamp},
};

const REDRAW_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INBOX_ROWS: usize = 3;

/// The content of the table.
#[derive(Default)]
struct Table {
    states: Vec<RunState>,
    inbox: Vec<InboxItem>,
}

pub struct LiveView<'p> {
    project: &'p Project,
    /// Under `--json`, standard output has only the result.
    uses_stderr: bool,
    names_missions: bool,
    has_terminal: bool,
    table: Arc<Mutex<Table>>,
    /// Draws `table`; `None` while it is hidden.
    bar: Option<ProgressBar>,
    /// Whether the inbox may have changed since `inbox_read_at`.
    has_new_events: bool,
    inbox_read_at: Option<Instant>,
}

impl<'p> LiveView<'p> {
    pub fn new(project: &'p Project, request: &RunRequest, output: Output) -> Self {
        Self {
            project,
            uses_stderr: output.is_json,
            names_missions: matches!(request.missions, MissionChoice::All),
            has_terminal: io::stderr().is_terminal() && (output.is_json || io::stdout().is_terminal()),
            table: Arc::default(),
            bar: None,
            has_new_events: false,
            inbox_read_at: None,
        }
    }

    fn print_text(&self, page: &StyledText) {
        let print = || if self.uses_stderr { page.print_to_stderr() } else { page.print_to_stdout() };
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }

    fn create_bar(&self) -> ProgressBar {
        let table = self.table.clone();
        let write_table = move |_: &ProgressState, output: &mut dyn Write| {
            let page = render_table(&table.lock().unwrap_or_else(PoisonError::into_inner));
            let rows = if color::is_color_enabled(&io::stderr()) { page.to_string() } else { page.to_plain_text() };
            let _ = output.write_str(rows.trim_end());
        };
        let style = ProgressStyle::with_template("{table}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style.with_key("table", write_table));
        bar.enable_steady_tick(REDRAW_INTERVAL);
        bar.with_finish(ProgressFinish::AndClear)
    }

    /// Returns `None` if the inbox was read recently. Reading it costs about as much as `status`.
    fn read_inbox_if_due(&mut self, states: &[RunState]) -> Option<Vec<InboxItem>> {
        let is_idle = states.iter().all(|state| state.agents.is_empty());
        let interval = if self.has_new_events { REDRAW_INTERVAL } else { REDRAW_INTERVAL * 5 };
        if !is_idle && self.inbox_read_at.is_some_and(|time| time.elapsed() < interval) {
            return None;
        }
        self.has_new_events = false;
        self.inbox_read_at = Some(Instant::now());
        let read_items = |state: &RunState| {
            let request = InboxRequest { mission: Some(state.mission.to_string()), ..InboxRequest::default() };
            list_inbox(self.project, &request).map_or_default(|inbox| inbox.items)
        };
        Some(states.iter().flat_map(read_items).collect())
    }
}

impl RunObserver for LiveView<'_> {
    fn show_event(&mut self, mission: &Slug, package: Option<WpCode>, event: &RunEvent) {
        self.has_new_events = true;
        let subject = match package {
            Some(code) if self.names_missions => format!("{code} of {mission}"),
            Some(code) => code.to_string(),
            None => mission.to_string(),
        };
        let (style, description) = describe_event(event);
        let mut page = StyledText::default();
        page.styled(DIM, time::format_local_time(Timestamp::now())).plain(' ').styled(BOLD, subject).plain(' ');
        page.styled(style, text::to_single_line(&description)).line("");
        match event {
            RunEvent::Warning(warning) => drop(page.append_hint(&warning.hint)),
            RunEvent::Waiting(items) => render_inbox_items(&mut page, items, false),
            _ => {}
        }
        self.print_text(&page);
    }

    fn show_states(&mut self, states: &[RunState]) {
        if !self.has_terminal {
            return;
        }
        let inbox = self.read_inbox_if_due(states);
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        table.states = states.into();
        if let Some(inbox) = inbox {
            table.inbox = inbox;
        }
        drop(table);
        match &self.bar {
            Some(bar) => bar.force_draw(),
            None => self.bar = Some(self.create_bar()),
        }
    }

    fn show_plan(&mut self, mission: &Mission) {
        self.bar = None;
        let mut page = StyledText::default();
        page.line("").styled(BOLD, format!("The plan of {}", mission.slug));
        page.line(format!(", in {}", mission.file_path("")));
        let packages = &mission.plan.packages;
        for package in packages {
            page.plain("  ").styled(BOLD, package.code).plain(format!("  {}", package.title));
            if !package.dependencies.is_empty() {
                let codes = package.dependencies.iter().map(|index| packages[*index].code);
                page.styled(DIM, format!("  after {}", text::format_truncated_list(codes)));
            }
            page.line("")
                .styled(DIM, format!("        {}", text::format_truncated_list(&package.owned_files)))
                .line("");
        }
        self.print_text(page.line(""));
    }

    fn create_confirmation_prompt(&mut self) -> Option<fn() -> bool> {
        (self.has_terminal && io::stdin().is_terminal()).then_some(ask_to_implement)
    }
}

fn ask_to_implement() -> bool {
    StyledText::default().plain("Implement this plan? [y/N] ").print_to_stderr();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(text::normalize_keyword(&answer).as_str(), "y" | "yes")
}

fn describe_event(event: &RunEvent) -> (Style, String) {
    let plain = Style::new();
    match event {
        RunEvent::AgentStarted(role, runner, number) => (plain, format!("{role} {number} ({runner}) started")),
        RunEvent::AttemptEnded(attempt) => {
            (if attempt.outcome.is_result() { plain } else { WARNING }, describe_attempt(attempt))
        }
        RunEvent::Denial(denial) => (WARNING, denial.clone()),
        RunEvent::RunnerPaused(runner, time) => {
            (WARNING, format!("no agent of {runner} starts until {}", time::format_local_time(*time)))
        }
        RunEvent::CheckPassed => (plain, "check passed".into()),
        RunEvent::Rejected(reason) => (WARNING, format!("returned for rework: {reason}")),
        RunEvent::Blocked(reason) => (WARNING, format!("blocked: {reason}")),
        RunEvent::Landed(codes) => (plain, format!("landed {}", text::format_truncated_list(codes))),
        RunEvent::Waiting(_) => (WARNING, "waits for a person".into()),
        RunEvent::Saved(saved) => (plain, saved.describe()),
        RunEvent::Warning(warning) => (WARNING, format!("warning: {}", warning.message)),
    }
}

fn describe_attempt(attempt: &AttemptSummary) -> String {
    let cost = attempt.usage.cost_usd.map_or_default(|cost| format!(", {}", text::format_cost(cost)));
    let duration = time::format_milliseconds(attempt.duration_ms);
    format!(
        "{} {} ({}) {} ({duration}{cost})",
        attempt.role,
        attempt.attempt,
        attempt.runner,
        attempt.outcome.describe()
    )
}

fn render_table(table: &Table) -> StyledText {
    let width = get_output_width();
    let mut rows = Vec::new();
    for state in &table.states {
        let cost = state.cost_usd.map_or_default(|cost| format!(", {}", text::format_cost(cost)));
        let agent_count = text::format_count(state.agents.len(), "agent");
        rows.push((BOLD, format!("{}: {agent_count}, {}{cost}", state.mission, time::format_age(state.started_at))));
        for agent in &state.agents {
            let header = &agent.header;
            let cells = [
                pad_to_width(&header.work_package.map_or_default(|code| code.to_string()), 5),
                pad_to_width(&header.role.to_string(), 11),
                pad_to_width(&header.runner, 10),
                format!("{:>4}", time::format_age(header.started_at)),
                format!("{:>6}", agent.usage.cost_usd.map_or_default(text::format_cost)),
                agent.latest_action.clone(),
            ];
            rows.push((Style::new(), format!("  {}", cells.join(" "))));
        }
        for (label, codes) in [("Checking", &state.checking), ("Queue", &state.queue)] {
            if !codes.is_empty() {
                rows.push((DIM, format!("  {label}: {}", text::format_truncated_list(codes))));
            }
        }
        if state.merging {
            rows.push((DIM, "  Merging".into()));
        }
    }
    let max_row_count = get_terminal_size().map_or(usize::MAX, |(_, row_count)| row_count);
    rows.truncate(max_row_count.saturating_sub(MAX_INBOX_ROWS + 4).max(1));
    if !table.inbox.is_empty() {
        rows.push((WARNING, format!("Inbox ({}): git kitty inbox", table.inbox.len())));
    }
    for item in table.inbox.iter().take(MAX_INBOX_ROWS) {
        let codes = text::format_truncated_list(&item.work_packages);
        rows.push((Style::new(), format!("  {}", text::to_single_line(&format!("{codes} {}", item.summary)))));
    }
    let mut page = StyledText::default();
    for (style, row) in rows {
        page.line("").styled(style, truncate_to_width(&row, width - 1));
    }
    page
}
