//! The list of all missions. It has only the active packages, because a project can have thousands.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    events::Lane,
    project::Project,
    report::{BoardReport, Overview, PackageReport, find_stale_time},
    store::{Board, MissionSummary},
    util::{Diagnostic, Result, Slug, time::Timestamp},
};

#[derive(Serialize)]
pub struct OverviewResponse {
    project: String,
    pub missions: Vec<MissionRow>,
    pub problems: Vec<Diagnostic>,
    /// When the first claim becomes stale. No file notification reports that.
    next_stale_at: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct MissionRow {
    pub mission: MissionSummary,
    progress: f64,
    lanes: BTreeMap<Lane, usize>,
    package_count: usize,
    moved_at: Option<Timestamp>,
    active_packages: Vec<PackageReport>,
}

impl From<BoardReport> for MissionRow {
    fn from(report: BoardReport) -> Self {
        let is_finished = report.mission.finished;
        let is_active = |package: &PackageReport| {
            !is_finished && !package.stale && (package.lane.is_work() || package.lane == Lane::InReview)
        };
        Self {
            moved_at: report.find_last_move_time(),
            package_count: report.work_packages.len(),
            active_packages: report.work_packages.into_iter().filter(is_active).collect(),
            mission: report.mission,
            progress: report.progress,
            lanes: report.lanes,
        }
    }
}

fn find_next_stale_time(project: &Project, slug: &Slug) -> Option<Timestamp> {
    let board = Board::open(project, slug).ok()?;
    let stale_times = board.packages().filter_map(|package| find_stale_time(package).ok()?);
    stale_times.filter(|time| *time > Timestamp::now()).min()
}

pub fn get_overview(project: &Project) -> Result<OverviewResponse> {
    let Overview { missions, problems } = Overview::read_all(project)?;
    let missions: Vec<_> = missions.into_iter().map(MissionRow::from).collect();
    let active_missions = missions.iter().filter(|row| !row.active_packages.is_empty());
    Ok(OverviewResponse {
        next_stale_at: active_missions.filter_map(|row| find_next_stale_time(project, &row.mission.slug)).min(),
        project: project.main_worktree_root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        missions,
        problems,
    })
}
