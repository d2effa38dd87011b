//! The view files in `.kittify/derived/<slug>/`, for other programs.
//!
//! They depend only on the plan and the events, and git kitty never reads them as a source.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;

use super::{
    PackageReport,
    board_report::{compute_progress, count_lanes, get_lane_weights},
};
use crate::{
    events::Lane,
    project::DERIVED_DIR,
    store::{Board, MissionSummary, PackageView},
    util::{Result, WpCode, fs},
};

#[derive(Serialize)]
struct StatusView<'a> {
    mission: &'a MissionSummary,
    work_packages: Vec<PackageReport>,
}

#[derive(Serialize)]
struct ProgressView<'a> {
    mission: &'a MissionSummary,
    progress: f64,
    lanes: BTreeMap<Lane, usize>,
    work_packages: Vec<PackageProgress>,
}

#[derive(Serialize)]
struct PackageProgress {
    code: WpCode,
    lane: Lane,
    weight: f64,
    fraction: f64,
}

#[derive(Serialize)]
struct SummaryView<'a> {
    mission: &'a MissionSummary,
    lanes: BTreeMap<Lane, Vec<WpCode>>,
}

fn to_json_line(view: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(view).unwrap_or_default();
    bytes.push(b'\n');
    bytes
}

/// Returns the name and content of each view file.
fn render_views(board: &Board<'_>) -> Result<[(&'static str, Vec<u8>); 3]> {
    let mission = &board.to_summary();
    let lane_weights = get_lane_weights(board)?;
    let package_progress = board.packages().map(|package| PackageProgress {
        code: package.code(),
        lane: package.lane(),
        weight: package.definition.weight.unwrap_or(1.0),
        fraction: lane_weights[package.lane() as usize],
    });
    let list_codes = |lane| board.packages().filter(|package| package.lane() == lane).map(PackageView::code).collect();
    let status = StatusView { mission, work_packages: board.packages().map(PackageReport::new).collect() };
    let progress = ProgressView {
        mission,
        progress: compute_progress(board)?,
        lanes: count_lanes(board),
        work_packages: package_progress.collect(),
    };
    let summary = SummaryView { mission, lanes: Lane::ALL.map(|lane| (lane, list_codes(lane))).into() };
    Ok([
        ("status.json", to_json_line(&status)),
        ("progress.json", to_json_line(&progress)),
        ("board-summary.json", to_json_line(&summary)),
    ])
}

/// Writes the view files, or with `only_if_stale` those that are missing or outdated. Returns the written paths.
pub fn write_views(board: &Board<'_>, only_if_stale: bool) -> Result<Vec<PathBuf>> {
    let directory =
        fs::join_within_root(&board.project.create_untracked_directory(DERIVED_DIR)?, board.mission.slug.as_str())?;
    let mut written_paths = Vec::new();
    for (file_name, bytes) in render_views(board)? {
        let path = directory.join(file_name);
        if !only_if_stale || path.is_symlink() || fs::read_file(&path)?.as_ref() != Some(&bytes) {
            fs::write_cache_file(&path, &bytes)?;
            written_paths.push(path);
        }
    }
    Ok(written_paths)
}

/// Updates the view files after a write. A failure is ignored, because a sandbox may forbid writes to the main
/// checkout, and `materialize` rebuilds the files.
pub fn refresh_views(board: &Board<'_>) {
    if let Err(error) = write_views(board, true) {
        log::debug!("views of {}: {error}", board.mission.slug);
    }
}
