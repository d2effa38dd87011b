//! Running the user's commands in a worktree: `.worktreeinclude`, `kitty.setup`, `kitty.teardown`, and their environment.

use std::{
    io,
    path::Path,
    process::{Command, Stdio},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    pool_directory::TEARDOWN_KEY,
    slots::{SLOT_NUMBER_FILE, list_free_numbers, read_slots},
};
use crate::{
    git::{Checkout, GitCommand},
    project::{KITTIFY_DIR, Project, WORKTREES_DIR},
    util::{
        Error, ErrorCode, IoContext, LockName, Result, cancellation, file_tree, fs, platform,
        process_tree::{ProcessLimits, ProcessOutcome, run_process_tree},
    },
};

/// The git setting that has the command which prepares a worktree.
pub const SETUP_KEY: &str = "kitty.setup";
/// The value of `KITTY_WP` in the check of a merge.
pub const CHECK_LABEL: &str = "merge";
/// The file in a worktree's git directory that records a successful setup.
const READY_FILE: &str = "kitty-ready";
/// The file in a worktree's git directory that records a successful teardown.
const TORN_DOWN_FILE: &str = "kitty-torn-down";
const MAX_OUTPUT_TAIL_BYTES: usize = 2 << 10;
const INCLUDE_FILE: &str = ".worktreeinclude";

/// The lock that a command holds while it runs a program in the worktree at `root`, or removes that worktree.
pub(super) fn build_use_lock_name(root: &Path) -> LockName {
    LockName::WorktreeUse(xxh3_64(root.as_os_str().as_encoded_bytes()))
}

/// Makes the next [`prepare_worktree`] run the setup again.
pub(super) fn reset_setup_state(checkout: &Checkout) -> Result<()> {
    fs::remove_file(&checkout.git_dir.join(READY_FILE))?;
    fs::remove_file(&checkout.git_dir.join(TORN_DOWN_FILE))
}

/// Copies the ignored files that `.worktreeinclude` lists and runs `kitty.setup`, unless that has succeeded before.
pub fn prepare_worktree(project: &Project, checkout: &Checkout, label: &str) -> Result<()> {
    let run_setup = |command_line: &str| {
        run_user_command(project, checkout, label, command_line, ErrorCode::SetupFailed).map(|()| true)
    };
    prepare_worktree_with(project, checkout, run_setup).map(drop)
}

/// Like [`prepare_worktree`], with `run_setup` running the command line. Both return whether the setup succeeded.
pub fn prepare_worktree_with(
    project: &Project,
    checkout: &Checkout,
    run_setup: impl FnOnce(&str) -> Result<bool>,
) -> Result<bool> {
    let setup_command = project.repo.get_config(SETUP_KEY);
    let include_source =
        Checkout::open(&project.main_worktree_root()).filter(|main| main.root.join(INCLUDE_FILE).is_file());
    let ready_path = checkout.git_dir.join(READY_FILE);
    if (setup_command.is_none() && include_source.is_none()) || ready_path.exists() {
        return Ok(true);
    }
    let _use_lock = project.acquire_lock(build_use_lock_name(&checkout.root))?;
    // Another command may have run the setup while this one waited.
    if ready_path.exists() {
        return Ok(true);
    }
    reset_setup_state(checkout)?;
    if let Some(main_checkout) = include_source {
        copy_included_files(&main_checkout, &checkout.root)?;
    }
    if let Some(command_line) = setup_command
        && !run_setup(&command_line)?
    {
        return Ok(false);
    }
    fs::write_file(&ready_path, "")?;
    Ok(true)
}

/// Runs `kitty.teardown`, unless it has succeeded since the last setup. Returns whether it ran.
pub(super) fn run_teardown(project: &Project, checkout: &Checkout, label: &str) -> Result<bool> {
    let torn_down_path = checkout.git_dir.join(TORN_DOWN_FILE);
    let Some(command_line) = project.repo.get_config(TEARDOWN_KEY).filter(|_| !torn_down_path.exists()) else {
        return Ok(false);
    };
    run_user_command(project, checkout, label, &command_line, ErrorCode::SetupFailed)?;
    reset_setup_state(checkout)?;
    fs::write_file(&torn_down_path, "")?;
    Ok(true)
}

fn copy_included_files(main_checkout: &Checkout, destination_root: &Path) -> Result<()> {
    let exclude_option = format!("--exclude-from={INCLUDE_FILE}");
    let listed_paths = main_checkout.git(["ls-files", "-z", "--others", "--ignored", &exclude_option]).read_fields()?;
    // An entry that ends with a slash is a nested repository.
    let candidates = listed_paths
        .iter()
        .filter(|path| !path.starts_with(WORKTREES_DIR) && !path.starts_with(KITTIFY_DIR) && !path.ends_with('/'));
    let candidates: Vec<_> = candidates.map(|path| format!("./{path}")).collect();
    for path in main_checkout.filter_ignored_paths(candidates.iter().map(String::as_str))? {
        if !file_tree::path_exists(&destination_root.join(&path)) {
            file_tree::copy_tree(&main_checkout.root.join(&path), &fs::join_within_root(destination_root, &path)?)?;
        }
    }
    Ok(())
}

/// Builds the command that runs the user's `command_line` in `checkout`, with `label` as its `KITTY_WP`.
pub fn build_user_command(project: &Project, checkout: &Checkout, label: &str, command_line: &str) -> Result<Command> {
    let mut command = platform::build_shell_command(command_line);
    set_worktree_environment(&mut command, project, checkout, label)?;
    Ok(command)
}

/// Makes `command` run in `checkout`, with the variables that describe it.
pub fn set_worktree_environment(
    command: &mut Command,
    project: &Project,
    checkout: &Checkout,
    label: &str,
) -> Result<()> {
    GitCommand::set_checkout_directory(command, &checkout.root);
    command.env("KITTY_ROOT", project.main_worktree_root()).env("KITTY_WP", label);
    command.env("KITTY_SLOT", allocate_slot_number(project, checkout)?.to_string());
    Ok(())
}

/// Runs the user's `command_line` in `checkout`, with its output on standard error. A failure has `error_code`.
///
/// For a caller that can cancel it, the command has no terminal, and the end of its output is in the error.
pub(super) fn run_user_command(
    project: &Project,
    checkout: &Checkout,
    label: &str,
    command_line: &str,
    error_code: ErrorCode,
) -> Result<()> {
    let mut command = build_user_command(project, checkout, label, command_line)?;
    let mut output_tail = Vec::new();
    let outcome = if cancellation::is_cancelable() {
        // The command may start services, which `kitty.teardown` stops.
        run_process_tree(command, ProcessLimits { timeout: None, keeps_background_processes: true }, |chunk| {
            output_tail.extend_from_slice(chunk);
            output_tail.drain(..output_tail.len().saturating_sub(MAX_OUTPUT_TAIL_BYTES));
        })
    } else {
        command.stdin(Stdio::null()).stdout(io::stderr()).status().map(ProcessOutcome::Exited)
    };
    let cause = match outcome.with_path_context("run sh in", &checkout.root)? {
        ProcessOutcome::Exited(status) if status.success() => return Ok(()),
        ProcessOutcome::Exited(status) => status.to_string(),
        ProcessOutcome::TimedOut | ProcessOutcome::Canceled => "canceled, or ended at a timeout".into(),
    };
    let message = format!("`{command_line}` failed in {} ({cause})", checkout.root.display());
    let output = textwrap::indent(&String::from_utf8_lossy(&output_tail), "| ");
    Err(Error::new(error_code, message, format!("{output}Fix what it reports, then run the command again.")))
}

/// Returns a slot's index. A nested worktree gets the lowest number that was free when it first needed one.
fn allocate_slot_number(project: &Project, checkout: &Checkout) -> Result<usize> {
    let _slots_lock = project.acquire_lock(LockName::Slots)?;
    let slots = read_slots(project)?;
    let number_path = checkout.git_dir.join(SLOT_NUMBER_FILE);
    let slot_index = slots.iter().find(|slot| slot.path == checkout.root).map(|slot| slot.index);
    if let Some(number) = slot_index.or(fs::read_json(&number_path)?) {
        return Ok(number);
    }
    let number = list_free_numbers(project, &slots)?.next().unwrap_or_default();
    fs::write_file(&number_path, number.to_string())?;
    Ok(number)
}
