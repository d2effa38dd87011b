//! Partners: the packages that `refresh --with` added to a package's base. They land first, as dependencies do.
//!
//! Only the base records them, so a partner that is removed from the base leaves no trace in the plan.

use super::{Board, PackageView};
use crate::{
    events::{Lane, PackageBase},
    mission::Graph,
    util::{Diagnostic, ErrorCode, Hint, WpCode},
};

impl Board<'_> {
    /// Builds the graph of the plan's dependencies and of the partners. Its topological order is the merge order.
    ///
    /// Concurrent refreshes or a later plan can close a cycle; the partner that would close it is omitted.
    pub fn build_landing_graph(&self) -> Graph {
        let mut graph = self.mission.plan.build_graph();
        for package in self.unfinished_packages() {
            for partner in package.partners() {
                if partner.index != package.index && !graph.find_ancestors([partner.index])[package.index] {
                    graph.0[package.index].push(partner.index);
                }
            }
        }
        graph
    }
}

impl<'b> PackageView<'b> {
    /// The partners in the submission's base if the package is in review, and otherwise in its current base.
    pub fn partners(self) -> impl Iterator<Item = PackageView<'b>> {
        let base = self.current_submission().map(|submission| &submission.base).or_else(|| self.get_active_base());
        base.into_iter().flat_map(PackageBase::partner_ids).filter_map(|id| self.board.find_package(id))
    }

    /// Whether `other` is a partner that is being reworked or reviewed. A refresh would remove it from the base.
    pub fn is_waiting_for_partner(self, other: PackageView<'_>) -> bool {
        other.lane() != Lane::Approved
            && !other.lane().is_finished()
            && self.partners().any(|partner| partner.index == other.index)
    }

    /// Builds the commands that reject the approved package for `reason`, and merge `partners` into its worktree.
    pub fn build_rework_hint(self, reason: &str, partners: &[WpCode]) -> Hint {
        let holder = self.state.claim.as_ref().map(|claim| &claim.actor);
        let refresh = partners.iter().fold(self.command("refresh"), |command, code| command.option("with", code));
        Hint::new(format!("To fix it in {}, with a review", self.code()), self.build_reject_command(reason))
            .with_command(self.command("implement").option_if("agent", holder))
            .with_command(refresh.option_if("agent", holder))
    }

    /// Reports each canceled partner. The package's diff was written for code that will not land.
    pub(super) fn check_canceled_partners(self) -> impl Iterator<Item = Diagnostic> {
        self.partners().filter(|partner| partner.lane() == Lane::Canceled).map(move |partner| {
            let code = partner.code();
            let hint = if self.lane().is_review() {
                let reason = format!("{code} is canceled; run refresh to remove it from the base");
                Hint::new(format!("Return {} for rework", self.code()), self.build_reject_command(&reason))
            } else {
                Hint::new(format!("Remove {code} from the base"), self.command("refresh"))
            };
            let message = format!("the base of {} contains {code}, which is canceled", self.code());
            Diagnostic::new(ErrorCode::DependencyCanceled, message, hint)
        })
    }
}
