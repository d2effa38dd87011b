//! The result of `doctor`, which its checks add to.

use schemars::JsonSchema;
use serde::Serialize;

use crate::util::{Diagnostic, Hint, KittyCommand, Result};

/// What `doctor` found and repaired.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Empty on success. Problems are reported as the `faults` of an error.
    pub problems: Vec<Diagnostic>,
    /// Harmless leftovers.
    pub warnings: Vec<Diagnostic>,
    /// A description of each repair.
    pub fixed: Vec<String>,
    /// Whether problems are repaired, or only reported.
    #[serde(skip)]
    pub should_fix: bool,
}

pub(super) fn build_fix_hint() -> Hint {
    Hint::new("Fix it", KittyCommand::new("doctor").flag("fix"))
}

impl Diagnosis {
    /// Reports `problem`, or under `--fix` calls `repair`, which describes what it did. Returns whether it is repaired.
    pub(super) fn handle_problem(&mut self, problem: Diagnostic, repair: impl FnOnce() -> Result<String>) -> bool {
        if !self.should_fix {
            self.problems.push(problem);
            return false;
        }
        match repair() {
            Ok(description) => {
                self.fixed.push(description);
                true
            }
            Err(error) => {
                self.problems.push(Diagnostic::new(
                    problem.code,
                    format!("{}: {error}", problem.message),
                    error.hint(),
                ));
                false
            }
        }
    }
}
