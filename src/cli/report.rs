//! `report`.

use anstyle::Style;
use clap::Args;

use super::{
    board_view::format_lane_name,
    environment::open_project,
    layout::get_output_width,
    markdown::{ReportFormat, escape_markdown, format_table},
    output::{BOLD, DIM, ExitStatus, Output, StyledText},
    selector_args::SelectorArgs,
};
use crate::{
    commands::{ReportResult, build_report},
    events::Usage,
    report::{MissionActivity, PackageActivity},
    util::{Result, text, time},
};

/// A label and the function that formats its value. An empty value is omitted from the text.
type Column = (&'static str, fn(&PackageActivity) -> String);

const COLUMNS: &[Column] = &[
    ("Lane", |package| format_lane_name(package.lane)),
    ("Implementers", |package| package.implementers.join(", ")),
    ("Reviewers", |package| package.reviewers.join(", ")),
    ("Time", format_lane_durations),
    ("Rejections", |package| format_unless_zero(package.rejection_count)),
    ("Comments", |package| format_unless_zero(package.comment_count)),
    ("Questions", |package| format_unless_zero(package.question_count)),
    ("Checks", format_checks),
    ("Attempts", |package| format_unless_zero(package.attempt_count)),
    ("Usage", |package| format_usage(package.usage)),
];
const LABEL_WIDTH: usize = 14;

#[derive(Args)]
pub struct ReportArgs {
    /// The output format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ReportFormat,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl ReportArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let mut result = build_report(&open_project()?, &self.selector.to_selector()?)?;
        if self.format == ReportFormat::Markdown {
            result.markdown = Some(format_markdown(&result.activity));
        }
        Ok(output.print_result(&result, |page, result| match &result.markdown {
            Some(markdown) => {
                page.plain(markdown);
            }
            None => render_report(page, result),
        }))
    }
}

fn format_unless_zero(count: usize) -> String {
    if count == 0 { String::new() } else { count.to_string() }
}

fn format_lane_durations(package: &PackageActivity) -> String {
    let format_entry = |(lane, milliseconds): (&_, &u64)| {
        format!("{} {}", format_lane_name(*lane), time::format_milliseconds(*milliseconds))
    };
    text::join(package.lane_durations_ms.iter().map(format_entry), ", ")
}

fn format_checks(package: &PackageActivity) -> String {
    match &package.checks[..] {
        [] => String::new(),
        [check] => check.status.describe().into(),
        [.., last_check] => {
            let failure_count = package.checks.iter().filter(|check| check.status.is_failure()).count();
            format!("{failure_count} of {} failed; the latest {}", package.checks.len(), last_check.status.describe())
        }
    }
}

fn format_usage(usage: Usage) -> String {
    let parts = [
        usage.cost_usd.map(text::format_cost),
        usage.input_tokens.map(|count| format!("{count} tokens in")),
        usage.output_tokens.map(|count| format!("{count} tokens out")),
    ];
    text::join(parts.into_iter().flatten(), ", ")
}

fn format_totals(activity: &MissionActivity) -> String {
    if activity.critical_path.is_empty() {
        return "The mission has no packages yet.".into();
    }
    let duration = time::format_milliseconds(activity.critical_path_ms);
    let critical_path = format!("Critical path: {} ({duration})", text::join(&activity.critical_path, " → "));
    if activity.usage == Usage::default() {
        return critical_path;
    }
    format!("{critical_path}. Total usage: {}", format_usage(activity.usage))
}

fn render_report(page: &mut StyledText, result: &ReportResult) {
    let activity = &result.activity;
    let width = get_output_width();
    page.styled(BOLD, &activity.mission.name).plain("  ").styled(DIM, &activity.mission.slug).line("");
    for package in &activity.work_packages {
        let heading = format!("{}  ", package.code);
        page.line("").styled(BOLD, &heading).wrapped(BOLD, &package.title, heading.len(), width);
        for (label, format_value) in COLUMNS {
            let value = format_value(package);
            if !value.is_empty() {
                page.styled(DIM, format_args!("  {label:LABEL_WIDTH$}"));
                page.wrapped(Style::new(), &value, LABEL_WIDTH + 2, width);
            }
        }
    }
    page.line("").wrapped(Style::new(), &format_totals(activity), 0, width).next_command(&result.next);
}

fn format_markdown(activity: &MissionActivity) -> String {
    let mut document = format!("## Report: {}\n", escape_markdown(&activity.mission.name));
    if !activity.work_packages.is_empty() {
        let headers: Vec<_> = ["Package", "Title"].into_iter().chain(COLUMNS.iter().map(|(label, _)| *label)).collect();
        let format_row = |package: &PackageActivity| {
            let values = COLUMNS.iter().map(|(_, format_value)| format_value(package));
            let cells = [package.code.to_string(), package.title.clone()].into_iter().chain(values);
            cells.map(|cell| escape_markdown(&cell)).collect::<Vec<_>>()
        };
        document += &format_table(&headers, activity.work_packages.iter().map(format_row));
    }
    format!("{document}\n{}\n", format_totals(activity))
}
