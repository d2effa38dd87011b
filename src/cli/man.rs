//! `man`.

use std::{env, path::PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::output::{COMMAND, ExitStatus, Output};
use crate::util::{Hint, IoContext, KittyCommand, Result, fs};

const MAN_PAGE: &str = include_str!("../../packaging/wheel/data/share/man/man1/git-kitty.1");
const REDIRECT_PAGE: &str = ".so man1/git-kitty.1\n";
/// The suffixes of the other binaries, whose pages redirect to `MAN_PAGE`.
const BINARY_SUFFIXES: [&str; 7] = ["context", "dashboard", "mcp", "merge", "merge-driver", "run", "status"];

#[derive(Args)]
pub struct ManArgs {
    /// The directory that contains man1 [default: ../share/man relative to git-kitty, which man searches]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

/// The result of `man`.
#[derive(Serialize, JsonSchema)]
pub struct ManResult {
    /// The `man1` directory that contains the pages.
    #[serde(rename = "dir")]
    directory: String,
}

impl ManArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let directory = self.directory.map_or_else(find_default_man_directory, Ok)?.join("man1");
        let redirects = BINARY_SUFFIXES.map(|suffix| (format!("git-kitty-{suffix}.1"), REDIRECT_PAGE));
        for (file_name, content) in [("git-kitty.1".into(), MAN_PAGE)].into_iter().chain(redirects) {
            fs::write_if_changed(&directory.join(file_name), content).map_err(|error| {
                let command = KittyCommand::new("man").path_operand(get_user_man_directory().display());
                error.with_hint(Hint::new("Specify a writable directory", command))
            })?;
        }
        Ok(output.print_result(&ManResult { directory: directory.display().to_string() }, |page, result| {
            page.line(format!("Installed the man pages in {}.", result.directory));
            page.plain("Read them with: ").styled(COMMAND, "git kitty --help").line("");
        }))
    }
}

/// The path is expanded here because a hint quotes its operands, which disables the shell's `~`.
fn get_user_man_directory() -> PathBuf {
    env::home_dir().unwrap_or_default().join(".local/share/man")
}

/// `man` derives its search path from `PATH`, so a symlink on `PATH` takes precedence over the executable itself.
fn find_default_man_directory() -> Result<PathBuf> {
    let executable =
        env::current_exe().and_then(dunce::canonicalize).with_path_context("find", "this program".as_ref())?;
    let search_path = env::var_os("PATH").unwrap_or_default();
    let program = env::split_paths(&search_path)
        .map(|directory| directory.join(executable.file_name().unwrap_or_default()))
        .find(|path| dunce::canonicalize(path).is_ok_and(|target| target == executable))
        .unwrap_or(executable);
    Ok(program.ancestors().nth(2).unwrap_or(&program).join("share/man"))
}
