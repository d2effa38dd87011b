//! The script that all our hooks share. It selects its behavior by the name that it is invoked under.

use std::path::Path;

use crate::util::{IoContext, Result, fs, platform, shell};

/// The hooks in which git kitty runs a check.
pub const HOOK_NAMES: [&str; 2] = ["pre-commit", "pre-push"];

const TEMPLATE: &str = include_str!("../../../hooks/hook.sh");
const START_MARKER: &str = "# >>> git kitty";
const END_MARKER: &str = "# <<< git kitty\n";
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Reads the hook at `path`. A missing, unreadable, large or symlinked hook is not ours, and reads as empty.
pub fn read_script(path: &Path) -> String {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() < MAX_SCRIPT_BYTES) {
        return String::new();
    }
    String::from_utf8_lossy_owned(std::fs::read(path).unwrap_or_default())
}

/// Returns the lines that users or tools added before and after our section, or `None` if `script` is not ours.
pub fn find_user_additions(script: &str) -> Option<(&str, &str)> {
    let (before, remainder) = script.split_once(START_MARKER)?;
    Some((before.split_once('\n').map_or("", |(_shebang, lines)| lines), remainder.split_once(END_MARKER)?.1))
}

/// Whether the hook at `path` needs no repair. It may refer to any existing copy of the program.
pub fn is_current(path: &Path, user_hooks_assignment: &str) -> bool {
    let script = read_script(path);
    let program = script.lines().find_map(|line| shlex::split(line.strip_prefix("installed=")?)?.pop());
    program.is_some_and(|program| {
        Path::new(&program).is_file() && script == render_script(&script, &program, user_hooks_assignment)
    }) && platform::is_executable(path)
}

/// Writes the hook at `path`, preserving user additions.
///
/// `user_hooks_assignment` is shell code that sets `$theirs` to the directory of the user's hooks.
pub fn write_script(path: &Path, user_hooks_assignment: &str) -> Result<()> {
    let current_executable = std::env::current_exe().with_path_context("find", "this program".as_ref())?;
    let program = current_executable.with_file_name(format!("git-kitty{}", std::env::consts::EXE_SUFFIX));
    write_executable(path, &render_script(&read_script(path), &program.to_string_lossy(), user_hooks_assignment))
}

/// Writes `script` atomically, so that git never runs a partial or non-executable hook.
pub fn write_executable(path: &Path, script: &str) -> Result<()> {
    let temp_path = path.with_extension("kitty-draft");
    fs::write_file(&temp_path, script)?;
    platform::make_executable(&temp_path)
        .and_then(|()| std::fs::rename(&temp_path, path))
        .with_path_context("write", path)
}

fn render_script(old_script: &str, program: &str, user_hooks_assignment: &str) -> String {
    let (before, after) = find_user_additions(old_script).unwrap_or_default();
    let expand_line = |line: &str| match line {
        "#!/bin/sh" => format!("{line}\n{before}"),
        "installed=@INSTALLED@" => format!("installed={}\n", shell::quote(program)),
        "@THEIRS@" => format!("{user_hooks_assignment}\n"),
        _ => format!("{line}\n"),
    };
    TEMPLATE.lines().map(expand_line).collect::<String>() + after
}
