//! The table of supported harnesses, and lookup by name.

use super::definition::{
    CommandFormat::{Markdown, Skills, Toml},
    Harness, HookFormat,
    OrientationFile::{Rule, Shared},
    ResponseFormat,
};
use crate::util::{Error, ErrorCode, Result, text};

/// The orientation file for Claude Code, which loads it in addition to the user's own `CLAUDE.md`.
pub(super) const CLAUDE_MD: &str = ".claude/CLAUDE.md";

/// Letta names its tools after those of the model's own harness.
const LETTA_WRITE_TOOLS: &str =
    "Edit|MultiEdit|Write|ApplyPatch|apply_patch|Replace|replace|WriteFileGemini|write_file_gemini|write_file";

/// Every harness that git kitty generates files for.
pub static HARNESSES: [Harness; 17] = [
    Harness {
        key: "claude",
        name: "Claude Code",
        marker_paths: &[".claude", "CLAUDE.md"],
        commands: Markdown(".claude/commands", Some("$ARGUMENTS")),
        orientation: Shared(CLAUDE_MD),
        hooks: Some((
            ".claude/settings.json",
            HookFormat::Claude("PreToolUse", "Edit|MultiEdit|NotebookEdit|Write", ResponseFormat::Nested),
        )),
    },
    Harness {
        key: "codex",
        name: "Codex",
        marker_paths: &[".codex"],
        commands: Skills(".agents/skills"),
        orientation: Shared("AGENTS.md"),
        hooks: Some((
            ".codex/hooks.json",
            HookFormat::Claude("PreToolUse", "apply_patch|Edit|Write", ResponseFormat::Nested),
        )),
    },
    Harness {
        key: "gemini",
        name: "Gemini CLI",
        marker_paths: &[".gemini", "GEMINI.md"],
        commands: Toml(".gemini/commands"),
        orientation: Shared("GEMINI.md"),
        hooks: Some((
            ".gemini/settings.json",
            HookFormat::Claude("BeforeTool", "write_file|replace", ResponseFormat::Decision),
        )),
    },
    Harness {
        key: "qwen",
        name: "Qwen Code",
        marker_paths: &[".qwen", "QWEN.md"],
        commands: Markdown(".qwen/commands", Some("{{args}}")),
        orientation: Shared("AGENTS.md"),
        hooks: Some((
            ".qwen/settings.json",
            HookFormat::Claude("PreToolUse", "write_file|edit", ResponseFormat::Nested),
        )),
    },
    Harness {
        key: "auggie",
        name: "Augment",
        marker_paths: &[".augment"],
        commands: Markdown(".augment/commands", Some("$ARGUMENTS")),
        orientation: Shared("AGENTS.md"),
        hooks: Some((
            ".augment/settings.json",
            HookFormat::Claude("PreToolUse", "save-file|str-replace-editor|remove-files", ResponseFormat::Nested),
        )),
    },
    Harness {
        key: "letta",
        name: "Letta Code",
        marker_paths: &[".letta"],
        commands: Markdown(".commands", Some("$ARGUMENTS")),
        orientation: Shared("AGENTS.md"),
        hooks: Some((
            ".letta/settings.json",
            HookFormat::Claude("PreToolUse", LETTA_WRITE_TOOLS, ResponseFormat::Plain),
        )),
    },
    Harness {
        key: "cursor",
        name: "Cursor",
        marker_paths: &[".cursor", ".cursorrules"],
        commands: Skills(".cursor/skills"),
        orientation: Rule(".cursor/rules/git-kitty.mdc", "alwaysApply: true"),
        hooks: Some((".cursor/hooks.json", HookFormat::Cursor)),
    },
    Harness {
        key: "copilot",
        name: "GitHub Copilot",
        marker_paths: &[".github/copilot-instructions.md", ".github/prompts", ".github/skills"],
        commands: Skills(".github/skills"),
        orientation: Shared(".github/copilot-instructions.md"),
        hooks: Some((".github/hooks/git-kitty.json", HookFormat::Copilot)),
    },
    Harness {
        key: "windsurf",
        name: "Windsurf",
        marker_paths: &[".windsurf", ".windsurfrules"],
        commands: Markdown(".windsurf/workflows", None),
        orientation: Shared("AGENTS.md"),
        hooks: None,
    },
    Harness {
        key: "antigravity",
        name: "Antigravity",
        marker_paths: &[".agent", ".agents/rules", ".agents/workflows"],
        commands: Skills(".agents/skills"),
        orientation: Rule(".agents/rules/git-kitty.md", "trigger: always_on"),
        hooks: None,
    },
    Harness {
        key: "kiro",
        name: "Kiro",
        marker_paths: &[".kiro"],
        commands: Skills(".kiro/skills"),
        orientation: Rule(".kiro/steering/git-kitty.md", "inclusion: always"),
        hooks: Some((".kiro/hooks/git-kitty.json", HookFormat::Kiro)),
    },
    Harness {
        key: "q",
        name: "Amazon Q",
        marker_paths: &[".amazonq", "AmazonQ.md"],
        commands: Markdown(".amazonq/prompts", None),
        orientation: Shared("AGENTS.md"),
        hooks: Some((".amazonq/cli-agents/git-kitty.json", HookFormat::AmazonQ)),
    },
    Harness {
        key: "vibe",
        name: "Mistral Vibe",
        marker_paths: &[".vibe"],
        commands: Skills(".vibe/skills"),
        orientation: Shared("AGENTS.md"),
        hooks: Some((".vibe/hooks.toml", HookFormat::Vibe)),
    },
    Harness {
        key: "opencode",
        name: "OpenCode",
        marker_paths: &[".opencode", "opencode.json", "opencode.jsonc"],
        commands: Markdown(".opencode/commands", Some("$ARGUMENTS")),
        orientation: Shared("AGENTS.md"),
        hooks: None,
    },
    Harness {
        key: "pi",
        name: "Pi",
        marker_paths: &[".pi"],
        commands: Markdown(".pi/prompts", Some("$ARGUMENTS")),
        orientation: Shared("AGENTS.md"),
        hooks: None,
    },
    Harness {
        key: "kilocode",
        name: "Kilo Code",
        marker_paths: &[".kilo", ".kilocode", "kilo.json"],
        commands: Markdown(".kilo/commands", Some("$ARGUMENTS")),
        orientation: Shared("AGENTS.md"),
        hooks: None,
    },
    Harness {
        key: "roo",
        name: "Roo Code",
        marker_paths: &[".roo"],
        commands: Markdown(".roo/commands", None),
        orientation: Shared("AGENTS.md"),
        hooks: None,
    },
];

/// Looks up a harness by key, alias or display name, ignoring case.
pub fn find_harness(name: &str) -> Option<&'static Harness> {
    let name = text::normalize_keyword(name);
    let name = match name.as_str() {
        "augment" => "auggie",
        "amazonq" => "q",
        "kilo" => "kilocode",
        name => name,
    };
    HARNESSES.iter().find(|harness| harness.key == name || text::normalize_keyword(harness.name) == name)
}

/// Looks up each of `names`. Blank names are skipped, and an unknown name is an error.
pub fn resolve_harnesses(names: &[String]) -> Result<Vec<&'static Harness>> {
    let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    names.map(|name| find_harness(name).ok_or_else(|| build_unknown_agent_error(name))).collect()
}

fn build_unknown_agent_error(name: &str) -> Error {
    let keys = HARNESSES.iter().map(|harness| harness.key);
    let hint = match text::find_closest_match(name, keys.clone()) {
        Some(suggestion) => format!("Did you mean {suggestion}?"),
        None => format!("Choose from {}.", text::join(keys, ", ")),
    };
    Error::new(ErrorCode::InvalidName, format!("unknown agent {name:?}"), hint)
}
