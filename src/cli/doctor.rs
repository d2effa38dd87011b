//! `doctor`.

use clap::Args;

use super::{
    environment::discover_project,
    output::{ExitStatus, Output},
};
use crate::{
    commands::{DoctorRequest, diagnose_clone},
    util::{KittyCommand, Result},
};

#[derive(Args)]
pub struct DoctorArgs {
    /// Repair the problems
    #[arg(long)]
    fix: bool,
}

impl DoctorArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let diagnosis = diagnose_clone(&discover_project()?, &DoctorRequest { should_fix: self.fix })?;
        Ok(output.print_result(&diagnosis, |page, diagnosis| {
            for repair in &diagnosis.fixed {
                page.line(repair);
            }
            page.warnings(&diagnosis.warnings).line("This clone is healthy").next_command(KittyCommand::new("next"));
        }))
    }
}
