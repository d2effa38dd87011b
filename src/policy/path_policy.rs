//! Which paths a package may modify.

use std::cell::OnceCell;

use super::is_derived_path;
use crate::{
    mission::{LOG_FILE, META_FILE},
    ownership::{PatternSet, build_shared_patterns},
    project::{CONFIG_FILE, METADATA_FILE, SPECS_DIR},
    store::{Board, PackageView},
    util::{Diagnostic, ErrorCode, Hint, Result, text},
};

/// A package's write permission for a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathAccess {
    /// The package owns the path.
    Owned,
    /// Every package may modify the path.
    Shared,
    /// Another package owns the path, or none does.
    Foreign,
    /// No package may modify the path, whatever it owns.
    Protected,
}

/// The write permissions of one package, from the plan at the target's tip and the package's `own` events.
pub struct PathPolicy<'b> {
    package: PackageView<'b>,
    owned_patterns: PatternSet,
    /// Compiled only for a path that is not owned, which the hook usually does not meet.
    shared_patterns: OnceCell<Result<PatternSet>>,
}

/// Lists the packages whose patterns match `path`. Unless an unfinished one does, a former path on the target counts too.
pub fn find_owners<'b>(board: &'b Board<'_>, path: &str) -> Vec<PackageView<'b>> {
    let list_owners = |path: &str| -> Vec<_> {
        board.packages().filter(|package| package.compile_patterns().matches(path)).collect()
    };
    let mut owners = list_owners(path);
    if owners.iter().all(|owner| owner.lane().is_finished()) {
        // If the history cannot be read, the path is refused like any other that the package does not own.
        for former_path in board.list_former_paths(path).unwrap_or_default() {
            owners.extend(list_owners(&former_path));
        }
        owners.sort_by_key(|owner| owner.index);
        owners.dedup_by_key(|owner| owner.index);
    }
    owners
}

/// Whether `path` is an event log, derived state, a settings file, or the plan of one of `packages`.
pub fn is_protected_path<'b>(packages: impl IntoIterator<Item = PackageView<'b>>, path: &str) -> bool {
    // Some file systems are case-insensitive.
    let path = path.to_lowercase();
    let is_log = path.starts_with(SPECS_DIR) && path.ends_with(&format!("/{LOG_FILE}"));
    let plan_files = packages
        .into_iter()
        .flat_map(|package| [META_FILE, &package.definition.file].map(|file| package.mission().file_path(file)));
    is_log
        || is_derived_path(&path)
        || plan_files.chain([CONFIG_FILE.into(), METADATA_FILE.into()]).any(|file| file.to_lowercase() == path)
}

/// Reports that `upgrade` guessed the `owned_files` of `package`.
pub fn check_guessed_ownership(package: PackageView<'_>) -> Option<Diagnostic> {
    if !package.definition.is_ownership_guessed {
        return None;
    }
    let mission = package.mission();
    Some(Diagnostic::new(
        ErrorCode::InvalidPlan,
        format!("the owned_files of {} are a guess, and are not enforced", package.code()),
        Hint::new(
            format!("Check them in {}, then confirm them", mission.file_path(&package.definition.file)),
            mission.command("finalize"),
        ),
    ))
}

impl<'b> PathPolicy<'b> {
    /// The policy of `package`.
    pub fn new(package: PackageView<'b>) -> Self {
        Self { package, owned_patterns: package.compile_patterns(), shared_patterns: OnceCell::new() }
    }

    /// Returns the package's permission for `path`.
    pub fn classify_path(&self, path: &str) -> Result<PathAccess> {
        if is_protected_path([self.package], path) {
            return Ok(PathAccess::Protected);
        }
        if self.owned_patterns.matches(path) {
            return Ok(PathAccess::Owned);
        }
        let shared_patterns = self
            .shared_patterns
            .get_or_init(|| build_shared_patterns(&self.package.mission().settings.shared_patterns));
        if shared_patterns.as_ref().map_err(Clone::clone)?.matches(path) {
            return Ok(PathAccess::Shared);
        }
        let is_renamed = find_owners(self.package.board, path).iter().any(|owner| owner.index == self.package.index);
        Ok(if is_renamed { PathAccess::Owned } else { PathAccess::Foreign })
    }

    /// Returns those of `paths` whose permission is one of `accesses`.
    pub fn filter_paths(&self, paths: &[String], accesses: &[PathAccess]) -> Result<Vec<String>> {
        let mut matching_paths = Vec::new();
        for path in paths {
            if accesses.contains(&self.classify_path(path)?) {
                matching_paths.push(path.clone());
            }
        }
        Ok(matching_paths)
    }

    /// Reports `path` if the package may not modify it. `build_revert_hint` says how to revert the modification.
    pub fn check_path(
        &self,
        path: &str,
        build_revert_hint: impl FnOnce() -> Result<Hint>,
    ) -> Result<Option<Diagnostic>> {
        match self.classify_path(path)? {
            PathAccess::Protected => {
                let message = format!("{path}: no package may modify this file");
                Ok(Some(Diagnostic::new(ErrorCode::ForbiddenChange, message, build_revert_hint()?)))
            }
            PathAccess::Foreign if !self.package.definition.is_ownership_guessed => {
                Ok(Some(self.build_foreign_path_diagnostic(path, build_revert_hint()?)))
            }
            _ => Ok(None),
        }
    }

    fn build_foreign_path_diagnostic(&self, path: &str, mut hint: Hint) -> Diagnostic {
        let package = self.package;
        let mut owners = find_owners(package.board, path);
        owners.retain(|owner| !owner.lane().is_finished());
        let is_concurrent =
            |owner: &PackageView<'_>| package.list_concurrent_packages().iter().any(|other| other.index == owner.index);
        if !owners.iter().any(is_concurrent) {
            let own = package.mission().command("own").path_operand(path).option("wp", package.code());
            hint = hint.with_action(
                "Or, if the package needs the file, add it",
                own.option("reason", "Needed for this package"),
            );
        }
        let ownership = match &owners[..] {
            [] => "no package owns it".into(),
            [owner] => format!("{} owns it", owner.code()),
            _ => format!("{} own it", text::format_truncated_list(owners.iter().map(|owner| owner.code()))),
        };
        let message = format!("{path} is outside the owned_files of {}: {ownership}", package.code());
        Diagnostic::new(ErrorCode::OwnershipViolation, message, hint)
    }
}
