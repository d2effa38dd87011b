//! The properties in which harnesses differ. Each harness is one row of the table.

/// A coding agent's program, and the files that it reads.
#[derive(Debug)]
pub struct Harness {
    /// The identifier in `--agents` and `config.yaml`.
    pub key: &'static str,
    /// The display name.
    pub name: &'static str,
    /// Paths that exist only in a project that uses this harness.
    pub(super) marker_paths: &'static [&'static str],
    pub(super) commands: CommandFormat,
    pub(super) orientation: OrientationFile,
    /// The path and format of the hook configuration.
    pub(super) hooks: Option<(&'static str, HookFormat)>,
}

/// The directory and format of a harness's slash commands.
#[derive(Debug, Clone, Copy)]
pub(super) enum CommandFormat {
    /// `<directory>/<name>.md`, and the placeholder for the user's input, if the harness has one.
    Markdown(&'static str, Option<&'static str>),
    /// `<directory>/<name>.toml`
    Toml(&'static str),
    /// `<directory>/<name>/SKILL.md`
    Skills(&'static str),
}

/// The instructions file that a harness always loads.
#[derive(Debug, Clone, Copy)]
pub(super) enum OrientationFile {
    /// The path of a file that the user also edits.
    Shared(&'static str),
    /// The path of a dedicated rule file, and the frontmatter that makes the harness always load it.
    Rule(&'static str, &'static str),
}

/// The format of a harness's hook configuration.
#[derive(Debug, Clone, Copy)]
pub(super) enum HookFormat {
    /// Claude Code's format: the pre-tool event, the matcher for tools that write files, and the response format.
    Claude(&'static str, &'static str, ResponseFormat),
    Cursor,
    Copilot,
    Kiro,
    AmazonQ,
    Vibe,
}

/// The response that a harness with Claude-style hooks expects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ResponseFormat {
    /// `hookSpecificOutput`, for context and for a denial.
    Nested,
    /// `hookSpecificOutput` for context, and a top-level `decision` for a denial.
    Decision,
    /// Plain text, and exit code 2 for a denial.
    Plain,
}

impl PartialEq for Harness {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}
