//! Selecting a mission by a name that the user gave, or as the only candidate.

use std::collections::BTreeSet;

use crate::{
    mission::MissionCatalog,
    project::Project,
    store::{Board, MappedBoards, MissionSummary, map_all_boards},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, MissionId, Result, Slug, text},
};

/// Loads the mission that `name` refers to. Without a name: the only unfinished mission, or the only mission.
pub fn select_mission<'p>(project: &'p Project, name: Option<&str>) -> Result<Board<'p>> {
    Ok(select_mission_with_errors(project, name)?.0)
}

/// Like [`select_mission`], and also returns the errors of the missions that could not be candidates.
pub(super) fn select_mission_with_errors<'p>(
    project: &'p Project,
    name: Option<&str>,
) -> Result<(Board<'p>, Vec<Diagnostic>)> {
    match name {
        Some(name) => {
            let name = name.trim().trim_end_matches(['/', '\\']).trim_start_matches("kitty-specs/");
            Ok((select_named_mission(project, name)?, Vec::new()))
        }
        None => select_default_mission(project),
    }
}

fn select_default_mission(project: &Project) -> Result<(Board<'_>, Vec<Diagnostic>)> {
    let catalog = MissionCatalog::new(project);
    let slugs: Vec<_> = catalog.list_slugs()?.into_iter().collect();
    if let [slug] = &slugs[..]
        && let Some(board) = Board::find(&catalog, slug)?
    {
        return Ok((board, Vec::new()));
    }
    let MappedBoards { values: mut candidates, errors } = map_all_boards::<MissionSummary>(project)?;
    if candidates.iter().any(|mission| !mission.finished) {
        candidates.retain(|mission| !mission.finished);
    }
    match &candidates[..] {
        [mission] => Ok((Board::open(project, &mission.slug)?, errors)),
        [first, ..] if first.finished => {
            let hint = Hint::new("Name one with --mission, or list them", KittyCommand::new("status").flag("all"));
            let slugs: Vec<_> = candidates.iter().map(|mission| &mission.slug).collect();
            Err(Error::new(ErrorCode::NoMission, "every mission is finished", hint).with_detail("candidates", slugs))
        }
        [_, ..] => Err(build_ambiguous_mission_error(&candidates)),
        [] => Err(errors.into_iter().next().map(Error::from).unwrap_or_else(|| {
            let hint = Hint::new("Start one", KittyCommand::new("specify").operand("my feature"));
            Error::new(ErrorCode::NoMission, "there is no mission yet", hint)
        })),
    }
}

fn select_named_mission<'p>(project: &'p Project, name: &str) -> Result<Board<'p>> {
    let catalog = MissionCatalog::new(project);
    let requested_id = name.parse::<MissionId>().ok();
    let has_requested_id = |id: MissionId| requested_id.is_none_or(|requested_id| requested_id == id);
    let find_board = |slug: &Slug| -> Result<_> {
        Ok(Board::find(&catalog, slug)?.filter(|board| has_requested_id(board.mission.meta.mission_id)))
    };
    // A full slug or a registered id needs no scan of the branches.
    let exact_slug = name.parse::<Slug>().ok().filter(|slug| slug.as_str().contains('-'));
    if let Some(slug) = exact_slug.or_else(|| catalog.find_slug(requested_id?))
        && let Some(board) = find_board(&slug)?
    {
        return Ok(board);
    }
    let all_slugs = catalog.list_slugs()?;
    let slugs = if requested_id.is_some() { all_slugs.iter().collect() } else { find_matching_slugs(name, &all_slugs) };
    let board = match slugs[..] {
        [] => None,
        [slug] => find_board(slug)?,
        _ => {
            let mut candidates = map_all_boards::<MissionSummary>(project)?.values;
            candidates.retain(|mission| slugs.binary_search(&&mission.slug).is_ok() && has_requested_id(mission.id));
            match &candidates[..] {
                [] => None,
                [mission] => find_board(&mission.slug)?,
                _ => return Err(build_ambiguous_mission_error(&candidates)),
            }
        }
    };
    board.ok_or_else(|| build_unknown_mission_error(name, &all_slugs))
}

/// Matches `name` against `slugs` exactly, or else as a number, or else as a prefix. A slug's number may be omitted.
fn find_matching_slugs<'a>(name: &str, slugs: &'a BTreeSet<Slug>) -> Vec<&'a Slug> {
    let name = name.to_lowercase();
    let list_forms = |slug: &Slug| {
        let without_number = slug.as_str().trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        [slug.as_str(), without_number].map(str::to_lowercase)
    };
    let predicates: [&dyn Fn(&Slug) -> bool; 3] = [
        &|slug| list_forms(slug).contains(&name),
        &|slug| slug.number().is_some() && slug.number() == name.parse().ok(),
        &|slug| !name.is_empty() && list_forms(slug).iter().any(|form| form.starts_with(&name)),
    ];
    let mut match_lists =
        predicates.iter().map(|is_match| slugs.iter().filter(|slug| is_match(slug)).collect::<Vec<_>>());
    match_lists.find(|matches| !matches.is_empty()).unwrap_or_default()
}

fn build_ambiguous_mission_error(candidates: &[MissionSummary]) -> Error {
    let slugs: Vec<_> = candidates.iter().map(|mission| &mission.slug).collect();
    let hint =
        Hint::new("Name one with --mission, as in", KittyCommand::new("status").option_if("mission", slugs.first()));
    let hint = hint.with_hint("With --any-mission, `next`, `implement` and `review` choose among them.");
    let message = format!("more than one mission matches: {}", text::format_truncated_list(&slugs));
    Error::new(ErrorCode::AmbiguousMission, message, hint).with_detail("candidates", slugs)
}

fn build_unknown_mission_error(name: &str, slugs: &BTreeSet<Slug>) -> Error {
    if slugs.iter().any(|slug| slug.as_str() == name) {
        let hint = Hint::new(
            "If its target was deleted, find that branch's last commit and recreate the branch",
            "git reflog",
        );
        return Error::new(
            ErrorCode::UnknownMission,
            format!("no branch or checkout here has the files of {name}"),
            hint,
        );
    }
    let closest_slug = slugs.iter().find(|slug| {
        let prefix: String = slug.as_str().chars().take(name.chars().count() + 1).collect();
        name.len() > 4 && text::find_closest_match(name, [slug.as_str(), &prefix]).is_some()
    });
    let suggestion = closest_slug.map_or_default(|slug| format!("Did you mean {slug}? "));
    let hint = Hint::new(format!("{suggestion}List the missions"), KittyCommand::new("status").flag("all"));
    Error::new(ErrorCode::UnknownMission, format!("there is no mission {name:?}"), hint)
        .with_detail("candidates", slugs)
}
