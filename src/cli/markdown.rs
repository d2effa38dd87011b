//! Renders boards as Markdown, for a pull request's description. The text of users and agents is escaped.

use clap::ValueEnum;

use super::{
    board_view::{count_packages, format_lane_name},
    layout::truncate_to_width,
};
use crate::{
    events::Lane,
    report::{BoardReport, Overview, PackageReport},
    util::{Diagnostic, text},
};

/// The value of `--format`.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
}

/// Escapes the markup, mentions and issue references in `content`.
pub fn escape_markdown(content: &str) -> String {
    let escape_char = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => format!("\\{c}"),
        // Forges match these after rendering, so only a word joiner prevents a notification or an issue reference.
        '@' | '#' => format!("{c}&#8288;"),
        c => c.into(),
    };
    text::to_single_line(content).chars().map(escape_char).collect()
}

/// Truncates and escapes `content` for a Mermaid label, where only entity codes are safe.
fn escape_mermaid_label(content: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " .,-/".contains(c) || !c.is_ascii();
    let content = truncate_to_width(content, 48);
    content.chars().map(|c| if is_safe(c) { c.into() } else { format!("#{};", c as u32) }).collect()
}

/// Formats a table after a blank line. The cells must be escaped.
pub fn format_table(headers: &[&str], rows: impl Iterator<Item = impl AsRef<[String]>>) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.as_ref().join(" | "))).collect();
    format!("\n| {} |\n|{}\n{rows}", headers.join(" | "), "---|".repeat(headers.len()))
}

fn format_problems<'f>(diagnostics: impl IntoIterator<Item = &'f Diagnostic>) -> String {
    let items: String =
        diagnostics.into_iter().map(|diagnostic| format!("- {}\n", escape_markdown(&diagnostic.message))).collect();
    if items.is_empty() { items } else { format!("\n### Needs attention\n\n{items}") }
}

fn format_done_count(report: &BoardReport) -> String {
    format!("{} of {}", count_packages(report, &[Lane::Done]), report.work_packages.len())
}

fn format_dependency_graph(packages: &[PackageReport]) -> String {
    let mut chart = "\n```mermaid\nflowchart LR\n".to_owned();
    for PackageReport { code, title, lane, .. } in packages {
        chart += &format!("  {code}[\"{code} {}\"]:::{lane}\n", escape_mermaid_label(title));
    }
    for package in packages {
        chart.extend(package.dependencies.iter().map(|dependency| format!("  {dependency} --> {}\n", package.code)));
    }
    for lane in Lane::ALL.into_iter().filter(|lane| packages.iter().any(|package| package.lane == *lane)) {
        // Only the stroke is colored, so that nodes are legible in light and dark themes.
        let color = match lane {
            Lane::Planned | Lane::Canceled => "8b909a",
            Lane::Claimed | Lane::InProgress => "3b82f6",
            Lane::ForReview | Lane::InReview => "9366ea",
            Lane::Approved => "14a3b2",
            Lane::Done => "2da562",
            Lane::Blocked => "e5484d",
        };
        chart += &format!("  classDef {lane} stroke:#{color},stroke-width:2px\n");
    }
    chart + "```\n"
}

/// Formats `goal` with its paragraphs and list items, and no other markup.
fn format_goal(goal: &str) -> String {
    let format_line =
        |line: &str| match line.trim_start().strip_prefix(['-', '*', '+']).and_then(|item| item.strip_prefix(' ')) {
            Some(item) => format!("- {}\n", escape_markdown(item)),
            // A line of these would make the previous line a heading.
            None if line.trim_start().starts_with(['-', '=']) => format!("\\{}\n", escape_markdown(line)),
            None => format!("{}\n", escape_markdown(line)),
        };
    goal.lines().map(format_line).collect::<String>() + "\n"
}

fn format_check(package: &PackageReport) -> String {
    match &package.check {
        Some(check) if check.current => check.record.status.describe().into(),
        Some(check) => format!("{} on an earlier commit", check.record.status.describe()),
        None => String::new(),
    }
}

/// Formats one mission as its `goal`, a table of packages and a dependency graph.
pub fn format_mission(report: &BoardReport, goal: Option<&str>) -> String {
    let BoardReport { mission, work_packages: packages, .. } = report;
    let status = if mission.abandoned {
        "abandoned".into()
    } else if mission.finished {
        "finished".into()
    } else {
        format!("at {}%", report.progress as u32)
    };
    let mut document = format!(
        "## {}\n\n{}Mission {} lands on {}. It is {status}, with {} packages done.\n",
        escape_markdown(&mission.name),
        goal.map_or_default(format_goal),
        escape_markdown(mission.slug.as_str()),
        escape_markdown(mission.target_branch.as_str()),
        format_done_count(report),
    );
    let format_row = |package: &PackageReport| {
        let reason = package.reason.as_ref().map_or_default(|reason| format!(": {}", escape_markdown(reason)));
        let self_approval_note = if package.self_approved { " (self-approved)" } else { "" };
        [
            package.code.to_string(),
            escape_markdown(&package.title),
            format_lane_name(package.lane) + &reason,
            text::join(&package.dependencies, ", "),
            escape_markdown(&package.implementers.join(", ")),
            escape_markdown(package.reviewer.as_deref().unwrap_or_default()) + self_approval_note,
            format_check(package),
        ]
    };
    if !packages.is_empty() {
        document += &format_table(
            &["Package", "Title", "Lane", "Dependencies", "Implementers", "Reviewer", "Check"],
            packages.iter().map(format_row),
        );
        document += &format_dependency_graph(packages);
    }
    document + &format_problems(&report.problems)
}

/// Formats all missions as a table.
pub fn format_overview(overview: &Overview) -> String {
    let format_row = |report: &BoardReport| {
        [
            escape_markdown(report.mission.slug.as_str()),
            escape_markdown(&report.mission.name),
            format!("{}%", report.progress as u32),
            format_done_count(report),
        ]
    };
    let rows = format_table(&["Mission", "Name", "Progress", "Done"], overview.missions.iter().map(format_row));
    format!("## Missions\n{rows}{}", format_problems(&overview.problems))
}
