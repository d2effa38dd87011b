//! Routing a read request to its response.

use std::sync::Arc;

use serde_json::json;

use super::{
    access::AccessLevel,
    diff::{DiffCache, DiffSummary, FileVersions, highlight_file},
    responses::{
        MissionDocuments, build_not_found_error, get_check_log, get_mission, get_overview, get_package, get_run,
        get_timeline, get_transcript, to_json_string,
    },
};
use crate::{
    commands::{InboxRequest, list_inbox},
    context::Selector,
    project::Project,
    store::Board,
    util::{Error, ErrorCode, Result},
};

/// Returns the JSON of `resource`, which is a URL's decoded path without the leading slash.
pub fn read_resource(project: &Project, resource: &str, level: AccessLevel, diff_cache: &DiffCache) -> Result<String> {
    let open_board = |slug: &str| Board::open(project, &slug.parse()?);
    let get_git_user = || Selector::default().resolve_actor(project, None);
    let read_file = |base: &str, commit: &str, index: &str| {
        let diff = diff_cache
            .find_diff(base.parse()?, commit.parse()?)
            .ok_or_else(|| Error::new(ErrorCode::Usage, "the server no longer has this diff", "Reload the page."))?;
        let file = index.parse().ok().and_then(|index: usize| diff.files.get(index));
        FileVersions::read(&project.repo, file.ok_or_else(|| build_not_found_error(resource))?)
    };
    match resource.split('/').collect::<Vec<_>>()[..] {
        ["session"] => {
            Ok(json!({ "user": get_git_user().to_string(), "can_write": level == AccessLevel::Review }).to_string())
        }
        ["overview"] => get_overview(project).map(to_json_string),
        ["inbox"] => list_inbox(project, &InboxRequest::default()).map(to_json_string),
        ["mission", slug] => get_mission(open_board(slug)?).map(to_json_string),
        ["timeline", slug] => Ok(to_json_string(get_timeline(&open_board(slug)?))),
        ["document", slug, ref components @ ..] => {
            let board = open_board(slug)?;
            MissionDocuments::new(project, &board.mission).read_document(&components.join("/")).map(to_json_string)
        }
        ["package", slug, code] => get_package(open_board(slug)?.resolve_package(code)?).map(to_json_string),
        ["diff", slug, code, scope] => {
            let board = open_board(slug)?;
            let package = board.resolve_package(code)?;
            let diff =
                Arc::new(DiffSummary::read(package, scope.parse().map_err(|_| build_not_found_error(resource))?)?);
            package.record_shown_commit(&get_git_user(), diff.commit)?;
            diff_cache.insert_diff(diff.clone());
            Ok(to_json_string(&*diff))
        }
        ["file", base, commit, index] => Ok(to_json_string(read_file(base, commit, index)?.to_response())),
        ["highlight", base, commit, index] => Ok(to_json_string(highlight_file(&read_file(base, commit, index)?))),
        ["run", slug] => get_run(&open_board(slug)?).map(to_json_string),
        ["transcript", slug, id] => get_transcript(&open_board(slug)?, id).map(to_json_string),
        ["check", commit] => get_check_log(project, commit.parse()?).map(to_json_string),
        _ => Err(build_not_found_error(resource)),
    }
}
