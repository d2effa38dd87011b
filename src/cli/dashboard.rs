//! `dashboard`. Only its own binary runs it, so that `git-kitty` links no web server.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    environment::{current_dir, open_project},
    output::{COMMAND, DIM, ExitStatus, Output, StyledText},
};
use crate::{
    context::select_mission,
    dashboard::{AccessLevel, DashboardServer, export_page},
    util::Result,
};

#[derive(Args)]
pub struct DashboardArgs {
    /// The port to listen on [default: any free one]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    /// Write the page as one file that needs no server
    #[arg(long, value_name = "FILE", conflicts_with = "port")]
    export: Option<PathBuf>,
    /// Open the page at this mission, or export only this mission
    #[arg(long, alias = "feature", value_name = "MISSION")]
    mission: Option<String>,
}

/// The result of `dashboard`.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum DashboardResult {
    /// Without `--export`.
    Serving {
        /// The page's URL, with a token that only reads.
        url: String,
        /// The page's URL, with a token that also writes as the git user.
        review_url: String,
        /// The port.
        port: u16,
        /// The server's process id.
        pid: u32,
    },
    /// With `--export`.
    Exported {
        /// The absolute path of the exported file.
        file: String,
    },
}

impl DashboardArgs {
    pub fn run(self, output: Output) -> Result<ExitStatus> {
        let project = open_project()?;
        let board = self.mission.map(|name| select_mission(&project, Some(&name))).transpose()?;
        let slug = board.map(|board| board.mission.slug);
        if let Some(path) = self.export {
            let path = current_dir()?.join(path);
            export_page(&project, slug.as_ref(), &path)?;
            return Ok(
                output.print_result(&DashboardResult::Exported { file: path.display().to_string() }, render_result)
            );
        }
        let server = DashboardServer::bind(&project, self.port.unwrap_or(0))?;
        let fragment = slug.map_or_default(|slug| format!("#/{slug}"));
        let result = DashboardResult::Serving {
            url: server.format_url(AccessLevel::Read) + &fragment,
            review_url: server.format_url(AccessLevel::Review) + &fragment,
            port: server.port,
            pid: std::process::id(),
        };
        output.print_result(&result, render_result);
        server.serve_requests()?;
        Ok(ExitStatus::Success)
    }
}

fn render_result(page: &mut StyledText, result: &DashboardResult) {
    match result {
        DashboardResult::Exported { file } => page.line(format!("Wrote {file}. Open it in a browser.")),
        DashboardResult::Serving { url, review_url, .. } => {
            page.line("Open the dashboard in a browser, to review as the git user:");
            page.plain("  ").styled(COMMAND, review_url).line("");
            page.line("Or read-only:").plain("  ").styled(COMMAND, url).line("");
            page.styled(DIM, "Only this machine can reach it. Ctrl-C stops it.").line("")
        }
    };
}
