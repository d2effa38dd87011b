//! `comment add`, `comment list` and `comment resolve`.

use std::{num::NonZeroU32, path::PathBuf};

use clap::{Args, Subcommand};

use super::{
    environment::open_project,
    output::{BOLD, DIM, ExitStatus, Output, StyledText},
    selector_args::{PackageArgs, PackageOptionArgs, SelectorArgs},
    text_input::{TextFileArgs, read_text},
};
use crate::{
    commands::{CommentAddRequest, CommentResolveRequest, CommentResult, add_comment, list_comments, resolve_comment},
    util::Result,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CommentArgs {
    /// Comment on a line or a file of a package's commit
    Add(AddArgs),
    /// List the comments of a package, or of the mission
    List(PackageArgs),
    /// Resolve a comment, with a reply if you disagree
    Resolve(ResolveArgs),
}

#[derive(Args)]
pub struct AddArgs {
    /// The comment, optionally after a package's label
    #[arg(required_unless_present = "file")]
    text: Vec<String>,
    /// The file
    #[arg(long)]
    path: String,
    /// The line in the commit's version of the file [default: the whole file]
    #[arg(long, value_name = "N")]
    line: Option<NonZeroU32>,
    /// The commit that you read [default: the one that you were last shown]
    #[arg(long, value_name = "OID")]
    commit: Option<String>,
    #[command(flatten)]
    file: TextFileArgs,
    #[command(flatten)]
    package: PackageOptionArgs,
}

#[derive(Args)]
pub struct ResolveArgs {
    /// The comment's id
    id: String,
    /// A reply, which the next reviewer sees
    #[arg(long, value_name = "TEXT")]
    reply: Option<String>,
    /// Read the reply from this file; - is standard input
    #[arg(long, short = 'F', value_name = "FILE", conflicts_with = "reply")]
    reply_file: Option<PathBuf>,
    #[command(flatten)]
    selector: SelectorArgs,
}

impl CommentArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let result = match self {
            Self::Add(arguments) => {
                let mut operands = arguments.file.append_to_operands(arguments.text)?;
                let request = CommentAddRequest {
                    subject: arguments.package.to_request(&mut operands)?,
                    commit: arguments.commit.as_deref().map(str::parse).transpose()?,
                    path: project.to_root_relative_path(&arguments.path)?,
                    line: arguments.line,
                    text: operands.join(" "),
                };
                add_comment(&project, &request)?
            }
            Self::List(arguments) => list_comments(&project, &arguments.to_request()?)?,
            Self::Resolve(arguments) => {
                let reply = read_text(arguments.reply, arguments.reply_file.as_deref())?;
                let selector = arguments.selector.to_selector()?;
                resolve_comment(&project, &CommentResolveRequest { selector, id: arguments.id, reply })?
            }
        };
        Ok(output.print_result(&result, render_comments))
    }
}

fn render_comments(page: &mut StyledText, result: &CommentResult) {
    if result.comments.is_empty() {
        page.line("There are no comments");
    }
    for comment in &result.comments {
        let line = comment.line.map_or_default(|line| format!(":{line}"));
        let status = if comment.resolved { "resolved" } else { "open" };
        page.styled(BOLD, format!("{} {} {}{line}", comment.id, comment.work_package.code, comment.path));
        page.styled(DIM, format!(" at {} by {}, {status}", comment.commit.to_short_hex(), comment.author)).line("");
        page.indented(&comment.text, 4);
        for reply in &comment.replies {
            page.styled(DIM, format!("  {} replied:", reply.author)).line("").indented(&reply.text, 4);
        }
    }
    page.warnings(&result.warnings).next_command(&result.next);
}
