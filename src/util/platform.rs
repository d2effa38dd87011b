//! Code that differs between Unix and Windows.

use std::{
    io,
    path::Path,
    process::{Command, ExitCode},
    time::Duration,
};

/// Builds a command that runs `command_line` in `sh`, as git runs aliases and hooks. Git for Windows includes `sh`.
pub fn build_shell_command(command_line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(command_line);
    command
}

/// Replaces this process with `command`. Windows has no `exec`, so there it waits for `command`.
pub fn exec_command(command: &mut Command) -> io::Result<ExitCode> {
    cfg_select! {
        unix => Err(std::os::unix::process::CommandExt::exec(command)),
        windows => command.status().map(|status| ExitCode::from(status.code().unwrap_or(1) as u8)),
    }
}

/// Makes `command` start in a new process group.
pub fn detach_process_group(command: &mut Command) {
    cfg_select! {
        unix => std::os::unix::process::CommandExt::process_group(command, 0),
        // CREATE_NEW_PROCESS_GROUP
        windows => std::os::windows::process::CommandExt::creation_flags(command, 0x200),
    };
}

/// A builder of temporary files with the default permissions of a new file, instead of owner-only permissions.
pub(super) fn temp_file_builder() -> tempfile::Builder<'static, 'static> {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder
}

/// Swaps two files atomically. Only Linux supports it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn exchange_files(first_path: &Path, second_path: &Path) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            Ok(renameat_with(CWD, first_path, CWD, second_path, RenameFlags::EXCHANGE)?)
        }
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Sets the executable bits of a file.
pub fn make_executable(path: &Path) -> io::Result<()> {
    cfg_select! {
        unix => std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)),
        windows => path.metadata().map(drop),
    }
}

/// Adds the bits of `file_mode` to a path's permissions. A directory also becomes searchable, and passes on its group.
#[cfg_attr(windows, expect(unused_variables))]
pub(super) fn add_permissions(path: &Path, file_mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        const SET_GROUP_ID: u32 = 0o2000;
        let metadata = path.metadata()?;
        let old_mode = metadata.permissions().mode();
        let directory_bits = if metadata.is_dir() { SET_GROUP_ID | (file_mode & 0o444) >> 2 } else { 0 };
        let new_mode = old_mode | file_mode | directory_bits;
        if new_mode != old_mode {
            std::fs::set_permissions(path, PermissionsExt::from_mode(new_mode))?;
        }
    }
    Ok(())
}

/// Whether git would run this file as a hook.
pub fn is_executable(path: &Path) -> bool {
    cfg_select! {
        unix => path.metadata().is_ok_and(|m| m.is_file() && std::os::unix::fs::MetadataExt::mode(&m) & 0o111 != 0),
        windows => path.is_file(),
    }
}

/// Creates a symlink at `link_path`. Most Windows users lack the privilege, so there a failure is ignored.
pub fn create_symlink(target: &Path, link_path: &Path) -> io::Result<()> {
    cfg_select! {
        unix => std::os::unix::fs::symlink(target, link_path),
        windows => std::os::windows::fs::symlink_file(target, link_path).or(Ok(())),
    }
}

/// Returns `true` at once if standard output has no reader; otherwise sleeps for `duration` and returns `false`.
///
/// Windows reports a closed pipe only on a write, so there it always sleeps.
pub fn sleep_unless_stdout_closed(duration: Duration) -> bool {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, poll};
        let stdout = io::stdout();
        let mut descriptors = [PollFd::new(&stdout, PollFlags::empty())];
        let is_polled = poll(&mut descriptors, Some(&Default::default())).is_ok();
        if is_polled && descriptors[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            return true;
        }
    }
    std::thread::sleep(duration);
    false
}
