//! The tables of `docs/performance.md`, from the rows that `--save` has stored. Each operation is one row.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    groups::{Group, SECTIONS},
    table::Row,
};

const HEADER: &str = "| Operation | git kitty | Baseline | Goal |\n|---|--:|---|---|";

fn get_results_path(results_dir: &Path, group: &Group) -> PathBuf {
    results_dir.join(format!("{}.json", group.name))
}

/// Stores the rows of `group`, in place of those of an earlier run.
pub fn save_rows(results_dir: &Path, group: &Group, rows: &[Row]) -> Result<(), String> {
    let path = get_results_path(results_dir, group);
    let write_rows = || {
        fs::create_dir_all(results_dir)?;
        fs::write(&path, serde_json::to_vec(rows)?)
    };
    write_rows().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn load_rows(results_dir: &Path, group: &Group) -> Result<Vec<Row>, String> {
    let path = get_results_path(results_dir, group);
    let read_rows = || io::Result::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    match read_rows() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            eprintln!("warning: {} has no results of the group {}", results_dir.display(), group.name);
            Ok(Vec::new())
        }
        result => result.map_err(|error| format!("cannot read {}: {error}", path.display())),
    }
}

pub fn print_summary(results_dir: &Path) -> Result<(), String> {
    for section in SECTIONS {
        let mut rows = Vec::new();
        for group in section.groups {
            rows.extend(load_rows(results_dir, group)?);
        }
        println!("### {}\n\n{HEADER}", section.title);
        for operation_rows in partition_by_key(&rows, |row| row.summary_label.clone()) {
            println!("{}", format_operation(&operation_rows));
        }
        println!();
    }
    Ok(())
}

/// Partitions `rows` by key, in the order of each key's first row.
fn partition_by_key<'r, K: PartialEq>(
    rows: impl IntoIterator<Item = &'r Row>,
    get_key: impl Fn(&Row) -> K,
) -> Vec<Vec<&'r Row>> {
    let mut partitions: Vec<Vec<&Row>> = Vec::new();
    for row in rows {
        match partitions.iter_mut().find(|partition| get_key(partition[0]) == get_key(row)) {
            Some(partition) => partition.push(row),
            None => partitions.push(vec![row]),
        }
    }
    partitions
}

/// Formats one row of the summary. Each cell has one line for each unit or baseline.
fn format_operation(rows: &[&Row]) -> String {
    let rows_by_unit = partition_by_key(rows.iter().copied(), |row| row.unit);
    let results = rows_by_unit
        .iter()
        .map(|rows| format_range(rows, |row| row.result, |row| row.unit.format_value(row.result.unwrap())));
    let comparisons = partition_by_key(rows.iter().copied(), |row| (row.unit, row.baseline_name.clone()));
    format!(
        "| {} | {} | {} | {} |",
        rows[0].summary_label,
        join_lines(results),
        join_lines(comparisons.iter().map(|rows| format_baseline(rows))),
        join_lines(comparisons.iter().map(|rows| format_goal(rows))),
    )
}

fn join_lines(lines: impl Iterator<Item = String>) -> String {
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join("<br>")
}

/// Formats the rows that have the lowest and the highest value.
fn format_range(rows: &[&Row], get_value: fn(&Row) -> Option<f64>, format_row: fn(&Row) -> String) -> String {
    let mut measured_rows: Vec<_> = rows.iter().filter_map(|row| Some((get_value(row)?, row))).collect();
    measured_rows.sort_by(|left, right| left.0.total_cmp(&right.0));
    let bounds = [measured_rows.first(), measured_rows.last()];
    let mut texts: Vec<_> = bounds.into_iter().flatten().map(|(_, row)| format_row(row)).collect();
    texts.dedup();
    texts.join(" to ")
}

/// `rows` have the same unit and baseline.
fn format_baseline(rows: &[&Row]) -> String {
    let Some(name) = &rows[0].baseline_name else { return String::new() };
    let ratios = format_range(rows, Row::compute_ratio, Row::format_ratio);
    match (rows, rows[0].baseline_result) {
        (_, None) => format!("{name}: not measured"),
        ([row], Some(result)) => format!("{name}, {}: {ratios}", row.unit.format_value(result)),
        _ => format!("{name}: {ratios}"),
    }
}

fn format_goal(rows: &[&Row]) -> String {
    let is_missed = rows.iter().any(|row| row.is_goal_met() == Some(false));
    format!("{}{}", rows[0].format_goal(), if is_missed { ": **missed**" } else { "" })
}
