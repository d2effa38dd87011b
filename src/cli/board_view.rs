//! Renders one mission's board for a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{
    layout::{LayoutLimits, pad_to_width, truncate_to_width},
    output::{BOLD, COMMAND, DIM, ERROR, StyledText, WARNING, format_action_description},
};
use crate::{
    events::{CheckStatus, Lane},
    report::{BoardReport, PackageReport},
    util::{
        Diagnostic, text,
        time::{self, Timestamp},
    },
};

/// Finished lanes are first, so that the active lanes stay visible above the prompt.
const LANE_ORDER: [Lane; 9] = [
    Lane::Canceled,
    Lane::Done,
    Lane::Approved,
    Lane::InReview,
    Lane::ForReview,
    Lane::InProgress,
    Lane::Claimed,
    Lane::Planned,
    Lane::Blocked,
];

/// The width of the longest lane name.
const LANE_NAME_WIDTH: usize = 11;
/// The width of the age column, without the space before it.
const AGE_WIDTH: usize = 4;

/// Returns the color of `lane`.
pub fn get_lane_style(lane: Lane) -> Style {
    match lane {
        Lane::Planned => Style::new(),
        Lane::Claimed | Lane::InProgress => AnsiColor::Blue.on_default(),
        Lane::ForReview | Lane::InReview => AnsiColor::Magenta.on_default(),
        Lane::Approved => AnsiColor::Cyan.on_default(),
        Lane::Done => AnsiColor::Green.on_default(),
        Lane::Blocked => AnsiColor::Red.on_default(),
        Lane::Canceled => DIM,
    }
}

/// Returns the name of `lane` with spaces instead of underscores.
pub fn format_lane_name(lane: Lane) -> String {
    lane.name().replace('_', " ")
}

/// Returns the number of packages in any of `lanes`.
pub fn count_packages(report: &BoardReport, lanes: &[Lane]) -> usize {
    lanes.iter().filter_map(|lane| report.lanes.get(lane)).sum()
}

/// Appends a bar of `width` columns and the percentage. The bar is full only at 100%, and is legible without color.
pub fn draw_progress_bar(output: &mut StyledText, report: &BoardReport, width: usize) {
    let filled_width = ((report.progress / 100.0 * width as f64) as usize).min(width);
    output.styled(get_lane_style(Lane::Done), "━".repeat(filled_width)).styled(DIM, "┄".repeat(width - filled_width));
    output.plain(format_args!(" {:>3}%", report.progress as u32));
}

/// Appends the age column, which is blank without a `timestamp`.
pub fn draw_age(output: &mut StyledText, timestamp: Option<Timestamp>) {
    let age = timestamp.map_or_default(time::format_age);
    output.styled(DIM, format_args!(" {:>AGE_WIDTH$}", truncate_to_width(&age, AGE_WIDTH)));
}

fn draw_omitted_count(output: &mut StyledText, entry_count: usize, indent: usize, limits: LayoutLimits) {
    if entry_count > limits.max_entries {
        output.styled(DIM, format_args!("{:indent$}  … and {} more", "", entry_count - limits.max_entries)).line("");
    }
}

/// Appends the board, without the next command.
pub fn draw_board(output: &mut StyledText, report: &BoardReport, limits: LayoutLimits) {
    draw_header(output, report, limits.width);
    let indent = if limits.is_dense { LANE_NAME_WIDTH } else { 0 };
    let columns = ColumnWidths::new(&report.work_packages, limits.width - indent);
    if limits.is_dense {
        output.line("");
    }
    for lane in LANE_ORDER {
        let packages: Vec<_> = report.work_packages.iter().filter(|package| package.lane == lane).collect();
        let mut heading = format_lane_name(lane);
        heading[..1].make_ascii_uppercase();
        let heading_style = get_lane_style(lane).bold();
        for (index, package) in packages.iter().take(limits.max_entries).enumerate() {
            if limits.is_dense {
                output.styled(heading_style, pad_to_width(if index == 0 { &heading } else { "" }, LANE_NAME_WIDTH));
            } else if index == 0 {
                output.line("").styled(heading_style, &heading).line("");
            }
            columns.draw_row(output, package, indent);
        }
        draw_omitted_count(output, packages.len(), indent, limits);
    }
    if !report.problems.is_empty() {
        output.line("");
        draw_diagnostics(output, "Needs you", &report.problems, limits);
    }
    output.line("");
}

fn draw_header(output: &mut StyledText, report: &BoardReport, width: usize) {
    let mission = &report.mission;
    let subtitle = format!("{} → {}", mission.slug, mission.target_branch);
    if mission.name.width() + 2 + subtitle.width() <= width {
        output.styled(BOLD, &mission.name).plain("  ");
    } else {
        output.styled(BOLD, truncate_to_width(&mission.name, width)).line("");
    }
    output.styled(DIM, truncate_to_width(&subtitle, width)).line("");

    let summary = if mission.abandoned {
        "abandoned".into()
    } else if report.work_packages.is_empty() {
        "no packages yet".into()
    } else {
        format!("{} of {} done", count_packages(report, &[Lane::Done]), report.work_packages.len())
    };
    draw_progress_bar(output, report, width.saturating_sub(summary.len() + 7).min(40));
    output.plain("  ").styled(DIM, summary).line("");
}

/// Appends `diagnostics` under `heading`. Commands are not wrapped, so that they can be pasted.
pub fn draw_diagnostics(output: &mut StyledText, heading: &str, diagnostics: &[Diagnostic], limits: LayoutLimits) {
    output.styled(WARNING.bold(), heading).line("");
    let visible_diagnostics = &diagnostics[..diagnostics.len().min(limits.max_entries)];
    for group in visible_diagnostics.chunk_by(|a, b| a.hint == b.hint) {
        for diagnostic in group {
            output.styled(WARNING, "  ! ").wrapped(Style::new(), &diagnostic.message, 4, limits.width);
        }
        for action in group[0].hint.actions() {
            output.plain("    ").wrapped(DIM, &format_action_description(action), 4, limits.width);
            for command in &action.commands {
                output.plain("    ").styled(COMMAND, command).line("");
            }
        }
    }
    draw_omitted_count(output, diagnostics.len(), 0, limits);
}

/// Returns the status column: the package's flags, its assignee, or its unmet dependencies.
fn format_status(package: &PackageReport) -> (Style, String) {
    let actor = match package.lane {
        Lane::InReview => package.reviewer.as_ref(),
        Lane::Done => package.implementers.last(),
        _ => package.holder.as_ref(),
    };
    // The tool and the model identify an agent. The other fields are in the log.
    let assignee =
        text::join(actor.iter().flat_map(|actor| actor.split(':').take(2)).filter(|field| *field != "unknown"), ":");
    let check_status = package.check.filter(|check| check.current && !package.lane.is_finished());
    let check_status = check_status.map(|check| check.record.status);
    let flags = [
        (check_status.is_some_and(CheckStatus::is_failure), "check failed"),
        (check_status == Some(CheckStatus::SetupFailed), "setup failed"),
        (package.stale, "stale"),
        (package.rework, "rework"),
        (package.forked, "forked"),
        (package.self_approved && !package.lane.is_finished(), "self-approved"),
    ];
    let mut labels: Vec<_> = flags.into_iter().filter_map(|(is_set, label)| is_set.then_some(label)).collect();
    let style = match labels[..] {
        _ if package.stale || check_status.is_some_and(CheckStatus::is_failure) => ERROR,
        [] => get_lane_style(Lane::Done),
        _ => WARNING,
    };
    if check_status == Some(CheckStatus::Passed) {
        labels.push("check passed");
    }
    if !labels.is_empty() {
        if !assignee.is_empty() {
            labels.push(&assignee);
        }
        return (style, labels.join(", "));
    }
    match &package.waiting_for[..] {
        [] if package.ready => (get_lane_style(Lane::Done), "ready".into()),
        [] => (Style::new(), assignee),
        [first, others @ ..] if others.len() > 2 => (DIM, format!("waits for {first} and {} more", others.len())),
        dependencies => (DIM, format!("waits for {}", text::join(dependencies, ", "))),
    }
}

/// The column widths, which are the same in every lane.
struct ColumnWidths {
    code: usize,
    title: usize,
    status: usize,
    total: usize,
}

impl ColumnWidths {
    fn new(packages: &[PackageReport], total: usize) -> Self {
        let get_max_width =
            |measure: fn(&PackageReport) -> usize| packages.iter().map(measure).max().unwrap_or_default();
        let code = get_max_width(|package| package.code.to_string().len());
        let status = get_max_width(|package| format_status(package).1.width()).min(total / 3);
        // The indent and the three separators take 7 columns.
        let title =
            get_max_width(|package| package.title.width()).min(total.saturating_sub(code + status + AGE_WIDTH + 7));
        Self { code, title, status, total }
    }

    fn draw_row(&self, output: &mut StyledText, package: &PackageReport, indent: usize) {
        let (status_style, status) = format_status(package);
        let has_age = package.since.is_some() && package.lane != Lane::Planned;
        let title_style = if package.lane.is_finished() { DIM } else { Style::new() };
        output.plain("  ").styled(get_lane_style(package.lane), pad_to_width(&package.code.to_string(), self.code + 2));
        if !has_age && status.is_empty() {
            output.styled(title_style, truncate_to_width(&package.title, self.title));
        } else {
            output.styled(title_style, pad_to_width(&package.title, self.title)).plain("  ");
            if has_age {
                output.styled(status_style, pad_to_width(&status, self.status));
                draw_age(output, package.since);
            } else {
                output.styled(status_style, truncate_to_width(&status, self.status + 1 + AGE_WIDTH));
            }
        }
        output.line("");
        if let Some(reason) = &package.reason {
            let reason = truncate_to_width(reason, self.total.saturating_sub(self.code + 6));
            output.plain(" ".repeat(indent + self.code + 4)).styled(DIM, format_args!("└ {reason}")).line("");
        }
    }
}
