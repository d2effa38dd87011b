//! One measurement with its baseline and goal, and the Markdown table that is printed during a run.

use serde::{Deserialize, Serialize};

pub const HEADER: &str =
    "| Operation | git kitty | Baseline | Baseline result | Ratio | Goal | Goal met |\n|---|--:|---|--:|--:|---|---|";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Goal {
    /// The minimum of baseline / result.
    MinSpeedup(f64),
    /// The maximum of result / baseline.
    MaxRatio(f64),
    /// An exclusive upper limit, in the row's unit.
    Below(f64),
    /// The result is reported without a goal.
    #[default]
    ReportOnly,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Seconds,
    Megabytes,
    PercentOfCore,
}

impl Unit {
    pub fn format_value(self, value: f64) -> String {
        match self {
            Self::Seconds if value < 1.0 => format!("{} ms", format_number(value * 1e3)),
            Self::Seconds => format!("{} s", format_number(value)),
            Self::Megabytes => format!("{} MB", format_number(value)),
            Self::PercentOfCore => format!("{value:.1}% of a core"),
        }
    }
}

#[must_use = "a row is only output by `print`"]
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    /// Rows that have the same summary label are one row of the summary.
    pub summary_label: String,
    pub unit: Unit,
    pub result: Option<f64>,
    pub baseline_name: Option<String>,
    pub baseline_result: Option<f64>,
    pub goal: Goal,
}

impl Row {
    fn new(label: String, unit: Unit, result: Option<f64>) -> Self {
        let summary_label = label.clone();
        Self { label, summary_label, unit, result, baseline_name: None, baseline_result: None, goal: Goal::default() }
    }

    pub fn from_seconds(label: impl Into<String>, seconds: Option<f64>) -> Self {
        Self::new(label.into(), Unit::Seconds, seconds)
    }

    /// `megabytes` is the peak resident memory.
    pub fn from_megabytes(label: &str, megabytes: Option<f64>) -> Self {
        Self::new(label.into(), Unit::Megabytes, megabytes)
    }

    pub fn from_cpu_percent(label: String, percent: f64) -> Self {
        Self::new(label, Unit::PercentOfCore, Some(percent))
    }

    /// Sets the baseline to compare with. `result` is `None` if the peer is not installed.
    pub fn with_baseline(self, name: &str, result: Option<f64>) -> Self {
        Self { baseline_name: Some(name.into()), baseline_result: result, ..self }
    }

    pub fn with_summary_label(self, summary_label: impl Into<String>) -> Self {
        Self { summary_label: summary_label.into(), ..self }
    }

    /// Prints the row with `goal` as one line of JSON, which the parent process reads.
    pub fn print(self, goal: Goal) {
        println!("{}", serde_json::to_string(&Self { goal, ..self }).unwrap());
    }

    pub fn compute_ratio(&self) -> Option<f64> {
        Some(self.result? / self.baseline_result?)
    }

    pub fn format_ratio(&self) -> String {
        self.compute_ratio().map_or_default(|ratio| match self.goal {
            Goal::MinSpeedup(_) => format!("{}× as fast", format_number(1.0 / ratio)),
            _ => format!("{}×", format_number(ratio)),
        })
    }

    pub fn format_goal(&self) -> String {
        match self.goal {
            Goal::MinSpeedup(factor) => format!("{factor}× as fast"),
            Goal::MaxRatio(factor) => format!("at most {factor}×"),
            Goal::Below(limit) => format!("under {}", self.unit.format_value(limit)),
            Goal::ReportOnly => String::new(),
        }
    }

    /// Returns `None` if the row has no goal, or lacks a measurement.
    pub fn is_goal_met(&self) -> Option<bool> {
        match self.goal {
            Goal::MinSpeedup(factor) => self.compute_ratio().map(|ratio| ratio * factor <= 1.0),
            Goal::MaxRatio(factor) => self.compute_ratio().map(|ratio| ratio <= factor),
            Goal::Below(limit) => self.result.map(|result| result < limit),
            Goal::ReportOnly => None,
        }
    }

    /// Formats the row for the table that starts with [`HEADER`].
    pub fn format_line(&self) -> String {
        let status = match self.is_goal_met() {
            Some(true) => "yes",
            Some(false) => "**no**",
            None if self.result.is_none() => "skipped: needs GNU time",
            None if self.baseline_name.is_some() && self.baseline_result.is_none() => {
                "skipped: the peer is not on PATH"
            }
            None => "",
        };
        let format_value = |value: Option<f64>| value.map_or_default(|value| self.unit.format_value(value));
        format!(
            "| {} | {} | {} | {} | {} | {} | {status} |",
            self.label,
            format_value(self.result),
            self.baseline_name.as_deref().unwrap_or_default(),
            format_value(self.baseline_result),
            self.format_ratio(),
            self.format_goal(),
        )
    }
}

/// Formats `number` with about three significant digits.
fn format_number(number: f64) -> String {
    format!("{number:.0$}", usize::from(number < 100.0) + usize::from(number < 10.0))
}

/// Formats `count` with thousands separators, followed by `noun`: `2,000 files`.
pub fn format_count(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for index in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(index, ',');
    }
    format!("{digits} {noun}")
}
