//! The option of the commands that make a commit.

use clap::Args;

#[derive(Args)]
pub struct MessageArgs {
    /// The commit message [default: from commits.subject_format]
    #[arg(short, long, value_name = "TEXT")]
    pub message: Option<String>,
}
