//! Color detection. The precedence is `NO_COLOR`, git's `color.ui`, then whether the stream is a terminal.

use std::{
    io::{self, Write},
    path::Path,
    sync::OnceLock,
};

use anstream::{
    AutoStream, ColorChoice,
    stream::{AsLockedWrite, RawStream},
};

use crate::git::{GitCommand, Repo};

const CONFIG_KEY: &str = "color.ui";

static CONFIG_VALUE: OnceLock<Option<String>> = OnceLock::new();

/// Reads `color.ui` from a repository that is already open, which avoids spawning git.
pub fn use_repository_setting(repo: &Repo) {
    CONFIG_VALUE.get_or_init(|| repo.get_config(CONFIG_KEY));
}

/// Whether `git -c` sets it, which also applies to a command that opens no repository.
fn is_set_on_command_line() -> bool {
    std::env::var("GIT_CONFIG_PARAMETERS").is_ok_and(|settings| settings.to_lowercase().contains(CONFIG_KEY))
}

/// Whether output to `stream` is colored.
pub fn is_color_enabled(stream: &impl RawStream) -> bool {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return false;
    }
    let read_git_config =
        || GitCommand::new(Path::new("."), ["config", "--get", CONFIG_KEY]).read_optional_text().ok().flatten();
    // For a pipe, git is not spawned only to check for `always`.
    let setting = if stream.is_terminal() || is_set_on_command_line() {
        Some(CONFIG_VALUE.get_or_init(read_git_config))
    } else {
        CONFIG_VALUE.get()
    };
    match setting.and_then(Option::as_deref).unwrap_or_default().to_lowercase().as_str() {
        "always" => true,
        "never" | "false" | "no" | "off" | "0" => false,
        _ => AutoStream::choice(stream) != ColorChoice::Never,
    }
}

/// Writes `styled_text` to `stream` in one call, without its escape sequences if color is disabled.
pub fn write_styled(mut stream: impl RawStream + AsLockedWrite, styled_text: &str) -> io::Result<()> {
    if styled_text.contains('\x1b') && is_color_enabled(&stream) {
        AutoStream::always(stream).write_all(styled_text.as_bytes())
    } else {
        stream.write_all(anstream::adapter::strip_str(styled_text).collect::<String>().as_bytes())
    }
}
