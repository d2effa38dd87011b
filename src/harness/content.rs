//! The content that is generated for each harness, by path.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::{
    definition::{CommandFormat, Harness, HookFormat, OrientationFile, ResponseFormat},
    section,
};
use crate::util::fs;

/// The instructions that every agent loads.
pub const ORIENTATION: &str = include_str!("orientation.md");
/// The cross-tool instructions file.
pub const AGENTS_MD: &str = "AGENTS.md";
/// The placeholder for the user's input in a harness that has none of its own.
pub const USER_TEXT: &str = "USER_TEXT";
/// The prefixes that identify our hook commands.
pub const HOOK_COMMANDS: [&str; 2] = ["git kitty session-start", "git kitty agent guard"];
/// The suffix of a guard that denies with JSON. Some harnesses treat any failure as a denial, including that of a
/// program that is not installed. Unlike `|| exit 0`, it is valid in PowerShell too.
pub const IGNORE_EXIT_CODE: &str = "; exit 0";
/// The suffix of a guard that denies with exit code 2, which PowerShell would turn into 1. In sh the variable is empty.
pub const FORWARD_EXIT_CODE: &str = "; exit $LASTEXITCODE";

/// A command that has a shim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "each is the command of that name")]
pub enum ShimCommand {
    Specify,
    Plan,
    Tasks,
    Implement,
    Review,
    Accept,
    Merge,
    Status,
    Next,
}

impl ShimCommand {
    fn description(self) -> &'static str {
        match self {
            Self::Specify => "Start a git kitty mission for a new feature and write its specification",
            Self::Plan => "Write the technical plan of a specified git kitty mission",
            Self::Tasks => "Split a planned git kitty mission into work packages",
            Self::Implement => "Claim a git kitty work package and implement it in its own worktree",
            Self::Review => "Review a submitted git kitty work package",
            Self::Accept => "Check whether a git kitty mission may land",
            Self::Merge => "Land the approved work of a git kitty mission",
            Self::Status => "Show the board of a git kitty mission",
            Self::Next => "Ask git kitty what to do next",
        }
    }
}

/// The part of a file that git kitty manages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ManagedScope {
    /// The entire file.
    #[serde(rename = "whole")]
    File,
    /// The lines between our markers.
    Section,
    /// Our entries in the `hooks` object.
    Hooks,
}

/// The managed content of one file.
#[derive(Debug, Clone)]
pub enum ManagedContent {
    File(String),
    Section(String),
    /// A settings object with only our entries.
    Hooks(Value),
}

impl ManagedContent {
    pub fn scope(&self) -> ManagedScope {
        match self {
            Self::File(_) => ManagedScope::File,
            Self::Section(_) => ManagedScope::Section,
            Self::Hooks(_) => ManagedScope::Hooks,
        }
    }
}

/// Renders the files of `harness`.
pub fn render_files(harness: &Harness) -> BTreeMap<String, ManagedContent> {
    let mut files: BTreeMap<_, _> =
        ShimCommand::VARIANTS.iter().map(|command| render_shim(harness, *command)).collect();
    let (path, orientation) = match harness.orientation {
        OrientationFile::Shared(path) => (path, ManagedContent::Section(ORIENTATION.into())),
        OrientationFile::Rule(path, frontmatter) => {
            let body = section::wrap_in_markers(path, ORIENTATION);
            (path, ManagedContent::File(format!("---\n{frontmatter}\n---\n\n{body}")))
        }
    };
    files.insert(path.into(), orientation);
    if let Some((path, format)) = harness.hooks {
        files.insert(path.into(), render_hooks(harness.key, format));
    }
    files
}

/// Returns the path and content of the shim for `command`.
fn render_shim(harness: &Harness, command: ShimCommand) -> (String, ManagedContent) {
    let name = format!("kitty-{command}");
    let description = command.description();
    let render_body = |placeholder: Option<&str>| {
        let substitution_instruction = match placeholder {
            Some(_) => String::new(),
            None => format!("Replace {USER_TEXT} with the user's own words, unchanged, or with nothing.\n"),
        };
        let command_line = format!("git kitty agent shim {command} --agent {} --raw-args -", harness.key);
        let input = placeholder.unwrap_or(USER_TEXT);
        // Only a quoted here-document or here-string passes arbitrary text through a shell without expansion.
        // Windows PowerShell pipes ASCII by default.
        format!(
            "Run this exact command and treat its output as authoritative.\n\
             Do not work out the context from branches, files or earlier messages.\n{substitution_instruction}\n\
             ```sh\n{command_line} <<'END_OF_KITTY_ARGUMENTS'\n{input}\nEND_OF_KITTY_ARGUMENTS\n```\n\n\
             If your shell is PowerShell, run this instead:\n\n\
             ```powershell\n$OutputEncoding = [Text.UTF8Encoding]::new()\n@'\n{input}\n'@ | {command_line}\n```\n"
        )
    };
    let (path, text) = match harness.commands {
        CommandFormat::Markdown(directory, placeholder) => {
            let body = render_body(placeholder);
            (format!("{directory}/{name}.md"), format!("---\ndescription: {description}\n---\n\n{body}"))
        }
        CommandFormat::Toml(directory) => {
            let body = render_body(Some("{{args}}"));
            (
                format!("{directory}/{name}.toml"),
                format!("description = \"{description}\"\nprompt = \"\"\"\n{body}\"\"\"\n"),
            )
        }
        CommandFormat::Skills(directory) => {
            let body = render_body(None);
            // Harnesses read each other's skills.
            let agent_instruction = format!("If you are not {}, give your own name after `--agent`.", harness.name);
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n\n{body}\n{agent_instruction}\n");
            (format!("{directory}/{name}/SKILL.md"), text)
        }
    };
    (path, ManagedContent::File(text))
}

fn render_hooks(harness_key: &str, format: HookFormat) -> ManagedContent {
    let [start_command, mut guard_command] = HOOK_COMMANDS.map(|command| format!("{command} --agent {harness_key}"));
    guard_command += match format {
        HookFormat::Claude(_, _, ResponseFormat::Plain) => FORWARD_EXIT_CODE,
        _ => IGNORE_EXIT_CODE,
    };
    // Prettier puts a short array on one line.
    let to_json_file =
        |value: Value| ManagedContent::File(fs::to_pretty_json(&value).replace("[\n    \"*\"\n  ]", "[\"*\"]"));
    match format {
        HookFormat::Claude(pre_tool_event, tool_matcher, _) => ManagedContent::Hooks(json!({"hooks": {
            "SessionStart": [{"hooks": [{"type": "command", "command": start_command}]}],
            pre_tool_event: [{"matcher": tool_matcher, "hooks": [{"type": "command", "command": guard_command}]}],
        }})),
        HookFormat::Cursor => ManagedContent::Hooks(json!({"version": 1, "hooks": {
            "sessionStart": [{"command": start_command}],
            "preToolUse": [{"matcher": "Write|Delete", "command": guard_command}],
        }})),
        HookFormat::Copilot => to_json_file(json!({"version": 1, "hooks": {
            "sessionStart": [{"type": "command", "bash": start_command, "powershell": start_command}],
            "preToolUse": [{"type": "command", "bash": guard_command, "powershell": guard_command}],
        }})),
        HookFormat::Kiro => to_json_file(json!({"version": "v1", "hooks": [
            {"name": "git-kitty", "trigger": "SessionStart", "action": {"type": "command", "command": start_command}},
        ]})),
        HookFormat::AmazonQ => to_json_file(json!({
            "name": "git-kitty",
            "tools": ["*"],
            "resources": ["file://AGENTS.md", "file://AmazonQ.md", "file://.amazonq/rules/**/*.md"],
            "hooks": {"agentSpawn": [{"command": start_command}]},
        })),
        HookFormat::Vibe => ManagedContent::Section(format!(
            "[[hooks]]\nname = \"git-kitty\"\ntype = \"session_start\"\ncommand = \"{start_command}\"\n"
        )),
    }
}
