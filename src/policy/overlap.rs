//! Overlapping ownership that arises after a plan is finalized, through `own` or `reopen`.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
    fmt::Display,
};

use crate::{
    git::FileKind,
    ownership::{Overlap, Pattern, PatternSet, build_shared_patterns, find_overlaps, has_file_extension},
    project::CONFIG_FILE,
    store::{Board, PackageView},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result},
};

/// Finds the overlaps among `owned_patterns`, for the pairs of indexes that `must_be_disjoint` accepts.
fn find_overlaps_in_target<'a>(
    board: &Board<'_>,
    owned_patterns: &'a [PatternSet],
    must_be_disjoint: impl Fn(usize, usize) -> bool,
) -> Result<Vec<Overlap<'a>>> {
    let repo = &board.project.repo;
    let tree = repo.read_tree_id(board.mission.require_plan_commit()?)?;
    let shared_patterns = build_shared_patterns(&board.mission.settings.shared_patterns)?;
    // Treating every path as a directory finds a superset, and saves a large plan thousands of tree look-ups.
    if find_overlaps(owned_patterns, &shared_patterns, &must_be_disjoint, |_| false)?.is_empty() {
        return Ok(Vec::new());
    }
    let is_file = |path: &str| match repo.find_entry(tree, path) {
        Ok(Some(entry)) => entry.kind != FileKind::Directory,
        _ => has_file_extension(path),
    };
    find_overlaps(owned_patterns, &shared_patterns, must_be_disjoint, is_file)
}

/// Builds the command that asks the holder of `owner` to release `patterns`.
pub fn build_release_request(owner: PackageView<'_>, patterns: impl Display) -> KittyCommand {
    owner.mission().command("note").operand(format!("Please release {patterns}")).option("wp", owner.code())
}

/// The hint for a `pattern` of `owner` that overlaps another package's.
fn build_overlap_hint(owner: PackageView<'_>, pattern: &Pattern) -> Hint {
    let code = owner.code();
    let alternatives = format!("Leave that change to {code}, list the path under ownership.shared in {CONFIG_FILE}");
    if owner.lane().is_review() {
        return Hint::new(format!("{alternatives}, or let {code} land first"), owner.get_next_action());
    }
    if owner.state.claim.is_some() {
        let request = build_release_request(owner, pattern);
        return Hint::new(format!("{alternatives}, or ask the holder of {code} to release it"), request);
    }
    let release = owner.mission().command("own").path_operand(pattern).flag("release").option("wp", code);
    Hint::new(format!("{alternatives}, or release it from {code}, which has no holder"), release)
}

/// Fails if a package that can run concurrently with `package` owns a path that `patterns` match.
pub fn require_no_ownership_conflict(package: PackageView<'_>, patterns: PatternSet) -> Result<()> {
    let concurrent_packages = package.list_concurrent_packages();
    let owned_patterns: Vec<_> =
        [patterns].into_iter().chain(concurrent_packages.iter().map(|other| other.compile_patterns())).collect();
    let overlaps = find_overlaps_in_target(package.board, &owned_patterns, |first_index, _| first_index == 0)?;
    let Some(overlap) = overlaps.first() else { return Ok(()) };
    let (owner_index, pattern) = overlap.owners[1];
    let owner = concurrent_packages[owner_index - 1];
    let message = format!(
        "{} owns {} (by {pattern}), and can run concurrently with {}",
        owner.code(),
        overlap.witness,
        package.code()
    );
    Err(Error::new(ErrorCode::OwnershipOverlap, message, build_overlap_hint(owner, pattern))
        .with_detail("owner", owner.code()))
}

/// Reports the paths that have two owners, because two clones ran `own` concurrently.
pub fn find_double_owners(board: &Board<'_>) -> Result<Vec<Diagnostic>> {
    let enforced_packages = board.unfinished_packages().filter(|package| !package.definition.is_ownership_guessed);
    let acquirers: Vec<_> =
        enforced_packages.clone().filter(|package| !package.state.acquired_patterns.is_empty()).collect();
    if acquirers.is_empty() {
        return Ok(Vec::new());
    }
    // All patterns of every package come first, then the acquired patterns alone.
    let mut owners: Vec<_> = enforced_packages.collect();
    let mut owned_patterns: Vec<_> = owners.iter().map(|package| package.compile_patterns()).collect();
    let first_acquirer_index = owners.len();
    for package in acquirers {
        owners.push(package);
        owned_patterns
            .push(PatternSet::parse_lenient(package.state.acquired_patterns.iter().map(|(pattern, _)| pattern)));
    }
    let reachability = LazyCell::new(|| board.mission.plan.build_graph().compute_reachability());
    let must_be_disjoint = |a: usize, b: usize| {
        a < first_acquirer_index
            && b >= first_acquirer_index
            && owners[a].index != owners[b].index
            && (board.mission.settings.strict_ownership || !reachability.is_ordered(owners[a].index, owners[b].index))
    };
    let mut reported_pairs = HashSet::new();
    let mut diagnostics = Vec::new();
    for overlap in find_overlaps_in_target(board, &owned_patterns, must_be_disjoint)? {
        let [(other, _), (acquirer, pattern)] = overlap.owners.map(|(index, pattern)| (owners[index], pattern));
        if reported_pairs.insert(BTreeSet::from([other.index, acquirer.index])) {
            let message = format!("{} and {} both own {}", other.code(), acquirer.code(), overlap.witness);
            diagnostics.push(Diagnostic::new(
                ErrorCode::OwnershipOverlap,
                message,
                build_overlap_hint(acquirer, pattern),
            ));
        }
    }
    Ok(diagnostics)
}
