//! Dependencies that were canceled, or that changed after a package's base was built.

use super::PackageView;
use crate::{
    events::{Lane, PackageBase},
    git::Oid,
    util::{Diagnostic, ErrorCode, Hint},
};

impl<'b> PackageView<'b> {
    /// The base that the package's dependencies are compared with.
    pub(super) fn get_active_base(self) -> Option<&'b PackageBase> {
        let base = self.state.base.as_ref()?;
        match &self.state.pending_base {
            _ if self.lane().is_finished() => None,
            Some(pending_base) if self.lane().is_work() => Some(pending_base),
            _ => Some(base),
        }
    }

    /// Whether `commit` is the version of this package that a dependent should build on.
    fn is_current_version(self, commit: Oid) -> bool {
        match self.state.submitted_commit() {
            Some(submitted_commit) => {
                submitted_commit == commit && (self.lane().is_review() || self.lane() == Lane::Done)
            }
            // Work that `upgrade` adopted may be stacked on a package that has not been submitted.
            None => self.lane().is_work(),
        }
    }

    /// Lists the dependencies whose version in the base is not the version that is approved now.
    pub fn list_changed_dependencies(self) -> Vec<PackageView<'b>> {
        let Some(base) = self.get_active_base() else { return Vec::new() };
        let outdated = base.dependencies.iter().filter_map(|included| {
            self.board
                .find_package(included.package_id)
                .filter(|dependency| !dependency.is_current_version(included.commit))
        });
        let missing = self.dependencies().filter(|dependency| {
            dependency.lane() == Lane::Approved
                && dependency.state.submission.is_some()
                && base.find_dependency(dependency.id()).is_none()
        });
        outdated.chain(missing).collect()
    }

    /// Describes how the base differs from the current version of `dependency`.
    pub fn describe_dependency_change(self, dependency: PackageView<'_>) -> String {
        let code = self.code();
        let dependency_code = dependency.code();
        let current_version = match dependency.approved_submission() {
            Some(submission) => format!("the approved commit is {}", submission.commit.to_short_hex()),
            None => format!("{dependency_code} is {} now", dependency.lane()),
        };
        match self.get_active_base().and_then(|base| base.find_dependency(dependency.id())) {
            Some(included) => {
                format!(
                    "the base of {code} contains {dependency_code} at {}, but {current_version}",
                    included.commit.to_short_hex()
                )
            }
            None => format!("the base of {code} does not contain {dependency_code}; {current_version}"),
        }
    }

    /// Reports each changed dependency that is not canceled.
    pub fn check_changed_dependencies(self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for dependency in self.list_changed_dependencies() {
            let hint = match dependency.lane() {
                Lane::Canceled => continue,
                Lane::Approved | Lane::Done => Hint::new("Update its base", self.command("refresh")),
                _ if self.is_waiting_for_partner(dependency) => Hint::new(
                    format!("{} lands after {} is approved again", self.code(), dependency.code()),
                    self.mission().command("next"),
                )
                .with_action(format!("Or remove {} from its base", dependency.code()), self.command("refresh")),
                _ => Hint::new(
                    format!("Refresh {} after {} is approved again", self.code(), dependency.code()),
                    self.mission().command("next"),
                ),
            };
            diagnostics.push(Diagnostic::new(
                ErrorCode::DependencyChanged,
                self.describe_dependency_change(dependency),
                hint,
            ));
        }
        diagnostics
    }

    /// Reports each canceled dependency and partner.
    pub fn check_canceled_dependencies(self) -> impl Iterator<Item = Diagnostic> {
        let canceled_dependencies = self.dependencies().filter(|dependency| dependency.lane() == Lane::Canceled);
        let diagnostics = canceled_dependencies.map(move |dependency| {
            let path = self.mission().file_path(&self.definition.file);
            let hint = Hint::new(
                format!("Remove it from the dependencies in {path} and finalize, or cancel {} too", self.code()),
                self.build_move_command(Lane::Canceled, "Its dependency is canceled"),
            );
            let message = format!("{} depends on {}, which is canceled", self.code(), dependency.code());
            Diagnostic::new(ErrorCode::DependencyCanceled, message, hint)
        });
        diagnostics.chain(self.check_canceled_partners())
    }
}
