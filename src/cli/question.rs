//! `question` and `answer`.

use clap::Args;

use super::{
    environment::open_project,
    output::{ExitStatus, Output},
    selector_args::PackageOptionArgs,
    text_input::TextFileArgs,
};
use crate::{
    commands::{QuestionRequest, QuestionResult, answer_question, ask_question},
    util::Result,
};

#[derive(Args)]
pub struct QuestionArgs {
    /// The text, optionally after a package's label
    #[arg(required_unless_present = "file")]
    text: Vec<String>,
    #[command(flatten)]
    file: TextFileArgs,
    #[command(flatten)]
    package: PackageOptionArgs,
}

impl QuestionArgs {
    fn into_request(self) -> Result<QuestionRequest> {
        let mut operands = self.file.append_to_operands(self.text)?;
        Ok(QuestionRequest { subject: self.package.to_request(&mut operands)?, text: operands.join(" ") })
    }

    pub fn run_question(self, output: Output) -> Result<ExitStatus> {
        let request = self.into_request()?;
        Ok(print_result(output, &ask_question(&open_project()?, &request)?, "until a person answers"))
    }

    pub fn run_answer(self, output: Output) -> Result<ExitStatus> {
        let request = self.into_request()?;
        Ok(print_result(output, &answer_question(&open_project()?, &request)?, "and its next brief has the answer"))
    }
}

fn print_result(output: Output, result: &QuestionResult, consequence: &str) -> ExitStatus {
    output.print_result(result, |page, result| {
        match result.work_package.zip(result.lane) {
            Some((package, lane)) => {
                page.line(format!("{} of {} is {lane}, {consequence}", package.code, result.mission))
            }
            None => page.line(format!("{} is being planned, {consequence}", result.mission)),
        };
        page.warnings(&result.warnings).next_command(&result.next);
    })
}
