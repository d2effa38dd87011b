//! `note`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    result_views::print_package_summary,
    selector_args::PackageOptionArgs,
};
use crate::{
    commands::{NoteRequest, add_note},
    util::Result,
};

#[derive(Args)]
pub struct NoteArgs {
    /// The note
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    package: PackageOptionArgs,
}

impl NoteArgs {
    pub fn run(mut self, output: Output) -> Result<ExitStatus> {
        let request = NoteRequest { subject: self.package.to_request(&mut self.text)?, text: self.text.join(" ") };
        Ok(print_package_summary(output, &add_note(&open_project()?, &request)?, "has the note"))
    }
}
