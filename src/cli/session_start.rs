//! `session-start`.

use clap::Args;
use serde_json::json;

use super::{
    environment::current_dir,
    output::{ExitStatus, Output},
};
use crate::{
    commands::{SessionStartResult, start_session},
    harness::{Health, HookResponse, build_context_response, check_updates, find_harness},
    project::Project,
    util::catch_panic,
};

#[derive(Args)]
pub struct SessionStartArgs {
    /// The harness whose response format to use [default: plain text]
    #[arg(long)]
    agent: Option<String>,
    /// Run the update check that a session start spawns in the background
    #[arg(long, hide = true)]
    check_updates: bool,
}

impl SessionStartArgs {
    /// An error is part of the output, because the session must start in any case.
    pub fn run(self, output: Output) -> ExitStatus {
        let project = current_dir().and_then(|directory| Project::discover(&directory));
        if self.check_updates {
            return project
                .and_then(|project| check_updates(&project))
                .map_or(ExitStatus::Failure, |()| ExitStatus::Success);
        }
        let result = catch_panic(|| start_session(&project?, self.agent.as_deref()));
        if output.is_json {
            return output
                .print_result(&result.map_or_else(|error| error.to_json(), |result| json!(result)), |_, _| {});
        }
        let message = result
            .map_or_else(|error| format!("git kitty: {error}. {}", error.hint()), |result| format_result(&result));
        match build_context_response(self.agent.as_deref().and_then(find_harness), message) {
            HookResponse::Json(response) => Output { is_json: true }.print_result(&response, |_, _| {}),
            HookResponse::Plain(message) => output.print_result(&message, |page, message| {
                page.line(message);
            }),
        }
    }
}

fn format_result(result: &SessionStartResult) -> String {
    let health = match (result.health, &result.available_version) {
        (Health::Healthy, _) => "healthy".into(),
        (Health::MigrationRequired, _) => "migration-required".into(),
        (Health::UpgradeAvailable, Some(version)) => format!("upgrade-available ({version}); tell the user"),
        (Health::UpgradeAvailable, None) => "upgrade-available; tell the user".into(),
    };
    let mut message = format!("git kitty {}: {health}.\n", result.version);
    if let Some(package) = &result.work_package {
        message +=
            &format!("This checkout is bound to {} of {} ({}).\n", package.code, package.mission, package.context);
    }
    message += &result.next.reason;
    if let Some(command) = &result.next.command {
        message += &format!("\nNext: {command}");
    }
    message
}
