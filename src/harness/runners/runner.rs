//! Resolving a runner's name, and building its command.

use std::{
    env, fmt,
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    claude, codex,
    definition::{BuiltinRunner, Conversation, Launch},
    gemini, opencode,
    output_parser::OutputParser,
    permissions::{Permissions, format_key},
};
use crate::{
    git::Repo,
    harness::{ChangeSet, list_configured_harnesses},
    project::Project,
    util::{Error, ErrorCode, Hint, Result, platform, shell, text},
};

pub(super) static BUILTIN_RUNNERS: [&BuiltinRunner; 4] =
    [&claude::RUNNER, &codex::RUNNER, &gemini::RUNNER, &opencode::RUNNER];

const COMMAND_SETTING: &str = "command";
const ARGUMENTS_SETTING: &str = "args";
const MODEL_VARIABLE: &str = "KITTY_MODEL";

/// A way to start an agent, with its model. It is displayed as `name` or `name:model`.
#[derive(Debug, Clone)]
pub struct Runner {
    name: String,
    model: Option<String>,
    program: Program,
    user_arguments: Vec<String>,
}

#[derive(Debug, Clone)]
enum Program {
    Builtin { definition: &'static BuiltinRunner, path: PathBuf },
    Custom { command_line: String },
}

impl Runner {
    /// Resolves `RUNNER[:MODEL]`. A custom command replaces the built-in runner of the same name.
    pub fn resolve(repo: &Repo, spec: &str) -> Result<Self> {
        let (name, model) = spec.split_once(':').unwrap_or((spec, ""));
        let (name, program) = resolve_program(repo, name.trim())?;
        let model = Some(model.trim().to_owned()).filter(|model| !model.is_empty());
        Ok(Self { user_arguments: read_user_arguments(repo, &name)?, name, model, program })
    }

    /// The name, without the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The model; `None` for the harness's default.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// Whether its output has a cost.
    pub fn reports_cost(&self) -> bool {
        self.get_builtin().is_some_and(|builtin| builtin.reports_cost)
    }

    /// Builds the remedy for a failed authentication, or for a custom command that cannot be executed.
    pub fn build_login_hint(&self) -> Hint {
        match self.get_builtin() {
            Some(builtin) => Hint::new(format!("Log in to {}", builtin.name), builtin.login_command),
            None => {
                let key = shell::quote(format_key(&self.name, COMMAND_SETTING));
                Hint::new("Check the runner's command", format!("git config --show-origin {key}"))
            }
        }
    }

    /// Builds the agent's command. The caller sets its directory and pipes, and writes the brief to standard input.
    pub fn build_command(&self, launch: &Launch<'_>) -> Result<Command> {
        let mut command = match &self.program {
            Program::Builtin { definition, path } => self.build_builtin_command(definition, path, launch)?,
            Program::Custom { command_line } => self.build_custom_command(command_line),
        };
        match &self.model {
            Some(model) => command.env(MODEL_VARIABLE, model),
            None => command.env_remove(MODEL_VARIABLE),
        };
        Ok(command)
    }

    /// Creates the parser of one attempt. `conversation` is that of the attempt's [`Launch`].
    pub fn create_parser(&self, conversation: Option<&Conversation>) -> OutputParser {
        OutputParser::new(self.get_builtin(), self.filter_conversation(conversation).cloned())
    }

    fn get_builtin(&self) -> Option<&'static BuiltinRunner> {
        match self.program {
            Program::Builtin { definition, .. } => Some(definition),
            Program::Custom { .. } => None,
        }
    }

    fn filter_conversation<'a>(&self, conversation: Option<&'a Conversation>) -> Option<&'a Conversation> {
        conversation.filter(|conversation| self.get_builtin().is_some() && conversation.runner_name == self.name)
    }

    fn build_builtin_command(&self, builtin: &BuiltinRunner, path: &Path, launch: &Launch<'_>) -> Result<Command> {
        let mut command = Command::new(path);
        // The program finds its interpreter and git through `PATH`. OpenCode prefers `PWD` to its working directory.
        command.env("PATH", env::join_paths(list_search_directories()).unwrap_or_default());
        command.env("PWD", &launch.checkout.root);
        command.args(builtin.arguments);
        if let Some(model) = &self.model {
            command.arg(format!("--model={model}"));
        }
        let launch = Launch { conversation: self.filter_conversation(launch.conversation), ..*launch };
        let permissions = Permissions::read(launch.repo, &self.name, launch.role, &launch.checkout.root);
        (builtin.apply_limits)(&mut command, &launch, &permissions)?;
        command.args(&self.user_arguments);
        if let Some(conversation) = launch.conversation {
            command.args(builtin.resume_arguments).arg(&conversation.id);
        }
        Ok(command)
    }

    /// Appends the user's arguments as git does for an alias, so that the shell does not expand them.
    fn build_custom_command(&self, command_line: &str) -> Command {
        if self.user_arguments.is_empty() {
            return platform::build_shell_command(command_line);
        }
        let mut command = platform::build_shell_command(&format!("{} \"$@\"", command_line.trim_end()));
        command.arg(&self.name).args(&self.user_arguments);
        command
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => write!(f, "{}:{model}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Lists the project's configured harnesses that have a built-in runner and are installed.
pub fn list_installed_runners(project: &Project) -> Result<Vec<Runner>> {
    let harnesses = list_configured_harnesses(&ChangeSet::new(project.current_source()?))?;
    let builtins = harnesses.iter().filter_map(|harness| find_builtin(harness.key));
    let installed_builtins = builtins.filter(|builtin| find_program(builtin.name).is_some());
    installed_builtins.map(|builtin| Runner::resolve(&project.repo, builtin.name)).collect()
}

fn find_builtin(name: &str) -> Option<&'static BuiltinRunner> {
    BUILTIN_RUNNERS.into_iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name))
}

/// Lists the name and command line of each custom runner.
pub fn list_custom_runners(repo: &Repo) -> Vec<(String, String)> {
    let read_runner = |subsection: &String| {
        let name = subsection.strip_prefix("runner.")?;
        Some((name.to_owned(), repo.get_config(&format_key(name, COMMAND_SETTING))?))
    };
    repo.list_config_subsections("kitty").iter().filter_map(read_runner).collect()
}

/// Returns the runner's name in its defined letter case, and its program.
fn resolve_program(repo: &Repo, name: &str) -> Result<(String, Program)> {
    let custom_runners = list_custom_runners(repo);
    let matches = custom_runners.iter().filter(|(custom_name, _)| custom_name.eq_ignore_ascii_case(name));
    if let Some((name, command_line)) = matches.max_by_key(|(custom_name, _)| custom_name == name).cloned() {
        return Ok((name, Program::Custom { command_line }));
    }
    let Some(definition) = find_builtin(name) else {
        return Err(build_unknown_runner_error(name, &custom_runners));
    };
    let Some(path) = find_program(definition.name) else {
        let message = format!("the runner {0} needs the program `{0}`, which is not on PATH", definition.name);
        let hint = Hint::new("Install it", format!("npm install --global {}", definition.npm_package));
        return Err(Error::new(ErrorCode::NoRunner, message, hint));
    };
    Ok((definition.name.into(), Program::Builtin { definition, path }))
}

fn build_unknown_runner_error(name: &str, custom_runners: &[(String, String)]) -> Error {
    let mut candidates: Vec<_> = BUILTIN_RUNNERS.iter().map(|builtin| builtin.name).collect();
    let custom_names = custom_runners.iter().map(|(name, _)| name.as_str());
    candidates.extend(custom_names.filter(|name| find_builtin(name).is_none()));
    let message = format!("unknown runner {name:?}; the runners are {}", text::join(&candidates, ", "));
    let hint = match text::find_closest_match(name, candidates) {
        Some(suggestion) => Hint::from(format!("Did you mean {suggestion}?")),
        None => Hint::default(),
    };
    let key = shell::quote(format_key(name, COMMAND_SETTING));
    let description = "Define it as a shell command that reads the brief from standard input";
    Error::new(ErrorCode::InvalidName, message, hint.with_action(description, format!("git config {key} COMMAND")))
}

fn read_user_arguments(repo: &Repo, runner_name: &str) -> Result<Vec<String>> {
    let key = format_key(runner_name, ARGUMENTS_SETTING);
    let mut arguments = Vec::new();
    for value in repo.get_config_values(&key) {
        arguments.extend(shlex::split(&value).ok_or_else(|| {
            let message = format!("{key} has an unterminated quote or escape: {value}");
            let command = format!("git config --show-origin --get-all {}", shell::quote(&key));
            Error::new(ErrorCode::InvalidSetting, message, Hint::new("Find the file, and correct the value", command))
        })?);
    }
    Ok(arguments)
}

/// Lists the absolute directories of `PATH`. With a relative one, the repository could supply a program.
fn list_search_directories() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|directory| directory.is_absolute()).collect()
}

fn find_program(name: &str) -> Option<PathBuf> {
    let extensions: &[&str] = if cfg!(windows) { &["exe", "cmd"] } else { &[""] };
    let list_paths =
        |directory: PathBuf| extensions.iter().map(move |extension| directory.join(name).with_extension(extension));
    list_search_directories().into_iter().flat_map(list_paths).find(|path| platform::is_executable(path))
}
