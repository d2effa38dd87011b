//! Renders all missions for a terminal, one on each row.

use anstyle::Style;

use super::{
    board_view::{count_packages, draw_age, draw_diagnostics, draw_progress_bar, get_lane_style},
    layout::{LayoutLimits, pad_to_width, truncate_to_width},
    output::{BOLD, COMMAND, DIM, StyledText, WARNING},
};
use crate::{
    events::Lane,
    report::{BoardReport, Overview},
    util::{text, time::Timestamp},
};

/// The number of diagnostics that are shown without `--full`.
const DEFAULT_MAX_DIAGNOSTICS: usize = 3;
/// The width of a row without its slug and its summary.
const FIXED_WIDTH: usize = 26;

/// A section of the overview. The most urgent is last, directly above the prompt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MissionGroup {
    Finished,
    Idle,
    Approved,
    Active,
    NeedsAttention,
}

impl MissionGroup {
    fn from_report(report: &BoardReport) -> Self {
        let lanes = || report.work_packages.iter().map(|package| package.lane);
        if !report.problems.is_empty() {
            Self::NeedsAttention
        } else if report.mission.finished {
            Self::Finished
        } else if lanes().any(|lane| lane == Lane::Blocked) {
            Self::NeedsAttention
        } else if lanes().any(|lane| Lane::Planned < lane && lane < Lane::Approved) {
            Self::Active
        } else if lanes().min() == Some(Lane::Approved) {
            Self::Approved
        } else {
            Self::Idle
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Finished => "Finished",
            Self::Idle => "Idle",
            Self::Approved => "Ready to merge",
            Self::Active => "Active",
            Self::NeedsAttention => "Needs you",
        }
    }

    /// The number of missions that are shown without `--full`.
    fn default_max_entries(self) -> usize {
        match self {
            Self::Finished | Self::Idle | Self::Approved => 5,
            Self::Active => 20,
            Self::NeedsAttention => 10,
        }
    }
}

fn get_last_transition_time(report: &BoardReport) -> Option<Timestamp> {
    report.work_packages.iter().filter_map(|package| package.since).max()
}

/// Appends the missions by group, most recently changed last. Returns the most urgent unfinished mission.
pub fn draw_overview<'o>(
    output: &mut StyledText,
    overview: &'o Overview,
    is_full: bool,
    limits: LayoutLimits,
) -> Option<&'o BoardReport> {
    let mut missions: Vec<_> =
        overview.missions.iter().map(|report| (MissionGroup::from_report(report), report)).collect();
    missions.sort_by_cached_key(|(group, report)| (*group, get_last_transition_time(report)));
    let max_slug_length = overview.missions.iter().map(|report| report.mission.slug.as_str().len()).max();
    let slug_width = max_slug_length.unwrap_or_default().min(limits.width.saturating_sub(FIXED_WIDTH) * 3 / 5);
    let get_max_entries = |default: usize| if is_full { limits.max_entries } else { limits.max_entries.min(default) };

    for members in missions.chunk_by(|a, b| a.0 == b.0) {
        let (group, _) = members[0];
        let max_entries = get_max_entries(group.default_max_entries());
        let style = if group == MissionGroup::NeedsAttention { WARNING.bold() } else { BOLD };
        output.styled(style, group.title()).styled(DIM, format_args!("  {}", members.len())).line("");
        let omitted_count = members.len().saturating_sub(max_entries);
        if omitted_count > 0 {
            output.styled(DIM, format_args!("  … {omitted_count} earlier"));
            if max_entries < limits.max_entries {
                output.styled(DIM, ": ").styled(COMMAND, "git kitty status --all --full");
            }
            output.line("");
        }
        for (_, report) in &members[omitted_count..] {
            draw_mission_row(output, report, slug_width, limits.width);
        }
        output.line("");
    }
    if !overview.problems.is_empty() {
        let limits = LayoutLimits { max_entries: get_max_entries(DEFAULT_MAX_DIAGNOSTICS), ..limits };
        draw_diagnostics(output, "Could not be read", &overview.problems, limits);
        output.line("");
    }
    missions.pop().filter(|(group, _)| *group != MissionGroup::Finished).map(|(_, report)| report)
}

/// Returns the parts of a mission's summary, most urgent first.
fn build_summary(report: &BoardReport) -> Vec<(Style, String)> {
    let packages = &report.work_packages;
    let stale_count = packages.iter().filter(|package| package.stale).count();
    let problem_count = report.problems.len().saturating_sub(stale_count);
    let mut parts = Vec::new();
    if problem_count > 0 {
        parts.push((WARNING, text::format_count(problem_count, "problem")));
    }
    if !report.mission.finished {
        let working_count = count_packages(report, &[Lane::Claimed, Lane::InProgress]) - stale_count;
        let counts = [
            (get_lane_style(Lane::Blocked), count_packages(report, &[Lane::Blocked]), "blocked"),
            (WARNING, stale_count, "stale"),
            (get_lane_style(Lane::ForReview), count_packages(report, &[Lane::ForReview, Lane::InReview]), "to review"),
            (get_lane_style(Lane::InProgress), working_count, "working"),
            (get_lane_style(Lane::Approved), count_packages(report, &[Lane::Approved]), "approved"),
            (Style::new(), packages.iter().filter(|package| package.ready && !package.rework).count(), "ready"),
        ];
        let nonzero_counts = counts.into_iter().filter(|(_, count, _)| *count > 0);
        parts.extend(nonzero_counts.map(|(style, count, label)| (style, format!("{count} {label}"))));
    }
    if !parts.is_empty() {
        parts
    } else if report.mission.abandoned {
        vec![(DIM, "abandoned".into())]
    } else if packages.is_empty() {
        vec![(DIM, "being planned".into())]
    } else {
        vec![(DIM, text::format_count(packages.len(), "package"))]
    }
}

fn draw_mission_row(output: &mut StyledText, report: &BoardReport, slug_width: usize, width: usize) {
    output.plain("  ").plain(pad_to_width(report.mission.slug.as_str(), slug_width)).plain("  ");
    draw_progress_bar(output, report, 10);
    draw_age(output, get_last_transition_time(report));
    output.plain("  ");
    let mut remaining_width = width.saturating_sub(slug_width + FIXED_WIDTH);
    for (index, (style, part)) in build_summary(report).into_iter().enumerate() {
        if index == 0 {
            output.styled(style, truncate_to_width(&part, remaining_width));
            remaining_width = remaining_width.saturating_sub(part.len());
        } else if part.len() + 2 <= remaining_width {
            output.plain(", ").styled(style, &part);
            remaining_width -= part.len() + 2;
        } else {
            break;
        }
    }
    output.line("");
}
