//! Parses the files of one doctrine directory into items and edges. It does no I/O, so its result can be cached.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Action, DoctrineKind, DoctrineLayer, DoctrineRef,
    directory::{DoctrineDirectory, ScannedFile},
    document::{Document, build_doctrine_diagnostic},
    fields::{Fields, as_list, format_scalar, get_entry_id},
    files::decode_text,
    item::{DoctrineItem, GuideFile, Link, Relation},
};
use crate::util::{Diagnostic, Result, text};

/// The keys that control when a rule applies. A misspelling of one is reported.
const CONTROL_KEYS: [&str; 7] =
    ["enforcement", "actions", "roles", "references", "guide_path", "specializes_from", "routing_priority"];

/// The content of one doctrine directory.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ParsedDoctrine {
    pub items: Vec<DoctrineItem>,
    /// The edges of graph files, each with its source item.
    pub edges: Vec<(DoctrineRef, Link)>,
    /// The `scope` edges of graph files, each with its action.
    pub scopes: Vec<(Action, Link)>,
    pub diagnostics: Vec<Diagnostic>,
}

impl ParsedDoctrine {
    /// The built-in doctrine. It is stored as JSON because every brief parses it.
    pub fn from_built_in() -> Self {
        let mut parsed = Self::default();
        let definitions: Fields = serde_json::from_str(include_str!("built_in.json")).unwrap_or_default();
        let document = Document { display_path: "built-in", text: "" };
        for (name, fields) in definitions {
            if let (Ok(reference), Value::Object(fields)) = (name.parse::<DoctrineRef>(), fields) {
                let item =
                    parsed.build_item(&document, DoctrineLayer::BuiltIn, reference.clone(), &reference.id, fields);
                parsed.items.push(item);
            }
        }
        parsed
    }

    /// Parses `files`, which were scanned from `directory`.
    pub fn from_directory(directory_index: usize, directory: &DoctrineDirectory<'_>, files: &[ScannedFile]) -> Self {
        let mut parsed = Self::default();
        let mut items = Vec::new();
        for file in files {
            match parsed.parse_file(file, directory_index, directory) {
                Ok(Some(item)) => items.push((file, item)),
                Ok(None) => {}
                Err(diagnostic) => parsed.diagnostics.push(diagnostic),
            }
        }
        let guide_paths: Vec<_> =
            items.iter().filter_map(|(_, item)| Some(item.guide.as_ref()?.path.clone())).collect();
        let mut first_definitions = HashMap::new();
        for (file, mut item) in items.into_iter().filter(|(file, _)| !guide_paths.contains(&file.path)) {
            let key = (item.kind(), text::normalize_keyword(item.id()));
            match first_definitions.get(&key) {
                // A file that was renamed in the checkout still has its old name on the target.
                Some((source_index, _)) if *source_index != file.source_index => {}
                Some((_, first_location)) => {
                    let cause = format!("{} is already defined at {first_location}", item.reference);
                    parsed.add_diagnostic(&item.location, cause, "Give one of the items another id.");
                }
                None => {
                    first_definitions.insert(key, (file.source_index, item.location.clone()));
                    item.applies_by_default = directory.layer == DoctrineLayer::Project || parsed.scopes.is_empty();
                    parsed.items.push(item);
                }
            }
        }
        parsed
    }

    fn add_diagnostic(&mut self, location: &str, cause: String, hint: &str) {
        self.diagnostics.push(build_doctrine_diagnostic(location, cause, hint));
    }

    /// Returns `None` for a graph file and for a file that is not doctrine.
    fn parse_file(
        &mut self,
        file: &ScannedFile,
        directory_index: usize,
        directory: &DoctrineDirectory<'_>,
    ) -> Result<Option<DoctrineItem>, Diagnostic> {
        let display_path = format!("{}{}", directory.display_prefix, file.path);
        let text = decode_text(&display_path, &file.bytes)?;
        let document = &Document { display_path: &display_path, text: &text };
        let (parent, file_name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
        let (base_name, extension) = file_name.rsplit_once('.').unwrap_or((file_name, ""));
        let (stem, suffix) = base_name.rsplit_once('.').unwrap_or((base_name, ""));
        let is_top_level = parent == directory.path;
        // `.kittify/profiles` implies a kind. The path of an organisation directory does not.
        let kind_path = match directory.layer {
            DoctrineLayer::Org => parent.strip_prefix(&directory.path).unwrap_or(parent),
            _ => parent,
        };
        let directory_kind = kind_path.rsplit('/').find_map(DoctrineKind::from_name);
        if extension.eq_ignore_ascii_case("md") {
            let is_directive = directory_kind.map_or(is_top_level, |kind| kind == DoctrineKind::Directive)
                && !matches!(&*base_name.to_lowercase(), "readme" | "provenance")
                && !text.trim().is_empty();
            return Ok(is_directive.then(|| self.parse_markdown_directive(document, stem)));
        }
        if suffix.eq_ignore_ascii_case("graph") || matches!(&*base_name.to_lowercase(), "graph" | "fragment") {
            self.parse_graph(document)?;
            return Ok(None);
        }
        let Some(kind) = DoctrineKind::from_name(suffix).or(directory_kind) else {
            // Libraries and Spec Kitty keep unrelated YAML files beside the doctrine.
            if (directory.layer == DoctrineLayer::Project && is_top_level) || text.contains("\nintent:") {
                let hint = format!("Put the kind in the file name, as in {stem}.directive.yaml.");
                return Err(build_doctrine_diagnostic(
                    &document.locate_start(),
                    "the file name has no doctrine kind",
                    hint,
                ));
            }
            return Ok(None);
        };
        let fields = document.parse_fields()?;
        let id = parse_id(document, &fields, kind, stem)?;
        let mut item = self.build_item(document, directory.layer, DoctrineRef { kind, id }, stem, fields);
        if let Some(guide_path) = item.get_strings(&["guide_path"]).pop() {
            let location = document.locate_text("guide_path");
            match resolve_guide_path(parent, &guide_path) {
                Some(path) => item.guide = Some(GuideFile { directory_index, path, location }),
                None => {
                    let cause = format!("guide_path {guide_path} is not a Markdown file in this file's directory");
                    self.add_diagnostic(
                        &location,
                        cause,
                        "Put the guide beside this file, and set guide_path to its name.",
                    );
                }
            }
        }
        Ok(Some(item))
    }

    /// A Markdown file is a required directive. Its id is `file_stem`, and its title is its heading.
    fn parse_markdown_directive(&mut self, document: &Document<'_>, file_stem: &str) -> DoctrineItem {
        let text = document.text.trim();
        let (title, body) = text.strip_prefix("# ").and_then(|text| text.split_once('\n')).unwrap_or((file_stem, text));
        let fields = Fields::from_iter([("title".into(), title.into()), ("intent".into(), body.into())]);
        let id = text::to_single_line(file_stem).replace(' ', "-");
        let reference = DoctrineRef { kind: DoctrineKind::Directive, id };
        self.build_item(&Document { text: "", ..*document }, DoctrineLayer::Project, reference, file_stem, fields)
    }

    /// An invalid value is reported and dropped, and the item remains in force.
    fn build_item(
        &mut self,
        document: &Document<'_>,
        layer: DoctrineLayer,
        reference: DoctrineRef,
        file_stem: &str,
        mut fields: Fields,
    ) -> DoctrineItem {
        if let Some(role) = fields.shift_remove("role") {
            fields.entry("roles").or_insert(role);
        }
        if let Some(roles) = fields.get_mut("roles") {
            *roles = as_list(roles).into();
        }
        let mut links = Vec::new();
        fields.retain(|key, value| {
            if value.is_null() {
                return false;
            }
            if let Err(expected) = validate_field(key, value) {
                let location = document.locate_text(&format!("{key}:"));
                self.add_diagnostic(
                    &location,
                    format!("invalid value {value} for {key}"),
                    &format!("Set it to {expected}."),
                );
                return false;
            }
            if !CONTROL_KEYS.contains(&key.as_str())
                && let Some(suggestion) = text::find_closest_match(key, CONTROL_KEYS)
            {
                let hint = format!("Did you mean {suggestion}?");
                self.add_diagnostic(&document.locate_text(key), format!("unknown key {key}"), &hint);
            }
            links.extend(self.parse_links(document, key, value));
            true
        });
        DoctrineItem {
            reference,
            layer,
            location: document.locate_text("id:"),
            file_stem: file_stem.into(),
            actions: fields.get("actions").and_then(parse_actions).unwrap_or_default(),
            fields,
            links,
            applies_by_default: true,
            guide: None,
        }
    }

    /// Parses the references in `field`. References to templates, assets and documents are skipped.
    fn parse_links(&mut self, document: &Document<'_>, field: &str, value: &Value) -> Vec<Link> {
        let field_kind =
            field.strip_suffix("_refs").or(field.strip_suffix("_references")).and_then(DoctrineKind::from_name);
        let (default_kind, relation) = match field {
            "specializes_from" => (Some(DoctrineKind::AgentProfile), Relation::SpecializesFrom),
            _ if field == "references" || field_kind.is_some() => (field_kind, Relation::Requires),
            _ => return Vec::new(),
        };
        let mut links = Vec::new();
        for entry in as_list(value) {
            let entry_id = get_entry_id(entry).unwrap_or_default();
            let (kind_name, id) = split_reference(entry, &entry_id);
            if !id.is_empty()
                && let Some(kind) = DoctrineKind::from_name(kind_name).or(default_kind)
            {
                let location = document.locate_text_after(&format!("{field}:"), id);
                links.push(Link {
                    target: DoctrineRef { kind, id: id.into() },
                    relation,
                    field: field.into(),
                    location,
                });
                continue;
            }
            let is_misspelled =
                text::find_closest_match(kind_name, DoctrineKind::iter().map(DoctrineKind::as_str)).is_some();
            if is_misspelled || (kind_name.is_empty() && !id.contains(['/', '.'])) {
                let cause = format!("the reference {entry} lacks a valid kind or id");
                self.add_diagnostic(&document.locate_text(field), cause, "Write it as in `tactic:test-first`.");
            }
        }
        links
    }

    fn parse_graph(&mut self, document: &Document<'_>) -> Result<(), Diagnostic> {
        let fields = document.parse_fields()?;
        let mut target_lines = document.text.lines().zip(1..).filter(|(line, _)| line.contains("target:"));
        for edge in fields.get("edges").map_or_default(as_list) {
            let line_number = target_lines.next().map_or(1, |(_, line_number)| line_number);
            let location = format!("{}:{line_number}", document.display_path);
            let [Some(source), Some(target), Some(relation)] =
                ["source", "target", "relation"].map(|key| edge.get(key).and_then(Value::as_str))
            else {
                self.add_diagnostic(&location, "the edge is incomplete".into(), "Set its source, target and relation.");
                continue;
            };
            let Ok(target) = target.parse() else { continue };
            let build_link = |relation| Link { target, relation, field: String::new(), location };
            let action_name = source.strip_prefix("action:").map(|name| name.trim_start_matches("software-dev/"));
            match (action_name.and_then(Action::from_name), source.parse(), serde_json::from_value(relation.into())) {
                (Some(action), ..) if relation == "scope" => self.scopes.push((action, build_link(Relation::Requires))),
                (_, Ok(source), Ok(relation)) => self.edges.push((source, build_link(relation))),
                _ => {}
            }
        }
        Ok(())
    }
}

fn parse_id(
    document: &Document<'_>,
    fields: &Fields,
    kind: DoctrineKind,
    file_stem: &str,
) -> Result<String, Diagnostic> {
    let Some(id) = fields.get("profile_id").or(fields.get("id")).and_then(format_scalar) else {
        let key = if kind == DoctrineKind::AgentProfile { "profile-id" } else { "id" };
        let hint = format!("Add `{key}: {file_stem}`.");
        return Err(build_doctrine_diagnostic(&document.locate_start(), format!("this {kind} has no {key}"), hint));
    };
    if !id.starts_with(char::is_alphanumeric) || !id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        let hint = "Use letters, digits, `-`, `_` and `.`.";
        return Err(build_doctrine_diagnostic(&document.locate_text("id:"), format!("invalid id {id:?}"), hint));
    }
    Ok(id)
}

fn parse_actions(value: &Value) -> Option<Vec<Action>> {
    as_list(value).iter().map(|name| Action::from_name(name.as_str()?)).collect()
}

/// The error describes the values that `key` accepts.
fn validate_field(key: &str, value: &Value) -> Result<(), &'static str> {
    let keyword = || format_scalar(value).map_or_default(|scalar| text::normalize_keyword(&scalar));
    match key {
        "enforcement" if !matches!(&*keyword(), "required" | "advisory" | "lenient_adherence") => {
            Err("required, advisory or lenient-adherence")
        }
        "routing_priority" if !keyword().parse::<u8>().is_ok_and(|priority| priority <= 100) => {
            Err("a number from 0 to 100")
        }
        "actions" if parse_actions(value).is_none() => {
            Err("a list of specify, plan, tasks, implement, review or research")
        }
        _ => Ok(()),
    }
}

/// Returns the kind name and id of `{type: KIND, id: ID}`, `ID.KIND.yaml` or `KIND:ID`. A bare id has an empty kind.
fn split_reference<'a>(entry: &'a Value, entry_id: &'a str) -> (&'a str, &'a str) {
    if let Some(kind_name) = entry.get("type").and_then(Value::as_str) {
        return (kind_name, entry_id);
    }
    let file_name = entry_id.rsplit('/').next().unwrap_or_default();
    let from_file_name = file_name.strip_suffix(".yaml").and_then(|base_name| base_name.rsplit_once('.'));
    match (from_file_name, entry_id.split_once(':')) {
        (Some((id, kind_name)), _) | (_, Some((kind_name, id))) => (kind_name, id.trim()),
        (None, None) => ("", entry_id),
    }
}

/// Resolves `guide_path` to a Markdown file in or below `directory`, which contains the item.
///
/// Spec Kitty writes the path relative to its package, so components up to the name of `directory` are dropped.
fn resolve_guide_path(directory: &str, guide_path: &str) -> Option<String> {
    let components: Vec<_> = guide_path.split(['/', '\\']).filter(|component| *component != ".").collect();
    let is_unsafe =
        |component: &&str| component.is_empty() || component.starts_with(['.', '~']) || component.contains(':');
    if components.iter().any(is_unsafe) || !guide_path.to_lowercase().ends_with(".md") {
        return None;
    }
    let directory_index = components.iter().rposition(|component| directory.rsplit('/').next() == Some(component));
    let relative_path = components[directory_index.map_or(0, |index| index + 1)..].join("/");
    Some(if directory.is_empty() { relative_path } else { format!("{directory}/{relative_path}") })
}
