//! `materialize`: rebuilding the view files in `.kittify/derived`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::open_session;
use crate::{
    context::Selector,
    mission::MissionCatalog,
    project::Project,
    report::views,
    store::Board,
    transaction::FetchPolicy,
    util::{Diagnostic, Result},
};

/// The request of `materialize`.
#[derive(Debug, Clone, Default)]
pub struct MaterializeRequest {
    /// The mission. Without a mission or a token, every mission.
    pub selector: Selector,
    /// Whether to skip the files that are up to date.
    pub only_if_stale: bool,
}

/// The result of `materialize`.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct MaterializeResult {
    /// The absolute paths of the written files.
    pub written: Vec<PathBuf>,
    /// The errors of the missions that cannot be read.
    pub problems: Vec<Diagnostic>,
}

/// Writes the view files.
pub fn materialize_views(project: &Project, request: &MaterializeRequest) -> Result<MaterializeResult> {
    let mut result = MaterializeResult::default();
    if request.selector.mission.is_some() || request.selector.context.is_some() {
        let session = open_session(project, &request.selector, FetchPolicy::Cached)?;
        result.written = views::write_views(session.board(), request.only_if_stale)?;
        return Ok(result);
    }
    let catalog = MissionCatalog::new(project);
    for slug in catalog.list_slugs()? {
        match Board::find(&catalog, &slug) {
            Ok(Some(board)) => result.written.extend(views::write_views(&board, request.only_if_stale)?),
            Ok(None) => {}
            Err(error) => result.problems.push(error.into()),
        }
    }
    Ok(result)
}
