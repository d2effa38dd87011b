//! The responses that the page requests. `page/types.d.ts` declares the same shapes.

mod documents;
mod history;
mod mission;
mod overview;
mod package;
mod run;

use serde::Serialize;

use crate::util::{Error, ErrorCode};

pub use documents::{MissionDocuments, is_markdown_file};
pub use history::get_timeline;
pub use mission::get_mission;
pub use overview::get_overview;
pub use package::get_package;
pub use run::{get_check_log, get_run, get_transcript};

pub fn to_json_string(response: impl Serialize) -> String {
    serde_json::to_string(&response).unwrap_or_default()
}

pub fn build_not_found_error(resource: &str) -> Error {
    Error::new(ErrorCode::Usage, format!("the dashboard has no resource {resource:?}"), "Go to its first page.")
}
