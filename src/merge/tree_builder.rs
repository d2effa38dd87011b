//! Applying the approved diffs to the target, in order, in the object store.
//!
//! This alone decides which files land. A strategy only shapes the history around these trees.

use super::state::MergeInput;
use crate::{
    git::{Conflicts, Oid},
    policy::{AppliedDiff, DiffSequence, ReusedResolution},
    store::Board,
    util::{Result, progress::Progress},
};

/// An input whose diff does not apply.
pub(super) struct ConflictedInput {
    pub input_index: usize,
    /// The tree with conflict markers.
    pub tree: Oid,
    pub conflicts: Conflicts,
}

/// What to do at a conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnConflict {
    Stop,
    /// Apply the remaining inputs to the tree with markers, to find every conflict.
    Continue,
}

#[derive(Default)]
pub(super) struct MergedTrees {
    /// The tree after each applied input.
    pub trees: Vec<Oid>,
    /// For each of `trees`, whether a resolution has made it differ from a plain merge of its input.
    pub is_edited: Vec<bool>,
    /// The earlier resolutions that were applied, each with the index of the input that conflicted.
    pub resolutions: Vec<(usize, ReusedResolution)>,
    pub conflicted_inputs: Vec<ConflictedInput>,
}

/// Applies `inputs` to the tree of the commit `start`.
pub(super) fn build_trees(
    board: &Board<'_>,
    start: Oid,
    inputs: &[MergeInput],
    on_conflict: OnConflict,
) -> Result<MergedTrees> {
    let progress = Progress::new("Merging", inputs.len());
    let mut sequence = DiffSequence::new(board, inputs.iter().map(MergeInput::to_step).collect());
    let mut result = MergedTrees::default();
    let mut tree = board.project.repo.read_tree_id(start)?;
    for input_index in 0..inputs.len() {
        let AppliedDiff { merge, resolutions, is_edited } = sequence.apply_step(input_index, tree)?;
        result.resolutions.extend(resolutions.into_iter().map(|resolution| (input_index, resolution)));
        if let Some(conflicts) = merge.conflicts {
            result.conflicted_inputs.push(ConflictedInput { input_index, tree: merge.tree, conflicts });
            if on_conflict == OnConflict::Stop {
                break;
            }
        }
        tree = merge.tree;
        result.trees.push(tree);
        result.is_edited.push(is_edited);
        progress.increment();
    }
    Ok(result)
}
