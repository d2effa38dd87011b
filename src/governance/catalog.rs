//! Merges the doctrine layers into one catalog, and decides which items are active.

use std::collections::{BTreeMap, HashMap};

use super::{
    DoctrineKind, DoctrineRef,
    config::DoctrineConfig,
    directory::DoctrineDirectory,
    document::build_doctrine_diagnostic,
    fields::merge_fields,
    files::LayeredFiles,
    item::{DoctrineItem, GuideFile, Link},
    parse::ParsedDoctrine,
};
use crate::{
    project::{FileSource, Fingerprint, Project},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, text},
};

/// The directories of the project layer. Spec Kitty also keeps profiles in the first.
const PROJECT_DIRECTORIES: [&str; 2] = [".kittify/profiles", ".kittify/doctrine"];

/// A kind and a normalized id.
type ItemKey = (DoctrineKind, String);

/// All doctrine that is available to a project.
pub struct DoctrineCatalog<'r> {
    pub(super) files: LayeredFiles<'r>,
    pub(super) config: DoctrineConfig,
    /// The files and settings that could not be loaded as written.
    pub(super) load_diagnostics: Vec<Diagnostic>,
    directories: Vec<DoctrineDirectory<'r>>,
    items: BTreeMap<ItemKey, DoctrineItem>,
    /// Maps file stems and directive numbers to normalized ids.
    aliases: HashMap<ItemKey, String>,
}

impl<'r> DoctrineCatalog<'r> {
    /// Loads the main checkout's files, committed or not, and never those of a package's worktree.
    ///
    /// `target` is the tip of the mission's target branch. It supplies the files that the main checkout lacks.
    pub fn load(project: &'r Project, target: Option<&FileSource<'r>>) -> Self {
        Self::from_files(project, LayeredFiles::for_project(project, target))
    }

    pub(super) fn from_files(project: &Project, files: LayeredFiles<'r>) -> Self {
        let mut diagnostics = Vec::new();
        let config = DoctrineConfig::read(&files, &mut diagnostics).unwrap_or_else(|error| {
            diagnostics.push(error.into());
            DoctrineConfig::default()
        });
        let directories: Vec<_> = config
            .packs
            .iter()
            .map(|pack| DoctrineDirectory::for_organisation(project, &files, &pack.path))
            .chain(PROJECT_DIRECTORIES.map(|path| DoctrineDirectory::for_project(&files, path)))
            .collect();
        let mut layers = vec![ParsedDoctrine::from_built_in()];
        for (index, directory) in directories.iter().enumerate() {
            let scanned_files = directory.scan_files(&mut diagnostics);
            if !scanned_files.is_empty() {
                let inputs =
                    Fingerprint::new((directory.layer, &directory.display_prefix, &directory.path, &scanned_files));
                let parse_directory = || Ok(ParsedDoctrine::from_directory(index, directory, &scanned_files));
                layers.extend(project.get_or_compute_cached(&format!("doctrine-{index}"), inputs, parse_directory));
            } else if let Some(pack) = config.packs.get(index) {
                let hint = "Fetch the organisation's directory to that path, or fix local_path.";
                diagnostics.push(build_doctrine_diagnostic(
                    &pack.location,
                    format!("{} contains no doctrine", pack.path),
                    hint,
                ));
            }
        }
        let mut catalog = Self {
            files,
            config,
            load_diagnostics: diagnostics,
            directories,
            items: BTreeMap::new(),
            aliases: HashMap::new(),
        };
        for layer in &mut layers {
            catalog.load_diagnostics.append(&mut layer.diagnostics);
            for item in layer.items.drain(..) {
                catalog.insert_item(item);
            }
        }
        for layer in layers {
            catalog.apply_graph(layer);
        }
        catalog
    }

    /// An item that overrides one of an earlier layer needs only the fields that it changes.
    fn insert_item(&mut self, mut item: DoctrineItem) {
        let kind = item.kind();
        let id = text::normalize_keyword(item.id());
        if let Some(mut base) = self.items.remove(&(kind, id.clone())) {
            base.links.retain(|link| !item.fields.contains_key(&link.field));
            item.links.splice(..0, base.links);
            if !item.fields.contains_key("actions") {
                item.actions = base.actions;
            }
            if !item.fields.contains_key("guide_path") {
                item.guide = base.guide;
            }
            item.file_stem = base.file_stem;
            let overrides = std::mem::replace(&mut item.fields, base.fields);
            merge_fields(&mut item.fields, overrides);
        } else if let Some(field) = find_missing_field(&item) {
            let cause = format!("{} has no {field}", item.reference);
            self.load_diagnostics.push(build_doctrine_diagnostic(&item.location, cause, "Add that field."));
            return;
        }
        self.aliases.extend(item.aliases().into_iter().map(|alias| ((kind, alias), id.clone())));
        self.items.insert((kind, id), item);
    }

    /// If an edge and an item's field link the same pair, the edge determines the relation.
    fn apply_graph(&mut self, layer: ParsedDoctrine) {
        for (source, edge) in layer.edges {
            let target_key = self.resolve_key(&edge.target);
            let source_key = self.resolve_key(&source);
            let Some(mut item) = self.items.remove(&source_key) else {
                self.load_diagnostics.push(Link { target: source, ..edge }.build_missing_target_diagnostic());
                continue;
            };
            let has_same_target =
                |link: &&mut Link| link.target.kind == edge.target.kind && self.resolve_key(&link.target) == target_key;
            match item.links.iter_mut().find(has_same_target) {
                Some(link) if link.is_inheritance() => {}
                Some(link) => link.relation = edge.relation,
                None => item.links.push(edge),
            }
            self.items.insert(source_key, item);
        }
        for (action, link) in layer.scopes {
            match self.items.get_mut(&self.resolve_key(&link.target)) {
                Some(item) if item.fields.contains_key("actions") => {}
                Some(item) => item.actions.push(action),
                None => self.load_diagnostics.push(link.build_missing_target_diagnostic()),
            }
        }
    }

    fn resolve_key(&self, reference: &DoctrineRef) -> ItemKey {
        let key = (reference.kind, text::normalize_keyword(&reference.id));
        match self.aliases.get(&key) {
            Some(id) if !self.items.contains_key(&key) => (reference.kind, id.clone()),
            _ => key,
        }
    }

    /// Looks up an item, active or not.
    pub(super) fn find_item(&self, reference: &DoctrineRef) -> Option<&DoctrineItem> {
        self.items.get(&self.resolve_key(reference))
    }

    /// Every item, active or not, ordered by kind and id.
    pub(super) fn items(&self) -> impl Iterator<Item = &DoctrineItem> {
        self.items.values()
    }

    pub(super) fn items_of_kind(&self, kind: DoctrineKind) -> impl Iterator<Item = &DoctrineItem> {
        self.items().filter(move |item| item.kind() == kind)
    }

    pub(super) fn is_active(&self, item: &DoctrineItem) -> bool {
        self.config.activation_lists.get(&item.kind()).is_none_or(|list| {
            let aliases = item.aliases();
            list.ids.iter().any(|id| aliases.contains(&text::normalize_keyword(id)))
        })
    }

    /// Returns an item, active or not. The error suggests a similar id.
    pub(super) fn require_item(&self, kind: DoctrineKind, id: &str) -> Result<&DoctrineItem> {
        self.find_item(&DoctrineRef { kind, id: id.into() }).ok_or_else(|| {
            let suggestion = self.find_similar_id(kind, id).map_or_default(|id| format!("Did you mean {id}? "));
            let hint = Hint::new(format!("{suggestion}List the available ids"), kind.list_command());
            Error::new(ErrorCode::UnknownDoctrine, format!("unknown {kind} {id}"), hint)
                .with_detail("problems", &self.load_diagnostics)
        })
    }

    pub(super) fn find_similar_id(&self, kind: DoctrineKind, id: &str) -> Option<&str> {
        text::find_closest_match(id, self.items_of_kind(kind).map(DoctrineItem::id))
    }

    /// Returns an active item. The error lists the active ids of `kind`.
    pub(super) fn require_active_item(&self, kind: DoctrineKind, id: &str) -> Result<&DoctrineItem> {
        let is_profile = kind == DoctrineKind::AgentProfile;
        let (cause, hint) = match self.require_item(kind, id) {
            Ok(item) if self.is_active(item) => return Ok(item),
            Ok(item) => (
                format!("the {kind} {} is not activated", item.id()),
                Hint::new("Activate it", KittyCommand::new("charter activate").operand(kind).operand(item.id())),
            ),
            Err(error) if is_profile => (error.to_string(), error.hint().clone()),
            Err(error) => return Err(error),
        };
        let active_ids: Vec<_> =
            self.items_of_kind(kind).filter(|item| self.is_active(item)).map(DoctrineItem::id).collect();
        let id_list = if active_ids.is_empty() { "none".into() } else { text::format_truncated_list(&active_ids) };
        let code = if is_profile { ErrorCode::ProfileNotActivated } else { ErrorCode::NotActivated };
        Err(Error::new(code, format!("{cause} (activated: {id_list})"), hint)
            .with_detail("activated_candidates", active_ids))
    }

    pub(super) fn read_guide(&self, guide: &GuideFile) -> Result<String, Diagnostic> {
        let GuideFile { directory_index, path, location } = guide;
        match self.directories.get(*directory_index).map_or(Ok(None), |directory| directory.files.read_text(path)) {
            Ok(Some(text)) => Ok(text),
            Ok(None) => Err(build_doctrine_diagnostic(
                location,
                format!("the guide {path} does not exist"),
                "Put the guide beside this file.",
            )),
            Err(error) => Err(build_doctrine_diagnostic(location, &error, error.hint())),
        }
    }

    /// Returns each id in the activation list of `kind` that matches no item, with the `file:line` of the list.
    pub(super) fn list_unresolved_ids(&self, kind: DoctrineKind) -> impl Iterator<Item = (&str, &str)> {
        let list = self.config.activation_lists.get(&kind);
        list.into_iter()
            .flat_map(|list| list.ids.iter().map(|id| (id.as_str(), list.location.as_str())))
            .filter(move |(id, _)| self.find_item(&DoctrineRef { kind, id: (*id).into() }).is_none())
    }

    /// Whether the files that the catalog was loaded from include a file or directory at `path`.
    pub fn contains_path(&self, path: &str) -> bool {
        self.files.contains_path(path)
    }

    /// Lists `directory` in the files that the catalog was loaded from.
    pub fn list_names(&self, directory: &str) -> Result<Vec<String>> {
        self.files.list_names(directory)
    }
}

fn find_missing_field(item: &DoctrineItem) -> Option<&'static str> {
    if !["title", "name", "specializes_from"].iter().any(|key| item.fields.contains_key(*key)) {
        Some("title or name")
    } else if item.kind() == DoctrineKind::Directive && !item.fields.contains_key("intent") {
        Some("intent")
    } else {
        None
    }
}
