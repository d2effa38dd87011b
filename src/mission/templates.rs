//! The templates of scaffolds and briefs, and a project's overrides in `.kittify/templates/`.
//!
//! A mission type is a directory of templates, either built in or defined by the project.

use serde::Serialize;
use serde_json::json;

use super::Mission;
use crate::{
    git::FileKind,
    project::{FileSource, Project},
    util::{Error, ErrorCode, Result, Slug, text},
};

const OVERRIDES_DIR: &str = ".kittify/templates";
/// The MiniJinja fuel of an override: one unit for each instruction and for each 64 bytes of output.
const MAX_FUEL: u64 = 1_000_000;
/// The default mission type.
pub const DEFAULT_TYPE: &str = "software-dev";

macro_rules! include_templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

const BUILT_IN_TEMPLATES: [(&str, &str); 13] = include_templates![
    "software-dev/spec.md",
    "software-dev/plan.md",
    "research/spec.md",
    "research/plan.md",
    "documentation/spec.md",
    "documentation/plan.md",
    "tasks.md",
    "brief-specify.md",
    "brief-plan.md",
    "brief-tasks.md",
    "brief-implement.md",
    "brief-review.md",
    "brief-run.md"
];

/// Resolves `input` to the name of a mission type. The error lists the available types.
pub fn mission_type(project: &Project, input: &str) -> Result<String> {
    let mut type_names: Vec<_> =
        BUILT_IN_TEMPLATES.iter().filter_map(|(name, _)| name.strip_suffix("/spec.md")).map(String::from).collect();
    let source = FileSource::Directory(project.main_worktree_root());
    for (name, kind) in source.list_names(OVERRIDES_DIR)? {
        if kind == FileKind::Directory
            && matches!(source.read_bytes(&format!("{OVERRIDES_DIR}/{name}/spec.md")), Ok(Some(_)))
        {
            type_names.push(name);
        }
    }
    let keyword = text::normalize_keyword(input);
    type_names.iter().find(|name| text::normalize_keyword(name) == keyword).cloned().ok_or_else(|| {
        let hint = format!("Use one of {}, or add {OVERRIDES_DIR}/TYPE/spec.md.", type_names.join(", "));
        Error::new(ErrorCode::InvalidName, format!("unknown mission type {input:?}"), hint)
    })
}

/// Renders the template `name` with `values`. An override for the mission's type has priority over a general one.
pub fn render(project: &Project, mission: &Mission, name: &str, values: impl Serialize) -> Result<String> {
    // The type becomes a path component, so it must have the syntax of a slug.
    let type_name = mission.meta.mission_type.as_deref().filter(|type_name| type_name.parse::<Slug>().is_ok());
    let specific_name = format!("{}/{name}", type_name.unwrap_or(DEFAULT_TYPE));
    let mut environment = minijinja::Environment::new();
    let (path, template) = match find_override(project, mission, [&specific_name, name])? {
        Some(path_and_template) => {
            environment.set_fuel(Some(MAX_FUEL));
            path_and_template
        }
        None => {
            let candidates: [&str; 3] = [&specific_name, name, &format!("{DEFAULT_TYPE}/{name}")];
            (name.into(), candidates.into_iter().find_map(find_built_in_template).unwrap_or_default().into())
        }
    };
    let output = environment
        .render_str(&template, minijinja::value::Serde(values))
        .map_err(|cause| render_error(&path, &cause))?;
    Ok(format!("{}\n", output.trim_end()))
}

fn find_built_in_template(name: &str) -> Option<&'static str> {
    BUILT_IN_TEMPLATES.iter().find(|(built_in_name, _)| *built_in_name == name).map(|(_, template)| *template)
}

/// Returns the path and text of the first of `names` in the main worktree, or else in the plan's commit.
///
/// A checkout of a package branch is never used, because an agent could edit its own brief or its reviewer's there.
fn find_override(project: &Project, mission: &Mission, names: [&str; 2]) -> Result<Option<(String, String)>> {
    let main_root = project.main_worktree_root();
    let has_package_checked_out = project.repo.root() == Some(&main_root)
        && project.repo.find_head_branch()?.is_some_and(|branch| branch.is_package_branch());
    let mut sources = Vec::new();
    if !has_package_checked_out {
        sources.push(FileSource::Directory(main_root));
    }
    if let Some(commit) = mission.plan_commit() {
        sources.push(FileSource::from_commit(&project.repo, commit)?);
    }
    for source in sources {
        for name in names {
            let path = format!("{OVERRIDES_DIR}/{name}");
            if let Some(template) = source.read_text(&path)? {
                return Ok(Some((path, template.replace("\r\n", "\n"))));
            }
        }
    }
    Ok(None)
}

fn render_error(path: &str, cause: &minijinja::Error) -> Error {
    if cause.kind() == minijinja::ErrorKind::OutOfFuel {
        let message = format!("{path} exceeds the limit of 1,000,000 steps or 64 MB");
        return Error::new(ErrorCode::LimitExceeded, message, "Shorten the template's loops.");
    }
    let line_suffix = cause.line().map_or_default(|line| format!(":{line}"));
    let detail = cause.detail().map_or_else(|| cause.kind().to_string(), String::from);
    Error::new(
        ErrorCode::InvalidFile,
        format!("{path}{line_suffix}: {detail}"),
        "Fix the template, which uses Jinja syntax.",
    )
}

/// Renders the scaffold of the mission document `file_name`, such as `spec.md`.
pub fn render_scaffold(project: &Project, mission: &Mission, file_name: &str) -> Result<String> {
    render(project, mission, file_name, json!({ "name": mission.display_name(), "slug": mission.slug }))
}

/// Reads the mission document `file_name`. Returns `None` if it is missing, empty or still the scaffold.
pub fn read_authored_document(
    project: &Project,
    mission: &Mission,
    source: &FileSource<'_>,
    file_name: &str,
) -> Result<Option<String>> {
    let Some(bytes) = source.read_bytes(&mission.file_path(file_name))? else { return Ok(None) };
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
    let is_authored =
        !text.trim().is_empty() && render_scaffold(project, mission, file_name).is_ok_and(|scaffold| scaffold != text);
    Ok(is_authored.then_some(text))
}
