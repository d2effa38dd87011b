//! Contexts that nothing uses any more.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use super::{Diagnosis, diagnosis::build_fix_hint};
use crate::{
    context::Context,
    project::Project,
    store::{Board, PackageView},
    util::{
        ContextToken, Diagnostic, ErrorCode, Result, Slug, fs, text, time,
        time::{SignedDuration, Timestamp},
    },
};

/// A claim's context is stored before its event, which in shared mode waits for the remote.
const CLAIM_GRACE_PERIOD: SignedDuration = SignedDuration::from_mins(10);

/// Lists the files of the contexts that are corrupt or unused, and adds those that cannot be read to `problems`.
///
/// It keeps `bound_tokens`, and the contexts of `unreadable_missions`.
pub fn list_dead_contexts(
    project: &Project,
    boards: &[Board<'_>],
    unreadable_missions: &HashSet<Slug>,
    bound_tokens: &HashSet<ContextToken>,
    problems: &mut Vec<Diagnostic>,
) -> Result<Vec<PathBuf>> {
    let board_by_id: HashMap<_, _> = boards.iter().map(|board| (board.mission.meta.mission_id, board)).collect();
    let mut dead_paths = Vec::new();
    for path in Context::list_files(project)? {
        match fs::read_json::<Context>(&path) {
            Ok(Some(context)) => {
                let package =
                    board_by_id.get(&context.mission_id).and_then(|board| board.find_package(context.work_package_id));
                let is_needed = bound_tokens.contains(&context.token)
                    || unreadable_missions.contains(&context.feature_slug)
                    || package.is_some_and(|package| is_context_in_use(&context, package));
                if !is_needed {
                    dead_paths.push(path);
                }
            }
            Ok(None) => {}
            Err(error) if error.code() == ErrorCode::InvalidFile => dead_paths.push(path),
            // The file cannot be read now, and may still hold a claim.
            Err(error) => problems.push(error.into()),
        }
    }
    Ok(dead_paths)
}

/// Reports or removes the contexts at `dead_paths`.
pub fn check_contexts(dead_paths: &[PathBuf], diagnosis: &mut Diagnosis) -> Result<()> {
    if dead_paths.is_empty() {
        return Ok(());
    }
    let context_count = text::format_count(dead_paths.len(), "dead context");
    if diagnosis.should_fix {
        dead_paths.iter().try_for_each(|path| fs::remove_file(path))?;
        diagnosis.fixed.push(format!("removed {context_count}"));
    } else {
        diagnosis.warnings.push(Diagnostic::new(
            ErrorCode::ContextVoid,
            format!("this clone has {context_count}"),
            build_fix_hint(),
        ));
    }
    Ok(())
}

fn is_context_in_use(context: &Context, package: PackageView<'_>) -> bool {
    let claim_id = context.claim_id();
    let is_valid = claim_id.is_none() || claim_id.as_ref() == package.state.claim_id();
    let canceled_claim = package.state.canceled_claim.as_ref().filter(|_| package.board.is_abandoned());
    let is_restorable = canceled_claim.is_some_and(|claim| Some(&claim.id) == claim_id.as_ref());
    if is_restorable || (is_valid && !package.lane().is_finished()) {
        return true;
    }
    let is_recent = time::parse_timestamp(&context.created_at)
        .is_some_and(|time| Timestamp::now().duration_since(time) < CLAIM_GRACE_PERIOD);
    is_recent && package.iter_events().all(|event| event.claim != claim_id)
}
