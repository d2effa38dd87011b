//! Text that is given as an argument, in a file, or on standard input.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use clap::Args;

use crate::util::{Error, ErrorCode, IoContext, Result, WpCode, text};

/// The argument that stands for standard input.
const STDIN_ARGUMENT: &str = "-";
const MAX_INPUT_BYTES: u64 = 1 << 20;

// The option beside `--reason`, which must be in the same group.
#[derive(Args)]
pub struct ReasonFileArgs {
    /// Read the reason from this file; - is standard input
    #[arg(long, short = 'F', value_name = "FILE", group = "reason_source")]
    reason_file: Option<PathBuf>,
}

impl ReasonFileArgs {
    /// Returns the content of the file, or else `reason`.
    pub fn read_reason(&self, reason: Option<String>) -> Result<Option<String>> {
        read_text(reason, self.reason_file.as_deref())
    }
}

// The option beside the positional argument `text`.
#[derive(Args)]
pub struct TextFileArgs {
    /// Read the text from this file; - is standard input
    #[arg(long, short = 'F', value_name = "FILE")]
    file: Option<PathBuf>,
}

impl TextFileArgs {
    /// Returns the operands with the file's content as the last one, so that a label may precede it.
    pub fn append_to_operands(&self, mut operands: Vec<String>) -> Result<Vec<String>> {
        if self.file.is_some() && operands.iter().enumerate().any(|(index, operand)| index > 0 || !is_label(operand)) {
            let message = "the text is given both as an argument and with --file";
            return Err(Error::new(ErrorCode::Usage, message, "Give only one of them."));
        }
        let last_operand = if self.file.is_none() { operands.pop() } else { None };
        operands.extend(read_text(last_operand, self.file.as_deref())?);
        match &operands[..] {
            [only_operand] if is_label(only_operand) => {
                let message = format!("the text after {only_operand} is missing");
                Err(Error::new(ErrorCode::Usage, message, "Give it as an argument, or with --file."))
            }
            _ => Ok(operands),
        }
    }
}

fn is_label(operand: &str) -> bool {
    operand.parse::<WpCode>().is_ok()
}

/// Reads `file`, or standard input if `file` or `argument` is `-`. Otherwise returns `argument`.
pub fn read_text(argument: Option<String>, file: Option<&Path>) -> Result<Option<String>> {
    let content = match file {
        Some(path) if path != STDIN_ARGUMENT => read_input(File::open(path).with_path_context("read", path)?, path)?,
        None if argument.as_deref() != Some(STDIN_ARGUMENT) => return Ok(argument),
        _ => read_input(io::stdin(), "standard input".as_ref())?,
    };
    Ok(Some(content))
}

/// Drops what an editor adds: a byte-order mark, carriage returns, leading blank lines and trailing whitespace.
fn read_input(reader: impl Read, name: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).with_path_context("read", name)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        let message = format!("{} is larger than the limit of 1 MiB for a text", name.display());
        return Err(Error::new(
            ErrorCode::LimitExceeded,
            message,
            "Commit long text as a file, and refer to that file.",
        ));
    }
    let content = text::decode(name.display(), &bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    let lines = content.trim_end().lines().skip_while(|line| line.trim().is_empty());
    Ok(text::join(lines, "\n"))
}
