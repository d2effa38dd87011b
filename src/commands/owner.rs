//! `owner`: the packages that own a path.

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::list_unfinished_missions;
use crate::{
    context::{CommandScope, Selector},
    ownership::build_shared_patterns,
    policy::find_owners,
    project::{Project, Settings},
    store::{Board, PackageView},
    util::{ErrorCode, Result, Slug, WpCode},
};

/// The request of `owner`.
#[derive(Debug, Clone, Default)]
pub struct OwnerRequest {
    /// The mission.
    pub selector: Selector,
    /// The paths, relative to the current directory. They need not exist.
    pub paths: Vec<String>,
}

/// The result of `owner`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OwnerResult {
    /// One entry for each requested path.
    pub paths: Vec<PathOwnership>,
}

/// The owners of one path.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PathOwnership {
    /// The path, relative to the repository root.
    pub path: String,
    /// The packages of the selected mission whose patterns match it. There are several if one depends on another.
    pub owners: Vec<WpCode>,
    /// The unfinished packages of other missions whose patterns match it; of all missions if none is selected.
    pub other_owners: Vec<MissionPackage>,
    /// Whether every package may modify it.
    pub shared: bool,
}

/// A package with its mission.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissionPackage {
    /// The mission's slug.
    pub mission: Slug,
    /// The package's label.
    pub work_package: WpCode,
}

/// Looks up the owners of each path: in the selected mission, and unless `--mission` names it also in the others.
pub fn look_up_owners(project: &Project, request: &OwnerRequest) -> Result<OwnerResult> {
    let is_mission_named = request.selector.mission.is_some();
    let selected_board = match CommandScope::resolve(project, &request.selector) {
        Ok(scope) => Some(scope.board),
        Err(error) if error.code() == ErrorCode::AmbiguousMission && !is_mission_named => None,
        Err(error) => return Err(error),
    };
    let mut other_slugs = if is_mission_named { Vec::new() } else { list_unfinished_missions(project)? };
    other_slugs.retain(|slug| selected_board.as_ref().is_none_or(|board| board.mission.slug != *slug));
    let other_boards = other_slugs.iter().map(|slug| Board::open(project, slug)).collect::<Result<Vec<_>>>()?;
    let shared_patterns = match &selected_board {
        Some(board) => build_shared_patterns(&board.mission.settings.shared_patterns)?,
        None => build_shared_patterns(&Settings::read(&project.current_source()?)?.shared_patterns)?,
    };
    let mut paths = Vec::new();
    for input in &request.paths {
        let path = project.to_root_relative_path(input)?;
        let owners = selected_board.iter().flat_map(|board| find_owners(board, &path)).map(PackageView::code).collect();
        let other_owners = other_boards
            .iter()
            .flat_map(|board| find_owners(board, &path))
            .filter(|package| !package.lane().is_finished())
            .map(|package| MissionPackage { mission: package.mission().slug.clone(), work_package: package.code() })
            .collect();
        paths.push(PathOwnership { shared: shared_patterns.matches(&path), path, owners, other_owners });
    }
    Ok(OwnerResult { paths })
}
