//! The check of a merge, and the bisection of its failure.

use super::{
    MergeOutcome,
    check_failure::{CheckFailure, FailureCause, RetryOptions, remove_stored_failure},
    commit_builder::LandingHistory,
    preflight::run_preflight,
    reconcile::find_external_landings,
    state::{MergeInput, MergeState},
    tree_builder::{OnConflict, build_trees},
    workspace::verify_commit,
};
use crate::{
    check::{BisectionResult, CheckConfig, CheckRun, VERIFY_KEY, bisect_failure, check_commit, read_log_tail},
    events::CheckStatus,
    git::Oid,
    mission::Graph,
    store::Board,
    util::{Diagnostic, Error, ErrorCode, Hint, Result, text},
    worktree::CleanupReport,
};

const TRIAL_MESSAGE: &str = "Trial merge\n";

/// Writes a commit that has the files which `merge --ready` would land. No ref points to it.
pub fn build_trial_merge(board: &Board<'_>) -> Result<Oid> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let start = mission.require_plan_commit()?;
    let reconciled = find_external_landings(board)?.iter().map(|landing| landing.package.code).collect();
    let inputs = run_preflight(board, true, reconciled)?.inputs;
    let merged = build_trees(board, start, &inputs, OnConflict::Stop)?;
    if let Some(conflicted) = merged.conflicted_inputs.first() {
        let paths = &conflicted.conflicts.paths;
        let code = inputs[conflicted.input_index].code;
        let message = format!("the merge of {code} has conflicts in {}", text::format_truncated_list(paths));
        let merge = mission.command("merge").flag("ready");
        let hint = Hint::new("Start the merge, and resolve them when it pauses; it then runs the check", merge);
        return Err(Error::new(ErrorCode::Conflict, message, hint).with_detail("conflicts", paths));
    }
    let Some(tree) = merged.trees.last() else {
        let message = format!("no approved package of {} can land", mission.slug);
        return Err(Error::new(ErrorCode::NotApproved, message, mission.next_step_hint()));
    };
    repo.write_scratch_commit(*tree, &[start], TRIAL_MESSAGE)
}

/// Checks `history`, the merge of the inputs of `state`, in the mission's check slot.
///
/// After a failure, the slot stays leased for inspection, and the error has the result of a bisection.
pub(super) fn verify_merge(
    board: &Board<'_>,
    state: &MergeState,
    history: &LandingHistory,
    command_line: &str,
    outcome: &mut MergeOutcome,
) -> Result<()> {
    let project = board.project;
    let config = CheckConfig::new(&project.repo, command_line)?;
    remove_stored_failure(board)?;
    // The cause of a cached failure may have been the environment, so only a pass is reused.
    if CheckRun::find_reusable(project, &config, history.tip)?.is_some_and(|run| run.status == CheckStatus::Passed) {
        return Ok(());
    }
    let (run, workspace) = verify_commit(board, history.tip, &config, &mut outcome.cleanup)?;
    if run.status == CheckStatus::Passed {
        if run.is_flaky() {
            let message = "the check may be flaky: it has passed, and failed earlier on the same files";
            outcome.warnings.push(Diagnostic::new(ErrorCode::VerifyFailed, message, "Look for an unreliable test."));
        }
        return Ok(());
    }
    let failure = diagnose_failure(board, &state.inputs, history.start, &config, run, &mut outcome.cleanup)?;
    let log_tail = read_log_tail(&failure.log_path)?;
    let location = format!(
        "{} has not moved. The merged files are in {}, and the output is in {}. It ends with:\n{}",
        board.mission.target,
        workspace.display(),
        failure.log_path.display(),
        textwrap::indent(&log_tail, "| ")
    );
    let is_configured = project.repo.get_config(VERIFY_KEY).as_deref() == Some(command_line);
    let retry =
        RetryOptions { is_partial: state.options.ready, command_line: (!is_configured).then(|| command_line.into()) };
    let error = failure.store(board, retry)?;
    let hint = Hint::from(location).with_hint(error.hint());
    Err(error.with_hint(hint).with_detail("workspace", workspace))
}

/// Bisects `inputs`, whose merge into `start` has failed in `first_run`.
///
/// It uses no cached result, because one from another state of the environment would blame the wrong package.
fn diagnose_failure(
    board: &Board<'_>,
    inputs: &[MergeInput],
    start: Oid,
    config: &CheckConfig,
    first_run: CheckRun,
    report: &mut CleanupReport,
) -> Result<CheckFailure> {
    let repo = &board.project.repo;
    let mut last_failed_run = first_run;
    let mut run_count = 1;
    let mut result = BisectionResult::SetupFailed;
    if last_failed_run.status.is_failure() {
        result = bisect_failure(&build_input_graph(board, inputs)?, |subset| {
            let subset_inputs: Vec<_> = subset.iter().map(|index| inputs[*index].clone()).collect();
            let merged = build_trees(board, start, &subset_inputs, OnConflict::Stop)?;
            if !merged.conflicted_inputs.is_empty() {
                return Ok(None);
            }
            let commit = match merged.trees.last() {
                Some(tree) => repo.write_scratch_commit(*tree, &[start], TRIAL_MESSAGE)?,
                None => start,
            };
            let run = check_commit(board, None, commit, config, false, report)?;
            run_count += 1;
            let status = run.status;
            if status != CheckStatus::Passed {
                last_failed_run = run;
            }
            Ok(Some(status))
        })?;
    }
    let (cause, culprit, partners) = match result {
        BisectionResult::Culprit { .. } if last_failed_run.is_flaky() => (FailureCause::Flaky, None, Vec::new()),
        BisectionResult::Culprit { index, partners } if partners.is_empty() => {
            (FailureCause::FailsAlone, Some(index), partners)
        }
        BisectionResult::Culprit { index, partners } => (FailureCause::FailsWithOthers, Some(index), partners),
        BisectionResult::BrokenTarget => (FailureCause::BrokenTarget, None, Vec::new()),
        BisectionResult::Flaky => (FailureCause::Flaky, None, Vec::new()),
        BisectionResult::SetupFailed => (FailureCause::SetupFailed, None, Vec::new()),
    };
    Ok(CheckFailure {
        cause,
        culprit: culprit.map(|index| inputs[index].code),
        partners: partners.into_iter().map(|index| inputs[index].code).collect(),
        log_path: last_failed_run.log_path,
        run_count,
    })
}

/// Builds the graph of the dependencies and partners among `inputs`, by their indexes in `inputs`.
fn build_input_graph(board: &Board<'_>, inputs: &[MergeInput]) -> Result<Graph> {
    let landing_graph = board.build_landing_graph();
    let package_indexes =
        inputs.iter().map(|input| Ok(board.get_package(input.id)?.index)).collect::<Result<Vec<_>>>()?;
    let list_dependencies = |package_index: &usize| {
        let is_dependency = landing_graph.find_ancestors([*package_index]);
        (0..inputs.len()).filter(|input_index| is_dependency[package_indexes[*input_index]]).collect()
    };
    Ok(Graph(package_indexes.iter().map(list_dependencies).collect()))
}
