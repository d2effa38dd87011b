//! Ownership overlaps within a plan, and between the plan and other missions.

use super::directory_cache::DirectoryCache;
use crate::{
    mission::{MissionCatalog, Plan, TASKS_DIR},
    ownership::{self, Overlap, PatternSet},
    project::{CONFIG_FILE, FileSource, Settings},
    store::Board,
    util::{Diagnostic, ErrorCode, Result},
};

const MAX_CROSS_MISSION_WARNINGS: usize = 10;

/// Warns of the overlaps between the committed plan of `board` and the unfinished packages of other missions.
pub fn check_cross_mission_overlaps(board: &Board<'_>) -> Result<Vec<Diagnostic>> {
    let source = FileSource::from_commit(&board.project.repo, board.mission.require_plan_commit()?)?;
    let directories = DirectoryCache::new(&source);
    let checker = OverlapChecker::new(board, &board.mission.plan, &source, &directories)?;
    checker.check_other_missions(board.packages().map(|package| package.compile_patterns()).collect())
}

/// In its methods, `owned_patterns` has one entry for each package of `plan`.
pub(super) struct OverlapChecker<'a> {
    board: &'a Board<'a>,
    plan: &'a Plan,
    directories: &'a DirectoryCache<'a>,
    shared_patterns: PatternSet,
    is_strict: bool,
}

impl<'a> OverlapChecker<'a> {
    pub fn new(
        board: &'a Board<'a>,
        plan: &'a Plan,
        source: &FileSource<'_>,
        directories: &'a DirectoryCache<'a>,
    ) -> Result<Self> {
        let settings = Settings::read(source)?;
        let shared_patterns = ownership::build_shared_patterns(&settings.shared_patterns)?;
        Ok(Self { board, plan, directories, shared_patterns, is_strict: settings.strict_ownership })
    }

    /// Reports the overlaps between packages that can run concurrently, or between any packages in strict mode.
    pub fn check_within_mission(&self, owned_patterns: &[PatternSet]) -> Result<Vec<Diagnostic>> {
        let reachability = self.plan.build_graph().compute_reachability();
        let overlaps = self.find_overlaps(owned_patterns, |a, b| self.is_strict || !reachability.is_ordered(a, b))?;
        let dependency_option = if self.is_strict { "" } else { " make one depend on the other," };
        let hint = format!(
            "Assign the path to one of them,{dependency_option} or list it under ownership.shared in {CONFIG_FILE}."
        );
        let tasks_directory = self.board.mission.file_path(TASKS_DIR);
        let build_error = |overlap: Overlap<'_>| {
            let [a, b] =
                overlap.owners.map(|(index, pattern)| format!("{} ({pattern})", self.plan.packages[index].code));
            let message = format!("{tasks_directory}: {a} and {b} both own {}", overlap.witness);
            Diagnostic::new(ErrorCode::OwnershipOverlap, message, hint.as_str())
        };
        Ok(overlaps.into_iter().map(build_error).collect())
    }

    /// Warns of overlaps with the unfinished packages of other missions, which can only cause merge conflicts.
    pub fn check_other_missions(&self, mut owned_patterns: Vec<PatternSet>) -> Result<Vec<Diagnostic>> {
        let catalog = MissionCatalog::new(self.board.project);
        let package_count = owned_patterns.len();
        let mut other_package_names = Vec::new();
        for slug in catalog.list_slugs()?.into_iter().filter(|slug| *slug != self.board.mission.slug) {
            // An unreadable mission must not prevent this one from being finalized.
            let Ok(Some(other_board)) = Board::find(&catalog, &slug) else { continue };
            for view in other_board.packages() {
                if !view.state.lane.is_finished() && !view.definition.is_ownership_guessed {
                    owned_patterns.push(view.compile_patterns());
                    other_package_names.push(format!("{} of {slug}", view.definition.code));
                }
            }
        }
        if other_package_names.is_empty() {
            return Ok(Vec::new());
        }
        let overlaps = self.find_overlaps(&owned_patterns, |a, b| a < package_count && b >= package_count)?;
        let build_warning = |overlap: Overlap<'_>| {
            let [(index, _), (other_index, _)] = overlap.owners;
            let other_name = &other_package_names[other_index - package_count];
            let message = format!("{} and {other_name} both own {}", self.plan.packages[index].code, overlap.witness);
            Diagnostic::new(ErrorCode::OwnershipOverlap, message, "The package that lands later may have a conflict.")
        };
        Ok(overlaps.into_iter().take(MAX_CROSS_MISSION_WARNINGS).map(build_warning).collect())
    }

    fn find_overlaps<'o>(
        &self,
        owners: &'o [PatternSet],
        should_compare: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<Overlap<'o>>> {
        ownership::find_overlaps(owners, &self.shared_patterns, should_compare, |path| self.directories.is_file(path))
    }
}
