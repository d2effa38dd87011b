//! Writing the page as one file, with its responses embedded. It has no token, transcript or check output.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::{
    diff::{DiffScope, DiffSummary, FileVersions, highlight_file},
    local_paths::LocalPaths,
    page::render_page,
    responses::{
        MissionDocuments, get_mission, get_overview, get_package, get_timeline, is_markdown_file, to_json_string,
    },
};
use crate::{
    commands::{InboxRequest, list_inbox},
    mission::MissionCatalog,
    project::Project,
    store::{Board, PackageView},
    util::{Error, ErrorCode, Hint, KittyCommand, Result, Slug, fs, time::Timestamp},
};

/// Once the files of one diff have this size, its other files are only listed.
const MAX_DIFF_BYTES: usize = 2 << 20;
/// Every export has both, also one of an earlier version.
const EXPORT_MARKERS: [&str; 2] = ["<title>git kitty</title>", "<script type=\"application/json\" id=\"overview\">"];

/// Writes the page to `path`, for the mission `only_slug` or for all.
pub fn export_page(project: &Project, only_slug: Option<&Slug>, path: &Path) -> Result<()> {
    require_replaceable_file(path)?;
    let mut overview = get_overview(project)?;
    if let Some(slug) = only_slug {
        overview.missions.retain(|row| row.mission.slug == *slug);
        overview.problems.clear();
    }
    let inbox = list_inbox(project, &InboxRequest { mission: only_slug.map(Slug::to_string), should_fetch: false });
    let mut export = Export { elements: String::new(), local_paths: LocalPaths::new(project) };
    export.add_report("session", Ok(json!({ "can_write": false, "exported_at": Timestamp::now() })));
    export.add_report("overview", Ok(&overview));
    export.add_report("inbox", inbox);
    let catalog = MissionCatalog::new(project);
    for row in &overview.missions {
        if let Some(board) = Board::find(&catalog, &row.mission.slug)? {
            export.add_mission(board);
        }
    }
    fs::write_file(path, render_page(&export.elements)?)
}

fn require_replaceable_file(path: &Path) -> Result<()> {
    let cause = if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        "is a directory, a symlink or a device"
    } else {
        let content = String::from_utf8_lossy_owned(fs::read_file(path)?.unwrap_or_default());
        let is_export =
            content.starts_with("<!doctype html>") && EXPORT_MARKERS.iter().all(|marker| content.contains(marker));
        if content.is_empty() || is_export {
            return Ok(());
        }
        "exists and is not an earlier export"
    };
    let free_name = if path.ends_with("board.html") { "kitty-board.html" } else { "board.html" };
    let hint = Hint::new("Name a new file", KittyCommand::new("dashboard").option("export", free_name));
    Err(Error::new(ErrorCode::UnsafePath, format!("{} {cause}", path.display()), hint))
}

struct Export {
    elements: String,
    local_paths: LocalPaths,
}

impl Export {
    fn add_mission(&mut self, board: Board<'_>) {
        let slug = board.mission.slug.clone();
        let documents = MissionDocuments::new(board.project, &board.mission);
        // Other files in the directory may be logs or private data that nobody has committed.
        for name in documents.list_names().unwrap_or_default().iter().filter(|name| is_markdown_file(name)) {
            self.add_content(&format!("document/{slug}/{name}"), documents.read_document(name));
        }
        for package in board.packages() {
            self.add_package(package);
        }
        self.add_report(&format!("timeline/{slug}"), Ok(get_timeline(&board)));
        let mut mission = get_mission(board);
        if let Ok(mission) = &mut mission {
            mission.documents.retain(|name| is_markdown_file(name));
        }
        self.add_report(&format!("mission/{slug}"), mission);
    }

    fn add_package(&mut self, package: PackageView<'_>) {
        let package_path = format!("{}/{}", package.mission().slug, package.code());
        let response = get_package(package);
        if response.as_ref().is_ok_and(|response| response.commit.is_some()) {
            let diff = DiffSummary::read(package, DiffScope::All);
            if let Ok(diff) = &diff {
                self.add_diff_files(package, diff);
            }
            self.add_content(&format!("diff/{package_path}/{}", DiffScope::All), diff);
        }
        self.add_report(&format!("package/{package_path}"), response);
    }

    fn add_diff_files(&mut self, package: PackageView<'_>, diff: &DiffSummary) {
        let max_length = self.elements.len() + MAX_DIFF_BYTES;
        for (index, file) in diff.files.iter().enumerate().filter(|(_, file)| file.deferral.is_none()) {
            if self.elements.len() > max_length {
                break;
            }
            let Ok(versions) = FileVersions::read(package.repo(), file) else { continue };
            let file_path = format!("{}/{}/{index}", diff.base, diff.commit);
            self.add_content(&format!("file/{file_path}"), Ok(versions.to_response().remove_distant_lines()));
            // Highlighting is the slowest step, and most of a project's packages have landed.
            if !package.lane().is_finished() {
                self.add_content(&format!("highlight/{file_path}"), Ok(highlight_file(&versions)));
            }
        }
    }

    /// Adds a document or a diff verbatim, or its error without local paths.
    fn add_content(&mut self, resource: &str, response: Result<impl Serialize>) {
        match response {
            Ok(content) => self.add_json(resource, &to_json_string(content)),
            error => self.add_report(resource, error),
        }
    }

    /// Adds a response or its error without local paths.
    fn add_report(&mut self, resource: &str, response: Result<impl Serialize>) {
        let json = response.map_or_else(|error| error.to_json().to_string(), to_json_string);
        self.add_json(resource, &self.local_paths.redact_paths(json));
    }

    /// Adds an element that the page parses on demand. With `<` escaped, no text can close the element.
    fn add_json(&mut self, resource: &str, json: &str) {
        let json = json.replace('<', "\\u003c");
        let id = resource.replace('&', "&amp;").replace('"', "&quot;");
        self.elements += &format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n");
    }
}
