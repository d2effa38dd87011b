//! Hints as data: the actions that resolve an error or a warning.
//!
//! Each interface renders them in its own way. No code parses a rendered hint.

use std::{borrow::Cow, cell::Cell, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::shell;

/// An invocation of `git kitty`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(with = "String")]
pub struct KittyCommand {
    name: Cow<'static, str>,
    operands: Vec<String>,
    /// Long options without their dashes. A flag has no value.
    options: Vec<(Cow<'static, str>, Option<String>)>,
}

impl KittyCommand {
    /// Starts the subcommand `name`, such as `merge` or `context resolve`.
    pub fn new(name: &'static str) -> Self {
        Self { name: name.into(), operands: Vec::new(), options: Vec::new() }
    }

    /// Adds a positional argument.
    pub fn operand(mut self, value: impl fmt::Display) -> Self {
        self.operands.push(value.to_string());
        self
    }

    /// Adds a path as a positional argument that cannot be parsed as an option.
    pub fn path_operand(self, path: impl fmt::Display) -> Self {
        let path = path.to_string();
        if path.starts_with('-') { self.operand(format!("./{path}")) } else { self.operand(path) }
    }

    /// Adds `--NAME`.
    pub fn flag(self, name: &'static str) -> Self {
        self.with_option(name, None)
    }

    /// Adds `--NAME` if `is_set`.
    pub fn flag_if(self, name: &'static str, is_set: bool) -> Self {
        if is_set { self.flag(name) } else { self }
    }

    /// Adds `--NAME VALUE`.
    pub fn option(self, name: &'static str, value: impl fmt::Display) -> Self {
        self.with_option(name, Some(value.to_string()))
    }

    /// Adds `--NAME VALUE` if there is a `value`.
    pub fn option_if(self, name: &'static str, value: Option<impl fmt::Display>) -> Self {
        match value {
            Some(value) => self.option(name, value),
            None => self,
        }
    }

    /// `--mission` stays last, where it distracts least.
    fn with_option(mut self, name: &'static str, value: Option<String>) -> Self {
        let index = self.options.iter().position(|(name, _)| name == "mission").unwrap_or(self.options.len());
        self.options.insert(index, (name.into(), value));
        self
    }

    /// The subcommand.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The positional arguments.
    pub fn operands(&self) -> &[String] {
        &self.operands
    }

    /// The name and value of each option. A flag has no value.
    pub fn options(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.options.iter().map(|(name, value)| (&**name, value.as_deref()))
    }
}

/// The command line, quoted for a POSIX shell.
impl fmt::Display for KittyCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "git kitty {}", self.name)?;
        for operand in &self.operands {
            write!(f, " {}", shell::quote(operand))?;
        }
        for (name, value) in self.options() {
            match value {
                None => write!(f, " --{name}")?,
                Some(value) if value.starts_with('-') => write!(f, " --{name}={}", shell::quote(value))?,
                Some(value) => write!(f, " --{name} {}", shell::quote(value))?,
            }
        }
        Ok(())
    }
}

/// JSON output has the command line. The binary format of caches keeps the structure.
impl Serialize for KittyCommand {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            (&self.name, &self.operands, &self.options).serialize(serializer)
        }
    }
}

/// A command that the user can run as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(with = "String")]
pub enum SuggestedCommand {
    /// One of our own commands.
    Kitty(KittyCommand),
    /// Any other command line, already quoted.
    Shell(String),
}

impl From<KittyCommand> for SuggestedCommand {
    fn from(command: KittyCommand) -> Self {
        Self::Kitty(command)
    }
}

impl From<String> for SuggestedCommand {
    fn from(command_line: String) -> Self {
        Self::Shell(command_line)
    }
}

impl From<&str> for SuggestedCommand {
    fn from(command_line: &str) -> Self {
        Self::Shell(command_line.into())
    }
}

impl fmt::Display for SuggestedCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kitty(command) => command.fmt(f),
            Self::Shell(command_line) => f.write_str(command_line),
        }
    }
}

/// One instruction, and the commands that carry it out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuggestedAction {
    /// The instruction. It has no final punctuation if commands follow.
    pub description: String,
    /// The commands, in order.
    pub commands: Vec<SuggestedCommand>,
}

/// The actions that resolve an error or a warning, the preferred one first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "String")]
pub struct Hint(Vec<SuggestedAction>);

impl Hint {
    /// A hint with one command.
    pub fn new(description: impl Into<String>, command: impl Into<SuggestedCommand>) -> Self {
        Self::default().with_action(description, command)
    }

    /// Appends an action that has a command.
    pub fn with_action(mut self, description: impl Into<String>, command: impl Into<SuggestedCommand>) -> Self {
        self.0.push(SuggestedAction { description: description.into(), commands: vec![command.into()] });
        self
    }

    /// Adds another command to the last action.
    pub fn with_command(mut self, command: impl Into<SuggestedCommand>) -> Self {
        if let Some(action) = self.0.last_mut() {
            action.commands.push(command.into());
        }
        self
    }

    /// Appends the actions of `other`, which may be a plain sentence.
    pub fn with_hint(mut self, other: impl Into<Self>) -> Self {
        self.0.extend(other.into().0);
        self
    }

    /// Adds `--FLAG` to each of its commands that is called `command_name`.
    pub fn with_flag_on(mut self, command_name: &str, flag: &'static str) -> Self {
        for command in self.0.iter_mut().flat_map(|action| &mut action.commands) {
            if let SuggestedCommand::Kitty(command) = command
                && command.name() == command_name
            {
                *command = command.clone().flag(flag);
            }
        }
        self
    }

    /// Its actions.
    pub fn actions(&self) -> &[SuggestedAction] {
        &self.0
    }

    /// The first command of any action.
    pub fn first_command(&self) -> Option<&SuggestedCommand> {
        self.0.iter().flat_map(|action| &action.commands).next()
    }

    /// Renders each description on a line, and each command on a line of its own after two spaces.
    fn render(&self, format_command: CommandFormatter) -> String {
        let mut lines = Vec::new();
        for SuggestedAction { description, commands } in &self.0 {
            lines.push(if commands.is_empty() { description.clone() } else { format!("{description}:") });
            lines.extend(commands.iter().map(|command| format!("  {}", format_command(command))));
        }
        lines.join("\n")
    }
}

/// A hint that has no command.
impl From<String> for Hint {
    fn from(description: String) -> Self {
        Self(vec![SuggestedAction { description, commands: Vec::new() }])
    }
}

impl From<&str> for Hint {
    fn from(description: &str) -> Self {
        description.to_owned().into()
    }
}

impl From<&Self> for Hint {
    fn from(hint: &Self) -> Self {
        hint.clone()
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(SuggestedCommand::to_string))
    }
}

/// JSON output has the rendered text. The binary format of caches keeps the structure.
impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.render(COMMAND_FORMATTER.get()))
        } else {
            self.0.serialize(serializer)
        }
    }
}

type CommandFormatter = fn(&SuggestedCommand) -> String;

thread_local! {
    static COMMAND_FORMATTER: Cell<CommandFormatter> = const { Cell::new(SuggestedCommand::to_string) };
}

/// Runs `serialize` with `formatter` rendering the commands of every hint that it serializes.
///
/// Hints are nested in results, and serde passes no context to a nested value.
pub fn with_command_formatter<T>(formatter: CommandFormatter, serialize: impl FnOnce() -> T) -> T {
    let previous_formatter = COMMAND_FORMATTER.replace(formatter);
    let serialized = serialize();
    COMMAND_FORMATTER.set(previous_formatter);
    serialized
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_hint() -> Hint {
        let command =
            KittyCommand::new("own").option("mission", "001-a").path_operand("-x y").option("reason", "-it's");
        Hint::new("Own it", command).with_action("Or restore it", "git restore x").with_hint("Then retry.")
    }

    #[test]
    fn json_has_the_rendered_text_with_quoted_arguments() {
        let expected = "Own it:\n  git kitty own './-x y' --reason='-it'\\''s' --mission 001-a\n\
            Or restore it:\n  git restore x\nThen retry.";
        assert_eq!(serde_json::json!(build_hint()), expected);
    }

    #[test]
    fn cache_format_preserves_the_structure() {
        let bytes = rmp_serde::to_vec_named(&build_hint()).unwrap();
        assert_eq!(rmp_serde::from_slice::<Hint>(&bytes).unwrap(), build_hint());
    }
}
